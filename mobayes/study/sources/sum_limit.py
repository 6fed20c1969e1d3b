"""An upper limit on Σ."""

from mobayes.core.errors import InputError, finite, within
from mobayes.likelihoods.gaussian import SumGaussian
from mobayes.likelihoods.sum_curve import LARGEST_SUM
from mobayes.likelihoods.term import Term
from mobayes.study.sources.base import Source

SIGMAS_AT_95 = 1.959964


class SumLimitSource(Source, frozen=True, kw_only=True):
    """Σ < limit at 95%, in eV, as a Gaussian at zero of width limit/1.959964."""

    type = "sum-limit"

    limit: float

    def load(self, name: str) -> Term:
        if finite(self.limit, "The limit on Σ") > LARGEST_SUM:
            raise InputError(
                f"The limit on Σ is in eV, and may be at most {LARGEST_SUM:g}. For {self.limit:g} meV, give "
                f"{self.limit / 1000:g}."
            )
        limit = within(self.limit, "The limit on Σ", 1e-6, LARGEST_SUM)
        return SumGaussian(name=name, mean=0.0, sd=limit / SIGMAS_AT_95)

    def default_name(self) -> str:
        return f"sum-limit({self.limit:.12g})"
