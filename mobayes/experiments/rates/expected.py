"""The expected counts of a design, and their derivatives.

    counts = Σ over rows of (1 + slopes · x) × shifted(constant + response · P),    for pulls x.

A row is one bin of one contribution. Rows are a few matrices times the table of probabilities; then they are shifted
in energy, multiplied by their pulls, and summed into bins. Inside this module the points run along the last axis.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from mobayes.experiments.derivatives import STEPS, Differences
from mobayes.experiments.parameters import Indices, Mask
from mobayes.experiments.rates.beams import ProbabilityTable
from mobayes.experiments.rates.design import DENSITY, FIRST_PULL, Contribution, Design, Sample
from mobayes.physics.masses import Array, Ordering

_BAND = 40  # bins in one matrix, so that the zeros far from a narrow response's diagonal are skipped
_BATCH = 160_000  # numbers in a working array, which then stays in the processor's cache
_DENSITY_STEP, _SCALE_STEP = 1e-4, 1e-5  # of numerical derivatives
_MOST_BINS_MOVED = 100  # by a shift whose kinks are listed


class _ResponseBlock(NamedTuple):
    rows: slice
    probabilities: Indices  # rows of the table of probabilities, after which comes a row of ones for the constants
    matrix: Array


class _RowProperties(NamedTuple):
    """Each field has an entry for each row."""

    bin: Indices  # that the row is summed into, or −1 for none
    is_signal: Mask
    slopes: Array  # [row, pull]: the relative change for each unit of a pull
    shifts: Array  # [row, pull]: 1 where a pull shifts the row in energy
    lever: Array  # its energy in units of the bins' width, by which a shift of x moves it x · lever bins
    rows_before: Indices  # in its own contribution
    rows_after: Indices


class CountDerivatives(NamedTuple):
    """By the parameters that were asked for."""

    expected: Array  # [point, bin]
    jacobian: Array  # [point, bin, parameter]
    second: Array  # [pair, point, bin], for the pairs of ``Differences``
    row_slopes: Array | None  # [row, differenced parameter, point], before the pulls' factors; only with ``second``


def _row_properties(sample: Sample, part: Contribution, bins: Indices, pulls: int) -> _RowProperties:
    """For every bin of one contribution. ``bins`` is the place of each in an array of counts."""
    size, number = len(bins), np.arange(len(bins))
    slopes, shifts = np.zeros((size, pulls)), np.zeros((size, pulls))
    for pull, values in part.slopes.items():
        slopes[:, pull] = np.where(bins >= 0, values, 0.0)
    for pull in part.shifts:
        shifts[:, pull] += 1
    return _RowProperties(
        bin=bins,
        is_signal=np.full(size, part.is_signal),
        slopes=slopes,
        shifts=shifts,
        lever=number + 0.5 + size * sample.edges[0] / (sample.edges[-1] - sample.edges[0]),
        rows_before=number,
        rows_after=size - 1 - number,
    )


class ExpectedCounts:
    """The counts in the kept bins, or with ``every_bin`` in all of them, for points of one ordering."""

    def __init__(self, design: Design, ordering: Ordering, every_bin: bool = False) -> None:
        self._probabilities = ProbabilityTable(design, ordering)
        self._blocks: list[_ResponseBlock] = []
        self.bins = 0
        parts, first_row = [], 0
        for sample in design.samples:
            kept = np.ones_like(sample.kept) if every_bin else sample.kept
            bins = np.where(kept, self.bins + np.cumsum(kept) - 1, -1)
            self.bins += int(kept.sum())
            for contribution in sample.contributions:
                needed = np.ones_like(kept) if contribution.shifts else kept  # a shift brings in the other bins
                probabilities, matrix = self._probabilities.response(contribution.components, len(kept))
                matrix = np.column_stack([matrix, np.broadcast_to(contribution.constant, len(kept))])
                self._add_blocks(first_row, np.append(probabilities, self._probabilities.size), matrix[needed])
                properties = _row_properties(sample, contribution, bins, len(design.pulls))
                parts.append([field[needed] for field in properties])
                first_row += int(needed.sum())
        self._row = _RowProperties(*map(np.concatenate, zip(*parts, strict=True)))
        self._ones_and_slopes = np.column_stack([np.ones(first_row), self._row.slopes])
        self._sum = self._summing(np.ones((first_row, 1)))
        self._sums_by_pull: dict[bytes, tuple[csr_array, csr_array]] = {}
        self._shifted = np.flatnonzero(self._row.shifts.any(axis=1) & (self._row.bin >= 0))
        self._shifted_row = _RowProperties._make(field[self._shifted] for field in self._row)
        self._batch = max(_BATCH // max(first_row, 3 * self._probabilities.size), 64)

        self.steps = np.concatenate([STEPS, np.zeros(1 + len(design.pulls))])  # 0 if the derivative has a closed form
        self.steps[DENSITY] = _DENSITY_STEP
        for beam in design.beams:
            for pull in beam.pulls():
                self.steps[FIRST_PULL + pull] = _DENSITY_STEP if pull == beam.density_factor else _SCALE_STEP

    def _add_blocks(self, first_row: int, probabilities: Indices, matrix: Array) -> None:
        bands = max(len(matrix) // _BAND, 1)
        for band in np.array_split(matrix, bands):
            largest = np.abs(band).max(axis=1, initial=0, keepdims=True)
            used = (np.abs(band) > 1e-16 * largest).any(axis=0)
            rows = slice(first_row, first_row + len(band))
            self._blocks.append(_ResponseBlock(rows, probabilities[used], np.ascontiguousarray(band[:, used])))
            first_row += len(band)

    def _summing(self, weights: Array) -> csr_array:
        """The matrix [bin × column, row] that sums rows into bins, with each column of ``weights`` [row, column]."""
        row, column = np.nonzero(weights * (self._row.bin >= 0)[:, None])
        target, size = self._row.bin[row] * weights.shape[1] + column, self.bins * weights.shape[1]
        order, starts = np.argsort(target, kind="stable"), np.append(0, np.cumsum(np.bincount(target, minlength=size)))
        return csr_array((weights[row, column][order], row[order], starts), shape=(size, len(weights)))

    def kinks(self, column: int) -> Array:
        """The values of an energy shift, in order, at which some bin starts to draw on another."""
        shifts = self._shifted_row.shifts
        levers = np.unique(self._shifted_row.lever[shifts[:, column - FIRST_PULL] == shifts.sum(axis=1)])
        most = min(int(levers.max(initial=0)), _MOST_BINS_MOVED)
        values = np.unique(np.append(np.arange(-most, most + 1)[:, None] / levers, 0.0))
        return values[np.diff(values, prepend=-np.inf) > 1e-12]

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
            counts[batch] = (self._sum @ self._pulled_rows(points[batch])).T
        return counts

    def signal_and_background(self, point: Array) -> tuple[Array, Array]:
        """Each as [bin], as GLoBES lists them."""
        rows = self._pulled_rows(point[None])[:, 0]
        return self._sum @ (rows * self._row.is_signal), self._sum @ (rows * ~self._row.is_signal)

    def derivatives(self, points: Array, differences: Differences) -> CountDerivatives:
        """For one batch. The derivative by an energy shift is that on the side of its kink where the point lies."""
        count, offsets, pulls = len(points), differences.offsets, points[:, FIRST_PULL:].T
        rows = self._rows(differences.around(points)).reshape(-1, len(offsets), count)
        factors = self._factors(pulls)
        sum_slopes, sum_shifts = self._sums_for(differences.varied)
        if len(self._shifted):
            by_shift = np.zeros_like(factors)
            by_shift[self._shifted] = self._shift(rows, pulls)
            jacobian = sum_shifts @ (by_shift * factors) + sum_slopes @ rows[:, 0]
        else:
            jacobian = sum_slopes @ rows[:, 0]
        row_slopes = differences.first @ rows if len(differences.pairs) else None
        rows *= factors[:, None]
        counts = (self._sum @ rows.reshape(len(rows), -1)).reshape(self.bins, len(offsets), count)
        jacobian = jacobian.reshape(self.bins, len(differences.varied), count)
        jacobian[:, differences.differenced] += differences.first @ counts
        second = (differences.second @ counts).transpose(1, 2, 0)
        return CountDerivatives(counts[:, 0].T, np.ascontiguousarray(jacobian.transpose(2, 0, 1)), second, row_slopes)

    def _sums_for(self, varied: Indices) -> tuple[csr_array, csr_array]:
        """The matrices [bin × varied column, row] that sum rows with each pull's slopes, and with its shifts."""
        if varied.tobytes() not in self._sums_by_pull:
            others = np.zeros((len(self._row.bin), FIRST_PULL))
            slopes, shifts = (np.hstack([others, each])[:, varied] for each in (self._row.slopes, self._row.shifts))
            self._sums_by_pull[varied.tobytes()] = self._summing(slopes), self._summing(shifts)
        return self._sums_by_pull[varied.tobytes()]

    def curvature(self, found: CountDerivatives, differences: Differences, weights: Array) -> Array:
        """Σ over bins of ``weights`` [point, bin] times the second derivatives, without those by energy shifts."""
        assert found.row_slopes is not None
        size = len(differences.varied)
        slopes = np.concatenate([np.zeros((FIRST_PULL, len(self._row.slopes))), self._row.slopes.T])[differences.varied]
        weighted = (found.row_slopes * weights.T[self._row.bin, None]).reshape(len(self._row.slopes), -1)
        half = np.zeros((len(weights), size, size))
        half[:, differences.differenced] = (slopes @ weighted).reshape(size, -1, len(weights)).T
        first, second = differences.pairs.T
        half[:, first, second] += np.einsum("knb,nb->nk", found.second, weights) * np.where(first == second, 0.5, 1)
        return half + half.swapaxes(1, 2)

    def _rows(self, points: Array) -> Array:
        table, rows = self._probabilities.at(points), np.empty((len(self._row.bin), len(points)))
        for block in self._blocks:
            np.dot(block.matrix, table.take(block.probabilities, axis=0), out=rows[block.rows])
        return rows

    def _factors(self, pulls: Array) -> Array:
        """1 + slopes · x, as [row, point]."""
        return self._ones_and_slopes @ np.vstack([np.ones(pulls.shape[1]), pulls])

    def _pulled_rows(self, points: Array) -> Array:
        rows, pulls = self._rows(points), points[:, FIRST_PULL:].T
        if pulls.any():
            if len(self._shifted):
                self._shift(rows[:, None], pulls)
            rows *= self._factors(pulls)
        return rows

    def _shift(self, rows: Array, pulls: Array) -> Array:
        """Shift rows [row, offset, point] in place. Returns the derivative by x of those shifted, at the first offset.

        Bin i takes 1 + x times the counts at the fractional index i + x · lever, with zeros beyond the ends.
        """
        x, lever = self._shifted_row.shifts @ pulls, self._shifted_row.lever[:, None]
        whole = np.floor(x * lever)
        fraction, point = x * lever - whole, np.arange(x.shape[1])
        offsets, neighbours = len(point) * np.arange(rows.shape[1])[:, None], []  # places in the flattened rows
        for step in (whole, whole + 1):
            inside = (step >= -self._shifted_row.rows_before[:, None]) & (step <= self._shifted_row.rows_after[:, None])
            row = self._shifted[:, None] + np.where(inside, step, 0).astype(int)
            neighbours.append(rows.take((row * rows[0].size + point)[:, None] + offsets))
            neighbours[-1] *= inside[:, None]
        low, rise = neighbours[0], neighbours[1] - neighbours[0]
        between = low + fraction[:, None] * rise
        rows[self._shifted] = between * (1 + x)[:, None]
        return between[:, 0] + (1 + x) * lever * rise[:, 0]
