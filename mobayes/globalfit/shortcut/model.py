"""One ordering of one experiment, tabulated so that toys can be drawn, fitted and marginalised in bulk.

On a fixed grid of parameters ln L is linear in the counts, even with the gamma-distributed normalisations profiled or
marginalised in closed form. So one matrix product gives ln L for many toys at every node.
"""

import math
from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import Any, NamedTuple, Protocol

import numpy as np

from mobayes.core.errors import InputError
from mobayes.experiments.loading import AnyExperiment, Experiment
from mobayes.experiments.parameters import DELTA, DM32, NAMES, PROBES, ByParameter, Parameter, Rule
from mobayes.globalfit.shortcut.best_fit import Box, Search
from mobayes.globalfit.shortcut.blocks import by_blocks
from mobayes.globalfit.shortcut.count_table import Axis, Table, angle_basis
from mobayes.globalfit.shortcut.grid import Grid
from mobayes.globalfit.shortcut.poisson import Poisson
from mobayes.lbl.spectra import expected_counts, fastest_oscillation, probabilities_per_splitting
from mobayes.physics.masses import ORDERINGS, Array, Ordering

MAX_TABLE = 200_000_000  # numbers in a table or a grid
_QUICK_TABLE = 5_000_000  # probabilities in a table, or nodes times bins in a grid, that take about a second
_LARGEST_TABLE = 20_000_000  # numbers; with the next two, it keeps the models in use within 2 GB
_LARGEST_GRID = 50_000_000  # of Model.grid_size
_LARGEST_KEPT_GRID = 6_000_000
_GRID_NUMBERS_AT_ONCE = 200_000
_SPECTRA_PER_SECOND = 20  # that the general model fits and averages, roughly
_DM32_STEP = 0.02  # radians of the fastest oscillation between a table's nodes, for a relative error near 1e-8
_SCALE_STEP = 0.005  # likewise, for 1e-6
_SEARCH_NODES = ByParameter(dm32=(9, 200), delta=(16, 32), s23sq=(9, 21), energy_scale=(7, 7))  # fewest and most
_FEWEST_RULE_NODES = ByParameter(dm32=16, delta=12, s23sq=8, energy_scale=9)
_FEWEST_NODES_ALONE = 160  # of a rule, if only one parameter is free


class Minimum(NamedTuple):
    """The best fit to each toy."""

    chi2: Array  # [toy]
    point: Array  # [toy, parameter]


class Average(NamedTuple):
    """Each toy's likelihood over the priors."""

    log_l: Array  # ln of the mean of exp(−χ²/2)
    lowest_chi2: Array  # roughly, within the priors
    error: Array  # the standard error of ``log_l``; zero for a quadrature rule


class AnyModel(Protocol):
    """One ordering of one experiment, as fits, toys and studies use it. A point starts with |dm32|, δ and s23²."""

    @property
    def names(self) -> Sequence[str]:
        """Of the entries of a point."""

    @property
    def parameters(self) -> Sequence[Parameter]: ...

    @property
    def true_point(self) -> Array: ...

    def expected(self, points: Array) -> Array:
        """Counts [point, bin]."""

    def fit(self, counts: Any, abs_dm32: float | None = None) -> Minimum:
        """The global minimum of χ² for counts [toy, bin]."""

    def marginalise(self, counts: Any) -> Average:
        """The likelihood of counts [toy, bin], averaged over the priors."""


class _Fitter(NamedTuple):
    grid: Grid  # with a node in every basin of χ²
    margin: float  # how far below the grid's best ln L a basin could still win
    search: Search


