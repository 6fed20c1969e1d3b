"""A fine scan over an edge of a prior, solved at some of its points and interpolated between them.

Such a scan changes the nodes at every point, so the points share no work. ln B is smooth over most of it, though.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from mobayes.analyses.sweep import Sweep, Sweeper
from mobayes.analyses.varied_analysis import Point
from mobayes.physics.masses import Array
from mobayes.results.bayes_factor import BayesFactor

FEWEST_THINNED = 50  # a shorter scan is solved at every point
_FIRST_SOLVED = 9


class ThinnedSweep(Sweep):
    """The points must be evenly spaced, in the value or its logarithm.

    The middle of each stretch is predicted by a cubic through the nearest solved points, and then solved. If the
    prediction missed by under half the tolerance, the stretch is filled in, and the miss joins its error. Otherwise
    each half is tried. A full result is always solved for.
    """

    def __init__(self, sweeper: Sweeper, points: Sequence[Point]) -> None:
        super().__init__(sweeper, points, None)
        self._solved: dict[int, Sweep] = {}
        first = np.linspace(0, len(points) - 1, _FIRST_SOLVED).round().astype(int).tolist()
        for row in first:
            self._solve(row)
        stretches = list(pairwise(first))
        while stretches:
            start, stop = stretches.pop(0)
            if stop - start > 1:
                middle = (start + stop) // 2
                near = sorted(self._solved, key=lambda row: abs(row - (start + stop) / 2))[:4]
                self._solve(middle)
                if not self._fill(start, middle, stop, near):
                    stretches += [(start, middle), (middle, stop)]

    def result(self, row: int, column: int) -> BayesFactor:
        if row not in self._solved:
            self._solved[row] = self.sweeper.by_quadrature([self.points[row]], with_kl=True)
        if (0, column) in self._solved[row].refusals:
            raise self._solved[row].refusals[0, column]
        return self._solved[row].result(0, column)

    def _solve(self, row: int) -> None:
        one = self._solved[row] = self.sweeper.by_quadrature([self.points[row]], with_kl=True)
        self.ln_b[row], self.ln_b_error[row] = one.ln_b[0], one.ln_b_error[0]
        self.input_error[row], self.fits_badly[row] = one.input_error[0], one.fits_badly[0]
        self.refusals |= {(row, column): error for (_, column), error in one.refusals.items()}

    def _fill(self, start: int, middle: int, stop: int, near: list[int]) -> bool:
        """Interpolate a stretch if that is safe, which it never is beside a refusal or a change of fit."""
        miss = np.abs(self._polynomial(near, [middle])[0] - self.ln_b[middle])
        solved = [start, middle, stop]
        same_fit = (self.fits_badly[solved] == self.fits_badly[middle]).all()
        if not same_fit or not (miss <= self.sweeper.quadrature.tolerance / 2).all():
            return False
        rows = [row for row in range(start + 1, stop) if row != middle]
        self.ln_b[rows] = self._polynomial(sorted({*near, *solved}), rows)
        self.ln_b_error[rows] = self.ln_b_error[solved].max(axis=0) + miss
        self.input_error[rows] = self.input_error[solved].min(axis=0)
        self.fits_badly[rows] = self.fits_badly[middle]
        return True

    def _polynomial(self, through: list[int], at: list[int]) -> Array:
        """ln B [row, prior] at some rows, from the polynomial through others."""
        centre, width = np.mean(through), np.ptp(through)
        known, wanted = (np.vander((np.array(rows) - centre) / width, len(through)) for rows in (through, at))
        return np.asarray(wanted @ np.linalg.inv(known) @ self.ln_b[through])
