"""Figures of the long-baseline methods side by side."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mobayes.experiments.assumptions import known_briefly
from mobayes.lbl import metrics
from mobayes.lbl.comparison import METHODS, Comparison
from mobayes.present.figures.canvas import GivenAxes, Width, drawing
from mobayes.present.figures.labels import wrapped
from mobayes.present.figures.style import METHOD_STYLES


def plot_comparison(comparison: Comparison, *, width: Width = "page", ax: GivenAxes = None) -> Figure:
    """ROC curves, and a reliability diagram: how often NO is true against the p(NO) that each method claims.

    Args:
        comparison: From :func:`mobayes.lbl.compare`.
        width: ``"page"``, ``"column"`` or inches.
        ax: Axes to draw on, one for each panel, in place of a new figure.
    """
    with drawing(width, ax) as canvas:
        left, right = canvas.grid(2, 1 if canvas.narrow else 2, 3.1)
        for method in comparison.ln_b:
            draw_roc(left, comparison, method)
            claimed, observed, size = metrics.reliability(comparison.ln_b[method], comparison.toys.is_no)
            error = np.sqrt(observed * (1 - observed) / size)
            right.errorbar(claimed, observed, error, marker="o", markersize=2.5, **METHOD_STYLES[method])
        right.plot([0, 1], [0, 1], color="0.6", linewidth=0.8, zorder=0)
        right.set(xlabel="Claimed p(NO)", ylabel="Share of toys that are NO", xlim=(0, 1), ylim=(0, 1))
        known = wrapped(f"Taken as known: {known_briefly(comparison.toys.experiment)}", canvas.inches - 0.2)
        canvas.legend(left.get_legend_handles_labels()[0], known)
    return canvas.figure


def draw_roc(axes: Axes, comparison: Comparison, method: str) -> None:
    false, true, _ = metrics.roc(comparison.ln_b[method], comparison.toys.is_no)
    shown = np.unique(np.linspace(0, len(false) - 1, 1000).astype(int))
    label = f"{METHODS[method]}, AUC {np.trapezoid(true, false):.3f}"
    axes.plot(false[shown], true[shown], label=label, **METHOD_STYLES[method])
    axes.plot([0, 1], [0, 1], color="0.6", linewidth=0.8, zorder=0)
    axes.set(xlabel="False positive rate (IO called NO)", ylabel="True positive rate (NO called NO)")
    axes.set(xlim=(0, 1), ylim=(0, 1))
