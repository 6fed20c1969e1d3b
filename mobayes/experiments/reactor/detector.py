"""What a detector counts for each antineutrino that reaches it.

    counts in bin i = ∫ dE fluence(E) · P(E) · Σ over the positron's angle of σ · share_i(deposit).

The deposit may first lose some energy to dead material. The scintillator's non-linearity then gives the visible energy,
which a Gaussian resolution smears. Energies are in MeV.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from mobayes.physics.inverse_beta_decay import THRESHOLD, positrons
from mobayes.physics.masses import Array

# The midpoint rule in ln E. Its steps of 0.3% are well below any resolution, and below the period of what that leaves.
_EDGES = np.geomspace(THRESHOLD, 12.0, 641)
ENERGIES = np.sqrt(_EDGES[1:] * _EDGES[:-1])
_POSITRONS = positrons(ENERGIES)
_CROSS_SECTIONS = _POSITRONS.cross_section * np.diff(_EDGES)  # σ dE, as [angle, energy]

Curve = Callable[[Array], Array]


class Leakage(NamedTuple):
    """``matrix[i, j]`` is the share of the deposits ``energies[j]`` of which the scintillator gets ``energies[i]``."""

    energies: Array  # evenly spaced
    matrix: Array


@dataclass(frozen=True, eq=False)
class Detector:
    edges: Array  # of the bins in visible energy
    nonlinearity: Curve  # the visible energy over the deposited one, against the deposited one
    resolution: Curve  # σ/E against the visible energy
    leakage: Leakage | None = None

    def response(self) -> Array:
        """[bin, energy]: the counts for one proton and a fluence of 1 per cm² and MeV at each of ``ENERGIES``."""
        if self.leakage is None:
            shares = self._shares(_POSITRONS.deposit.ravel())
        else:
            deposits, matrix = self.leakage
            tabulated = self._shares(deposits) @ matrix
            place = np.interp(_POSITRONS.deposit.ravel(), deposits, np.arange(len(deposits)))
            below = np.minimum(place.astype(int), len(deposits) - 2)
            shares = tabulated[:, below] * (below + 1 - place) + tabulated[:, below + 1] * (place - below)
        return np.einsum("bae,ae->be", shares.reshape(-1, *_CROSS_SECTIONS.shape), _CROSS_SECTIONS)

    def stretch(self, energies: Array) -> Array:
        """−d ln E/dx for the antineutrinos that one visible energy stands for, if that is scaled by 1 + x."""
        visible = self._visible(_POSITRONS.deposit.mean(axis=0))
        return np.interp(energies, ENERGIES, visible * np.gradient(np.log(ENERGIES), visible))

    def blur(self, energies: Array) -> Array:
        """The resolution as the variance of ln E, for antineutrinos of those energies."""
        visible = self._visible(np.interp(energies, ENERGIES, _POSITRONS.deposit.mean(axis=0)))
        return (self.stretch(energies) * self.resolution(visible)) ** 2

    def _visible(self, deposits: Array) -> Array:
        return deposits * self.nonlinearity(deposits)

    def _shares(self, deposits: Array) -> Array:
        """[bin, deposit]. Only the edges near a deposit need the error function."""
        visible = self._visible(deposits)
        pulls = (self.edges[:, None] - visible) / (visible * self.resolution(visible))
        below, is_near = (pulls > 0).astype(float), np.abs(pulls) < 7
        below[is_near] = ndtr(pulls[is_near])
        return np.diff(below, axis=0)


def resolution_from(a: float, b: float, c: float) -> Curve:
    """σ/E = √(a²/E + b² + c²/E²): photon statistics, a constant term, and dark noise."""
    return lambda energy: np.sqrt(a**2 / energy + b**2 + (c / energy) ** 2)
