"""The global minimum of the tabulated model's χ², by Newton descents from many starts and for many toys at once.

Arrays have the descents along their last axis. Steps and derivatives are in units of each parameter's width.
"""

from typing import Any, NamedTuple

import numpy as np

from mobayes.experiments.parameters import DELTA, S23SQ, ByParameter, Parameter
from mobayes.globalfit.shortcut.count_table import Expansion, Table
from mobayes.globalfit.shortcut.poisson import Poisson
from mobayes.physics.masses import Array

_TWIN_DELTA = 1.0  # radians
_MAXIMAL_MIXING = 0.51  # the s23² at which disappearance is deepest
_MOST_STEPS = 200
_MOST_TWINS = 3  # rounds of them
_FIRST_REACH = 2.0  # widths that a step may go along one direction
_CONVERGED = 1e-7  # the fall in χ² that a step promises. The step after it would gain about its square.
_NEARLY_CONVERGED = 0.01  # from here on, a descent is taken to fall at most ten times what it promises
_SAME_PLACE = 0.1  # widths from a known minimum, within which a descent would end in it
_ANOTHER_MINIMUM = 1e-5  # a smaller fall in χ² is the same minimum again


class Box(NamedTuple):
    """Where a fit may go, and the scale on which χ² changes. Each field is [parameter]."""

    low: Array
    high: Array
    width: Array


class Ends(NamedTuple):
    """Where descents stopped."""

    cost: Array
    points: Array  # [parameter, descent]

    def best(self, toy: Any) -> "Ends":
        """The lowest of each toy, in the order of the toys."""
        lowest, first = np.full(toy.max() + 1, np.inf), np.full(toy.max() + 1, -1)
        np.minimum.at(lowest, toy, self.cost)
        winners = np.flatnonzero(self.cost == lowest[toy])
        first[toy[winners]] = winners
        first = first[first >= 0]
        return Ends(self.cost[first], self.points[:, first])


class Quadratic(NamedTuple):
    """The cost around some points, in the free parameters."""

    cost: Array
    gradient: Array  # [parameter, point]
    hessian: Array  # [parameter, parameter, point]


