"""The median significance and the rate of wrong verdicts against the true δCP."""

import math

from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from mobayes.lbl.comparison import METHODS
from mobayes.lbl.reach import Sensitivity
from mobayes.model.masses import ORDERINGS
from mobayes.plots.style import METHOD_STYLES, PALETTE, new_figure, set_title


def plot_sensitivity(sensitivity: Sensitivity) -> Figure:
    """A colour for each exposure and a line style for each method. The sigma is one-sided, which is smooth at 0."""
    figure = new_figure(9, 6.5)
    panels = figure.subplots(2, 2, sharex=True, sharey="row")
    colours = {each: PALETTE[i % len(PALETTE)] for i, each in enumerate(sensitivity.values("exposure"))}
    styles = {method: METHOD_STYLES[method]["linestyle"] for method in sensitivity.values("method")}
    for (top, bottom), truth in zip(panels.T, ORDERINGS, strict=True):
        for exposure, colour in colours.items():
            for method, style in styles.items():
                records = sensitivity.select(truth=truth, exposure=exposure, method=method)
                x = [*(each["delta"] / math.pi for each in records), 2]  # 2π is 0 again
                for axes, key in ((top, "median_sigma_one_sided"), (bottom, "p_wrong")):
                    axes.plot(x, [each[key] for each in (*records, records[0])], color=colour, linestyle=style)
        top.axhline(0, color="0.7", linewidth=0.8, zorder=0)
        top.set_title(f"True {truth}")
        bottom.set(xlabel=r"True $\delta_\mathrm{CP}$ / π", xlim=(0, 2), xticks=[0, 0.5, 1, 1.5, 2])
    panels[0, 0].set_ylabel("Median σ for the truth, one-sided")
    panels[1, 0].set(ylabel="Probability of a wrong verdict", ylim=(0, None))
    handles = [Line2D([], [], color=colour, label=f"Exposure × {each:g}") for each, colour in colours.items()]
    handles += [Line2D([], [], color="0.3", linestyle=style, label=METHODS[each]) for each, style in styles.items()]
    figure.legend(
        handles=handles, loc="outside lower center", ncols=min(len(handles), 6), frameon=False, columnspacing=1
    )
    set_title(figure, f"{sensitivity.experiment.name}, {sensitivity.toys:,} toys at each point")
    return figure
