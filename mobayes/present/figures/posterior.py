"""The posterior of each mass, for one case or several overlaid, and m_ββ against the lightest mass."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from mobayes.analyses.mass_densities import MassDensities
from mobayes.analyses.posteriors import QUANTITIES, Posterior
from mobayes.core.errors import InputError, match_name
from mobayes.inference.marginals import Density
from mobayes.physics.masses import ORDERINGS
from mobayes.present.figures.canvas import Canvas, GivenAxes, Width, drawing
from mobayes.present.figures.labels import names, prior_names, with_odds, wrapped
from mobayes.present.figures.plane import draw_plane, mass_label
from mobayes.present.figures.style import ORDERING_LINES, Look, prior_looks

KINDS = ("all", "marginals", "betabeta")
_ENDS = [0.001, 0.995]  # the quantiles that an axis shows, of every curve on it
_THIN_TAIL = 0.015  # the share that may lie below a logarithmic axis: under A it runs on for ten decades
_WIDE = 30  # the ratio of the ends of a central 90% from which an axis is logarithmic
_SPIKED = 6  # the ratio of the highest peak to the lowest, or to a flat density, from which the density is too
_COMBINED: dict[str, Any] = {"color": "black", "linestyle": ":", "linewidth": 1.0}
_MARGINALS = [["lightest", "sum"], ["m_beta", "m_betabeta"]]

Drawn = Posterior | MassDensities  # which is all that the marginals need


def plot_posterior(
    posterior: Drawn | Iterable[Drawn] | Mapping[str, Drawn],
    kind: str = "all",
    *,
    ordering: str = "combined",
    width: Width = "page",
    ax: GivenAxes = None,
) -> Figure:
    """The four ``marginals``, m_ββ against the lightest mass (``betabeta``), ``all`` of them, or one marginal.

    Args:
        posterior: From :func:`mobayes.posterior`. Several, in a list or by name, have their marginals overlaid.
        kind: One of those names, or ``lightest``, ``sum``, ``m_beta`` or ``m_betabeta``.
        ordering: ``"NO"`` or ``"IO"`` for the marginals given that ordering alone.
        width: ``"page"``, ``"column"`` or inches.
        ax: Axes to draw on, one for each panel, in place of a new figure.
    """
    kind = match_name(kind, (*KINDS, *QUANTITIES), "kind of plot")
    ordering = match_name(ordering, ("combined", *ORDERINGS), "ordering")
    with drawing(width, ax) as canvas:
        named = _named(posterior)
        if kind == "betabeta":
            _draw_planes(canvas, named)
        elif len(named) == 1 and ordering == "combined":
            _draw_one(canvas, named[0][1], kind)
        else:
            _draw_overlay(canvas, named, kind, ordering)
    return canvas.figure


def _named(given: Any) -> list[tuple[str, Any]]:
    """Each posterior with the text that tells it from the others: its prior, its analysis or both."""
    items = list(given.values() if isinstance(given, Mapping) else given) if isinstance(given, Iterable) else [given]
    if not items or not all(isinstance(each, Drawn) for each in items):
        raise InputError("Give one or more results of `posterior` to draw.")
    if isinstance(given, Mapping):
        return [(wrapped(str(key), 2.7), each) for key, each in given.items()]
    results = [each.result for each in items]
    priors, analyses = prior_names(results, 2.3), names({each.label: each.tex for each in results}, 2.3)
    texts: list[str] = []
    for result in results:
        parts = [f"Prior {priors[result.prior_label]}"] if len(priors) > 1 or len(analyses) == 1 else []
        texts.append(", ".join(parts + ([analyses[result.label]] if len(analyses) > 1 else [])))
    numbered = [f"{text} ({texts[:i].count(text) + 1})" if text in texts[:i] else text for i, text in enumerate(texts)]
    return list(zip(numbered, items, strict=True))


def _panels(canvas: Canvas, kind: str) -> dict[str, Axes]:
    if kind in QUANTITIES:
        return {kind: canvas.single(2.4 if canvas.narrow else 3.2)}
    if kind == "marginals":
        return canvas.mosaic(_MARGINALS, 3.2 if canvas.narrow else 4.2)
    if canvas.narrow:
        return canvas.mosaic([*_MARGINALS, ["plane", "plane"]], 5.6, height_ratios=(1, 1, 2))
    return canvas.mosaic([[*row, "plane"] for row in _MARGINALS], 3.4, width_ratios=(1, 1, 2))


def _draw_one(canvas: Canvas, posterior: Any, kind: str) -> None:
    styles = {each: ORDERING_LINES[each] for each in posterior.result.orderings} | {"combined": _COMBINED}
    combined = with_odds("Combined", posterior.result.prior_odds, " ")
    handles: list[Artist] = [Line2D([], [], label=each, **styles[each]) for each in posterior.result.orderings]
    handles.append(Line2D([], [], label=combined, **_COMBINED))
    for name, axes in _panels(canvas, kind).items():
        if name == "plane":
            handles += draw_plane(axes, posterior)
        else:
            _draw_marginal(axes, name, [(_density(posterior, name, each), styles[each]) for each in styles])
            axes.set_xlabel(mass_label(name, posterior.may_be_dirac))
    canvas.legend(handles)


def _draw_overlay(canvas: Canvas, named: list[tuple[str, Any]], kind: str, ordering: str) -> None:
    posteriors = [each for _, each in named]
    looks = list(prior_looks(each.result.prior_label for each in posteriors).values())
    if len(looks) < len(posteriors):
        looks = [Look.number(index) for index in range(len(posteriors))]
    for name, axes in _panels(canvas, "marginals" if kind == "all" else kind).items():
        curves = [(_density(each, name, ordering), look.line()) for each, look in zip(posteriors, looks, strict=True)]
        _draw_marginal(axes, name, curves)
        axes.set_xlabel(mass_label(name, any(each.may_be_dirac for each in posteriors)))
    odds = {each.result.prior_odds for each in posteriors}
    heading = with_odds("Both orderings combined", odds.pop() if len(odds) == 1 else 1)
    handles = [Line2D([], [], label=text, **look.line()) for (text, _), look in zip(named, looks, strict=True)]
    canvas.legend(handles, heading if ordering == "combined" else f"Given {ordering}")


def _draw_planes(canvas: Canvas, named: list[tuple[str, Any]]) -> None:
    """Regions cannot be told apart when overlaid, so each posterior has a panel."""
    height = 4.2 if len(named) == 1 and not canvas.narrow else 2.8
    panels = canvas.grid(len(named), 1 if canvas.narrow else 2, height)
    handles: dict[object, Artist] = {}
    for axes, (text, posterior) in zip(panels, named, strict=True):
        handles |= {each.get_label(): each for each in draw_plane(axes, posterior)}
        if len(named) > 1:
            axes.set_title(text)
    canvas.legend(list(handles.values()))


def _density(posterior: Drawn, name: str, which: str) -> Density:
    return (posterior.densities if isinstance(posterior, Posterior) else posterior).of(name, which)


def _draw_marginal(axes: Axes, name: str, curves: list[tuple[Density, dict[str, Any]]]) -> None:
    """Normalised densities. A mass that spans decades is drawn per decade, and spikes on a logarithmic density."""
    quantiles = np.array([density.quantile([*_ENDS, 0.05, 0.95, _THIN_TAIL]) for density, _ in curves])
    low, high = quantiles[:, 0].min(), quantiles[:, 1].max()
    by_decade = low > 0 and quantiles[:, 3].max() > _WIDE * quantiles[:, 2].min()
    if by_decade:
        low = quantiles[:, 4].min() / 2
    span = np.log10(high / low) if by_decade else max(high - low, 1e-6)
    left, right = (low / 10 ** (0.03 * span), high) if by_decade else (max(low - 0.04 * span, 0), low + span)
    peaks = []
    for density, style in curves:
        masses, heights = density.curve
        heights = heights * masses * np.log(10) if by_decade else heights
        shown = slice(max(np.searchsorted(masses, left) - 1, 0), np.searchsorted(masses, right) + 1)
        axes.plot(masses[shown], heights[shown], **style)
        peaks.append(heights[shown].max(initial=0))
    if max(peaks) > _SPIKED * min(*peaks, 3 / span):
        axes.set(yscale="log", ylim=(0.02 / span, 2 * max(peaks)))
    else:
        axes.set_ylim(0, 1.06 * max(peaks))
        axes.yaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    axes.set(xlim=(left, right), ylabel="Density per decade" if by_decade else "Density [1/eV]")
    if by_decade:
        axes.set_xscale("log")
    else:
        is_small = axes.bbox.width < 2.2 * axes.figure.dpi
        axes.xaxis.set_major_locator(MaxNLocator(3 if is_small else 6, steps=[1, 2, 4, 5, 10], min_n_ticks=2))
