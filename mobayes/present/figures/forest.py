"""A forest plot of ln B: a row for each analysis, a marker for each prior, and bands over classes of priors."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from mobayes.core.errors import InputError
from mobayes.present.figures.canvas import GivenAxes, Width, drawing
from mobayes.present.figures.labels import names, near_name
from mobayes.present.figures.rows import analysis_rows
from mobayes.present.figures.scales import LN_B, add_sigmas_on_top, shared_odds
from mobayes.present.figures.style import CLASS_NAMES, CLASS_SHADES, Look, prior_looks
from mobayes.results.bayes_factor import BayesFactor
from mobayes.results.classes import NamedPrior, Robustness
from mobayes.results.paper import POOR_FIT
from mobayes.results.scan import MARK

_MEANINGS = {
    "A": ": masses from one log-normal",
    "B": ": as A, favouring heavy masses",
    "C": ": as A, within a box",
    "D": ": log-uniform lightest mass",
    "D-linear": ": uniform lightest mass",
    "E": ": uniform Σ",
}
_LINEAR_UP_TO = 60.0  # with a larger |ln B|, the axis is logarithmic beyond 10
_BAND_MARGIN = 10.0  # in ln B: a band may widen the axis by this, or by the markers' own range


@dataclass
class _ForestRow:
    label: str
    tex: str
    points: dict[str, tuple[float, float]]  # ln B and its error, by the prior's label
    band: Robustness | None = None
    badly_fitting: frozenset[str] = frozenset()  # the priors whose favoured ordering fits badly


def plot_forest(
    results: BayesFactor | Robustness | Iterable[BayesFactor | Robustness],
    bands: Mapping[str, Robustness] | None = None,
    *,
    prior_odds: float | None = None,
    width: Width = "page",
    ax: GivenAxes = None,
) -> Figure:
    """Draw ln B with a row for each analysis and a marker for each prior.

    Args:
        results: Bayes factors. A result of :func:`mobayes.robust` among them is the band of the row with its label.
        bands: More results of :func:`mobayes.robust`, by the label of their row. One without a row gets its own.
        prior_odds: Of NO over IO, for the scale of sigma. The default is the results' own.
        width: ``"page"``, ``"column"`` or inches.
        ax: Axes to draw on, in place of a new figure.
    """
    everything = [results] if isinstance(results, BayesFactor | Robustness) else list(results)
    factors = [each for each in everything if not isinstance(each, Robustness)]
    bands = {} if bands is None else bands
    if not isinstance(bands, Mapping) or not all(isinstance(each, Robustness) for each in bands.values()):
        raise InputError("`bands` must map the label of an analysis to its result from `robust`.")
    labelled = [*bands.items(), *((each.label, each) for each in everything if isinstance(each, Robustness))]
    rows = _rows(factors, labelled)
    if not rows:
        raise InputError("There are no results to plot.")
    odds = shared_odds([each.prior_odds for each in (*everything, *bands.values())], prior_odds)
    tex = {each.shown: each.tex for _, band in labelled for each in band.priors}
    tex |= {each.prior_label: each.prior_tex for each in factors}
    markup = {prior: tex[prior] for row in rows for prior in row.points}
    looks = prior_looks([*markup, *_centres(rows)])

    with drawing(width, ax) as canvas:
        shown = list(names({row.label: row.tex for row in rows}, 1.35 if canvas.narrow else 2.5).values())
        shown = [text + MARK * bool(row.badly_fitting) for text, row in zip(shown, rows, strict=True)]
        # In inches, which are also the units of the vertical axis. A row is as tall as its name or its markers.
        least = 0.13 + 0.025 * len(markup) + (0.1 if len(rows) < 9 else 0)
        heights = np.array([max(least, 0.07 + 0.135 * (text.count("\n") + 1)) for text in shown])
        edges = np.concatenate([[0], np.cumsum(heights)])
        axes = canvas.single(edges[-1] + (0.85 if odds == 1 else 1.0))
        axes.set(xlabel=LN_B, ylim=(edges[-1], 0))
        _set_range(axes, rows)
        middles = edges[:-1] + heights / 2
        for row, middle in zip(rows, middles, strict=True):
            if row.band is not None:
                _draw_band(axes, row.band, middle, 0.8 * least, looks)
        # Each prior has its own height in a row, since several often give the same ln B.
        offsets = (np.arange(len(markup)) - (len(markup) - 1) / 2) * 0.62 * least / max(len(markup), 2)
        handles: list[Artist] = []
        for (prior, text), offset in zip(names(markup, 2.4).items(), offsets, strict=True):
            own = [index for index, row in enumerate(rows) if prior in row.points]
            ln_b, error = np.array([rows[index].points[prior] for index in own]).T
            ln_b = np.clip(ln_b, *axes.get_xlim())  # it is infinite if an ordering is ruled out
            axes.hlines(middles[own] + offset, ln_b - error, ln_b + error, color=looks[prior].colour, linewidth=0.9)
            style: dict[str, Any] = looks[prior].point() | {
                "label": f"Prior {text}{_MEANINGS.get(prior, '')}",
                "zorder": 4,
            }
            handles += axes.plot(ln_b, middles[own] + offset, **style)
            bad = [prior in rows[index].badly_fitting for index in own]
            if any(bad):
                style |= _open(looks[prior].colour) | {"label": ""}
                axes.plot(ln_b[bad], middles[own][bad] + offset, **style)
        axes.set_yticks(middles, shown)
        axes.tick_params(axis="y", length=0)
        axes.hlines(edges[1:-1], 0, 1, color="0.85", linewidth=0.5, zorder=0, transform=axes.get_yaxis_transform())
        axes.axvline(0, color="0.3", linewidth=0.7, zorder=2)
        length = canvas.inches - (0 if canvas.given else 1.5 if canvas.narrow else 2.7)
        if axes.get_xscale() == "symlog":
            _tick_decades(axes, length)
        for ln_b in add_sigmas_on_top(axes, odds, length):
            axes.axvline(ln_b, color="0.6", linewidth=0.5, linestyle=":", zorder=2)
        handles += _band_handles(rows, looks)
        if any(row.badly_fitting for row in rows):
            label = f"{MARK} Open: even the favoured\nordering fits badly (p < 0.05)"
            handles.append(Line2D([], [], label=label, marker="o", linestyle="none", **_open("0.2")))
        canvas.legend(handles)
    return canvas.figure


def _open(colour: str) -> dict[str, Any]:
    return {"markerfacecolor": "white", "markeredgecolor": colour, "markeredgewidth": 0.9}


def _rows(results: list[BayesFactor], bands: list[tuple[str, Robustness]]) -> list[_ForestRow]:
    rows, called = [], []
    for each in analysis_rows(results):
        points = {prior: (result.ln_b, result.ln_b_error) for prior, result in each.results.items()}
        badly = frozenset(prior for prior, result in each.results.items() if result.fits_badly)
        rows.append(_ForestRow(each.label, each.tex, points, None, badly))
        first = next(iter(each.results.values()))
        called.append((first.label, first.likelihood))
    for label, band in bands:
        own = [row for row, known in zip(rows, called, strict=True) if label in known and _agrees(row, band)]
        for row in own:
            row.band = band
        if not own:
            count = sum(label in known for known in called)
            points = {each.shown: (each.ln_b, each.ln_b_error) for each in band.priors}
            badly = frozenset(points if any(note.startswith(POOR_FIT) for note in band.notes) else ())
            rows.append(_ForestRow(f"{label} ({count + 1})" if count else label, "", points, band, badly))
            called.append((label, label))
    return rows


def _agrees(row: _ForestRow, band: Robustness) -> bool:
    """Whether the row is free, and not of other data under the same label: then no prior has the band's ln B."""
    gaps = [
        abs(each.ln_b - row.points[each.shown][0]) - 5 * np.hypot(each.ln_b_error, row.points[each.shown][1])
        for each in band.priors
        if each.shown in row.points
    ]
    return row.band is None and min(gaps, default=0) < 0.01


