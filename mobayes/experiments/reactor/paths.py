"""Reactor cores whose antineutrinos share one set of oscillation probabilities.

In vacuum P depends on L/E alone, so a core at L is the same as one at L₀ whose energies are E L₀/L. Matter adds a phase
of 2.4e-4 radians for each kilometre, so baselines that differ by 2 km or less share their probabilities to 1e-4.
"""

import math
from collections.abc import Iterable

import numpy as np

from mobayes.experiments.rates.design import Beam, Component
from mobayes.experiments.rates.interpolation import EnergyNodes, largest_phase
from mobayes.experiments.reactor.detector import ENERGIES
from mobayes.physics.masses import Array
from mobayes.physics.oscillation import PHASE, POTENTIAL, reactor_survival

MEV = 1e-3  # in GeV
_ELECTRON_FRACTION = 0.5


class SharedPath:
    """Cores at some ``baselines`` in km, through rock of that ``density``.

    Args:
        baselines, density: As above.
        largest_dm32: The size up to which the probabilities hold. With None, its oscillation is averaged out.
    """

    def __init__(self, baselines: Iterable[float], density: float, largest_dm32: float | None) -> None:
        lengths = np.array(list(baselines))
        self._length, self._density, self._is_averaged = float(lengths.mean()), density, largest_dm32 is None
        lowest, highest = self._energies(lengths.max())[0], self._energies(lengths.min())[-1]
        self._nodes = EnergyNodes(lowest, highest, largest_phase(self._length, largest_dm32 or 0.0))
        self._polynomials: dict[float, Array] = {}

    @property
    def energies(self) -> Array:
        """Of its beam, in MeV."""
        return self._nodes.energies / MEV

    def beam(self) -> Beam:
        layer = np.array([self._length]), np.array([self._density])
        potential = POTENTIAL * _ELECTRON_FRACTION
        return Beam(self._nodes.energies, *layer, potential, is_reactor=True, is_averaged=self._is_averaged)

    def component(self, beam: int, response: Array, fluences: Iterable[tuple[float, Array]]) -> Component:
        """From a detector's ``response``, and each core's baseline with its fluence times the protons, as [energy]."""
        weighted = sum(fluence[:, None] * self._polynomials_at(baseline) for baseline, fluence in fluences)
        return Component(beam, 0, 0, True, self._nodes.from_moments(response @ weighted))

    def survival(self, baseline: float, s12sq: float, s13sq: float, dm21: float, dm31: float) -> Array:
        """P at ``ENERGIES``."""
        energies = MEV * ENERGIES
        potential = -POTENTIAL * _ELECTRON_FRACTION * self._density * energies
        return reactor_survival(s12sq, s13sq, dm21, dm31, potential, PHASE * baseline / energies)

    def _energies(self, baseline: float) -> Array:
        return MEV * ENERGIES * self._length / baseline

    def _polynomials_at(self, baseline: float) -> Array:
        if baseline not in self._polynomials:
            self._polynomials[baseline] = self._nodes.polynomials(self._energies(baseline))
        return self._polynomials[baseline]


def per_area(baseline: float) -> float:
    """1/4πL² in cm⁻², for L in km."""
    return 1 / (4 * math.pi * (1e5 * baseline) ** 2)


def relative(change: Array, counts: Array) -> Array:
    """A change of counts as a pull's slope. A bin that expects nothing has none."""
    return np.divide(
        change, counts, out=np.zeros(np.broadcast(change, counts).shape), where=counts > 1e-9 * counts.max()
    )
