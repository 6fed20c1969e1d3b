"""A cosmological chain."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any, ClassVar

from mobayes.likelihoods.term import Term
from mobayes.study.sources.base import Source

if TYPE_CHECKING:
    from mobayes.formats.chains.memory import ChainInMemory
    from mobayes.formats.chains.options import ChainOptions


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
        from mobayes.formats.chains import read_rows

        chain = read_rows(self.chain(), self.chain_options()).term
        return replace(chain, name=name or chain.name)

    def chain(self) -> "str | ChainInMemory":
        return self.path

    def chain_options(self) -> "ChainOptions":
        from mobayes.formats.chains.options import ChainOptions

        return ChainOptions(**{field: getattr(self, field) for field in self.options.values()})

    def default_name(self) -> str:
        return ""


class SumSamplesSource(SumChainSource, frozen=True, kw_only=True):
    """A chain that is in memory, and not at a ``path``."""

    path: str = ""
    samples: Any

    def chain(self) -> "ChainInMemory":
        return self.samples  # type: ignore[no-any-return]

    def default_name(self) -> str:
        return f"sum-chain({self.samples.name})"

    def files(self) -> list[str]:
        return []
