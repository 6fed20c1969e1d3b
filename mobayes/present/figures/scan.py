"""ln B along a scan, with a curve for each prior and a panel for each analysis."""

import math
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from mobayes.analyses.crossings import find_crossings
from mobayes.physics.masses import Array
from mobayes.present.figures.scan_map import HATCHING, plot_map, wrapped
from mobayes.present.figures.style import add_odds_scales, new_figure, plain, prior_colour, with_odds
from mobayes.results.scan import BAD_FIT, LEVELS, Scan, Trace, by_analysis
from mobayes.results.scan_map import ScanMap
from mobayes.scale import checked_odds, ln_b_at_sigma, odds_text

_DASHED = ("C", "D-linear")  # which would hide A and D
_LINEAR_UP_TO = 40.0  # a larger |ln B| is left off the figure if any curve comes back below it


def plot_scan(scan: Scan | ScanMap, *, prior_odds: float | None = None) -> Figure:
    """Draw a scan, a forecast or a map.

    Dotted lines mark 3σ and 5σ, and circles the places where a prior reaches them. Hatching and open circles mark
    where even the favoured ordering fits badly. A forecast has a panel for each prior, with its expected band.

    Args:
        scan: From :func:`mobayes.scan`.
        prior_odds: Of NO over IO, in place of the scan's own. Crossings are then interpolated between its points.
    """
    bad_fit = BAD_FIT
    if prior_odds is not None and checked_odds(prior_odds) != scan.prior_odds:
        bad_fit = f"The ordering favoured {odds_text(scan.prior_odds)} fits badly"  # the other was not checked
        scan = _at_odds(scan, checked_odds(prior_odds))
    if isinstance(scan, ScanMap):
        return plot_map(scan, bad_fit)
    if any(trace.expected for trace in scan.traces):
        return _plot_forecast(scan, bad_fit)
    groups = list(by_analysis(scan.traces).values())
    figure, panels = _panels(len(groups), 1 if len(groups) < 3 else 2, 7.8, 4.4 if len(groups) == 1 else 3.4)
    for axes, traces in zip(panels, groups, strict=True):
        for trace in traces:
            low, high = trace.ln_b - trace.ln_b_error, trace.ln_b + trace.ln_b_error
            axes.fill_between(scan.values, low, high, color=_colour(trace), alpha=0.2, linewidth=0)
            _draw_curve(axes, scan.values, trace)
        _finish(axes, scan, traces)
        axes.set_title(wrapped(f"With {traces[0].title}", 60))
        add_odds_scales(axes, scan.prior_odds)
    handles = {line.get_label(): line for axes in panels for line in axes.get_legend_handles_labels()[0]}
    _add_legend(figure, scan, list(handles.values()), bad_fit)
    return figure


def _at_odds(scan: Scan | ScanMap, prior_odds: float) -> Scan | ScanMap:
    """Only what a figure shows is moved: not the points' full results, nor a forecast's chances."""
    if isinstance(scan, ScanMap):
        return replace(scan, sheets=[replace(sheet, prior_odds=prior_odds) for sheet in scan.sheets])
    curves = SimpleNamespace(
        ln_b=np.column_stack([trace.ln_b for trace in scan.traces]),
        ln_b_error=np.column_stack([trace.ln_b_error for trace in scan.traces]),
        fits_badly=np.column_stack([trace.fits_badly for trace in scan.traces]),
    )
    found = find_crossings(scan.values, curves, scan.axis.logarithmic, None, prior_odds)
    pairs = zip(scan.traces, found, strict=True)
    return replace(scan, traces=[replace(trace, crossings=each, prior_odds=prior_odds) for trace, each in pairs])