def _set_range(axes: Axes, rows: list[_ForestRow]) -> None:
    """Show every marker and ln B = 0, and the ends of the bands unless they lie far out."""
    marks = [0.0, *(ln_b + sign * error for row in rows for ln_b, error in row.points.values() for sign in (1, -1))]
    marks = [each if np.isfinite(each) else np.sign(each) * _LINEAR_UP_TO for each in marks]
    margin = max(_BAND_MARGIN, np.ptp(marks))
    ends = [end for row in rows if row.band for each in row.band.classes for end in each.ln_b]
    marks += [end for end in ends if min(marks) - margin <= end <= max(marks) + margin]
    if np.abs(marks).max() > _LINEAR_UP_TO:
        axes.set_xscale("symlog", linthresh=10, linscale=2)
    scale = axes.xaxis.get_transform()
    low, high = scale.transform(np.array([min(marks), max(*marks, min(marks) + 1)]))
    axes.set_xlim(*scale.inverted().transform(np.array([low, high]) + 0.05 * (high - low) * np.array([-1, 1])))


def _tick_decades(axes: Axes, inches: float) -> None:
    """As many round numbers as fit on an axis that is logarithmic beyond 10."""
    low, high = axes.get_xlim()
    decades = 10.0 ** np.arange(1, np.log10(max(-low, high)))
    places: dict[float, float] = {}
    for ln_b in (0, *decades[::-1], *-decades[::-1], *3 * decades, *-3 * decades, 5, -5):
        place = inches * (axes.transScale + axes.transLimits).transform((ln_b, 0))[0]
        if low <= ln_b <= high and all(abs(place - other) > 0.4 for other in places.values()):
            places[ln_b] = place
    axes.set_xticks(list(places), [f"{each:g}".replace("-", "−") for each in places])


