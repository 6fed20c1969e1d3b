"""The expected counts of a design, and their derivatives.

    counts = Σ over rows of (1 + slopes · x) × shifted(constant + response · P),    for pulls x.

Rows are a few matrices times the table of probabilities P; then they are shifted in energy, multiplied by their pulls,
and summed into bins. All of that is linear in P, so the derivatives of P go the same way, as further *columns*.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mobayes.experiments.derivatives import STEPS, Differences
from mobayes.experiments.parameters import Indices
from mobayes.experiments.rates.beams import ProbabilityTable
from mobayes.experiments.rates.design import DENSITY, FIRST_PULL, Design
from mobayes.experiments.rates.energy_shifts import EnergyShifts, unshifted_rows
from mobayes.experiments.rates.rows import row_groups, runs
from mobayes.physics.masses import Array, Ordering

_BAND = 40  # bins in one matrix, so that the zeros far from a narrow response's diagonal are skipped
_BATCH = 160_000  # numbers in a working array, which then stays in the processor's cache
_DENSITY_STEP, _SCALE_STEP = 1e-4, 1e-5  # of numerical derivatives


class _ResponseBlock(NamedTuple):
    rows: slice  # before any shift
    probabilities: Indices  # rows of the table of probabilities, after which comes a row of ones for the constants
    matrix: Array  # [probability, row]


class _PullTerms(NamedTuple):
    """The derivatives of the counts by some pulls are sums of terms, each of which is a factor times a row."""

    row: Indices  # past the rows themselves come their derivatives by an energy shift
    factor: Array
    target: Indices  # in the flattened [parameter, bin]


class CountDerivatives(NamedTuple):
    """By the parameters that were asked for."""

    expected: Array  # [point, bin]
    jacobian: Array  # [point, parameter, bin]
    second: Array  # [point, pair, bin], for the pairs of ``Differences``
    row_slopes: Array  # [point, differenced parameter, row], before the pulls' factors


class ExpectedCounts:
    """The counts in the kept bins, or with ``every_bin`` in all of them, for points of one ordering."""

    def __init__(self, design: Design, ordering: Ordering, every_bin: bool = False) -> None:
        self.bins = sum(len(sample.kept) for sample in design.samples) if every_bin else design.bins
        self._probabilities = ProbabilityTable(design, ordering)
        self._groups = groups = row_groups(design, every_bin)
        self._runs, rows = list(runs(groups)), groups[-1].rows.stop if groups else 0
        self._shifts = None
        if any(group.contribution.shifts for group in groups):
            self._shifts = EnergyShifts(groups, len(design.pulls))

        self._blocks: list[_ResponseBlock] = []
        self._unshifted_rows = 0
        self._bin_of_row = np.empty(rows, dtype=int)
        self._slopes = np.zeros((FIRST_PULL + len(design.pulls), rows))  # the relative change for each unit of a pull
        for group in groups:
            probabilities, matrix = self._probabilities.response(group.contribution, len(group.counted))
            self._add_blocks(probabilities, unshifted_rows(group, matrix))
            self._bin_of_row[group.rows] = np.arange(group.bins.start, group.bins.stop)
            for pull, slopes in group.contribution.slopes.items():
                self._slopes[FIRST_PULL + pull, group.rows] = slopes[group.counted]
        self._pull_terms: dict[bytes, _PullTerms] = {}
        self._batch = max(_BATCH // max(self._unshifted_rows, 3 * self._probabilities.size, 1), 64)

        self.steps = np.concatenate([STEPS, np.zeros(1 + len(design.pulls))])  # 0 if the derivative has a closed form
        self.steps[DENSITY] = _DENSITY_STEP
        for beam in design.beams:
            for pull in beam.pulls():
                self.steps[FIRST_PULL + pull] = _DENSITY_STEP if pull == beam.density_factor else _SCALE_STEP

    def _add_blocks(self, probabilities: Indices, matrix: Array) -> None:
        sizes = np.abs(matrix)
        matters = sizes > 1e-16 * sizes.max(axis=1, keepdims=True)
        bands = max(len(matrix) // _BAND, 1)
        for band in range(bands):
            start, stop = len(matrix) * band // bands, len(matrix) * (band + 1) // bands
            used = matters[start:stop].any(axis=0)
            rows = slice(self._unshifted_rows + start, self._unshifted_rows + stop)
            self._blocks.append(_ResponseBlock(rows, probabilities[used], matrix[start:stop].T[used]))
        self._unshifted_rows += len(matrix)

    def kinks(self, column: int) -> Array:
        """The values of an energy shift, in order, at which χ² has a kink."""
        return np.zeros(1) if self._shifts is None else self._shifts.kinks(column - FIRST_PULL)

    def emptying_shifts(self, column: int) -> Array:
        """The values of an energy shift at which a contribution's last events leave a bin."""
        return np.zeros(0) if self._shifts is None else self._shifts.emptying(column - FIRST_PULL)

    def batches(self, count: int, differences: Differences | None = None) -> Iterator[slice]:
        """Slices of ``count`` points, small enough to work on at once; with ``differences``, on their derivatives."""
        size = self._batch
        if differences is not None:
            jacobian = self.bins * max(len(differences.varied), 1)
            size = max(min(size // len(differences.offsets), _BATCH // jacobian), 1)
        return (slice(start, start + size) for start in range(0, count, size))

    def expected(self, points: Array) -> Array:
        """[point, bin]"""
        counts = np.empty((len(points), self.bins))
        for batch in self.batches(len(points)):
            counts[batch] = self._summed(self._pulled_rows(points[batch]))
        return counts

    def signal_and_background(self, point: Array) -> tuple[Array, Array]:
        """Each as [bin], as GLoBES lists them."""
        rows, is_signal = self._pulled_rows(point[None])[0], np.zeros(len(self._bin_of_row), dtype=bool)
        for group in self._groups:
            is_signal[group.rows] = group.contribution.is_signal
        return self._summed(rows * is_signal), self._summed(rows * ~is_signal)

    def derivatives(self, points: Array, differences: Differences) -> CountDerivatives:
        """For one batch of points."""
        count, first_pair = len(points), 1 + len(differences.differenced)
        table = self._probabilities.at(differences.around(points))
        columns = table.reshape(-1, len(differences.offsets)) @ differences.to_derivatives
        rows = self._rows(columns.reshape(table.shape)).reshape(count, len(differences.offsets), -1)
        factors, by_pulls = self._factors(points), rows[:, 0]
        if self._shifts is not None:
            rows, by_shift = self._shifts.shifted(rows, points[:, FIRST_PULL:])
            by_pulls = np.concatenate([rows[:, 0], by_shift * factors], axis=1)
        counts = self._summed(rows * factors[:, None])

        terms, size = self._terms_for(differences.varied), len(differences.varied) * self.bins
        targets = size * np.arange(count)[:, None] + terms.target
        sums = np.bincount(targets.ravel(), (by_pulls.take(terms.row, axis=1) * terms.factor).ravel(), count * size)
        jacobian = sums.astype(float, copy=False).reshape(count, len(differences.varied), self.bins)
        jacobian[:, differences.differenced] += counts[:, 1:first_pair]
        return CountDerivatives(counts[:, 0], jacobian, counts[:, first_pair:], rows[:, 1:first_pair])

    def curvature(self, found: CountDerivatives, differences: Differences, weights: Array) -> Array:
        """Σ over bins of ``weights`` [point, bin] times the second derivatives, without those by energy shifts."""
        (count, differenced, rows), size = found.row_slopes.shape, len(differences.varied)
        weighted = found.row_slopes * weights.take(self._bin_of_row, axis=1)[:, None]
        by_pull = weighted.reshape(count * differenced, rows) @ self._slopes.T
        half = np.zeros((count, size, size))
        half[:, differences.differenced] = by_pull.take(differences.varied, axis=1).reshape(count, differenced, size)
        first, second = differences.pairs.T
        half[:, first, second] += (found.second @ weights[..., None])[..., 0] * np.where(first == second, 0.5, 1)
        return half + half.mT

    def _terms_for(self, varied: Indices) -> _PullTerms:
        if varied.tobytes() not in self._pull_terms:
            factors, rows = self._slopes, len(self._bin_of_row)
            if self._shifts is not None:
                factors = np.hstack([factors, np.vstack([np.zeros((FIRST_PULL, rows)), self._shifts.by_pull])])
            place, row = np.nonzero(factors[varied] != 0)
            target = place * self.bins + self._bin_of_row[row % max(rows, 1)]
            self._pull_terms[varied.tobytes()] = _PullTerms(row, factors[varied[place], row], target)
        return self._pull_terms[varied.tobytes()]

    def _rows(self, table: Array) -> Array:
        """[column, row] before any shift, for a table [probability, column]."""
        rows = np.empty((table.shape[1], self._unshifted_rows))
        for block in self._blocks:
            np.matmul(table.take(block.probabilities, axis=0).T, block.matrix, out=rows[:, block.rows])
        return rows

    def _factors(self, points: Array) -> Array:
        """1 + slopes · x, as [point, row]."""
        factors = points[:, FIRST_PULL:] @ self._slopes[FIRST_PULL:]
        factors += 1
        return factors

    def _pulled_rows(self, points: Array) -> Array:
        rows = self._rows(self._probabilities.at(points))
        if self._shifts is not None:
            rows = self._shifts.shifted(rows[:, None], points[:, FIRST_PULL:])[0][:, 0]
        if points[:, FIRST_PULL:].any():
            rows *= self._factors(points)
        return rows

    def _summed(self, rows: Array) -> Array:
        """[..., bin] from [..., row]."""
        counts = np.zeros((*rows.shape[:-1], self.bins))
        for some_rows, bins in self._runs:
            counts[..., bins] += rows[..., some_rows]
        return counts
