"""The mean of exp(−χ²/2) over every prior of a general model, with its error.

1. The priors of dm32, δCP and s23² are cut into cells. A descent finds the best point of each, and the Gaussian there.
2. A few trial points from each Gaussian show the cell's share of the integral, and how well the Gaussian fits it.
   A cell that matters and fits badly is halved, and each half gets a Gaussian of its own.
3. Fresh Sobol points, in eight independent sets, give each cell's integral by importance sampling. The Gaussians decide
   only how many it takes. Points are added until the scatter between the sets is as small as was asked.
"""

from collections.abc import Mapping
from functools import lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from mobayes.core.errors import InputError
from mobayes.experiments.spectra.design import Design
from mobayes.globalfit.evidence.cells import Cells, descend, halve, joined, weigh
from mobayes.globalfit.evidence.gaussians import rows
from mobayes.globalfit.evidence.integrand import Integrand
from mobayes.globalfit.shortcut.model import Average
from mobayes.physics.masses import ORDERINGS, Array

if TYPE_CHECKING:
    from mobayes.globalfit.fit import GeneralModel

ERROR_OF_ONE = 0.0035  # of ln L under each ordering, for a few spectra
ERROR_OF_MANY = 0.03  # for toys
MOST_PRECISE_SPECTRA = 8
_FINE_BELOW = 0.006  # the error that calls for more cells
WORST_ERROR = 0.2
_WORST_ERROR_OF_A_TOY = 2.0  # one hard toy among many keeps its large error, and does not cost the others
_MAX_CELLS = 20_000  # before any is halved
_CELLS_AT_ONCE = 2000
_SETS = 8
_TRIAL_POINTS = 32
_MOST_HALVINGS = 10
_MOST_NEW_CELLS = 300  # for one spectrum
_WORTH_HALVING = 400  # points that a cell would need
_GOOD_FIT = 0.35  # the relative scatter of a cell's weights
_LEAST_SCATTER = 0.25  # the trial points often miss the largest weights
_SOBOL_GAIN = 4  # roughly, over random points
_MOST_PER_SET = 4096  # points in one cell
_MOST_POINTS = 250_000  # for one spectrum
_BITS = 30


def why_no_average(design: Design) -> str | None:
    """The reason, if the design's χ² serves for fits but is no likelihood with priors."""
    for sample in design.samples:
        if sample.repeats:
            return (
                f"There is no Bayes factor, because '{sample.name}' counts the events of '{sample.repeats[0]}' again, "
                "so that χ² is not that of a likelihood. Use a file that counts each event once."
            )
    for sample in design.samples:
        for contribution in sample.contributions if sample.use != "none" else ():
            for index, slope in contribution.slopes.items():
                largest = np.abs(slope[sample.kept]).max(initial=0)
                if largest and design.pulls[index].sd * largest > 1:
                    return (
                        f"There is no Bayes factor, because the rate of '{sample.name}' is free or uncertain by more "
                        "than 100%, and such a prior allows negative rates. Give the rate its real uncertainty."
                    )
    return None


