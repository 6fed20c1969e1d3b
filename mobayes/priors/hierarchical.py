"""Priors A, B and C: three exchangeable masses, tied together by a Gaussian in ln m."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist
from typing import ClassVar

import numpy as np

from mobayes.physics.masses import Array, Masses, Ordering, Points, Range, Real, gaps
from mobayes.priors.base import DEFAULT_BOX, Prior
from mobayes.priors.hyperprior import Hyperprior

_HYPERPARAMETERS = {"mu": r"\mu", "sigma": r"\sigma"}
_LN_HEAVIEST = 150.0  # keeps m⁴ finite
_TYPICAL_LN_HEAVY, _TYPICAL_LN_GAP = -2.3, -2.9  # put the posterior mid-cube; any values give the same prior
_normal_quantile = NormalDist().inv_cdf


@dataclass(frozen=True)
class LogNormal(Prior):
    """The masses are drawn already sorted, so a sampler meets one mode and not six."""

    name = "A"
    source = "arXiv:2205.02195"
    description = "three log-normal masses with a common mean and width"
    parameters: ClassVar = _HYPERPARAMETERS | {f"ln_m_{s}": rf"\ln m_\mathrm{{{s}}}" for s in ("light", "mid", "heavy")}

    mu_range: Range = (5e-4, 0.3)
    sigma_range: Range = (5e-3, 20.0)

    def from_cube(self, cube: Sequence[float]) -> list[float]:
        """The data fix the two heavier masses, which is a thin curved sheet in (μ, σ, normal deviates).

        So the first two coordinates set ln m_heavy and ln ln(m_heavy/m_mid), modulo the ranges of ln μ and ln σ. A
        uniform number shifted around a circle stays uniform, so the prior is unchanged, and the sheet becomes flat.
        """
        light, mid, heavy = _sorted_uniforms(cube)
        z_light, z_mid, z_heavy = _normal_quantile(light), _normal_quantile(mid), _normal_quantile(heavy)
        sigma = wrapped(cube[1], _TYPICAL_LN_GAP - math.log(abs(z_heavy - z_mid) + 1e-300), self.sigma_range)
        mu = wrapped(cube[0], _TYPICAL_LN_HEAVY - sigma * z_heavy, self.mu_range)
        ln_mu = math.log(mu)
        return [mu, sigma, ln_mu + sigma * z_light, ln_mu + sigma * z_mid, ln_mu + sigma * z_heavy]

    def masses(self, values: Sequence[float], ordering: Ordering) -> Masses | float:
        _, _, light, mid, heavy = values
        if heavy > _LN_HEAVIEST:
            return heavy - _LN_HEAVIEST
        return assign(ordering, math.exp(light), math.exp(mid), math.exp(heavy))

    def log_density(self, points: Points) -> Array:
        middle, heavy = points.ln_ratios
        # Sorting gives a factor 6; the splittings give the Jacobian 1/(4 m_mid² m_heavy²).
        jacobian = math.log(6 / 4) - 2 * (middle + heavy) - 4 * points.ln_lightest
        return Hyperprior(self.mu_range, self.sigma_range).log_density(points) + jacobian

    def lightest_limits(self, ordering: Ordering, dm21: Array, abs_dm31: Array) -> tuple[Real, Real]:
        return min(math.log(self.mu_range[0]), -12.0) - 10 * self.sigma_range[1], 60.0

    def landmarks(self) -> tuple[float, ...]:
        return (math.log(self.mu_range[1]),)


@dataclass(frozen=True)
class LogMasses(LogNormal):
    name = "C"
    description = "three masses log-uniform in the box, with A's Gaussian as a constraint"
    parameters: ClassVar = _HYPERPARAMETERS | {f"m_{s}": rf"m_\mathrm{{{s}}}" for s in ("light", "mid", "heavy")}
    constrained = True

    bounds: Range = DEFAULT_BOX

    def from_cube(self, cube: Sequence[float]) -> list[float]:
        light, mid, heavy = _sorted_uniforms(cube)
        low, ratio = self.bounds[0], self.bounds[1] / self.bounds[0]
        return [*self._hyperparameters(cube), low * ratio**light, low * ratio**mid, low * ratio**heavy]

    def masses(self, values: Sequence[float], ordering: Ordering) -> Masses | float:
        return assign(ordering, values[2], values[3], values[4])

    def log_constraint(self, values: Sequence[float]) -> float:
        mu, sigma, light, mid, heavy = values
        a, b, c = math.log(light / mu), math.log(mid / mu), math.log(heavy / mu)
        return -(a * a + b * b + c * c) / (2 * sigma * sigma) - 3 * math.log(sigma * math.sqrt(math.tau))

    def log_density(self, points: Points) -> Array:
        return super().log_density(points) + self._log_box_density(points)

    def mean_log_constraint(self, points: Points) -> Array:
        return Hyperprior(self.mu_range, self.sigma_range).mean_log_gaussian(points)

    def lightest_limits(self, ordering: Ordering, dm21: Array, abs_dm31: Array) -> tuple[Real, Real]:
        room = self.bounds[1] ** 2 - gaps(ordering, dm21, abs_dm31)[1]  # the box cuts the heaviest mass
        return math.log(self.bounds[0]), 0.5 * np.log(np.maximum(room, 1e-300))

    def largest_gap(self) -> float:
        return self.bounds[1] ** 2 - self.bounds[0] ** 2

    def _hyperparameters(self, cube: Sequence[float]) -> tuple[float, float]:
        (mu_low, mu_high), (sigma_low, sigma_high) = self.mu_range, self.sigma_range
        return mu_low * (mu_high / mu_low) ** cube[0], sigma_low * (sigma_high / sigma_low) ** cube[1]

    def _log_box_density(self, points: Points) -> Real:
        """The density of the three unconstrained ln m."""
        return -3 * math.log(math.log(self.bounds[1] / self.bounds[0]))


@dataclass(frozen=True)
class LinearMasses(LogMasses):
    name = "B"
    description = "three masses uniform in the box, with A's Gaussian as a constraint"

    def from_cube(self, cube: Sequence[float]) -> list[float]:
        light, mid, heavy = _sorted_uniforms(cube)
        low, width = self.bounds[0], self.bounds[1] - self.bounds[0]
        return [*self._hyperparameters(cube), low + width * light, low + width * mid, low + width * heavy]

    def _log_box_density(self, points: Points) -> Real:
        middle, heavy = points.ln_ratios
        return 3 * points.ln_lightest + middle + heavy - 3 * math.log(self.bounds[1] - self.bounds[0])


def _sorted_uniforms(cube: Sequence[float]) -> tuple[float, float, float]:
    """The order statistics of three uniform numbers, kept inside (0, 1), from the last three coordinates."""
    heavy = (cube[4] + 1e-60) ** (1 / 3) * (1 - 1e-16)
    mid = heavy * math.sqrt(cube[3] + 1e-60)
    return mid * (cube[2] + 1e-60), mid, heavy


def wrapped(uniform: float, ln_centre: float, edges: Range) -> float:
    """A log-uniform number in the range, whose logarithm is ``ln_centre``, modulo the range, at ``uniform`` = ½."""
    low, width = edges[0], math.log(edges[1] / edges[0])
    return low * math.exp((ln_centre - math.log(low) + (uniform - 0.5) * width) % width)


def assign(ordering: Ordering, light: float, mid: float, heavy: float) -> Masses:
    m1, m2, m3 = (light, mid, heavy) if ordering == "NO" else (mid, heavy, light)
    return Masses(ordering, m1, m2, m3, (m2 - m1) * (m2 + m1), (m3 - m1) * (m3 + m1))
