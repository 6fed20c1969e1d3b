"""The distribution of ln B over the scatter of future measurements.

Each measured number falls ``pull`` standard deviations from the truth, with independent unit Gaussian pulls. With one
such number, ln B is computed at a few pulls, and a spline through them is read at many equally likely ones. With
several, or with counts, ln B is computed at Sobol points.
"""

from collections.abc import Callable
from functools import cache, partial

import numpy as np
from scipy.special import ndtri

from mobayes.analyses.crossings import LnBCurves
from mobayes.analyses.future import Future
from mobayes.analyses.sweep import Sweeper
from mobayes.analyses.varied_analysis import Point, VariedAnalysis
from mobayes.core.progress import counted
from mobayes.core.sobol import sobol_points
from mobayes.physics.masses import Array, Ordering
from mobayes.results.forecast import Expectation
from mobayes.scale import LEVELS, ln_b_from_sigma, ln_posterior_odds

_PULLS = np.linspace(-4, 4, 17)
_OUTCOMES = ndtri((np.arange(4000) + 0.5) / 4000)
_SHARES = (0.025, 0.16, 0.5, 0.84, 0.975)
_HALVINGS = 3  # of the step in the pull, at most
_GOOD_ENOUGH = 0.02  # in ln B: the change in a quantile when every other pull is left out
_SCRAMBLES = 8  # independent sets of Sobol points, whose spread gives the error

AtPulls = Callable[[Array], LnBCurves]  # from pulls [outcome, number] to ln B [outcome, prior]
Chances = Callable[[Array], Array]  # from the outcomes' ln B to the chances of 3σ and 5σ


def is_sampled(future: Future) -> bool:
    """Whether the scatter needs Sobol points."""
    return future.pull_count > 1 or any(source.counts_decays for source in future.sources.values())


def expectations(future: Future, sweeper: Sweeper, point: Point) -> list[Expectation | None]:
    """What each prior expects at one point, or ``None`` if some outcome has no result."""

    def at_pulls(pulls: Array) -> LnBCurves:
        return sweeper.by_quadrature([point] * len(pulls), pulls.tolist())

    chances = partial(_chances, future.truth.ordering, sweeper.study.prior_odds)
    if not future.sources.keys() & sweeper.varied.sources_at(point).keys():  # none has started yet
        today = sweeper.by_quadrature([point])
        pairs = zip(today.ln_b.T, today.ln_b_error[0], strict=True)
        return [None if np.isnan(ln_b[0]) else _summary(chances, ln_b, error, 0.0) for ln_b, error in pairs]
    if is_sampled(future):
        pulls = _sobol_pulls(future.pull_count, future.outcomes)
        ln_b, ln_b_error = np.empty((2, len(pulls), len(sweeper.varied.priors)))
        for rows in counted(_by_counts(sweeper.varied, point, pulls), "Groups of outcomes"):
            found = at_pulls(pulls[rows])
            ln_b[rows], ln_b_error[rows] = found.ln_b, found.ln_b_error
        return _from_sobol_points(chances, ln_b, ln_b_error)
    return _from_spline(chances, at_pulls)


def _by_counts(varied: VariedAnalysis, point: Point, pulls: Array) -> list[list[int]]:
    """The outcomes with the same counts. Solved together, they need one average over the Majorana phases."""
    groups: dict[tuple[str, ...], list[int]] = {}
    for row, each in enumerate(pulls.tolist()):
        groups.setdefault(varied.counts_at(point, each), []).append(row)
    return list(groups.values())


@cache
def _sobol_pulls(numbers: int, outcomes: int) -> Array:
    """The same at every point of a scan, so that its bands are smooth."""
    sets = [sobol_points(outcomes // _SCRAMBLES, numbers, seed) for seed in range(_SCRAMBLES)]
    return np.asarray(ndtri(np.clip(np.concatenate(sets), 1e-9, 1 - 1e-9)))


def _from_sobol_points(chances: Chances, all_ln_b: Array, all_errors: Array) -> list[Expectation | None]:
    expected: list[Expectation | None] = []
    for ln_b, ln_b_error in zip(all_ln_b.T, all_errors.T, strict=True):
        if np.isnan(ln_b).any():
            expected.append(None)
            continue
        sets = ln_b.reshape(_SCRAMBLES, -1)
        of_quantiles = np.quantile(sets, _SHARES, axis=1).std(axis=1, ddof=1).max() / _SCRAMBLES**0.5
        of_chances = np.std([chances(each) for each in sets], axis=0, ddof=1).max() / _SCRAMBLES**0.5
        error = np.hypot(of_quantiles, np.quantile(ln_b_error, 0.975))
        expected.append(_summary(chances, ln_b, error, max(of_chances, 1 / len(ln_b))))
    return expected


def _from_spline(chances: Chances, at_pulls: AtPulls) -> list[Expectation | None]:
    pulls, found = _PULLS, at_pulls(_PULLS[:, None])
    computed = np.asarray(~np.isnan(found.ln_b).any(axis=0))
    ln_b, error = np.nan_to_num(found.ln_b), np.nan_to_num(found.ln_b_error)[abs(pulls) <= 2].max(axis=0)
    for halving in range(_HALVINGS + 1):
        outcomes, rougher = _splined(pulls, ln_b), _splined(pulls[::2], ln_b[::2])
        change = np.abs(np.quantile(rougher, _SHARES, axis=0) - np.quantile(outcomes, _SHARES, axis=0)).max(axis=0)
        if halving == _HALVINGS or (change[computed] <= _GOOD_ENOUGH).all():
            break
        middles, places = (pulls[1:] + pulls[:-1]) / 2, np.arange(1, len(pulls))
        more = at_pulls(middles[:, None]).ln_b
        computed &= ~np.isnan(more).any(axis=0)
        pulls, ln_b = np.insert(pulls, places, middles), np.insert(ln_b, places, np.nan_to_num(more), axis=0)

    of_chances = np.abs(chances(outcomes) - chances(rougher)).max(axis=0) + 1 / len(outcomes)
    errors = np.hypot(error, change)
    return [
        _summary(chances, outcomes[:, prior], errors[prior], of_chances[prior]) if computed[prior] else None
        for prior in range(len(computed))
    ]


def _splined(pulls: Array, ln_b: Array) -> Array:
    from scipy.interpolate import CubicSpline

    return np.asarray(CubicSpline(pulls, ln_b)(_OUTCOMES))


def _chances(ordering: Ordering, prior_odds: float, ln_b: Array) -> Array:
    """The shares of equally likely outcomes that favour ``ordering`` by 3σ and by 5σ."""
    ln_odds = ln_posterior_odds(ln_b, prior_odds)
    for_truth = ln_odds if ordering == "NO" else -ln_odds
    return np.array([(for_truth >= ln_b_from_sigma(level)).mean(axis=0) for level in LEVELS])


def _summary(chances: Chances, ln_b: Array, error: float, chance_error: float) -> Expectation:
    low_95, low_68, median, high_68, high_95 = np.quantile(ln_b, _SHARES).tolist()
    three, five = chances(ln_b).tolist()
    return Expectation(median, (low_68, high_68), (low_95, high_95), three, five, float(error), float(chance_error))