class Model:
    """Expected counts, fits and averages over the priors. ``frequency`` is that of the fastest count in |dm32|."""

    names = NAMES

    def __init__(self, table: Table, poisson: Poisson, parameters: ByParameter[Parameter], frequency: float) -> None:
        self.table, self.poisson, self.parameters, self._frequency = table, poisson, parameters, frequency
        self.true_point = np.array([each.true for each in parameters])

    def expected(self, points: Array) -> Array:
        """Counts at each row of (|dm32|, δ, s23², energy scale)."""
        return self.table.expected(np.asarray(points, dtype=float))

    def fit(self, counts: Any, abs_dm32: float | None = None) -> Minimum:
        """The global minimum of χ² for counts [toy, bin]. |dm32| can be held fixed."""
        if abs_dm32 is None and self._keeps_grids:
            grid, margin, search = self._fitter
        else:
            grid, margin, search = self._make_fitter(abs_dm32)

        def fit_block(block: Array) -> tuple[Array, Array]:
            best = search.minimise(block, *grid.peaks(block, margin))
            return np.maximum(best.cost + 2 * self.poisson.saturated(block), 0), best.points.T

        chi2, point = by_blocks(fit_block, counts)
        if self.parameters.delta.periodic:
            point[:, DELTA] %= math.tau
        return Minimum(chi2, point)

    def marginalise(self, counts: Any) -> Average:
        """The likelihood of counts [toy, bin], averaged over the priors."""
        grid, weights = self._quadrature if self._keeps_grids else self._make_quadrature()

        def average_block(block: Array) -> tuple[Array, Array]:
            log_sum, highest = grid.log_sums(block, weights)
            saturated = self.poisson.saturated(block)
            return log_sum - saturated, -2 * (highest - saturated)

        log_l, lowest_chi2 = by_blocks(average_block, counts)
        return Average(log_l, lowest_chi2, np.zeros(len(counts)))

    def normalisations(self, counts: Array, points: Array) -> Array:
        """The best factor less 1, as [toy, normalisation], for counts [toy, bin] at points [toy, parameter]."""
        return self.poisson.normalisations(counts, self.expected(points))

    def rules(self, widths: Array | None = None) -> ByParameter[Rule]:
        """A rule over each parameter's prior, for peaks of these ``widths``: by default the model's own."""
        if widths is None:
            widths = self.prior_widths()
        self._check_size(self._rule_nodes(widths))
        alone = sum(parameter.free for parameter in self.parameters) == 1
        return ByParameter._make(
            parameter.rule(width, _FEWEST_NODES_ALONE if alone else fewest)
            for parameter, width, fewest in zip(self.parameters, widths, _FEWEST_RULE_NODES, strict=True)
        )

    def _rule_nodes(self, widths: Array) -> float:
        return math.prod(1 + (p.high - p.low) / w for p, w in zip(self.parameters, widths, strict=True))

    @cached_property
    def grid_size(self) -> float:
        """The numbers in the grid of the average, or half of those in the fit's cheaper grid if that is more."""
        bins = max(self.table.bins, 24)
        if (rough := self._rule_nodes(self.prior_widths()) * bins) > MAX_TABLE:
            return rough
        axes, _, _ = self._search_axes(None)
        return bins * max(math.prod(len(rule.nodes) for rule in self.rules()), math.prod(map(len, axes)) / 2)

    def prior_widths(self) -> Array:
        """The narrowest that the likelihood gets along each parameter, within the priors."""
        return self.widths([(parameter.low, parameter.high) for parameter in self.parameters])

    def widths(self, ranges: Sequence[tuple[float, float]]) -> Array:
        """The narrowest that the likelihood gets along each parameter in the ranges, from the Fisher information."""
        probes = [np.unique(np.linspace(*span, count)) for span, count in zip(ranges, (41, 9, 5, 3), strict=True)]
        mean, widths = self.table.on_grid(probes), np.ones(4)
        for index, parameter in enumerate(self.parameters):
            if parameter.free:
                span = parameter.bounds[1] - parameter.bounds[0]
                moved = [axis + 1e-6 * span * (place == index) for place, axis in enumerate(probes)]
                slope = (self.table.on_grid(moved) - mean) / (1e-6 * span)
                widths[index] = ((slope**2 / (mean + 1e-6)).sum(axis=-1).max() + span**-2) ** -0.5
        return widths

    @property
    def _keeps_grids(self) -> bool:
        """A large grid is built for each call, which has enough toys to repay that. So only one is held at a time."""
        return self.grid_size <= _LARGEST_KEPT_GRID

    @cached_property
    def _quadrature(self) -> tuple[Grid, Array]:
        return self._make_quadrature()

    def _make_quadrature(self) -> tuple[Grid, Array]:
        nodes, weights = zip(*self.rules(), strict=True)
        return self._grid(nodes), mesh(weights).prod(axis=1)

    @cached_property
    def _fitter(self) -> _Fitter:
        return self._make_fitter(None)

    def _make_fitter(self, abs_dm32: float | None) -> _Fitter:
        axes, margin, box = self._search_axes(abs_dm32)
        grid, search = self._grid(axes), Search(self.table, self.poisson, self.parameters, box)
        grid.slopes[-1] -= search.penalty(grid.nodes.T) / 2
        return _Fitter(grid, margin, search)

    def _search_axes(self, abs_dm32: float | None) -> tuple[list[Array], float, Box]:
        bounds = [parameter.bounds for parameter in self.parameters]
        widths = self.widths(bounds)
        if abs_dm32 is not None:
            bounds[DM32] = (abs_dm32, abs_dm32)
        lows, highs = np.array(bounds, dtype=float).T.copy()
        axes, margin, box = [], 1.0, Box(lows, highs, widths)
        for index, ((low, high), width, parameter) in enumerate(zip(bounds, widths, self.parameters, strict=True)):
            count = int(np.clip((high - low) / (1.5 * width), *_SEARCH_NODES[index]))
            if index == DM32:
                count = max(count, math.ceil((high - low) * self._frequency / 0.7))
            elif not self.parameters.energy_scale.free:  # one axis fewer leaves room to part close minima in the angles
                count = count * 3 // 2
            if parameter.sd and high > low:  # the penalty keeps the minimum away from the ends
                low, high = parameter.centre - 3 * parameter.sd, parameter.centre + 3 * parameter.sd
            if parameter.periodic:
                box.low[index], box.high[index] = -np.inf, np.inf
            axes.append(np.unique(np.linspace(low, high, count, endpoint=not parameter.periodic)))
            margin += ((high - low) / (count - 1) / width) ** 2 / 4  # twice what half a step costs
        return axes, margin, box

    def _grid(self, axes: Sequence[Array]) -> Grid:
        sizes = np.array([len(axis) for axis in axes])
        self._check_size(sizes.prod())
        bins, slab = self.table.bins, sizes[1:].prod()  # a slab is the nodes of one |dm32|
        slopes, step = np.empty((bins + 1, sizes.prod())), _GRID_NUMBERS_AT_ONCE // (slab * bins) + 1
        for start in range(0, sizes[DM32], step):
            mean = self.table.on_grid([axes[DM32][start : start + step], *axes[1:]])
            slopes[:, start * slab : (start + step) * slab] = self.poisson.slopes(mean.reshape(-1, bins))
        return Grid(mesh(axes), sizes, slopes)

    def _check_size(self, nodes: float) -> None:
        if nodes * max(self.table.bins, 24) > MAX_TABLE:
            raise InputError(
                f"The experiment is so precise that its priors need {nodes:.2g} grid points, over the limit of "
                f"{MAX_TABLE:,} points times bins. Use fewer bins, or narrow the priors to what other data allow."
            )


