"""A Gaussian likelihood in Σ."""

from collections.abc import Sequence
from typing import Self

from mobayes.likelihoods.gaussian import SumGaussian
from mobayes.likelihoods.term import Term
from mobayes.physics.truth import TrueValues
from mobayes.study.sources.base import Source


class SumGaussianSource(Source, frozen=True, kw_only=True):
    """ln L = −½ ((Σ − mean)/sd)², in eV. The mean may be negative."""

    type = "sum-gaussian"
    outcome_field = "mean"

    mean: float
    sd: float

    def load(self, name: str) -> Term:
        return SumGaussian(name=name, mean=self.mean, sd=self.sd)

    def default_name(self) -> str:
        return f"sum-gaussian({self.mean:.12g}, {self.sd:.12g})"

    def pull_count(self) -> int:
        return 1

    def centred_on(self, truth: TrueValues, pulls: Sequence[float] | None) -> Self:
        noise = 0.0 if pulls is None else pulls[0] * self.sd
        return self.with_field("mean", truth.masses.total + noise)
