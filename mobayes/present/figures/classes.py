"""Both orderings' likelihoods and their ratio against the lightest mass, with the classes and the named priors."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mobayes.present.figures.style import ORDERING_COLOURS, add_odds_scales, new_figure, plain, prior_colour, set_title
from mobayes.results.classes import Robustness

_DECADES = 3  # of mass that are shown, at least
_LOWEST = -12.0  # ln L at the foot of the upper panel, unless IO lies lower


def plot_robustness(result: Robustness) -> Figure:
    """L(m) of each ordering above, and ln L_NO/L_IO below. A named prior stands at its median lightest mass."""
    figure = new_figure(8.0, 6.6)
    upper, lower = figure.subplots(2, sharex=True, height_ratios=(2, 3))
    curves = result.curves
    left = result.down_to or min(1e-4, result.up_to / 10**_DECADES)
    for ordering, log_l in curves.log_l.items():
        upper.plot(curves.lightest, log_l, color=ORDERING_COLOURS[ordering], label=ordering)
    peaks = [each.max() for each in curves.log_l.values() if np.isfinite(each.max())]
    foot = min(_LOWEST, min(peaks) - 6)
    upper.set(xscale="log", xlim=(left, result.up_to), ylim=(foot, -0.06 * foot), ylabel="ln L, from the best")
    upper.legend(frameon=False, loc="lower left")

    ratio = np.where(np.isfinite(curves.ln_ratio), curves.ln_ratio, np.nan)
    lower.plot(curves.lightest, ratio, color="black", label=r"$L_\mathrm{NO}/L_\mathrm{IO}$")
    if curves.error.any():
        lower.fill_between(curves.lightest, ratio - curves.error, ratio + curves.error, color="#56B4E9", alpha=0.35)
    for each in result.priors:
        mass, colour = np.clip(each.median_lightest, left, result.up_to), prior_colour(each.param)
        marker = "<" if each.median_lightest < left else ">" if each.median_lightest > result.up_to else "o"
        lower.plot(mass, each.ln_b, marker, color=colour, label=plain(each.param), clip_on=False, zorder=4)
    _bands(lower, result)
    lower.set(xlabel="Lightest mass [eV]", ylabel="ln B, NO over IO")
    figure.legend(*lower.get_legend_handles_labels(), loc="outside lower center", ncols=5, frameon=False)
    add_odds_scales(lower)
    set_title(figure, result.title)
    return figure


def _bands(axes: Axes, result: Robustness) -> None:
    """A shade for ``any`` and ``decreasing``, and a pair of lines for each class near a prior."""
    for each in result.classes[2:]:
        colour = prior_colour(each.name.removeprefix("near-"))
        for end, label in zip(each.ln_b, (plain(each.name), None), strict=True):
            axes.axhline(end, color=colour, linestyle="--", linewidth=0.9, label=label)
    limits = axes.get_ylim()
    for each, shade in zip(result.classes[:2], ("0.92", "0.75"), strict=True):
        axes.axhspan(*np.clip(each.ln_b, *limits), color=shade, linewidth=0, label=each.name, zorder=0)
    axes.set_ylim(limits)