def _plot_forecast(scan: Scan, bad_fit: str) -> Figure:
    figure, panels = _panels(len(scan.traces), 3, 3.4 if len(scan.traces) > 1 else 6.0, 3.0)
    several = len(by_analysis(scan.traces)) > 1
    for axes, trace in zip(panels, scan.traces, strict=True):
        values, expected = scan.values[list(trace.expected)], list(trace.expected.values())
        for interval, alpha in (("interval_95", 0.15), ("interval_68", 0.3)):
            low, high = np.reshape([getattr(each, interval) for each in expected], (-1, 2)).T
            axes.fill_between(values, low, high, color=_colour(trace), alpha=alpha, linewidth=0)
        axes.plot(values, [each.median for each in expected], color="0.2", linewidth=1, linestyle="--", zorder=3)
        _draw_curve(axes, scan.values, trace, "-")
        _finish(axes, scan, [trace])
        axes.set_xlabel(wrapped(scan.axis.label, 32))
        axes.set_title(wrapped(f"Prior {trace.param}, {trace.label}" if several else f"Prior {trace.param}", 32))
        low, high = axes.get_ylim()
        for level in LEVELS:
            for sign, ordering in ((1, "NO"), (-1, "IO")):
                height = float(ln_b_at_sigma(sign * level, scan.prior_odds))
                if low < height < high:
                    place = axes.get_yaxis_transform()
                    axes.text(0.98, height, f"{level}σ {ordering}", transform=place, ha="right", va="bottom", size=8)
    first = scan.traces[0]
    title = f"Forecast for {first.truth}" if several else f"Forecast with {first.title}"
    figure.suptitle(wrapped(with_odds(title, scan.prior_odds, "; sigmas "), int(10 * figure.get_figwidth())))
    handles: list[Artist] = [
        Line2D([], [], color="0.4", label="Measured on the truth"),
        Line2D([], [], color="0.2", linewidth=1, linestyle="--", label="Median"),
        Patch(color="0.4", alpha=0.4, linewidth=0, label="68%"),
        Patch(color="0.4", alpha=0.15, linewidth=0, label="95%"),
    ]
    _add_legend(figure, scan, handles, bad_fit)
    return figure


def _panels(count: int, most_columns: int, width: float, height: float) -> tuple[Figure, list[Axes]]:
    columns = min(count, most_columns)
    rows = math.ceil(count / columns)
    figure = new_figure(width * columns, height * rows + 0.7)
    return figure, [figure.add_subplot(rows, columns, index + 1) for index in range(count)]


def _colour(trace: Trace) -> str:
    return prior_colour(trace.param.partition(" ")[0])


def _draw_curve(axes: Axes, values: Array, trace: Trace, style: str | None = None) -> None:
    colour, style = _colour(trace), style or ("--" if trace.param in _DASHED else "-")
    axes.plot(values, trace.ln_b, style, color=colour, label=plain(trace.param))
    for each in trace.crossings:
        face = "white" if each.fits_badly else colour
        axes.errorbar(each.value, each.ln_b, xerr=each.error, fmt="o", color=colour, markersize=4, mfc=face)


def _finish(axes: Axes, scan: Scan, traces: list[Trace]) -> None:
    """Set the scales, and draw the levels and the stretches of bad fit."""
    ln_b = np.concatenate([trace.ln_b[trace.computed] for trace in traces])
    low, high = axes.get_ylim()
    if np.abs(ln_b).min() < _LINEAR_UP_TO / 2:
        low, high = max(low, -_LINEAR_UP_TO), min(high, _LINEAR_UP_TO)
    for level in LEVELS:
        for sign in (1, -1):
            axes.axhline(
                ln_b_at_sigma(sign * level, scan.prior_odds), color="0.5", linewidth=0.8, linestyle=":", zorder=0
            )
    bad = np.any([trace.fits_badly for trace in traces], axis=0)
    if bad.any():  # each point stands for the stretch halfway to its neighbours
        edges = np.concatenate([scan.values[:1], (scan.values[1:] + scan.values[:-1]) / 2, scan.values[-1:]])
        for start, stop in np.flatnonzero(np.diff(bad, prepend=False, append=False)).reshape(-1, 2):
            axes.axvspan(edges[start], edges[stop], zorder=0, **HATCHING)
    axes.set(xscale="log" if scan.axis.logarithmic else "linear", ylim=(low, high))
    axes.set(xlabel=plain(scan.axis.label), ylabel="ln B, NO over IO")


def _add_legend(figure: Figure, scan: Scan, handles: list[Artist], bad_fit: str) -> None:
    columns = min(len(handles), 6)
    if any(trace.fits_badly.any() for trace in scan.traces):
        handles, columns = [*handles, Patch(label=bad_fit, **HATCHING)], min(len(handles) + 1, 4)
    figure.legend(handles=handles, loc="outside lower center", ncols=columns, frameon=False)
