"""A measurement of the splittings, such as a Gaussian preset, as a data set."""

import hashlib
import json

import numpy as np

from mobayes.core.errors import InputError
from mobayes.experiments.dataset import Dataset
from mobayes.experiments.parameter_grid import AXES, ParameterGrid
from mobayes.experiments.parameters import OscillationPoints
from mobayes.likelihoods.splitting_product import WINDOW
from mobayes.likelihoods.term import DeltaChi2, Oscillation, Term, log_l_of_splittings
from mobayes.physics.masses import Array, Ordering, Range

_LARGEST_DM21 = 1e-4  # eV²


class MeasuredSplittings(Dataset):
    """χ² = −2 ln L of an oscillation term, with the Δχ² between the orderings that it holds."""

    def __init__(self, term: Term) -> None:
        if not isinstance(term, Oscillation | DeltaChi2):
            raise InputError(f"'{term.name}' is no oscillation measurement, so it has no part in a global fit.")
        self.term, self.name, self.contains, self.source = term, term.name, term.contains, term.source
        if isinstance(term, Oscillation):
            of_dm21, of_large_splitting = term.times_measured
            self.parameters = ("dm21",) * bool(of_dm21) + ("dm31",) * bool(of_large_splitting)

    def chi2_on_grid(self, grid: ParameterGrid) -> Array:
        """Over both splittings, since its convention may need dm21 even if it does not measure that."""
        chi2 = -2 * log_l_of_splittings([self.term], grid.ordering, grid["dm21"], np.abs(grid["dm31"]))
        return np.reshape(chi2, np.shape(chi2) or [1] * len(AXES))

    def chi2(self, points: OscillationPoints) -> Array:
        return -2 * log_l_of_splittings([self.term], points.ordering, points.dm21, np.abs(points.dm31))

    def support(self, ordering: Ordering) -> dict[str, Range]:
        """With room for the difference between one large splitting and another."""
        found = {}
        for factor in self.term.outline(ordering) if isinstance(self.term, Oscillation) else ():
            half_width = WINDOW * factor.sd + (_LARGEST_DM21 if factor.of_dm31 else 0.0)
            found["dm31" if factor.of_dm31 else "dm21"] = factor.mean - half_width, factor.mean + half_width
        return found

    def digest(self) -> str:
        return hashlib.sha256(json.dumps(self.term.settings(), sort_keys=True).encode()).hexdigest()
