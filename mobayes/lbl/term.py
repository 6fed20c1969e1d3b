"""Long-baseline counts as a likelihood of the splittings and the ordering, for use with the mass priors."""

import hashlib
import json
import math
import os
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path

import msgspec
import numpy as np
from numpy.typing import ArrayLike
from scipy.special import chdtrc

from mobayes.core.errors import InputError
from mobayes.core.files import PathLike, hashes
from mobayes.lbl import kernels
from mobayes.lbl.assumptions import known, statement
from mobayes.lbl.counts import as_counts
from mobayes.lbl.experiment import Experiment, ExperimentLike, experiment_file, free_by_default, get_experiment
from mobayes.lbl.fitting import WORST_P_VALUE, degrees_of_freedom
from mobayes.lbl.model import MAX_TABLE, get_model, mesh, tabulate
from mobayes.lbl.parameters import Parameter
from mobayes.lbl.spectra import fastest_oscillation
from mobayes.lbl.surface import FEWEST_NODES, Surface
from mobayes.likelihoods.assessment import Assessment, Usage, Variation, offset
from mobayes.likelihoods.term import Oscillation, Term
from mobayes.physics.masses import ORDERINGS, Array, Masses, Ordering, Real, Window

_RULE_ERROR = 1e-3  # of ln B, from the rules over the other parameters: a bound that the tests check
_WORST_ERROR = 0.05  # of ln L, from the interpolation
_MARGIN = 0.25  # of the oscillation term's window, added on each side
_WINDOW_WIDTHS = 16  # standard deviations across that window
_FIRST_STEP = 0.5  # radians of the fastest oscillation between the first nodes, so that none hides between them
_MAX_NODES = 200_000


