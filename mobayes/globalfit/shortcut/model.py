"""One ordering of a plain experiment, tabulated so that toys can be drawn, fitted and averaged in bulk.

On a fixed grid of parameters ln L is linear in the counts, even with the gamma-distributed normalisations profiled or
marginalised in closed form. So one matrix product gives ln L for many toys at every node.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from mobayes.core.errors import InputError
from mobayes.experiments.parameter_priors import ParameterPrior
from mobayes.experiments.parameters import ByParameter
from mobayes.experiments.rates.design import FIRST_PULL, Design
from mobayes.experiments.spectra import Spectra
from mobayes.globalfit.mean_likelihood import MeanLikelihood
from mobayes.globalfit.minimiser import Best
from mobayes.globalfit.shortcut.best_fit import TableSearch, search_axes
from mobayes.globalfit.shortcut.blocks import by_blocks
from mobayes.globalfit.shortcut.count_table import ENERGY_SCALE, ByAxis, CountTable, EvenNodes
from mobayes.globalfit.shortcut.grid import LikelihoodGrid
from mobayes.globalfit.shortcut.poisson import Poisson
from mobayes.globalfit.shortcut.rules import PriorRule, prior_rule
from mobayes.globalfit.shortcut.tabulation import Tabulation
from mobayes.physics.angle_basis import PROBE_ANGLES
from mobayes.physics.masses import Array, Ordering, Range
from mobayes.physics.oscillation import PHASE

MAX_NUMBERS = 200_000_000  # in a table or a grid
_QUICK_TABLE = 5_000_000  # probabilities in a table, or nodes times bins in a grid, that take about a second
_LARGEST_TABLE = 8_000_000  # numbers; with the next two, it keeps the models in use within 2 GB
_LARGEST_GRID = 50_000_000
_LARGEST_KEPT_GRID = 6_000_000
_TOYS_PER_SECOND = 20  # that are fitted and averaged without a table, roughly
_DM32_STEP = 0.04  # radians of the fastest oscillation between a table's nodes, for a relative error near 1e-8
_SCALE_STEP = 0.0065  # likewise, for 1e-6
_FEWEST_RULE_NODES = ByAxis(dm32=16, delta=12, s23sq=8, energy_scale=9)
_FEWEST_NODES_ALONE = 160  # of a rule, if only one parameter is free


def tabulated_model(
    spectra: Spectra, priors: ByParameter[ParameterPrior], ordering: Ordering
) -> "TabulatedModel | None":
    """The model, if a table can hold those spectra under those priors. Its table is built when it is first needed."""
    if not spectra.experiment.is_plain() or priors.theta12.free or priors.theta13.free or priors.dm21.free:
        return None
    return _model(spectra.design, priors, ordering)


@lru_cache(maxsize=4)
def _model(design: Design, priors: ByParameter[ParameterPrior], ordering: Ordering) -> "TabulatedModel":
    return TabulatedModel(design, priors, ordering)


class TabulatedModel:
    """Its methods take and give whole points, as every fit does. The table has only the four ``axes``."""

    def __init__(self, design: Design, priors: ByParameter[ParameterPrior], ordering: Ordering) -> None:
        if "delta" not in design.depends_on():
            priors = priors._replace(
                delta=ParameterPrior.fixed(priors.delta.true), s23sq=ParameterPrior.fixed(priors.s23sq.true)
            )
        self.design, self.priors, self.ordering = design, priors, ordering
        self._has_scale = any(beam.scale for beam in design.beams)  # which is then the first pull
        scale = ParameterPrior.normal(0.0, design.pulls[0].sd if self._has_scale else 0.0)
        self.axes = ByAxis(priors.dm32, priors.delta, priors.s23sq, scale)
        self.poisson = Poisson.of(design)
        lowest_energy = min(sample.edges[0] for sample in design.samples)
        self.frequency = 2 * PHASE * design.beams[0].lengths[0] / lowest_energy  # of the fastest count, in eV⁻²
        self._dm32 = EvenNodes.spanning(*priors.dm32.bounds, _DM32_STEP / self.frequency)
        self._scale = EvenNodes.spanning(scale.low, scale.high, _SCALE_STEP)

    def is_worth_building(self, toys: int) -> bool:
        """A table takes long to build for a fast oscillation or a precise experiment, but then fits far faster."""
        budget = min(_QUICK_TABLE * (1 + toys / _TOYS_PER_SECOND), MAX_NUMBERS / 2)
        return self._table_cost <= budget and self.grid_size <= min(budget, _LARGEST_GRID)

    def expected(self, points: Array) -> Array:
        """Counts [point, bin]."""
        on_axes = np.zeros((len(points), len(self.axes)))
        on_axes[:, :ENERGY_SCALE] = points[:, :ENERGY_SCALE]
        if self._has_scale:
            on_axes[:, ENERGY_SCALE] = points[:, FIRST_PULL]
        counts = self.table.expected(on_axes)
        if len(self.poisson.shape):
            counts *= self.poisson.factors(points[:, FIRST_PULL + self._has_scale :])
        return counts

    def best_fits(self, counts: Any, abs_dm32: float | None = None) -> Best:
        """The global minimum of χ² for counts [toy, bin], at one |dm32| if that is given."""
        search = self._search if abs_dm32 is None and self._keeps_grids else self._make_search(abs_dm32)
        fixed = np.zeros(FIRST_PULL + len(self.design.pulls))
        fixed[:FIRST_PULL] = [*(prior.true for prior in self.priors), 1.0]

        def fit_block(block: Array) -> tuple[Array, Array]:
            chi2, on_axes = search.best_fits(block)
            points = np.tile(fixed, (len(block), 1))
            points[:, :ENERGY_SCALE] = on_axes[:, :ENERGY_SCALE]
            if self._has_scale:
                points[:, FIRST_PULL] = on_axes[:, ENERGY_SCALE]
            if len(self.poisson.shape):
                changes = self.poisson.normalisations(block, self.table.expected(on_axes))
                points[:, FIRST_PULL + self._has_scale :] = changes
            return chi2, points

        return Best(*by_blocks(fit_block, counts))

    def mean_likelihood(self, counts: Any) -> MeanLikelihood:
        """The likelihood of counts [toy, bin], averaged over the priors."""
        grid, weights = self._quadrature if self._keeps_grids else self._make_quadrature()

        def average_block(block: Array) -> tuple[Array, Array]:
            log_sum, highest = grid.log_sums(block, weights)
            saturated = self.poisson.saturated(block)
            return log_sum - saturated + self.poisson.log_occam_factor(block), -2 * (highest - saturated)

        ln_z, lowest_chi2 = by_blocks(average_block, counts)
        return MeanLikelihood(ln_z, np.zeros(len(counts)), lowest_chi2)

    def tabulation(self, scales: Array, largest_dm32: float) -> Tabulation:
        return Tabulation(self.design, self.priors, self.ordering, scales, largest_dm32)

    @cached_property
    def table(self) -> CountTable:
        if self._table_numbers > MAX_NUMBERS:
            raise InputError("The experiment is too large to tabulate. Use fewer bins, or a narrower `fit_range`.")
        values = self._tabulation.counts(self._dm32.nodes, self.priors.dm21.true)
        return CountTable(np.ascontiguousarray(values), self._dm32, self._scale)

    def rules(self, widths: Array) -> ByAxis[PriorRule]:
        """A rule over the prior of each axis, for peaks of these ``widths``."""
        if self._rough_grid_size(widths) > MAX_NUMBERS:
            raise InputError("The experiment is too precise for a grid over its priors.")
        alone = sum(prior.free for prior in self.axes) == 1
        return ByAxis._make(
            prior_rule(prior, width, _FEWEST_NODES_ALONE if alone else fewest)
            for prior, width, fewest in zip(self.axes, widths, _FEWEST_RULE_NODES, strict=True)
        )

    @cached_property
    def prior_widths(self) -> Array:
        """The widths that the rules must resolve: the narrowest that the likelihood gets within the priors.

        Gauss's nodes crowd towards the ends of a flat prior, so a peak there counts as wider than it is.
        """
        return self._widths([(prior.low, prior.high) for prior in self.axes], for_rules=True)

    @cached_property
    def grid_size(self) -> float:
        """The numbers in the grid of the average, or half of those in the fit's cheaper grid if that is more."""
        if (rough := self._rough_grid_size(self.prior_widths)) > MAX_NUMBERS:
            return rough
        of_average = math.prod(len(rule.nodes) for rule in self.rules(self.prior_widths))
        of_fit = math.prod(map(len, search_axes(self.axes, self._fit_widths, self.frequency)))
        return max(self.design.bins, 24) * max(of_average, of_fit / 2)

    @cached_property
    def _tabulation(self) -> Tabulation:
        return self.tabulation(self._scale.nodes, self._dm32.nodes[-1])

    @property
    def _table_numbers(self) -> int:
        return self._dm32.size * self._scale.size * len(PROBE_ANGLES) * self.design.bins

    @cached_property
    def _table_cost(self) -> float:
        """The probabilities that the table needs, or the numbers that it holds if those are more; inf if too many."""
        if self._table_numbers > _LARGEST_TABLE:
            return math.inf
        return max(self._table_numbers, self._dm32.size * self._tabulation.probabilities_per_splitting())

    def _rough_grid_size(self, widths: Array) -> float:
        nodes = math.prod(1 + (prior.high - prior.low) / width for prior, width in zip(self.axes, widths, strict=True))
        return nodes * max(self.design.bins, 24)

    @cached_property
    def _fit_widths(self) -> Array:
        return self._widths([prior.bounds for prior in self.axes])

    def _widths(self, ranges: Sequence[Range], for_rules: bool = False) -> Array:
        """1/√I along each axis, where I = Σ (∂m)²/m is the largest Fisher information within the ranges."""
        probes = [np.unique(np.linspace(*span, count)) for span, count in zip(ranges, (41, 9, 7, 3), strict=True)]
        mean, widths = self.table.on_grid(probes), np.ones(4)
        for axis, prior in enumerate(self.axes):
            if prior.free:
                span = prior.bounds[1] - prior.bounds[0]
                moved = [values + 1e-6 * span * (place == axis) for place, values in enumerate(probes)]
                slope = (self.table.on_grid(moved) - mean) / (1e-6 * span)
                information = np.moveaxis((slope**2 / (mean + 1e-6)).sum(axis=-1), axis, -1).max(axis=(0, 1, 2))
                if for_rules and prior.is_flat and not prior.periodic:
                    information *= np.maximum(1 - np.linspace(-1, 1, len(information)) ** 2, 0.25)
                widths[axis] = (information.max() + span**-2) ** -0.5
        return widths

    @property
    def _keeps_grids(self) -> bool:
        """A large grid is built for each call, which has enough toys to repay that. So only one exists at a time."""
        return self.grid_size <= _LARGEST_KEPT_GRID

    @cached_property
    def _quadrature(self) -> tuple[LikelihoodGrid, ByAxis[Array]]:
        return self._make_quadrature()

    def _make_quadrature(self) -> tuple[LikelihoodGrid, ByAxis[Array]]:
        nodes, weights = zip(*self.rules(self.prior_widths), strict=True)
        return LikelihoodGrid(self.table, self.poisson, nodes), ByAxis(*weights)

    @cached_property
    def _search(self) -> TableSearch:
        return self._make_search(None)

    def _make_search(self, abs_dm32: float | None) -> TableSearch:
        priors = self.axes
        if abs_dm32 is not None:
            priors = priors._replace(dm32=replace(priors.dm32, fit_range=(abs_dm32, abs_dm32)))
        axes = search_axes(priors, self._fit_widths, self.frequency)
        return TableSearch(self.table, self.poisson, priors, self._fit_widths, axes)
