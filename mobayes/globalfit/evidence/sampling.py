"""The mean of exp(−χ²/2) over every prior, with its error.

1. The priors of dm32, δCP and s23² are cut into cells. A descent finds the best point of each, and the Gaussian there.
2. A few trial points from each Gaussian show the cell's share of the integral, and how well the Gaussian fits it.
   A cell that matters and fits badly is halved, and each half gets a Gaussian of its own.
3. Fresh Sobol points, in eight independent sets, give each cell's integral by importance sampling. The Gaussians decide
   only how many it takes. Points are added until the scatter between the sets is as small as was asked.
"""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from mobayes.core.errors import InputError
from mobayes.core.sobol import BITS, sobol_points
from mobayes.experiments.parameters import Indices
from mobayes.globalfit.evidence.cells import Cells, first_cells, halve, joined, weigh
from mobayes.globalfit.evidence.gaussians import rows
from mobayes.globalfit.evidence.integrand import MAX_CELLS, EvidenceIntegrand, IntegralRequests
from mobayes.globalfit.mean_likelihood import WORST_ERROR, MeanLikelihood
from mobayes.globalfit.objective import Objective
from mobayes.physics.masses import ORDERINGS, Array

ERROR_OF_ONE = 0.0035  # of ln L under each ordering, for a few spectra
ERROR_OF_MANY = 0.03  # for toys
MOST_PRECISE_SPECTRA = 8
_FINE_BELOW = 0.006  # the error that calls for more cells
_WORST_ERROR_OF_A_TOY = 2.0  # one hard toy among many keeps its large error, and does not cost the others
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
_HOPELESS_CHI2 = 200.0  # beyond the bins; the error may then grow, as nobody needs ln L = −1000 to three decimals
_MOST_POINTS = 250_000  # for one spectrum


