"""A cosmological chain."""

from dataclasses import replace
from typing import ClassVar

from mobayes.likelihoods.term import Term
from mobayes.study.sources.base import Source


class SumChainSource(Source, frozen=True, kw_only=True):
    """The marginal likelihood of Σ in a chain. The fields are the arguments of :func:`mobayes.read_chain`."""

    type = "sum-chain"
    path_fields = ("path",)
    options: ClassVar[dict[str, str]] = {
        "sum_column": "column",
        "sum_weights": "weights",
        "sampler": "sampler",
        "flat_prior": "flat_prior",
        "burn_in": "burn_in",
        "sum_scale": "scale",
    }

    path: str
    column: str | int | None = None
    weights: str | int | None = None
    sampler: str | None = None
    flat_prior: bool | None = None
    burn_in: float | None = None
    scale: float | None = None

    def load(self, name: str) -> Term:
        from mobayes.formats.chains import read_chain

        chain = read_chain(
            self.path,
            column=self.column,
            burn_in=self.burn_in,
            scale=self.scale,
            weights=self.weights,
            sampler=self.sampler,
            flat_prior=self.flat_prior,
        )
        return replace(chain, name=name or chain.name)

    def default_name(self) -> str:
        return ""
