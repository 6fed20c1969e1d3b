"""The points of a table at which a fit has failed. Programs write NaN there, or 1e30, 9999, −999 or 0."""

import numpy as np
from numpy.typing import NDArray

from mobayes.physics.masses import Array

ABSURD = 1e9  # a χ² or ln L of this size is a program's sign of failure
FAR_CHI2 = 25.0  # above the best fit: a point beyond this holds under 4e-6 of the best one's likelihood
_FEWEST_LEVELS = 5
_SPIKE, _LEAP_AT_END = 25.0, 1000.0  # in ln L


def failed_points(log_l: Array) -> NDArray[np.bool_]:
    """Where ln L, in the order of its one parameter, is no number, is absurd, or is far off its neighbours."""
    failed = ~(np.abs(log_l) < ABSURD)
    failed[~failed] = _outliers(log_l[~failed])
    return failed


def failed_nodes(chi2: Array) -> NDArray[np.bool_]:
    """The same for χ² on a grid, through whose stray values a spline would swing wildly.

    A spike stands above the median of the nodes around it by ten times as much as that stands above the lowest of
    them, and at least doubles it: NuFIT 5.3 has a true ridge from 150 to 167. A pit lies far below all its neighbours.
    """
    from scipy.ndimage import median_filter, minimum_filter

    failed = ~(np.abs(chi2) < ABSURD)
    negative = chi2 <= -1
    if len(np.unique(chi2[negative & ~failed])) == 1:  # one value, such as −999, that stands for a failure
        failed |= negative
    chi2 = np.where(failed, chi2[~failed].max(initial=0), chi2)
    neighbours = np.ones((3,) * chi2.ndim, dtype=bool)
    neighbours[(1,) * chi2.ndim] = False
    lowest, median = minimum_filter(chi2, footprint=neighbours, mode="mirror"), median_filter(chi2, size=3)
    is_spike = (chi2 - median > 10 * (np.maximum(median - lowest, 0) + 1)) & (chi2 > 2 * median)
    return np.asarray(failed | is_spike | (chi2 < lowest - FAR_CHI2))


def _outliers(log_l: Array) -> NDArray[np.bool_]:
    """Rows with a placeholder such as 99999 or 0: a run of one value that leaps away from its neighbours and back.

    The leaps must dwarf the steps beside them, which tells them from a coarse table of a steep likelihood.
    """
    is_new = np.diff(log_l, prepend=np.nan) != 0
    run, levels = np.cumsum(is_new) - 1, log_l[is_new]
    if len(levels) < _FEWEST_LEVELS:
        return np.zeros(len(log_l), dtype=bool)
    steps = np.pad(np.diff(levels), 2)
    before, into, out_of, after = steps[:-3], steps[1:-2], steps[2:-1], steps[3:]
    least = np.maximum(_SPIKE, 10 * np.maximum(np.abs(before), np.abs(after)))
    # The step beside one placeholder can be the leap into the next, so the table's usual step may serve in its place.
    least = np.minimum(least, np.maximum(_LEAP_AT_END, 10 * np.median(np.abs(np.diff(levels)))))
    dips = np.minimum(-into, out_of) > least
    peaks = (np.minimum(into, -out_of) > np.maximum(least, 10 * np.maximum(abs(before), abs(after)))) & (
        np.bincount(run) == 1
    )
    peaks[1:] &= ~dips[:-1]  # a good row between two failed ones
    peaks[:-1] &= ~dips[1:]
    for place, leap, beside in ((0, out_of[0], after[0]), (-1, -into[-1], before[-1])):
        dips[place] = leap > max(_LEAP_AT_END, 100 * abs(beside))
        peaks[place] = -leap > max(10 * _SPIKE, 100 * abs(beside)) and not dips[1 if place == 0 else -2]
    return (dips | peaks)[run]
