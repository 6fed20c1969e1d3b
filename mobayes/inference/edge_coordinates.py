"""Coordinates for the two splittings in which a prior's edge is a straight line, and infinitely far away.

A prior that caps the heaviest mass, or Σ, leaves no room for the lightest mass once a measure Q of the splittings
reaches some Q_max. Q is m_heavy² − m_lightest² in the first case, and the square of the floor of Σ in the second. The
integral over the lightest mass falls to zero there, like a power or a logarithm of the room that is left. It has the
same kind of singularity where two masses meet. Its logarithm is smooth in

    shape = ln(dm21 / the other step in m²),    size = −ln(1/Q − 1/Q_max).

Without a cap, Q is the square of the floor, so that whatever happens at one value of Σ happens at one size.
"""

import math
from dataclasses import dataclass

import numpy as np

from mobayes.physics.masses import Array, Ordering, Real, Window, gaps, sum_floor
from mobayes.priors import Prior

_LEAST_ROOM = 1e-11  # 1 − Q/Q_max, below which rounding would show and no weight is left
_NEAR = 3.0  # a cap on the heaviest mass sets the size if Q_max is below this multiple of the window's largest Q


@dataclass(frozen=True)
class EdgeCoordinates:
    ordering: Ordering
    by_floor: bool  # whether Q is the square of the floor of Σ
    largest: float  # Q_max, in eV²; it may be infinite

    @classmethod
    def of(cls, prior: Prior, ordering: Ordering, window: Window) -> "EdgeCoordinates":
        heavy_gap = prior.largest_gap()
        if heavy_gap < _NEAR * gaps(ordering, window[0][1], window[1][1])[1]:
            return cls(ordering, False, heavy_gap)
        return cls(ordering, True, prior.largest_sum() ** 2)

    @property
    def last_size(self) -> float:
        """The size that stands for the cap."""
        return math.log(self.largest / _LEAST_ROOM)

    def coordinates(self, dm21: Real, abs_dm31: Real) -> tuple[Array, Array]:
        """The shape and the size. They are +inf where NO has dm21 ≥ |dm31|, and beyond the cap."""
        other_step = abs_dm31 - dm21 if self.ordering == "NO" else abs_dm31
        with np.errstate(divide="ignore"):
            return np.log(dm21 / np.maximum(other_step, 0.0)), self._size(self._q(dm21, abs_dm31))

    def splittings(self, shape: Array, size: Array) -> tuple[Array, Array]:
        """dm21 and |dm31|."""
        dm21 = np.exp(shape)
        abs_dm31 = 1 + dm21 if self.ordering == "NO" else np.ones_like(dm21)
        scale = self._q_at(size) / self._q(dm21, abs_dm31)
        return scale * dm21, scale * abs_dm31

    def abs_dm31_at_shape(self, dm21: Array, shape: Real) -> Array:
        """The |dm31| that gives that shape."""
        return np.asarray(dm21 * (np.exp(-shape) + (self.ordering == "NO")))

    def abs_dm31_at_size(self, dm21: Array, size: Real) -> Array:
        """The |dm31| that gives that size, or 0 if even that gives more."""
        q = self._q_at(size)
        if not self.by_floor:
            return np.maximum(q - (np.zeros_like(dm21) if self.ordering == "NO" else dm21), 0.0)
        root = np.sqrt(q) - np.sqrt(dm21) if self.ordering == "NO" else (q - dm21) / (2 * np.sqrt(q))
        return np.asarray(np.maximum(root, 0.0) ** 2)

    def sizes_at_floors(self, sums: Array) -> Array:
        """The sizes at which the floor of Σ has those values. There are none if Q is not its square."""
        return self._size(sums[sums > 0] ** 2) if self.by_floor else np.empty(0)

    def _q(self, dm21: Real, abs_dm31: Real) -> Real:
        if self.by_floor:
            return sum_floor(self.ordering, dm21, abs_dm31) ** 2
        return gaps(self.ordering, dm21, abs_dm31)[1]

    def _size(self, q: Real) -> Array:
        with np.errstate(divide="ignore"):
            return np.asarray(-np.log(np.maximum(1 / q - 1 / self.largest, 0.0)))

    def _q_at(self, size: Real) -> Real:
        return 1 / (np.exp(-size) + 1 / self.largest)
