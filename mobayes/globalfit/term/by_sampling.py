"""The likelihood of any data sets at given splittings, with every other parameter integrated out by sampling."""

from collections.abc import Sequence

import numpy as np

from mobayes.experiments.dataset import Dataset
from mobayes.experiments.parameter_priors import ParameterPrior
from mobayes.experiments.parameters import DM21, DM32, ByParameter
from mobayes.globalfit.evidence.sampling import mean_likelihood
from mobayes.globalfit.mean_likelihood import MeanLikelihood
from mobayes.globalfit.objective import Objective
from mobayes.physics.masses import Array, Ordering


class SampledLikelihood:
    """ln L of one ordering, plus ``offset``. The priors on the two splittings play no part."""

    def __init__(
        self, datasets: Sequence[Dataset], priors: ByParameter[ParameterPrior], ordering: Ordering, offset: float = 0.0
    ) -> None:
        self.objective, self._offset, self._calls = Objective(datasets, priors, ordering), offset, 0

    def marginal(self, dm21: Array, abs_dm32: Array, error: Array) -> tuple[Array, Array]:
        """ln L at each pair of splittings, and its error, for which ``error`` is the aim."""
        self._calls += 1  # a seed of its own makes each call's errors independent
        found = self._integrals(dm21, abs_dm32, error, seed=self._calls)
        return found.ln_z + self._offset, found.error

    def lowest_chi2(self, dm21: float, abs_dm32: float) -> float:
        return float(self._integrals(np.array([dm21]), np.array([abs_dm32]), np.ones(1), seed=0).lowest_chi2[0])

    def _integrals(self, dm21: Array, abs_dm32: Array, error: Array, seed: int) -> MeanLikelihood:
        toy, fixed = np.zeros(len(dm21), dtype=int), {DM21: dm21, DM32: abs_dm32}
        return mean_likelihood(self.objective, toy, error=error, fixed=fixed, seed=seed)
