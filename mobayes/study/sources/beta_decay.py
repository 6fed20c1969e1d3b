"""A measurement of the end point of beta decay."""

from typing import Self

from mobayes.likelihoods.gaussian import BetaDecay
from mobayes.likelihoods.term import Term
from mobayes.physics.masses import Masses, Mixing
from mobayes.study.sources.base import Source


class BetaDecaySource(Source, frozen=True, kw_only=True):
    """A Gaussian in m_β² = Σ |U_ei|² mᵢ², in eV²."""

    type = "beta-decay"

    mean: float
    sd: float

    def load(self, name: str) -> Term:
        return BetaDecay(name=name, mean=self.mean, sd=self.sd)

    def centred_on(self, truth: Masses, mixing: Mixing, pull: float) -> Self:
        return self.with_field("mean", truth.beta_squared(mixing) + pull * self.sd)
