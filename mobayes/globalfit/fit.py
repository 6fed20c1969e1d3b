"""One ordering of any experiment: its expected counts, its χ² and its global fit."""

import math
from collections.abc import Mapping
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np

from mobayes.core.errors import match_name
from mobayes.experiments.parameters import DELTA
from mobayes.experiments.spectra.design import ByOscillation, Design
from mobayes.experiments.spectra.rates import Differences, Rates
from mobayes.globalfit.best_fit import Search, distinct
from mobayes.globalfit.evidence.sampling import average
from mobayes.globalfit.objective import Objective
from mobayes.globalfit.shortcut.model import Average, Minimum
from mobayes.globalfit.starts import Box, Scan
from mobayes.physics.masses import Array, Ordering

_SCANNED_AT_ONCE = 500_000  # toys times nodes


class LocalMinimum(NamedTuple):
    chi2: float
    point: Array
    hessian: Array  # of χ², [parameter, parameter], with zeros for a parameter that is fixed


class RuleRates(NamedTuple):
    """Of every bin of one sample, whether it is kept or not."""

    signal: Array
    background: Array


class GeneralModel:
    """A point holds the seven parameters of ``ByOscillation``, and then the design's pulls."""

    def __init__(self, design: Design, ordering: Ordering) -> None:
        self.design, self.ordering = design, ordering
        self.objective = Objective(design, ordering)
        self.names = (*ByOscillation._fields, *(pull.name for pull in design.pulls))
        self.parameters = self.objective.parameters
        self._search = lru_cache(maxsize=4)(self._make_search)

    @property
    def true_point(self) -> Array:
        return np.array([parameter.true for parameter in self.parameters], dtype=float)

    def expected(self, points: Array) -> Array:
        """Counts [point, bin]."""
        return self.objective.rates.expected(np.asarray(points, dtype=float))

    def jacobian(self, points: Array) -> tuple[Array, Array]:
        """Counts, and their derivatives [point, bin, parameter], which are left zero for a fixed parameter."""
        points, rates, differences = np.asarray(points, dtype=float), self.objective.rates, self._first_differences
        expected, jacobian = np.empty((len(points), rates.bins)), np.zeros((len(points), rates.bins, len(self.names)))
        for batch in rates.batches(len(points), len(differences.offsets)):
            found = rates.derivatives(points[batch], differences)
            expected[batch], jacobian[batch, :, differences.varied] = found.expected, found.jacobian
        return expected, jacobian

    def chi2(self, counts: Any, points: Array) -> Array:
        """χ² with its penalties at each point, for counts [bin] or [point, bin]."""
        return self.objective.chi2(np.atleast_2d(np.asarray(counts, dtype=float)), np.asarray(points, dtype=float))

    def rule_rates(self, point: Array) -> dict[str, RuleRates]:
        """The signal and background of each sample, by its name."""
        samples = self.design.samples
        ends = np.cumsum([len(sample.kept) for sample in samples])[:-1]
        signal, background = (np.split(each, ends) for each in self._every_bin.signal_and_background(np.asarray(point)))
        return {sample.name: RuleRates(signal[k], background[k]) for k, sample in enumerate(samples)}

    def fit(self, counts: Any, abs_dm32: float | None = None, fixed: Mapping[str, float] | None = None) -> Minimum:
        """The global minimum of χ² for counts [toy, bin].

        |dm32| can be held, and so can any parameters named in ``fixed``. A held parameter still pays its penalty.
        """
        search = self._search_with({**(fixed or {}), **({} if abs_dm32 is None else {"dm32": abs_dm32})})
        chi2, points = np.empty(len(counts)), np.empty((len(counts), len(self.names)))
        size = min(max(_SCANNED_AT_ONCE // search.scan.size, 1), 256)
        for start in range(0, len(counts), size):
            block = slice(start, start + size)
            best = search.run(self.objective.compared(np.asarray(counts[block], dtype=float)), margin=0.0).best()
            chi2[block], points[block] = np.maximum(best.chi2, 0), best.points
        return Minimum(chi2, self._wrapped(points))

    def minima(self, counts: Any, margin: float = 30.0, fixed: Mapping[str, float] | None = None) -> list[LocalMinimum]:
        """The local minima for counts [bin] that lie within about ``margin`` of the lowest χ², lowest first."""
        search, seen = self._search_with(fixed or {}), self.objective.compared(np.asarray(counts, dtype=float)[None])
        ends, varied = search.run(seen, margin), search.scan.box.varied
        differences = Differences(self.objective.rates.steps, varied, curved=len(varied))
        around = self.objective.quadratic(seen[ends.toy], ends.points, differences)
        hessians = np.zeros((len(ends.toy), len(self.names), len(self.names)))
        hessians[:, varied[:, None], varied] = around.hessian
        points = self._wrapped(ends.points)
        return [LocalMinimum(float(ends.chi2[k]), points[k], hessians[k]) for k in distinct(ends, around, varied)]

    def marginalise(self, counts: Any) -> Average:
        """The likelihood of counts [toy, bin], averaged over the priors."""
        return average(self, counts)

    def _wrapped(self, points: Array) -> Array:
        if self.parameters[DELTA].periodic:
            points[:, DELTA] %= math.tau
        return points

    def _search_with(self, fixed: Mapping[str, float]) -> Search:
        held = {self.names.index(match_name(name, self.names, "parameter")): value for name, value in fixed.items()}
        return self._search(tuple(sorted(held.items())))

    def _make_search(self, held: tuple[tuple[int, float], ...]) -> Search:
        box = Box(self.objective.low.copy(), self.objective.high.copy())
        for index, value in held:
            box.low[index] = box.high[index] = value
        return Search(self.objective, Scan(self.objective, box))

    @cached_property
    def _first_differences(self) -> Differences:
        return Differences(self.objective.rates.steps, Box(self.objective.low, self.objective.high).varied, curved=0)

    @cached_property
    def _every_bin(self) -> Rates:
        return Rates(self.design, self.ordering, every_bin=True)
