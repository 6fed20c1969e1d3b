"""Gaussian likelihoods of Σ and of m_β²."""

from abc import abstractmethod
from dataclasses import dataclass, replace

from mobayes.core.errors import within
from mobayes.likelihoods.term import Oscillation, Term
from mobayes.physics.masses import DEFAULT_MIXING, Masses, Mixing, Ordering, Real


@dataclass(frozen=True, kw_only=True)
class Gaussian(Term):
    """A Gaussian in a quantity that cannot be negative, although its mean may be."""

    mean: float
    sd: float

    @abstractmethod
    def measured(self, masses: Masses) -> Real:
        """That quantity."""

    def log_likelihood(self, masses: Masses) -> Real:
        pull = (self.measured(masses) - self.mean) / self.sd
        return -0.5 * pull * pull

    def best_log_likelihood(self, ordering: Ordering) -> float:
        return -0.5 * (min(self.mean, 0) / self.sd) ** 2


@dataclass(frozen=True, kw_only=True)
class SumGaussian(Gaussian):
    kind: str = "cosmology"

    def __post_init__(self) -> None:
        within(self.mean, "The mean of the Gaussian in Σ", -1e3, 1e3)
        within(self.sd, "The width of the Gaussian in Σ", 1e-7, 1e6)

    def measured(self, masses: Masses) -> Real:
        return masses.m1 + masses.m2 + masses.m3

    def sum_landmarks(self) -> tuple[float, ...]:
        return tuple(self.mean + step * self.sd for step in (-6, -2, 2, 6)) if self.mean > 2 * self.sd else ()


@dataclass(frozen=True, kw_only=True)
class ThirdOfSum(Gaussian):
    """A Gaussian in (Σ/3)², which stands for m_β² when the masses are nearly equal."""

    kind: str = "beta-decay"

    def __post_init__(self) -> None:
        within(self.mean, "The mean of m_β²", -1e6, 1e6)
        within(self.sd, "The width of m_β²", 1e-9, 1e6)

    def measured(self, masses: Masses) -> Real:
        third = masses.total / 3
        return third * third


@dataclass(frozen=True, kw_only=True)
class BetaDecay(ThirdOfSum):
    """A Gaussian in m_β², with the mixing angles of the oscillation term."""

    mixing: tuple[Mixing, Mixing] = (DEFAULT_MIXING["NO"], DEFAULT_MIXING["IO"])

    def given(self, oscillation: Oscillation) -> Term:
        return replace(self, mixing=(oscillation.mixing("NO"), oscillation.mixing("IO")))

    def measured(self, masses: Masses) -> Real:
        return masses.beta_squared(self.mixing[masses.ordering == "IO"])
