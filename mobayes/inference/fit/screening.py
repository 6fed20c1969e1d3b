"""Which of many likelihoods an ordering fits badly, without a search for the best fit of each."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy.special import chdtri, ndtri

from mobayes.core.errors import InputError
from mobayes.inference.fit.best_fit import own_fit
from mobayes.inference.fit.comparisons import ProbeComparison, oscillation_pairs, partial_comparisons
from mobayes.inference.fit.gaussian_form import gaussian_form
from mobayes.inference.fit.noise import is_noisy
from mobayes.inference.fit.single_test import compare, compare_splittings, with_noise_interval
from mobayes.inference.fit.tension import disagrees, without_users_code
from mobayes.inference.shared_nodes import on_shared_nodes
from mobayes.likelihoods.term import Likelihood, Term
from mobayes.physics.masses import Array, Masses, Ordering
from mobayes.priors import PRIORS
from mobayes.results.tension import POOR

_FEW = 3
_LEAST_POOR_CHI2 = ndtri(POOR) ** 2  # below it, no test has a p-value under POOR


def fit_badly(ordering: Ordering, likelihoods: Sequence[Likelihood], best_log_l: Array) -> NDArray[np.bool_]:
    """Whether any test of each likelihood finds a poor fit, given its best joint ln L (NaN where that is not known)."""
    joint = [ProbeComparison(likelihood, tests_oscillation=True) for likelihood in likelihoods]
    badly, chi2 = _screened(ordering, joint, best_log_l)
    badly |= np.array([disagrees(likelihood, ordering) for likelihood in likelihoods], dtype=bool)
    # No part of the data has a larger χ² than the whole. Many likelihoods of a scan share their parts.
    parts: dict[tuple[int, ...], tuple[ProbeComparison, list[int]]] = {}
    for row in np.flatnonzero(~badly & ~(chi2 <= _LEAST_POOR_CHI2)).tolist():
        likelihood = likelihoods[row] if not np.isnan(chi2[row]) else without_users_code(likelihoods[row])
        for part in partial_comparisons(likelihood):
            parts.setdefault(tuple(map(id, part.likelihood.factors)), (part, []))[1].append(row)
        pairs = oscillation_pairs(likelihood)
        badly[row] = any(compare_splittings(pair, likelihood.oscillation, ordering).is_poor for pair in pairs)
    comparisons = [part for part, _ in parts.values()]
    unknown = np.full(len(comparisons), np.nan)
    parts_badly, _ = _screened(ordering, comparisons, unknown)
    for (_, rows), is_bad in zip(parts.values(), parts_badly, strict=True):
        badly[rows] |= is_bad
    return badly


def _screened(
    ordering: Ordering, tests: Sequence[ProbeComparison], best_log_l: Array
) -> tuple[NDArray[np.bool_], Array]:
    """Whether each test finds a poor fit, and its χ² = Δχ² + depth² where that is known without a search.

    p lies between Φ(−√χ²), which is exact for one measurement of the mass scale, and the tail of a χ² distribution.
    Between those limits, and wherever noise widens p, the threshold is found by bisection from a few exact p-values.
    """
    tests = list(tests)
    for index in np.flatnonzero(np.isnan(best_log_l)).tolist():
        tests[index] = replace(tests[index], likelihood=without_users_code(tests[index].likelihood))
    best_log_l = _filled(ordering, [test.likelihood for test in tests], best_log_l)
    chi2, readings = -2 * best_log_l, np.zeros(len(tests))
    redundant = np.array([test.redundant for test in tests])
    has_noise = np.zeros(len(tests), dtype=bool)
    known: dict[int, tuple[float, int, bool]] = {}
    for index in np.flatnonzero(~np.isnan(best_log_l)).tolist():
        likelihood = tests[index].likelihood
        for term in tests[index].data_sets:
            if id(term) not in known:
                known[id(term)] = (*_alone(term, likelihood, ordering), is_noisy(term))
            own_best, own_readings, own_noise = known[id(term)]
            chi2[index] += 2 * own_best
            readings[index] += own_readings
            has_noise[index] |= own_noise

    def exactly(index: int) -> bool:
        test = replace(tests[index], likelihood=without_users_code(tests[index].likelihood))
        try:
            found = compare(test, ordering)
            return found.is_poor and with_noise_interval(test, found).is_poor
        except InputError:  # the data contradict each other
            return True

    badly = chi2 > _LEAST_POOR_CHI2
    surely = chi2 >= chdtri(np.maximum(readings + redundant, 1), POOR)
    unsure = badly & (has_noise | (~surely & ((readings > 1) | (redundant > 0))))
    kinds = defaultdict[tuple[str, ...], list[int]](list)  # only tests of one kind share a threshold
    for index in sorted(np.flatnonzero(unsure).tolist(), key=chi2.__getitem__):
        kinds[tuple(type(term).__name__ for term in tests[index].data_sets)].append(index)
    for in_order in kinds.values():
        badly[in_order[: bisect_left(in_order, True, key=exactly)]] = False
    for index in np.flatnonzero(np.isnan(chi2)).tolist():
        badly[index] = exactly(index)
    return badly, chi2


def _filled(ordering: Ordering, likelihoods: list[Likelihood], best_log_l: Array) -> Array:
    """With each best ln L that is not known yet. For many, sums under a plain prior beat a fit of each."""
    missing, filled = np.flatnonzero(np.isnan(best_log_l)), best_log_l.copy()
    if len(missing) > _FEW:
        wanted = [likelihoods[index] for index in missing]
        filled[missing] = on_shared_nodes(ordering, [PRIORS["D"]], wanted, 1e-3, with_kl=False).best_log_l
    return filled


def _alone(term: Term, likelihood: Likelihood, ordering: Ordering) -> tuple[float, int]:
    """The term's own best ln L plus depth²/2, and how many quantities it measures beside the oscillation term."""
    if form := gaussian_form(term):
        return form.best_log_l + form.depth**2 / 2, 1
    best = term.best_log_likelihood(ordering)
    if best is not None:
        return best, 0 if term.splittings_only else 2
    oscillation = likelihood.oscillation
    measured = Masses.from_lightest(ordering, 0.0, *oscillation.best_fit(ordering))
    return own_fit(term, oscillation, measured).log_l, 2
