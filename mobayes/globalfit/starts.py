"""Where the descents of a global fit start: a scan over |dm32|, δCP and s23².

In the variable y = 2√m the Poisson χ² is nearly |y − y(counts)|². At each |dm32| of the scan, y is taken as linear in
all the other parameters, and in |dm32| between the nodes, so that minimising over them is a projection.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.ndimage import minimum_filter

from mobayes.experiments.parameters import ANGLES, DELTA, DM32, PROBES, S23SQ
from mobayes.experiments.spectra.beams import Indices
from mobayes.experiments.spectra.rates import Differences
from mobayes.globalfit.objective import Objective
from mobayes.globalfit.shortcut.count_table import angle_basis
from mobayes.physics.masses import Array

MIRROR = 0.511  # the s23² at which νμ disappear most, 1 / (2 c13²)
_DELTA_NODES = 6  # for each sign of cos δ
_S23SQ_STEP = 0.035
_LONGEST_DM32_STEP = 2e-4  # eV²
_MOST_DM32_NODES = 2000
_MOST_STARTS = 24
_FLOOR = 0.25  # added to counts under the root, whose slope is otherwise infinite in an empty bin
_WIDEST = 10.0  # stands in for the width of a free pull


class Starts(NamedTuple):
    toy: Indices
    points: Array


class Box(NamedTuple):
    """The bounds of one fit. They are equal for a parameter that is held."""

    low: Array
    high: Array

    @property
    def varied(self) -> Indices:
        return np.flatnonzero(self.high > self.low)


class Scan:
    """The nodes of one box. ``reach`` is how far each parameter may move in one step of a descent."""

    def __init__(self, objective: Objective, box: Box) -> None:
        self._objective, self.box = objective, box
        guess = [each.centre if each.sd else each.true for each in objective.parameters]
        self._base = np.clip(guess, box.low, box.high)
        self.reach = np.full(len(guess), np.inf)
        splittings, self.reach[DM32] = self._dm32_axis()
        self.reach[ANGLES] = 0.7, 0.06
        matters = self._angles_that_matter()
        deltas = self._delta_axis() if matters[DELTA] else self._base[[[DELTA]]]
        s23sqs = self._s23sq_axis() if matters[S23SQ] else self._base[[[S23SQ]]]
        self._shape = (len(splittings), *deltas.shape, *s23sqs.shape)
        angles = np.array([(delta, s23sq) for delta in deltas.ravel() for s23sq in s23sqs.ravel()])
        self._nodes = self._points(splittings, angles)

        centres = self._points(splittings, self._base[None, ANGLES])[:, 0]
        expected, self._directions = self._linearised(centres)
        self._roots = _roots(self._expected(splittings, angles) if len(angles) > 1 else expected[:, None])
        self._projected = self._roots @ self._directions  # [dm32, angles, direction]
        self._offsets = _squares(self._roots) - _squares(self._projected)
        self._offsets += objective.penalty(self._nodes.reshape(-1, len(guess))).reshape(self._offsets.shape)
        self.size = self._offsets.size

    def starts(self, seen: Array, margin: float) -> Starts:
        """For compared counts [toy, term], the nodes that could lead to within ``margin`` of the lowest χ².

        Each octant, and each sign of cos δ, has local minima of its own, since mirror solutions can lie close together.
        """
        roots = _roots(seen)
        projected = roots @ self._directions  # [dm32, toy, direction]
        chi2 = (self._roots.reshape(self.size, -1) @ roots.T).reshape(*self._offsets.shape, -1)
        chi2 = self._offsets[..., None] - 2 * (chi2 - self._projected @ projected.swapaxes(1, 2))
        chi2 += (_squares(roots) - _squares(projected))[:, None]
        chi2 = chi2.reshape(self.size, -1).T.copy()
        grid = chi2.reshape(-1, *self._shape)
        is_lowest = (grid <= minimum_filter(grid, size=(1, 3, 1, 3, 1, 3), mode="nearest")).reshape(chi2.shape)
        best = chi2.min(axis=1, keepdims=True)
        toy, node = np.nonzero(is_lowest & (chi2 <= best + margin + 0.3 * np.abs(best)))
        order = np.lexsort((chi2[toy, node], toy))
        toy, node = toy[order], node[order]
        among_best = np.arange(len(toy)) - np.searchsorted(toy, toy) < _MOST_STARTS
        return Starts(toy[among_best], self._nodes.reshape(self.size, -1)[node[among_best]])

    def _range(self, index: int) -> tuple[float, float]:
        low, high = self.box.low[index], self.box.high[index]
        return (low, high) if low == high else self._objective.parameters[index].bounds

    def _dm32_axis(self) -> tuple[Array, float]:
        """Nodes between which the counts are nearly linear, and the change of |dm32| that turns a phase by a radian."""
        (low, high), rates = self._range(DM32), self._objective.rates
        if low == high:
            return np.array([low]), math.inf
        probes = self._points(np.linspace(low, high, 3), self._base[None, ANGLES])[:, 0]
        found = rates.derivatives(probes, Differences(rates.steps, np.array([DM32]), curved=1))
        variance = np.abs(found.expected) + _FLOOR
        slope, bend = (math.sqrt((each**2 / variance).sum() / 3) for each in (found.jacobian[..., 0], found.second))
        radian = min(slope / bend, 1e-3) if slope > 1e-3 and bend else 1e-3
        step = min(0.7 * radian, math.sqrt(8 / max(bend, 1.0)), _LONGEST_DM32_STEP)
        return np.linspace(low, high, min(math.ceil((high - low) / step) + 2, _MOST_DM32_NODES)), radian

    def _angles_that_matter(self) -> dict[int, bool]:
        """Those that vary and change the counts. Neither does at a reactor."""
        counts = self._objective.rates.expected(self._points(self._base[[DM32]], PROBES)[0])
        changes = not np.allclose(counts, counts[0], rtol=1e-7, atol=0)
        return {index: changes and self.box.high[index] > self.box.low[index] for index in ANGLES}

    def _delta_axis(self) -> Array:
        """[half, node]"""
        low, high = (-math.pi / 2, 1.5 * math.pi) if self._objective.parameters[DELTA].periodic else self._range(DELTA)
        return _midpoints(low, high, 2 * _DELTA_NODES).reshape(2, -1)

    def _s23sq_axis(self) -> Array:
        """[octant, node]"""
        low, high = np.clip(self._range(S23SQ), self.box.low[S23SQ], self.box.high[S23SQ])
        middle = MIRROR if low < MIRROR < high else (low + high) / 2
        count = max(math.ceil((high - low) / (2 * _S23SQ_STEP)), 3)
        return np.array([_midpoints(low, middle, count), _midpoints(middle, high, count)])

    def _points(self, splittings: Array, angles: Array) -> Array:
        """[dm32, angles, parameter]"""
        points = np.tile(self._base, (len(splittings), len(angles), 1))
        points[..., DM32], points[..., ANGLES] = splittings[:, None], angles
        return points

    def _expected(self, splittings: Array, angles: Array) -> Array:
        """[dm32, angles, term], from the seven functions of the angles that span the counts in constant matter."""
        probes = self._points(splittings, PROBES).reshape(-1, len(self._base))
        counts = self._objective.compared(self._objective.rates.expected(probes))
        from_probes = angle_basis(angles) @ np.linalg.inv(angle_basis(PROBES))
        return from_probes @ counts.reshape(len(splittings), len(PROBES), -1)

    def _linearised(self, centres: Array) -> tuple[Array, Array]:
        """The counts, and Q [dm32, term, direction] such that the other parameters lower |r|² by |Qᵀr|².

        With A the derivatives of y in units of the priors' widths, Q Qᵀ = A (1 + AᵀA)⁻¹ Aᵀ.
        """
        objective, others = self._objective, np.setdiff1d(self.box.varied, ANGLES)
        widths = np.array([each.sd or min(each.high - each.low, _WIDEST) for each in objective.parameters])
        widths[DM32] = np.ptp(centres[:2, DM32]) / 2
        differences = Differences(objective.rates.steps, others, curved=0)
        expected, directions = [], []
        for batch in objective.rates.batches(len(centres), len(differences.offsets)):
            found = objective.rates.derivatives(centres[batch], differences)
            expected.append(objective.compared(found.expected))
            a = objective.compared(found.jacobian) * widths[others] * (2 / _roots(expected[-1]))[..., None]
            root = np.linalg.cholesky(np.eye(len(others)) + (1 + 1e-12 * np.eye(len(others))) * (a.swapaxes(1, 2) @ a))
            directions.append(a @ np.linalg.inv(root).swapaxes(1, 2))
        return np.concatenate(expected), np.concatenate(directions)


def _roots(counts: Array) -> Array:
    """2 √(counts + floor), in place since the scan's array is large."""
    roots = np.abs(counts)
    roots += _FLOOR
    np.sqrt(roots, out=roots)
    roots *= 2
    return roots


def _squares(vectors: Array) -> Array:
    return np.einsum("...i,...i->...", vectors, vectors)


def _midpoints(low: float, high: float, count: int) -> Array:
    return low + (high - low) * (np.arange(count) + 0.5) / count
