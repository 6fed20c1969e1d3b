"""The one minimiser: Newton's method with a trust region, within bounds, from many starts at once.

Each *descent* repeats, in units of each parameter's scale:

1. Find the step s that lowers the quadratic model g·s + s·H·s/2 within the bounds, and within the trust radius.
2. Stop if the model's expected decrease is below the tolerance.
3. Take the step if the function falls. Shrink the radius if it falls by much less than expected, or else widen it.

The descents of one *group*, such as all the starts of one toy, compete: one that cannot come near the group's lowest
value stops early. Libraries minimise one function at a time, which for a million toys would take hours.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mobayes.experiments.derivatives import Quadratic
from mobayes.experiments.parameters import Indices, Mask
from mobayes.globalfit.newton import LONGEST_STEP, newton_step, rows
from mobayes.physics.masses import Array

Expand = Callable[[Indices, Array], Quadratic]  # the function of some descents, at their points [descent, parameter]

_MOST_STEPS = 200
_IMPOSSIBLE = 1e99  # a value from which no descent starts
_SAME_PLACE = 0.05  # scales from a group's best point, within which a descent would end in the same minimum
_CAUTIOUS_STEPS = 4  # after one that failed


@dataclass(frozen=True)
class Box:
    """Where descents may go, for a smooth function."""

    low: Array  # [parameter] or [descent, parameter]
    high: Array
    scale: Array  # [parameter]: a distance over which the function is roughly quadratic

    is_smooth = True

    def walls(self, descents: Indices, points: Array, cautious: Mask) -> tuple[Array, Array]:
        """The bounds on the next step of some descents. Those that are ``cautious`` have just had a step fail."""
        if self.low.ndim == 1:
            return self.low, self.high
        return self.low[descents], self.high[descents]

    def crossings(self, points: Array, gradient: Array, low: Array, high: Array) -> Array:
        """The move [descent, parameter] through any wall that is a kink of the function, and not a true bound."""
        return np.zeros_like(points)


class Best(NamedTuple):
    """The lowest that each group has reached."""

    value: Array  # [group]
    points: Array  # [group, parameter]


class Minima(NamedTuple):
    """Where each descent stopped."""

    points: Array
    around: Quadratic
    last_step: Array  # that was too small to be worth checking; zero for a descent that stopped early

    def polished(self) -> tuple[Array, Array]:
        """The values and points after the last step, whose errors are about the square of the tolerance."""
        change = np.einsum("ni,ni->n", self.around.gradient, self.last_step) / 2
        return self.around.value + change, self.points + self.last_step


def minimise(
    expand: Expand,
    starts: Array,
    groups: Indices,
    box: Box,
    tolerance: float,
    *,
    margin: float = 0.0,
    known: Best | None = None,
    at_starts: Quadratic | None = None,
) -> Minima:
    """Move each of ``starts`` [descent, parameter] to its local minimum.

    Args:
        expand: The function with its derivatives.
        starts: Within the box.
        groups: The group of each descent, numbered from 0.
        box: The bounds and scales.
        tolerance: The expected decrease at which a descent has converged.
        margin: Minima this far above the lowest of their group are wanted too.
        known: What earlier descents of each group have found. The starts are then taken to lie near minima.
        at_starts: The function at the starts, if it is to have other derivatives than ``expand`` gives.
    """
    points, active = np.array(starts, order="F"), np.arange(len(starts))
    here = Quadratic._make(map(np.asfortranarray, expand(active, points) if at_starts is None else at_starts))
    last_step, radius = np.zeros_like(points), np.ones(len(points))
    cautious_until, has_crossed = np.zeros(len(points)), np.zeros(points.shape, dtype=bool)
    best = _start_of_contest(groups, points.shape[1], known)
    scale, scale_squared = box.scale, np.outer(box.scale, box.scale)
    active = active[here.value < _IMPOSSIBLE] if points.shape[1] else active[:0]

    for iteration in range(_MOST_STEPS if len(active) else 0):
        position, value, group = rows(points, active), here.value[active], groups[active]
        gradient, hessian = rows(here.gradient, active) * scale, rows(here.hessian, active) * scale_squared
        low, high = box.walls(active, position, cautious_until[active] > iteration)
        longest = radius[active, None]
        below, above = np.maximum((low - position) / scale, -longest), np.minimum((high - position) / scale, longest)
        step = newton_step(gradient, hessian, below, above)
        decrease = -np.einsum("ni,ni->n", gradient + np.einsum("nij,nj->ni", hessian, step) / 2, step)
        length = np.abs(step).max(axis=1)
        trial = np.minimum(np.maximum(position + step * (scale * (1 + 1e-12)), low), high)  # exactly onto a bound

        converged = ~(decrease > tolerance)
        last_step[active[converged]] = (trial - position)[converged]
        np.minimum.at(best.value, group, value)
        is_settled = known is not None or iteration > (0 if box.is_smooth else 1)  # first steps can be far off
        is_within_radius = length < 0.99 * longest[:, 0]
        hopeless = is_settled & is_within_radius & (value - _most_decrease(decrease) > best.value[group] + margin)
        if not box.is_smooth:  # the slope beyond a kink is unknown until it has been crossed
            crossings = box.crossings(position, gradient, low, high)
            converged &= ~((crossings != 0) & ~has_crossed[active]).any(axis=1)
            has_crossed[active] = crossings != 0
            trial += crossings
        elif not margin:
            hopeless |= _joins_leader(position, trial, value, group, best, scale)

        going = np.flatnonzero(~(converged | hopeless))
        if not len(going):
            break
        active, trial = active[going], rows(trial, going)
        there = expand(active, trial)
        gain = value[going] - there.value
        radius[active] = _next_radius(radius[active], length[going], gain, decrease[going], tolerance)
        accepted = gain >= -tolerance / 10
        cautious_until[active[~accepted]] = iteration + 1 + _CAUTIOUS_STEPS
        moved = np.flatnonzero(accepted)
        for old, new in zip((points, *here), (trial, *there), strict=True):
            old[active[moved]] = new[moved]
    return Minima(points, here, last_step)


def lowest_of_each(groups: Indices, values: Array) -> Indices:
    """The place of the lowest value of each group that has any, in the order of the groups."""
    lowest, place = np.full(groups.max() + 1, np.inf), np.full(groups.max() + 1, -1)
    np.minimum.at(lowest, groups, values)
    winners = np.flatnonzero(values == lowest[groups])
    place[groups[winners]] = winners
    return place[place >= 0]


def _start_of_contest(groups: Indices, parameters: int, known: Best | None) -> Best:
    if known is not None:
        return Best(known.value.copy(), np.array(known.points, order="F"))
    return Best(np.full(groups.max() + 1, np.inf), np.full((groups.max() + 1, parameters), np.nan, order="F"))


def _most_decrease(expected: Array) -> Array:
    """How far a descent is taken to fall at most. The root allows for the flat top of a ridge."""
    expected = np.maximum(expected, 0)
    return 5 * expected + 1.5 * np.sqrt(expected)


def _joins_leader(position: Array, trial: Array, value: Array, group: Indices, best: Best, scale: Array) -> Mask:
    """Whether each descent is about to step onto the best point of its group. It brings those points up to date."""
    leads = value <= best.value[group]
    best.points[group[leads]] = position[leads]
    return ~leads & (np.abs(trial - rows(best.points, group)) < _SAME_PLACE * scale).all(axis=1)


def _next_radius(radius: Array, length: Array, gain: Array, expected: Array, tolerance: float) -> Array:
    """A step that only crossed a kink expected nothing, and says nothing about the model."""
    wider = np.minimum(np.maximum(radius, 4 * length), LONGEST_STEP)
    narrower = length / np.where(gain > 0, 2, 4)
    return np.where((gain >= expected / 4) | (expected <= tolerance), wider, narrower)
