"""The likelihood of one or more spectra as a function of the splittings, with every other parameter integrated out.

For spectra k, which share the angles and each have an energy scale s and normalisations of their own,

    L(dm21, dm32) = ∫ dδ ds23² π(δ) π(s23²) ∏ₖ ∫ ds πₖ(s) exp(−χ²ₖ/2),

where χ²ₖ has the normalisations integrated out in closed form. Experiments with more parameters, or too precise for
that product rule, are joined into one design, whose integral is sampled (``general/splittings.py``).
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import msgspec
import numpy as np

from mobayes.core.errors import InputError
from mobayes.core.threads import one_thread
from mobayes.experiments.loading import AnyExperiment, Experiment
from mobayes.experiments.parameters import ANGLES
from mobayes.experiments.shared_priors import shared_priors
from mobayes.experiments.spectra.design import Design
from mobayes.experiments.spectra.joining import join
from mobayes.globalfit.evidence.integrand import fastest_phase
from mobayes.globalfit.shortcut.count_table import angle_basis
from mobayes.globalfit.shortcut.model import MAX_TABLE, mesh, tabulate, tabulated_model
from mobayes.globalfit.term import sampled_surface
from mobayes.globalfit.term.sampled import SampledLikelihood
from mobayes.globalfit.term.surface import FEWEST_NODES, Surface
from mobayes.lbl.spectra import fastest_oscillation
from mobayes.physics.masses import ORDERINGS, Array, Ordering, Real, Window

_WORST_ERROR = 0.05  # of ln L, from the interpolation
_MARGIN = 0.25  # of the oscillation term's window, added on each side
_WINDOW_WIDTHS = 16  # standard deviations across that window
_FIRST_STEP = 0.5  # radians of the fastest oscillation between the first nodes, so that none hides between them
_MAX_NODES = 200_000
_MAX_SAMPLED_NODES = 20_000
_QUICK_RULES = 1e9  # expected counts at the first nodes, beyond which sampling is faster
SPLITTINGS = ("dm21", "dm32")


@dataclass(frozen=True)
class Observation:
    """The counts that one experiment saw, in the order of its bins."""

    counts: tuple[float, ...]
    experiment: AnyExperiment


class _Detector:
    """One observation under one ordering, with the rule over its own energy scale."""

    def __init__(self, observation: Observation, ordering: Ordering) -> None:
        assert isinstance(observation.experiment, Experiment)  # only that kind fits a table
        self.counts, self.experiment, self.ordering = np.array(observation.counts), observation.experiment, ordering
        self.model = tabulated_model(_without_idle_ranges(self.experiment), ordering)
        refine = 1.2 if self.model.parameters.energy_scale.free else 3
        self.widths = self.model.prior_widths() / refine
        self.scale_rule = self.model.rules(self.widths).energy_scale

    def log_likelihoods(self, dm21: float, abs_dm32: Array, basis: Array) -> Iterator[Array]:
        """For each |dm32|, −χ²/2 as [energy scale, pair of angles]. ``basis`` has a row for each pair."""
        for table in tabulate(self.experiment, self.ordering, abs_dm32, self.scale_rule.nodes, dm21):
            yield self.model.poisson.of_one_spectrum(self.counts, table, basis)

    def over_scale(self, log_l: Array) -> Array:
        """ln L for each pair of angles, averaged over the energy scale."""
        if len(log_l) == 1:
            return log_l[0]
        return _log_average(log_l, self.scale_rule.weights)


class CountsLikelihood:
    """ln L of the observations under one ordering, on one product rule over δCP and s23²."""

    def __init__(self, observations: Sequence[Observation], ordering: Ordering) -> None:
        self._detectors = [_Detector(each, ordering) for each in observations]
        # Information adds, so the product is narrower in the angles than any of its factors.
        shared = sum(each.widths[ANGLES] ** -2 for each in self._detectors) ** -0.5
        all_rules = []
        for detector in self._detectors:
            widths = detector.widths.copy()
            widths[ANGLES] = shared
            all_rules.append(detector.model.rules(widths))
        delta = max((rules.delta for rules in all_rules), key=lambda rule: len(rule.nodes))
        s23sq = max((rules.s23sq for rules in all_rules), key=lambda rule: len(rule.nodes))
        self._weights = np.outer(delta.weights, s23sq.weights).ravel()
        if len(self._weights) > 1:
            self._basis = angle_basis(mesh([delta.nodes, s23sq.nodes]))
        else:
            self._basis = np.ones((1, 1))
        numbers_per_pair = sum(each.scale_rule.nodes.size * each.counts.size for each in self._detectors)
        self.numbers_per_node = len(self._weights) * numbers_per_pair
        self.most_nodes = min(_MAX_NODES, 40 * MAX_TABLE // self.numbers_per_node)
        self.fastest = max(fastest_oscillation(each.experiment) for each in self._detectors)

    def marginal(self, dm21: Array, abs_dm32: Array) -> Array:
        """The module's ln L, as [dm21, |dm32|]."""
        rows = []
        for value in dm21:
            by_angles = sum(
                np.array([detector.over_scale(each) for each in detector.log_likelihoods(value, abs_dm32, self._basis)])
                for detector in self._detectors
            )
            rows.append(_log_average(np.transpose(by_angles), self._weights))
        return np.array(rows)

    def lowest_chi2(self, dm21: float, abs_dm32: float) -> tuple[list[float], float]:
        """The lowest χ² on the rules at those splittings: of each observation alone, and of all at the same angles."""
        chi2 = []
        for detector in self._detectors:
            (log_l,) = detector.log_likelihoods(dm21, np.array([abs_dm32]), self._basis)
            chi2.append(-2 * log_l.max(axis=0))
        return [float(each.min()) for each in chi2], float(np.sum(chi2, axis=0).min())


