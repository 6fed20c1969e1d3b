"""Both orderings' likelihoods and their ratio against the lightest mass, with the classes and the named priors."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mobayes.present.figures.canvas import GivenAxes, Width, drawing
from mobayes.present.figures.labels import name, near_name
from mobayes.present.figures.scales import LN_B, add_odds_scales
from mobayes.present.figures.style import CLASS_NAMES, CLASS_SHADES, ORDERING_LINES, prior_looks
from mobayes.results.classes import Robustness

_DECADES = 3  # of mass that are shown, at least
_LOWEST = -12.0  # ln L at the foot of the upper panel, unless IO lies lower


def plot_robustness(result: Robustness, *, width: Width = "page", ax: GivenAxes = None) -> Figure:
    """L(m) of each ordering; their ratio; and the ratio beside the named priors, each at its median lightest mass.

    Args:
        result: From :func:`mobayes.robust`.
        width: ``"page"``, ``"column"`` or inches.
        ax: Axes to draw on, one for each panel, in place of a new figure.
    """
    with drawing(width, ax) as canvas:
        upper, middle, lower = canvas.grid(3, 1, 1.65, sharex=True, height_ratios=(2, 2, 3))
        _draw(upper, middle, lower, result)
        add_odds_scales(lower, result.prior_odds, probability=False)
        canvas.legend([*upper.get_legend_handles_labels()[0], *lower.get_legend_handles_labels()[0]])
    return canvas.figure


def _draw(upper: Axes, middle: Axes, lower: Axes, result: Robustness) -> None:
    curves = result.curves
    left = result.down_to or min(1e-4, result.up_to / 10**_DECADES)
    for ordering, log_l in curves.log_l.items():
        upper.plot(curves.lightest, log_l, label=ordering, **ORDERING_LINES[ordering])
    peaks = [each.max() for each in curves.log_l.values() if np.isfinite(each.max())]
    foot = min(_LOWEST, min(peaks) - 6)
    upper.set(xscale="log", xlim=(left, result.up_to), ylim=(foot, -0.06 * foot), ylabel="ln L, from the best")

    ratio = np.where(np.isfinite(curves.ln_ratio), curves.ln_ratio, np.nan)
    for axes in (middle, lower):
        axes.plot(curves.lightest, ratio, color="black", label=r"$L_\mathrm{NO}/L_\mathrm{IO}$")
        if curves.error.any():
            band = ratio - curves.error, ratio + curves.error
            axes.fill_between(curves.lightest, *band, color="#56B4E9", alpha=0.35, linewidth=0, label="Its error")
    middle.set_ylabel(r"ln $L_\mathrm{NO}/L_\mathrm{IO}$")
    looks = prior_looks(each.param for each in result.priors)
    for each in result.priors:
        mass = float(np.clip(each.median_lightest, left, result.up_to))
        shown = f"Prior {name(each.shown, 2.1, each.tex)}"
        lower.plot(mass, each.ln_b, label=shown, clip_on=False, zorder=4, **looks[each.param].point())
        if mass != each.median_lightest:  # an arrow says that it lies beyond the axis
            arrow, offset = ("←", 9) if mass == left else ("→", -9)
            lower.annotate(arrow, (mass, each.ln_b), (offset, 0), textcoords="offset points", ha="center", va="center")
    for near in result.classes[2:]:
        centre = result.centre(near)
        for end, label in zip(near.ln_b, (near_name(centre, 2.4), None), strict=True):
            lower.axhline(end, label=label, **looks[centre.param].line() | {"linewidth": 0.8})
    for axes in (middle, lower):
        axes.set(xscale="log", xlim=(left, result.up_to))
        _shade(axes, result)
    middle.ticklabel_format(axis="y", useOffset=False)
    lower.set(xlabel="Lightest mass [eV]", ylabel=LN_B)


def _shade(axes: Axes, result: Robustness) -> None:
    """The ranges of ``any`` and ``decreasing``. The axis is kept wide enough to hide rounding error."""
    low, high = axes.get_ylim()
    limits = min(low, (low + high) / 2 - 0.01), max(high, (low + high) / 2 + 0.01)
    for kind, shade in CLASS_SHADES.items():
        axes.axhspan(*np.clip(result[kind].ln_b, *limits), color=shade, linewidth=0, label=CLASS_NAMES[kind], zorder=0)
    axes.set_ylim(limits)
