"""The spectrum of a pressurised-water reactor, as Daya Bay's events measure it.

    antineutrinos per fission and MeV = predicted(E) × (1 + w(E)),

where the prediction is Huber's (arXiv:1106.0687) and Mueller's (arXiv:1101.2663) for Daya Bay's mean fuel, with the
additions for non-equilibrium and spent fuel. w is linear between its knots, and constant beyond them.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

from mobayes.experiments.reactor.detector import ENERGIES
from mobayes.experiments.series import read_series
from mobayes.physics.masses import Array

MEV_PER_JOULE = 6.241509074e12


@dataclass(frozen=True, eq=False)
class MeasuredFlux:
    energy_per_fission: float  # MeV
    energies: Array
    predicted: Array  # at those energies
    knots: Array
    w: Array  # at the knots
    covariance: Array  # of w

    def per_gigawatt_second(self) -> Array:
        """Antineutrinos per MeV at ``ENERGIES``."""
        return self._unweighted() * (1 + self.w @ hats(self.knots))

    def variations(self) -> Array:
        """[variation, energy]: independent changes of that, each by one standard deviation."""
        variances, directions = np.linalg.eigh(self.covariance)
        directions *= np.sign(directions[np.abs(directions).argmax(axis=0), np.arange(len(variances))])
        return np.asarray((directions * np.sqrt(variances)).T[::-1] @ hats(self.knots) * self._unweighted())

    def _unweighted(self) -> Array:
        return 1e9 * MEV_PER_JOULE / self.energy_per_fission * falling_spectrum(self.energies, self.predicted)


@cache
def measured_flux() -> MeasuredFlux:
    """As ``mobayes release daya-bay-2025 --series`` computes it."""
    series = read_series("daya-bay-2025")
    arrays = (np.array(series[name]) for name in ("energies", "predicted", "knots", "w", "covariance"))
    return MeasuredFlux(series["energy_per_fission"], *arrays)


def hats(knots: Array) -> Array:
    """[knot, energy]: w at ``ENERGIES``, if it is 1 at that knot and 0 at the others."""
    return np.array([np.interp(ENERGIES, knots, unit) for unit in np.eye(len(knots))])


def falling_spectrum(energies: Array, values: Array) -> Array:
    """A table at ``ENERGIES``, interpolated in its logarithm."""
    return np.exp(np.interp(ENERGIES, energies, np.log(values)))
