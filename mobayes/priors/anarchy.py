"""The masses as singular values of a random matrix M with density ∝ exp(−Tr M†M / 2μ²), after arXiv:1711.08434.

With λ = m²/2μ² and Δ = ∏|λᵢ − λⱼ|, the sorted λ have the density c Δ^β exp(−Σλ). μ is log-uniform.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy.special import betaincinv, gammainc, gammaincinv

from mobayes.physics.masses import Array, Masses, Ordering, Points, Range, Real, gaps
from mobayes.priors.base import Prior
from mobayes.priors.hierarchical import assign, wrapped

_TYPICAL_GAP = 2.5e-3  # eV²: puts the posterior mid-cube; any value gives the same prior


@dataclass(frozen=True)
class DiracAnarchy(Prior):
    name = "anarchy-dirac"
    source = "arXiv:1711.08434"
    description = "singular values of a random complex matrix; no double-beta decay"
    parameters: ClassVar = {"mu": r"\mu"} | {f"m_{s}": rf"m_\mathrm{{{s}}}" for s in ("light", "mid", "heavy")}
    majorana_probability = 0.0
    beta: ClassVar[int] = 2
    normalisation: ClassVar[float] = 1 / 4  # c

    mu_range: Range = (5e-4, 0.3)

    def from_cube(self, cube: Sequence[float]) -> list[float]:
        """With the steps u = λ₂ − λ₁ and v = λ₃ − λ₂, three independent numbers fix the λ.

        3λ₁ is exponential, g = 2u + v is Gamma(3β + 2), and (v/g)² is Beta((β + 1)/2, β + 1).
        """
        inside = [min(max(each, 1e-16), 1 - 1e-16) for each in cube]
        light = -math.log1p(-inside[1]) / 3
        total = float(gammaincinv(3 * self.beta + 2, inside[2]))
        upper_step = total * math.sqrt(betaincinv((self.beta + 1) / 2, self.beta + 1, inside[3]))
        lower_step = (total - upper_step) / 2
        mu = wrapped(cube[0], 0.5 * math.log(_TYPICAL_GAP / (2 * (lower_step + upper_step))), self.mu_range)
        return [mu, *(mu * math.sqrt(2 * (light + step)) for step in (0.0, lower_step, lower_step + upper_step))]

    def masses(self, values: Sequence[float], ordering: Ordering) -> Masses | float:
        return assign(ordering, values[1], values[2], values[3])

    def log_density(self, points: Points) -> Array:
        """c D^β m_lightest² S^−k ∫ x^(k−1) e^−x dx / ln(μ_high/μ_low).

        D = ∏|mᵢ² − mⱼ²|, S = Σm² and k = 3β + 3. The integral is over the range of x = S/2μ².
        """
        middle, heavy = gaps(points.ordering, points.dm21, points.abs_dm31)
        squares = 3 * np.exp(2 * points.ln_lightest) + middle + heavy
        (low, high), power = self.mu_range, 3 * self.beta + 3
        with np.errstate(divide="ignore"):
            repulsion = self.beta * np.log(middle * heavy * np.abs(heavy - middle))
        over_mu = _log_gamma_between(power, squares / (2 * high**2), squares / (2 * low**2))
        constant = math.log(self.normalisation / math.log(high / low))
        return np.asarray(constant + repulsion + 2 * points.ln_lightest - power * np.log(squares) + over_mu)

    def lightest_limits(self, ordering: Ordering, dm21: Array, abs_dm31: Array) -> tuple[Real, Real]:
        return min(math.log(self.mu_range[0]), -10.0) - 20, max(math.log(self.mu_range[1]), 0.0) + 4

    def landmarks(self) -> tuple[float, ...]:
        return tuple(math.log(2 * edge) for edge in self.mu_range)


@dataclass(frozen=True)
class MajoranaAnarchy(DiracAnarchy):
    name = "anarchy-majorana"
    description = "singular values of a random complex symmetric matrix; Majorana neutrinos"
    majorana_probability = 1.0
    beta = 1
    normalisation = 4.0


def _log_gamma_between(power: int, low: Array, high: Array) -> Array:
    """ln ∫ x^(power−1) e^−x dx between the limits, from whichever tail does not cancel."""

    def log_above(x: Array) -> Array:
        x = np.minimum(x, 1e30)  # keeps the polynomial finite
        return np.asarray(np.log(np.polyval([1 / math.factorial(k) for k in reversed(range(power))], x)) - x)

    with np.errstate(all="ignore"):
        start = log_above(low)
        from_above = start + np.log(-np.expm1(log_above(high) - start))
        from_below = np.log(gammainc(power, high) - gammainc(power, low))
    return math.lgamma(power) + np.where(low > power, from_above, from_below)
