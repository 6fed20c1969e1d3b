"""The posterior of each mass, and m_ββ against the lightest mass."""

from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from scipy.ndimage import gaussian_filter

from mobayes.analyses.posteriors import QUANTITIES, Posterior
from mobayes.core.errors import match_name
from mobayes.physics.masses import ORDERINGS, Array, Masses
from mobayes.present.figures.style import ORDERING_COLOURS, PALETTE, new_figure, plain, set_title, with_odds
from mobayes.results.samples import LABELS, Samples

KINDS = ("all", "marginals", "betabeta")
_SMALLEST = 1e-4  # eV, on logarithmic axes
_TAIL = 0.002  # the share of a posterior that may lie beyond each end of an axis
_BINS = 140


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
    set_title(figure, with_odds(posterior.result.title, posterior.result.prior_odds, ", "))
    return figure


def _draw_marginal(axes: Axes, posterior: Posterior, name: str) -> None:
    sets = posterior.majorana_samples if name == "m_betabeta" else posterior.samples
    ends = [sets[each].quantile(name, [0.0005, 0.99]) for each in ORDERINGS]
    edges = np.linspace(np.min(ends), max(np.max(ends), np.min(ends) + 1e-6), 61)
    for which, samples in sets.items():
        density = np.histogram(samples[name], edges, weights=samples.weights)[0] / np.diff(edges)
        if which in ORDERINGS:
            axes.stairs(density, edges, fill=True, alpha=0.55, color=ORDERING_COLOURS[which], label=which)
        else:
            axes.stairs(density, edges, color="black", linewidth=0.8, label="Combined")
    axes.set(xlabel=_label(posterior, name), ylabel="Density [1/eV]")
    axes.locator_params(axis="x", nbins=4)


def _draw_plane(axes: Axes, posterior: Posterior) -> None:
    """Credible regions, on the band that the phases allow at the best-fit splittings, with the limits in use."""
    samples = [posterior.majorana_samples[ordering] for ordering in ORDERINGS]
    ends = np.array([each.quantile("lightest", [_TAIL, 1 - _TAIL]) for each in samples])
    left, right = min(_SMALLEST, ends.min() / 2), max(0.3, 2 * ends.max())
    bottom = min(_SMALLEST, *(each.quantile("m_betabeta", _TAIL) / 2 for each in samples))
    highest = max([right, *(high for _, high in posterior.limits.values())])
    lightest = np.union1d(np.geomspace(left, right, 400), np.geomspace(1e-3, 1e-2, 400))  # NO's cancellation is there
    handles: list[Artist] = []
    for ordering, each in zip(ORDERINGS, samples, strict=True):
        colour = ORDERING_COLOURS[ordering]
        masses = Masses.from_lightest(ordering, lightest, *posterior.oscillation.best_fit(ordering))
        band = masses.beta_beta_range(posterior.oscillation.mixing(ordering))
        axes.fill_between(lightest, *band, color=colour, alpha=0.12, linewidth=0)
        x, y, density, levels = credible_regions(each)
        axes.contourf(x, y, density, [*levels, np.inf], colors=[to_rgba(colour, 0.35), to_rgba(colour, 0.8)])
        axes.contour(x, y, density, levels, colors=colour, linewidths=0.7)
        handles += [
            Patch(color=colour, alpha=alpha, linewidth=0, label=f"{ordering}: {label}")
            for alpha, label in ((0.8, "68%"), (0.43, "95%"), (0.12, "allowed"))
        ]
    for (name, (low, high)), colour in zip(posterior.limits.items(), cycle(PALETTE[2:]), strict=False):
        style: dict[str, Any] = {"facecolor": to_rgba(colour, 0.12), "edgecolor": colour, "linewidth": 0.8, "zorder": 0}
        handles.append(axes.axhspan(low, high, label=f"{plain(name)}: 90% limit", **style))
    # The top third is left to the legend.
    axes.set(xscale="log", yscale="log", xlim=(left, right), ylim=(bottom, highest * (highest / bottom) ** 0.3))
    axes.set(xlabel=f"${LABELS['lightest']}$ [eV]", ylabel=_label(posterior, "m_betabeta"))
    axes.legend(handles=handles, loc="upper left", frameon=False, fontsize="small", ncols=3 if posterior.limits else 2)


def credible_regions(samples: Samples) -> tuple[Array, Array, Array, list[float]]:
    """A grid in the lightest mass and m_ββ, the density in their logarithms, and its levels that hold 95% and 68%."""
    points, axes = [], []
    for name in ("m_betabeta", "lightest"):
        low, high = np.log(np.maximum(samples.quantile(name, [_TAIL / 2, 1 - _TAIL / 2]), 1e-300))
        margin = max(0.08 * (high - low), 1e-3)
        axes.append(np.linspace(low - margin, high + margin, _BINS + 1))
        points.append(np.log(np.maximum(samples[name], 1e-300)))
    counts = np.histogram2d(points[0], points[1], axes, weights=samples.weights)[0]
    # In bins: about 4% in m_ββ, which keeps the edges of the bands, and more for a sampler's fewer points.
    widths = np.array([np.clip(0.04 / (axes[0][1] - axes[0][0]), 1.2, 3), 2.5])
    density = gaussian_filter(counts, widths * max(1, (2e4 * np.sum(samples.weights**2)) ** 0.25), mode="constant")
    order = np.argsort(density, axis=None)[::-1]
    outer, inner = np.interp([0.95, 0.68], np.cumsum(counts.ravel()[order]), density.ravel()[order])
    y, x = (np.exp((edges[1:] + edges[:-1]) / 2) for edges in axes)
    return x, y, density, [outer, max(inner, outer * (1 + 1e-9))]


def _label(posterior: Posterior, name: str) -> str:
    condition = ", if Majorana" if name == "m_betabeta" and posterior.may_be_dirac else ""
    return f"${LABELS[name]}$ [eV]{condition}"
