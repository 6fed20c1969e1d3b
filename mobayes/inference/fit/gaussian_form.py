"""A term of the mass scale seen as a Gaussian measurement, which says how it would scatter if it were repeated.

A likelihood of another shape is a Gaussian in some rising function of the mass: the signed root of its Δχ².
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from mobayes.core.errors import MobayesError
from mobayes.likelihoods.double_beta.term import DoubleBeta
from mobayes.likelihoods.gaussian import Gaussian
from mobayes.likelihoods.sum_curve import SumCurve
from mobayes.likelihoods.sum_table import sum_table
from mobayes.likelihoods.term import Term
from mobayes.physics.masses import Array, Masses, Ordering

_NO_PEAK = 0.5  # a Δχ² at an end below which the peak may lie beyond it
_FITTED = 4.0  # the Δχ² up to which a parabola is fitted, to place a peak below Σ = 0
_NEAR_ZERO = 0.02  # of that stretch: a chain's first sample is never exactly at 0
_DEEPEST = 2.5  # errors below zero; further out the curvature says too little about where the peak is
_SHARES: list[tuple[Ordering, tuple[float, float, float]]] = [  # of Σ, for m1, m2 and m3
    ("NO", (0.0, 0.15, 0.85)),
    ("NO", (0.3, 0.31, 0.39)),
    ("IO", (0.45, 0.46, 0.09)),
]


@dataclass(frozen=True)
class GaussianForm:
    best_log_l: float  # at any Σ ≥ 0
    position: Callable[[Masses], Array]  # the measured quantity, in errors
    at_zero: float  # its value for massless neutrinos, below which the term's own fit may not go
    depth: float = 0.0  # the number of errors by which the measurement lies below that
    hidden_peak: str = ""  # why the term's own best fit is not known, if it is not
    is_too_deep: bool = False  # whether the reason is that it lies too far below zero
    observed: float = 0.0  # the position that was measured


def gaussian_form(term: Term) -> GaussianForm | None:
    """None for a term whose shape is not known."""
    if isinstance(term, Gaussian):
        best, observed = term.best_log_likelihood("NO"), term.mean / term.sd
        return GaussianForm(
            best, lambda masses: term.measured(masses) / term.sd, 0.0, max(-observed, 0.0), observed=observed
        )
    if isinstance(term, SumCurve):
        return form_of_curve(term)
    if isinstance(term, DoubleBeta) and term.only_limits:
        return _of_limits(term)
    return None


def _of_limits(term: DoubleBeta) -> GaussianForm:
    """Searches that saw nothing fit best with no decay, as for massless neutrinos."""

    def root(masses: Masses) -> Array:
        return np.asarray(np.sqrt(2 * np.clip(term.no_decay - term.log_likelihood(masses), 0, 1e30)))

    return GaussianForm(term.no_decay, root, 0.0)


def tabulated_in_sum(term: Term) -> tuple[SumCurve, float] | None:
    """A term that depends on Σ alone as a table from Σ = 0, and its best ln L. None for any other term.

    Smaller splittings reach the sums below the floor.
    """
    sums = np.append(0, np.geomspace(1e-4, 3, 600))
    try:
        log_l, *others = (term.log_likelihood(_sharing(sums, *each)) + 0 * sums for each in _SHARES)
        if not all(np.allclose(log_l, other, rtol=1e-9, atol=1e-9) for other in others):
            return None
        return sum_table(sums, np.exp(log_l - log_l.max()), "density", term.name), float(log_l.max())
    except MobayesError:  # it need not be defined there
        return None


def _sharing(sums: Array, ordering: Ordering, shares: tuple[float, float, float]) -> Masses:
    m1, m2, m3 = (share * sums for share in shares)
    return Masses(ordering, m1, m2, m3, m2**2 - m1**2, m3**2 - m1**2)


def form_of_curve(term: SumCurve) -> GaussianForm:
    start, end = max(term.covered[0], 0.0), max(term.covered[1], 0.0)
    sums = np.union1d(np.linspace(start, end, 1001), np.clip(term.curve.knots, start, end))
    top = float(term.curve(sums).max())  # it can lie between two rows of a table
    chi2 = 2 * (top - term.curve(sums))
    peak = float(sums[chi2.argmin()])
    risen = sums[(sums > peak) & (chi2 > _FITTED)]
    stretch = float(risen[0] if len(risen) else end) - start

    depth, hidden, is_too_deep = 0.0, "", False
    if chi2[0] < _NO_PEAK and start > _NEAR_ZERO * stretch:
        hidden = f"starts at Σ = {start:.3g} eV, before it shows its own best fit"
    elif chi2[-1] < _NO_PEAK:
        hidden = f"ends at Σ = {end:.3g} eV, before it shows its own best fit"
    elif peak == start or (term.noise_modes() and chi2[0] < _NO_PEAK):  # noise can raise a small peak above zero
        depth = _depth(term, start, stretch)
        is_too_deep = depth == math.inf
        if is_too_deep:
            depth, hidden = 0.0, "rises towards Σ = 0 too straight to show where its own best fit lies"

    def root(total: Array) -> Array:
        side = np.where((total >= peak) | (depth > 0), 1, -1)
        return np.asarray(side * np.sqrt(np.maximum(2 * (top - term.curve(total)), 0) + depth**2))

    at_zero = -math.inf if hidden else float(root(np.zeros(1))[0])
    reason = f"'{term.name}' {hidden}" if hidden else ""
    return GaussianForm(top, lambda masses: root(masses.total), at_zero, depth, reason, is_too_deep)


def _depth(term: SumCurve, start: float, stretch: float) -> float:
    """How many errors below Σ = 0 the curve peaks; infinite if that cannot be told."""
    if term.covered[0] < 0:
        log_l = term.curve(np.linspace(term.covered[0], 0, 1001))
        if 2 * (log_l.max() - log_l[0]) > _NO_PEAK:
            return math.sqrt(2 * (log_l.max() - log_l[-1]))
    sums = start + np.linspace(0, stretch, 41)
    bend, slope, _ = np.polyfit(sums, -2 * term.curve(sums), 2)  # χ² = (Σ/s + depth)² + a constant
    if slope <= 0:
        return 0.0
    if slope**2 > 4 * bend * _DEEPEST**2:
        return math.inf
    return float(slope / (2 * math.sqrt(bend)))
