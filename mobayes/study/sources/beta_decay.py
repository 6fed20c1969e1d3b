"""A measurement of the end point of beta decay."""

from mobayes.likelihoods.gaussian import BetaDecay
from mobayes.likelihoods.term import Term
from mobayes.study.sources.base import Source


class BetaDecaySource(Source, frozen=True, kw_only=True):
    """A Gaussian in m_β² = Σ |U_ei|² mᵢ², in eV²."""

    type = "beta-decay"

    mean: float
    sd: float

    def load(self, name: str) -> Term:
        return BetaDecay(name=name, mean=self.mean, sd=self.sd)
