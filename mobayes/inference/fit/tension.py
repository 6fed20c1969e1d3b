"""How well each ordering fits at all. A Bayes factor only compares them, and can be large when both fit badly."""

import math
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np
from scipy.special import ndtri_exp

from mobayes.core.errors import InputError
from mobayes.inference.fit.best_fit import Fit, joint_fit, over_lightest, own_fit
from mobayes.inference.fit.gaussian_form import gaussian_form, tabulated_in_sum
from mobayes.inference.fit.p_value import Reading, ln_p_of_one, ln_p_value
from mobayes.inference.fit.readings import Truth
from mobayes.likelihoods.custom import Custom
from mobayes.likelihoods.double_beta.term import DoubleBeta
from mobayes.likelihoods.sum_curve import SumCurve
from mobayes.likelihoods.term import Likelihood, Term
from mobayes.physics.masses import ORDERINGS, Masses, Ordering, Real
from mobayes.results.bayes_factor import POOR_FIT

POOR = 0.05  # the p-value below which an ordering fits poorly
DEFINITION = (
    "Δχ² is how much worse an ordering's best joint fit is than the best fit of each data set alone, at any Σ ≥ 0.\n"
    "p is the chance of a Δχ² at least as large if that joint fit were true. Neither depends on the prior or on the\n"
    "oscillation Δχ²."
)
_NEGLIGIBLE = 0.05  # of ln L, from beyond the end of a chain or table
_STILL_RISING = 0.25  # of ln L, over one error of a splitting
_STEP_IN = 1e-3  # eV of the lightest mass, to see whether ln L still rises at the floor


@dataclass(frozen=True)
class Tension:
    """The check of one ordering's fit. With any ``limited_by``, Δχ² and sigma are lower limits and p an upper one."""

    delta_chi2: float
    ln_p_value: float
    best: Masses
    limited_by: tuple[str, ...] = ()

    @property
    def p_value(self) -> float:
        return math.exp(self.ln_p_value)

    @property
    def sigma(self) -> float:
        """One-sided: Φ⁻¹(1 − p), or 0 if p is above a half."""
        return max(0.0, -float(ndtri_exp(self.ln_p_value)))

    @property
    def lower_limit(self) -> bool:
        return bool(self.limited_by)

    def cells(self) -> dict[str, str]:
        """The p-value, sigma and Δχ² as text, each marked if it is a limit."""
        at_most, at_least = ("≤ ", "≥ ") if self.lower_limit else ("", "")
        p_value = f"{at_most}{self.p_value:.2g}" if self.p_value > 1e-300 else "< 1e-300"
        return {"p": p_value, "sigma": f"{at_least}{self.sigma:.1f}σ", "delta_chi2": f"{at_least}{self.delta_chi2:.2f}"}

    def to_dict(self) -> dict[str, Any]:
        return {
            "p_value": self.p_value,
            "sigma": self.sigma,
            "sigma_one_sided": self.sigma,
            "delta_chi2": self.delta_chi2,
            "best_sum": self.best.total,
            "lower_limit": self.lower_limit,
            "limited_by": list(self.limited_by),
        }


def tensions(likelihood: Likelihood) -> dict[Ordering, Tension]:
    """Check the fit of each ordering. A fit that is pulled out of a table of the splittings is refused."""
    return {ordering: tension(likelihood, ordering) for ordering in ORDERINGS}


def without_users_code(likelihood: Likelihood) -> Likelihood:
    """The check of fit runs for every result, in this process, so it leaves out code that could crash or hang."""
    return Likelihood(tuple(term for term in likelihood.factors if not isinstance(term, Custom)))


def limit_notes(found: dict[Ordering, Tension]) -> list[str]:
    """A line for each reason why a tension is only a lower limit."""
    lines = []
    for reason in dict.fromkeys(reason for each in found.values() for reason in each.limited_by):
        orderings = " and ".join(name for name, each in found.items() if reason in each.limited_by)
        lines.append(f"The tension of {orderings} is a lower limit: {reason}.")
    return lines


