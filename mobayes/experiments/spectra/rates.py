"""The expected counts of a design, and their derivatives.

A row is one bin of one contribution. Rows are a few matrices times the table of probabilities; then they are shifted
in energy, multiplied by their pulls, and summed into bins. Inside this module the points run along the last axis.
"""

from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from mobayes.experiments.spectra.beams import OSCILLATION, Beams, Indices
from mobayes.experiments.spectra.design import ByOscillation, Design
from mobayes.physics.masses import Array, Ordering

_BAND = 40  # bins in one matrix, so that the zeros far from a narrow response's diagonal are skipped
_BATCH = 400_000  # numbers in a working array, which then stays in the processor's cache
_STEPS = ByOscillation(dm32=2e-8, delta=1e-4, s23sq=2e-5, theta12=2e-5, theta13=1e-5, dm21=2e-9, density=1e-4)
_SCALE_STEP = 1e-5
_MOST_BINS_MOVED = 100  # by a shift whose kinks are listed
_ONE_SIDED = 0.02  # a one-sided difference takes this much of the step of a central one


class _Block(NamedTuple):
    rows: slice
    probabilities: Indices  # rows of the table of probabilities
    matrix: Array


class Derivatives(NamedTuple):
    """Of the counts, by the parameters that were asked for."""

    expected: Array  # [point, bin]
    jacobian: Array  # [point, bin, parameter]
    second: Array  # [pair, point, bin], for the pairs of ``Differences``
    row_slopes: Array  # [row, differenced parameter, point], before the pulls' factors


class Differences:
    """The steps from a point that give the derivatives by the parameters in the probabilities.

    ``varied`` lists the places in a point of all parameters wanted. The first ``curved`` of those that are differenced
    get central differences and second derivatives, and the others one-sided differences.
    """

    def __init__(self, steps: Array, varied: Indices, curved: int) -> None:
        self.varied = varied
        self.differenced = np.flatnonzero(steps[varied])  # places in ``varied``
        count = len(self.differenced)
        curved = min(curved, count)
        step = steps[varied[self.differenced]] * np.where(np.arange(count) < curved, 1, _ONE_SIDED)
        forward = step[:, None] * np.eye(len(steps))[varied[self.differenced]]
        mixed = list(combinations(range(curved), 2))
        corners = [forward[i] + forward[j] for i, j in mixed]
        self.offsets = np.array([np.zeros(len(steps)), *forward, *-forward[:curved], *corners])
        unit = np.eye(len(self.offsets))
        here, ahead, behind, corner = np.split(unit, [1, 1 + count, 1 + count + curved])
        self.first = (ahead - here) / step[:, None]  # [parameter, offset]
        self.first[:curved] = (ahead[:curved] - behind) / (2 * step[:curved, None])
        second = [(ahead[i] - 2 * here[0] + behind[i]) / step[i] ** 2 for i in range(curved)]
        second += [(corner[k] - ahead[i] - ahead[j] + here[0]) / (step[i] * step[j]) for k, (i, j) in enumerate(mixed)]
        self.second = np.reshape(second, (-1, len(unit)))  # [pair, offset]
        self.pairs = self.differenced[np.array([(i, i) for i in range(curved)] + mixed, dtype=int).reshape(-1, 2)]


