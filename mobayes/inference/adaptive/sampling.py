"""Weighted samples of a posterior, from the quadrature's own nodes and a Sobol sequence.

The nodes only shape the proposal. Each sample's weight is the exact posterior density over that of the proposal.
"""

from typing import Any

import numpy as np

from mobayes.core.sobol import sobol_points
from mobayes.inference.adaptive.integrand import MassIntegrand
from mobayes.inference.adaptive.surface import Surface
from mobayes.physics.masses import Array, Points

_CELLS = 128  # along each splitting, and more across the features of a user's function
_PAIRS = 1024  # of splittings
_AT_ONCE = 128  # pairs, whose nodes then stay in the processor's cache


def sample(surface: Surface, seed: int, for_each_pair: int = 32) -> tuple[Points, Array]:
    """Points, and the logarithms of weights whose mean is the evidence."""
    problem, cube = surface.integrand.problem, sobol_points(_PAIRS, 3, seed)
    dm21, abs_dm31, log_proposal = _splittings(surface, cube)
    strata = (cube[:, 2:] + np.arange(for_each_pair)) / for_each_pair
    blocks = [
        _lightest(surface.integrand, dm21[k : k + _AT_ONCE], abs_dm31[k : k + _AT_ONCE], strata[k : k + _AT_ONCE])
        for k in range(0, _PAIRS, _AT_ONCE)
    ]
    ln_lightest, log_conditional = np.concatenate(blocks, axis=1)
    kept = np.isfinite(log_conditional)
    row = np.nonzero(kept)[0]
    points = Points(problem.ordering, ln_lightest[kept], dm21[row], abs_dm31[row])
    log_f = problem.prior.log_density(points) + problem.likelihood.log_likelihood(points.masses)
    return points, log_f - log_proposal[row] - log_conditional[kept] + np.log(kept.mean())


def _splittings(surface: Surface, cube: Array) -> tuple[Array, Array, Array]:
    """dm21 and |dm31| from a histogram of their posterior, and ln of its density."""
    edges21, edges31 = surface.edges(np.linspace(0, 1, _CELLS + 1), 1)
    width21, width31 = np.diff(edges21), np.diff(edges31)
    rows, columns, area = len(width21), len(width31), np.outer(width21, width31)
    centre21 = (edges21[:-1] + width21 / 2)[:, None]
    centre31 = np.tile(edges31[:-1] + width31 / 2, (rows, 1))
    log_f = surface.evaluator()(centre21, centre31).log_f + surface.integrand.log_splitting_terms(centre21, centre31)
    share = np.exp(log_f - log_f.max()) * area
    share = share / share.sum() + 1e-3 * area / area.sum()  # a cell can hold weight although its centre has none
    share /= share.sum()
    row, along_row = _invert(share.sum(axis=1), cube[:, 0])
    within_rows = (share / share.sum(axis=1, keepdims=True)).ravel()
    cell, along_column = _invert(within_rows, (row + cube[:, 1]) / rows)
    column = cell % columns
    dm21, abs_dm31 = edges21[row] + width21[row] * along_row, edges31[column] + width31[column] * along_column
    return dm21, abs_dm31, np.log((share / area).ravel()[cell])


def _lightest(integrand: MassIntegrand, dm21: Array, abs_dm31: Array, uniform: Array) -> tuple[Array, Array]:
    """ln m_lightest for each number of each row, and ln of the density that it was drawn from; NaN in an empty row."""
    found = integrand.along_lightest(dm21, abs_dm31, 1e-3)
    filled = np.isfinite(found.log_value)
    ln_lightest, log_density = np.full(uniform.shape, np.nan), np.full(uniform.shape, np.nan)
    if not filled.any():
        return ln_lightest, log_density
    order = np.lexsort((found.nodes[:, 0], found.row))
    order = order[filled[found.row[order]]]
    row, nodes = found.row[order], found.nodes[order]
    height = np.exp(found.values.log_f[order] - found.log_value[row, None])
    widths = np.diff(nodes)
    share = (height[:, 1:] + height[:, :-1]) * widths
    share /= np.bincount(row, share.sum(axis=1))[row, None]
    cell, along = _invert(share.ravel(), (np.arange(filled.sum())[:, None] + uniform[filled]) / filled.sum())
    width = widths.ravel()[cell]
    ln_lightest[filled] = nodes[:, :-1].ravel()[cell] + along * width
    log_density[filled] = np.log(share.ravel()[cell] / width)
    return ln_lightest, log_density


def _invert(shares: Array, uniform: Array) -> tuple[Any, Array]:
    """The cell of a histogram in which each quantile falls, and how far along it."""
    above = np.cumsum(shares)
    cell = np.searchsorted(above, uniform * above[-1])
    return cell, np.clip(1 - (above[cell] - uniform * above[-1]) / shares[cell], 0, 1)