def mesh(axes: Sequence[Array]) -> Array:
    """Every combination of the axes' values, as rows."""
    return np.stack(np.meshgrid(*axes, indexing="ij", copy=False), axis=-1).reshape(-1, len(axes))


def table_axis(low: float, high: float, step: float) -> Array:
    """Even nodes for cubic interpolation, with one spare at each end; or the one value of a fixed parameter."""
    return low + step * np.arange(-1, math.ceil((high - low) / step) + 2) if high > low else np.array([low])


def tabulate(
    experiment: Experiment, ordering: Ordering, abs_dm32: Array, scales: Array, dm21: float | None = None
) -> Array:
    """Counts as [|dm32|, energy scale, basis function, bin]; with one function if δ and s23² are fixed."""
    parameters = experiment.parameters(ordering)
    delta, s23sq = parameters.delta, parameters.s23sq
    if abs_dm32.size * scales.size * len(PROBES) * len(experiment.bins()) > MAX_TABLE:
        raise InputError("The experiment is too large to tabulate. Use fewer bins, or a narrower `fit_range`.")
    if not (delta.free or s23sq.free):
        return expected_counts(experiment, ordering, abs_dm32, np.array([[delta.low, s23sq.low]]), scales, dm21)
    to_basis = np.linalg.inv(angle_basis(PROBES))
    return to_basis @ expected_counts(experiment, ordering, abs_dm32, PROBES, scales, dm21)


