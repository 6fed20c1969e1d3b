"""A few nodes that integrate any smooth function against the likelihood of the splittings alone.

With S the product of the terms that read only dm21 and |dm31|, a rule gives ∫∫ S f ≈ exp(log_total) Σ weight · f(node).
"""

import math
from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np
from numpy.polynomial import hermite_e

from mobayes.inference.chebyshev import panel_rule
from mobayes.likelihoods.splitting_product import gaussian_product
from mobayes.likelihoods.term import Likelihood, Term, log_l_of_splittings
from mobayes.physics.masses import Array, Ordering, Window

# Nodes along each splitting, of a rule and of its check. Each pair copes with a stronger pull from the other data.
ORDERS = ((6, 4), (13, 9), (24, 18), (44, 36))
_MEASURED_LEVELS = 3  # a still stronger pull would leave the window on which an S that is not Gaussian is measured
_HALF_WIDTH = 5.0  # standard deviations, over which the function must be smooth
_NEGLIGIBLE = 20.0  # fall of ln S at the edge of its window
_PANELS = (16, 48)  # along each splitting, to measure an S that is not Gaussian


@dataclass(frozen=True)
class SplittingRule:
    dm21: Array  # [node]
    abs_dm31: Array
    weights: Array  # [node, 2]: of the rule and of its check, each of which sums to 1
    log_l: Array  # ln S at the nodes
    peak: float  # the largest ln S
    log_total: float
    error: float  # of log_total
    span: Window  # holds the nodes and nearly all of S


def splitting_rule(
    terms: tuple[Term, ...], ordering: Ordering, window: Window, cut: Window, level: int, tolerance: float
) -> SplittingRule | None:
    """The rule of one of ``ORDERS``; None if S does not fit in ``window``. ``cut`` is what the prior leaves of it."""
    factors = [term.gaussian_factors(ordering) for term in terms]
    if cut == window and None not in factors:
        return _gaussian_rule(terms, ordering, level)
    if level >= _MEASURED_LEVELS:
        return None
    return _measured_rule(terms, ordering, window, cut, level, tolerance)


@cache
def _standard_normal(level: int) -> tuple[Array, Array, Array, Array, float]:
    """Gauss-Hermite nodes in two dimensions: x, y, the weights, −(x² + y²)/2, and how far they reach."""
    xs, ys, blocks = [], [], []
    for column, order in enumerate(ORDERS[level]):
        nodes, weights = hermite_e.hermegauss(order)
        xs.append(np.repeat(nodes, order))
        ys.append(np.tile(nodes, order))
        blocks.append(_in_column(np.outer(weights, weights) / math.tau, column))
    x, y = np.concatenate(xs), np.concatenate(ys)
    return x, y, np.vstack(blocks), -(x * x + y * y) / 2, float(x.max())


def _in_column(weights: Array, column: int) -> Array:
    block = np.zeros((weights.size, 2))
    block[:, column] = weights.ravel()
    return block


def _gaussian_rule(terms: tuple[Term, ...], ordering: Ordering, level: int) -> SplittingRule:
    factors = [factor for term in terms for factor in term.gaussian_factors(ordering) or ()]
    mean21, mean31, sd21, shear, sd31_given_dm21 = gaussian_product(factors)
    nodes_x, nodes_y, weights, fall, furthest = _standard_normal(level)
    half_width21 = max(_HALF_WIDTH, furthest) * sd21
    half_width31 = max(_HALF_WIDTH * math.hypot(shear, sd31_given_dm21), furthest * (abs(shear) + sd31_given_dm21))
    peak = float(log_l_of_splittings(terms, ordering, mean21, mean31))
    return SplittingRule(
        dm21=mean21 + sd21 * nodes_x,
        abs_dm31=mean31 + shear * nodes_x + sd31_given_dm21 * nodes_y,
        weights=weights,
        log_l=peak + fall,
        peak=peak,
        log_total=peak + math.log(math.tau * sd21 * sd31_given_dm21),
        error=0.0,
        span=((mean21 - half_width21, mean21 + half_width21), (mean31 - half_width31, mean31 + half_width31)),
    )


