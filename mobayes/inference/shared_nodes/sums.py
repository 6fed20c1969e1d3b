"""Evidences as weighted sums: first along each row of nodes, and then over the splittings.

For each prior and likelihood, G(dm21, |dm31|) = ln ∫ prior × L d ln m_lightest holds the terms that read the masses.
G is smooth, so its Chebyshev interpolant gives it at the nodes of any rule for the splittings.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.polynomial.chebyshev import chebvander
from numpy.typing import NDArray

from mobayes.inference.chebyshev import panel_rule, truncation
from mobayes.inference.constraint import log_constraint
from mobayes.inference.shared_nodes.nodes import Nodes, coordinates
from mobayes.inference.shared_nodes.splittings import SplittingRule
from mobayes.likelihoods.term import Term
from mobayes.physics.masses import Array

_FLOOR = -600.0  # of ln L below its peak; exp is slow where it underflows
_TRUSTED = 1e-200  # a smaller sum could be made of that floor


@dataclass(frozen=True)
class RowSums:
    """For each product of terms that read the masses."""

    log_value: Array  # [product, row, prior]: G
    errors: Array  # [source, product, prior]: of the worst row, and of interpolation along dm21 and along |dm31|
    best: Array  # [product, row]: the largest ln L
    mean_log_l: Array | None  # [product, row, prior]; it may be NaN where the errors are too large
    centre: Array  # [product, node]: L along the middle row

    @classmethod
    def joined(cls, parts: Sequence["RowSums"]) -> "RowSums":
        means = [part.mean_log_l for part in parts if part.mean_log_l is not None]
        return cls(
            log_value=np.concatenate([part.log_value for part in parts]),
            errors=np.concatenate([part.errors for part in parts], axis=1),
            best=np.concatenate([part.best for part in parts]),
            mean_log_l=np.concatenate(means) if means else None,
            centre=np.concatenate([part.centre for part in parts]),
        )


def scaled_likelihoods(
    nodes: Nodes, products: Sequence[tuple[Term, ...]], known: dict[int, Array]
) -> tuple[Array, Array]:
    """ln L less its largest value in each row, as [product, row, node], and that value.

    ``known`` holds ln L at these nodes, by ``id``, for terms that many products share.
    """
    masses = nodes.points.masses
    log_l = np.zeros((len(products), *nodes.points.ln_lightest.shape))
    for values, terms in zip(log_l, products, strict=True):
        for term in terms:
            values += known[id(term)] if id(term) in known else term.log_likelihood(masses)
    best = np.maximum(log_l.max(axis=2), -1e300)
    log_l -= best[..., None]
    return np.maximum(log_l, _FLOOR, out=log_l), best


class Demands(NamedTuple):
    allowed: float  # the sum of the errors
    caution: float  # a panel's error, as a share of its last Chebyshev coefficients
    with_kl: bool


def within(errors: Array, allowed: float) -> NDArray[np.bool_]:
    """[product]: whether the errors [source, product, prior], each under its worst prior, add up to no more."""
    return np.asarray(errors.max(axis=2).sum(axis=0) <= allowed)


def row_sums(nodes: Nodes, products: Sequence[tuple[Term, ...]], known: dict[int, Array], demands: Demands) -> RowSums:
    log_l, best = scaled_likelihoods(nodes, products, known)
    by_row, weights = np.exp(log_l).swapaxes(0, 1), nodes.weights
    sums = by_row @ weights.columns.reshape(*weights.columns.shape[:2], -1)
    sums = sums.swapaxes(0, 1).reshape(len(products), nodes.rows, 3, -1)
    value = np.maximum(sums[:, :, 0], 1e-300)
    error = np.where(value > _TRUSTED, (np.abs(sums[:, :, 1]) + np.abs(sums[:, :, 2])) / value, np.inf)
    log_value = np.log(value) + best[..., None] + weights.log_scale
    errors = np.concatenate([demands.caution * error.max(axis=1)[None], interpolation_errors(nodes, log_value)])
    mean_log_l = np.full_like(value, np.nan) if demands.with_kl else None
    if demands.with_kl and within(errors, demands.allowed).any():
        weighted = (by_row * log_l.swapaxes(0, 1)) @ weights.of_integral + by_row @ _constraint(nodes, by_row, value)
        mean_log_l = weighted.swapaxes(0, 1) / value + best[..., None]
    middle = nodes.rows // 2
    centre = np.where(log_l[:, middle] > _FLOOR, by_row[middle], 0.0)
    return RowSums(log_value, errors, best, mean_log_l, centre)


def _constraint(nodes: Nodes, by_row: Array, value: Array) -> Array:
    """The weights times the part of each prior that counts as likelihood."""
    weights, shape = nodes.weights.of_integral, (-1, nodes.panel_order)
    result = np.zeros_like(weights)
    for index, prior in enumerate(nodes.priors):
        if prior.constrained:
            largest_share = (by_row / value[:, :, index].T[..., None]).max(axis=1) * weights[..., index]
            found = log_constraint(prior, nodes.panels, largest_share.reshape(shape).sum(axis=1))
            result[..., index] = weights[..., index] * found.reshape(nodes.rows, -1)
    return result


def panel_errors(nodes: Nodes, products: Sequence[tuple[Term, ...]], known: dict[int, Array]) -> Array:
    """[panel]: the largest share of any row's integral that each one may have wrong."""
    likelihood = np.exp(scaled_likelihoods(nodes, products, known)[0])
    shape = nodes.rows, -1, nodes.panel_order
    columns = nodes.weights.columns.reshape(*shape, 3 * len(nodes.priors))
    sums = likelihood.reshape(len(products), *shape).transpose(1, 2, 0, 3) @ columns  # [row, panel, product, column]
    sums = sums.reshape(*sums.shape[:3], 3, -1)
    total = np.maximum(sums[:, :, :, 0].sum(axis=1, keepdims=True), _TRUSTED)
    return np.asarray((np.abs(sums[:, :, :, 1:]).sum(axis=3) / total).max(axis=(0, 2, 3)))


