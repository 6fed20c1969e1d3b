"""The cross section of anti-νe + p → e⁺ + n, to first order in 1/M (Vogel and Beacom, arXiv:hep-ph/9903554).

Energies are in MeV. The constants are those of the Particle Data Group's 2024 review, and of Daya Bay's release.
"""

import math
from typing import NamedTuple

import numpy as np

from mobayes.physics.masses import Array

_ELECTRON, _PROTON, _NEUTRON = 0.51099895, 938.27208816, 939.5654205
THRESHOLD = ((_NEUTRON + _ELECTRON) ** 2 - _PROTON**2) / (2 * _PROTON)
_VECTOR, _AXIAL, _WEAK_MAGNETISM = 1.0, 1.2701, 3.706  # the paper's f, g and f₂
_NEUTRON_LIFETIME, _PHASE_SPACE = 878.4, 1.71465  # seconds, and the paper's f^R
_HBAR, _HBAR_C = 6.582119569e-22, 1.973269804e-11  # MeV s, and MeV cm
_ANGLES = 3  # Gauss-Legendre nodes in the cosine of the positron's angle


class Positrons(NamedTuple):
    """Each field is [angle, antineutrino energy]."""

    deposit: Array  # the positron's energy, with that of the electron that it annihilates with
    cross_section: Array  # in cm², of that node in the angle. Their sum is the total


def positrons(energies: Array) -> Positrons:
    """Equations 13 to 15 of the paper, for antineutrinos of those energies above ``THRESHOLD``."""
    f, g, gap, nucleon = _VECTOR, _AXIAL, _NEUTRON - _PROTON, (_NEUTRON + _PROTON) / 2
    cosine, weight = (each[:, None] for each in np.polynomial.legendre.leggauss(_ANGLES))

    energy0 = energies - gap
    momentum0 = np.sqrt(energy0**2 - _ELECTRON**2)
    speed0 = momentum0 / energy0
    energy1 = energy0 * (1 - energies / nucleon * (1 - speed0 * cosine)) - (gap**2 - _ELECTRON**2) / (2 * nucleon)
    momentum1 = np.sqrt(np.maximum(energy1**2 - _ELECTRON**2, 0))

    recoil = (energy0 + gap) * (1 - cosine / speed0) - gap
    gamma = (
        2 * (f + _WEAK_MAGNETISM) * g * ((2 * energy0 + gap) * (1 - speed0 * cosine) - _ELECTRON**2 / energy0)
        + (f**2 + g**2) * (gap * (1 + speed0 * cosine) + _ELECTRON**2 / energy0)
        + (f**2 + 3 * g**2 + (f**2 - g**2) * speed0 * cosine) * recoil
    )
    leading = ((f**2 + 3 * g**2) * energy1 + (f**2 - g**2) * momentum1 * cosine) * momentum1
    sigma0 = 2 * math.pi**2 * _HBAR * _HBAR_C**2 / (_ELECTRON**5 * _PHASE_SPACE * _NEUTRON_LIFETIME * (f**2 + 3 * g**2))
    by_angle = sigma0 / 2 * (leading - gamma / nucleon * energy0 * momentum0)
    return Positrons(energy1 + _ELECTRON, weight * np.maximum(by_angle, 0))
