"""How well each ordering fits at all. A Bayes factor only compares them, and can be large when both fit badly."""

import math
from dataclasses import replace
from functools import lru_cache

import numpy as np

from mobayes.core.errors import InputError
from mobayes.inference.fit.best_fit import over_lightest
from mobayes.inference.fit.comparisons import (
    ProbeComparison,
    oscillation_pairs,
    partial_comparisons,
)
from mobayes.inference.fit.gaussian_form import gaussian_form
from mobayes.inference.fit.p_value import ln_p_of_one
from mobayes.inference.fit.single_test import compare, compare_splittings, with_noise_interval
from mobayes.likelihoods.custom import Custom
from mobayes.likelihoods.double_beta.term import DoubleBeta
from mobayes.likelihoods.term import Likelihood
from mobayes.physics.masses import ORDERINGS, Ordering
from mobayes.results.tension import POOR, Tension, poor_fit_notes


def tensions(likelihood: Likelihood) -> dict[Ordering, Tension]:
    """Check the fit of each ordering. A fit that is pulled out of a table of the splittings is refused."""
    return {ordering: tension(likelihood, ordering) for ordering in ORDERINGS}


def tension(likelihood: Likelihood, ordering: Ordering) -> Tension:
    """The worst of the joint test and of those of each part of the data."""
    comparisons = [ProbeComparison(likelihood, tests_oscillation=True), *partial_comparisons(likelihood)]
    tests = [with_noise_interval(each, compare(each, ordering)) for each in comparisons]
    tests += [compare_splittings(pair, likelihood.oscillation, ordering) for pair in oscillation_pairs(likelihood)]
    if within := likelihood.oscillation.agreement.get(ordering):
        ln_p, names = math.log(max(within.p_value, 1e-300)), [each.name for each in likelihood.oscillation.members()]
        tests.append(Tension(within.delta_chi2, ln_p, tests[0].best, between=tuple(names)))
    return replace(min(tests, key=lambda test: test.ln_p_value), best=tests[0].best, tests=tuple(tests))


def disagrees(likelihood: Likelihood, ordering: Ordering) -> bool:
    """Whether its maps and other oscillation data are in conflict in all their parameters."""
    within = likelihood.oscillation.agreement.get(ordering)
    return within is not None and within.p_value < POOR


def without_users_code(likelihood: Likelihood) -> Likelihood:
    """The check of fit runs for every result, in this process, so it leaves out code that could crash or hang."""
    return Likelihood(tuple(term for term in likelihood.factors if not isinstance(term, Custom)))


def tension_notes(likelihood: Likelihood) -> tuple[str, ...]:
    """A line if even the better ordering fits poorly."""
    if _surely_fits(likelihood) or not _remembered_tension(likelihood, "NO").is_poor:
        return ()
    return poor_fit_notes(likelihood.name, {each: _remembered_tension(likelihood, each) for each in ORDERINGS})


def poorly_fitting(likelihood: Likelihood) -> tuple[str, ...]:
    """The orderings that fit poorly."""
    found = []
    for ordering in ORDERINGS:
        if ordering == "NO" and _surely_fits(likelihood):
            continue
        try:
            if _remembered_tension(likelihood, ordering).is_poor:
                found.append(ordering)
        except InputError:  # the data contradict each other
            found.append(ordering)
    return tuple(found)


_remembered_tension = lru_cache(maxsize=256)(tension)  # a table meets each likelihood again under every prior


@lru_cache(maxsize=256)
def _surely_fits(likelihood: Likelihood) -> bool:
    """A quick bound on every p-value of NO, from the fit at the measured splittings, which usually settles it."""
    if disagrees(likelihood, "NO"):
        return False
    apart, depth = 0.0, 0.0
    for term in likelihood.factors:
        best = term.best_log_likelihood("NO")
        if form := gaussian_form(term):
            apart, depth = apart + form.best_log_l, math.hypot(depth, form.depth)
        elif best is not None and (isinstance(term, DoubleBeta) or not term.tabulated):
            apart += best
        else:
            return False
    dm21, abs_dm31 = (np.array([each]) for each in likelihood.oscillation.best_fit("NO"))
    delta_chi2 = max(0.0, 2 * (apart - over_lightest(likelihood, "NO", dm21, abs_dm31)[0][0]))
    return ln_p_of_one(delta_chi2, depth) >= math.log(POOR)
