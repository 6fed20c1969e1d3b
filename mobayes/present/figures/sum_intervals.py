"""The posterior of Σ in many analyses, a row for each."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from mobayes.present.figures.canvas import Width, drawing
from mobayes.present.figures.labels import name
from mobayes.present.figures.plane import mass_label
from mobayes.results.posterior_summary import MassQuantiles

_WIDE = 10  # the ratio of the ends of the axis from which it is logarithmic


def plot_sum_intervals(posteriors: Sequence[MassQuantiles], *, width: Width = "page") -> Figure:
    """The median and the central intervals, with the orderings combined."""
    sums = [each.summaries["combined"]["sum"] for each in posteriors]
    with drawing(width) as canvas:
        shown = [name(each.result.label, 1.35 if canvas.narrow else 2.5, each.result.tex) for each in posteriors]
        heights = np.array([0.04 + 0.135 * (text.count("\n") + 1) for text in shown])  # inches
        middles = np.cumsum(heights) - heights / 2
        axes = canvas.single(heights.sum() + 0.5)
        wide, narrow = (np.array([each[key] for each in sums]).T for key in ("interval_95", "interval_68"))
        handles = [
            *axes.plot([each["median"] for each in sums], middles, "k|", markersize=7, label="Median", zorder=3),
            axes.hlines(middles, *narrow, color="0.45", linewidth=3.5, label="Central 68%"),
            axes.hlines(middles, *wide, color="0.45", linewidth=0.9, label="Central 95%"),
        ]
        axes.set(xlabel=mass_label("sum", False), ylim=(heights.sum(), 0))
        axes.set_xscale("log" if wide.max() > _WIDE * wide.min() else "linear")
        axes.set_yticks(middles, shown)
        canvas.legend(handles)
    return canvas.figure
