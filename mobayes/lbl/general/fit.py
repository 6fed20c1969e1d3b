"""Damped Newton descents of χ² within bounds, for many starts and toys at once."""

from typing import NamedTuple

import numpy as np

from mobayes.lbl.general.beams import Indices
from mobayes.lbl.general.objective import IMPOSSIBLE, Objective, Quadratic
from mobayes.lbl.general.rates import Differences
from mobayes.lbl.general.starts import Scan, Starts
from mobayes.lbl.parameters import S23SQ
from mobayes.physics.masses import Array

_MOST_STEPS = 200
_CONVERGED = 2e-6  # the fall in χ² that a further step promises
_BESIDE_KINK = 1e-14  # an energy shift stays this far from zero, so that its sign says which side's slope holds
_SCAN_ERROR = 12.0  # in χ²


class Ends(NamedTuple):
    """Where descents stopped."""

    toy: Indices
    points: Array
    chi2: Array

    def best(self) -> "Ends":
        """The lowest of each toy, in the order of the toys."""
        order = np.lexsort((self.chi2, self.toy))
        first = order[np.unique(self.toy[order], return_index=True)[1]]
        return Ends(self.toy[first], self.points[first], self.chi2[first])


class _Step(NamedTuple):
    move: Array  # [descent, varied parameter]
    promise: Array  # the fall in χ² that an undamped step would bring
    curvature: Array  # along the move, in the units of the damping
    held: Array  # whether each parameter is pressed against a bound


class Search:
    """The global fit within one box."""

    def __init__(self, objective: Objective, scan: Scan) -> None:
        self._objective, self.scan = objective, scan
        self._varied = varied = scan.box.varied
        self._low, self._high, self._reach = scan.box.low[varied], scan.box.high[varied], scan.reach[varied]
        self._kinked = objective.rates.kinked[varied]
        self._fisher = Differences(objective.rates.steps, varied, curved=0)
        # The counts turn around along |dm32|, δ and s23², where Fisher's matrix misses all of the curvature.
        self._newton = Differences(objective.rates.steps, varied, curved=max(int((varied <= S23SQ).sum()), 1))

    def run(self, seen: Array, margin: float) -> Ends:
        """Local minima for compared counts [toy, term], with all those within ``margin`` of a toy's lowest."""
        ends = self._descend(seen, self.scan.starts(seen, margin + _SCAN_ERROR), margin, self._fisher)
        return self._across_kinks(seen, ends) if self._kinked.any() else ends

    def _across_kinks(self, seen: Array, ends: Ends) -> Ends:
        """χ² can have a minimum on each side of an energy shift's kink: try the other side of each in turn."""
        kinks, best = self._varied[self._kinked], ends.best()
        toys = best.toy
        for _ in kinks:
            points = np.repeat(best.points[toys, None], len(kinks), axis=1)
            points[:, np.arange(len(kinks)), kinks] *= -1
            starts = Starts(np.repeat(toys, len(kinks)), points.reshape(-1, points.shape[2]))
            found = self._descend(seen, starts, 0.0, self._newton).best()
            better = found.chi2 < best.chi2[toys] - 100 * _CONVERGED
            ends = Ends._make(np.concatenate([old, new[better]]) for old, new in zip(ends, found, strict=True))
            best, toys = ends.best(), toys[better]
            if not len(toys):
                break
        return ends

    def _descend(self, seen: Array, starts: Starts, margin: float, first: Differences) -> Ends:
        toy, points, varied = starts.toy, starts.points.copy(), self._varied
        if not len(varied):
            return Ends(toy, points, self._objective.quadratic(seen[toy], points, first).chi2)
        points[:, varied] = np.clip(points[:, varied], *self._bounds(points[:, varied]))
        here = self._objective.quadratic(seen[toy], points, first)
        damping, active = np.zeros(len(toy)), np.flatnonzero(here.chi2 < IMPOSSIBLE)
        dropped, lowest = np.zeros(len(toy), dtype=bool), np.full(len(seen), np.inf)
        for count in range(_MOST_STEPS):
            position = points[active][:, varied]
            low, high = self._bounds(position)
            step = self._step(position, low, high, here.gradient[active], here.hessian[active], damping[active])
            np.minimum.at(lowest, toy[active], here.chi2[active])
            hopeless = (here.chi2[active] - 5 * step.promise > lowest[toy[active]] + margin + 1) & (count > 1)
            dropped[active[hopeless]] = True
            going = ~hopeless & ((step.promise > _CONVERGED) | (count == 0)) & (damping[active] < 1e7)
            if not going.any():
                break
            moved = np.clip(position + step.move, low, high)
            moved = np.where(step.held & self._kinked & (np.abs(position) <= _BESIDE_KINK), -position, moved)
            active = active[going]
            trial = points[active]
            trial[:, varied] = moved[going]
            there = self._objective.quadratic(seen[toy[active]], trial, self._newton)
            fell = there.chi2 <= here.chi2[active] + 1e-9
            damping[active] = np.where(fell, damping[active] / 4, 3 * damping[active] + 2 * step.curvature[going])
            points[active[fell]] = trial[fell]
            for old, new in zip(here, there, strict=True):
                old[active[fell]] = new[fell]
        return Ends(toy[~dropped], points[~dropped], here.chi2[~dropped])

    def _bounds(self, position: Array) -> tuple[Array, Array]:
        """The box, with each energy shift kept to its side of zero."""
        low = np.where(self._kinked & (position >= 0), _BESIDE_KINK, self._low)
        return low, np.where(self._kinked & (position < 0), -_BESIDE_KINK, self._high)

    def _step(self, position: Array, low: Array, high: Array, gradient: Array, hessian: Array, damping: Array) -> _Step:
        """Newton's step with each eigenvalue of the Hessian made positive, so that it leads away from a saddle."""
        at_low, at_high = position <= low, position >= high
        held = (at_low & (gradient > 0)) | (at_high & (gradient < 0))
        diagonal = np.abs(np.einsum("nii->ni", hessian)) + self._reach**-2 + 1e-12
        scale = np.where(held, 0, diagonal**-0.5)
        values, vectors = np.linalg.eigh(hessian * scale[:, :, None] * scale[:, None])
        values = np.abs(values) + 1e-7
        force = -((gradient * scale)[:, None] @ vectors)[:, 0]
        along = force / (values + damping[:, None])
        move = (vectors @ along[..., None])[..., 0] * scale
        # Stop at the first bound ahead, since a step that is cut in one parameter alone leaves a narrow valley.
        room = np.where(move > 0, high - position, position - low)
        room = np.where(room > 0, np.minimum(room * (1 + 1e-9) + 1e-15, self._reach), np.inf)
        move /= np.maximum((np.abs(move) / room).max(axis=1, keepdims=True), 1)
        curvature = (values * along**2).sum(axis=1) / ((along**2).sum(axis=1) + 1e-300)
        return _Step(move, (force**2 / values).sum(axis=1) / 2, curvature, held)


def distinct(ends: Ends, around: Quadratic, varied: Indices, period: Array) -> list[int]:
    """The places of one toy's minima, lowest first, without those that repeat a lower one. ``period`` may be zero."""
    kept: list[int] = []
    for index in np.argsort(ends.chi2):
        apart = ends.points[kept] - ends.points[index]
        apart -= period * np.round(apart / np.where(period > 0, period, 1))
        apart = apart[:, varied]
        if not (np.abs(np.einsum("ki,kij,kj->k", apart, around.hessian[kept], apart)) < 0.01).any():
            kept.append(int(index))
    return kept
