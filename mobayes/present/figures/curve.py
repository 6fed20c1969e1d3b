"""The Asimov √Δχ² and the Bayesian sigma against the true δCP, or the exposure."""

import math
from typing import Any

from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from mobayes.experiments.assumptions import known_briefly
from mobayes.lbl.curves import Curve
from mobayes.physics.masses import ORDERINGS
from mobayes.present.figures.canvas import GivenAxes, Width, drawing
from mobayes.present.figures.labels import with_odds, wrapped
from mobayes.present.figures.scales import shade_even_odds
from mobayes.present.figures.style import METHOD_STYLES, PALETTE
from mobayes.scale import LEVELS


def plot_curve(curve: Curve, *, width: Width = "page", ax: GivenAxes = None) -> Figure:
    """A panel for each true ordering, with √Δχ² as a solid line and the two-sided Bayesian sigma as a dashed one.

    Grey lines mark 3σ and 5σ. Even odds are ±0.67σ, so no Bayesian sigma falls in the shaded band between.

    Args:
        curve: From :func:`mobayes.lbl.curve`.
        width: ``"page"``, ``"column"`` or inches.
        ax: Two axes to draw on, in place of a new figure.
    """
    lines: dict[str, tuple[dict[str, Any], str]] = {
        "sqrt_delta_chi2": ({"color": PALETTE[0]}, r"$\sqrt{\Delta\chi^2}$"),
        "sigma": (METHOD_STYLES["bayes"] | {"linestyle": "--"}, with_odds("Bayesian σ, two-sided", curve.prior_odds)),
    }
    lines = {key: line for key, line in lines.items() if key in curve.records[0]}
    with drawing(width, ax) as canvas:
        panels = canvas.grid(2, 2, 2.0 if canvas.narrow else 2.6)
        for axes, truth in zip(panels, ORDERINGS, strict=True):
            axes.set_title(f"True {truth}")
            if curve.is_over_exposure:
                for key, (style, _) in lines.items():
                    axes.plot(curve.column("exposure", truth), curve.column(key, truth), **style)
                axes.set(xlabel="Relative exposure", xlim=(0, curve.exposure))
                continue
            x = [*(delta / math.pi for delta in curve.column("delta", truth)), 1]  # π is −π again
            for key, (style, _) in lines.items():
                y = curve.column(key, truth)
                axes.plot(x, [*y, y[0]], **style)
            axes.set(xlabel=r"True $\delta_\mathrm{CP}$ / π", xlim=(-1, 1))
            axes.set_xticks([-1, -0.5, 0, 0.5, 1], ["−1", "", "0", "", "1"] if canvas.narrow else None)
        low, high = min(0, *(axes.get_ylim()[0] for axes in panels)), max(axes.get_ylim()[1] for axes in panels)
        for axes in panels:
            axes.set_ylim(low, high)
            if "sigma" in lines:
                shade_even_odds(axes)
            for level in LEVELS:
                if low < level < high:
                    axes.axhline(level, color="0.7", linewidth=0.5, zorder=0)
        panels[0].set_ylabel("Significance for the truth")
        panels[1].tick_params(labelleft=False)
        handles = [Line2D([], [], label=label, **style) for style, label in lines.values()]
        title = "No fluctuations" if curve.is_over_exposure else f"Exposure × {curve.exposure:g}, no fluctuations"
        if fixed := known_briefly(curve.experiment):
            title += f". Taken as known: {fixed}"
        canvas.legend(handles, wrapped(title, canvas.inches - 0.2))
    return canvas.figure
