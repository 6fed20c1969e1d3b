"""Both orderings' likelihoods and their ratio against the lightest mass, with the classes and the named priors."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mobayes.present.figures.style import ORDERING_COLOURS, add_odds_scales, new_figure, plain, prior_colour, set_title
from mobayes.results.classes import Robustness

_DECADES = 3  # of mass that are shown, at least
_LOWEST = -12.0  # ln L at the foot of the upper panel, unless IO lies lower


def plot_robustness(result: Robustness) -> Figure:
    """L(m) of each ordering; their ratio; and the ratio beside the named priors, each at its median lightest mass."""
    figure = new_figure(8.0, 8.0)
    upper, middle, lower = figure.subplots(3, sharex=True, height_ratios=(2, 2, 3))
    curves = result.curves
    left = result.down_to or min(1e-4, result.up_to / 10**_DECADES)
    for ordering, log_l in curves.log_l.items():
        upper.plot(curves.lightest, log_l, color=ORDERING_COLOURS[ordering], label=ordering)
    peaks = [each.max() for each in curves.log_l.values() if np.isfinite(each.max())]
    foot = min(_LOWEST, min(peaks) - 6)
    upper.set(xscale="log", xlim=(left, result.up_to), ylim=(foot, -0.06 * foot), ylabel="ln L, from the best")
    upper.legend(frameon=False, loc="lower left")

    ratio = np.where(np.isfinite(curves.ln_ratio), curves.ln_ratio, np.nan)
    for axes in (middle, lower):
        axes.plot(curves.lightest, ratio, color="black", label=r"$L_\mathrm{NO}/L_\mathrm{IO}$")
        if curves.error.any():
            band = ratio - curves.error, ratio + curves.error
            axes.fill_between(curves.lightest, *band, color="#56B4E9", alpha=0.35, linewidth=0, label="its error")
    middle.set_ylabel(r"ln $L_\mathrm{NO}/L_\mathrm{IO}$")
    for each in result.priors:
        mass, colour = np.clip(each.median_lightest, left, result.up_to), prior_colour(each.param)
        marker = "<" if each.median_lightest < left else ">" if each.median_lightest > result.up_to else "o"
        lower.plot(mass, each.ln_b, marker, color=colour, label=plain(each.param), clip_on=False, zorder=4)
    for near in result.classes[2:]:
        colour = prior_colour(near.name.removeprefix("near-"))
        for end, label in zip(near.ln_b, (plain(near.name), None), strict=True):
            lower.axhline(end, color=colour, linestyle="--", linewidth=0.9, label=label)
    for axes in (middle, lower):
        _shade(axes, result)
    lower.set(xlabel="Lightest mass [eV]", ylabel="ln B, NO over IO")
    figure.legend(*lower.get_legend_handles_labels(), loc="outside lower center", ncols=5, frameon=False)
    add_odds_scales(lower, result.prior_odds)
    set_title(figure, result.title)
    return figure


def _shade(axes: Axes, result: Robustness) -> None:
    """The ranges of ``any`` and ``decreasing``. The axis is kept wide enough to hide rounding error."""
    low, high = axes.get_ylim()
    limits = min(low, (low + high) / 2 - 0.01), max(high, (low + high) / 2 + 0.01)
    for each, shade in zip(result.classes[:2], ("0.92", "0.75"), strict=True):
        axes.axhspan(*np.clip(each.ln_b, *limits), color=shade, linewidth=0, label=each.name, zorder=0)
    axes.set_ylim(limits)
