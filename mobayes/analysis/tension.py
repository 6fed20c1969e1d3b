"""How well each ordering fits at all. A Bayes factor only compares them, and can be large when both fit badly."""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from mobayes.errors import InputError
from mobayes.model.likelihood import Likelihood, Term
from mobayes.model.masses import ORDERINGS, Array, Masses, Ordering, Window, ln_lightest_at_sum

LARGE = 1.96  # sigma: 95%
POOR_FIT = "Both orderings fit poorly"
DEFINITION = (
    "Tension is √Δχ², where Δχ² is how much worse an ordering's best joint fit is than the best fit of each data set\n"
    "alone, at any Σ ≥ 0. It depends neither on the prior nor on the oscillation Δχ²."
)
_LIGHTEST = np.append(1e-12, np.geomspace(1e-4, 100, 61))
_STEPS = np.linspace(-1, 1, 5)
_ANYWHERE: Window = ((1e-12, np.inf), (1e-12, np.inf))


@dataclass(frozen=True)
class Tension:
    delta_chi2: float
    best: Masses

    @property
    def sigma(self) -> float:
        return math.sqrt(self.delta_chi2)

    def to_dict(self) -> dict[str, Any]:
        return {"delta_chi2": self.delta_chi2, "sigma": self.sigma, "best_sum": self.best.total}


def tensions(likelihood: Likelihood) -> dict[Ordering, Tension]:
    fits = {ordering: _maximum(likelihood, likelihood.terms, ordering, _ANYWHERE) for ordering in ORDERINGS}
    for ordering, (_, best) in fits.items():
        for term in likelihood.terms:
            if not term.covers(ordering, best.dm21, abs(best.dm31)):
                raise InputError(
                    f"'{term.name}' does not cover the posterior: the data together pull the {ordering} splittings to "
                    f"dm21 = {best.dm21:.3g} and dm31 = {best.dm31:.3g} eV², so they contradict each other. Check them."
                )
    return {
        ordering: Tension(max(0.0, 2 * (_apart(likelihood, ordering) - log_l)), best)
        for ordering, (log_l, best) in fits.items()
    }


@lru_cache(maxsize=256)  # a scan meets each likelihood again under every prior
def tension_notes(likelihood: Likelihood) -> tuple[str, ...]:
    """A line if even the better ordering fits badly. A fit that is pulled out of a table is refused."""
    dm21, abs_dm31 = (np.array([each]) for each in likelihood.oscillation.best_fit("NO"))
    at_measured = _over_lightest(likelihood, "NO", dm21, abs_dm31)[0][0]  # a quick bound that usually settles it
    tabulated = any(term.tabulated and term.splittings_only for term in likelihood.terms)
    if 2 * (_apart(likelihood, "NO") - at_measured) < LARGE**2 and not tabulated:
        return ()
    normal, inverted = (each.sigma for each in tensions(likelihood).values())
    line = f"{POOR_FIT}: the tension in {likelihood.name} is {normal:.1f}σ for NO and {inverted:.1f}σ for IO."
    return (line,) if min(normal, inverted) >= LARGE else ()


def _apart(likelihood: Likelihood, ordering: Ordering) -> float:
    """The sum of each term's own best ln L. A term of the splittings is held to the ordering."""
    total = 0.0
    for term in likelihood.terms:
        best = term.best_log_likelihood(ordering)
        if best is None:
            orderings = [ordering] if term.splittings_only else ORDERINGS
            best = max(_maximum(likelihood, (term,), e, likelihood.oscillation.window(e))[0] for e in orderings)
        total += best
    return total


def _maximum(
    likelihood: Likelihood, terms: tuple[Term, ...], ordering: Ordering, limits: Window
) -> tuple[float, Masses]:
    """A pattern search over the splittings from their measured values: move to the best node, or else shrink."""
    chosen, centre = Likelihood(terms), np.array(likelihood.oscillation.best_fit(ordering))
    reach = np.ptp(likelihood.oscillation.window(ordering), axis=1) / 8
    finest, offsets = reach / 300, np.array([(a, b) for a in _STEPS for b in _STEPS])
    for _ in range(200):
        nodes = np.clip(centre + reach * offsets, *np.maximum(np.transpose(limits), 1e-12))
        log_l, lightest = _over_lightest(chosen, ordering, nodes[:, 0], nodes[:, 1])
        best = int(log_l.argmax())
        moved = np.abs(offsets[best]).max() == 1 and log_l[best] > log_l[len(offsets) // 2] + 1e-4
        centre, reach = nodes[best], reach * 1.5 if moved else reach / 3
        if reach[0] < finest[0]:
            break
    return float(log_l[best]), Masses.from_lightest(ordering, float(lightest[best]), *centre.tolist())


def _over_lightest(likelihood: Likelihood, ordering: Ordering, dm21: Array, abs_dm31: Array) -> tuple[Array, Array]:
    """The best ln L at each pair of splittings, and the lightest mass there."""
    small, large, row = dm21[:, None], abs_dm31[:, None], np.arange(len(dm21))
    sums = np.array([0.0, *(total for term in likelihood.terms for total in term.sum_landmarks())])
    marked = np.maximum(np.exp(ln_lightest_at_sum(ordering, sums, small, large)), _LIGHTEST[0])
    nodes = np.sort(np.hstack([np.tile(_LIGHTEST, (len(row), 1)), marked]), axis=1)
    for _ in range(5):
        log_l = likelihood.log_likelihood(Masses.from_lightest(ordering, nodes, small, large)) + 0 * nodes
        lightest, top = nodes[row, log_l.argmax(axis=1)], log_l.max(axis=1)
        below = np.where(nodes < lightest[:, None], nodes, nodes[:, :1]).max(axis=1)
        above = np.where(nodes > lightest[:, None], nodes, nodes[:, -1:]).min(axis=1)
        nodes = np.column_stack([np.linspace(below, above, 14, axis=1), lightest])
        nodes.sort(axis=1)
    return top, lightest
