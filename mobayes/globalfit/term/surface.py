"""A smooth ln L of two variables, tabulated on as many nodes as its measured interpolation error asks for."""

from collections.abc import Callable

import numpy as np
from scipy.interpolate import RectBivariateSpline, make_interp_spline

from mobayes.physics.masses import Array

OnGrid = Callable[[Array, Array], Array]  # values [x, y] at every pair of two axes' nodes

TOLERANCE = 2e-4  # of ln L, along each axis
FEWEST_NODES = 7
_DEGREE = 5
_RELEVANT = 10.0  # an error counts in full down to this far below the peak of ln L


class SplineSurface:
    """A quintic spline of ``log_l``. Beyond its axes it keeps the value at the edge.

    The error along an axis is how far a spline through every other node misses the nodes between. While that exceeds
    ``TOLERANCE``, the spacing of that axis is halved. The final spline has all the nodes, so ``error`` is a bound.

    Args:
        log_l: The function.
        axes: The first nodes, evenly spaced: an odd number on each axis, and at least ``FEWEST_NODES``.
        log_weight: What ``log_l`` will be added to, which moves the region that matters.
        most_nodes: Where the halving stops, whatever the error.
    """

    def __init__(self, log_l: OnGrid, axes: tuple[Array, Array], log_weight: OnGrid, most_nodes: int) -> None:
        self.axes = list(axes)
        values = log_l(*axes)
        while True:
            relevance = _relevance(values, log_weight(*self.axes))
            errors = [self._error_along(axis, values, relevance) for axis in (0, 1)]
            if max(errors) <= TOLERANCE or 2 * values.size > most_nodes:
                break
            values = self._halve(int(np.argmax(errors)), values, log_l)
        self.error = sum(errors)
        self._spline = RectBivariateSpline(*self.axes, values, kx=_DEGREE, ky=_DEGREE)

    def __call__(self, x: Array | float, y: Array | float) -> Array:
        return self._spline(x, y, grid=False)

    def peak(self) -> tuple[float, float]:
        return highest_point(self._spline, self.axes)

    def _error_along(self, axis: int, values: Array, relevance: Array) -> float:
        nodes, values, relevance = self.axes[axis], values.swapaxes(0, axis), relevance.swapaxes(0, axis)
        coarse = make_interp_spline(nodes[::2], values[::2], k=_DEGREE if len(nodes[::2]) > _DEGREE else 3)
        return float((np.abs(coarse(nodes[1::2]) - values[1::2]) * relevance[1::2]).max())

    def _halve(self, axis: int, values: Array, log_l: OnGrid) -> Array:
        """Add the midpoints of one axis, and return the values with theirs."""
        nodes, between = self.axes[axis], np.arange(1, len(self.axes[axis]))
        middles = (nodes[:-1] + nodes[1:]) / 2
        added = log_l(middles, self.axes[1]) if axis == 0 else log_l(self.axes[0], middles)
        self.axes[axis] = np.insert(nodes, between, middles)
        return np.insert(values, between, added, axis=axis)


def highest_point(spline: OnGrid, axes: list[Array]) -> tuple[float, float]:
    """Where a surface is largest. The peak of a precise experiment is far narrower than the spacing of the nodes."""
    grids = [np.linspace(axis[0], axis[-1], min(16 * len(axis), 2000)) for axis in axes]
    for _ in range(4):
        values = spline(*grids)
        best = np.unravel_index(values.argmax(), values.shape)
        x, y = (float(grid[index]) for grid, index in zip(grids, best, strict=True))
        around = [grid[max(index - 4, 0) : index + 5] for grid, index in zip(grids, best, strict=True)]
        grids = [np.linspace(each[0], each[-1], 65) for each in around]
    return x, y


def _relevance(values: Array, log_weight: Array) -> Array:
    """1 near the peak of ln L, alone or weighted, and then the inverse square of the depth below it.

    That falls far more slowly than the posterior does, so a peak between two low nodes is still resolved.
    """
    weighted = values + log_weight
    depth = np.minimum(values.max() - values, weighted.max() - weighted)
    return np.maximum(depth / _RELEVANT, 1.0) ** -2