class _Likelihood:
    """ln L of the counts under one ordering, on a product rule over δCP, s23² and the energy scale."""

    def __init__(self, counts: Array, experiment: Experiment, ordering: Ordering) -> None:
        self._counts, self._experiment, self._ordering = counts, experiment, ordering
        self._model = model = get_model(_without_idle_ranges(experiment), ordering)
        _, delta, s23sq, scale = model.parameters
        _, deltas, octants, (self._scales, scale_weights) = model.rules(refine=1.2 if scale.free else 3)
        self._basis = np.ones((1, 1))
        if delta.free or s23sq.free:
            self._basis = np.array([kernels.angle_basis(*each) for each in mesh([deltas[0], octants[0]])])
        self._weights = np.outer(scale_weights, np.outer(deltas[1], octants[1]))
        self._saturated = model.saturated(counts)
        self.most_nodes = min(_MAX_NODES, 40 * MAX_TABLE // (self._weights.size * counts.size))

    def marginal(self, dm21: Array, abs_dm32: Array) -> Array:
        """ln of exp(−χ²/2) averaged over the rule, as [dm21, |dm32|]."""
        return np.array([[self._average(each) for each in self._on_rule(row, abs_dm32)] for row in dm21])

    def lowest_chi2(self, dm21: float, abs_dm32: float) -> float:
        (log_l,) = self._on_rule(dm21, np.array([abs_dm32]))
        return -2 * float(log_l.max())

    def _average(self, log_l: Array) -> float:
        """SciPy's ``logsumexp`` would take as long as the likelihood itself."""
        peak = log_l.max()
        return peak + math.log(np.vdot(np.exp(log_l - peak), self._weights))

    def _on_rule(self, dm21: float, abs_dm32: Array) -> Iterator[Array]:
        """For each |dm32|, −χ²/2 as [energy scale, pair of angles]."""
        for table in tabulate(self._experiment, self._ordering, abs_dm32, self._scales, dm21):
            yield self._model.log_likelihood(self._counts, self._basis @ table) - self._saturated


def _without_idle_ranges(experiment: Experiment) -> Experiment:
    """The rules need the counts only within the priors, and tabulating all of ``fit_range`` is slow at a reactor."""
    splittings = [experiment.parameters(ordering)[0] for ordering in ORDERINGS]
    values = [value for each in splittings for value in (each.low, each.high, each.true)]
    if min(values) == max(values):
        return experiment
    return msgspec.structs.replace(experiment, fit_range=(min(values), max(values)))


class _Table:
    """The marginal ln L of one ordering over dm21 and |dm32|, where the oscillation term allows them."""

    def __init__(self, counts: Array, experiment: Experiment, ordering: Ordering, window: Window) -> None:
        self.window = window
        self.sign = -1 if ordering == "NO" else 1  # |dm32| = |dm31| + sign · dm21
        small, large = np.array(window) + _MARGIN * np.ptp(window, axis=1)[:, None] * (-1, 1)
        self.small, self.large = np.maximum(small, 0), np.clip(large + np.sort(self.sign * small), 2e-4, 0.02)
        likelihood, step = _Likelihood(counts, experiment, ordering), _FIRST_STEP / fastest_oscillation(experiment)
        axes = _first_nodes(self.small, step, FEWEST_NODES), _first_nodes(self.large, step, 17)
        too_precise = InputError(
            f"The experiment {experiment.name} is too precise to tabulate on {likelihood.most_nodes:,} pairs of "
            "splittings. Use fewer bins, or an oscillation term from a more precise measurement."
        )
        if axes[0].size * axes[1].size > likelihood.most_nodes:
            raise too_precise
        self._surface = Surface(likelihood.marginal, axes, self._log_weight, likelihood.most_nodes)
        self.error = self._surface.error
        if self.error > _WORST_ERROR:
            raise too_precise
        self.lowest_chi2 = likelihood.lowest_chi2(*self._surface.peak())

    def __call__(self, dm21: Real, abs_dm31: Real) -> Real:
        """Outside the table it keeps the value at the edge. ``Spectra.covers`` refuses a posterior that lies there."""
        return self._surface(dm21, abs_dm31 + self.sign * dm21)

    def _log_weight(self, dm21: Array, abs_dm32: Array) -> Array:
        """Roughly the oscillation term: the Gaussian that has its window."""
        centres, widths = np.mean(self.window, axis=1), np.ptp(self.window, axis=1) / _WINDOW_WIDTHS
        small = (dm21[:, None] - centres[0]) / widths[0]
        large = (abs_dm32 - self.sign * dm21[:, None] - centres[1]) / widths[1]
        return -(small**2 + large**2) / 2


def _first_nodes(span: Array, step: float, fewest: int) -> Array:
    """An odd number of them, at most ``step`` apart."""
    return np.linspace(span[0], span[1], max(fewest, 2 * math.ceil(np.ptp(span) / step / 2) + 1))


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
        spare21, spare32 = np.ptp(table.small) / 8, np.ptp(table.large) / 8
        lowest21 = table.small[0] + spare21 if table.small[0] else 0.0  # nothing lies beyond dm21 = 0
        inside = table.large[0] + spare32 < abs_dm31 + table.sign * dm21 < table.large[1] - spare32
        return bool(inside and lowest21 <= dm21 < table.small[1] - spare21)

    @property
    def marginalises(self) -> tuple[str, ...]:  # type: ignore[override]
        """The free angles, which all experiments share, and the uncertainties of this one's detector and beam."""
        names = [name for name, pair in _angles(self.experiment).items() if any(each.free for each in pair)]
        if self.experiment.energy_scale:
            names.append(f"the energy scale of {self.experiment.name}")
        if self.experiment.normalisations:
            names.append(f"the normalisations of {self.experiment.name}")
        return tuple(names)

    def check_beside(self, other: Term) -> None:
        """Refuse the same spectra again, and spectra that assume other values of δCP or θ23."""
        if not isinstance(other, Spectra):
            return
        if other.sha256 == self.sha256:
            raise InputError(f"'{other.name}' is repeated as '{self.name}' and would count twice. Keep one.")
        own, theirs = _angles(self.experiment), _angles(other.experiment)
        if differing := [name for name in own if name in theirs and own[name] != theirs[name]]:
            raise InputError(
                f"'{other.name}' and '{self.name}' make different assumptions about {' and '.join(differing)}. "
                "Their product would let the two take different values, and give a wrong ln B. Keep one."
            )

    def variations(self) -> tuple[Variation, ...]:
        return (offset("interpolation", _RULE_ERROR + sum(table.error for table in self.tables.values())),)

    def assess(self, usage: Usage) -> Assessment:
        notes = [
            f"{self.name} is read with the experiment {self.experiment.name}, and taken to be independent of the "
            "oscillation term. A global fit already holds the real NOvA and T2K data.",
            statement(self.experiment, splittings=False),
        ]
        if self.tables["NO"].window == self.tables["IO"].window:
            notes.append(
                "The oscillation term has the same |dm31| under both orderings, which real fits do not find. The "
                "spectra's part of ln B depends strongly on that difference."
            )
        facts = {
            "experiment": self.experiment.to_dict(),
            "known": known(self.experiment, splittings=False),
            "counts": list(self.counts),
        }
        return Assessment(tuple(notes), facts)


def _angles(experiment: Experiment) -> dict[str, tuple[Parameter, Parameter]]:
    """δCP and s23² under each ordering, or nothing if no count depends on them, as at a reactor."""
    if not any(channel.depends_on_angles() for channel in experiment.channels):
        return {}
    normal, inverted = map(experiment.parameters, ORDERINGS)
    return {"δCP": (normal[1], inverted[1]), "θ23": (normal[2], inverted[2])}


def spectra_term(counts: ArrayLike | PathLike, experiment: ExperimentLike = None) -> Spectra:
    """A likelihood term from a counts file or one array of counts. The default experiment is ``nova-free``."""
    experiment = free_by_default(experiment)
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
