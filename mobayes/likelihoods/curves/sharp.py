"""Steps and narrow bumps that a spline would smooth away, and a quick estimate of what each would gain in a fit."""

from typing import Literal, NamedTuple

import numpy as np

from mobayes.likelihoods.curves.curve import HermiteCurve
from mobayes.likelihoods.curves.histogram import Histogram
from mobayes.physics.masses import Array

_HALF_WIDTHS = (2, 6, 18, 54)  # in nodes of the histogram
_FEWEST = 5.0  # effective samples that a feature must be expected to hold, and to leave outside it


class SharpEdge(NamedTuple):
    """A rise from 0 to 1, or a rise and a fall, around a node of the histogram."""

    kind: Literal["step", "bump"]
    centre: int
    half_width: int


class CandidateEdges:
    """Every feature that a search tries on one histogram."""

    def __init__(self, histogram: Histogram) -> None:
        self._histogram, grid = histogram, histogram.grid
        kinds: tuple[Literal["step", "bump"], ...] = ("step", "bump")
        every = (
            SharpEdge(kind, centre, half)
            for kind in kinds
            for half in _HALF_WIDTHS
            for centre in range(half, len(grid) - half, max(half // 2, 2))
        )
        self.all = [feature for feature in every if self._allowed(feature)]
        centres, halves = np.array([each[1:] for each in self.all], dtype=int).reshape(-1, 2).T
        start, middle, stop = (grid[index, None] for index in (centres - halves, centres, centres + halves))
        is_step = np.array([feature.kind == "step" for feature in self.all], dtype=bool)[:, None]
        rising = (grid - start) / (np.where(is_step, stop, middle) - start)
        falling = np.where(is_step, 1.0, (stop - grid) / (stop - middle))
        t = np.clip(np.minimum(rising, falling), 0, 1)
        self._values = t * t * (3 - 2 * t)  # [feature, node]

    def _allowed(self, feature: SharpEdge) -> bool:
        """Inside the grid, and wide enough not to follow the rounding of the samples."""
        grid = self._histogram.grid
        start, stop = feature.centre - feature.half_width, feature.centre + feature.half_width
        if feature.half_width < 1 or start < 0 or stop >= len(grid):
            return False
        return bool(grid[stop] - grid[start] > 6 * self._histogram.resolution)

    def curve(self, feature: SharpEdge) -> HermiteCurve:
        start, stop = feature.centre - feature.half_width, feature.centre + feature.half_width
        if feature.kind == "step":
            return HermiteCurve(self._histogram.grid[[start, stop]], np.array([0.0, 1.0]), np.zeros(2))
        return HermiteCurve(self._histogram.grid[[start, feature.centre, stop]], np.array([0.0, 1.0, 0.0]), np.zeros(3))

    def near(self, feature: SharpEdge) -> list[SharpEdge]:
        """The feature moved either way, halved and doubled."""
        kind, centre, half = feature
        move = max(half // 3, 1)
        others = [(centre - move, half), (centre + move, half), (centre, half // 2), (centre, 2 * half)]
        return [other for other in (SharpEdge(kind, *each) for each in others) if self._allowed(other)]

    def gains(self, design: Array, inverse_hessian: Array, fitted: Array) -> Array:
        """Rao's score test: the ln L that each feature would add to a fit, N (observed − fitted)² / (2 variance).

        The variance is that of the part of the feature which the fit's own basis, ``design``, cannot follow.
        """
        histogram, values = self._histogram, self._values
        mean = values @ fitted
        overlap = values @ (design * fitted[:, None])
        variance = values**2 @ fitted - mean**2 - ((overlap @ inverse_hessian) * overlap).sum(axis=1)
        gain = histogram.effective * (values @ histogram.shares - mean) ** 2 / (2 * np.maximum(variance, 1e-12))
        return np.where(histogram.effective * np.minimum(mean, 1 - mean) > _FEWEST, gain, 0.0)
