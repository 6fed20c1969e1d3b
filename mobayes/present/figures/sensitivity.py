"""The median significance and the rate of wrong verdicts against the true δCP."""

import math

from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from mobayes.lbl.assumptions import known_briefly
from mobayes.lbl.comparison import METHODS
from mobayes.lbl.sensitivity import Sensitivity
from mobayes.physics.masses import ORDERINGS
from mobayes.present.figures.style import METHOD_STYLES, PALETTE, new_figure, set_title, with_odds
from mobayes.scale import sigma_from_ln_b

_EVEN_ODDS = float(sigma_from_ln_b(0.0))


def plot_sensitivity(sensitivity: Sensitivity) -> Figure:
    """A colour for each exposure and a line style for each method.

    The sigma is the table's: two-sided, so even odds are ±0.67σ and no verdict falls in the shaded band between.
    """
    figure = new_figure(9, 6.5)
    panels = figure.subplots(2, 2, sharex=True, sharey="row")
    colours = {each: PALETTE[i % len(PALETTE)] for i, each in enumerate(sensitivity.values("exposure"))}
    styles = {method: METHOD_STYLES[method]["linestyle"] for method in sensitivity.values("method")}
    for (top, bottom), truth in zip(panels.T, ORDERINGS, strict=True):
        for exposure, colour in colours.items():
            for method, style in styles.items():
                records = sensitivity.select(truth=truth, exposure=exposure, method=method)
                x = [*(each["delta"] / math.pi for each in records), 2]  # 2π is 0 again
                for axes, key in ((top, "median_sigma"), (bottom, "p_wrong")):
                    axes.plot(x, [each[key] for each in (*records, records[0])], color=colour, linestyle=style)
        top.axhspan(-_EVEN_ODDS, _EVEN_ODDS, color="0.92", zorder=0)
        top.set_title(f"True {truth}")
        bottom.set(xlabel=r"True $\delta_\mathrm{CP}$ / π", xlim=(0, 2), xticks=[0, 0.5, 1, 1.5, 2])
    panels[0, 0].set_ylabel(with_odds("Median σ for the truth, two-sided", sensitivity.prior_odds))
    panels[1, 0].set(ylabel="Probability of a wrong verdict", ylim=(0, None))
    handles = [Line2D([], [], color=colour, label=f"Exposure × {each:g}") for each, colour in colours.items()]
    handles += [Line2D([], [], color="0.3", linestyle=style, label=METHODS[each]) for each, style in styles.items()]
    figure.legend(
        handles=handles, loc="outside lower center", ncols=min(len(handles), 6), frameon=False, columnspacing=1
    )
    title = f"{sensitivity.experiment.name}, {sensitivity.toys:,} toys at each point"
    set_title(figure, f"{title}. Taken as known: {known_briefly(sensitivity.experiment)}")
    return figure
