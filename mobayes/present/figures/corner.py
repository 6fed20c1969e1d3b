"""A corner plot of a sampler's posterior for both orderings."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator
from scipy.ndimage import gaussian_filter

from mobayes.physics.masses import ORDERINGS, Array
from mobayes.present.figures.canvas import GivenAxes, Width, drawing
from mobayes.present.figures.plane import levels_holding
from mobayes.present.figures.style import ORDERING_LINES
from mobayes.results.bayes_factor import BayesFactor

_LABELS = {
    "lightest": (r"$\log_{10} m_\mathrm{lightest}$", "[eV]"),
    "sum": (r"$\Sigma m_\nu$", "[eV]"),
    "dm21": (r"$\Delta m^2_{21}$", r"[$10^{-5}$ eV$^2$]"),
    "abs_dm31": (r"$|\Delta m^2_{31}|$", r"[$10^{-3}$ eV$^2$]"),
}
_ENDS = [0.002, 0.99]  # the quantiles that an axis shows, of both orderings
_BINS = 50


def corner(result: BayesFactor, *, width: Width = "page", ax: GivenAxes = None) -> Figure:
    """The lightest mass, Σ and the splittings, with regions of 68% and 95%. Each marginal is scaled to its peak.

    Args:
        result: Of a sampler.
        width: ``"page"``, ``"column"`` or inches.
        ax: Ten axes to draw on, for the lower triangle row by row, in place of a new figure.
    """
    samples = {ordering: _columns(result, ordering) for ordering in ORDERINGS}
    edges = {}
    for name in _LABELS:
        ends = [np.quantile(own[name], _ENDS, weights=own["weight"], method="inverted_cdf") for own in samples.values()]
        margin = 0.08 * np.ptp(ends) or 1e-6
        edges[name] = np.linspace(np.min(ends) - margin, np.max(ends) + margin, _BINS + 1)
    order = list(_LABELS)
    layout = [[f"{x} {y}" if j <= i else "." for j, x in enumerate(order)] for i, y in enumerate(order)]
    with drawing(width, ax) as canvas:
        for key, axes in canvas.mosaic(layout, 3.7 if canvas.narrow else 0.95 * canvas.inches).items():
            x, y = key.split()
            for ordering, own in samples.items():
                if x == y:
                    counts = np.histogram(own[x], edges[x][::2], weights=own["weight"])[0]
                    axes.stairs(counts / counts.max(), edges[x][::2], **ORDERING_LINES[ordering])
                else:
                    _draw_regions(axes, own[x], own[y], own["weight"], [edges[x], edges[y]], ordering)
            separator = "\n" if canvas.narrow else " "
            axes.set_xlim(edges[x][0], edges[x][-1])
            axes.set_ylim((0, 1.08) if x == y else (edges[y][0], edges[y][-1]))
            for axis in (axes.xaxis, axes.yaxis):
                axis.set_major_locator(MaxNLocator(3 if canvas.narrow else 4, steps=[1, 2, 5, 10]))
            axes.tick_params(labelbottom=y == order[-1], labelleft=x == order[0] != y, left=x != y)
            axes.tick_params(axis="x", labelrotation=90 if canvas.narrow else 0)
            size = 7 if canvas.narrow else axes.xaxis.label.get_fontsize()
            axes.set_xlabel(separator.join(_LABELS[x]) if y == order[-1] else "", size=size)
            axes.set_ylabel(separator.join(_LABELS[y]) if x == order[0] != y else "", size=size)
        canvas.legend([Line2D([], [], label=each, **ORDERING_LINES[each]) for each in ORDERINGS])
    return canvas.figure


def _columns(result: BayesFactor, ordering: str) -> dict[str, Array]:
    """The samples in the units of the figure."""
    samples = getattr(result, ordering).samples()
    weights = np.asarray(samples.get_weights(), dtype=float)
    return {
        "lightest": np.log10(np.maximum(samples["lightest"].to_numpy(), 1e-300)),
        "sum": samples["sum"].to_numpy(),
        "dm21": 1e5 * samples["dm21"].to_numpy(),
        "abs_dm31": 1e3 * samples["abs_dm31"].to_numpy(),
        "weight": weights / weights.sum(),
    }


def _draw_regions(axes: Axes, x: Array, y: Array, weights: Array, edges: list[Array], ordering: str) -> None:
    """The levels of the smoothed density are set so that they hold 95% and 68% of the samples themselves."""
    counts = np.histogram2d(x, y, edges, weights=weights)[0]
    # Scott's rule for the width of the kernel, in bins, from the interquartile range.
    quartiles = [np.quantile(each, [0.25, 0.75], weights=weights, method="inverted_cdf") for each in (x, y)]
    spreads = np.array([np.ptp(each) / 1.35 / (own[1] - own[0]) for each, own in zip(quartiles, edges, strict=True)])
    density = gaussian_filter(counts, np.clip(spreads * np.sum(weights**2) ** (1 / 6), 0.6, 3), mode="constant")
    levels = levels_holding(counts, density)
    colour, dashes = ORDERING_LINES[ordering]["color"], ORDERING_LINES[ordering]["linestyle"]
    grid = [*((each[1:] + each[:-1]) / 2 for each in edges), density.T]
    axes.contourf(*grid, [*levels, np.inf], colors=[to_rgba(colour, 0.2), to_rgba(colour, 0.5)])
    axes.contour(*grid, levels, colors=colour, linewidths=0.8, linestyles=dashes)
