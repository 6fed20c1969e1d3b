"""A rule for Gaussian splittings that ends at a prior's cap, for an integrand that is singular there."""

import math

import numpy as np
from numpy.polynomial import hermite_e, legendre

from mobayes.inference.edge_coordinates import EdgeCoordinates
from mobayes.inference.shared_nodes.splittings import ORDERS, SplittingRule
from mobayes.likelihoods.splitting_product import GaussianProduct, gaussian_product
from mobayes.likelihoods.term import Term, log_l_of_splittings
from mobayes.physics.masses import Array

_HALF_WIDTH, _HALF_WIDTH_OF_CHECK = 8.0, 7.0  # standard deviations of |dm31|
_PANELS = 8  # even ones along |dm31|
_GRADING = 5.0  # each further panel is this many times nearer the cap


def capped_rule(
    terms: tuple[Term, ...], edge_coordinates: EdgeCoordinates, level: int, tolerance: float
) -> SplittingRule | None:
    """Gauss-Hermite in dm21, and Gauss-Legendre panels in |dm31| that shrink towards the cap.

    The check has fewer nodes, and stops short at both ends, so it also shows any weight that the rule leaves out.
    """
    if level + 1 == len(ORDERS):
        return None
    gaussian = gaussian_product(
        factor for term in terms for factor in term.gaussian_factors(edge_coordinates.ordering) or ()
    )
    (hermite, of_check), graded = ORDERS[level + 1], math.ceil(math.log(30 / tolerance, _GRADING))
    rule = _nodes(gaussian, edge_coordinates, (hermite, 6 + 3 * level), _HALF_WIDTH, graded)
    check = _nodes(gaussian, edge_coordinates, (of_check, 5 + 2 * level), _HALF_WIDTH_OF_CHECK, graded - 1)
    if rule is None or check is None:
        return None
    dm21, abs_dm31, weight = np.hstack([rule, check])
    in_rule = np.arange(len(weight)) < rule.shape[1]
    weights = np.column_stack([weight * in_rule, weight * ~in_rule])
    total, checked = weights.sum(axis=0)
    peak = float(log_l_of_splittings(terms, edge_coordinates.ordering, gaussian.mean21, gaussian.mean31))
    return SplittingRule(
        dm21=dm21,
        abs_dm31=abs_dm31,
        weights=weights / (total, checked),
        log_l=log_l_of_splittings(terms, edge_coordinates.ordering, dm21, abs_dm31),
        peak=peak,
        log_total=peak + math.log(total * gaussian.sd21 * gaussian.sd31_given_dm21),
        error=abs(checked / total - 1),
        span=((dm21.min(), dm21.max()), (abs_dm31.min(), abs_dm31.max())),
    )


def _nodes(
    gaussian: GaussianProduct,
    edge_coordinates: EdgeCoordinates,
    orders: tuple[int, int],
    half_width: float,
    graded: int,
) -> Array | None:
    """[dm21, |dm31| or weight, node], with weights in units of both widths. None if the cap leaves a row no bulk."""
    x, weights_x = hermite_e.hermegauss(orders[0])
    dm21, centre = gaussian.mean21 + gaussian.sd21 * x[:, None], gaussian.mean31 + gaussian.shear * x[:, None]
    at_cap = (edge_coordinates.abs_dm31_at_size(dm21, edge_coordinates.last_size) - centre) / gaussian.sd31_given_dm21
    if at_cap.min() < 1 - half_width:
        return None
    near_cap = _GRADING ** -np.arange(graded, 0, -1.0)
    edges = np.concatenate([near_cap, np.arange(1, _PANELS + 1)]) / _PANELS  # fractions of a row, from its top down
    nodes, weights = legendre.leggauss(orders[1])
    half = np.diff(edges)[:, None] / 2
    top = np.minimum(at_cap, half_width)
    y = top - (top + half_width) * (edges[:-1, None] + half * (1 + nodes)).ravel()
    weight = weights_x[:, None] * (top + half_width) * (half * weights).ravel() * np.exp(-y * y / 2)
    return np.reshape(np.broadcast_arrays(dm21, centre + gaussian.sd31_given_dm21 * y, weight), (3, -1))
