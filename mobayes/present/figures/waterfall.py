"""The parts of ln B, each starting where the last one ends, above its value under every prior."""

import numpy as np
from matplotlib.figure import Figure

from mobayes.analyses.explanation import Explanation
from mobayes.present.figures.canvas import GivenAxes, Width, drawing
from mobayes.present.figures.labels import name, prior_names
from mobayes.present.figures.scales import LN_B, add_sigmas_on_top
from mobayes.present.figures.style import ORDERING_COLOURS, prior_looks


def plot_explanation(explanation: Explanation, *, width: Width = "page", ax: GivenAxes = None) -> Figure:
    """A waterfall of the parts of ln B. A bar that runs to the right favours NO.

    Args:
        explanation: From :func:`mobayes.explain`.
        width: ``"page"``, ``"column"`` or inches.
        ax: Axes to draw on, one for each panel, in place of a new figure.
    """
    parts, result = explanation.parts, explanation.result
    changes, last = np.array([part.ln_b for part in parts]), len(parts)
    ends = np.cumsum(changes)
    lengths, starts = [*changes, result.ln_b], [*(ends - changes), 0]
    with drawing(width, ax) as canvas:
        room = 1.2 if canvas.narrow else 2.2
        rows = [name(part.label, room) for part in parts]
        rows += [f"Total, prior {name(result.prior_label, room - 0.6, result.prior_tex)}", "Every prior"]
        axes = canvas.single(0.9 + len(rows) * max(0.36, *(0.07 + 0.135 * (each.count("\n") + 1) for each in rows)))
        colours = [*(ORDERING_COLOURS["NO" if change >= 0 else "IO"] for change in changes), "0.45"]
        axes.barh(range(last + 1), lengths, 0.6, starts, color=colours)
        axes.vlines(ends, np.arange(last) - 0.3, np.arange(last) + 1.3, color="0.35", linewidth=0.6)
        axes.hlines(last, result.ln_b - result.ln_b_error, result.ln_b + result.ln_b_error, color="black")
        for place, (start, length) in enumerate(zip(starts, lengths, strict=True)):
            text = format(length, "z.2f" if place == last else "+z.2f").replace("-", "−")
            right = max(start, start + length + (result.ln_b_error if place == last else 0))
            axes.annotate(text, (right, place), (3, 0), textcoords="offset points", va="center")
        shown = prior_names(explanation.priors, 2.4)
        looks, handles = prior_looks(shown), []
        for index, each in enumerate(explanation.priors):
            y, look = last + 0.7 + 0.7 * (index + 0.5) / len(explanation.priors), looks[each.prior_label]
            axes.hlines(y, each.ln_b - each.ln_b_error, each.ln_b + each.ln_b_error, color=look.colour)
            handles += axes.plot(each.ln_b, y, label=shown[each.prior_label], **look.point())
        axes.axvline(0, color="0.3", linewidth=0.7)
        low, high = axes.get_xlim()
        inches = canvas.inches - (0 if canvas.given else room + 0.2)
        span = max(high - low, 1.0)
        axes.set(xlabel=LN_B, xlim=(low - 0.04 * span, low + span * (1 + 0.55 / inches)), ylim=(last + 1.6, -0.6))
        axes.set_yticks(range(last + 2), rows)
        axes.tick_params(axis="y", length=0)
        add_sigmas_on_top(axes, result.prior_odds, inches)
        if handles:
            canvas.legend(handles, "Prior")
    return canvas.figure
