"""The global minimum of χ² from a table: descents from the peaks of a grid, and from the twins of the best one."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np

from mobayes.experiments.derivatives import Quadratic
from mobayes.experiments.parameter_priors import ParameterPrior
from mobayes.experiments.parameters import DELTA, DM32, S23SQ, Indices, Mask
from mobayes.globalfit.minimiser import Best, Box, lowest_of_each, minimise
from mobayes.globalfit.shortcut.count_table import ByAxis, CountTable, Expansion
from mobayes.globalfit.shortcut.grid import LikelihoodGrid
from mobayes.globalfit.shortcut.poisson import Poisson
from mobayes.physics.angle_basis import MAXIMAL_MIXING, wrapped
from mobayes.physics.masses import Array

_TOLERANCE = 1e-5  # in χ², before a last step that leaves about 1e-7
_SEARCH_NODES = ByAxis(dm32=(9, 200), delta=(16, 32), s23sq=(9, 21), energy_scale=(7, 7))  # fewest and most
_TWIN_DELTA = 1.0  # radians
_MOST_STARTS = 24  # of one toy
_MOST_TWINS = 3  # rounds of them
_ANOTHER_MINIMUM = 1e-5  # a smaller fall in χ² is the same minimum again


def search_axes(priors: ByAxis[ParameterPrior], widths: Array, frequency: float) -> list[Array]:
    """The axes of a grid with a node in every basin of χ². ``frequency`` is that of the fastest count in |dm32|."""
    axes = []
    for axis, (prior, width) in enumerate(zip(priors, widths, strict=True)):
        low, high = prior.bounds
        count = int(np.clip((high - low) / (1.5 * width), *_SEARCH_NODES[axis]))
        if axis == DM32:
            count = max(count, math.ceil((high - low) * frequency / 0.7))
        elif not priors.energy_scale.free:  # one axis fewer leaves room to part close minima in the angles
            count = count * 3 // 2
        if prior.sd and high > low:  # the penalty keeps the minimum away from the ends
            low, high = prior.centre - 3 * prior.sd, prior.centre + 3 * prior.sd
        if prior.periodic:  # so that each sign of cos δ has one run of nodes
            low, high = math.pi * (1 / count - 0.5), math.pi * (1.5 - 1 / count)
        axes.append(np.unique(np.linspace(low, high, count)))
    return axes


class TableSearch:
    """Minimises −2 ln L plus the penalties, which is χ² up to a function of the counts.

    Args:
        table, poisson: The expected counts, and their likelihood.
        priors: Whose bounds are those of the fit.
        widths: The narrowest that the likelihood gets along each axis.
        axes: From :func:`search_axes`.
    """

    def __init__(
        self, table: CountTable, poisson: Poisson, priors: ByAxis[ParameterPrior], widths: Array, axes: Sequence[Array]
    ) -> None:
        self._table, self._poisson = table, poisson
        self._centre = np.array([each.centre for each in priors])
        self._inverse_variance = np.array([each.sd**-2 if each.sd else 0.0 for each in priors])
        self._low, self._high = np.array([(-np.inf, np.inf) if each.periodic else each.bounds for each in priors]).T
        self._free = free = np.flatnonzero(self._high > self._low)
        self._box = Box(self._low[free], self._high[free], 2 * widths[free])
        dm32, delta, s23sq, scale = axes
        self._grids = [
            LikelihoodGrid(table, poisson, (dm32, half, octant, scale))
            for half in _runs(delta, np.cos(delta) > 0)
            for octant in _runs(s23sq, s23sq > MAXIMAL_MIXING)
        ]
        self._losses = (np.array([np.ptp(nodes[:2]) for nodes in axes]) / widths) ** 2 / 4  # twice half a step's

    def best_fits(self, counts: Array) -> Best:
        """χ² and the point of each of counts [toy, bin].

        δ and π − δ, like the two octants, make twin minima that can lie too close for a grid to part. So descents also
        start from the twins of the best point, and from those of any better one that they find.
        """
        nothing = Best(np.full(len(counts), np.inf), np.full((len(counts), len(self._free)), np.nan))
        best = self._descend(counts, *self.starts(counts), known=nothing)
        trying = np.arange(len(counts))
        for _ in range(_MOST_TWINS):
            toys, twins = self._twins(trying, best.points[trying])
            if not len(toys):
                break
            found = self._descend(counts, toys, twins, Best(best.value, best.points[:, self._free]))
            fall = best.value[trying] - found.value
            is_lower = fall > 0
            best.value[trying[is_lower]], best.points[trying[is_lower]] = found.value[is_lower], found.points[is_lower]
            trying = trying[fall > _ANOTHER_MINIMUM]
        return Best(np.maximum(best.value + 2 * self._poisson.saturated(counts), 0), best.points)

    def starts(self, counts: Array) -> tuple[Indices, Array]:
        """The toys and points [start, axis] of the highest peaks."""
        found = []
        for grid in self._grids:
            by_axis = zip(self._inverse_variance, grid.axes, self._centre, strict=True)
            penalties = ByAxis(*(weight * (nodes - centre) ** 2 / 2 for weight, nodes, centre in by_axis))
            found.append(grid.peaks(counts, penalties, self._losses))
        toy, points, height = map(np.concatenate, zip(*found, strict=True))
        order = np.lexsort((-height, toy))
        highest = np.searchsorted(toy[order], toy[order])  # the place in ``order`` of each toy's highest
        is_high = height[order] >= height[order][highest] - (1 + self._losses.sum())
        kept = order[is_high & (np.arange(len(toy)) - highest < _MOST_STARTS)]
        return toy[kept], points[kept]

    def expand(self, counts: Array, toy: Indices, descents: Indices, free_values: Array) -> Quadratic:
        """The function and its derivatives by the free parameters, for the toy of each descent."""
        free, size, toy = self._free.tolist(), len(descents), toy[descents]
        points = np.tile(self._low, (size, 1))
        points[:, free] = free_values
        batches, parts = self._table.batches(points), []
        for batch in batches:
            seen, around = counts[toy[batch]].T.copy(), Expansion(self._table, points[batch], with_derivatives=True)
            mean, jacobian = around.derivative(), np.reshape([around.derivative(i) for i in free], (-1, *seen.shape))
            by_count, if_linear = self._poisson.derivatives(seen, mean, jacobian)
            gradient = np.einsum("ibn,bn->in", jacobian, by_count)
            hessian = if_linear + around.curvature(by_count, free)
            parts.append((-self._poisson.log_likelihood(seen.T, mean.T), gradient, hessian))
        place = np.empty(size, dtype=int)
        place[np.concatenate(batches)] = np.arange(size)
        found = Quadratic._make(
            2 * np.concatenate(each, axis=-1).take(place, axis=-1).T for each in zip(*parts, strict=True)
        )
        if self._inverse_variance.any():
            found.value[:] += self._penalty(points)
            found.gradient[:] += (2 * self._inverse_variance * (points - self._centre))[:, free]
            found.hessian[:] += np.diag(2 * self._inverse_variance[free])
        return found

    def _penalty(self, points: Array) -> Array:
        return (points - self._centre) ** 2 @ self._inverse_variance

    def _descend(self, counts: Array, toy: Indices, starts: Array, known: Best) -> Best:
        """The lowest end of each of those toys."""
        expand = partial(self.expand, counts, toy)
        values, ends = minimise(expand, starts[:, self._free], toy, self._box, _TOLERANCE, known=known).polished()
        winners = lowest_of_each(toy, values)
        points = starts[winners]
        points[:, self._free] = ends[winners]
        return Best(values[winners], points)

    def _twins(self, toys: Indices, points: Array) -> tuple[Indices, Array]:
        """In the other octant, and at π − δ. If that is close, they lie on both sides of δ instead."""
        delta, to_mirror = points[:, DELTA], wrapped(math.pi - 2 * points[:, DELTA])
        is_close, every = np.abs(to_mirror) < _TWIN_DELTA, np.ones(len(toys), dtype=bool)
        changes = (
            (DELTA, every, delta + np.where(is_close, _TWIN_DELTA, to_mirror)),
            (DELTA, is_close, delta - _TWIN_DELTA),
            (S23SQ, every, 2 * MAXIMAL_MIXING - points[:, S23SQ]),
        )
        owners, twins = [toys[:0]], [points[:0]]
        for axis, chosen, values in changes:
            if axis in self._free:
                owners.append(toys[chosen])
                twins.append(points[chosen])
                twins[-1][:, axis] = np.clip(values[chosen], self._low[axis], self._high[axis])
        return np.concatenate(owners), np.concatenate(twins)


def _runs(nodes: Array, side: Mask) -> list[Array]:
    """The nodes, cut wherever they change sides."""
    return np.split(nodes, np.flatnonzero(np.diff(side)) + 1)
