"""A check of a case's inputs, whatever the engine: what was read, whether it suffices, and the error that it adds."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mobayes.inference.adaptive.features import users_terms
from mobayes.inference.adaptive.integrand import Integrand
from mobayes.inference.adaptive.window import measured_window
from mobayes.inference.fit.best_fit import joint_fit, over_lightest
from mobayes.inference.fit.tension import tension_notes
from mobayes.inference.problem import Problem
from mobayes.likelihoods.assessment import SumPosterior
from mobayes.likelihoods.custom import Custom
from mobayes.likelihoods.term import Likelihood
from mobayes.physics.masses import Masses, sum_floor


@dataclass(frozen=True)
class Review:
    error: float = 0.0  # of ln B
    notes: tuple[str, ...] = ()
    inputs: tuple[dict[str, Any], ...] = ()  # a record of each term


def review(problems: Sequence[Problem]) -> Review:
    """Review the problems of NO and IO, and refuse inputs that cannot support them."""
    errors, notes, inputs = [], list[str](), []
    for term in problems[0].likelihood.factors:
        found = term.assess(lambda: [_sum_posterior(each) for each in problems], problems[0].prior.name)
        errors.append(found.error)
        notes += found.notes
        inputs.append({"name": term.name, "source": term.source, "files": term.files} | found.facts)
    # The check of fit runs for every case, in this process, so it leaves out user code that could crash or hang.
    built_in = Likelihood(tuple(term for term in problems[0].likelihood.factors if not isinstance(term, Custom)))
    notes += tension_notes(built_in)
    return Review(math.hypot(*errors), tuple(notes), tuple(inputs))


def _sum_posterior(problem: Problem) -> SumPosterior:
    """At the measured splittings, whose errors move a floor by only 0.3 meV, unless a user's function forbids them."""
    likelihood = problem.likelihood
    dm21, abs_dm31 = likelihood.oscillation.best_fit(problem.ordering)
    if users_terms(likelihood).terms:
        at_measured = over_lightest(likelihood, problem.ordering, np.array([dm21]), np.array([abs_dm31]))[0][0]
        if at_measured == -math.inf:
            best = joint_fit(likelihood, problem.ordering).masses
            dm21, abs_dm31 = best.dm21, abs(best.dm31)
    integrand = Integrand(problem, 1e-4, measured_window(problem))
    found = integrand.along_lightest(np.array([dm21]), np.array([abs_dm31]), 1e-4)
    kept = found.share > 0
    sums = Masses.from_lightest(problem.ordering, np.exp(found.nodes[kept]), dm21, abs_dm31).total
    return SumPosterior(problem.ordering, sum_floor(problem.ordering, dm21, abs_dm31), sums, found.share[kept])
