"""The bounds of a fit whose χ² has kinks.

A GLoBES energy shift interpolates linearly between bins. That gives χ² a kink where the shift is zero, and a slight one
wherever it moves a bin by a whole number of bins. A kink acts as a wall, and a descent that is pressed against one
crosses it to feel the slope on the other side.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mobayes.experiments.parameters import Indices, Mask
from mobayes.globalfit.minimiser import Box
from mobayes.physics.masses import Array

BESIDE_KINK = 1e-13  # a shift stays this far from a kink, so that it is clear which side's slope holds
LARGEST_SHIFT = 0.9  # that is scanned or integrated over, however wide its prior
KINK_GAIN = 20.0  # the most that moving to another minimum along the shifts is taken to lower χ²
_TOUCHING = 1e-14  # the distance from a wall that rounding can leave


@dataclass(frozen=True)
class KinkedBox(Box):
    kinks: dict[int, Array]  # for the place of each energy shift: its kinks, in order

    is_smooth = False

    def walls(self, descents: Indices, points: Array, cautious: Mask) -> tuple[Array, Array]:
        """The kink at zero always binds. The others bind where they touch, or after a step has failed."""
        low, high = np.tile(self.low, (len(points), 1)), np.tile(self.high, (len(points), 1))
        places, edges = list(self.kinks), self._edges
        shift = points[:, places]
        interval = np.column_stack([row.searchsorted(own) for row, own in zip(edges, shift.T, strict=True)])
        below = edges[np.arange(len(places)), interval - 1] + BESIDE_KINK
        above = edges[np.arange(len(places)), interval] - BESIDE_KINK
        binds_below, binds_above = (cautious[:, None] | (gap < _TOUCHING) for gap in (shift - below, above - shift))
        below = np.where(binds_below, below, np.where(shift > 0, BESIDE_KINK, -np.inf))
        above = np.where(binds_above, above, np.where(shift < 0, -BESIDE_KINK, np.inf))
        low[:, places], high[:, places] = np.maximum(below, self.low[places]), np.minimum(above, self.high[places])
        return low, high

    def crossings(self, points: Array, gradient: Array, low: Array, high: Array) -> Array:
        downwards = (gradient > 0) & (points - low < _TOUCHING) & (low > self.low)
        upwards = (gradient < 0) & (high - points < _TOUCHING) & (high < self.high)
        return 2 * BESIDE_KINK * (upwards.astype(float) - downwards)

    @cached_property
    def _edges(self) -> Array:
        """[shift, edge]: the kinks between −inf and as many inf as fill the row."""
        edges = np.full((len(self.kinks), 2 + max(map(len, self.kinks.values()))), np.inf)
        for row, kinks in zip(edges, self.kinks.values(), strict=True):
            row[0], row[1 : 1 + len(kinks)] = -np.inf, kinks
        return edges
