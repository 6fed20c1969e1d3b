"""Boxes in dm32, δCP and s23², each with a Gaussian that approximates the posterior inside it."""

import math
from typing import Any, NamedTuple

import numpy as np

from mobayes.experiments.derivatives import Quadratic
from mobayes.experiments.parameters import Indices
from mobayes.globalfit.evidence.gaussians import CellModels, Gaussians, draw, gaussians, open_mean, rows, times
from mobayes.globalfit.evidence.integrand import EvidenceIntegrand, IntegralRequests
from mobayes.globalfit.minimiser import Box, minimise
from mobayes.physics.masses import Array

_TOLERANCE = 0.03  # of a cell's best point, in ln L
_OPEN_SCALE = 10.0  # widths of a prior, over which the cost is roughly quadratic in an open coordinate
_NEGLIGIBLE = 25.0  # a cell whose best point is this far below the best of all, in ln L, is left out
_BELOW_ERROR = 7.0  # and so is one whose share would be e⁷ times less than the error, if it were as wide
_INSIDE = 1e-7  # of a face, so that the derivatives at a kink are those of the cell's own side
_LEAST_LOG_WEIGHT = -1e100  # finite, so that a cell without any likelihood needs no case of its own


class Cells(NamedTuple):
    case: Indices  # [cell]: the case that it belongs to
    gaussians: Gaussians

    @classmethod
    def of(cls, first: "Cells", second: "Cells") -> "Cells":
        return cls(np.concatenate([first.case, second.case]), joined(first.gaussians, second.gaussians))

    def some(self, index: Any) -> "Cells":
        return Cells(self.case[index], rows(self.gaussians, index))


def joined(first: Any, second: Any) -> Any:
    """The rows of two named tuples of arrays."""
    return first._make(map(np.concatenate, zip(first, second, strict=True)))


def first_cells(integrand: EvidenceIntegrand, cases: IntegralRequests, error: float) -> tuple[Cells, Array]:
    """The first cells that matter, with the Gaussian at the best point of each; and each case's lowest cost.

    ``error`` is the smallest that is aimed at.
    """
    negligible = min(_NEGLIGIBLE, _BELOW_ERROR - math.log(error))
    low, high = (np.tile(corner, (len(cases.toy), 1)) for corner in integrand.first_cells())
    case = np.repeat(np.arange(len(cases.toy)), integrand.cells_per_case)
    unbounded = np.full((len(case), integrand.size - integrand.boxed), np.inf)
    scales = np.append(integrand.scales, np.full(unbounded.shape[1], _OPEN_SCALE))
    box = Box(np.hstack([low + _INSIDE, -unbounded]), np.hstack([high - _INSIDE, unbounded]), scales)

    def expand(cells: Indices, points: Array) -> Quadratic:
        return integrand.expand(cases, case[cells], points)

    points, around, _ = minimise(expand, integrand.start(low, high), case, box, _TOLERANCE, margin=negligible)
    lowest = around.value.reshape(len(cases.toy), -1).min(axis=1)
    kept = around.value <= lowest[case] + negligible
    models = CellModels(low, high, points, around.gradient, around.hessian)
    return Cells(case[kept], gaussians(rows(models, kept))), lowest


def halve(integrand: EvidenceIntegrand, cases: IntegralRequests, cells: Cells, points: Array, weights: Array) -> Cells:
    """Cut each cell through the mean of its weighted points [cell, point, boxed], where they are most spread out.

    Each half gets the Gaussian at the mean of its own points, which fits a slope or a shoulder better than its peak's.
    """
    low, high, each = cells.gaussians.low, cells.gaussians.high, np.arange(len(points))
    weights = weights + np.clip(100 * weights, 1e-6, 1 / points.shape[1])  # so that no single point decides
    weights /= weights.sum(axis=1, keepdims=True)
    mean = times(points.mT, weights)
    spread = np.sqrt(times(((points - mean[:, None]) ** 2).mT, weights))
    axis = (spread / integrand.scales).argmax(axis=1)
    is_below = points[each, :, axis] < mean[each, axis, None]
    middle_high, middle_low = high.copy(), low.copy()
    middle_high[each, axis] = middle_low[each, axis] = mean[each, axis]

    centres = []
    for side in (weights * is_below, weights * ~is_below):
        boxed = times(points.mT, side) / side.sum(axis=1, keepdims=True)
        centres.append(np.hstack([boxed, open_mean(cells.gaussians, boxed[:, None])[:, 0]]))
    case, centre = np.tile(cells.case, 2), np.vstack(centres)
    _, gradient, curvature = integrand.expand(cases, case, centre)
    halves = CellModels(np.vstack([low, middle_low]), np.vstack([middle_high, high]), centre, gradient, curvature)
    return Cells(case, gaussians(halves))


def weigh(integrand: EvidenceIntegrand, cases: IntegralRequests, cells: Cells, uniforms: Array) -> tuple[Array, Array]:
    """Points [cell, point, coordinate] from each Gaussian, and ln of weights whose mean is the cell's integral."""
    points, log_density = draw(cells.gaussians, uniforms)
    cost = integrand.cost(cases, np.repeat(cells.case, points.shape[1]), points.reshape(-1, integrand.size))
    return points, np.fmax(-cost.reshape(log_density.shape) - log_density, _LEAST_LOG_WEIGHT)