def _log_average(log_l: Array, weights: Array) -> Array:
    """ln Σ weight · L along the first axis. SciPy's ``logsumexp`` would take as long as the likelihood itself."""
    peak = log_l.max(axis=0)
    return peak + np.log(weights @ np.exp(log_l - peak))


def _without_idle_ranges(experiment: Experiment) -> Experiment:
    """The rules need the counts only within the priors, and tabulating all of ``fit_range`` is slow at a reactor."""
    splittings = [experiment.parameters(ordering).dm32 for ordering in ORDERINGS]
    values = [value for each in splittings for value in (each.low, each.high, each.true)]
    if min(values) == max(values):
        return experiment
    return msgspec.structs.replace(experiment, fit_range=(min(values), max(values)))


def _reaching(experiment: AnyExperiment, abs_dm32: float) -> AnyExperiment:
    """The design of a TOML experiment holds only up to the top of its ``fit_range``."""
    if isinstance(experiment, Experiment) and abs_dm32 > experiment.fit_range[1]:
        return msgspec.structs.replace(experiment, fit_range=(experiment.fit_range[0], abs_dm32))
    return experiment


def _joint_design(experiments: Sequence[AnyExperiment]) -> Design:
    designs = {str(number): each.design() for number, each in enumerate(experiments)}
    return join(designs, shared_priors(experiments, apart_from=SPLITTINGS))


class _Tabulated(NamedTuple):
    surface: Surface | sampled_surface.SampledSurface
    chi2_alone: list[float]  # of each observation, at the best splittings
    chi2_together: float


