"""The rate of neutrinoless double-beta decay: 1/T = G g_A⁴ M² (m_ββ/m_e)²."""

import re
from dataclasses import dataclass

from mobayes.core.errors import InputError
from mobayes.physics.masses import Range, Real

AXIAL_COUPLING = 1.27
ELECTRON_MASS = 510998.95  # eV
MATRIX_ELEMENTS_IN_WORDS = {
    "range": "averaged over their range",
    "low": "at their low end",
    "high": "at their high end",
}


@dataclass(frozen=True)
class Isotope:
    """A nucleus, with its phase-space factor G in 1/yr and the range of its nuclear matrix element M.

    A ``quantile`` from 0 to 1 runs over that range, evenly in ln M. Masses are in eV and half-lives in years.
    """

    name: str
    phase_space: float
    matrix_elements: Range

    def matrix_element(self, quantile: Real) -> Real:
        low, high = self.matrix_elements
        return low * (high / low) ** quantile

    def rate(self, m_bb: Real, quantile: Real) -> Real:
        """1/T, which is 0 if there is no decay."""
        return self.phase_space * AXIAL_COUPLING**4 * (self.matrix_element(quantile) * m_bb / ELECTRON_MASS) ** 2

    def half_life(self, m_bb: Real, quantile: Real) -> Real:
        return 1 / self.rate(m_bb, quantile)

    def mass(self, half_life: Real, quantile: Real) -> Real:
        """The m_ββ that gives that half-life."""
        return (self.rate(1.0, quantile) * half_life) ** -0.5


# G is from arXiv:1209.5722. The ranges of M are those that give the collaborations' own intervals of m_ββ.
ISOTOPES = {
    "Ge76": Isotope("Ge76", 2.363e-15, (2.35, 6.34)),
    "Xe136": Isotope("Xe136", 14.58e-15, (1.11, 4.77)),
    "Te130": Isotope("Te130", 14.22e-15, (1.79, 6.41)),
    "Mo100": Isotope("Mo100", 15.92e-15, (3.90, 6.59)),
}


def isotope_name(text: str) -> str:
    """One spelling for each nucleus, whether or not it is among ``ISOTOPES``.

    >>> isotope_name("136Xe"), isotope_name("xe-136")
    ('Xe136', 'Xe136')
    """
    plain = re.sub(r"[\s_^-]", "", str(text)).translate(str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹", "0123456789"))
    found = re.fullmatch(r"([A-Za-z]{1,2})([0-9]{2,3})|([0-9]{2,3})([A-Za-z]{1,2})", plain)
    if found is None:
        raise InputError(
            f"Unknown isotope '{text}'. Write the element's symbol and the mass number, as in {', '.join(ISOTOPES)}."
        )
    return (found[1] or found[4]).capitalize() + (found[2] or found[3])
