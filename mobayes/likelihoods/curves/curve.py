"""A piecewise cubic that is quick for one number and for arrays."""

import hashlib
from bisect import bisect_right
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from mobayes.core.errors import within
from mobayes.physics.masses import Array, Real


class Parabola(NamedTuple):
    """slope · t − curvature · t²/2, where t ≥ 0 is the distance outward from an end of a curve."""

    slope: float
    curvature: float

    def __call__(self, distance: Real) -> Real:
        return distance * (self.slope - self.curvature * distance / 2)


class HermiteCurve:
    """A cubic between each pair of knots, with the given values and slopes.

    Beyond the outer knots it follows ``below`` and ``above``, or its own tangents if those are not given.
    """

    def __init__(
        self, knots: Array, values: Array, slopes: Array, below: Parabola | None = None, above: Parabola | None = None
    ) -> None:
        below = below or Parabola(-slopes[0], 0.0)
        above = above or Parabola(slopes[-1], 0.0)
        step, secant = np.diff(knots), np.diff(values) / np.diff(knots)
        square = (3 * secant - 2 * slopes[:-1] - slopes[1:]) / step
        cube = (slopes[:-1] + slopes[1:] - 2 * secant) / step**2
        # A column for each piece: where it starts, and its four coefficients.
        first = [knots[0], values[0], -below.slope, -below.curvature / 2, 0.0]
        last = [knots[-1], values[-1], above.slope, -above.curvature / 2, 0.0]
        self.knots, self.values, self.slopes = knots, values, slopes
        self._pieces = np.column_stack([first, [knots[:-1], values[:-1], slopes[:-1], square, cube], last])
        self._lists = knots.tolist(), self._pieces.T.tolist()

    def __call__(self, x: Real) -> Real:
        if isinstance(x, float):  # a sampler's path, without NumPy's overhead
            start, a, b, c, d = self._lists[1][bisect_right(self._lists[0], x)]
        else:
            start, a, b, c, d = self._pieces[:, np.searchsorted(self.knots, x, side="right")]
        t = x - start
        return a + t * (b + t * (c + t * d))

    def minus(self, other: "HermiteCurve") -> Callable[[Array], Array]:
        return lambda x: self(x) - other(x)

    def derivative(self, x: Array) -> Array:
        start, _, b, c, d = self._pieces[:, np.searchsorted(self.knots, x, side="right")]
        t = x - start
        return b + t * (2 * c + 3 * t * d)


def checked_scale(scale: float | None) -> float | None:
    """A user's factor from a column to Σ in eV, if one was given."""
    return None if scale is None else within(scale, "The scale of Σ", 1e-9, 1e9)


def digest(*arrays: Any) -> str:
    hashed = hashlib.sha256()
    for array in arrays:
        hashed.update(np.ascontiguousarray(array, dtype="<f8").data)
    return hashed.hexdigest()