def average(
    model: "GeneralModel",
    counts: Any,
    *,
    error: float | Array | None = None,
    held: Mapping[int, Array] | None = None,
    seed: int = 0,
) -> Average:
    """The likelihood of counts [toy, bin], averaged over the priors. It is NaN if ``why_no_average`` has a reason.

    Args:
        model: One ordering of an experiment.
        counts: The spectra.
        error: The standard error of ln L to aim at, for all or for each. The default depends on their number.
        held: Values [toy] that take the place of some priors, by the parameter's place in a point.
        seed: Of the points. The two orderings get independent ones.
    """
    counts, held = np.asarray(counts), held or {}
    result = Average(*np.full((3, len(counts)), np.nan))
    if why_no_average(model.design) or not len(counts):
        return result
    worst = _WORST_ERROR_OF_A_TOY if error is None and len(counts) > MOST_PRECISE_SPECTRA else WORST_ERROR
    if error is None:
        error = _default_error(model, len(counts))
    fine = bool(np.min(error) < _FINE_BELOW)
    cells = Integrand(model, counts[:0], dict.fromkeys(held, np.empty(0)), fine).cells_per_case
    if cells > _MAX_CELLS:
        raise InputError(
            f"The priors are so wide that the Bayes factor needs {cells:,} cells, over the limit of {_MAX_CELLS:,}. "
            "Narrow them to what other data allow."
        )
    rng = np.random.default_rng([seed, ORDERINGS.index(model.ordering)])
    errors, step = np.broadcast_to(error, len(counts)), max(1, _CELLS_AT_ONCE // cells)
    for start in range(0, len(counts), step):
        part = slice(start, start + step)
        own = {place: values[part] for place, values in held.items()}
        integrand = Integrand(model, counts[part].astype(float), own, fine)
        result.log_l[part], result.lowest_chi2[part], result.error[part] = _integrate(
            integrand, errors[part], worst, rng
        )
    return result


def _default_error(model: "GeneralModel", spectra: int) -> float:
    if spectra > MOST_PRECISE_SPECTRA:
        return ERROR_OF_MANY
    is_small = sum(each.free for each in model.parameters) <= 4  # where Sobol points converge quickly
    return ERROR_OF_ONE / 3 if is_small else ERROR_OF_ONE


def _integrate(
    integrand: Integrand, error: Array, worst: float, rng: np.random.Generator
) -> tuple[Array, Array, Array]:
    cases, bins = integrand.counts.shape
    if not integrand.size:
        cost = integrand.cost(np.arange(cases), np.empty((cases, 0)))
        return -cost, 2 * cost, np.zeros(cases)
    cells, lowest = descend(integrand)
    chi2 = np.maximum(2 * (lowest - integrand.log_norm), 0)
    leeway = np.maximum((chi2 - bins) / 200, 1)  # nobody needs the third decimal of a ln L of −1000
    cells, trial = _refine(integrand, cells, error * leeway, rng)
    log_l, reached = _sample(integrand, cells, trial, error * leeway, rng)
    if not np.all(reached <= np.maximum(worst, 2 * error) * leeway):
        raise InputError(
            f"The likelihood could not be averaged over the priors: after {_MOST_POINTS:,} points the error of ln L "
            f"is still {reached.max():.2g}. Check that the counts are this experiment's, and that its priors are real "
            "uncertainties."
        )
    return log_l, chi2, reached


class _Trial(NamedTuple):
    """What the trial points say of each cell."""

    log_mass: Array
    scatter: Array  # of the weights, over their mean
    points: Array  # [cell, point, boxed]
    weights: Array  # [cell, point], which sum to 1


def _refine(integrand: Integrand, cells: Cells, error: Array, rng: np.random.Generator) -> tuple[Cells, _Trial]:
    trial = _try(integrand, cells, rng)
    most_cells = np.bincount(cells.case) + _MOST_NEW_CELLS
    for _ in range(_MOST_HALVINGS if integrand.boxed else 0):
        poor = (_points_needed(cells.case, trial, error) > _WORTH_HALVING) & (trial.scatter > _GOOD_FIT)
        poor &= (np.bincount(cells.case) < most_cells)[cells.case]
        if not poor.any():
            break
        halves = halve(integrand, cells.some(poor), trial.points[poor], trial.weights[poor])
        cells = Cells.of(cells.some(~poor), halves)
        trial = joined(rows(trial, ~poor), _try(integrand, halves, rng))
    return cells, trial


def _try(integrand: Integrand, cells: Cells, rng: np.random.Generator) -> _Trial:
    sobol = _sobol(integrand.size + 2)[:_TRIAL_POINTS]
    shifts = rng.integers(2**_BITS, size=(len(cells.case), 1, sobol.shape[1]), dtype=np.uint32)
    points, log_weights = weigh(integrand, cells, _uniforms(sobol, shifts))
    log_sum = np.logaddexp.reduce(log_weights, axis=1)
    weights = np.exp(log_weights - log_sum[:, None])
    scatter = _TRIAL_POINTS * weights.std(axis=1)
    return _Trial(log_sum - np.log(_TRIAL_POINTS), scatter, points[..., : integrand.boxed], weights)


def _log_totals(case: Any, log_values: Array, cases: int) -> Array:
    totals = np.full(cases, -np.inf)
    np.logaddexp.at(totals, case, log_values)
    return totals


def _points_needed(case: Any, trial: _Trial, error: Array) -> Array:
    """Neyman's allocation: in proportion to each cell's standard deviation."""
    share = np.exp(trial.log_mass - _log_totals(case, trial.log_mass, len(error))[case])
    deviation = share * np.maximum(trial.scatter, _LEAST_SCATTER)
    return deviation * (np.bincount(case, deviation, len(error)) / error**2)[case] / _SOBOL_GAIN


def _sample(
    integrand: Integrand, cells: Cells, trial: _Trial, error: Array, rng: np.random.Generator
) -> tuple[Array, Array]:
    """ln L of each case and its standard error, from points that played no part in the choice of cells."""
    case, cases, sobol = cells.case, len(error), _sobol(integrand.size + 2)
    shifts = rng.integers(2**_BITS, size=(len(case), _SETS, sobol.shape[1]), dtype=np.uint32)
    needed = np.clip(_points_needed(case, trial, error) / _SETS, 1, _MOST_PER_SET / 4)
    needed /= np.maximum(2 * _SETS * np.bincount(case, needed) / _MOST_POINTS, 1)[case]
    done, wanted = np.zeros(len(case), dtype=int), 2 ** np.round(np.log2(np.maximum(needed, 1))).astype(int)
    log_sums = np.full((len(case), _SETS), -np.inf)
    # To stop at the first small scatter would favour estimates that are small by chance. So a cell's error is taken to
    # be at least what was known of it before, falling as points^(−3/4), which is about the Sobol points' rate.
    log_floor = trial.log_mass + np.log(np.maximum(trial.scatter, _LEAST_SCATTER) / np.sqrt(_SETS))
    while True:
        cell = np.repeat(np.arange(len(case)), wanted - done)
        index = np.arange(len(cell)) + (wanted - np.cumsum(wanted - done))[cell]  # from done to wanted in each
        for start in range(0, len(cell), 1024):
            part = slice(start, start + 1024)
            uniforms = _uniforms(sobol[index[part], None], shifts[cell[part]])
            np.logaddexp.at(log_sums, cell[part], weigh(integrand, cells.some(cell[part]), uniforms)[1])
        done = wanted

        log_masses = log_sums - np.log(done)[:, None]
        log_l = _log_totals(case, np.logaddexp.reduce(log_masses, axis=1), cases) - np.log(_SETS)
        variance = np.exp(log_masses - log_l[case, None]).var(axis=1, ddof=1) / _SETS
        variance = np.maximum(variance, np.exp(2 * np.minimum(log_floor - log_l[case], 100)) / done**1.5)
        log_floor = log_l[case] + np.log(np.maximum(variance, 1e-300) * done**1.5) / 2
        reached = np.sqrt(np.bincount(case, variance, cases))
        unfinished = (reached > error) & (_SETS * np.bincount(case, done, cases) < _MOST_POINTS)
        gain, best = np.where(done < _MOST_PER_SET, variance / done, 0), np.zeros(cases)
        np.maximum.at(best, case, gain)
        doubled = unfinished[case] & (gain > best[case] / 4)
        if not doubled.any():
            return log_l, np.minimum(reached, 1) + np.log(np.maximum(reached, 1))  # beyond 1 it is a factor on L
        wanted = np.where(doubled, 2 * done, done)


@lru_cache(maxsize=8)
def _sobol(dimensions: int) -> Any:
    """Scrambled Sobol points, as the integers of their binary digits."""
    from scipy.stats import qmc

    return (qmc.Sobol(dimensions, bits=_BITS, seed=0).random(_MOST_PER_SET) * 2**_BITS).astype(np.uint32)


def _uniforms(sobol: Any, shifts: Any) -> Array:
    """A random digital shift makes each point uniform, and keeps the set even."""
    return ((sobol ^ shifts) + 0.5) / 2**_BITS
