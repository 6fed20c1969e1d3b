"""The likelihood of some data sets as a function of the splittings, tabulated where the oscillation data allow them.

Plain spectra are integrated over the other parameters by a product rule. Anything else is sampled, as are spectra that
are too precise for that rule.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mobayes.core.errors import InputError
from mobayes.core.threads import one_thread
from mobayes.experiments.dataset import Dataset
from mobayes.experiments.parameter_priors import ParameterPrior
from mobayes.experiments.parameters import ByParameter
from mobayes.experiments.spectra import Spectra
from mobayes.globalfit.combination import in_order
from mobayes.globalfit.shortcut.model import TabulatedModel, tabulated_model
from mobayes.globalfit.term import sampled_surface
from mobayes.globalfit.term.by_rules import ProductRuleLikelihood
from mobayes.globalfit.term.by_sampling import SampledLikelihood
from mobayes.globalfit.term.surface import FEWEST_NODES, SplineSurface
from mobayes.physics.masses import Array, Ordering, Real, Window

_WORST_ERROR = 0.05  # of ln L, from the interpolation
_MARGIN = 0.25  # of the oscillation term's window, added on each side
_WINDOW_WIDTHS = 16  # standard deviations across that window
_FIRST_STEP = 0.5  # radians of the fastest oscillation between the first nodes, so that none hides between them
_MAX_SAMPLED_NODES = 20_000
_QUICK_RULES = 1e9  # expected counts at the first nodes, beyond which sampling is faster


class _FittedSurface(NamedTuple):
    surface: SplineSurface | sampled_surface.SampledSurface
    chi2_alone: list[float]  # of each experiment's spectra, at the best splittings
    chi2_together: float


class MarginalLikelihood:
    """ln L of one ordering over dm21 and |dm32|, around an oscillation term's ``window``."""

    @one_thread()
    def __init__(
        self, datasets: Sequence[Dataset], priors: ByParameter[ParameterPrior], ordering: Ordering, window: Window
    ) -> None:
        self.window = window
        self._sign = -1 if ordering == "NO" else 1  # |dm32| = |dm31| + sign · dm21
        dm21, abs_dm31 = np.array(window) + _MARGIN * np.ptp(window, axis=1)[:, None] * (-1, 1)
        self._dm21 = np.maximum(dm21, 0)
        self._abs_dm32 = np.clip(abs_dm31 + np.sort(self._sign * dm21), 2e-4, 0.02)
        spectra = [each.reaching(float(self._abs_dm32[1])) for each in datasets if isinstance(each, Spectra)]
        models = _tabulated_models(spectra, priors, ordering) if len(spectra) == len(datasets) else []
        found = self._by_rules(models, spectra) if models else None
        if found is None:
            # The rule's ln L lacks the Occam factor of the normalisations. Both orderings must have the same constant.
            pairs = zip(models, spectra, strict=False)
            offset = -sum(float(model.poisson.log_occam_factor(each.counts)[0]) for model, each in pairs)
            likelihood = SampledLikelihood(in_order(datasets, self._abs_dm32[1]), priors, ordering, offset)
            found = self._by_sampling(likelihood, [SampledLikelihood([each], priors, ordering) for each in spectra])
        self._surface, self.chi2_alone, self.chi2_together = found
        self.error, self.is_sampled = self._surface.error, not isinstance(self._surface, SplineSurface)

    def _by_rules(self, models: Sequence[TabulatedModel], spectra: Sequence[Spectra]) -> _FittedSurface | None:
        """Nothing, if the experiments are too precise for a product rule."""
        try:
            likelihood = ProductRuleLikelihood(
                models, [each.counts[0].astype(float) for each in spectra], self._abs_dm32[1]
            )
        except InputError:  # over the limit of a table's size
            return None
        step = _FIRST_STEP / likelihood.frequency
        axes = _first_nodes(self._dm21, step, FEWEST_NODES), _first_nodes(self._abs_dm32, step, 17)
        if math.prod(map(len, axes)) > min(likelihood.most_nodes, _QUICK_RULES / likelihood.numbers_per_node):
            return None
        surface = SplineSurface(likelihood.marginal, axes, self._log_weight, likelihood.most_nodes)
        if surface.error > _WORST_ERROR:
            return None
        return _FittedSurface(surface, *likelihood.lowest_chi2(*surface.peak()))

    def _by_sampling(self, likelihood: SampledLikelihood, of_each: Sequence[SampledLikelihood]) -> _FittedSurface:
        objective = likelihood.objective
        step = min(objective.scales().dm32 / 6, 2e-4)
        if objective.spectra is not None:
            step = min(step, _FIRST_STEP / objective.spectra.design.fastest_phase())
        axes = _first_nodes(self._dm21, step, sampled_surface.FEWEST_NODES), _first_nodes(self._abs_dm32, step, 9)
        too_precise = InputError(
            f"The experiment {' with '.join(each.name for each in objective.datasets)} is too precise to tabulate on "
            f"{_MAX_SAMPLED_NODES:,} pairs of splittings. Use an oscillation term from a more precise measurement."
        )
        if math.prod(map(len, axes)) > _MAX_SAMPLED_NODES:
            raise too_precise
        surface = sampled_surface.SampledSurface(likelihood.marginal, axes, self._log_weight, _MAX_SAMPLED_NODES)
        if not surface.is_resolved:
            raise too_precise
        peak = surface.peak()
        return _FittedSurface(surface, [each.lowest_chi2(*peak) for each in of_each], likelihood.lowest_chi2(*peak))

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


def _tabulated_models(
    spectra: Sequence[Spectra], priors: ByParameter[ParameterPrior], ordering: Ordering
) -> list[TabulatedModel]:
    """One for each, or none unless all are plain. The rules need counts only within the priors, not a fit's range."""
    priors = priors._replace(dm32=replace(priors.dm32, fit_range=None))
    models = [tabulated_model(each, priors, ordering) for each in spectra]
    return [] if None in models else [each for each in models if each is not None]
