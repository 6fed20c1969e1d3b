"""A user's distribution on the lightest mass or on Σ, with the splittings uniform in the box."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from mobayes.core.errors import InputError
from mobayes.physics.masses import Array, Masses, Ordering, Points, Range, Real, Window, ln_lightest_at_sum, sum_floor
from mobayes.priors.base import DEFAULT_BOX, Prior
from mobayes.priors.distributions import Distribution
from mobayes.priors.splittings import LinearLightest, LinearSum

_MASSLESS, _HEAVIEST = -60.0, 1e20  # in ln m, and in eV
_LIGHTEST = 1e-150  # eV: its square is still a float
_ROUNDING = 1e-14  # relative: a Σ this near an end of its distribution counts as inside
_NARROWEST = 1e-9  # the relative width of a distribution that rounding still resolves
_NEGLIGIBLE = 1e-8  # of the probability


@dataclass(frozen=True)
class OneMassPrior(Prior):
    """``credit`` holds the label, tex, source and files. ``scanned`` are the parameters that a scan has moved."""

    name: str = field()  # type: ignore[misc]
    distribution: Distribution = field()
    credit: dict[str, Any] = field(default_factory=dict, compare=False)
    bounds: Range = DEFAULT_BOX
    scanned: tuple[tuple[str, float], ...] = ()

    variable: ClassVar[str]
    smooth = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.distribution.positive_share > 0:
            raise InputError(f"The density of {self.distribution} is zero at every positive mass.")
        if self.distribution.with_share_above(_NEGLIGIBLE * self.distribution.positive_share) > _HEAVIEST:
            raise InputError(f"{self.distribution} has weight above {_HEAVIEST:g} eV, which is out of reach.")
        low, high = (
            self.distribution.with_share_above(each * self.distribution.positive_share) for each in (0.84, 0.16)
        )
        if high - low < _NARROWEST * high:
            raise InputError(
                f"The width of {self.distribution} is under {_NARROWEST:g} of its mass, which is too narrow to "
                "integrate. A width of 1e-6 of the mass gives the same ln B."
            )
        if np.isnan(self.distribution.log_density(np.array(self.distribution.landmarks))).any():
            raise InputError(f"The density of {self.distribution} is NaN.")

    def settings(self) -> dict[str, Any]:
        own = {"name": self.name, "variable": self.variable, "bounds": list(self.bounds)}
        return own | self.distribution.settings()

    def changed_ranges(self) -> dict[str, Any]:
        return dict(self.scanned) | ({} if self.bounds == DEFAULT_BOX else {"bounds": list(self.bounds)})

    def record(self) -> dict[str, Any]:
        return self.credit

    def numeric_fields(self) -> list[str]:
        return self.distribution.numeric_fields()

    def with_fields(self, changes: Mapping[str, float]) -> Self:
        return replace(self, distribution=self.distribution.with_fields(changes), scanned=tuple(changes.items()))

    def splitting_limits(self) -> Window:
        return self.bounds, self.bounds

    def _splittings(self, cube: Sequence[float]) -> list[float]:
        low, high = self.bounds
        return [low + (high - low) * each for each in cube[1:]]

    def _value(self, uniform: float, share: float = 1.0) -> float:
        """The quantile among the top ``share`` of the distribution."""
        return min(self.distribution.with_share_above(share * min(max(1 - uniform, 1e-16), 1 - 1e-16)), _HEAVIEST)

    @property
    def _log_box_density(self) -> float:
        return -2 * math.log(self.bounds[1] - self.bounds[0])


class LightestPrior(OneMassPrior):
    """A distribution that reaches below zero is cut there, and renormalised."""

    variable = "lightest"
    parameters = LinearLightest.parameters

    def from_cube(self, cube: Sequence[float]) -> list[float]:
        return [max(self._value(cube[0], self.distribution.positive_share), 0.0), *self._splittings(cube)]

    masses = LinearLightest.masses  # type: ignore[assignment]

    def log_density(self, points: Points) -> Array:
        constant = self._log_box_density - math.log(self.distribution.positive_share)
        return self.distribution.log_density(np.exp(points.ln_lightest)) + points.ln_lightest + constant

    def lightest_limits(self, ordering: Ordering, dm21: Array, abs_dm31: Array) -> tuple[Real, Real]:
        return self._limits

    @cached_property
    def _limits(self) -> Range:
        low, high = self.distribution.support
        if low <= 0:
            low = math.exp(_MASSLESS)
        if self.distribution.support[0] == 0:  # a pole there can hold weight at far smaller masses
            low = min(low, self.distribution.with_share_above(1 - _NEGLIGIBLE))
        if low < _LIGHTEST:
            raise InputError(f"{self.distribution} has weight below {_LIGHTEST:g} eV, which is out of reach.")
        return math.log(low), math.log(min(high, _HEAVIEST))

    def landmarks(self) -> tuple[float, ...]:
        return tuple(map(math.log, self.distribution.landmarks))


class SumPrior(OneMassPrior):
    """Not renormalised: a Σ below the floor keeps its prior weight and has zero likelihood, as in prior E."""

    variable = "sum"
    parameters = LinearSum.parameters

    def from_cube(self, cube: Sequence[float]) -> list[float]:
        return [self._value(cube[0]), *self._splittings(cube)]

    masses = LinearSum.masses  # type: ignore[assignment]

    def log_density(self, points: Points) -> Array:
        m: Masses = points.masses
        slope = m.lightest**2 * (1 / m.m1 + 1 / m.m2 + 1 / m.m3)  # dΣ / d ln m_lightest
        low, high = self.distribution.support
        inside = np.clip(m.total, low * (1 + _ROUNDING), high * (1 - _ROUNDING))
        total = np.where(np.abs(m.total - inside) < 3 * _ROUNDING * m.total, inside, m.total)
        return np.asarray(self.distribution.log_density(total) + np.log(slope) + self._log_box_density)

    def lightest_limits(self, ordering: Ordering, dm21: Array, abs_dm31: Array) -> tuple[Real, Real]:
        low, high = np.clip(self.distribution.support, 0, _HEAVIEST)
        lower, upper = (ln_lightest_at_sum(ordering, total, dm21, abs_dm31) for total in (low, high))
        return np.maximum(lower, _MASSLESS), np.maximum(upper, _MASSLESS)

    def largest_sum(self) -> float:
        return min(self.distribution.support[1], _HEAVIEST)

    def sum_landmarks(self) -> tuple[float, ...]:
        lowest = self.distribution.support[0]
        return (lowest, *self.distribution.landmarks) if lowest > 0 else self.distribution.landmarks

    def check_allows(self, ordering: Ordering, dm21: Array, abs_dm31: Array) -> None:
        floor, highest = sum_floor(ordering, dm21, abs_dm31), self.distribution.support[1]
        if highest <= floor:
            raise InputError(
                f"Prior {self.name} is zero above Σ = {highest:g} eV, and {ordering} needs at least {floor:.4g} eV. "
                "It rules that ordering out whatever the data, so there is no Bayes factor."
            )
        super().check_allows(ordering, dm21, abs_dm31)
