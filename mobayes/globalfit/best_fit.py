"""Damped Newton descents of χ² within bounds, for many starts and toys at once."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg.lapack import dpotrf

from mobayes.experiments.parameters import ANGLES, DELTA, S23SQ
from mobayes.experiments.spectra.beams import Indices
from mobayes.experiments.spectra.rates import Differences
from mobayes.globalfit.objective import IMPOSSIBLE, Objective, Quadratic
from mobayes.globalfit.starts import MIRROR, Scan, Starts
from mobayes.physics.masses import Array

Mask = NDArray[np.bool_]

_MOST_STEPS = 200
_CONVERGED = 2e-6  # the fall in χ² that a further step promises
_OPTIMISM = 5.0  # a descent is taken to fall at most this many times what its next step promises
_BESIDE_KINK = 1e-13  # an energy shift stays this far from a kink, so that it is clear which side's slope holds
_TOUCHING = 1e-14  # the distance from a bound that rounding can leave
_KINK_GAIN = 20.0  # the most that other signs of the energy shifts are taken to lower χ²
_WORTH_A_FLIP = 2e-4  # and the least that is sought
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
    held: Mask  # whether each parameter is pressed against a bound


class Search:
    """The global fit within one box.

    An energy shift gives χ² a kink at zero, and wherever else it moves a bin by a whole number of bins. A kink acts as
    a bound, and a descent that is pressed against one hops over it to feel the slope on the other side.
    """

    def __init__(self, objective: Objective, scan: Scan) -> None:
        self._objective, self.scan = objective, scan
        self._varied = varied = scan.box.varied
        self._low, self._high, self._reach = scan.box.low[varied], scan.box.high[varied], scan.reach[varied]
        self._kinked = objective.rates.kinked[varied]
        self._kinks = {
            int(place): np.concatenate([[-np.inf], objective.rates.kinks(varied[place]), [np.inf]])
            for place in np.flatnonzero(self._kinked)
        }
        self._fisher = Differences(objective.rates.steps, varied, curved=0)
        # The counts turn around along |dm32|, δ and s23², where Fisher's matrix misses all of the curvature.
        self._newton = Differences(objective.rates.steps, varied, curved=max(int((varied <= S23SQ).sum()), 1))

    def run(self, seen: Array, margin: float) -> Ends:
        """Local minima for compared counts [toy, term], with all those within ``margin`` of a toy's lowest."""
        starts = self.scan.starts(seen, margin + _SCAN_ERROR)
        if not self._kinks:
            return self.descend(seen, starts, margin + 1)
        ends = self.descend(seen, starts, margin + _KINK_GAIN)
        again = self._restarts(starts, ends.best())
        if len(again.toy):
            more = self.descend(seen, again, margin + _KINK_GAIN)
            ends = Ends._make(np.concatenate(pair) for pair in zip(ends, more, strict=True))
        return self._across_zero(seen, ends)

    def _restarts(self, starts: Starts, best: Ends) -> Starts:
        """A shift of nearly a bin is far from linear, and misleads the scan: try its angles again with that shift.

        The best point's mirror in the other octant is tried too.
        """
        is_far = np.zeros(len(best.toy), dtype=bool)
        for place, kinks in self._kinks.items():
            is_far |= np.abs(best.points[:, self._varied[place]]) > 0.75 * kinks[kinks > 0][0]
        chosen = is_far[starts.toy]
        points, mirrors = best.points[starts.toy[chosen]], best.points[is_far]
        points[:, ANGLES], mirrors[:, S23SQ] = starts.points[chosen][:, ANGLES], 2 * MIRROR - mirrors[:, S23SQ]
        toy = np.concatenate([starts.toy[chosen], best.toy[is_far]])
        return Starts(toy, np.clip(np.concatenate([points, mirrors]), *self.scan.box))

    def descend(self, seen: Array, starts: Starts, margin: float, to_beat: Array | None = None) -> Ends:
        """Descents that cannot come within ``margin`` of their toy's lowest χ² are dropped.

        Starts are taken to be far from a minimum, unless each toy has a χ² ``to_beat`` already.
        """
        toy, points, varied = starts.toy, starts.points.copy(), self._varied
        if not len(varied):
            return Ends(toy, points, self._objective.quadratic(seen[toy], points, self._fisher).chi2)
        is_far, lowest = to_beat is None, np.full(len(seen), np.inf) if to_beat is None else to_beat.copy()
        points[:, varied] = np.where(self._kinked & (points[:, varied] == 0), _BESIDE_KINK, points[:, varied])
        here = self._objective.quadratic(seen[toy], points, self._fisher if is_far else self._newton)
        damping, wary_until = np.zeros(len(toy)), np.zeros(len(toy))
        hopped = np.zeros((len(toy), len(varied)), dtype=bool)
        active, dropped = np.flatnonzero(here.chi2 < IMPOSSIBLE), np.zeros(len(toy), dtype=bool)
        for count in range(_MOST_STEPS):
            position = points[active][:, varied]
            low, high = self._bounds(position, wary_until[active] > count)
            step = self._step(position, low, high, here.gradient[active], here.hessian[active], damping[active])
            hop = step.held & self._kinked & (position > self._low) & (position < self._high)
            np.minimum.at(lowest, toy[active], here.chi2[active])
            hopeless = here.chi2[active] - _OPTIMISM * step.promise > lowest[toy[active]] + margin
            going = ((step.promise > _CONVERGED) & (damping[active] < 1e7)) | (hop & ~hopped[active]).any(axis=1)
            if is_far and count == 0:
                going[:] = True
            else:
                hopeless &= (count > 1) | (not is_far) | ~hop.any(axis=1)
                if not self._kinks:  # which could part two minima however close they lie
                    hopeless |= self._follows_leader(Ends(toy, points, here.chi2), here.hessian, active)
                dropped[active[hopeless]] = True
                going &= ~hopeless
            if not going.any():
                break
            moved = np.clip(position + step.move, low, high)
            moved += hop * np.where(here.gradient[active] > 0, -2, 2) * _BESIDE_KINK
            active = active[going]
            trial = points[active]
            trial[:, varied] = moved[going]
            there = self._objective.quadratic(seen[toy[active]], trial, self._newton)
            fell = there.chi2 <= here.chi2[active] + _CONVERGED / 10
            damping[active] = np.where(fell, damping[active] / 4, 3 * damping[active] + 2 * step.curvature[going])
            wary_until[active[~fell]] = count + 5
            points[active[fell]], hopped[active] = trial[fell], hop[going]
            for old, new in zip(here, there, strict=True):
                old[active[fell]] = new[fell]
        return Ends(toy[~dropped], points[~dropped], here.chi2[~dropped])

    def _across_zero(self, seen: Array, ends: Ends) -> Ends:
        """χ² can have a minimum for each sign of an energy shift: from each good end, try the other sign of each."""
        shifts, order = self._varied[self._kinked], np.lexsort((ends.chi2, ends.toy))
        toy, points, chi2 = ends.toy[order], ends.points[order], ends.chi2[order]
        is_new = (np.diff(toy, prepend=-1) > 0) | (np.diff(chi2, prepend=0) > 10 * _CONVERGED)
        trying = np.flatnonzero(is_new & (chi2 < chi2[np.searchsorted(toy, toy)] + _KINK_GAIN))
        for _ in shifts:
            flipped = np.repeat(points[trying, None], len(shifts), axis=1)
            flipped[:, np.arange(len(shifts)), shifts] = -np.sign(points[trying][:, shifts]) * _BESIDE_KINK
            starts = Starts(np.repeat(np.arange(len(trying)), len(shifts)), flipped.reshape(-1, points.shape[1]))
            to_beat = chi2[trying] - _WORTH_A_FLIP
            found = self.descend(seen[toy[trying]], starts, 0.0, to_beat).best()
            better = found.chi2 < to_beat[found.toy]
            trying = trying[found.toy[better]]
            points[trying], chi2[trying] = found.points[better], found.chi2[better]
            if not len(trying):
                break
        return Ends(toy, points, chi2)

    def _bounds(self, position: Array, wary: Mask) -> tuple[Array, Array]:
        """The box, narrowed to the kinks around each energy shift.

        The kink at zero always binds. The others are slight: they bind where they touch, or after a step has failed.
        """
        low, high = np.tile(self._low, (len(position), 1)), np.tile(self._high, (len(position), 1))
        for place, kinks in self._kinks.items():
            x = position[:, place]
            cell = np.searchsorted(kinks, x)
            below, above = kinks[cell - 1] + _BESIDE_KINK, kinks[cell] - _BESIDE_KINK
            below = np.where(wary | (x - below < _TOUCHING), below, np.where(x > 0, _BESIDE_KINK, -np.inf))
            above = np.where(wary | (above - x < _TOUCHING), above, np.where(x < 0, -_BESIDE_KINK, np.inf))
            low[:, place], high[:, place] = np.maximum(below, self._low[place]), np.minimum(above, self._high[place])
        return low, high

    def _step(self, position: Array, low: Array, high: Array, gradient: Array, hessian: Array, damping: Array) -> _Step:
        """Newton's step with each eigenvalue of the Hessian made positive, so that it leads away from a saddle."""
        at_low, at_high = position <= low + _TOUCHING, position >= high - _TOUCHING
        held = (at_low & (gradient > 0)) | (at_high & (gradient < 0))
        diagonal = np.abs(np.einsum("nii->ni", hessian)) + self._reach**-2 + 1e-12
        scale = np.where(held, 0, diagonal**-0.5)
        identity = np.eye(position.shape[1])
        scaled = _made_positive(hessian * scale[:, :, None] * scale[:, None] + 1e-7 * identity)
        force = -(gradient * scale)[..., None]
        along = np.linalg.solve(scaled, force)
        promise = (force * along).sum(axis=(1, 2)) / 2
        if (damped := damping > 0).any():
            along[damped] = np.linalg.solve(scaled[damped] + damping[damped, None, None] * identity, force[damped])
        move = along[..., 0] * scale
        # Stop at the first bound ahead, since a step that is cut in one parameter alone leaves a narrow valley.
        room = np.where(move > 0, high - position, position - low)
        room = np.where(room > _TOUCHING, np.minimum(room * (1 + 1e-9) + 1e-15, self._reach), np.inf)
        move /= np.maximum((np.abs(move) / room).max(axis=1, keepdims=True), 1)
        curvature = (along * (scaled @ along)).sum(axis=(1, 2)) / ((along**2).sum(axis=(1, 2)) + 1e-300)
        return _Step(move, promise, curvature, held)

    def _follows_leader(self, ends: Ends, hessian: Array, which: Indices) -> Mask:
        """Whether each of these descents has come so near its toy's lowest that it would end in the same minimum."""
        order = np.lexsort((ends.chi2, ends.toy))
        leader = order[np.searchsorted(ends.toy[order], ends.toy[which])]
        apart = _apart(ends.points[which], ends.points[leader])[:, self._varied]
        rise = (apart[:, None] @ hessian[leader] @ apart[..., None])[:, 0, 0] / 2
        return (leader != which) & (np.abs(rise) < 0.3) & (np.abs(apart) < 0.25 * self._reach).all(axis=1)


def _made_positive(matrices: Array) -> Array:
    """Replace each eigenvalue by its size, in place. Cholesky's method tells quickly where that is needed."""
    indefinite = [k for k, matrix in enumerate(matrices) if dpotrf(matrix, clean=False)[1]]
    if indefinite:
        values, vectors = np.linalg.eigh(matrices[indefinite])
        matrices[indefinite] = (vectors * (np.abs(values) + 1e-7)[:, None]) @ vectors.swapaxes(1, 2)
    return matrices


def _apart(points: Array, others: Array) -> Array:
    """The differences, with δCP taken the short way round."""
    apart = points - others
    apart[:, DELTA] -= math.tau * np.round(apart[:, DELTA] / math.tau)
    return apart


def distinct(ends: Ends, around: Quadratic, varied: Indices) -> list[int]:
    """The places of one toy's minima, lowest first, without those that repeat a lower one."""
    kept: list[int] = []
    for index in np.argsort(ends.chi2):
        apart = _apart(ends.points[kept], ends.points[index])[:, varied]
        if not (np.abs(np.einsum("ki,kij,kj->k", apart, around.hessian[kept], apart)) < 0.01).any():
            kept.append(int(index))
    return kept