@lru_cache(maxsize=256)  # a scan meets each likelihood again under every prior
def tension_notes(likelihood: Likelihood) -> tuple[str, ...]:
    """A line if even the better ordering fits poorly."""
    if _surely_fits(likelihood):
        return ()
    return poor_fit_notes(likelihood.name, tensions(likelihood))


@lru_cache(maxsize=256)
def poorly_fitting(likelihood: Likelihood) -> tuple[str, ...]:
    """The orderings whose p-value is below ``POOR``."""
    found = []
    for ordering in ORDERINGS:
        if ordering == "NO" and _surely_fits(likelihood):
            continue
        try:
            if tension(likelihood, ordering).p_value < POOR:
                found.append(ordering)
        except InputError:  # the data contradict each other
            found.append(ordering)
    return tuple(found)


def poor_fit_notes(name: str, found: dict[Ordering, Tension]) -> tuple[str, ...]:
    """The line for tensions that are already known."""
    if any(each.p_value >= POOR for each in found.values()):
        return ()
    parts = []
    for ordering, each in found.items():
        cells = each.cells()
        equals = "= " if cells["p"][0].isdigit() else ""
        parts.append(f"{cells['sigma']} for {ordering} (p {equals}{cells['p']})")
    return (f"{POOR_FIT}: the one-sided tension in {name} is {' and '.join(parts)}.",)


def _surely_fits(likelihood: Likelihood) -> bool:
    """A quick bound on the p-value of NO, from the fit at the measured splittings, which usually settles it."""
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


@dataclass(frozen=True)
class _Alone:
    """What one term says by itself."""

    best_log_l: float
    readings: tuple[Reading, ...] = ()
    depth: float = 0.0
    limited_by: str = ""


def tension(likelihood: Likelihood, ordering: Ordering) -> Tension:
    """Check the fit of one ordering."""
    joint, limited_by = covered_fit(likelihood, ordering)
    if joint.log_l == -math.inf:  # a user's function forbids the ordering
        return Tension(math.inf, -math.inf, joint.masses)
    truth = Truth(joint.masses, likelihood.oscillation)
    terms = [_alone(term, truth) for term in likelihood.factors]
    delta_chi2 = max(0.0, 2 * (sum(each.best_log_l for each in terms) - joint.log_l))
    depth = math.hypot(*(each.depth for each in terms))
    readings = [reading for each in terms for reading in each.readings] + truth.of_redundant_splittings()
    limited_by += [each.limited_by for each in terms if each.limited_by]
    return Tension(delta_chi2, ln_p_value(delta_chi2, depth, readings), joint.masses, tuple(limited_by))


def _alone(term: Term, truth: Truth) -> _Alone:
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


def _stops_at_floor(term: Term, own: Fit) -> bool:
    """Whether a term's own best fit has a massless state, and would gain from still lower masses."""
    best = own.masses
    if term.splittings_only or not own.on_floor:
        return False
    inside = Masses.from_lightest(best.ordering, _STEP_IN, best.dm21, abs(best.dm31))
    return bool(term.log_likelihood(inside) < own.log_l - 1e-6)


def covered_fit(likelihood: Likelihood, ordering: Ordering) -> tuple[Fit, list[str]]:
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
        fit = Fit(joint_fit(Likelihood(tuple(terms)), ordering).log_l, best)
    return fit, reasons


@dataclass(frozen=True, kw_only=True)
class _Levelled(Term):
    """A chain or table that keeps the value at each of its ends."""

    term: SumCurve

    def log_likelihood(self, masses: Masses) -> Real:
        return self.term.curve(np.clip(masses.total, *self.term.covered))

    def sum_landmarks(self) -> tuple[float, ...]:
        return self.term.sum_landmarks()
