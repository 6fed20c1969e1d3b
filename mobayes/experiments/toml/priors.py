"""The priors of the oscillation parameters, as an experiment file gives them."""

import math
from dataclasses import replace
from typing import Annotated

from msgspec import Meta

from mobayes.experiments.parameters import Parameter
from mobayes.experiments.toml.fields import Number, Table, increasing, require
from mobayes.physics.masses import Ordering, Range


class Distribution(Table, frozen=True, kw_only=True):
    uniform: tuple[Number, Number] | None = None
    normal: tuple[Number, Annotated[float, Meta(gt=0, le=1e3)]] | None = None
    true: Number | None = None

    def __post_init__(self) -> None:
        require((self.uniform is None) != (self.normal is None), "Give either `uniform` or `normal`")
        require(self.uniform is None or increasing(self.uniform), "`uniform` must increase")


class Hypothesis(Table, frozen=True, kw_only=True):
    """The parameters under one ordering, each a number or a prior."""

    dm32: Number | Distribution
    delta: Number | Distribution
    s23sq: Number | Distribution


def splitting(size: Parameter, ordering: Ordering, fit_range: Range) -> Parameter:
    """The prior of |dm32|. A fit may leave a uniform one, within ``fit_range``."""
    require(increasing(fit_range), "`fit_range` must increase")
    sign = "positive" if ordering == "NO" else "negative"
    require(lies_within(size, fit_range), f"`{ordering}.dm32` must be {sign}, in eV², with its size within `fit_range`")
    return replace(size, fit_range=fit_range) if size.free and not size.sd else size


def phase(given: float | Distribution, ordering: Ordering) -> Parameter:
    """The prior of δCP."""
    delta = parameter(given)
    require(lies_within(delta, (-4 * math.pi, 4 * math.pi)), f"`{ordering}.delta` must be in radians, within ±4π")
    if delta.sd:
        return delta
    excess = delta.high - delta.low - math.tau
    require(excess < 0.01, f"`{ordering}.delta` must span no more than 2π")
    is_circle = excess > -0.01  # 2π, to the digits that people write
    return replace(delta, high=delta.low + math.tau, periodic=True) if is_circle else delta


def octant(given: float | Distribution, ordering: Ordering) -> Parameter:
    """The prior of s23²."""
    s23sq = parameter(given)
    require(lies_within(s23sq, (0.01, 0.99)), f"`{ordering}.s23sq` must lie between 0.01 and 0.99")
    return s23sq


def solar_splitting(given: float | Distribution) -> Parameter:
    return bounded(given, "dm21", 1.9e-4)


def parameter(given: float | Distribution, factor: float = 1) -> Parameter:
    """The prior of ``factor`` times the quantity."""
    if not isinstance(given, Distribution):
        return Parameter.fixed(factor * given)
    if given.normal is not None:
        mean, sd = given.normal
        return Parameter.normal(factor * mean, abs(factor) * sd, factor * (mean if given.true is None else given.true))
    low, high = sorted(factor * edge for edge in given.uniform or ())
    return Parameter((low + high) / 2 if given.true is None else factor * given.true, low, high)


def bounded(given: float | Distribution, name: str, largest: float) -> Parameter:
    """The prior of a quantity that cannot be negative."""
    prior = parameter(given)
    reach = ", out to five standard deviations" if prior.sd else ""
    require(lies_within(prior, (0, largest)), f"`{name}` must lie between 0 and {largest:g}{reach}")
    return prior


def lies_within(prior: Parameter, limits: Range) -> bool:
    low, high = limits
    return all(low <= value <= high for value in (prior.low, prior.high, prior.true))


def angle(given: float | Distribution, name: str) -> Parameter:
    """A prior of the same form in θ, from one in sin²θ: with the same limits, or with sd(θ) = sd(sin²θ) / sin 2θ."""
    prior = bounded(given, name, 1)
    true, low, centre, high = (math.asin(math.sqrt(x)) for x in (prior.true, prior.low, prior.centre, prior.high))
    return Parameter.normal(centre, prior.sd / math.sin(2 * centre), true) if prior.sd else Parameter(true, low, high)
