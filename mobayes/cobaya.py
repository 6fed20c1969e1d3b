"""The density of Σ as a likelihood for Cobaya. Only this module needs Cobaya."""

from typing import Any

from cobaya.likelihood import Likelihood
from cobaya.log import LoggedError

from mobayes.analyses.sum_densities import sum_density
from mobayes.core.errors import MobayesError


class SumPrior(Likelihood):  # type: ignore[misc]
    """Turns a flat prior on Σ, from 0, into the density that a prior on the masses and ``data`` imply.

    Its options are the arguments of :func:`mobayes.sum_density`, with any keywords of that under ``options``. The
    ``ordering`` is NO, IO or both, and ``sum_parameter`` names Cobaya's parameter for Σ in eV.
    """

    param: str = ""
    data: Any = None
    ordering: Any = "both"
    sum_parameter: str = "mnu"
    presets: Any = None
    options: Any = None
    speed: float = 1e5  # evaluations in a second

    def initialize(self) -> None:
        if self.ordering is False:  # which is how YAML reads a bare NO
            self.ordering = "NO"
        try:
            self._density = sum_density(self.param, self.data, **{"presets": self.presets} | (self.options or {}))
            self._density.log_pdf(0.0, self.ordering)
        except MobayesError as error:
            raise LoggedError(self.log, "%s", error) from None

    def get_requirements(self) -> dict[str, None]:
        return {self.sum_parameter: None}

    def logp(self, **values: Any) -> float:
        return float(self._density.log_pdf(self.provider.get_param(self.sum_parameter), self.ordering))
