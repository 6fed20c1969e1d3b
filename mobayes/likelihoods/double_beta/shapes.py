"""What one search says: its ln L as a function of the decay rate 1/T, in 1/yr."""

import hashlib
import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from scipy.special import xlogy

from mobayes.core.errors import ComputationError, InputError, within
from mobayes.likelihoods.curves.curve import digest
from mobayes.physics.masses import Array

CHI2_AT_90 = 2.705543
UNIT_HALF_LIFE = 1e26  # yr; the signal strength S is this over T
AVOGADRO = 6.02214076e23
BROAD = 0.2  # a width in ln rate at which a likelihood has no sharp feature
FORBIDDEN = -1e100  # stands for ln L = −inf, in arithmetic that could not take that
LN_RATES = (math.log(1e-38), math.log(1e-16))  # every rate that a search could tell from its neighbours

SHAPE_OF_LIMITS = "shape of the limits"
END_OF_TABLE = "end of the table"
INTERPOLATION = "interpolation"


class RateLikelihood(ABC):
    """The likelihood of one search."""

    tabulated: ClassVar[bool] = False

    @abstractmethod
    def log_likelihood(self, rate: Array) -> Array:
        """At rates of 0 or more."""

    @abstractmethod
    def settings(self) -> dict[str, Any]:
        """What fixes its values."""

    def varied(self, uncertainty: str) -> tuple["RateLikelihood", ...]:
        """What it could as well have been, given that uncertainty: nothing, another shape, or the two extremes."""
        return ()

    def _ln_rates_of_rows(self) -> Array:
        return np.empty(0)

    def _scan(self) -> tuple[Array, Array]:
        ln_rates = np.arange(*LN_RATES, 0.005)
        return ln_rates, self.log_likelihood(np.exp(ln_rates))

    @cached_property
    def width(self) -> float:
        """The scale in ln rate on which it bends near its top: the relative error of a discovery, and at most BROAD."""
        ln_rates, log_l = self._scan()
        near_top = log_l[1:-1] >= log_l.max() - 3
        bend = np.abs(np.diff(log_l, 2)[near_top]).max(initial=0) / (ln_rates[1] - ln_rates[0]) ** 2
        return float(bend**-0.5) if bend > BROAD**-2 else BROAD

    @cached_property
    def peak_width(self) -> float:
        """The relative error of the rate: a quarter of the stretch in ln rate around the top where Δχ² ≤ 4."""
        ln_rates = np.union1d(np.arange(*LN_RATES, 0.001), self._ln_rates_of_rows())
        log_l = self.log_likelihood(np.exp(ln_rates))
        outside, top = np.flatnonzero(log_l < log_l.max() - 2), log_l.argmax()
        if not (outside < top).any() or not (outside > top).any():
            return math.inf
        return float(ln_rates[outside[outside > top][0]] - ln_rates[outside[outside < top][-1]]) / 4

    @cached_property
    def half_life_limit(self) -> float | None:
        """The half-life below which Δχ² exceeds 2.71. None if it never does, or if it does for no decay too."""
        ln_rates, log_l = self._scan()
        level = log_l.max() - CHI2_AT_90 / 2
        if log_l[0] < level or log_l[-1] >= level:
            return None
        last = int(np.flatnonzero(log_l >= level)[-1])
        return math.exp(-np.interp(level, log_l[[last + 1, last]], ln_rates[[last + 1, last]]))


@dataclass(frozen=True)
class Limit(RateLikelihood):
    """A 90% lower limit on the half-life: ln L = −½ · 2.705543 · (x + x²)/2, with x = limit/T.

    A search without background has x alone, and one with much background x² alone.
    """

    limit: float
    quadratic_share: float = 0.5

    def __post_init__(self) -> None:
        within(self.limit, "The limit on the half-life, in years,", 1e18, 1e33)

    def log_likelihood(self, rate: Array) -> Array:
        x = self.limit * rate
        return -CHI2_AT_90 / 2 * x * (1 - self.quadratic_share + self.quadratic_share * x)

    def settings(self) -> dict[str, Any]:
        return {"limit": self.limit}

    def varied(self, uncertainty: str) -> tuple[RateLikelihood, ...]:
        return (Limit(self.limit, 0.0), Limit(self.limit, 1.0)) if uncertainty == SHAPE_OF_LIMITS else ()

    @property
    def half_life_limit(self) -> float:
        return self.limit


@dataclass(frozen=True)
class Polynomial(RateLikelihood):
    """Δχ² = a S² + b S, with S = 1e26 yr/T."""

    a: float
    b: float

    def __post_init__(self) -> None:
        within(self.a, "The coefficient a of a S² + b S", 0, 1e14)
        within(self.b, "The coefficient b of a S² + b S", -1e10, 1e7)
        if self.a == 0 and self.b <= 0:
            raise InputError("With a = 0, the coefficient b must be positive, or a S² + b S excludes no half-life.")

    def log_likelihood(self, rate: Array) -> Array:
        strength = UNIT_HALF_LIFE * rate
        return -0.5 * strength * (self.a * strength + self.b)

    def settings(self) -> dict[str, Any]:
        return {"coefficients": [self.a, self.b]}


