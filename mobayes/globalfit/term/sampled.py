"""The likelihood of any spectra as a function of the splittings, with every other parameter integrated out once."""

from collections.abc import Sequence

import numpy as np

from mobayes.experiments.spectra.design import Design
from mobayes.globalfit.evidence.integrand import PLACE
from mobayes.globalfit.evidence.sampling import average
from mobayes.globalfit.fit import GeneralModel
from mobayes.physics.masses import Array, Ordering


class SampledLikelihood:
    """ln L of one ordering at given splittings. The design's own priors on those two play no part."""

    def __init__(self, design: Design, ordering: Ordering, counts: Sequence[float]) -> None:
        self._model, self._counts, self._calls = GeneralModel(design, ordering), np.array(counts), 0

    def marginal(self, dm21: Array, abs_dm32: Array, error: Array) -> tuple[Array, Array]:
        """ln L at each pair of splittings, and its error, for which ``error`` is the aim."""
        self._calls += 1  # a seed of its own makes each call's errors independent
        counts = np.broadcast_to(self._counts, (len(dm21), len(self._counts)))
        held = {PLACE.dm21: dm21, PLACE.dm32: abs_dm32}
        found = average(self._model, counts, error=error, held=held, seed=self._calls)
        return found.log_l, found.error

    def lowest_chi2(self, dm21: float, abs_dm32: float) -> float:
        held = {PLACE.dm21: np.array([dm21]), PLACE.dm32: np.array([abs_dm32])}
        return float(average(self._model, self._counts[None], error=1.0, held=held).lowest_chi2[0])
