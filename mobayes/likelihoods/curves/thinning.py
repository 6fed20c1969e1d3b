"""A long table whose rows scatter, as a minimiser's do, reduced to fewer rows with less noise.

A curve through every row would follow the noise, and no integral of it would converge. So a parabola is fitted to each
stretch of rows, and stands in for them at its middle. A stretch that a parabola does not describe is halved, down to
the rows themselves, which keeps steps and narrow peaks.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.polynomial import legendre

from mobayes.physics.masses import Array

_STRETCHES = 40
_FEWEST_ROWS = 8  # of a stretch
_QUIET = 1e-4  # scatter of ln L that needs no thinning
_MEDIAN_OF_SIZES = 0.6745  # of a unit Gaussian's
_HIGHER_DEGREE = 5
_MISFIT = 20.0  # the χ² that three more coefficients may gain by chance
_OUTLIER = 7.0  # standard deviations


class CurveRows(NamedTuple):
    x: Array
    log_l: Array
    noise: Array  # the standard error of each ln L that comes from a fit, and otherwise 0


def thinned(x: Array, log_l: Array) -> CurveRows:
    """The rows themselves, unless they are many and noisy. ``x`` increases."""
    if len(x) < _STRETCHES * _FEWEST_ROWS or _scatter(x, log_l) < _QUIET:
        return CurveRows(x, log_l, np.zeros_like(x))
    parts: list[CurveRows] = []
    for rows in np.array_split(np.arange(len(x)), _STRETCHES):
        parts += _representative_rows(x, log_l, int(rows[0]), int(rows[-1]) + 1)
    return CurveRows(*(np.concatenate(column) for column in zip(*parts, strict=True)))


def _scatter(x: Array, log_l: Array) -> float:
    """The noise of one row, from each four rows' distance from a parabola. The median ignores a step."""
    places = np.lib.stride_tricks.sliding_window_view(x, 4)
    gaps = places[:, :, None] - places[:, None, :] + np.eye(4)
    weights = 1 / gaps.prod(axis=2)  # of the third divided difference
    misses = (weights * np.lib.stride_tricks.sliding_window_view(log_l, 4)).sum(axis=1)
    return float(np.median(np.abs(misses) / np.linalg.norm(weights, axis=1))) / _MEDIAN_OF_SIZES


def _representative_rows(x: Array, log_l: Array, start: int, stop: int) -> list[CurveRows]:
    """The row that stands for a stretch, with one for an end of the table that it holds; or those of its halves."""
    own = slice(start, stop)
    if stop - start < _FEWEST_ROWS:
        return [CurveRows(x[own], log_l[own], np.zeros(stop - start))]
    margin = (stop - start) // 4  # so that a step between two stretches is seen from both
    around = slice(max(start - margin, 0), stop + margin)
    if not _is_parabola(x[around], log_l[around]):
        middle = (start + stop) // 2
        return _representative_rows(x, log_l, start, middle) + _representative_rows(x, log_l, middle, stop)
    first, last = x[start], x[stop - 1]
    centre, half = (first + last) / 2, (last - first) / 2
    places = np.unique([centre, *(end for end in (x[0], x[-1]) if end in (first, last))])
    design = legendre.legvander((x[own] - centre) / half, 2)
    to_coefficients = np.linalg.pinv(design)
    residuals = log_l[own] - design @ (to_coefficients @ log_l[own])
    response = legendre.legvander((places - centre) / half, 2) @ to_coefficients  # [place, row]
    sd = math.sqrt(residuals @ residuals / (stop - start - 3))
    return [CurveRows(places, response @ log_l[own], sd * np.linalg.norm(response, axis=1))]


def _is_parabola(x: Array, log_l: Array) -> bool:
    """Whether a higher degree would gain no more than noise explains, and no row stands out."""
    basis, _ = np.linalg.qr(legendre.legvander(2 * (x - x[0]) / (x[-1] - x[0]) - 1, _HIGHER_DEGREE))
    amplitudes = basis.T @ log_l
    residuals = log_l - basis[:, :3] @ amplitudes[:3]
    # The estimate from a few rows can be low by chance, and one from rounded rows can be zero.
    scatter = max(_scatter(x, log_l) * (1 + 3 / math.sqrt(len(x))), _QUIET)
    gain = amplitudes[3:] @ amplitudes[3:] / scatter**2
    return bool(gain < _MISFIT and np.abs(residuals).max() < _OUTLIER * scatter)