@dataclass(frozen=True)
class Counting(RateLikelihood):
    """Poisson ``counts`` on a known ``background``, with a signal of ln 2 · N_A · exposure/T. It peaks at ln L = 0.

    ``exposure`` is in mol·yr of the isotope, times the efficiency. The counts of a forecast need not be whole.
    """

    exposure: float
    background: float
    counts: float

    def __post_init__(self) -> None:
        within(self.exposure, "The exposure, in mol·yr,", 1e-4, 1e10)
        within(self.background, "The background, in events,", 0, 1e9)
        within(self.counts, "The counts", 0, 1e9)

    def signal(self, rate: Array) -> Array:
        """The expected number of decays that are seen."""
        return math.log(2) * AVOGADRO * self.exposure * rate

    def log_likelihood(self, rate: Array) -> Array:
        expected, best = self.background + self.signal(rate), max(self.counts, self.background)
        if self.counts == 0:
            return -self.signal(rate)
        return np.asarray(np.maximum(xlogy(self.counts, expected / best) - (expected - best), FORBIDDEN))

    def settings(self) -> dict[str, Any]:
        return asdict(self)


@dataclass(frozen=True)
class RateTable(RateLikelihood):
    """Δχ² at rising signal strengths S = 1e26 yr/T, joined by a monotone cubic and continued along a straight line."""

    strengths: tuple[float, ...] = field(repr=False)
    chi2: tuple[float, ...] = field(repr=False)
    uncertainty: str = ""  # if set, the other way to interpolate or to continue

    tabulated = True

    def log_likelihood(self, rate: Array) -> Array:
        strength, end = UNIT_HALF_LIFE * rate, self.strengths[-1]
        slope = (self.chi2[-1] - self.chi2[-2]) / (end - self.strengths[-2])
        beyond = np.maximum(strength - end, 0)
        if self.uncertainty == END_OF_TABLE:  # as steep as a parabola with its vertex at the best fit
            beyond = beyond * (1 + beyond / (2 * (end - self._best_strength)))
        return np.asarray(-0.5 * (self._curve(np.minimum(strength, end)) + slope * beyond))

    def _ln_rates_of_rows(self) -> Array:
        return np.log([strength / UNIT_HALF_LIFE for strength in self.strengths if strength > 0])

    @cached_property
    def _best_strength(self) -> float:
        return self.strengths[int(np.argmin(self.chi2))]

    @cached_property
    def _curve(self) -> Any:
        from scipy.interpolate import CubicSpline, PchipInterpolator

        return (CubicSpline if self.uncertainty == INTERPOLATION else PchipInterpolator)(self.strengths, self.chi2)

    def settings(self) -> dict[str, Any]:
        return {"sha256": digest(self.strengths, self.chi2)}

    def varied(self, uncertainty: str) -> tuple[RateLikelihood, ...]:
        return (replace(self, uncertainty=uncertainty),) if uncertainty in (END_OF_TABLE, INTERPOLATION) else ()


@dataclass(frozen=True)
class Function(RateLikelihood):
    """A user's ln L of the half-life. It is tabulated once, so that no run calls the user's code."""

    digest: str
    values: Array = field(compare=False, repr=False)

    tabulated = True
    ln_rates: ClassVar[Array] = np.arange(*LN_RATES, 0.001)

    @classmethod
    def of(cls, function: Callable[[Any], Any], name: str) -> Self:
        """``function`` takes a half-life in years, or an array of them. The longest, 1e38, stands for no decay."""
        if not callable(function):
            raise InputError(
                f"The `function` of '{name}' must be a Python function of the half-life, not {function!r}."
            )
        half_lives = np.exp(-cls.ln_rates)
        try:
            with np.errstate(all="ignore"):
                values = _called(function, half_lives)
        except Exception as error:
            raise ComputationError(f"The likelihood '{name}' raised {error!r}.") from error
        bad = ~(values < np.inf)
        if bad.any():
            raise ComputationError(
                f"The likelihood '{name}' returned NaN or +inf at a half-life of {half_lives[bad][-1]:.3g} yr. "
                "Return -inf where the likelihood is zero."
            )
        values = np.maximum(values, FORBIDDEN)
        if values.max() == FORBIDDEN:
            raise InputError(f"The likelihood '{name}' is zero at every half-life from 1e16 to 1e38 yr.")
        single = np.clip(values, -1e30, 1e30).astype("<f4") + np.float32(0)  # another machine's last digits may differ
        return cls(hashlib.sha256(single.tobytes()).hexdigest(), values)

    def log_likelihood(self, rate: Array) -> Array:
        return np.asarray(np.interp(np.log(np.maximum(rate, 1e-300)), self.ln_rates, self.values))

    def settings(self) -> dict[str, Any]:
        return {"function_sha256": self.digest}


def _called(function: Callable[[Any], Any], half_lives: Array) -> Array:
    """In one call if the function takes arrays, and otherwise point by point."""
    try:
        values = np.asarray(function(half_lives.copy()), dtype=float)
        if values.shape == half_lives.shape:
            return values
    except (TypeError, ValueError):  # what `math` and `if` raise for an array
        pass
    return np.array([float(function(each)) for each in half_lives.tolist()])
