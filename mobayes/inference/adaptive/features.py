"""Searching a user's function for peaks, dips and steps, which an integrator's nodes could fall either side of.

The function is scanned along lines parallel to each axis of (ln m_lightest, dm21, |dm31|). A feature in any other
quantity, such as Σ or m_β, moves along the axis from line to line, so lines are added until they find nothing new.
What comes out is the band that each feature sweeps, and the spacing of nodes that is sure to see it.
"""

import math
from dataclasses import dataclass, replace
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from mobayes.core.errors import ComputationError
from mobayes.inference.adaptive.roughness import comes_back, extent, rough_runs
from mobayes.inference.problem import Problem
from mobayes.likelihoods.custom import Custom
from mobayes.likelihoods.term import Likelihood
from mobayes.physics.masses import Array, Masses, Points, Range, Window, ln_lightest_at_sum
from mobayes.priors.custom import CustomPrior

LIGHTEST, DM21, DM31 = AXES = 0, 1, 2
Point = tuple[float, float, float]  # ln m_lightest, dm21 and |dm31|

_MASS_STEP = 0.002  # in ln m_lightest
_MASS_RANGE = math.log(1e-8), math.log(1e3)
_STEPS_PER_ERROR = 20  # along a splitting
_SEARCHED_ERRORS = 40  # errors of a splitting; a peak further out would have to be higher than 800 in ln L
_MOST_STEPS = 20_000  # along a splitting
_STRIDES = {LIGHTEST: (1, 4, 16, 64), DM21: (1, 4, 16), DM31: (1, 4, 16)}  # wider features show at coarser steps
_IRRELEVANT = 150.0  # fall of ln L that no prior makes up for
_CARRIES_WEIGHT = 25.0  # fall of ln L down to which a feature outside the window widens it
_ZERO = -1e30  # stands for ln L = −inf
_ZOOM, _LONGEST_ZOOMED = 32, 24  # a stretch of at most 24 steps is scanned again, 32 times as finely
_ROUNDS, _LINES_PER_ROUND = 10, 32
_COMB_LINES, _COMB_STRIDE = 49, 4  # a third of an error apart, with steps this many times the usual
_COMBED_FROM, _TYPICAL_MASS = math.log(1e-3), math.log(0.02)
_MOST_NODES = 5000  # that the features along one axis may need
_LATTICE = np.array([0.8191725134, 0.6710436067, 0.5497004779])  # its multiples, modulo 1, fill a cube evenly


@dataclass(frozen=True)
class Feature:
    """Structure between ``low`` and ``high`` along one axis, which nodes that are ``width`` apart will see.

    A step or a kink has ``is_step`` set. It shows between any two nodes, but no polynomial follows it.
    """

    axis: int
    low: float
    high: float
    width: float
    is_step: bool
    points: tuple[Point, ...]  # where it was met

    def holds(self, other: "Feature") -> bool:
        """Whether nodes that see this feature see the other too."""
        inside = all(self.low <= point[self.axis] <= self.high for point in other.points)
        return self.axis == other.axis and not self.is_step and self.width <= 2 * other.width and inside


@dataclass(frozen=True)
class Features:
    """What a search found, and its window of splittings, widened to hold any feature that carries weight."""

    window: Window
    found: tuple[Feature, ...] = ()

    def edges(self, axis: int, nodes: float) -> Array:
        """Sorted edges that cut every peak and dip along an axis into pieces of at most ``nodes`` widths."""
        pieces = [
            np.linspace(each.low, each.high, 1 + math.ceil((each.high - each.low) / (nodes * each.width)))
            for each in self.found
            if each.axis == axis and not each.is_step
        ]
        return np.unique(np.concatenate([[], *pieces]))

    def points(self) -> Array:
        """[point, axis]: the places at which features were met."""
        return np.array([point for each in self.found for point in each.points]).reshape(-1, 3)


