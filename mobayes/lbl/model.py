"""One ordering of one experiment, tabulated so that toys can be drawn, fitted and marginalised in bulk.

On a fixed grid of parameters ln L is linear in the counts, even with the gamma-distributed normalisations profiled or
marginalised in closed form. So one matrix product gives ln L for many toys at every node.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from scipy.special import xlogy

from mobayes.core.errors import InputError
from mobayes.lbl import kernels
from mobayes.lbl.experiment import Experiment
from mobayes.lbl.parameters import Parameter
from mobayes.lbl.spectra import expected_counts, fastest_oscillation
from mobayes.physics.masses import Array, Ordering

MAX_TABLE = 200_000_000  # numbers in a table or a grid
_PROBES = np.array([(0, 0.1), (0, 0.5), (0, 0.9), (math.pi, 0.3), (math.pi, 0.7), (1.5, 0.5), (-1.5, 0.5)])
_SEARCH_NODES = ((9, 200), (16, 32), (9, 21), (7, 7))  # fewest and most along each parameter


@dataclass(frozen=True)
class Grid:
    nodes: Array  # [node, parameter]
    sizes: Any
    slopes: Array  # [bin + 1, node]: ln L is the counts, followed by a 1, times this

    def scan(self, counts: Any) -> Iterator[tuple[slice, Array, Array]]:
        """For each block of toys: its place, its counts as floats, and ln L at every node."""
        rows = min(max(500_000 // len(self.nodes), 24), 4096)
        for start in range(0, len(counts), rows):
            block = np.asarray(counts[start : start + rows], dtype=float, order="C")
            yield slice(start, start + rows), block, np.column_stack([block, np.ones(len(block))]) @ self.slopes


class Model:
    def __init__(self, rates: kernels.Rates, parameters: Sequence[Parameter], frequency: float) -> None:
        """``frequency`` is the fastest oscillation of any count in |dm32|."""
        self.rates, self.parameters, self._frequency = rates, tuple(parameters), frequency
        self._members = (rates.group[:, None] == np.arange(len(rates.shape))).astype(float)  # [bin, normalisation]

    def expected(self, points: Array) -> Array:
        """Counts at each row of (|dm32|, δ, s23², energy scale)."""
        return kernels.expected(self.rates, np.ascontiguousarray(points, dtype=float))

    def fit(self, counts: Any, abs_dm32: float | None = None) -> Array:
        """For each toy, the global minimum of χ² and then the four parameters there. |dm32| can be held fixed."""
        grid, margin, box = self._search if abs_dm32 is None else self._make_search(abs_dm32)
        out = np.empty((len(counts), 5))
        for place, block, log_l in grid.scan(counts):
            out[place] = kernels.minimise(self.rates, block, log_l, grid.nodes, grid.sizes, margin, box)
            out[place, 0] = np.maximum(out[place, 0] + 2 * self.saturated(block), 0)
        if self.parameters[1].periodic:
            out[:, 2] %= math.tau
        return out

    def marginalise(self, counts: Any) -> Array:
        """For each toy, ln of exp(−χ²/2) averaged over the priors, and roughly the lowest χ² within the priors."""
        grid, log_weight = self._quadrature
        out = np.empty((len(counts), 2))
        for place, block, log_l in grid.scan(counts):
            out[place] = (kernels.log_sums(log_l, log_weight) - self.saturated(block)[:, None]) * (1, -2)
        return out

    def saturated(self, counts: Array) -> Array:
        """ln L of a model that predicts the counts exactly, from which χ² is measured."""
        seen, shape = counts @ self._members, self.rates.shape
        alone = counts @ (self.rates.group < 0)
        return xlogy(counts, counts).sum(axis=-1) - alone - ((seen + shape) * np.log1p(seen / shape)).sum(axis=-1)

    def slopes(self, mean: Array) -> Array:
        """The coefficients [..., bin + 1] of ln L in the counts and a 1, for expected counts [..., bin]."""
        excess = np.log1p(mean @ self._members / self.rates.shape)
        constant = -(mean @ (self.rates.group < 0)) - excess @ self.rates.shape
        return np.concatenate(
            [np.log(np.maximum(mean, 1e-30)) - excess @ self._members.T, constant[..., None]], axis=-1
        )

    def log_likelihood(self, counts: Array, mean: Array) -> Array:
        """ln L of one spectrum, for expected counts [..., bin]. It is ``slopes`` applied without building them."""
        excess = np.log1p(mean @ (self._members / self.rates.shape))
        normalised = excess @ (counts @ self._members + self.rates.shape)
        alone = mean @ (self.rates.group < 0).astype(float)
        log_mean = np.maximum(mean, 1e-30)
        return np.log(log_mean, out=log_mean) @ counts - normalised - alone

    def rules(self, refine: float = 1.0) -> list[tuple[Array, Array]]:
        """Nodes and weights over each parameter's prior, ``refine`` times as dense as toys need."""
        alone = sum(parameter.free for parameter in self.parameters) == 1
        widths = self.widths([(parameter.low, parameter.high) for parameter in self.parameters]) / refine
        fewest = (160,) * 4 if alone else (16, 12, 8, 9)
        self._check_size(math.prod(1 + (p.high - p.low) / w for p, w in zip(self.parameters, widths, strict=True)))
        return [p.rule(width, least) for p, width, least in zip(self.parameters, widths, fewest, strict=True)]

    def widths(self, ranges: Sequence[tuple[float, float]]) -> Array:
        """The narrowest that the likelihood gets along each parameter in the ranges, from the Fisher information."""
        probes = mesh([np.unique(np.linspace(*span, count)) for span, count in zip(ranges, (41, 9, 5, 3), strict=True)])
        mean, widths = self.expected(probes), np.ones(4)
        for index, parameter in enumerate(self.parameters):
            if parameter.free:
                span = parameter.bounds[1] - parameter.bounds[0]
                slope = (self.expected(probes + 1e-6 * span * np.eye(4)[index]) - mean) / (1e-6 * span)
                widths[index] = ((slope**2 / (mean + 1e-6)).sum(axis=1).max() + span**-2) ** -0.5
        return widths

    @cached_property
    def _quadrature(self) -> tuple[Grid, Array]:
        nodes, weights = zip(*self.rules(), strict=True)
        return self._grid(nodes, penalised=False), np.log(mesh(weights)).sum(axis=1)

    @cached_property
    def _search(self) -> tuple[Grid, float, Array]:
        return self._make_search(None)

    def _make_search(self, abs_dm32: float | None) -> tuple[Grid, float, Array]:
        """A grid with a node in every basin of χ², how far below its best ln L a basin could still win, and the box."""
        bounds = [parameter.bounds for parameter in self.parameters]
        widths = self.widths(bounds)
        if abs_dm32 is not None:
            bounds[0] = (abs_dm32, abs_dm32)
        axes, margin, box = [], 1.0, np.vstack([np.transpose(bounds), widths])
        for index, ((low, high), width, parameter) in enumerate(zip(bounds, widths, self.parameters, strict=True)):
            count = int(np.clip((high - low) / (1.5 * width), *_SEARCH_NODES[index]))
            if index == 0:
                count = max(count, math.ceil((high - low) * self._frequency / 0.7))
            elif not self.parameters[3].free:  # one axis fewer leaves room to part close minima in the angles
                count = count * 3 // 2
            if parameter.sd and high > low:  # the penalty keeps the minimum away from the ends
                low, high = parameter.centre - 3 * parameter.sd, parameter.centre + 3 * parameter.sd
            if parameter.periodic:
                box[:2, index] = -np.inf, np.inf
            axes.append(np.unique(np.linspace(low, high, count, endpoint=not parameter.periodic)))
            margin += ((high - low) / (count - 1) / width) ** 2 / 4  # twice what half a step costs
        return self._grid(axes, penalised=True), margin, np.ascontiguousarray(box)

    def _grid(self, axes: Sequence[Array], penalised: bool) -> Grid:
        sizes = np.array([len(axis) for axis in axes])
        self._check_size(sizes.prod())
        nodes = mesh(axes)
        slopes = self.slopes(self.expected(nodes))
        if penalised:
            slopes[:, -1] -= 0.5 * (((nodes - self.rates.pull[0]) * self.rates.pull[1]) ** 2).sum(axis=1)
        return Grid(nodes, sizes, np.ascontiguousarray(slopes.T))

    def _check_size(self, nodes: float) -> None:
        if nodes * max(len(self.rates.group), 24) > MAX_TABLE:
            raise InputError(
                f"The experiment is so precise that its priors need {nodes:.2g} grid points, over the limit of "
                f"{MAX_TABLE:,} points times bins. Use fewer bins, or narrow the priors to what other data allow."
            )


