"""T2K's release of 2023 (arXiv:2303.03222), which has no events. Its likelihood is taken as

    L = P(ordering) · p(dm32 | ordering) · p(s23² | ordering) · p(δCP | ordering),

from the marginals of its Bayesian analysis, with flat priors and the reactor constraint on θ13. That leaves out their
correlations. Each histogram holds the noise of a chain, so its logarithm is fitted by a short series.
"""

import math

import numpy as np

from mobayes.formats.map_grid import MapGrid
from mobayes.formats.release_folder import Histogram, ReleaseFolder
from mobayes.physics.masses import ORDERINGS, Array, Ordering

_NAMES = {"dm32": "dm32", "s23sq": "th23", "delta": "dCP"}  # in the release, whose th23 is sin²θ23
_TERMS = {"dm32": 5, "s23sq": 9, "delta": 7}  # of each series. Two more show its error
_FAINTEST = 2e-4  # of the highest bin. Below that, a chain has few samples
_NODES = 37


def read(folder: ReleaseFolder) -> list[dict[Ordering, MapGrid]]:
    """−2 ln of each factor, as a map in one parameter."""
    keys = [f"h1D_{name}posterior_wRC_{each}" for name in _NAMES.values() for each in ("NH", "IH")]
    histograms = folder.histograms("Bayesian_DataRelease.root", [*keys, "h1D_dm32posterior_wRC_both"])
    both, edges = histograms["h1D_dm32posterior_wRC_both"]
    probabilities = {"NO": both[edges[:-1] >= 0].sum(), "IO": both[edges[:-1] < 0].sum()}
    maps = []
    for parameter, name in _NAMES.items():
        grids = {}
        for ordering, in_release in zip(ORDERINGS, ("NH", "IH"), strict=True):
            total = probabilities[ordering] if parameter == "dm32" else 1.0
            grids[ordering] = _smoothed(parameter, histograms[f"h1D_{name}posterior_wRC_{in_release}"], total)
        maps.append(grids)
    return maps


def _smoothed(parameter: str, histogram: Histogram, total: float) -> MapGrid:
    """−2 ln of a density whose integral is ``total``."""
    values, edges = histogram
    centres, density = (edges[1:] + edges[:-1]) / 2, total * values / values.sum() / np.diff(edges)
    if parameter == "delta":
        nodes = np.linspace(-math.pi, math.pi, _NODES)
    else:
        first, *_, last = np.flatnonzero(density > _FAINTEST * density.max())
        centres, density = np.abs(centres[first : last + 1]), density[first : last + 1]
        nodes = np.linspace(centres.min(), centres.max(), _NODES)

    def chi2(terms: int) -> Array:
        at_centres, at_nodes = (_basis(parameter, each, nodes, terms) for each in (centres, nodes))
        return -2 * at_nodes @ _log_linear_fit(at_centres, density)

    return MapGrid((parameter,), (nodes,), chi2(_TERMS[parameter]), chi2(_TERMS[parameter] + 2), holes=0)


def _basis(parameter: str, x: Array, nodes: Array, terms: int) -> Array:
    """[point, term]: Fourier's for δCP, and Legendre's otherwise."""
    if parameter != "delta":
        return np.asarray(np.polynomial.legendre.legvander(2 * (x - nodes[0]) / np.ptp(nodes) - 1, terms - 1))
    angles = np.outer(x, np.arange(1, terms // 2 + 1))
    return np.column_stack([np.ones(len(x)), np.cos(angles), np.sin(angles)])


def _log_linear_fit(basis: Array, density: Array) -> Array:
    """The coefficients of ln(density) by Poisson regression, which keeps the integral and minds no empty bin."""
    fitted = density + _FAINTEST * density.max()
    for _ in range(30):  # of iteratively reweighted least squares
        weights = np.sqrt(fitted)
        target = np.log(fitted) + density / fitted - 1
        coefficients = np.linalg.lstsq(basis * weights[:, None], target * weights)[0]
        fitted = np.exp(basis @ coefficients)
    return np.asarray(coefficients, dtype=float)
