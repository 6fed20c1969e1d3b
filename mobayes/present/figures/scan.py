"""ln B along a scan, with a curve for each prior."""

import numpy as np
from matplotlib.figure import Figure

from mobayes.analyses.scanning import LEVELS, Scan
from mobayes.present.figures.style import add_odds_scales, new_figure, plain, prior_colour, set_title
from mobayes.scale import ln_b_from_sigma

_DASHED = ("C", "D-linear")  # which would hide A and D
_LINEAR_UP_TO = 40.0  # a larger |ln B| is left off the figure if any curve comes back below it


def plot_scan(scan: Scan) -> Figure:
    """Dotted lines mark 3σ and 5σ, and circles the places where a prior reaches them."""
    figure = new_figure(7.8, 4.8)
    axes, everything = figure.subplots(), []
    for trace in scan.traces:
        values, colour = list(trace.points), prior_colour(trace.param)
        ln_b, error = np.array([(each.ln_b, each.ln_b_error) for each in trace.points.values()]).T
        axes.plot(values, ln_b, "--" if trace.param in _DASHED else "-", color=colour, label=plain(trace.param))
        axes.fill_between(values, ln_b - error, ln_b + error, color=colour, alpha=0.2, linewidth=0)
        for each in trace.crossings:
            level = ln_b_from_sigma(each["sigma"]) * (1 if each["favoured"] == "NO" else -1)
            axes.plot(each["value"], level, "o", color=colour, markersize=4)
        everything += list(ln_b)
    low, high = axes.get_ylim()
    if np.abs(everything).min() < _LINEAR_UP_TO / 2:
        lowest, highest = np.clip([min(everything), max(everything)], -_LINEAR_UP_TO, _LINEAR_UP_TO)
        low, high = max(low, lowest - 2), min(high, highest + 2)
    for level in ln_b_from_sigma(LEVELS):
        for sign in (1, -1):
            axes.axhline(sign * level, color="0.5", linewidth=0.8, linestyle=":", zorder=0)
    axes.set(xscale="log" if scan.axis.logarithmic else "linear", ylim=(low, high))
    axes.set(xlabel=scan.axis.label, ylabel="ln B, NO over IO")
    figure.legend(loc="outside lower center", ncols=6, frameon=False)
    add_odds_scales(axes)
    set_title(figure, f"With {scan.likelihood}")
    return figure
