"""The priors of the oscillation parameters, as an experiment file gives them."""

import math
from dataclasses import replace
from typing import Annotated

from msgspec import Meta

from mobayes.experiments.parameter_priors import FIT_RANGE, OscillationPriors, ParameterPrior
from mobayes.experiments.parameters import PHYSICAL_RANGES, ByParameter
from mobayes.experiments.toml.fields import Fraction, Number, Section, SolarSplitting, Splitting, increasing, require
from mobayes.physics.masses import Ordering, Range


class Distribution(Section, frozen=True, kw_only=True):
    uniform: tuple[Number, Number] | None = None
    normal: tuple[Number, Annotated[float, Meta(gt=0, le=1e3)]] | None = None
    true: Number | None = None

    def __post_init__(self) -> None:
        require((self.uniform is None) != (self.normal is None), "Give either `uniform` or `normal`")
        require(self.uniform is None or increasing(self.uniform), "`uniform` must increase")


class Hypothesis(Section, frozen=True, kw_only=True):
    """The parameters under one ordering, each a number or a prior."""

    dm32: Number | Distribution
    delta: Number | Distribution
    s23sq: Number | Distribution


class Overrides(Section, frozen=True, kw_only=True):
    """The same, where any may be left out."""

    dm32: Number | Distribution | None = None
    delta: Number | Distribution | None = None
    s23sq: Number | Distribution | None = None


class GivenPriors(Section, frozen=True, kw_only=True):
    """Priors that take the place of some defaults."""

    s12sq: Fraction | Distribution | None = None
    s13sq: Fraction | Distribution | None = None
    dm21: SolarSplitting | Distribution | None = None
    fit_range: tuple[Splitting, Splitting] | None = None
    NO: Overrides = Overrides()
    IO: Overrides = Overrides()

    def over(self, defaults: OscillationPriors) -> OscillationPriors:
        return OscillationPriors(self._under("NO", defaults.NO), self._under("IO", defaults.IO))

    def _under(self, ordering: Ordering, default: ByParameter[ParameterPrior]) -> ByParameter[ParameterPrior]:
        own, sign = (self.NO, 1) if ordering == "NO" else (self.IO, -1)
        dm32 = default.dm32 if own.dm32 is None else parameter(own.dm32, sign)
        return ByParameter(
            dm32=splitting(dm32, ordering, self.fit_range or default.dm32.fit_range or FIT_RANGE),
            delta=default.delta if own.delta is None else phase(own.delta, ordering),
            s23sq=default.s23sq if own.s23sq is None else octant(own.s23sq, ordering),
            theta12=default.theta12 if self.s12sq is None else angle(self.s12sq, "s12sq"),
            theta13=default.theta13 if self.s13sq is None else angle(self.s13sq, "s13sq"),
            dm21=default.dm21 if self.dm21 is None else bounded(self.dm21, "dm21", PHYSICAL_RANGES.dm21[1]),
        )


def splitting(size: ParameterPrior, ordering: Ordering, fit_range: Range) -> ParameterPrior:
    """The prior of |dm32|. A fit may leave a uniform one, within ``fit_range``."""
    require(increasing(fit_range), "`fit_range` must increase")
    sign = "positive" if ordering == "NO" else "negative"
    require(lies_within(size, fit_range), f"`{ordering}.dm32` must be {sign}, in eV², with its size within `fit_range`")
    return replace(size, fit_range=fit_range) if size.free and not size.sd else size


def phase(given: float | Distribution, ordering: Ordering) -> ParameterPrior:
    """The prior of δCP."""
    delta = parameter(given)
    require(lies_within(delta, (-4 * math.pi, 4 * math.pi)), f"`{ordering}.delta` must be in radians, within ±4π")
    if delta.sd:
        return delta
    excess = delta.high - delta.low - math.tau
    require(excess < 0.01, f"`{ordering}.delta` must span no more than 2π")
    is_circle = excess > -0.01  # 2π, to the digits that people write
    return replace(delta, high=delta.low + math.tau, periodic=True) if is_circle else delta


def octant(given: float | Distribution, ordering: Ordering) -> ParameterPrior:
    """The prior of s23²."""
    s23sq = parameter(given)
    require(lies_within(s23sq, (0.01, 0.99)), f"`{ordering}.s23sq` must lie between 0.01 and 0.99")
    return s23sq


def parameter(given: float | Distribution, factor: float = 1) -> ParameterPrior:
    """The prior of ``factor`` times the quantity."""
    if not isinstance(given, Distribution):
        return ParameterPrior.fixed(factor * given)
    if given.normal is not None:
        mean, sd = given.normal
        return ParameterPrior.normal(
            factor * mean, abs(factor) * sd, factor * (mean if given.true is None else given.true)
        )
    low, high = sorted(factor * edge for edge in given.uniform or ())
    return ParameterPrior((low + high) / 2 if given.true is None else factor * given.true, low, high)


def bounded(given: float | Distribution, name: str, largest: float) -> ParameterPrior:
    """The prior of a quantity that cannot be negative."""
    prior = parameter(given)
    how_far = ", out to five standard deviations" if prior.sd else ""
    require(lies_within(prior, (0, largest)), f"`{name}` must lie between 0 and {largest:g}{how_far}")
    return prior


def lies_within(prior: ParameterPrior, limits: Range) -> bool:
    low, high = limits
    return all(low <= value <= high for value in (prior.low, prior.high, prior.true))


def angle(given: float | Distribution, name: str) -> ParameterPrior:
    """A prior of the same form in θ, from one in sin²θ: with the same limits, or with sd(θ) = sd(sin²θ) / sin 2θ."""
    prior = bounded(given, name, 1)
    true, low, centre, high = (math.asin(math.sqrt(x)) for x in (prior.true, prior.low, prior.centre, prior.high))
    return (
        ParameterPrior.normal(centre, prior.sd / math.sin(2 * centre), true)
        if prior.sd
        else ParameterPrior(true, low, high)
    )
