"""A check of a case's inputs, whatever the engine: what was read, whether it suffices, and the error that it adds."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mobayes.inference.adaptive.features import users_terms
from mobayes.inference.adaptive.integrand import MassIntegrand
from mobayes.inference.adaptive.window import measured_window
from mobayes.inference.estimate import Estimate
from mobayes.inference.fit.best_fit import joint_fit, over_lightest
from mobayes.inference.fit.tension import poorly_fitting, tension_notes, without_users_code
from mobayes.inference.input_uncertainties import InputUncertainties
from mobayes.inference.problem import Problem
from mobayes.likelihoods.assessment import PosteriorNodes, Usage
from mobayes.likelihoods.double_beta.term import double_beta_factor
from mobayes.likelihoods.term import Likelihood
from mobayes.physics.masses import Masses
from mobayes.priors import Prior


@dataclass(frozen=True)
class InputCheck:
    error: float = 0.0  # of ln B
    notes: tuple[str, ...] = ()
    inputs: tuple[dict[str, Any], ...] = ()  # a record of each term
    poor_fits: tuple[str, ...] = ()  # the orderings that fit badly


def check_inputs(problems: Sequence[Problem]) -> InputCheck:
    """Check the problems of NO and IO, and refuse inputs that cannot support them."""
    likelihood, uncertainties = problems[0].likelihood, InputUncertainties(problems[0].likelihood)
    posteriors, ln_b = [], Estimate(0.0)
    if uncertainties:
        posteriors = [posterior_along_lightest(each) for each in problems]
        shifts = np.zeros(len(uncertainties.causes))  # nothing moves the infinite ln B of an ordering that is ruled out
        if all(each.shares.size for each in posteriors):
            shifts = uncertainties.shifts_of_ln_z(posteriors[0]) - uncertainties.shifts_of_ln_z(posteriors[1])
        ln_b = Estimate(0.0, shifts=uncertainties.by_cause(shifts))
    found = assess(likelihood, problems[0].prior, posteriors, ln_b)
    checked = without_users_code(likelihood)
    return replace(found, notes=found.notes + tension_notes(checked), poor_fits=poorly_fitting(checked))


def assess(likelihood: Likelihood, prior: Prior, posteriors: Sequence[PosteriorNodes], ln_b: Estimate) -> InputCheck:
    """What each term says of the posteriors of NO and IO, and of its own part in the error of ln B."""
    notes, inputs = list[str](), []
    for term in likelihood.factors:
        found = term.assess(Usage(prior.name, posteriors, ln_b.errors_from(term.uncertainty_key)))
        notes += found.notes
        for each in term.members():
            inputs.append(each.provenance | found.facts)
    if prior.majorana_probability is not None and double_beta_factor(likelihood) is not None:
        notes.append(nature_note(prior))
    notes += [*likelihood.model_notes(), *prior.notes()]
    if prior.record():
        inputs.append({"name": f"prior {prior.name}", "kind": "prior"} | prior.record())
    return InputCheck(ln_b.input_error, tuple(notes), tuple(inputs))


def nature_note(prior: Prior) -> str:
    """For a prior that settles the nature of the neutrino."""
    nature = "Majorana particles" if prior.majorana_probability else "Dirac particles, with no double-beta decay"
    return f"Under prior {prior.name} neutrinos are {nature}, whatever --majorana-probability says."


def posterior_along_lightest(problem: Problem) -> PosteriorNodes:
    """At the measured splittings, whose errors move a floor by only 0.3 meV, unless a user's function forbids them."""
    likelihood = problem.likelihood
    dm21, abs_dm31 = likelihood.oscillation.best_fit(problem.ordering)
    if users_terms(likelihood).terms:
        at_measured = over_lightest(likelihood, problem.ordering, np.array([dm21]), np.array([abs_dm31]))[0][0]
        if at_measured == -math.inf:
            best = joint_fit(likelihood, problem.ordering).masses
            dm21, abs_dm31 = best.dm21, abs(best.dm31)
    integrand = MassIntegrand(problem, 1e-4, measured_window(problem))
    found = integrand.along_lightest(np.array([dm21]), np.array([abs_dm31]), 1e-4)
    kept = found.share > 0
    masses = Masses.from_lightest(problem.ordering, np.exp(found.nodes[kept]), dm21, abs_dm31)
    return PosteriorNodes(masses, found.share[kept])
