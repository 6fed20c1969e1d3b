"""The integrand of the evidence, Z = ∫ exp(−cost) du, where cost = χ²/2 − ln prior and χ² has no penalties.

The first coordinates are *boxed*, which means that cells cut their range: dm32, δCP and s23², in which the posterior
can have any shape; any other with a uniform prior; and energy shifts, at whose kink a Gaussian would fit neither side.
The others are *open*.
"""

import math
from collections.abc import Mapping
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np

from mobayes.experiments.derivatives import Quadratic
from mobayes.experiments.parameter_priors import ParameterPrior
from mobayes.experiments.parameters import DELTA, DM32, PARAMETERS, S23SQ, THETA12, THETA13, ByParameter, Indices
from mobayes.experiments.rates.design import FIRST_PULL
from mobayes.globalfit.evidence.coordinates import Coordinates
from mobayes.globalfit.kinks import LARGEST_SHIFT
from mobayes.globalfit.objective import Objective
from mobayes.physics.masses import Array

MAX_CELLS = 20_000  # before any is halved
_FOLLOWED_TO = 40  # standard deviations of a normal prior on a boxed parameter
_LIKELY = 4  # and those within which an energy shift is taken to stay
_FLAT = 1e-8  # the curvature of a flat prior, which keeps a matrix invertible
_SHIFT_SCALE = 0.1  # of an energy shift, over which the counts are roughly linear in it
_MOST_KINKS = 4  # each doubles or triples the number of cells


class IntegralRequests(NamedTuple):
    """Integrals that are done together. Each is of one toy, and may fix some parameters in place of their priors."""

    toy: Indices  # [case]
    fixed: Mapping[int, Array]  # [case], by the parameter's column

    def some(self, part: slice) -> "IntegralRequests":
        return IntegralRequests(self.toy[part], {column: values[part] for column, values in self.fixed.items()})


class EvidenceIntegrand:
    """The cost of any cases that fix the columns ``fixed``.

    If ``fine``, s23² is cut finely. Few points of a wide cell reach the shoulder towards maximal mixing.
    """

    def __init__(self, objective: Objective, fixed: set[int], fine: bool) -> None:
        self._objective, priors = objective, objective.priors
        free = [column for column in np.flatnonzero(objective.high > objective.low).tolist() if column not in fixed]
        by_range = [column for column in free if column <= S23SQ or not priors[column].sd]
        by_sign = _measured_shifts(objective)
        boxed = by_range + by_sign
        self._columns = np.array(boxed + [column for column in free if column not in boxed], dtype=int)
        self.size, self.boxed = len(self._columns), len(boxed)
        self.coordinates = Coordinates([priors[column] for column in self._columns])

        widths = _cell_widths(objective, fine)
        cuts = [_cuts(column, priors[column], widths[column], objective.guess[THETA13]) for column in by_range]
        has_room = math.prod(len(each) - 1 for each in cuts) * 3 ** len(by_sign) <= MAX_CELLS
        cuts += [_shift_cuts(objective, column, fine and has_room) for column in by_sign]
        self._cuts = [self.coordinates.of_values(axis, each) for axis, each in enumerate(cuts)]
        self._shifts = slice(len(by_range), self.boxed)
        # Along each boxed coordinate, the distance over which the cost is roughly quadratic.
        scales = np.array([widths[column] for column in by_range] + [_SHIFT_SCALE] * len(by_sign))
        self.scales = np.where(np.isinf(scales), 1.0, scales / self.coordinates.unit[: self.boxed])

    @property
    def cells_per_case(self) -> int:
        return math.prod(len(each) - 1 for each in self._cuts)

    def first_cells(self) -> tuple[Array, Array]:
        """The corners [cell, boxed] of boxes that fill the priors, each too small to hold two separate peaks."""
        boxes = np.array(list(product(*map(pairwise, self._cuts)))).reshape(self.cells_per_case, self.boxed, 2)
        return boxes[..., 0], boxes[..., 1]

    def start(self, low: Array, high: Array) -> Array:
        """Where a descent begins in each cell: in its middle, but near the usual values of θ12, θ13 and dm21."""
        start = (low + high) / 2
        start[:, self._shifts] = np.clip(start[:, self._shifts], -0.5, 0.5)
        for axis, column in enumerate(self._columns[: self.boxed]):
            if S23SQ < column < len(PARAMETERS):
                usual = self.coordinates.of_values(axis, self._objective.guess[column])
                start[:, axis] = np.where((low[:, axis] < usual) & (usual < high[:, axis]), usual, start[:, axis])
        return np.hstack([start, np.zeros((len(low), self.size - self.boxed))])

    def cost(self, cases: IntegralRequests, case: Indices, u: Array) -> Array:
        """At coordinates [point, coordinate], each of which belongs to one ``case``."""
        chi2 = self._objective.data_chi2(self._points(cases, case, u), cases.toy[case])
        cost = chi2 / 2 + self.coordinates.minus_log_prior(u)
        return np.where(np.isnan(cost), np.inf, cost)

    def expand(self, cases: IntegralRequests, case: Indices, u: Array) -> Quadratic:
        """The cost, its gradient, and a curvature that is positive definite."""
        points = self._points(cases, case, u)
        chi2 = self._objective.expand_data(points, cases.toy[case], self._columns, convex=True)
        x = points[:, self._columns]
        slopes, (of_prior, curvature_of_prior) = self.coordinates.slopes(x), self.coordinates.derivatives(u, x)
        curvature = chi2.hessian * (slopes[:, :, None] / 2) * slopes[:, None]
        diagonal = np.arange(self.size)
        curvature[:, diagonal, diagonal] += curvature_of_prior + _FLAT
        cost = chi2.value / 2 + self.coordinates.minus_log_prior(u)
        return Quadratic(np.where(np.isnan(cost), np.inf, cost), chi2.gradient * slopes / 2 + of_prior, curvature)

    def _points(self, cases: IntegralRequests, case: Indices, u: Array) -> Array:
        objective, is_open = self._objective, slice(self.boxed, None)
        x = self.coordinates.parameters(u)
        # Counts that fit nothing can send a step anywhere. Beyond what is physical, only the prior goes on.
        x[:, is_open] = np.clip(
            x[:, is_open], objective.low[self._columns[is_open]], objective.high[self._columns[is_open]]
        )
        points = np.tile(objective.guess, (len(u), 1))
        points[:, self._columns] = x
        for column, values in cases.fixed.items():
            points[:, column] = values[case]
        return points


