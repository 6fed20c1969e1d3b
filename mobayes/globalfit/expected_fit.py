"""What an experiment expects to measure: the fits of both orderings to its spectrum without noise."""

import math
from dataclasses import replace
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from mobayes.core.errors import InputError
from mobayes.core.threads import one_thread
from mobayes.experiments.experiment import AnyExperiment
from mobayes.experiments.parameter_priors import ParameterPrior
from mobayes.experiments.parameters import DELTA, DM21, DM32, S23SQ, SYMBOLS, THETA12, THETA13
from mobayes.experiments.spectra import Spectra
from mobayes.globalfit.evidence.sampling import mean_likelihood
from mobayes.globalfit.objective import Objective
from mobayes.globalfit.profiling import ProfileTable, profile_priors
from mobayes.physics.masses import ORDERINGS, Array, Ordering
from mobayes.physics.truth import TrueValues

_SMALLEST = 1e-9  # Δχ²

Known = tuple[tuple[float, float], ...]  # a mean and a width under NO and under IO, in eV²


class ExpectedFit(NamedTuple):
    """Gaussians in the splittings, in eV², with the experiment's own preference."""

    abs_dm32: dict[Ordering, tuple[float, float]]  # a mean and a width
    dm21: dict[Ordering, tuple[float, float]] | None  # if it measures that
    delta_chi2: float  # against the wrong ordering
    remainder: float  # what the exact 2 ln B has beyond those: the volume of δCP, θ23 and the pulls, and the tails


def measures_dm21(experiment: AnyExperiment) -> bool:
    return "dm21" in experiment.design().depends_on() and experiment.priors().NO.dm21.is_flat


def expected_fit(experiment: AnyExperiment, truth: TrueValues, exposure: float, known: Known) -> ExpectedFit:
    """At ``exposure`` times the experiment's own, beside what is ``known`` of |dm32|.

    Only powers of two are fitted, and the others are interpolated.
    """
    masses, (theta12, theta13) = truth.masses, np.arcsin(np.sqrt(truth.mixing)).tolist()
    values = {DM32: abs(masses.dm31 - masses.dm21), DM21: masses.dm21, THETA12: theta12, THETA13: theta13}
    if truth.delta is not None and truth.s23sq is not None:
        values |= {DELTA: truth.delta, S23SQ: truth.s23sq}
    rung = round(math.log2(exposure))
    step = round(math.log2(exposure) - rung, 9)
    weights = {-1: step * (step - 1) / 2, 0: 1 - step**2, 1: step * (step + 1) / 2}  # of a parabola through three
    fit_at = partial(_fitted, experiment, masses.ordering, tuple(values.items()), known)
    numbers = np.sum([weight * fit_at(rung + offset) for offset, weight in weights.items() if weight], axis=0)
    sizes, remainder = np.exp(numbers[:-1]).tolist(), float(numbers[-1])
    pairs = list(zip(sizes[1::2], sizes[2::2], strict=True))
    of_dm32, of_dm21 = (dict(zip(ORDERINGS, pairs[first : first + 2], strict=False)) for first in (0, 2))
    return ExpectedFit(of_dm32, of_dm21 or None, sizes[0], remainder)


@lru_cache(maxsize=512)
@one_thread()
def _fitted(
    experiment: AnyExperiment, truth: Ordering, values: tuple[tuple[int, float], ...], known: Known, rung: int
) -> Array:
    """The logarithms of Δχ² and of each Gaussian's mean and width, and then ``remainder``."""
    spectra = Spectra(experiment.with_exposure(2.0**rung))
    if reason := spectra.design.why_no_likelihood():
        raise InputError(f"{experiment.name}: {reason}")
    priors = profile_priors(spectra, keeps_beam_angles=True)
    point = _true_point(Objective([spectra], priors.under(truth), truth), dict(values))
    spectra = spectra.with_data(np.maximum(spectra.poisson(truth).rates.expected(point[None]), 0))

    axes = [DM32, DM21] if measures_dm21(experiment) else [DM32]
    objectives = [Objective([spectra], priors.under(each), each) for each in ORDERINGS]
    normal, inverted = fits = [ProfileTable(each, axes) for each in objectives]
    gaussians = [number for axis in axes for fit in fits for number in (fit.best[axis], fit.widths[axis])]
    delta_chi2 = max(abs(inverted.lowest - normal.lowest), _SMALLEST)

    missed = []  # the exact ln Z under a normal prior on |dm32|, less that of the Gaussians
    for ordering, fit, (mean, sd) in zip(ORDERINGS, fits, known, strict=True):
        prior = replace(ParameterPrior.normal(mean, sd), fit_range=priors.NO.dm32.bounds)
        objective = Objective([spectra], priors.under(ordering)._replace(dm32=prior), ordering)
        both = math.hypot(fit.widths[DM32], sd)
        volume = math.prod(fit.widths.values()) / both
        of_gaussians = math.log(volume) - (fit.lowest + ((fit.best[DM32] - mean) / both) ** 2) / 2
        missed.append(mean_likelihood(objective, np.arange(1)).ln_z[0] - of_gaussians)
    return np.append(np.log([delta_chi2, *gaussians]), 2 * (missed[0] - missed[1]))


def _true_point(objective: Objective, values: dict[int, float]) -> Array:
    """θ12, θ13 and dm21 keep the values of the experiment's file, unless it measures them."""
    point = objective.guess.copy()
    for column, value in values.items():
        prior = objective.priors[column]
        if objective.names[column] not in objective.datasets[0].depends_on():
            continue
        if column in (THETA12, THETA13, DM21) and not prior.is_flat:
            continue
        low, high = prior.bounds
        if column == DELTA:
            value = low + (value - low + 1e-9) % math.tau - 1e-9
        if not low - 1e-6 * abs(low) - 1e-8 <= value <= high + 1e-6 * abs(high) + 1e-8:
            raise InputError(
                f"The true {SYMBOLS[column]} = {value:.4g} is outside what {objective.datasets[0].name} allows under "
                f"{objective.ordering}, {low:.4g} to {high:.4g}. Change the truth, or the experiment's file."
            )
        point[column] = value
    return point
