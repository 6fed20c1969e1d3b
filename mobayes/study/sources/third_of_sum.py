"""Beta decay as arXiv:2205.02195 treats it."""

from collections.abc import Sequence
from typing import Self

from mobayes.likelihoods.gaussian import ThirdOfSum
from mobayes.likelihoods.term import Term
from mobayes.physics.truth import TrueValues
from mobayes.study.sources.base import Source


class ThirdOfSumSource(Source, frozen=True, kw_only=True):
    """A Gaussian in (Σ/3)², in eV²."""

    type = "third-of-sum"
    outcome_field = "mean"

    mean: float
    sd: float

    def load(self, name: str) -> Term:
        return ThirdOfSum(name=name, mean=self.mean, sd=self.sd)

    def pull_count(self) -> int:
        return 1

    def centred_on(self, truth: TrueValues, pulls: Sequence[float] | None) -> Self:
        noise = 0.0 if pulls is None else pulls[0] * self.sd
        return self.with_field("mean", (truth.masses.total / 3) ** 2 + noise)
