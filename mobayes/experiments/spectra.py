"""The counts of an experiment as a data set."""

import hashlib
import json
import math
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from mobayes.experiments.dataset import SimulatedDataset
from mobayes.experiments.derivatives import Quadratic
from mobayes.experiments.experiment import AnyExperiment
from mobayes.experiments.joint import JointExperiment
from mobayes.experiments.parameter_priors import GammaPrior, ParameterPrior
from mobayes.experiments.parameters import PARAMETERS, Indices, Mask, OscillationPoints
from mobayes.experiments.rates.design import Design, Pull
from mobayes.physics.masses import Array, Ordering

if TYPE_CHECKING:
    from mobayes.experiments.rates.poisson import PoissonChi2

_ROUNDING = 1e-6  # an expected count that is less negative is zero
_LEAST_CHANGE = -0.999  # of a factor 1 + x that must stay positive


class Spectra(SimulatedDataset):
    """Poisson counts in the bins of an experiment. Its nuisance parameters are ``density`` and the pulls.

    Args:
        experiment: Whose design predicts the counts. Its priors on the oscillation parameters are no part of χ².
        counts: Checked counts [toy, bin]. Without any, it serves only to draw toys.
    """

    source = "arXiv:2606.03745, arXiv:2405.02400"

    def __init__(self, experiment: AnyExperiment, counts: Any = None) -> None:
        self.experiment, self.design, self.name = experiment, experiment.design(), experiment.name
        self.counts = np.empty((0, self.design.bins)) if counts is None else counts
        self.contains = experiment.observed(self.counts)
        acting = self.design.depends_on()
        self.parameters = tuple(name for name in PARAMETERS if name in acting)
        self.nuisances = _nuisances(self.design, experiment.density_prior())

    @classmethod
    def joined(cls, parts: Sequence["Spectra"]) -> "Spectra":
        """One data set for several, so that equal beams share their probabilities and equal paths their density."""
        if len(parts) == 1:
            return parts[0]
        experiment = JointExperiment(tuple(member for part in parts for member in part.experiment.members()))
        return cls(experiment, np.hstack([part.counts for part in parts]))

    @property
    def toys(self) -> int:
        return len(self.counts)

    def poisson(self, ordering: Ordering) -> "PoissonChi2":
        """The χ² of any counts of this experiment."""
        return _poisson(self.design, ordering)

    def chi2(self, points: OscillationPoints) -> Array:
        return self.poisson(points.ordering).chi2(self.counts, points.toy, points.values)

    checked_chi2 = chi2

    def expand(self, points: OscillationPoints, varied: Indices, convex: bool) -> Quadratic:
        return self.poisson(points.ordering).expand(self.counts, points.toy, points.values, varied, convex)

    def measures(self) -> set[str]:
        """An experiment's file gives the priors that it needs on the others."""
        return {"dm32", "delta", "s23sq"}.intersection(self.parameters)

    def expected(self, points: OscillationPoints) -> Array:
        return self.poisson(points.ordering).rates.expected(points.values)

    def fluctuated(self, expected: Array, rng: np.random.Generator) -> Any:
        return rng.poisson(np.maximum(expected, 0))

    def with_own_errors(self, expected: Array, rng: np.random.Generator) -> Array:
        errors = self.design.bin_errors()
        if errors is None:
            return expected
        variances = np.maximum(errors, 1e-9) ** 2
        return expected * rng.gamma(1 / variances, variances, expected.shape)

    def with_data(self, data: Array) -> Self:
        return type(self)(self.experiment, data)

    def is_possible(self, expected: Array) -> Mask:
        """A wide normal pull can make a rate negative."""
        if expected.min() >= -_ROUNDING:  # which is much quicker than the minimum of each row
            return np.ones(len(expected), dtype=bool)
        return np.asarray(expected.min(axis=1) >= -_ROUNDING)

    def reaching(self, abs_dm32: float) -> Self:
        """The same data, with a design that holds up to that |dm32|."""
        return type(self)(self.experiment.reaching(abs_dm32), self.counts)

    def digest(self) -> str:
        content = [np.ravel(self.counts).astype(float).tolist(), self.experiment.identity()]
        return hashlib.sha256(json.dumps(content).encode()).hexdigest()


@lru_cache(maxsize=8)
def _poisson(design: Design, ordering: Ordering) -> "PoissonChi2":
    from mobayes.experiments.rates.poisson import PoissonChi2  # a tabulated fit need not import its sparse matrices

    return PoissonChi2(design, ordering)


@lru_cache(maxsize=8)
def _nuisances(design: Design, density: ParameterPrior) -> dict[str, ParameterPrior]:
    if density.sd:
        density = replace(density, fit_range=(0.0, math.inf))
    in_probabilities = design.pulls_in_probabilities() | design.energy_shifts()
    pulls = {pull.name: _pull_prior(pull, place in in_probabilities) for place, pull in enumerate(design.pulls)}
    return {"density": density} | pulls


def _pull_prior(pull: Pull, keeps_positive: bool) -> ParameterPrior:
    """A pull on a rate may take any value in a fit. One on an energy or a density must leave it positive."""
    if not pull.sd:
        return ParameterPrior.fixed(0.0)
    fit_range = (_LEAST_CHANGE if keeps_positive or pull.prior == "gamma" else -math.inf, math.inf)
    if math.isinf(pull.sd):
        return ParameterPrior(0.0, -math.inf, math.inf, fit_range=fit_range)
    kind = GammaPrior if pull.prior == "gamma" else ParameterPrior
    return replace(kind.normal(pull.centre, pull.sd), fit_range=fit_range)
