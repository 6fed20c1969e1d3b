"""The ticks of axes, and the scales of significance and probability beside an axis of B or ln B."""

import math
from collections.abc import Iterable

import numpy as np
from matplotlib import rcParams
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import (
    LogFormatterSciNotation,
    LogLocator,
    MaxNLocator,
    NullFormatter,
    NullLocator,
    StrMethodFormatter,
)
from scipy.special import logit

from mobayes.core.errors import InputError
from mobayes.physics.masses import Array
from mobayes.present.figures.labels import with_odds
from mobayes.scale import checked_odds, ln_b_at_odds, ln_b_from_sigma, ln_posterior_odds, sigma_from_ln_b

LN_B = "ln(Bayes factor), NO over IO"
_SIGNIFICANCE = "Significance, two-sided"
_PERCENTS = "50 90 10 99 1 75 25 99.9 0.1 95 5 60 40 55 45 99.99 0.01 99.9999 0.0001 99.5 0.5 98 2 80 20"

Ticks = list[tuple[float, str]]  # the logarithm of the posterior odds, and its text; the roundest come first


def shared_odds(own: Iterable[float], asked: float | None) -> float:
    """The prior odds of a figure's scales: those asked for, or else those of all its results."""
    if asked is not None:
        return checked_odds(asked)
    distinct = set(own)
    if len(distinct) > 1:
        raise InputError("These results have different prior odds, and a figure has one scale. Give --prior-odds.")
    return distinct.pop()


def space_ticks(axis: Axis, values: Array, inches: float) -> None:
    """Ticks that fit the axis of a setting. On a short logarithmic axis, matplotlib's own would overlap."""
    low, high = values.min(), values.max()
    if axis.get_scale() != "log" or high < 4 * low:
        axis.set_major_locator(MaxNLocator(max(2, min(8, int(inches / 0.45))), steps=[1, 2, 5, 10]))
    elif high < 10 ** min(inches if 1e-3 <= low <= 100 else inches / 2.5, 3) * low:  # powers of ten are wide
        axis.set_major_locator(LogLocator(subs=(1, 2, 5), numticks=12))
    elif high < 100 * low:
        axis.set_major_locator(LogLocator(subs=(1, 3), numticks=12))
    if axis.get_scale() == "log":
        axis.set_minor_formatter(NullFormatter())
        if high < 1000 * low and 1e-3 <= low <= 100:
            axis.set_major_formatter(StrMethodFormatter("{x:g}"))
        elif high < 1000 * low:
            axis.set_major_formatter(LogFormatterSciNotation(minor_thresholds=(np.inf, np.inf)))


def _sigma_ticks(low: float, high: float) -> Ticks:
    """Whole sigmas. Fractions are added only if the range holds fewer than three, and then for one ordering."""
    largest = float(sigma_from_ln_b(max(-low, high)))
    step = 10.0 ** max(0, math.floor(math.log10(max(1.0, largest / 5))))
    sigmas = [(sign, step * n) for n in (3, 5, 1, 2, 4, *range(6, 51)) for sign in (1, -1)]
    if sum(low <= sign * ln_b_from_sigma(sigma) <= high for sign, sigma in sigmas) < 3:
        sign = 1 if high > -low else -1
        smallest = float(sigma_from_ln_b(max(0.0, min(sign * low, sign * high))))
        finer = MaxNLocator(5, steps=[1, 2, 5, 10]).tick_values(smallest, largest)
        sigmas += [(sign, sigma) for sigma in finer if sigma > 1 or (sigma >= smallest and low * high > 0)]
    return [(sign * float(ln_b_from_sigma(sigma)), f"{sigma:g}σ{'' if sign > 0 else ' IO'}") for sign, sigma in sigmas]


def add_odds_scales(axes: Axes, prior_odds: float = 1.0, probability: bool = True) -> None:
    """Add p(NO) and sigma to the right of a vertical axis of B, if logarithmic, or else of ln B."""
    logarithmic = axes.get_yscale() == "log"
    limits = np.log(axes.get_ylim()) if logarithmic else np.array(axes.get_ylim())
    low, high = ln_posterior_odds(limits, prior_odds)
    percents = [(float(logit(float(text) / 100)), f"{text}%") for text in _PERCENTS.split()]
    scales = {with_odds("p(NO)", prior_odds, " "): percents} if probability else {}
    scales[with_odds(_SIGNIFICANCE, 1 if probability else prior_odds)] = _sigma_ticks(low, high)
    offset = 0.0
    for label, candidates in scales.items():
        ticks: dict[float, str] = {}
        for ln_odds, text in candidates:
            if low <= ln_odds <= high and all(abs(ln_odds - other) > 0.085 * (high - low) for other in ticks):
                ticks[ln_odds] = text
        ln_b = ln_b_at_odds(np.array(list(ticks)), prior_odds)
        side = axes.twinx()
        side.set(yscale=axes.get_yscale(), ylabel=label)
        side.set_yticks(np.exp(ln_b) if logarithmic else ln_b, list(ticks.values()))
        _follow(side, axes)
        side.yaxis.set_minor_locator(NullLocator())
        side.spines["right"].set_position(("outward", offset))
        offset += rcParams["font.size"] * (3.4 + 0.7 * max(map(len, ticks.values()), default=0))  # room for these


def _follow(side: Axes, axes: Axes) -> None:
    """Keep a scale true when the user changes the range of ln B."""
    side.set_ylim(axes.get_ylim())
    axes.callbacks.connect("ylim_changed", lambda _: side.set_ylim(axes.get_ylim()))


def add_sigmas_on_top(axes: Axes, prior_odds: float, inches: float) -> list[float]:
    """Add sigma above a horizontal axis of ln B that is ``inches`` long. Returns the ln B of its ticks."""
    low, high = axes.get_xlim()
    ticks: dict[float, str] = {}
    taken: list[tuple[float, float]] = []  # the middle of each label and half its width, in inches
    for ln_odds, text in _sigma_ticks(*ln_posterior_odds(np.array([low, high]), prior_odds)):
        ln_b = float(ln_b_at_odds(np.array(ln_odds), prior_odds))
        place = inches * (axes.transScale + axes.transLimits).transform((ln_b, 0))[0]
        half = (0.33 * len(text) + 0.2) * rcParams["font.size"] / 72
        if low <= ln_b <= high and all(abs(place - other) > half + room for other, room in taken):
            ticks[ln_b] = text
            taken.append((place, half))
    top, scale = axes.inset_axes((0, 1, 1, 1e-6)), axes.xaxis.get_transform()
    top.set_xscale("function", functions=(scale.transform, scale.inverted().transform))  # secondary_xaxis is linear
    top.set_xticks(list(ticks), list(ticks.values()))
    top.set_xlim(low, high)
    axes.callbacks.connect("xlim_changed", lambda _: top.set_xlim(axes.get_xlim()))
    top.yaxis.set_visible(False)
    top.spines[:].set_visible(False)
    top.xaxis.tick_top()
    top.xaxis.set_label_position("top")
    top.xaxis.set_minor_locator(NullLocator())
    top.set_xlabel(with_odds(_SIGNIFICANCE, prior_odds))
    return list(ticks)


def shade_even_odds(axes: Axes) -> None:
    """On a y axis of signed two-sided sigmas, shade the gap between the ±0.67σ of even odds."""
    even = float(sigma_from_ln_b(0.0))
    axes.axhspan(-even, even, color="0.92", zorder=0)
