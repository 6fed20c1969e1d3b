"""Beta decay as arXiv:2205.02195 treats it."""

from typing import Self

from mobayes.likelihoods.gaussian import ThirdOfSum
from mobayes.likelihoods.term import Term
from mobayes.physics.masses import Masses, Mixing
from mobayes.study.sources.base import Source


class ThirdOfSumSource(Source, frozen=True, kw_only=True):
    """A Gaussian in (Σ/3)², in eV²."""

    type = "third-of-sum"

    mean: float
    sd: float

    def load(self, name: str) -> Term:
        return ThirdOfSum(name=name, mean=self.mean, sd=self.sd)

    def centred_on(self, truth: Masses, mixing: Mixing, pull: float) -> Self:
        return self.with_field("mean", (truth.total / 3) ** 2 + pull * self.sd)
