"""A Gaussian likelihood in Σ."""

from typing import Self

from mobayes.likelihoods.gaussian import SumGaussian
from mobayes.likelihoods.term import Term
from mobayes.physics.masses import Masses, Mixing
from mobayes.study.sources.base import Source


class SumGaussianSource(Source, frozen=True, kw_only=True):
    """ln L = −½ ((Σ − mean)/sd)², in eV. The mean may be negative."""

    type = "sum-gaussian"

    mean: float
    sd: float

    def load(self, name: str) -> Term:
        return SumGaussian(name=name, mean=self.mean, sd=self.sd)

    def default_name(self) -> str:
        return f"sum-gaussian({self.mean:.12g}, {self.sd:.12g})"

    def centred_on(self, truth: Masses, mixing: Mixing, pull: float) -> Self:
        return self.with_field("mean", truth.total + pull * self.sd)