class SplittingTable:
    """The marginal ln L of one ordering over dm21 and |dm32|, around an oscillation term's ``window``."""

    def __init__(self, observations: Sequence[Observation], ordering: Ordering, window: Window) -> None:
        self.window = window
        self._sign = -1 if ordering == "NO" else 1  # |dm32| = |dm31| + sign · dm21
        dm21, abs_dm31 = np.array(window) + _MARGIN * np.ptp(window, axis=1)[:, None] * (-1, 1)
        self._dm21 = np.maximum(dm21, 0)
        self._abs_dm32 = np.clip(abs_dm31 + np.sort(self._sign * dm21), 2e-4, 0.02)
        found = self._by_rules(observations, ordering) or self._by_sampling(observations, ordering)
        self._surface, self.chi2_alone, self.chi2_together = found
        self.error, self.is_sampled = self._surface.error, not isinstance(self._surface, Surface)

    def _by_rules(self, observations: Sequence[Observation], ordering: Ordering) -> _Tabulated | None:
        """Nothing, if the experiments have too many parameters for a product rule, or are too precise for one."""
        if not all(each.experiment.fits_a_table() for each in observations):
            return None
        try:
            likelihood = CountsLikelihood(observations, ordering)
        except InputError:  # over the limit of a table's size
            return None
        step = _FIRST_STEP / likelihood.fastest
        axes = _first_nodes(self._dm21, step, FEWEST_NODES), _first_nodes(self._abs_dm32, step, 17)
        if math.prod(map(len, axes)) > min(likelihood.most_nodes, _QUICK_RULES / likelihood.numbers_per_node):
            return None
        surface = Surface(likelihood.marginal, axes, self._log_weight, likelihood.most_nodes)
        if surface.error > _WORST_ERROR:
            return None
        return _Tabulated(surface, *likelihood.lowest_chi2(*surface.peak()))

    def _by_sampling(self, observations: Sequence[Observation], ordering: Ordering) -> _Tabulated:
        experiments = [_reaching(each.experiment, float(self._abs_dm32[1])) for each in observations]
        design = _joint_design(experiments)
        likelihood = SampledLikelihood(design, ordering, [count for each in observations for count in each.counts])
        step = _FIRST_STEP / fastest_phase(design)
        axes = _first_nodes(self._dm21, step, sampled_surface.FEWEST_NODES), _first_nodes(self._abs_dm32, step, 9)
        too_precise = InputError(
            f"The experiment {' with '.join(each.name for each in experiments)} is too precise to tabulate on "
            f"{_MAX_SAMPLED_NODES:,} pairs of splittings. Use an oscillation term from a more precise measurement."
        )
        if math.prod(map(len, axes)) > _MAX_SAMPLED_NODES:
            raise too_precise
        surface = sampled_surface.SampledSurface(likelihood.marginal, axes, self._log_weight, _MAX_SAMPLED_NODES)
        if not surface.is_resolved:
            raise too_precise
        peak = surface.peak()
        alone = [
            SampledLikelihood(experiment.design(), ordering, observation.counts).lowest_chi2(*peak)
            for experiment, observation in zip(experiments, observations, strict=True)
        ]
        return _Tabulated(surface, alone, likelihood.lowest_chi2(*peak))

    def __call__(self, dm21: Real, abs_dm31: Real) -> Real:
        """Outside the table it keeps the value at the edge. A posterior that lies there fails ``covers``."""
        return self._surface(dm21, abs_dm31 + self._sign * dm21)

    def covers(self, dm21: float, abs_dm31: float) -> bool:
        """Whether the splittings lie inside the table by an eighth of its width."""
        (low21, high21), (low32, high32) = self._dm21, self._abs_dm32
        spare21, spare32 = (high21 - low21) / 8, (high32 - low32) / 8
        lowest21 = low21 + spare21 if low21 else 0.0  # nothing lies beyond dm21 = 0
        abs_dm32 = abs_dm31 + self._sign * dm21
        return bool(low32 + spare32 < abs_dm32 < high32 - spare32 and lowest21 <= dm21 < high21 - spare21)

    def _log_weight(self, dm21: Array, abs_dm32: Array) -> Array:
        """Roughly the oscillation term: the Gaussian that has its window."""
        centre21, centre31 = np.mean(self.window, axis=1)
        width21, width31 = np.ptp(self.window, axis=1) / _WINDOW_WIDTHS
        pull21 = (dm21[:, None] - centre21) / width21
        pull31 = (abs_dm32 - self._sign * dm21[:, None] - centre31) / width31
        return -(pull21**2 + pull31**2) / 2


def _first_nodes(span: Array, step: float, fewest: int) -> Array:
    """An odd number of them, at most ``step`` apart."""
    return np.linspace(span[0], span[1], max(fewest, 2 * math.ceil(np.ptp(span) / step / 2) + 1))


@lru_cache(maxsize=16)
@one_thread()
def splitting_table(observations: tuple[Observation, ...], ordering: Ordering, window: Window) -> SplittingTable:
    """The table, which is built once however many priors use it."""
    return SplittingTable(observations, ordering, window)
