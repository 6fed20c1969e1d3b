"""One evidence to compute."""

from dataclasses import dataclass

import numpy as np

from mobayes.likelihoods.term import Likelihood
from mobayes.physics.masses import Ordering
from mobayes.priors import Prior


@dataclass(frozen=True)
class Problem:
    """A prior, a likelihood and an ordering that have been checked against each other."""

    prior: Prior
    likelihood: Likelihood
    ordering: Ordering

    def __post_init__(self) -> None:
        dm21, abs_dm31 = self.likelihood.oscillation.best_fit(self.ordering)
        self.prior.check_allows(self.ordering, np.array(dm21), np.array(abs_dm31))

    def __str__(self) -> str:
        return f"prior {self.prior.name} with {self.likelihood.name} ({self.ordering})"
