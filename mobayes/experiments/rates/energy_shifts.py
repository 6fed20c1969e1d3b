"""GLoBES's energy calibration, which moves counts between bins.

With the shift x, bin i takes 1 + x times the counts at the fractional index i + x · lever, where the *lever* is its
energy in units of the bins' width. That interpolates linearly, with zeros beyond the ends.
"""

import numpy as np

from mobayes.experiments.rates.rows import RowGroup
from mobayes.physics.masses import Array

_MOST_BINS_MOVED = 100  # by a shift whose kinks are listed


def unshifted_rows(group: RowGroup, by_bin: Array) -> Array:
    """The rows of a matrix [bin, column] that a group draws on. If it shifts, those are all, between two of zeros."""
    if not group.contribution.shifts:
        return by_bin[group.counted]
    zeros = np.zeros((1, by_bin.shape[1]))
    return np.concatenate([zeros, by_bin, zeros])


class EnergyShifts:
    """Turns the groups' :func:`unshifted_rows` into their rows."""

    def __init__(self, groups: list[RowGroup], pulls: int) -> None:
        rows = groups[-1].rows.stop
        self.by_pull = np.zeros((pulls, rows))  # 1 where a pull shifts a row
        self._lever = np.zeros(rows)
        self._own, self._first, self._last = np.empty((3, rows))  # each row's place among the unshifted, and its limits
        first = 0
        for contribution, edges, counted, own_rows, _ in groups:
            numbers = np.flatnonzero(counted)
            for pull in contribution.shifts:
                self.by_pull[pull, own_rows] += 1
            if contribution.shifts:
                self._lever[own_rows] = numbers + 0.5 + len(counted) * edges[0] / (edges[-1] - edges[0])
                places, size = 1 + numbers, len(counted) + 2
            else:
                places, size = np.arange(len(numbers)), len(numbers)
            self._own[own_rows], self._first[own_rows], self._last[own_rows] = first + places, first, first + size - 1
            first += size

    def shifted(self, unshifted: Array, pulls: Array) -> tuple[Array, Array]:
        """Rows [point, column, row] for pulls [point, pull], and the first column's derivative by the shift.

        That is on the side of a kink where the point lies.
        """
        x = pulls @ self.by_pull
        moved = x * self._lever
        whole = np.floor(moved)
        starts = np.arange(0, unshifted.size, unshifted.shape[2]).reshape(*unshifted.shape[:2], 1)
        low, high = (
            unshifted.take(starts + np.fmin(np.fmax(self._own + step, self._first), self._last).astype(int)[:, None])
            for step in (whole, whole + 1)
        )
        rise = high - low
        between = low + (moved - whole)[:, None] * rise
        return (1 + x)[:, None] * between, between[:, 0] + (1 + x) * self._lever * rise[:, 0]

    def kinks(self, pull: int) -> Array:
        """The values of one shift, in order, at which some bin that it alone moves starts to draw on another."""
        levers = np.unique(self._lever[(self.by_pull[pull] > 0) & (self.by_pull[pull] == self.by_pull.sum(axis=0))])
        most = min(int(levers.max(initial=0)), _MOST_BINS_MOVED)
        values = np.sort(np.append(np.arange(-most, most + 1)[:, None] / levers, 0.0))
        return values[np.append(True, values[1:] - values[:-1] > 1e-12)]

    def emptying(self, pull: int) -> Array:
        """The values of one shift from which some bin draws on nothing but the zeros beyond an end."""
        rows = self.by_pull[pull] > 0
        return np.unique((np.array([self._first, self._last]) - self._own)[:, rows] / self._lever[rows])
