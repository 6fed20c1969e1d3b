"""Finding fine structure in values on an even grid: what a smooth curve through their neighbours would not give."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from mobayes.physics.masses import Array

_ORDER = 8  # of the finite difference
_CENTRAL_WEIGHT = 70  # of that difference, which makes a lone spike read as its own height
_ROUNDING = 1e-6  # relative; single precision stays below it
_OF_CURVATURE = 1e-3  # of the second difference; a steep but smooth function stays below it
_ONE_WAY = 0.02  # a step comes back by less than this share of its slope


def rough_runs(values: Array, wanted: NDArray[np.bool_], smallest: float) -> Iterator[tuple[int, slice]]:
    """The row and the columns of each stretch with structure higher than ``smallest``.

    A stretch must touch a node at which ``wanted`` is true. NaN marks a node that is not to be looked at.
    """
    if values.shape[1] <= _ORDER:
        return
    half, second = _ORDER // 2, np.diff(values, 2)
    height = np.abs(np.diff(second, _ORDER - 2)) / _CENTRAL_WEIGHT
    if not (height > smallest).any():
        return
    allowed = _ROUNDING * np.abs(values[:, half:-half]) + _OF_CURVATURE * np.abs(second[:, half - 1 : 1 - half])
    rough = height > smallest + allowed
    rough[rough] = sliding_window_view(wanted, _ORDER + 1, axis=1)[rough].any(axis=1)
    rows, ends = np.nonzero(np.diff(rough, prepend=False, append=False))
    for row, first, after in zip(rows[::2], ends[::2], ends[1::2], strict=True):
        yield int(row), slice(int(first), int(after) + _ORDER)


def comes_back(values: Array) -> bool:
    """Whether a stretch holds a peak or a dip, and not just a step or a kink.

    Once the curvature of the base is taken off, its slope then goes both above and below the slopes at its ends.
    """
    slope = np.diff(values)
    slope = slope - (slope[1] - slope[0] + slope[-1] - slope[-2]) / 2 * np.arange(len(slope))
    above, below = slope.max() - max(slope[0], slope[-1]), min(slope[0], slope[-1]) - slope.min()
    return bool(min(above, below) > _ONE_WAY * max(above, below))


class Extent(NamedTuple):
    top: int  # the node furthest from the chord between the ends
    nodes: int  # the number that are at least half as far


def extent(values: Array) -> Extent:
    """Where a stretch's peak or dip lies, and how wide it is."""
    distance = np.abs(values - np.linspace(values[0], values[-1], len(values)))
    return Extent(int(distance.argmax()), int((distance >= distance.max() / 2).sum()))