class Rates:
    """The counts in the kept bins, or with ``every_bin`` in all of them, for points of one ordering."""

    def __init__(self, design: Design, ordering: Ordering, every_bin: bool = False) -> None:
        self._beams, self._blocks = Beams(design, ordering), list[_Block]()
        pulls, first_row, self.bins = len(design.pulls), 0, 0
        constant, slopes, shifts, bin_of, is_signal, lever, before, after = ([] for _ in range(8))
        for sample in design.samples:
            size = len(sample.kept)
            kept = np.ones(size, dtype=bool) if every_bin else sample.kept
            place = np.where(kept, self.bins + np.cumsum(kept) - 1, -1)
            self.bins += int(kept.sum())
            for part in sample.contributions:
                own = np.arange(size) if part.shifts else np.flatnonzero(kept)  # a shift brings in the other bins
                rows, matrix = self._beams.response(part.components, size)
                self._add_blocks(first_row, rows, matrix[own])
                slope, shift = np.zeros((2, size, pulls))
                for pull, values in part.slopes.items():
                    slope[:, pull] = values
                for pull in part.shifts:
                    shift[:, pull] += 1
                constant.append(np.broadcast_to(part.constant, size)[own])
                slopes.append(slope[own])
                shifts.append(shift[own])
                bin_of.append(place[own])
                is_signal.append(np.full(len(own), part.is_signal))
                lever.append(own + 0.5 + size * sample.edges[0] / (sample.edges[-1] - sample.edges[0]))
                before.append(own)
                after.append(size - 1 - own)
                first_row += len(own)
        self._constant, self._bin_of = np.concatenate(constant)[:, None], np.concatenate(bin_of)
        self._slopes, all_shifts = np.concatenate(slopes), np.concatenate(shifts)
        self._is_signal = np.concatenate(is_signal)
        counted = self._bin_of >= 0
        self._sum = self._summing(np.ones((first_row, 1)))
        self._sum_slopes, self._sum_shifts = self._summing(self._slopes), self._summing(all_shifts)
        self._slopes[~counted] = 0

        self._shifted = np.flatnonzero(all_shifts.any(axis=1) & counted)
        self._shifts = all_shifts[self._shifted]
        self._lever, self._before, self._after = (
            np.concatenate(each)[self._shifted, None] for each in (lever, before, after)
        )
        self.kinked = np.concatenate([np.zeros(OSCILLATION, dtype=bool), self._shifts.any(axis=0)])  # at zero
        self.steps = np.concatenate([_STEPS, np.zeros(pulls)])  # zero where the derivative has a closed form
        self.steps[[OSCILLATION + beam.scale.pull for beam in design.beams if beam.scale]] = _SCALE_STEP
        for beam in design.beams:
            if isinstance(beam.density_factor, int):
                self.steps[OSCILLATION + beam.density_factor] = _STEPS.density
        self._batch = max(_BATCH // max(first_row, 3 * self._beams.size), 64)

    def _add_blocks(self, first_row: int, probabilities: Indices, matrix: Array) -> None:
        bands = max(len(matrix) // _BAND, 1)
        for band in np.array_split(matrix, bands):
            largest = np.abs(band).max(axis=1, initial=0, keepdims=True)
            used = (np.abs(band) > 1e-16 * largest).any(axis=0)
            if used.any():
                rows = slice(first_row, first_row + len(band))
                self._blocks.append(_Block(rows, probabilities[used], np.ascontiguousarray(band[:, used])))
            first_row += len(band)

    def _summing(self, weights: Array) -> csr_array:
        """The matrix [bin × column, row] that sums rows into bins, with each column of ``weights`` [row, column]."""
        row, column = np.nonzero(weights * (self._bin_of >= 0)[:, None])
        shape = (self.bins * weights.shape[1], len(weights))
        return csr_array((weights[row, column], (self._bin_of[row] * weights.shape[1] + column, row)), shape=shape)

    def kinks(self, parameter: int) -> Array:
        """The values of an energy shift, in order, at which some bin starts to draw on another."""
        alone = self._shifts[:, parameter - OSCILLATION] == self._shifts.sum(axis=1)
        levers = np.unique(self._lever[alone])
        most = min(int(levers.max(initial=0)), _MOST_BINS_MOVED)
        values = np.unique(np.append(np.arange(-most, most + 1)[:, None] / levers, 0.0))
        return values[np.diff(values, prepend=-np.inf) > 1e-12]

    def batches(self, count: int, each: int = 1) -> Iterator[slice]:
        """Slices of ``count`` items of ``each`` points, small enough to work on at once."""
        size = max(self._batch // each, 1)
        return (slice(start, start + size) for start in range(0, count, size))

    def expected(self, points: Array) -> Array:
        """[point, bin]"""
        counts = np.empty((len(points), self.bins))
        for batch in self.batches(len(points)):
            counts[batch] = (self._sum @ self._pulled_rows(points[batch])).T
        return counts

    def signal_and_background(self, point: Array) -> tuple[Array, Array]:
        rows = self._pulled_rows(point[None])[:, 0]
        return self._sum @ (rows * self._is_signal), self._sum @ (rows * ~self._is_signal)

    def derivatives(self, points: Array, differences: Differences) -> Derivatives:
        """For one batch. The derivative by an energy shift is that on the side of its kink where the point lies."""
        count, offsets, pulls = len(points), differences.offsets, points[:, OSCILLATION:].T
        rows = self._rows((offsets[:, None] + points).reshape(-1, points.shape[1])).reshape(-1, len(offsets), count)
        factors = 1 + self._slopes @ pulls
        by_pull = np.zeros((self.bins * len(pulls), count))
        if len(self._shifted):
            by_shift = np.zeros_like(factors)
            by_shift[self._shifted] = self._shift(rows, pulls)
            by_pull += self._sum_shifts @ (by_shift * factors)
        by_pull += self._sum_slopes @ rows[:, 0]
        row_slopes = differences.first @ rows
        rows *= factors[:, None]
        counts = (self._sum @ rows.reshape(len(rows), -1)).reshape(self.bins, len(offsets), count)
        jacobian = np.zeros((self.bins, points.shape[1], count))
        jacobian[:, OSCILLATION:] = by_pull.reshape(self.bins, len(pulls), count)
        jacobian = jacobian[:, differences.varied]
        jacobian[:, differences.differenced] += differences.first @ counts
        second = (differences.second @ counts).transpose(1, 2, 0)
        return Derivatives(counts[:, 0].T, np.ascontiguousarray(jacobian.transpose(2, 0, 1)), second, row_slopes)

    def curvature(self, found: Derivatives, differences: Differences, weights: Array) -> Array:
        """Σ over bins of ``weights`` [point, bin] times the second derivatives, without those by energy shifts."""
        size = len(differences.varied)
        slopes = np.concatenate([np.zeros((OSCILLATION, len(self._slopes))), self._slopes.T])[differences.varied]
        weighted = (found.row_slopes * weights.T[self._bin_of, None]).reshape(len(self._slopes), -1)
        half = np.zeros((len(weights), size, size))
        half[:, differences.differenced] = (slopes @ weighted).reshape(size, -1, len(weights)).T
        first, second = differences.pairs.T
        half[:, first, second] += np.einsum("knb,nb->nk", found.second, weights) * np.where(first == second, 0.5, 1)
        return half + half.swapaxes(1, 2)

    def _rows(self, points: Array) -> Array:
        table, rows = self._beams.table(points), np.zeros((len(self._constant), len(points)))
        for block in self._blocks:
            np.dot(block.matrix, table.take(block.probabilities, axis=0), out=rows[block.rows])
        rows += self._constant
        return rows

    def _pulled_rows(self, points: Array) -> Array:
        rows, pulls = self._rows(points), points[:, OSCILLATION:].T
        if pulls.any():
            if len(self._shifted):
                self._shift(rows[:, None], pulls)
            rows *= 1 + self._slopes @ pulls
        return rows

    def _shift(self, rows: Array, pulls: Array) -> Array:
        """Shift rows [row, offset, point] in place. Returns the derivative by x of those shifted, at the first offset.

        Bin i takes 1 + x times the counts at the fractional index i + x · lever, with zeros beyond the ends.
        """
        x = self._shifts @ pulls
        whole = np.floor(x * self._lever)
        fraction, point = x * self._lever - whole, np.arange(x.shape[1])
        neighbours = []
        for step in (whole, whole + 1):
            inside = (step >= -self._before) & (step <= self._after)
            row = self._shifted[:, None] + np.where(inside, step, 0).astype(int)
            neighbours.append(rows[row, :, point] * inside[..., None])
        low, rise = neighbours[0], neighbours[1] - neighbours[0]
        between = low + fraction[..., None] * rise
        rows[self._shifted] = (between * (1 + x)[..., None]).swapaxes(1, 2)
        return between[..., 0] + (1 + x) * self._lever * rise[..., 0]
