"""ln B along a scan, with a curve for each prior and a panel for each analysis."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from mobayes.analyses.crossings import find_crossings
from mobayes.core.errors import InputError
from mobayes.physics.masses import Array
from mobayes.present.figures.canvas import Canvas, GivenAxes, Width, drawing
from mobayes.present.figures.labels import name, names, plain, with_odds, wrapped
from mobayes.present.figures.scales import LN_B, add_odds_scales, space_ticks
from mobayes.present.figures.scan_map import HATCHING, draw_map, panel_headings
from mobayes.present.figures.style import Look, prior_looks
from mobayes.present.figures.timeline import draw_timeline
from mobayes.results.scan import BAD_FIT, Scan, Trace, by_analysis
from mobayes.results.scan_map import ScanMap
from mobayes.scale import LEVELS, checked_odds, ln_b_at_sigma, odds_text

_LINEAR_UP_TO = 40.0  # a larger |ln B| is left off the figure if any curve comes back below it


def plot_scan(
    scan: Scan | ScanMap, *, prior_odds: float | None = None, width: Width = "page", ax: GivenAxes = None
) -> Figure:
    """Draw a scan, a forecast or a map.

    Dotted lines mark 3σ and 5σ, and circles the places where a prior reaches them. Hatching and open circles mark
    where even the favoured ordering fits badly. A forecast has a panel for each prior, with its expected band.
    One by year also shows the chances of 3σ and 5σ, and each probe alone.

    Args:
        scan: From :func:`mobayes.scan`.
        prior_odds: Of NO over IO, in place of the scan's own. Crossings are then interpolated between its points.
        width: ``"page"``, ``"column"`` or inches.
        ax: Axes to draw on, one for each panel, in place of a new figure.
    """
    bad_fit = BAD_FIT
    if prior_odds is not None and checked_odds(prior_odds) != scan.prior_odds:
        if isinstance(scan, Scan) and _is_timeline(scan):
            raise InputError(
                "A timeline's chances of 3σ and 5σ hold at its own prior odds. Scan again with the others."
            )
        bad_fit = f"The ordering favoured {odds_text(scan.prior_odds)} fits badly"  # the other was not checked
        scan = _at_odds(scan, checked_odds(prior_odds))
    with drawing(width, ax) as canvas:
        if isinstance(scan, ScanMap):
            draw_map(canvas, scan, bad_fit)
        elif _is_timeline(scan):
            draw_timeline(canvas, scan)
        elif any(trace.expected for trace in scan.traces):
            _draw_forecast(canvas, scan, bad_fit)
        else:
            _draw_scan(canvas, scan, bad_fit)
    return canvas.figure


def _is_timeline(scan: Scan) -> bool:
    return scan.axis.name == "year" and bool(scan.traces[0].expected)


def _draw_scan(canvas: Canvas, scan: Scan, bad_fit: str) -> None:
    groups = list(by_analysis(scan.traces).values())
    columns = 1 if canvas.narrow or len(groups) == 1 else 2
    inches = canvas.inches / columns
    panels = canvas.grid(len(groups), columns, 2.5 if inches < 5 else 3.4)
    priors = {each.param: name(each.prior_label or each.param, 2.4, each.prior_tex) for each in scan.traces}
    analyses = names({trace.label: trace.tex for trace in scan.traces}, inches - 1)
    looks = prior_looks(priors)
    for axes, traces in zip(panels, groups, strict=True):
        for trace in traces:
            low, high = trace.ln_b - trace.ln_b_error, trace.ln_b + trace.ln_b_error
            axes.fill_between(scan.values, low, high, color=looks[trace.param].colour, alpha=0.2, linewidth=0)
            _draw_curve(axes, scan.values, trace, looks[trace.param])
        _finish(axes, scan, traces, inches - 0.8)
        if len(groups) > 1:
            axes.set_title(analyses[traces[0].label])
        add_odds_scales(axes, scan.prior_odds, probability=inches >= 5)
    handles = [Line2D([], [], label=text, **looks[prior].line()) for prior, text in priors.items()]
    canvas.legend([*handles, *_bad_fit_entry(scan, bad_fit)], "Prior")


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


def _draw_forecast(canvas: Canvas, scan: Scan, bad_fit: str) -> None:
    count = len(scan.traces)
    columns = min(count, (1 if count < 5 else 2) if canvas.narrow else (2 if count == 4 else 3))
    inches = canvas.inches / columns - 0.7
    panels = canvas.grid(count, columns, 3.4 if count == 1 and not canvas.narrow else 2.0)
    looks = prior_looks(trace.param for trace in scan.traces)
    for axes, trace, heading in zip(panels, scan.traces, panel_headings(scan.traces, inches), strict=True):
        look = replace(looks[trace.param], dashes="-")
        values, expected = scan.values[list(trace.expected)], list(trace.expected.values())
        for interval, alpha in (("interval_95", 0.15), ("interval_68", 0.3)):
            low, high = np.reshape([getattr(each, interval) for each in expected], (-1, 2)).T
            axes.fill_between(values, low, high, color=look.colour, alpha=alpha, linewidth=0)
        axes.plot(values, [each.median for each in expected], color="0.2", linewidth=1, linestyle="--", zorder=3)
        _draw_curve(axes, scan.values, trace, look)
        _finish(axes, scan, [trace], inches)
        axes.set_title(heading)
        _name_levels(axes, scan.prior_odds)
    handles: list[Artist] = [
        Line2D([], [], color="0.4", label="Measured on the truth"),
        Line2D([], [], color="0.2", linewidth=1, linestyle="--", label="Median"),
        Patch(color="0.4", alpha=0.4, linewidth=0, label="68%"),
        Patch(color="0.4", alpha=0.15, linewidth=0, label="95%"),
    ]
    truth = with_odds(f"Forecast for {scan.traces[0].truth}", scan.prior_odds, "; sigmas ")
    canvas.legend([*handles, *_bad_fit_entry(scan, bad_fit)], wrapped(truth, canvas.inches - 0.2))


def _name_levels(axes: Axes, prior_odds: float) -> None:
    """Name the dotted lines at the right, where a small panel has no room for a whole scale."""
    low, high = axes.get_ylim()
    ticks: dict[float, str] = {}
    for level in LEVELS:
        for sign, suffix in ((1, ""), (-1, " IO")):
            ln_b = float(ln_b_at_sigma(sign * level, prior_odds))
            if low < ln_b < high and all(abs(ln_b - other) > 0.1 * (high - low) for other in ticks):
                ticks[ln_b] = f"{level}σ{suffix}"
    axes.secondary_yaxis("right").set_yticks(list(ticks), list(ticks.values()))


def _draw_curve(axes: Axes, values: Array, trace: Trace, look: Look) -> None:
    colour = look.colour
    axes.plot(values, trace.ln_b, label=plain(trace.param), **look.line())
    for each in trace.crossings:
        face = "white" if each.fits_badly else colour
        axes.errorbar(each.value, each.ln_b, xerr=each.error, fmt="o", color=colour, markersize=4, mfc=face)


def _finish(axes: Axes, scan: Scan, traces: list[Trace], inches: float) -> None:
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
    axes.set(xlabel=wrapped(scan.axis.label, inches), ylabel=LN_B)
    space_ticks(axes.xaxis, scan.values, inches)


def _bad_fit_entry(scan: Scan, bad_fit: str) -> list[Artist]:
    if not any(trace.fits_badly.any() for trace in scan.traces):
        return []
    return [Patch(label=wrapped(bad_fit, 1.7), **HATCHING)]
