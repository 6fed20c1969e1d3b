"""The state of nature that a forecast assumes."""

from dataclasses import dataclass

from mobayes.physics.masses import Masses, Mixing


@dataclass(frozen=True)
class TrueValues:
    """What a future measurement is centred on. Masses are in eV.

    ``matrix_elements`` is the place of the true ln M in each isotope's range, from 0 (low) to 1 (high). δCP, in
    radians, and s23² are known only to a forecast with a beam's spectra.
    """

    masses: Masses
    mixing: Mixing
    m_betabeta: float
    matrix_elements: float
    delta: float | None = None
    s23sq: float | None = None