def _measured_shifts(objective: Objective) -> list[int]:
    """The columns of the energy shifts about which the counts say much more than the prior does."""
    spectra = objective.spectra
    shifts = [] if spectra is None else sorted(FIRST_PULL + pull for pull in spectra.design.energy_shifts())
    shifts = [column for column in shifts if objective.priors[column].sd]
    if spectra is None or not shifts:
        return []
    poisson = spectra.poisson(objective.ordering)
    point = objective.guess[None, : len(poisson.rates.steps)]
    hessian = poisson.expand(
        poisson.rates.expected(point), np.zeros(1, dtype=int), point, np.array(shifts), True
    ).hessian
    information = {column: hessian[0, k, k] / 2 * objective.priors[column].sd ** 2 for k, column in enumerate(shifts)}
    measured = [column for column in shifts if information[column] > 2]
    return sorted(measured, key=lambda column: -information[column])[:_MOST_KINKS]


def _cell_widths(objective: Objective, fine: bool) -> Array:
    """For each column, the range over which the data are roughly linear in it."""
    usual = ByParameter(2e-4, math.pi / 2, 0.03 if fine else 0.12, theta12=math.inf, theta13=math.inf, dm21=math.inf)
    widths = np.full(len(objective.names), math.inf)
    if objective.spectra is not None:
        splitting = 1.5 / objective.spectra.design.fastest_phase()
        usual = usual._replace(dm32=splitting, theta12=0.2, theta13=0.1, dm21=splitting)
        widths[len(PARAMETERS)] = 1.0  # of the factor on the density
    widths[: len(PARAMETERS)] = np.minimum(usual, objective.scales())
    return widths


def _cuts(column: int, prior: ParameterPrior, width: float, theta13: float) -> Array:
    """The edges of the first cells along one parameter, from one end of its prior to the other."""
    low, high = (0.0, 1.0) if math.isinf(prior.high) else (prior.low, prior.high)
    if prior.periodic:
        low, high = 0.0, math.tau
    if prior.sd:  # under the wrong ordering the posterior can lie far out in a normal prior
        limits = {DM32: (0.7 * prior.centre, 1.3 * prior.centre), S23SQ: (1e-3, 0.999)}
        first, last = limits.get(column, (prior.centre - math.pi, prior.centre + math.pi))
        low = min(low, max(first, prior.centre - _FOLLOWED_TO * prior.sd))
        high = max(high, min(last, prior.centre + _FOLLOWED_TO * prior.sd))
    if math.isinf(width):
        return np.array([low, high])
    # Mirror images lie on either side of maximal mixing, and of δCP = ±π/2.
    mirrors = {S23SQ: 0.5 / math.cos(theta13) ** 2, THETA12: math.pi / 4, DELTA: 0.0}
    if column not in mirrors:
        return np.linspace(low, high, math.ceil((high - low) / width) + 1)
    mirror = mirrors[column]
    inner = mirror + width * np.arange(math.floor((low - mirror) / width), math.ceil((high - mirror) / width))
    return np.array([low, *inner[(inner > low + width / 100) & (inner < high - width / 100)], high])


def _shift_cuts(objective: Objective, column: int, fine: bool) -> Array:
    """The edges of the first cells along an energy shift.

    They meet at zero; and if ``fine``, also where the shift first empties a bin, beyond which lies a second peak.
    """
    assert objective.spectra is not None
    sd, cuts = objective.priors[column].sd, [0.0]
    emptying = objective.spectra.poisson(objective.ordering).rates.emptying_shifts(column)
    end, first = min(_FOLLOWED_TO * sd, LARGEST_SHIFT), emptying[emptying > 0].min(initial=np.inf)
    if fine and first < min(_LIKELY * sd, end):
        cuts.append(first)
    return np.array([-end, *cuts, end])
