"""A probability at every energy, from its values at a few.

The amplitude exp(−iHL), with H = A/E + V, is a sum of waves in 1/E, none faster than the largest splitting allows. So P
at a few Chebyshev nodes in 1/E gives it at all energies, and the integral over each bin becomes a small matrix.
"""

import math
from functools import cached_property

import numpy as np
from numpy.polynomial.chebyshev import chebpts1, chebvander

from mobayes.physics.masses import Array, Real
from mobayes.physics.oscillation import PHASE

_NUMBERS_AT_ONCE = 2_000_000


def largest_phase(baseline: float, largest_dm32: float) -> float:
    """Δm² L / 4E at 1 GeV, for the largest of the three splittings."""
    return PHASE * baseline * (largest_dm32 + 2e-4)


class EnergyNodes:
    """Chebyshev nodes from ``lowest`` to ``highest`` GeV, for oscillations of at most ``phase`` radians at 1 GeV."""

    def __init__(self, lowest: float, highest: float, phase: float) -> None:
        self._middle, self._half = (1 / lowest + 1 / highest) / 2, (1 / lowest - 1 / highest) / 2
        self._nodes = -chebpts1(self.needed(lowest, highest, phase))
        self.energies = 1 / (self._middle + self._half * self._nodes)  # rising

    @staticmethod
    def needed(lowest: float, highest: float, phase: float) -> int:
        """How many there are. P holds cos(radians · x) on [−1, 1], whose series falls fast past that degree."""
        radians = phase * (1 / lowest - 1 / highest)
        return math.ceil(radians + 6 * math.cbrt(radians)) + 6

    def weights(self, response: Array, energies: Array) -> Array:
        """The matrix [bin, node] that gives ``response`` [bin, energy] @ P(``energies``) from P at the nodes."""
        pieces = np.array_split(np.arange(energies.size), 1 + energies.size * len(self._nodes) // _NUMBERS_AT_ONCE)
        return self.from_moments(sum(response[:, piece] @ self.polynomials(energies[piece]) for piece in pieces))

    def polynomials(self, energies: Array) -> Array:
        """Chebyshev's, as [energy, degree]."""
        return np.asarray(chebvander((1 / energies - self._middle) / self._half, len(self._nodes) - 1))

    def from_moments(self, moments: Real) -> Array:
        """The weights [bin, node], from the response to each of the :meth:`polynomials`."""
        return np.asarray(moments @ self._to_series)

    @cached_property
    def _to_series(self) -> Array:
        return np.asarray(np.linalg.inv(chebvander(self._nodes, len(self._nodes) - 1)), dtype=float)