class Search:
    """Minimises a cost within one box: −2 ln L plus the penalties, which is χ² up to a function of the counts."""

    def __init__(self, table: Table, poisson: Poisson, parameters: ByParameter[Parameter], box: Box) -> None:
        self._table, self._poisson, self._box = table, poisson, box
        self._centre = np.array([[each.centre] for each in parameters])
        self._inverse_variance = np.array([each.sd**-2 if each.sd else 0.0 for each in parameters])
        self._free = free = np.flatnonzero(box.high > box.low)
        self._low, self._high, self._width = (each[free, None] for each in box)

    def penalty(self, points: Array) -> Array:
        """The χ² of the normal priors, at points [parameter, point]."""
        return self._inverse_variance @ (points - self._centre) ** 2

    def minimise(self, counts: Array, toy: Any, starts: Array) -> Ends:
        """The lowest point of each toy, from at least one of ``starts`` [parameter, start] for each.

        δ and π − δ, like the two octants, make twin minima that can lie too close for a grid to part. So descents also
        start from the twins of the best point, and from those of any better one that they find.
        """
        best = self._descend(counts, toy, starts).best(toy)
        trying = np.arange(len(counts))
        for _ in range(_MOST_TWINS):
            twins = self._twins(best.points[:, trying])
            if not (twins and len(trying)):
                break
            toy = np.tile(trying, len(twins))
            found = self._descend(counts, toy, np.concatenate(twins, axis=1), best).best(toy)
            fall = best.cost[trying] - found.cost
            lower = fall > 0
            best.cost[trying[lower]], best.points[:, trying[lower]] = found.cost[lower], found.points[:, lower]
            trying = trying[fall > _ANOTHER_MINIMUM]
        return best

    def _twins(self, points: Array) -> list[Array]:
        delta, s23sq, twins = points[DELTA], points[S23SQ], []
        changes = (DELTA, delta + _TWIN_DELTA), (DELTA, delta - _TWIN_DELTA), (S23SQ, 2 * _MAXIMAL_MIXING - s23sq)
        for axis, values in changes:
            if axis in self._free:
                twins.append(points.copy())
                twins[-1][axis] = np.clip(values, self._box.low[axis], self._box.high[axis])
        return twins

    def _descend(self, counts: Array, toy: Any, starts: Array, known: Ends | None = None) -> Ends:
        """Move each start to its local minimum. A step that fails is tried again with a shorter reach.

        A descent stops early if it is about to end above another of its toy, or in the toy's ``known`` minimum.
        """
        lowest = np.full(len(counts), np.inf) if known is None else known.cost.copy()
        points, here = starts, self.quadratic(counts, toy, starts)
        ends = Ends(here.cost.copy(), starts.copy())
        active, reach = np.arange(len(toy)), np.full(len(toy), _FIRST_REACH)
        for _ in range(_MOST_STEPS if len(self._free) else 0):
            position = points[self._free]
            held = np.where(here.gradient > 0, position <= self._low, position >= self._high)
            step = newton_step(here.gradient * ~held, here.hessian * (~held & ~held[:, None]), reach)
            promise = -(here.gradient * step).sum(axis=0) / 2
            trial = points.copy()
            trial[self._free] = self._moved(position, step * self._width)
            taken = (trial[self._free] - position) / self._width

            done = ~(promise > _CONVERGED)
            ends.cost[active] = here.cost + done * (here.gradient * taken).sum(axis=0) / 2
            ends.points[:, active] = np.where(done, trial, points)
            np.minimum.at(lowest, toy[active], here.cost)
            done |= (promise < _NEARLY_CONVERGED) & (here.cost - 10 * promise > lowest[toy[active]])
            if known is not None:
                apart = np.abs(trial - known.points[:, toy[active]])[self._free] / self._width
                done |= (apart.max(axis=0) < _SAME_PLACE) & (here.cost >= known.cost[toy[active]])
            going = np.flatnonzero(~done)
            if not len(going):
                break
            active, reach, trial = active[going], reach[going], trial[:, going]
            there = self.quadratic(counts, toy[active], trial)
            fell = there.cost <= here.cost[going]
            points = np.where(fell, trial, points[:, going])
            here = Quadratic._make(np.where(fell, new, old[..., going]) for new, old in zip(there, here, strict=True))
            length = np.abs(taken).max(axis=0)[going]
            reach = np.where(fell, np.maximum(reach, 2 * length), np.minimum(reach, length) / 4)
        return ends

    def _moved(self, position: Array, move: Array) -> Array:
        """Stop at the first bound ahead, since a move that is cut in one parameter alone leaves a narrow valley."""
        room = np.where(move > 0, self._high - position, position - self._low)
        overshoot = (np.abs(move) / np.where(room > 0, room, np.inf)).max(axis=0)
        shortened = move / np.maximum(overshoot * (1 - 1e-9), 1)  # so that rounding cannot leave it short of the bound
        return np.minimum(np.maximum(position + shortened, self._low), self._high)

    def quadratic(self, counts: Array, toy: Any, points: Array) -> Quadratic:
        """At points [parameter, point], for the counts of each one's toy."""
        free, size = self._free.tolist(), len(toy)
        cost, gradient, hessian = np.empty(size), np.empty((len(free), size)), np.empty((len(free), len(free), size))
        for batch in self._table.batches(points):
            seen, around = counts[toy[batch]].T.copy(), Expansion(self._table, points[:, batch], order=2)
            mean, jacobian = around.derivative(), np.reshape([around.derivative(i) for i in free], (-1, *seen.shape))
            by_count, if_linear = self._poisson.derivatives(seen, mean, jacobian)
            cost[batch] = -self._poisson.log_likelihood(seen.T, mean.T)
            gradient[:, batch] = np.einsum("ibn,bn->in", jacobian, by_count)
            hessian[..., batch] = if_linear + around.curvature(by_count, free)
        stiffness = self._inverse_variance[free, None]
        gradient += stiffness * (points - self._centre)[free]
        hessian += np.diagflat(stiffness)[..., None]
        scale = 2 * self._width
        return Quadratic(2 * cost + self.penalty(points), gradient * scale, hessian * (scale * self._width[:, None]))


def newton_step(gradient: Array, hessian: Array, reach: Array) -> Array:
    """−H⁻¹ g by Gaussian elimination, which overwrites both.

    A pivot is raised where it is negative, or would take the step beyond ``reach``. So every step leads downhill.
    """
    step = np.empty_like(gradient)
    for i in range(len(step)):
        hessian[i, i] = np.maximum(np.maximum(hessian[i, i], np.abs(gradient[i]) / reach), 1e-10)
        factors = hessian[i + 1 :, i] / hessian[i, i]
        gradient[i + 1 :] -= factors * gradient[i]
        hessian[i + 1 :, i + 1 :] -= factors[:, None] * hessian[i, i + 1 :]
    for i in reversed(range(len(step))):
        step[i] = -(gradient[i] + (hessian[i, i + 1 :] * step[i + 1 :]).sum(axis=0)) / hessian[i, i]
    return step
