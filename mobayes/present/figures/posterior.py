"""The posterior of each mass, and m_ββ against the lightest mass."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mobayes.analyses.posteriors import QUANTITIES, Posterior
from mobayes.core.errors import match_name
from mobayes.physics.masses import ORDERINGS, Masses
from mobayes.present.figures.style import ORDERING_COLOURS, new_figure, set_title
from mobayes.results.samples import LABELS

KINDS = ("all", "marginals", "betabeta")
_SMALLEST = 1e-4  # eV, on logarithmic axes
_DOTS = 2500


_LAYOUTS = {
    "all": [["lightest", "sum", "plane", "plane"], ["m_beta", "m_betabeta", "plane", "plane"]],
    "marginals": [["lightest", "sum"], ["m_beta", "m_betabeta"]],
    "betabeta": [["plane", "plane"]],
}


def plot_posterior(posterior: Posterior, kind: str = "all") -> Figure:
    """The four ``marginals``, m_ββ against the lightest mass (``betabeta``), or ``all`` of them.

    Args:
        posterior: From :func:`mobayes.posterior`.
        kind: One of those three names.
    """
    kind = match_name(kind, KINDS, "kind of plot")
    layout = _LAYOUTS[kind]
    width, height = {"all": (11.5, 5.5), "marginals": (7, 5.5), "betabeta": (6, 5.2)}[kind]
    figure = new_figure(width, height)
    panels = figure.subplot_mosaic(layout)  # type: ignore[arg-type]
    for name, axes in panels.items():
        if name in QUANTITIES:
            _draw_marginal(axes, posterior, name)
        else:
            _draw_plane(axes, posterior)
    if "lightest" in panels:
        panels["lightest"].legend(frameon=False)
    set_title(figure, posterior.result.title)
    return figure


def _draw_marginal(axes: Axes, posterior: Posterior, name: str) -> None:
    ends = [posterior.samples[each].quantile(name, [0.0005, 0.99]) for each in ORDERINGS]
    edges = np.linspace(np.min(ends), max(np.max(ends), np.min(ends) + 1e-6), 61)
    for which, samples in posterior.samples.items():
        density = np.histogram(samples[name], edges, weights=samples.weights)[0] / np.diff(edges)
        if which in ORDERINGS:
            axes.stairs(density, edges, fill=True, alpha=0.55, color=ORDERING_COLOURS[which], label=which)
        else:
            axes.stairs(density, edges, color="black", linewidth=0.8, label="Combined")
    axes.set(xlabel=f"${LABELS[name]}$ [eV]", ylabel="Density [1/eV]")
    axes.locator_params(axis="x", nbins=4)


def _draw_plane(axes: Axes, posterior: Posterior) -> None:
    """Dots of equal weight, on the band that the phases allow at the best-fit splittings."""
    top = max(0.3, *(2 * posterior.samples[each].quantile("lightest", 0.995) for each in ORDERINGS))
    lightest, rng = np.geomspace(_SMALLEST, top, 600), np.random.default_rng(0)
    for ordering in ORDERINGS:
        samples, colour = posterior.samples[ordering], ORDERING_COLOURS[ordering]
        masses = Masses.from_lightest(ordering, lightest, *posterior.oscillation.best_fit(ordering))
        band = masses.beta_beta_range(posterior.oscillation.mixing(ordering))
        axes.fill_between(lightest, *band, color=colour, alpha=0.15, linewidth=0, label=f"{ordering}: allowed")
        rows = rng.choice(len(samples.weights), _DOTS, p=samples.weights)
        lighter = samples.weights[samples["lightest"] < _SMALLEST].sum()
        label = f"{ordering}: posterior"
        if lighter > 0.02:
            label += f" ({lighter:.0%} is off to the left)"
        axes.scatter(samples["lightest"][rows], samples["m_betabeta"][rows], 2, colour, linewidths=0, label=label)
    axes.set(xscale="log", yscale="log", xlim=(_SMALLEST, top), ylim=(_SMALLEST, 3 * top))
    axes.set(xlabel=f"${LABELS['lightest']}$ [eV]", ylabel=f"${LABELS['m_betabeta']}$ [eV]")
    axes.legend(loc="upper left", frameon=False, markerscale=3)
