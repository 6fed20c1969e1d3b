"""Long-baseline counts as a likelihood of the splittings and the ordering, for use with the mass priors."""

import hashlib
import json
import os
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike
from scipy.interpolate import RectBivariateSpline
from scipy.special import chdtrc, logsumexp

from mobayes.errors import InputError
from mobayes.files import PathLike, hashes
from mobayes.lbl import kernels
from mobayes.lbl.counts import as_counts
from mobayes.lbl.experiment import Experiment, ExperimentLike, experiment_file, get_experiment
from mobayes.lbl.fitting import WORST_P_VALUE, degrees_of_freedom
from mobayes.lbl.model import MAX_TABLE, get_model, mesh, tabulate
from mobayes.lbl.spectra import fastest_oscillation
from mobayes.model.assessment import Assessment, SumPosteriors
from mobayes.model.likelihood import Oscillation, Term
from mobayes.model.masses import ORDERINGS, Array, Masses, Ordering, Real, Window

_ERROR = 1e-3  # of ln B, from the table and the rules: a bound that the tests check
_MARGIN = 0.25  # of the oscillation term's window, added on each side
_SMALL_NODES = 4


class _Table:
    """The marginal ln L of one ordering over dm21 and |dm32|, where the oscillation term allows them."""

    def __init__(self, counts: Array, experiment: Experiment, ordering: Ordering, window: Window) -> None:
        self.window = window
        self.sign = -1 if ordering == "NO" else 1  # |dm32| = |dm31| + sign · dm21
        small, large = np.array(window) + _MARGIN * np.ptp(window, axis=1)[:, None] * (-1, 1)
        self.small, self.large = np.maximum(small, 0), np.clip(large + np.sort(self.sign * small), 2e-4, 0.02)
        model = get_model(experiment, ordering)
        width = model.widths([tuple(self.large), *((each.low, each.high) for each in model.parameters[1:])])[0]
        step = min(width / 2, 0.05 / fastest_oscillation(experiment))
        dm21, abs_dm32 = (
            np.linspace(self.small[0], self.small[1], _SMALL_NODES),
            np.linspace(self.large[0], self.large[1], 9 + int(np.ptp(self.large) / step)),
        )
        _, deltas, octants, (scales, scale_weights) = model.rules(refine=1.2 if model.parameters[3].free else 3)
        _, delta, s23sq, _ = model.parameters
        angles = mesh([deltas[0], octants[0]])
        basis = (
            np.array([kernels.angle_basis(*each) for each in angles]) if delta.free or s23sq.free else np.ones((1, 1))
        )
        weights = np.outer(scale_weights, np.outer(deltas[1], octants[1]))
        if dm21.size * abs_dm32.size * weights.size * counts.size > 20 * MAX_TABLE:
            raise InputError("The experiment is too precise to tabulate. Narrow its priors or the oscillation term.")
        values, saturated = np.empty((2, len(dm21), len(abs_dm32))), model.saturated(counts)
        for row, each in enumerate(dm21):
            for column, table in enumerate(tabulate(experiment, ordering, abs_dm32, scales, each)):
                log_l = model.log_likelihood(counts, basis @ table) - saturated
                values[:, row, column] = logsumexp(log_l, b=weights), log_l.max()
        self.lowest_chi2 = -2 * float(values[1].max())
        self._spline = RectBivariateSpline(dm21, abs_dm32, values[0], kx=_SMALL_NODES - 1, ky=5)

    def __call__(self, dm21: Real, abs_dm31: Real) -> Real:
        """Outside the table it keeps the value at the edge, where the oscillation term has left no weight."""
        return self._spline(dm21, abs_dm31 + self.sign * dm21, grid=False)


@lru_cache(maxsize=8)
def _table(counts: tuple[float, ...], experiment: Experiment, ordering: Ordering, window: Window) -> _Table:
    return _Table(np.array(counts), experiment, ordering, window)


@dataclass(frozen=True, kw_only=True)
class Spectra(Term):
    """exp(−χ²/2) of the counts, averaged over the priors of every parameter but the splittings."""

    sha256: str
    counts: tuple[float, ...] = field(compare=False, repr=False)
    experiment: Experiment = field(compare=False, repr=False)
    tables: dict[Ordering, _Table] = field(default_factory=dict, compare=False, repr=False)

    splittings_only = True
    tabulated = True

    def given(self, oscillation: Oscillation) -> Term:
        if self.tables and all(table.window == oscillation.window(each) for each, table in self.tables.items()):
            return self
        tables = {each: _table(self.counts, self.experiment, each, oscillation.window(each)) for each in ORDERINGS}
        chi2, freedom = min(each.lowest_chi2 for each in tables.values()), degrees_of_freedom(self.experiment)
        if chdtrc(freedom, max(chi2, 0)) < WORST_P_VALUE:
            raise InputError(
                f"The counts of '{self.name}' fit neither ordering of {self.experiment.name} near the splittings of "
                f"'{oscillation.name}': χ² = {chi2:.1f} for {freedom} degrees of freedom. Check the experiment."
            )
        return replace(self, tables=tables)

    def log_likelihood(self, masses: Masses) -> Real:
        return self.tables[masses.ordering](masses.dm21, abs(masses.dm31))

    def covers(self, ordering: Ordering, dm21: float, abs_dm31: float) -> bool:
        table = self.tables[ordering]
        spare = np.ptp(table.large) / 8
        inside = table.large[0] + spare < abs_dm31 + table.sign * dm21 < table.large[1] - spare
        return bool(inside and table.small[0] <= dm21 <= table.small[1])

    def assess(self, sum_posteriors: SumPosteriors, prior: str) -> Assessment:
        note = (
            f"{self.name} is read with the experiment {self.experiment.name}, and taken to be independent of the "
            "oscillation term. A global fit already holds the real NOvA and T2K data."
        )
        return Assessment(_ERROR, (note,), {"experiment": self.experiment.to_dict(), "counts": list(self.counts)})


def spectra_term(counts: ArrayLike | PathLike, experiment: ExperimentLike = None) -> Spectra:
    """A likelihood term from a counts file or one array of counts."""
    loaded = get_experiment(experiment)
    array = as_counts(counts, loaded)
    if array.ndim != 1:
        raise InputError("A likelihood term takes one spectrum, not an array of them.")
    values = tuple(array.astype(float).tolist())
    own = [Path(counts)] if isinstance(counts, str | os.PathLike) else []
    definition = [] if isinstance(experiment, Experiment) else [experiment_file(experiment)]
    physics = {key: value for key, value in loaded.to_dict().items() if key not in ("name", "description")}
    return Spectra(
        name=f"spectra({own[0].name if own else loaded.name})",
        source="arXiv:2606.03745, arXiv:2405.02400",
        files=hashes(*own, *definition),
        sha256=hashlib.sha256(json.dumps([values, physics]).encode()).hexdigest(),
        counts=values,
        experiment=loaded,
    )