def mean_likelihood(
    objective: Objective,
    toy: Indices,
    *,
    error: float | Array | None = None,
    fixed: Mapping[int, Array] | None = None,
    seed: int = 0,
) -> MeanLikelihood:
    """The likelihood of some toys, each averaged over the priors.

    Args:
        objective: The data and priors of one ordering.
        toy: Which toy each integral is of. One may be named many times.
        error: The standard error of ln Z to aim at, for all or for each. The default depends on their number.
        fixed: A value for each integral that takes the place of a prior, by the parameter's column.
        seed: Of the points. The two orderings get independent ones.
    """
    cases = IntegralRequests(toy, fixed or {})
    worst = _WORST_ERROR_OF_A_TOY if error is None and len(toy) > MOST_PRECISE_SPECTRA else WORST_ERROR
    if error is None:
        error = _default_error(objective, len(toy))
    integrand = EvidenceIntegrand(objective, set(cases.fixed), fine=bool(np.min(error) < _FINE_BELOW))
    if integrand.cells_per_case > MAX_CELLS:
        raise InputError(
            f"The priors are so wide that the Bayes factor needs {integrand.cells_per_case:,} cells, over the limit of "
            f"{MAX_CELLS:,}. Narrow them to what other data allow."
        )
    rng = np.random.default_rng([seed, ORDERINGS.index(objective.ordering)])
    errors, at_once = np.broadcast_to(error, len(toy)), max(1, _CELLS_AT_ONCE // integrand.cells_per_case)
    bins = 0 if objective.spectra is None else objective.spectra.design.bins
    parts = [slice(start, start + at_once) for start in range(0, len(toy), at_once)]
    found = [_integrate(integrand, cases.some(part), errors[part], worst, bins, rng) for part in parts]
    return MeanLikelihood._make(map(np.concatenate, zip(*found, strict=True)))


def _default_error(objective: Objective, toys: int) -> float:
    if toys > MOST_PRECISE_SPECTRA:
        return ERROR_OF_MANY
    is_small = np.sum(objective.high > objective.low) <= 4  # where Sobol points converge quickly
    return ERROR_OF_ONE / 3 if is_small else ERROR_OF_ONE


def _integrate(
    integrand: EvidenceIntegrand,
    cases: IntegralRequests,
    error: Array,
    worst: float,
    bins: int,
    rng: np.random.Generator,
) -> MeanLikelihood:
    if not integrand.size:
        cost = integrand.cost(cases, np.arange(len(error)), np.empty((len(error), 0)))
        return MeanLikelihood(-cost, np.zeros(len(error)), 2 * cost)
    cells, lowest = first_cells(integrand, cases, float(error.min()))
    chi2 = 2 * (lowest - integrand.coordinates.log_norm)
    leeway = np.maximum((chi2 - bins) / _HOPELESS_CHI2, 1) if bins else 1
    cells, trial = _refine(integrand, cases, cells, error * leeway, rng)
    ln_z, reached = _sample(integrand, cases, cells, trial, error * leeway, rng)
    if not np.all(reached <= np.maximum(worst, 2 * error) * leeway):
        raise InputError(
            f"The likelihood could not be averaged over the priors: after {_MOST_POINTS:,} points the error of ln L "
            f"is still {reached.max():.2g}. Check that the counts are this experiment's, and that its priors are real "
            "uncertainties."
        )
    return MeanLikelihood(ln_z, reached, chi2)


class _Trial(NamedTuple):
    """What the trial points say of each cell."""

    log_mass: Array
    scatter: Array  # of the weights, over their mean
    points: Array  # [cell, point, boxed]
    weights: Array  # [cell, point], which sum to 1


def _refine(
    integrand: EvidenceIntegrand, cases: IntegralRequests, cells: Cells, error: Array, rng: np.random.Generator
) -> tuple[Cells, _Trial]:
    trial = _try(integrand, cases, cells, rng)
    most_cells = np.bincount(cells.case) + _MOST_NEW_CELLS
    for _ in range(_MOST_HALVINGS if integrand.boxed else 0):
        poor = (_points_needed(cells.case, trial, error) > _WORTH_HALVING) & (trial.scatter > _GOOD_FIT)
        poor &= (np.bincount(cells.case) < most_cells)[cells.case]
        if not poor.any():
            break
        halves = halve(integrand, cases, cells.some(poor), trial.points[poor], trial.weights[poor])
        cells = Cells.of(cells.some(~poor), halves)
        trial = joined(rows(trial, ~poor), _try(integrand, cases, halves, rng))
    return cells, trial


def _try(integrand: EvidenceIntegrand, cases: IntegralRequests, cells: Cells, rng: np.random.Generator) -> _Trial:
    sobol = _sobol(integrand.size + 2)[:_TRIAL_POINTS]
    shifts = rng.integers(2**BITS, size=(len(cells.case), 1, sobol.shape[1]), dtype=np.uint32)
    points, log_weights = weigh(integrand, cases, cells, _uniforms(sobol, shifts))
    log_sum = np.logaddexp.reduce(log_weights, axis=1)
    weights = np.exp(log_weights - log_sum[:, None])
    scatter = _TRIAL_POINTS * weights.std(axis=1)
    return _Trial(log_sum - np.log(_TRIAL_POINTS), scatter, points[..., : integrand.boxed], weights)


def _log_totals(case: Indices, log_values: Array, cases: int) -> Array:
    totals = np.full(cases, -np.inf)
    np.logaddexp.at(totals, case, log_values)
    return totals


def _points_needed(case: Indices, trial: _Trial, error: Array) -> Array:
    """Neyman's allocation: in proportion to each cell's standard deviation."""
    share = np.exp(trial.log_mass - _log_totals(case, trial.log_mass, len(error))[case])
    deviation = share * np.maximum(trial.scatter, _LEAST_SCATTER)
    return deviation * (np.bincount(case, deviation, len(error)) / error**2)[case] / _SOBOL_GAIN


def _sample(
    integrand: EvidenceIntegrand,
    cases: IntegralRequests,
    cells: Cells,
    trial: _Trial,
    error: Array,
    rng: np.random.Generator,
) -> tuple[Array, Array]:
    """ln Z of each case and its standard error, from points that played no part in the choice of cells."""
    case, count, sobol = cells.case, len(error), _sobol(integrand.size + 2)
    shifts = rng.integers(2**BITS, size=(len(case), _SETS, sobol.shape[1]), dtype=np.uint32)
    done, wanted = np.zeros(len(case), dtype=int), _first_points(case, trial, error)  # in each set, for each cell
    log_sums = np.full((len(case), _SETS), -np.inf)
    # To stop at the first small scatter would favour estimates that are small by chance. So a cell's error is taken to
    # be at least what was known of it before, falling as points^(−3/4), which is about the Sobol points' rate.
    log_floor = trial.log_mass + np.log(np.maximum(trial.scatter, _LEAST_SCATTER) / np.sqrt(_SETS))
    while True:
        new = wanted - done
        cell = np.repeat(np.arange(len(case)), new)  # of each new point
        place_in_cell = np.arange(len(cell)) - (np.cumsum(new) - new)[cell]
        index = done[cell] + place_in_cell  # in the Sobol sequence
        for start in range(0, len(cell), 1024):
            part = slice(start, start + 1024)
            uniforms = _uniforms(sobol[index[part], None], shifts[cell[part]])
            _, log_weights = weigh(integrand, cases, cells.some(cell[part]), uniforms)
            np.logaddexp.at(log_sums, cell[part], log_weights)
        done = wanted

        log_masses = log_sums - np.log(done)[:, None]
        ln_z = _log_totals(case, np.logaddexp.reduce(log_masses, axis=1), count) - np.log(_SETS)
        variance = np.exp(log_masses - ln_z[case, None]).var(axis=1, ddof=1) / _SETS
        variance = np.maximum(variance, np.exp(2 * np.minimum(log_floor - ln_z[case], 100)) / done**1.5)
        log_floor = ln_z[case] + np.log(np.maximum(variance, 1e-300) * done**1.5) / 2
        reached = np.sqrt(np.bincount(case, variance, count))

        unfinished = (reached > error) & (_SETS * np.bincount(case, done, count) < _MOST_POINTS)
        gain_per_point, largest_gain = np.where(done < _MOST_PER_SET, variance / done, 0), np.zeros(count)
        np.maximum.at(largest_gain, case, gain_per_point)
        doubled = unfinished[case] & (gain_per_point > largest_gain[case] / 4)
        if not doubled.any():
            # A relative error r of Z is an error of ln Z of r up to r = 1, and of 1 + ln r beyond.
            return ln_z, np.minimum(reached, 1) + np.log(np.maximum(reached, 1))
        wanted = np.where(doubled, 2 * done, done)


def _first_points(case: Indices, trial: _Trial, error: Array) -> Indices:
    """For each cell, the power of 2 that each set starts with. A case spends at most half its points at first."""
    needed = np.clip(_points_needed(case, trial, error) / _SETS, 1, _MOST_PER_SET / 4)
    needed /= np.maximum(2 * _SETS * np.bincount(case, needed) / _MOST_POINTS, 1)[case]
    return np.asarray(2 ** np.round(np.log2(np.maximum(needed, 1))).astype(int))


@lru_cache(maxsize=8)
def _sobol(dimensions: int) -> Any:
    """Scrambled Sobol points, as the integers of their binary digits."""
    return (sobol_points(_MOST_PER_SET, dimensions) * 2**BITS).astype(np.uint32)


def _uniforms(sobol: Any, shifts: Any) -> Array:
    """A random digital shift makes each point uniform, and keeps the set even."""
    return ((sobol ^ shifts) + 0.5) / 2**BITS