@lru_cache(maxsize=32)  # every prior asks for it again
def _measured_rule(
    terms: tuple[Term, ...], ordering: Ordering, window: Window, cut: Window, level: int, tolerance: float
) -> SplittingRule | None:
    """From S on a fine grid: the Gauss nodes of each splitting's marginal, weighted to be exact for polynomials."""
    for panels in _PANELS:
        (small, weights21), (large, weights31) = (_fine_axis(*edges, panels) for edges in cut)
        log_s = log_l_of_splittings(terms, ordering, small[:, None], large[None, :])
        peak = float(log_s.max())
        density = np.exp(log_s - peak)
        total, check = np.einsum("ir,ij,jr->r", weights21, density, weights31)
        error = abs(check / total - 1)
        if error < tolerance:
            break
    for axis in (0, 1):
        for side in (0, -1):
            if cut[axis][side] == window[axis][side] and log_s.take(side, axis).max() > peak - _NEGLIGIBLE:
                return None
    shares = weights21[:, :1] * density * weights31[:, 0] / total
    marginal21, marginal31 = shares.sum(axis=1), shares.sum(axis=0)

    dm21, abs_dm31, blocks = [], [], []
    for column, order in enumerate(ORDERS[level]):
        nodes21, basis21 = _gauss_nodes(small, marginal21, order)
        nodes31, basis31 = _gauss_nodes(large, marginal31, order)
        dm21.append(np.repeat(nodes21, order))
        abs_dm31.append(np.tile(nodes31, order))
        blocks.append(_in_column(basis21.T @ shares @ basis31, column))
    nodes, weights = (np.concatenate(dm21), np.concatenate(abs_dm31)), np.vstack(blocks)
    log_l = log_l_of_splittings(terms, ordering, *nodes)
    log_l = log_l + (shares * log_s).sum() - weights[:, 0] @ log_l  # ln S is no polynomial, so set its mean right
    span = _span(small, marginal21, nodes[0]), _span(large, marginal31, nodes[1])
    return SplittingRule(nodes[0], nodes[1], weights, log_l, peak, peak + math.log(total), float(error), span)


def _fine_axis(low: float, high: float, panels: int) -> tuple[Array, Array]:
    """Nodes, and their weights [node, 2] in a rule of nine nodes a panel and in one of every other node."""
    fine, coarse = panel_rule(9), panel_rule(5)
    weights = np.zeros((9, 2))
    weights[:, 0], weights[::2, 1] = fine.weights, coarse.weights
    half = (high - low) / panels / 2
    centres = low + half * (2 * np.arange(panels) + 1)
    return (centres[:, None] + half * fine.nodes).ravel(), half * np.tile(weights, (panels, 1))


def _gauss_nodes(points: Array, shares: Array, order: int) -> tuple[Array, Array]:
    """The Gauss nodes of a discrete distribution, and each one's Lagrange polynomial as [point, node].

    The nodes are the eigenvalues of multiplication by x, among the polynomials that are orthonormal under it.
    """
    mean = shares @ points
    sd = math.sqrt(shares @ (points - mean) ** 2)
    x = (points - mean) / sd
    orthonormal, _ = np.linalg.qr(np.sqrt(shares)[:, None] * hermite_e.hermevander(x, order - 1))
    nodes = np.linalg.eigvalsh(orthonormal.T @ (x[:, None] * orthonormal))
    others = [np.delete(nodes, index) for index in range(order)]
    basis = [np.prod((x[:, None] - rest) / (node - rest), axis=1) for node, rest in zip(nodes, others, strict=True)]
    return mean + sd * nodes, np.column_stack(basis)


def _span(points: Array, shares: Array, nodes: Array) -> tuple[float, float]:
    tail = math.erfc(_HALF_WIDTH / math.sqrt(2)) / 2
    low, high = np.interp([tail, 1 - tail], np.cumsum(shares), points)
    return float(min(low, nodes.min())), float(max(high, nodes.max()))


def splitting_terms(likelihood: Likelihood) -> tuple[Term, ...]:
    return tuple(term for term in likelihood.factors if term.splittings_only)