def users_terms(likelihood: Likelihood) -> Likelihood:
    """The terms whose shape is not known."""
    return Likelihood(tuple(term for term in likelihood.factors if isinstance(term, Custom)))


def searched_terms(problem: Problem) -> Likelihood:
    """The user's terms, and the user's function for the prior as one more."""
    terms, prior = users_terms(problem.likelihood).terms, problem.prior
    if isinstance(prior, CustomPrior):
        terms = (*terms, Custom(prior.log_mass_density, name=f"prior {prior.name}"))
    return Likelihood(terms)


def find_features(problem: Problem, window: Window, smallest: float) -> Features:
    """Search the user's terms for structure higher than ``smallest`` in ln L, or raise if it cannot be resolved.

    The steps are 0.2% of the lightest mass, and 1/20 of the error of each splitting.
    """
    if not searched_terms(problem).terms:
        return Features(window)
    search = _FeatureSearch(problem, window, smallest)
    found = search.first_look()
    if search.window != window:
        found = search.first_look()
    return Features(search.window, search.follow(found) if found else ())


def is_featureless(problem: Problem, window: Window, smallest: float) -> bool:
    """Whether the search meets nothing, even at masses that these data rule out, and so beside any other data."""
    search = _FeatureSearch(problem, window, smallest, at_any_mass=True)
    return not search.first_look() and search.window == window


class _LogLikelihoods(NamedTuple):
    own: Array  # of the user's terms
    total: Array  # of all terms


