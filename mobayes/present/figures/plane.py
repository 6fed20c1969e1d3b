"""m_ββ against the lightest mass: credible regions, the band that the phases allow, and the searches' limits."""

from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.patches import Patch
from scipy.ndimage import gaussian_filter

from mobayes.analyses.posteriors import Posterior
from mobayes.physics.masses import Array, Masses
from mobayes.present.figures.labels import name as shown_name
from mobayes.present.figures.style import ORDERING_LINES, Look
from mobayes.results.samples import LABELS, Samples

_SMALLEST = 1e-4  # eV, on logarithmic axes
_TAIL = 0.002  # the share of a posterior that may lie beyond each end of an axis
_THIN_TAIL = 0.01  # the same below the lightest mass's, where it may run on for ten decades
_BINS = 140


def mass_label(name: str, may_be_dirac: bool = False) -> str:
    condition = ", if Majorana" if name == "m_betabeta" and may_be_dirac else ""
    return f"${LABELS[name]}$ [eV]{condition}"


def draw_plane(axes: Axes, posterior: Posterior) -> list[Artist]:
    """The allowed band is at the best-fit splittings. Returns the entries for a legend."""
    samples = [posterior.majorana_samples[ordering] for ordering in posterior.result.orderings]
    ends = np.array([each.quantile("lightest", [_THIN_TAIL, 1 - _TAIL]) for each in samples])
    left, right = min(_SMALLEST, ends.min() / 2), max(0.3, 2 * ends.max())
    bottom = min(_SMALLEST, *(each.quantile("m_betabeta", _TAIL) / 2 for each in samples))
    highest = max([right, *(high for _, high in posterior.limits.values())])
    lightest = np.union1d(np.geomspace(left, right, 400), np.geomspace(1e-3, 1e-2, 400))  # NO's cancellation is there
    handles: list[Artist] = []
    for ordering, each in zip(posterior.result.orderings, samples, strict=True):
        colour, dashes = ORDERING_LINES[ordering]["color"], ORDERING_LINES[ordering]["linestyle"]
        masses = Masses.from_lightest(ordering, lightest, *posterior.oscillation.best_fit(ordering))
        band = masses.beta_beta_range(posterior.oscillation.mixing(ordering))
        axes.fill_between(lightest, *band, color=colour, alpha=0.12, linewidth=0)
        x, y, density, levels = credible_regions(each)
        axes.contourf(x, y, density, [*levels, np.inf], colors=[to_rgba(colour, 0.35), to_rgba(colour, 0.8)])
        axes.contour(x, y, density, levels, colors="0.15", linewidths=0.5, linestyles=dashes)
        for alpha, label, line in ((0.8, "68%", 0.5), (0.43, "95%", 0.5), (0.12, "allowed", 0)):
            outline: dict[str, Any] = {"edgecolor": "0.15", "linewidth": line, "linestyle": dashes if line else "-"}
            handles.append(Patch(facecolor=to_rgba(colour, alpha), label=f"{ordering}: {label}", **outline))
    for index, (name, (low, high)) in enumerate(posterior.limits.items()):
        look = Look.number(index + 2)
        style: dict[str, Any] = {"facecolor": to_rgba(look.colour, 0.1), "edgecolor": look.colour, "zorder": 0}
        label = f"{shown_name(name, 2.0)}: 90% limit"
        handles.append(axes.axhspan(low, high, label=label, linestyle=look.dashes, linewidth=0.8, **style))
    axes.set(xscale="log", yscale="log", xlim=(left, right), ylim=(bottom, 1.5 * highest))
    axes.set(xlabel=mass_label("lightest"), ylabel=mass_label("m_betabeta", posterior.may_be_dirac))
    return handles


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
    y, x = (np.exp((edges[1:] + edges[:-1]) / 2) for edges in axes)
    return x, y, density, levels_holding(counts, density)


def levels_holding(counts: Array, density: Array) -> list[float]:
    """The levels of ``density`` above which lie 95% and 68% of the weight, which ``counts`` gives for each cell."""
    order = np.argsort(density, axis=None)[::-1]
    outer, inner = np.interp([0.95, 0.68], np.cumsum(counts.ravel()[order]), density.ravel()[order])
    return [outer, max(inner, outer * (1 + 1e-9))]
