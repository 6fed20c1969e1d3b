"""The bounds of a fit whose χ² has kinks.

A GLoBES energy shift interpolates linearly between bins. That gives χ² a kink where the shift is zero, and a slight one
wherever it moves a bin by a whole number of bins. A kink acts as a wall, and a descent that is pressed against one
crosses it to feel the slope on the other side.
"""

from dataclasses import dataclass

import numpy as np

from mobayes.experiments.parameters import Indices, Mask
from mobayes.globalfit.minimiser import Box
from mobayes.physics.masses import Array

BESIDE_KINK = 1e-13  # a shift stays this far from a kink, so that it is clear which side's slope holds
_TOUCHING = 1e-14  # the distance from a wall that rounding can leave


@dataclass(frozen=True)
class KinkedBox(Box):
    kinks: dict[int, Array]  # for the place of each energy shift: its kinks, in order

    is_smooth = False

    def walls(self, descents: Indices, points: Array, cautious: Mask) -> tuple[Array, Array]:
        """The kink at zero always binds. The others bind where they touch, or after a step has failed."""
        low, high = np.tile(self.low, (len(points), 1)), np.tile(self.high, (len(points), 1))
        for place, kinks in self.kinks.items():
            shift, edges = points[:, place], np.concatenate([[-np.inf], kinks, [np.inf]])
            interval = np.searchsorted(edges, shift)
            below, above = edges[interval - 1] + BESIDE_KINK, edges[interval] - BESIDE_KINK
            below = np.where(cautious | (shift - below < _TOUCHING), below, np.where(shift > 0, BESIDE_KINK, -np.inf))
            above = np.where(cautious | (above - shift < _TOUCHING), above, np.where(shift < 0, -BESIDE_KINK, np.inf))
            low[:, place], high[:, place] = np.maximum(below, self.low[place]), np.minimum(above, self.high[place])
        return low, high

    def crossings(self, points: Array, gradient: Array, low: Array, high: Array) -> Array:
        downwards = (gradient > 0) & (points - low < _TOUCHING) & (low > self.low)
        upwards = (gradient < 0) & (high - points < _TOUCHING) & (high < self.high)
        return 2 * BESIDE_KINK * (upwards.astype(float) - downwards)