def _draw_band(axes: Axes, band: Robustness, middle: float, height: float, looks: dict[str, Look]) -> None:
    """An arrowhead marks an end that lies beyond the axis."""
    left, right = axes.get_xlim()
    near = [each.name for each in band.classes if each.name not in CLASS_SHADES]
    for each in band.classes:
        low, high = np.clip(each.ln_b, left, right)
        place = middle
        if each.name in near:
            place += height * (0.48 - 0.12 * near.index(each.name))
            axes.plot([low, high], [place, place], **_near_style(looks[band.centre(each).shown]))
        else:
            axes.barh(place, high - low, height, low, label=CLASS_NAMES[each.name], **_band_style(each.name))
        for edge, beyond, marker in ((left, each.ln_b[0] < left, "<"), (right, each.ln_b[1] > right, ">")):
            if beyond:
                axes.plot(edge, place, marker, color="0.3", markersize=4, clip_on=False, zorder=5)


def _band_style(name: str) -> dict[str, Any]:
    """The edge keeps a band of no width visible."""
    return {"facecolor": CLASS_SHADES[name], "edgecolor": "0.55", "linewidth": 0.4, "zorder": 1}


def _near_style(look: Look) -> dict[str, Any]:
    return look.line() | {"marker": "|", "markersize": 3, "linewidth": 0.8}


def _centres(rows: list[_ForestRow]) -> dict[str, NamedPrior]:
    """Each prior that has a class near it, by its label."""
    bands = [row.band for row in rows if row.band]
    centres = [band.centre(each) for band in bands for each in band.classes if each.name not in CLASS_SHADES]
    return {each.shown: each for each in centres}


def _band_handles(rows: list[_ForestRow], looks: dict[str, Look]) -> list[Artist]:
    if not any(row.band for row in rows):
        return []
    handles: list[Artist] = [Patch(label=CLASS_NAMES[each], **_band_style(each)) for each in CLASS_SHADES]
    for label, centre in _centres(rows).items():
        handles.append(Line2D([], [], label=near_name(centre, 2.4), **_near_style(looks[label])))
    return handles
