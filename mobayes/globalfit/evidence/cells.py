"""Boxes in dm32, δCP and s23², each with a Gaussian that approximates the posterior inside it."""

from typing import Any, NamedTuple

import numpy as np

from mobayes.globalfit.evidence.gaussians import Gaussians, Quadratics, draw, gaussians, open_mean, rows, times
from mobayes.globalfit.evidence.integrand import Integrand
from mobayes.physics.masses import Array

_MOST_STEPS = 40
_CONVERGED = 0.03  # what a further step may promise, in ln L
_NEGLIGIBLE = 25.0  # a cell whose best point is this far below the best of all, in ln L, is left out
_INSIDE = 1e-7  # of a face, so that the derivatives at a kink are those of the cell's own side
_LEAST_LOG_WEIGHT = -1e100  # finite, so that a cell without any likelihood needs no case of its own


class Cells(NamedTuple):
    case: Any  # [cell]: the spectrum that it belongs to
    gaussians: Gaussians

    @classmethod
    def of(cls, first: "Cells", second: "Cells") -> "Cells":
        return cls(np.concatenate([first.case, second.case]), joined(first.gaussians, second.gaussians))

    def some(self, index: Any) -> "Cells":
        return Cells(self.case[index], rows(self.gaussians, index))


def joined(first: Any, second: Any) -> Any:
    """The rows of two named tuples of arrays."""
    return first._make(map(np.concatenate, zip(first, second, strict=True)))


def descend(integrand: Integrand) -> tuple[Cells, Array]:
    """The first cells that matter, with the Gaussian at the best point of each, and each case's lowest cost.

    All cells take their Levenberg-Marquardt steps together.
    """
    cases = len(integrand.counts)
    low, high = (np.tile(corner, (cases, 1)) for corner in integrand.first_cells())
    case = np.repeat(np.arange(cases), integrand.cells_per_case)
    start = integrand.start(low, high)
    cost, gradient, curvature = integrand.expand(case, start)
    models = Quadratics(low, high, start, gradient, curvature)
    damping, length, active = np.zeros(len(case)), np.ones(len(case)), np.arange(len(case))
    for number in range(_MOST_STEPS):
        now = rows(models, active)
        step = length[active, None] * (gaussians(now, damping[active]).mode - now.centre)
        promise = -((now.gradient + times(now.curvature, step) / 2) * step).sum(axis=1)
        behind = cost[active] - cost.reshape(cases, -1).min(axis=1)[case[active]]
        hopeless = (behind > _NEGLIGIBLE + 10 * promise / length[active]) & (number > 1)
        going = (promise > _CONVERGED * length[active]) & ~hopeless
        active, step, promise = active[going], step[going], promise[going]
        if not len(active):
            break
        at = models.centre[active] + step
        at[:, : integrand.boxed] = np.clip(at[:, : integrand.boxed], low[active] + _INSIDE, high[active] - _INSIDE)
        new_cost, gradient, curvature = integrand.expand(case[active], at)
        gain = cost[active] - new_cost
        # The curvature that the model lacked along this step, if the boxed coordinates are to blame.
        reach = ((step[:, : integrand.boxed] / (high - low)[active]) ** 2).sum(axis=1)
        lacking = 2 * np.clip(promise - gain, 0, 4 * promise) / np.maximum(reach, 1e-4)
        damping[active] = np.where(gain < promise / 2, np.maximum(lacking, 2 * damping[active]), damping[active] / 4)
        better = gain > 0
        length[active] = np.where(better, 1.0, length[active] / 2)
        moved = active[better]
        cost[moved], models.centre[moved] = new_cost[better], at[better]
        models.gradient[moved], models.curvature[moved] = gradient[better], curvature[better]
    lowest = cost.reshape(cases, -1).min(axis=1)
    kept = cost <= lowest[case] + _NEGLIGIBLE
    return Cells(case[kept], gaussians(rows(models, kept))), lowest


def halve(integrand: Integrand, cells: Cells, points: Array, weights: Array) -> Cells:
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
    _, gradient, curvature = integrand.expand(case, centre)
    halves = Quadratics(np.vstack([low, middle_low]), np.vstack([middle_high, high]), centre, gradient, curvature)
    return Cells(case, gaussians(halves))


def weigh(integrand: Integrand, cells: Cells, uniforms: Array) -> tuple[Array, Array]:
    """Points [cell, point, coordinate] from each Gaussian, and ln of weights whose mean is the cell's integral."""
    points, log_density = draw(cells.gaussians, uniforms)
    cost = integrand.cost(np.repeat(cells.case, points.shape[1]), points.reshape(-1, integrand.size))
    return points, np.fmax(-cost.reshape(log_density.shape) - log_density, _LEAST_LOG_WEIGHT)
