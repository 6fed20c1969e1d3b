"""A measurement of the end point of beta decay."""

from collections.abc import Sequence
from typing import Self

from mobayes.likelihoods.gaussian import BetaDecay
from mobayes.likelihoods.term import Term
from mobayes.physics.truth import TrueValues
from mobayes.study.sources.base import Source


class BetaDecaySource(Source, frozen=True, kw_only=True):
    """A Gaussian in m_β² = Σ |U_ei|² mᵢ², in eV²."""

    type = "beta-decay"
    outcome_field = "mean"

    mean: float
    sd: float

    def load(self, name: str) -> Term:
        return BetaDecay(name=name, mean=self.mean, sd=self.sd)

    def pull_count(self) -> int:
        return 1

    def centred_on(self, truth: TrueValues, pulls: Sequence[float] | None) -> Self:
        noise = 0.0 if pulls is None else pulls[0] * self.sd
        return self.with_field("mean", truth.masses.beta_squared(truth.mixing) + noise)
