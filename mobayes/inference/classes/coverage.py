"""The range of the lightest mass over which a class of priors is taken."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mobayes.core.errors import ComputationError, InputError
from mobayes.inference.classes.grid import LightestMassGrid
from mobayes.inference.classes.lightest import AlongLightest
from mobayes.likelihoods.double_beta.term import END_OF_TABLE
from mobayes.likelihoods.sum_chain import FEWEST_ABOVE_FLOOR, SumChain
from mobayes.likelihoods.sum_curve import SumCurve
from mobayes.physics.masses import ln_lightest_at_sum

FALL = 8.0  # of ln L, at the default M
LARGEST_DEFAULT = 1.0  # eV
LARGEST_MASS = 100.0  # eV
_COARSE_STEP = 0.25  # of ln m, in the search for M
_MOST_UNCOVERED = 0.25  # of ∫ L_NO dm, that may lie below the start of a chain or table
_UNFELT = 0.01  # a change of ln L from beyond the end of a table that counts as none


class Edge(NamedTuple):
    mass: float
    reason: str  # completes "since ..."


def covered_masses(curves: Sequence[AlongLightest]) -> tuple[Edge, Edge]:
    """The lightest masses between which every chain and table covers both orderings."""
    lows, highs = [Edge(0.0, "")], [Edge(math.inf, "")]
    for term in curves[0].likelihood.factors:
        if isinstance(term, SumCurve):
            (start, end), name = term.covered, f"the {term.what} '{term.name}'"
            lows.append(Edge(max(_at_sum(curves, start)), f"{name} starts at Σ = {start:.4g} eV"))
            highs.append(Edge(min(_at_sum(curves, end)), f"{name} ends at Σ = {end:.4g} eV"))
            if isinstance(term, SumChain):  # its last few samples say nothing about the slope of ln L
                sums, above = term.effective_above
                end = float(sums[above >= FEWEST_ABOVE_FLOOR].max())
                reason = f"{name} has fewer than {FEWEST_ABOVE_FLOOR} effective samples above Σ = {end:.4g} eV"
                highs.append(Edge(min(_at_sum(curves, end)), reason))
        for variation in term.variations():
            if variation.uncertainty == END_OF_TABLE:
                masses = np.geomspace(1e-4, LARGEST_MASS, 700)
                felt = np.any([np.abs(variation.change(each.masses(masses))) > _UNFELT for each in curves], axis=0)
                if felt.any():
                    last = masses[felt.argmax() - 1] if not felt[0] else 0.0
                    highs.append(Edge(float(last), f"the table of '{term.name}' ends there"))
    low, high = max(lows), min(highs)
    if low.mass >= high.mass:
        reasons = " and ".join(each.reason for each in (low, high) if each.reason)
        raise InputError(f"The data do not cover both orderings at any one lightest mass, since {reasons}.")
    return low, high


def _at_sum(curves: Sequence[AlongLightest], total: float) -> list[float]:
    """Each ordering's lightest mass at that Σ; 0 below its floor."""
    return [math.exp(ln_lightest_at_sum(each.ordering, total, *map(np.array, each.measured))) for each in curves]


def mass_range(curves: Sequence[AlongLightest], up_to: float | None) -> tuple[Edge, Edge]:
    """The ends of the classes. M is ``up_to``, which must be covered, or else where both L have fallen by e⁸."""
    low, high = covered_masses(curves)
    if up_to is not None:
        if up_to > high.mass:
            raise InputError(
                f"The data do not cover lightest masses up to {up_to:g} eV, since {high.reason}. Leave out --up-to, "
                f"or give at most {_rounded_down(high.mass):g}."
            )
        if up_to <= low.mass:
            raise InputError(
                f"The data do not cover lightest masses below {low.mass:.3g} eV, since {low.reason}. Raise --up-to."
            )
        return low, Edge(up_to, "it was asked for")
    high = min(high, Edge(LARGEST_DEFAULT, "the default goes no higher"))
    if low.mass >= high.mass:
        raise InputError(f"The data cover no lightest mass below {high.mass:g} eV, since {low.reason}. Give --up-to.")
    grid = LightestMassGrid(curves, low.mass, high.mass, _COARSE_STEP)
    for _ in range(9):
        better = grid.log_l.max(axis=0)
        if better.max() == -np.inf:
            raise zero_likelihood(grid)
        last = np.flatnonzero(better >= better.max() - FALL)[-1]
        if last == len(grid.x) - 1:
            return low, high
        fallen = float(grid.x[last + 1])
        grid.halve(np.array([last // 2, (better.argmax() - 1) // 2, better.argmax() // 2]))
    return low, Edge(fallen, "beyond it both likelihoods are e⁸ below the best")


def check_start(grid: LightestMassGrid, low: Edge) -> None:
    """Refuse data that start so far above the floor that much of NO's likelihood could lie below, were it level."""
    log_l = grid.log_l[0]
    if low.mass == 0 or log_l[0] == -np.inf:
        return
    below = log_l[0] + math.log(low.mass)
    if below - np.logaddexp.reduce(grid.log_integrals(log_l), initial=below) > math.log(_MOST_UNCOVERED):
        raise InputError(
            f"The data do not cover the posterior: {low.reason}, above the floor of NO, and lightest masses below "
            f"{low.mass:.3g} eV could decide the range of ln B. Use data that reach the floor."
        )


def zero_likelihood(grid: LightestMassGrid) -> ComputationError:
    return ComputationError(
        f"The likelihood '{grid.curves[0].likelihood.name}' is zero for both orderings at every lightest mass up to "
        f"{grid.lightest[-1]:.3g} eV. If it is non-zero in a narrow range of Σ, give that range's ends as landmarks."
    )


def _rounded_down(mass: float) -> float:
    unit = 10.0 ** (math.floor(math.log10(mass)) - 2)
    return math.floor(mass / unit) * unit
