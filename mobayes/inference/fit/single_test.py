"""One test of fit: Δχ² = the χ² of the best joint fit − the sum of each data set's own best χ², and its p-value."""

import math
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from mobayes.core.errors import InputError
from mobayes.inference.fit.best_fit import MassFit, joint_fit, own_fit
from mobayes.inference.fit.comparisons import (
    ProbeComparison,
    shared_splittings,
)
from mobayes.inference.fit.gaussian_form import gaussian_form, tabulated_in_sum
from mobayes.inference.fit.noise import extreme_draws, is_noisy
from mobayes.inference.fit.p_value import Reading, ln_p_of_one, ln_p_value
from mobayes.inference.fit.readings import NullHypothesis
from mobayes.likelihoods.double_beta.term import DoubleBeta
from mobayes.likelihoods.splitting_product import searched_peak
from mobayes.likelihoods.sum_curve import SumCurve
from mobayes.likelihoods.term import Likelihood, Oscillation, Term, log_l_of_splittings
from mobayes.physics.masses import Masses, Ordering, Real
from mobayes.results.tension import Tension

_NEGLIGIBLE = 0.05  # of ln L, from beyond the end of a chain or table
_STILL_RISING = 0.25  # of ln L, over one error of a splitting
_STEP_IN = 1e-3  # eV of the lightest mass, to see whether ln L still rises at the floor


@dataclass(frozen=True)
class _Alone:
    """What one term says by itself."""

    best_log_l: float
    readings: tuple[Reading, ...] = ()
    depth: float = 0.0
    limited_by: str = ""


def compare(comparison: ProbeComparison, ordering: Ordering) -> Tension:
    """One test: the best joint fit of those data against the best fit of each alone."""
    likelihood = comparison.likelihood
    joint, limited_by = covered_fit(likelihood, ordering)
    if joint.log_l == -math.inf:  # a user's function forbids the ordering
        return Tension(math.inf, -math.inf, joint.masses, between=comparison.between)
    truth = NullHypothesis(joint.masses, likelihood.oscillation)
    terms = [_alone(term, truth) for term in comparison.data_sets]
    delta_chi2 = max(0.0, 2 * (sum(each.best_log_l for each in terms) - joint.log_l))
    depth = math.hypot(*(each.depth for each in terms))
    readings = [reading for each in terms for reading in each.readings]
    readings += truth.of_redundant_splittings(comparison.redundant)
    limited_by += [each.limited_by for each in terms if each.limited_by]
    ln_p = ln_p_value(delta_chi2, depth, readings)
    return Tension(delta_chi2, ln_p, joint.masses, tuple(limited_by), comparison.between)


def compare_splittings(pair: tuple[Oscillation, Oscillation], whole: Oscillation, ordering: Ordering) -> Tension:
    """The test of two oscillation terms, whose Δχ² has a degree of freedom for each splitting that they share."""
    log_l = partial(log_l_of_splittings, pair, ordering)
    dm21, abs_dm31 = searched_peak(log_l, whole.outline(ordering)).best_fit
    delta_chi2 = max(0.0, 2 * float(sum(term.best_log_likelihood(ordering) for term in pair) - log_l(dm21, abs_dm31)))
    ln_p = -delta_chi2 / 2 if shared_splittings(*pair) == 2 else math.log(2) + ln_p_of_one(delta_chi2, 0.0)
    best = Masses.from_lightest(ordering, 0.0, dm21, abs_dm31)
    return Tension(delta_chi2, ln_p, best, between=(pair[0].name, pair[1].name))


def with_noise_interval(comparison: ProbeComparison, found: Tension) -> Tension:
    """The test again, with each chain or noisy table at the two ends of what its noise allows."""
    terms = comparison.likelihood.factors
    if not any(map(is_noisy, terms)):
        return found
    draws = [
        extreme_draws(term, found.best) if isinstance(term, SumCurve) and is_noisy(term) else (term, term)
        for term in terms
    ]
    ends = [
        compare(replace(comparison, likelihood=Likelihood(each)), found.best.ordering)
        for each in zip(*draws, strict=True)
    ]
    p_values = [each.p_value for each in (found, *ends)]
    is_limit = any(each.lower_limit for each in (found, ends[1]))
    return replace(found, noise_interval=(0.0 if is_limit else min(p_values), max(p_values)))


def _alone(term: Term, truth: NullHypothesis) -> _Alone:
    if form := gaussian_form(term):
        return _Alone(form.best_log_l, (truth.of_known_form(form),), form.depth, form.hidden_peak)
    best = term.best_log_likelihood(truth.best.ordering)
    if best is not None and term.splittings_only:  # an oscillation term, which the others are compared with
        return _Alone(best)
    if best is not None and isinstance(term, DoubleBeta):  # an excess, which measures the mass scale
        return _Alone(best, tuple(truth.of_mass_scale(term)))
    own, limited_by = own_fit(term, truth.oscillation, truth.best), ""
    if _stops_at_floor(term, own):
        if tabulated := tabulated_in_sum(term):
            return replace(_alone(tabulated[0], truth), best_log_l=max(tabulated[1], own.log_l))
        limited_by = f"'{term.name}' still rises at the lowest masses that the splittings allow"
    elif own.rise_at_edge > _STILL_RISING:
        limited_by = f"'{term.name}' has its own best fit far from the measured splittings"
    return _Alone(own.log_l, (*truth.of_mass_scale(term), *truth.of_splittings(term, own)), 0.0, limited_by)


def _stops_at_floor(term: Term, own: MassFit) -> bool:
    """Whether a term's own best fit has a massless state, and would gain from still lower masses."""
    best = own.masses
    if term.splittings_only or not own.on_floor:
        return False
    inside = Masses.from_lightest(best.ordering, _STEP_IN, best.dm21, abs(best.dm31))
    return bool(term.log_likelihood(inside) < own.log_l - 1e-6)


def covered_fit(likelihood: Likelihood, ordering: Ordering) -> tuple[MassFit, list[str]]:
    """The best joint fit, which may not lean on the continuation of a chain or table; and why it is only a limit."""
    fit = joint_fit(likelihood, ordering)
    best, terms, reasons = fit.masses, [], []
    for term in likelihood.factors:
        if not term.covers(ordering, best.dm21, abs(best.dm31)):
            raise InputError(
                f"'{term.name}' does not cover the posterior: the data together pull the {ordering} splittings to "
                f"dm21 = {best.dm21:.3g} and dm31 = {best.dm31:.3g} eV², so they contradict each other. Check them."
            )
        terms.append(term)
        if isinstance(term, SumCurve):
            level = _Levelled(name=term.name, term=term)
            if level.log_likelihood(best) > term.log_likelihood(best) + _NEGLIGIBLE:
                terms[-1] = level
                reasons.append(f"the {term.what} '{term.name}' does not reach the best fit, Σ = {best.total:.3g} eV")
    if reasons:
        fit = MassFit(joint_fit(Likelihood(tuple(terms)), ordering).log_l, best)
    return fit, reasons


@dataclass(frozen=True, kw_only=True)
class _Levelled(Term):
    """A chain or table that keeps the value at each of its ends."""

    term: SumCurve

    def log_likelihood(self, masses: Masses) -> Real:
        return self.term.curve(np.clip(masses.total, *self.term.covered))

    def sum_landmarks(self) -> tuple[float, ...]:
        return self.term.sum_landmarks()