def get_model(experiment: AnyExperiment, ordering: Ordering, spectra: int = 1) -> AnyModel:
    """The model of one ordering: the tabulated one where it applies and is the faster for that many ``spectra``."""
    if isinstance(experiment, Experiment) and table_is_faster(experiment, spectra):
        return tabulated_model(experiment, ordering)
    return general_model(experiment, ordering)


@lru_cache(maxsize=8)
def general_model(experiment: AnyExperiment, ordering: Ordering) -> AnyModel:
    from mobayes.globalfit.fit import GeneralModel  # which uses this module's results

    return GeneralModel(experiment.design(), ordering)


def table_is_faster(experiment: Experiment, spectra: int = 1) -> bool:
    """A table takes long to build for a fast oscillation or a precise experiment, but then fits far more quickly."""
    if not experiment.fits_a_table():
        return False
    budget = min(_QUICK_TABLE * (1 + spectra / _SPECTRA_PER_SECOND), MAX_TABLE / 2)
    if max(_table_size(experiment, each) for each in ORDERINGS) > budget:
        return False
    return all(tabulated_model(experiment, each).grid_size <= min(budget, _LARGEST_GRID) for each in ORDERINGS)


@lru_cache(maxsize=8)
def _table_size(experiment: Experiment, ordering: Ordering) -> float:
    """The probabilities that the table needs, or the numbers that it holds if those are more; inf if too many."""
    parameters, bins = experiment.parameters(ordering), len(experiment.bins())
    splittings, scales = _table_axes(experiment, ordering)
    pairs = len(PROBES) if parameters.delta.free or parameters.s23sq.free else 1
    numbers = splittings.size * scales.size * len(PROBES) * bins
    if numbers > _LARGEST_TABLE:
        return math.inf
    try:
        return max(numbers, splittings.size * probabilities_per_splitting(experiment, pairs, scales, splittings.max()))
    except InputError:  # too many bins at all the table's energy scales; a design needs them at one only
        return math.inf


def _table_axes(experiment: Experiment, ordering: Ordering) -> tuple[Array, Array]:
    dm32, _, _, scale = experiment.parameters(ordering)
    dm32_step = _DM32_STEP / fastest_oscillation(experiment)
    return table_axis(*dm32.bounds, dm32_step), table_axis(scale.low, scale.high, _SCALE_STEP)


@lru_cache(maxsize=4)
def tabulated_model(experiment: Experiment, ordering: Ordering) -> Model:
    """The model of one ordering, which is tabulated once."""
    parameters, frequency = experiment.parameters(ordering), fastest_oscillation(experiment)
    splittings, scales = _table_axes(experiment, ordering)
    names = [channel.name for channel in experiment.channels]
    group_of = {name: g for g, each in enumerate(experiment.normalisations) for name in names if each.scales(name)}
    table = Table(
        values=np.ascontiguousarray(tabulate(experiment, ordering, splittings, scales)),
        dm32=Axis(splittings[0], _DM32_STEP / frequency, len(splittings)),
        scale=Axis(scales[0], _SCALE_STEP, len(scales)),
    )
    poisson = Poisson(
        group=np.array([group_of.get(name, -1) for name, _, _ in experiment.bins()]),
        shape=np.array([each.sd**-2 for each in experiment.normalisations]),
    )
    return Model(table, poisson, parameters, frequency)
