"""Three neutrino masses, in eV, and the coordinates in which they are integrated."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from mobayes.core.errors import match_name

Ordering: TypeAlias = Literal["NO", "IO"]
ORDERINGS: tuple[Ordering, Ordering] = ("NO", "IO")

Array: TypeAlias = NDArray[np.float64]
Real: TypeAlias = Any  # a float from a sampler, or an array from the quadrature
Range: TypeAlias = tuple[float, float]
Window: TypeAlias = tuple[Range, Range]  # of dm21 and |dm31|
Mixing: TypeAlias = tuple[float, float]  # s12² and s13²

DEFAULT_MIXING: dict[Ordering, Mixing] = {"NO": (0.308, 0.02215), "IO": (0.308, 0.02231)}  # arXiv:2410.05380
# The large splitting that each convention means, under NO and under IO.
NAMED_SPLITTINGS = {
    "dm31": ("dm31", "dm31"),
    "dm32": ("dm32", "dm32"),
    "dmee": ("dmee", "dmee"),
    "nufit": ("dm31", "dm32"),
    "dm32-dm31": ("dm32", "dm31"),
}


@dataclass(slots=True)
class Masses:
    """What a likelihood sees: floats, or arrays that broadcast together. ``dm31`` is negative for IO."""

    ordering: Ordering
    m1: Real
    m2: Real
    m3: Real
    dm21: Real
    dm31: Real

    @property
    def total(self) -> Real:
        """Σ = m1 + m2 + m3."""
        return self.m1 + self.m2 + self.m3

    @property
    def lightest(self) -> Real:
        return self.m1 if self.ordering == "NO" else self.m3

    @property
    def floor(self) -> Real:
        """Σ at these splittings, if the lightest state were massless."""
        return sum_floor(self.ordering, self.dm21, abs(self.dm31))

    def beta_squared(self, mixing: Mixing) -> Real:
        """m_β² = Σ |U_ei|² mᵢ²."""
        first, second, third = electron_shares(mixing)
        return first * self.m1 * self.m1 + second * self.m2 * self.m2 + third * self.m3 * self.m3

    def beta_beta(self, mixing: Mixing, second_phase: Real, third_phase: Real) -> Real:
        """m_ββ = |Σ U_ei² mᵢ| for two Majorana phases."""
        first, second, third = self.decay_terms(mixing)
        return np.abs(first + second * np.exp(1j * second_phase) + third * np.exp(1j * third_phase))

    def beta_beta_range(self, mixing: Mixing) -> tuple[Real, Real]:
        """The least and the most that the phases allow."""
        sizes = np.array(self.decay_terms(mixing))
        return np.maximum(2 * sizes.max(axis=0) - sizes.sum(axis=0), 0), sizes.sum(axis=0)

    def decay_terms(self, mixing: Mixing) -> list[Real]:
        """|U_ei|² mᵢ: the sizes of the three terms of m_ββ."""
        return [share * mass for share, mass in zip(electron_shares(mixing), (self.m1, self.m2, self.m3), strict=True)]

    @classmethod
    def from_lightest(cls, ordering: Ordering, lightest: Real, dm21: Real, abs_dm31: Real) -> "Masses":
        squared = lightest * lightest
        if ordering == "NO":
            return cls(ordering, lightest, (squared + dm21) ** 0.5, (squared + abs_dm31) ** 0.5, dm21, abs_dm31)
        squared = squared + abs_dm31
        return cls(ordering, squared**0.5, (squared + dm21) ** 0.5, lightest, dm21, -abs_dm31)


def match_ordering(name: str) -> Ordering:
    return "NO" if match_name(name, ORDERINGS, "ordering") == "NO" else "IO"


def electron_shares(mixing: Mixing) -> tuple[float, float, float]:
    """|U_ei|²."""
    s12sq, s13sq = mixing
    return (1 - s12sq) * (1 - s13sq), s12sq * (1 - s13sq), s13sq


def gaps(ordering: Ordering, dm21: Real, abs_dm31: Real) -> tuple[Real, Real]:
    """m² − m_lightest² of the middle and the heaviest state."""
    return (dm21, abs_dm31) if ordering == "NO" else (abs_dm31, abs_dm31 + dm21)


def sum_floor(ordering: Ordering, dm21: Real, abs_dm31: Real) -> Real:
    """Σ when the lightest state is massless."""
    middle, heavy = gaps(ordering, dm21, abs_dm31)
    return middle**0.5 + heavy**0.5


def ln_lightest_at_sum(ordering: Ordering, total: Real, dm21: Array, abs_dm31: Array) -> Array:
    """The ln m_lightest that gives Σ = ``total``; −inf at or below the floor."""
    middle, heavy = gaps(ordering, dm21, abs_dm31)
    excess = np.maximum(total - sum_floor(ordering, dm21, abs_dm31), 0.0)
    lightest = np.minimum(excess, np.abs(total) / 3)
    for _ in range(6):  # Σ is convex with slope between 1 and 3, so Newton's method from above takes few steps
        second, third = np.sqrt(lightest**2 + middle), np.sqrt(lightest**2 + heavy)
        miss = lightest + lightest**2 * (1 / (second + middle**0.5) + 1 / (third + heavy**0.5)) - excess
        lightest = lightest - miss / (1 + lightest / second + lightest / third)
    with np.errstate(divide="ignore"):
        return np.log(lightest)


@dataclass
class Points:
    """Points in the integration coordinates (ln m_lightest, dm21, |dm31|)."""

    ordering: Ordering
    ln_lightest: Array
    dm21: Array
    abs_dm31: Array

    @cached_property
    def masses(self) -> Masses:
        return Masses.from_lightest(self.ordering, np.exp(self.ln_lightest), self.dm21, self.abs_dm31)

    @cached_property
    def ln_ratios(self) -> tuple[Array, Array]:
        """ln(m / m_lightest) of the middle and the heaviest state, exact for nearly equal masses too."""
        capped = np.maximum(self.ln_lightest, -300.0)  # keeps the exponential finite; the rest is added back
        inverse_square, rest = np.exp(-2 * capped), capped - self.ln_lightest
        middle, heavy = gaps(self.ordering, self.dm21, self.abs_dm31)
        return 0.5 * np.log1p(middle * inverse_square) + rest, 0.5 * np.log1p(heavy * inverse_square) + rest