def interpolation_errors(nodes: Nodes, log_value: Array) -> Array:
    """[axis, product, prior]: what the Chebyshev series of G leaves out along dm21 and along |dm31|."""
    grid = log_value.reshape(len(log_value), *nodes.orders, -1)
    errors = []
    for axis, order in enumerate(nodes.orders, start=1):
        coefficients = np.tensordot(panel_rule(order).to_coefficients, grid, axes=(1, axis))
        sizes = np.abs(coefficients).max(axis=2) + 1e-300  # in the worst line along that axis
        if (
            nodes.edge_coordinates is not None and axis == 2
        ):  # G has a knee along the size, so the decay cannot be carried on
            errors.append(sizes[-3:].sum(axis=0))
        elif order == 3:  # the next term that survives the average is smaller by (half the span / the scale of G)²
            errors.append(sizes[-1] * np.clip(2 * sizes[-1], np.ptp(nodes.span[axis - 1]) ** 2 / 4, 1.0))
        else:
            errors.append(truncation(sizes))
    return np.array(errors)


@dataclass(frozen=True)
class Totals:
    """For each pair of a product and a rule."""

    ln_z: Array  # [pair, prior]
    rule_error: Array  # [pair, prior]
    mean_log_l: Array | None  # [pair, prior]
    best: Array  # [pair]: about the largest ln L of all terms


def over_splittings(nodes: Nodes, sums: RowSums, products: NDArray[np.intp], rules: Sequence[SplittingRule]) -> Totals:
    """Pair each of ``products``, which are indices into ``sums``, with its rule. One rule serves them all."""
    basis = _lagrange_basis(nodes, rules)  # [rule, node, row]
    weights = np.array([rule.weights for rule in rules]).swapaxes(1, 2)  # [rule, rule or check, node]
    # The best ln L rides along as one more prior: averaging exp(it) adds just what a pull on the splittings gains.
    rows = np.concatenate([sums.log_value, sums.best[..., None]], axis=2)[products]
    level = rows[:, nodes.rows // 2]
    height = np.exp(np.clip(basis @ (rows - level[:, None]), _FLOOR, -_FLOOR))
    value, check = np.maximum(weights @ height, 1e-300).swapaxes(0, 1)
    log_mean = level + np.log(value)
    mean_log_l = None
    if sums.mean_log_l is not None:
        log_l = basis @ sums.mean_log_l[products] + np.array([rule.log_l for rule in rules])[..., None]
        mean_log_l = (weights[:, :1] @ (height[..., :-1] * log_l))[:, 0] / value[:, :-1]
    return Totals(
        ln_z=log_mean[:, :-1] + np.array([[rule.log_total] for rule in rules]),
        rule_error=np.abs(np.log(check) - np.log(value))[:, :-1] + np.array([[rule.error] for rule in rules]),
        mean_log_l=mean_log_l,
        best=log_mean[:, -1] + np.array([rule.peak for rule in rules]),
    )


def _lagrange_basis(nodes: Nodes, rules: Sequence[SplittingRule]) -> Array:
    """[rule, node, row]. The rows stay the slowest axis in memory, so that each product runs over a long array."""
    along = []
    splittings = np.hstack([(rule.dm21, rule.abs_dm31) for rule in rules])
    for values, edges, order in zip(
        coordinates(nodes.edge_coordinates, *splittings), nodes.span, nodes.orders, strict=True
    ):
        x = (values - edges.mean()) / (np.ptp(edges) / 2)
        along.append(panel_rule(order).to_coefficients.T @ chebvander(x, order - 1).T)
    return (along[0][:, None] * along[1]).reshape(nodes.rows, len(rules), -1).transpose(1, 2, 0)
