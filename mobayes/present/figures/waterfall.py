"""The parts of ln B, one on top of the other, beside its value under every prior."""

import textwrap

import numpy as np
from matplotlib.figure import Figure

from mobayes.analyses.explanation import Explanation
from mobayes.present.figures.style import ORDERING_COLOURS, add_odds_scales, new_figure, plain, prior_colour, set_title


def plot_explanation(explanation: Explanation) -> Figure:
    """A waterfall of the parts of an ``explanation``. A bar that rises favours NO."""
    parts, result = explanation.parts, explanation.result
    figure = new_figure(5.2 + 0.9 * len(parts), 4.8)
    axes, changes = figure.subplots(), np.array([part.ln_b for part in parts])
    tops, last = np.cumsum(changes), len(parts)
    heights = [*changes, result.ln_b]
    colours = [*(ORDERING_COLOURS["NO" if change >= 0 else "IO"] for change in changes), "0.35"]
    axes.bar(range(last + 1), heights, 0.6, [*(tops - changes), 0], color=colours)
    axes.hlines(tops, np.arange(last) + 0.3, np.arange(last) + 0.7, color="0.35", linewidth=0.8)
    axes.errorbar(last, result.ln_b, result.ln_b_error, color="black", capsize=2)
    for place, (height, top) in enumerate(zip(heights, [*tops, result.ln_b], strict=True)):
        text = format(height, "z.2f" if place == last else "+z.2f")
        axes.annotate(text, (place, max(top, top - height)), (0, 4), textcoords="offset points", ha="center")
    for index, each in enumerate(explanation.priors):
        x, colour = last + 0.75 + 0.1 * index, prior_colour(each.param)
        axes.errorbar(x, each.ln_b, each.ln_b_error, fmt="o", color=colour, label=plain(each.param))
    names = [*(part.label for part in parts), "Total", "Every prior"]
    axes.set_xticks(range(last + 2), [plain(textwrap.fill(name, 13, max_lines=4)) for name in names])
    axes.axhline(0, color="0.5", linewidth=0.8)
    axes.use_sticky_edges = False
    axes.margins(y=0.1)
    axes.set_ylabel("ln B, NO over IO")
    figure.legend(loc="outside lower center", ncols=7, frameon=False, handletextpad=0)
    add_odds_scales(axes, result.prior_odds)
    set_title(figure, result.title)
    return figure
