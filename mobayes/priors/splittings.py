"""Priors D, D-linear and E: one mass scale and the two splittings, each in the box."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from mobayes.physics.masses import (
    Array,
    Masses,
    Ordering,
    Points,
    Range,
    Real,
    Window,
    gaps,
    ln_lightest_at_sum,
)
from mobayes.priors.base import DEFAULT_BOX, Prior

_SPLITTINGS = {"dm21": r"\Delta m^2_{21}", "abs_dm31": r"|\Delta m^2_{31}|"}
_MASSLESS = -60.0  # ln m below which a density proportional to m has no weight left


@dataclass(frozen=True)
class LinearLightest(Prior):
    name = "D-linear"
    source = "arXiv:2205.02195"
    description = "lightest mass, dm21 and |dm31| uniform in the box"
    parameters: ClassVar = {"lightest": r"m_\mathrm{lightest}"} | _SPLITTINGS

    bounds: Range = DEFAULT_BOX

    def from_cube(self, cube: Sequence[float]) -> list[float]:
        low, high = self.bounds
        return [low + (high - low) * u for u in cube]

    def masses(self, values: Sequence[float], ordering: Ordering) -> Masses | float:
        lightest, dm21, abs_dm31 = values
        if ordering == "NO" and dm21 > abs_dm31:
            return dm21 - abs_dm31
        return Masses.from_lightest(ordering, lightest, dm21, abs_dm31)

    def log_density(self, points: Points) -> Array:
        return points.ln_lightest - 3 * math.log(self.bounds[1] - self.bounds[0])

    def splitting_limits(self) -> Window:
        return self.bounds, self.bounds

    def lightest_limits(self, ordering: Ordering, dm21: Array, abs_dm31: Array) -> tuple[Real, Real]:
        return math.log(self.bounds[0]), math.log(self.bounds[1])


@dataclass(frozen=True)
class LogLightest(LinearLightest):
    name = "D"
    description = "lightest mass, dm21 and |dm31| log-uniform in the box"

    def from_cube(self, cube: Sequence[float]) -> list[float]:
        low, high = self.bounds
        return [low * (high / low) ** u for u in cube]

    def log_density(self, points: Points) -> Array:
        return -np.log(points.dm21 * points.abs_dm31 * math.log(self.bounds[1] / self.bounds[0]) ** 3)


@dataclass(frozen=True)
class LinearSum(LinearLightest):
    """Not renormalised: a Σ below the floor keeps its prior weight and has zero likelihood."""

    name = "E"
    description = "Σ, dm21 and |dm31| uniform in the box"
    parameters: ClassVar = {"sum": r"\Sigma m_\nu"} | _SPLITTINGS

    def masses(self, values: Sequence[float], ordering: Ordering) -> Masses | float:
        total, dm21, abs_dm31 = values
        middle, heavy = gaps(ordering, dm21, abs_dm31)
        excess = total - math.sqrt(middle) - math.sqrt(heavy)
        if excess < 0 or middle > heavy:
            return max(-excess, 0.0) + max(middle - heavy, 0.0)
        lightest, step = min(excess, total / 3), total
        while step > 1e-7 * total:  # Newton's method: the error left is the square of the last step
            second, third = math.sqrt(lightest * lightest + middle), math.sqrt(lightest * lightest + heavy)
            step = (lightest + second + third - total) / (1 + lightest / second + lightest / third)
            lightest -= step
        return Masses.from_lightest(ordering, max(lightest, 0.0), dm21, abs_dm31)

    def log_density(self, points: Points) -> Array:
        m = points.masses
        slope = m.lightest**2 * (1 / m.m1 + 1 / m.m2 + 1 / m.m3)  # dΣ / d ln m_lightest
        return np.log(slope) - 3 * math.log(self.bounds[1] - self.bounds[0])

    def lightest_limits(self, ordering: Ordering, dm21: Array, abs_dm31: Array) -> tuple[Real, Real]:
        # The box's lower edge is below both splittings, so for dm31 < 1 eV² it is below the floor of Σ too.
        low = _MASSLESS if self.bounds[0] < 1 else ln_lightest_at_sum(ordering, self.bounds[0], dm21, abs_dm31)
        return np.maximum(low, _MASSLESS), ln_lightest_at_sum(ordering, self.bounds[1], dm21, abs_dm31)

    def largest_sum(self) -> float:
        return self.bounds[1]