class _FeatureSearch:
    """With ``at_any_mass``, a feature counts even at masses that the likelihood rules out."""

    def __init__(self, problem: Problem, window: Window, smallest: float, at_any_mass: bool = False) -> None:
        self.problem, self.window, self.smallest, self.at_any_mass = problem, window, smallest, at_any_mass
        self.irrelevant = math.inf if at_any_mass else _IRRELEVANT
        self.own = searched_terms(problem)
        self.others = Likelihood(tuple(term for term in problem.likelihood.factors if not isinstance(term, Custom)))
        oscillation = problem.likelihood.oscillation
        self.measured = oscillation.best_fit(problem.ordering)
        self.errors = oscillation.errors(problem.ordering)
        low, high = problem.prior.lightest_limits(problem.ordering, *map(np.array, self.measured))
        self.masses = float(np.clip(low, *_MASS_RANGE)), float(np.clip(high, *_MASS_RANGE))
        self.best = -math.inf  # the highest ln L so far

    def first_look(self) -> list[Feature]:
        """A few lines along each axis, which is all that a smooth function costs."""
        centre = np.mean(self.window, axis=1)
        corners = [(0.0, small, large) for small in self.window[0] for large in self.window[1]]
        found = self._scan(LIGHTEST, self.masses, np.array([(0.0, *centre), *corners]))
        spread = self._lattice(0, _LINES_PER_ROUND // 2)
        central = [(each, *centre) for each in np.clip(np.linspace(-7, 0, 15), *self.masses)]
        for axis in (DM21, DM31):
            found += self._scan_far(axis, np.vstack([central, spread]))
        return found + self._islands()

    def _islands(self) -> list[Feature]:
        """A peak that is narrow along two axes shows only near itself, so comb the window with close, coarse lines."""
        lines = self._lattice(0, _COMB_LINES)
        lines[:, LIGHTEST] = np.clip(_TYPICAL_MASS, *self.masses)
        for axis, ends in zip((DM21, DM31), self.window, strict=True):  # evenly spaced, in the lattice's order
            lines[:, axis] = np.linspace(*ends, _COMB_LINES)[lines[:, axis].argsort().argsort()]
        found, masses = [], (float(np.clip(_COMBED_FROM, *self.masses)), self.masses[1])
        for axis, ends in ((LIGHTEST, masses), (DM31, self.window[1])):
            own, total = self._values(lines, axis, np.arange(*ends, _COMB_STRIDE * self._step(axis, ends)))
            met = sorted({line for line, _ in rough_runs(own, total > self.best - self.irrelevant, self.smallest)})
            if met:
                found += self._scan(axis, ends, lines[met])
        return found

    def _step(self, axis: int, ends: Range) -> float:
        if axis == LIGHTEST:
            return _MASS_STEP
        return max(float(self.errors[axis - DM21]) / _STEPS_PER_ERROR, (ends[1] - ends[0]) / _MOST_STEPS)

    def follow(self, found: list[Feature]) -> tuple[Feature, ...]:
        """Add lines, some through what was found on the other axes, until they meet no new peak or dip."""
        known = self._merged(found)
        for count in range(1, _ROUNDS + 1):
            new, spread = [], self._lattice(count * _LINES_PER_ROUND, _LINES_PER_ROUND)
            for axis, ends in zip(AXES, (self.masses, *self.window), strict=True):
                crossing = [each.points[0] for each in known if each.axis != axis and not each.is_step]
                through = np.reshape(crossing[:_LINES_PER_ROUND] if count == 1 else [], (-1, 3))
                new += self._scan(axis, ends, np.vstack([spread, through]))
            settled = all(each.is_step or any(old.holds(each) for old in known) for each in new)
            known = self._merged([*known, *new])
            if settled:
                return known
        raise self._unresolved("narrow features that move too fast with the splittings to be followed")

    def _lattice(self, start: int, count: int) -> Array:
        low, high = np.transpose([self.masses, *self.window])
        return np.asarray(low + (high - low) * ((0.5 + np.arange(start, start + count)[:, None] * _LATTICE) % 1))

    def _scan_far(self, axis: int, lines: Array) -> list[Feature]:
        """Scan a splitting well beyond the window, and widen that to hold any feature with weight."""
        index = axis - DM21
        (low, high), error = self.window[index], self.errors[index]
        least, most = self.problem.prior.splitting_limits()[index]
        far = self.measured[index] - _SEARCHED_ERRORS * error, self.measured[index] + _SEARCHED_ERRORS * error
        searched = max(min(low, far[0]), least), min(max(high, far[1]), most)
        try:
            found = self._scan(axis, searched, lines)
        except ComputationError:  # the function need not be defined that far out; a fault in the window comes again
            return self._scan(axis, (low, high), lines)
        for each in found:
            place = each.points[0][axis]
            if not low < place < high and self._carries_weight(each.points[0]):
                low, high = max(min(low, each.low - 4 * error), least), min(max(high, each.high + 4 * error), most)
        self.window = ((low, high), self.window[1]) if axis == DM21 else (self.window[0], (low, high))
        return [each for each in found if low <= each.points[0][axis] <= high]

    def _carries_weight(self, point: Point) -> bool:
        there, measured = self._values(np.array([point, (point[LIGHTEST], *self.measured)])).total
        return bool(there >= measured - _IRRELEVANT if self.at_any_mass else there > self.best - _CARRIES_WEIGHT)

    def _scan(self, axis: int, ends: Range, lines: Array) -> list[Feature]:
        """The features on lines along an axis, each through one of the points ``lines[line, axis]``."""
        step = self._step(axis, ends)
        grid = np.arange(*ends, step)
        own, total = self._values(lines, axis, grid)
        self.best = max(self.best, total.max(initial=-math.inf))
        wanted, found = total > self.best - self.irrelevant, []
        for stride in _STRIDES[axis]:
            for line, run in rough_runs(own[:, ::stride], wanted[:, ::stride], self.smallest):
                nodes, values = grid[::stride][run], own[line, ::stride][run]
                point = lines[line].copy()
                point[axis] = nodes[extent(values).top]
                feature = Feature(axis, nodes[0], nodes[-1], stride * step, not comes_back(values), (tuple(point),))
                if stride == 1 and not feature.is_step and len(nodes) <= _LONGEST_ZOOMED:
                    feature = self._zoomed(feature)
                found.append(feature)
        return found

    def _zoomed(self, feature: Feature) -> Feature:
        """A short stretch may be the flank of something narrower than a step. Measure that."""
        point, fine = np.array(feature.points[0]), feature.width / _ZOOM
        grid = np.arange(feature.low, feature.high, fine)
        top, count = extent(self._values(point[None], feature.axis, grid).own[0])
        if count < 3:
            sums = np.array([total for term in self.own.terms for total in term.sum_landmarks()])
            marked = ln_lightest_at_sum(self.problem.ordering, sums, point[DM21], point[DM31])
            if feature.axis == LIGHTEST and ((feature.low < marked) & (marked < feature.high)).any():
                return feature
            total = Points(self.problem.ordering, *point).masses.total
            raise self._unresolved(
                f"a feature too narrow to resolve near Σ = {total:.6g} eV, dm21 = {point[DM21]:.6g} and "
                f"|dm31| = {point[DM31]:.6g} eV²"
            )
        point[feature.axis] = grid[top]
        width = min(feature.width, fine * 2 ** math.floor(math.log2(count)))
        return replace(feature, width=width, points=(tuple(point),))

    def _values(self, points: Array, axis: int = LIGHTEST, grid: Array | None = None) -> _LogLikelihoods:
        """ln L of the user's terms and of all terms, at the points or else along a grid through each of them.

        Outside the prior they are NaN and −inf.
        """
        ordering, place = self.problem.ordering, list(points.T)
        if grid is not None:
            place = [grid[None, :] if each == axis else points[:, each, None] for each in AXES]
        ln_lightest, dm21, abs_dm31 = place
        low, high = self.problem.prior.lightest_limits(ordering, dm21, abs_dm31)
        inside = (low <= ln_lightest) & (ln_lightest <= high) & ((dm21 < abs_dm31) | (ordering == "IO"))
        if inside.all():  # the usual case, in which what is constant along a line is computed only once
            brief = Points(ordering, ln_lightest, dm21, abs_dm31).masses
            whole = np.broadcast_arrays(brief.m1, brief.m2, brief.m3, brief.dm21, brief.dm31)
            values = np.broadcast_to(self.own.log_likelihood(Masses(ordering, *whole)), inside.shape)
            return _LogLikelihoods(np.maximum(values, _ZERO), values + self.others.log_likelihood(brief))
        own, total = np.full(inside.shape, np.nan), np.full(inside.shape, -np.inf)
        if inside.any():
            masses = Points(ordering, *(np.broadcast_to(each, inside.shape)[inside] for each in place)).masses
            values = self.own.log_likelihood(masses)
            own[inside], total[inside] = np.maximum(values, _ZERO), values + self.others.log_likelihood(masses)
        return _LogLikelihoods(own, total)

    def _merged(self, found: list[Feature]) -> tuple[Feature, ...]:
        """Join the features of one axis, kind and width that overlap."""
        kind = attrgetter("axis", "is_step", "width")
        merged: list[Feature] = []
        for each in sorted(found, key=lambda each: (kind(each), each.low)):
            if merged and kind(merged[-1]) == kind(each) and each.low <= merged[-1].high:
                last = merged.pop()
                merged.append(replace(last, high=max(last.high, each.high), points=last.points + each.points))
            else:
                merged.append(each)
        if any(len(Features(self.window, tuple(merged)).edges(axis, 1)) > _MOST_NODES for axis in AXES):
            raise self._unresolved("more fine structure than can be resolved")
        return tuple(merged)

    def _unresolved(self, what: str) -> ComputationError:
        return ComputationError(
            f"The function '{self.own.name}' has {what} ({self.problem.ordering}), so there is no result. If that is "
            "numerical noise, smooth the function. If it is a real feature in Σ, give its ends as landmarks."
        )
