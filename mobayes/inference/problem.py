"""One evidence to compute."""

from dataclasses import dataclass

import numpy as np

from mobayes.core.errors import InputError
from mobayes.likelihoods.double_beta.term import double_beta_factor, with_majorana_probability
from mobayes.likelihoods.term import Likelihood
from mobayes.physics.masses import Ordering
from mobayes.priors import Prior


def under(prior: Prior, likelihood: Likelihood) -> Likelihood:
    """The data with the nature of the neutrino that the prior implies, if it implies one."""
    searches = None if prior.majorana_probability is None else double_beta_factor(likelihood)
    if searches is None or prior.majorana_probability in (None, searches.assumptions.majorana_probability):
        return likelihood
    return with_majorana_probability(likelihood, prior.majorana_probability or 0.0)


@dataclass(frozen=True)
class Problem:
    """A prior, a likelihood and an ordering that have been checked against each other."""

    prior: Prior
    likelihood: Likelihood
    ordering: Ordering

    def __post_init__(self) -> None:
        object.__setattr__(self, "likelihood", under(self.prior, self.likelihood))
        searches = double_beta_factor(self.likelihood) if self.prior.majorana_probability == 0 else None
        if searches is not None and searches.no_decay == -np.inf:
            raise InputError(f"The data rule out prior {self.prior.name}, under which there is no double-beta decay.")
        dm21, abs_dm31 = self.likelihood.oscillation.best_fit(self.ordering)
        self.prior.check_allows(self.ordering, np.array(dm21), np.array(abs_dm31))

    def __str__(self) -> str:
        return f"prior {self.prior.name} with {self.likelihood.name} ({self.ordering})"
