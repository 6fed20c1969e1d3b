"""Beta decay as arXiv:2205.02195 treats it."""

from mobayes.likelihoods.gaussian import ThirdOfSum
from mobayes.likelihoods.term import Term
from mobayes.study.sources.base import Source


class ThirdOfSumSource(Source, frozen=True, kw_only=True):
    """A Gaussian in (Σ/3)², in eV²."""

    type = "third-of-sum"

    mean: float
    sd: float

    def load(self, name: str) -> Term:
        return ThirdOfSum(name=name, mean=self.mean, sd=self.sd)
