"""The median significance and the rate of wrong verdicts against the true δCP."""

import math
from itertools import product
from typing import Any

from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from mobayes.experiments.assumptions import known_briefly
from mobayes.lbl.comparison import METHODS
from mobayes.lbl.sensitivity import Sensitivity
from mobayes.physics.masses import ORDERINGS
from mobayes.present.figures.canvas import GivenAxes, Width, drawing
from mobayes.present.figures.labels import with_odds, wrapped
from mobayes.present.figures.scales import shade_even_odds
from mobayes.present.figures.style import METHOD_STYLES, Look


def plot_sensitivity(sensitivity: Sensitivity, *, width: Width = "page", ax: GivenAxes = None) -> Figure:
    """A colour and marker for each exposure, and a line style for each method.

    The sigma is the table's: two-sided, so even odds are ±0.67σ and no verdict falls in the shaded band between.

    Args:
        sensitivity: From :func:`mobayes.lbl.sensitivity`.
        width: ``"page"``, ``"column"`` or inches.
        ax: Axes to draw on, one for each panel, in place of a new figure.
    """
    looks = {each: Look.number(index) for index, each in enumerate(sensitivity.values("exposure"))}
    marks: dict[float, dict[str, Any]] = {
        each: {"color": look.colour, "marker": look.marker, "markersize": 2.5} for each, look in looks.items()
    }
    styles = {method: METHOD_STYLES[method]["linestyle"] for method in sensitivity.values("method")}
    with drawing(width, ax) as canvas:
        panels = canvas.grid(4, 2, 1.9 if canvas.narrow else 2.2, sharex=True)
        for top, bottom, truth in zip(panels[:2], panels[2:], ORDERINGS, strict=True):
            for exposure, method in product(marks, styles):
                records = sensitivity.select(truth=truth, exposure=exposure, method=method)
                x = [*(each["delta"] / math.pi for each in records), 2]  # 2π is 0 again
                for axes, key in ((top, "median_sigma"), (bottom, "p_wrong")):
                    y = [each[key] for each in (*records, records[0])]
                    axes.plot(x, y, linestyle=styles[method], linewidth=0.9, **marks[exposure])
            shade_even_odds(top)
            top.set_title(f"True {truth}")
            bottom.set(xlabel=r"True $\delta_\mathrm{CP}$ / π", xlim=(0, 2))
            bottom.set_xticks([0, 0.5, 1, 1.5, 2], ["0", "0.5", "1", "1.5", "2"])
        for left, right in (panels[:2], panels[2:]):
            limits = [*left.get_ylim(), *right.get_ylim()]
            for axes in (left, right):
                axes.set_ylim(min(limits) if left is panels[0] else 0, max(limits))
            right.tick_params(labelleft=False)
        panels[0].set_ylabel(with_odds("Median σ for the truth,\ntwo-sided", sensitivity.prior_odds))
        panels[2].set_ylabel("Probability of\na wrong verdict")
        handles = [Line2D([], [], label=f"Exposure × {each:g}", linestyle="none", **marks[each]) for each in marks]
        handles += [Line2D([], [], color="0.3", linestyle=style, label=METHODS[each]) for each, style in styles.items()]
        canvas.legend(handles, wrapped(f"Taken as known: {known_briefly(sensitivity.experiment)}", canvas.inches - 0.2))
    return canvas.figure