def mesh(axes: Sequence[Array]) -> Array:
    """Every combination of the axes' values, as rows."""
    return np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, len(axes))


def table_axis(low: float, high: float, step: float) -> Array:
    """Even nodes for cubic interpolation, with one spare at each end; or the one value of a fixed parameter."""
    return low + step * np.arange(-1, math.ceil((high - low) / step) + 2) if high > low else np.array([low])


def tabulate(
    experiment: Experiment, ordering: Ordering, abs_dm32: Array, scales: Array, dm21: float | None = None
) -> Array:
    """Counts as [|dm32|, energy scale, basis function, bin]; with one function if δ and s23² are fixed."""
    _, delta, s23sq, _ = experiment.parameters(ordering)
    if abs_dm32.size * scales.size * len(_PROBES) * len(experiment.bins()) > MAX_TABLE:
        raise InputError("The experiment is too large to tabulate. Use fewer bins, or a narrower `fit_range`.")
    if not (delta.free or s23sq.free):
        return expected_counts(experiment, ordering, abs_dm32, np.array([[delta.low, s23sq.low]]), scales, dm21)
    to_basis = np.linalg.inv([kernels.angle_basis(*probe) for probe in _PROBES])
    return to_basis @ expected_counts(experiment, ordering, abs_dm32, _PROBES, scales, dm21)


@lru_cache(maxsize=8)
def get_model(experiment: Experiment, ordering: Ordering) -> Model:
    parameters, frequency = experiment.parameters(ordering), fastest_oscillation(experiment)
    splitting, scale = parameters[0], parameters[3]
    steps = 0.02 / frequency, 0.005  # for relative errors near 1e-8 and 1e-6
    splittings, scales = table_axis(*splitting.bounds, steps[0]), table_axis(scale.low, scale.high, steps[1])
    group_of = {name.casefold(): g for g, each in enumerate(experiment.normalisations) for name in each.channels}
    rates = kernels.Rates(
        np.ascontiguousarray(tabulate(experiment, ordering, splittings, scales)),
        np.array([splittings[0], steps[0], scales[0], steps[1]]),
        np.array([group_of.get(name.casefold(), -1) for name, _, _ in experiment.bins()]),
        np.array([each.sd**-2 for each in experiment.normalisations]),
        np.array([[p.centre for p in parameters], [1 / p.sd if p.sd else 0.0 for p in parameters]]),
    )
    return Model(rates, parameters, frequency)
