"""An upper limit on Σ."""

from mobayes.core.errors import within
from mobayes.likelihoods.gaussian import SumGaussian
from mobayes.likelihoods.term import Term
from mobayes.study.sources.base import Source

SIGMAS_AT_95 = 1.959964


class SumLimitSource(Source, frozen=True, kw_only=True):
    """Σ < limit at 95%, in eV, as a Gaussian at zero of width limit/1.959964."""

    type = "sum-limit"

    limit: float

    def load(self, name: str) -> Term:
        return SumGaussian(name=name, mean=0.0, sd=within(self.limit, "The limit on Σ", 1e-6, 1e6) / SIGMAS_AT_95)

    def default_name(self) -> str:
        return f"sum-limit({self.limit:.12g})"
