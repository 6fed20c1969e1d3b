"""The nodes that many priors and likelihoods share, and the priors' weights on them.

Each row is one pair of splittings on a Chebyshev grid. Along a row, ln m_lightest is cut into panels that each get a
Clenshaw-Curtis rule. Every prior's limits are edges of panels, so no rule meets a jump.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mobayes.inference.chebyshev import panel_rule
from mobayes.inference.edge_coordinates import EdgeCoordinates
from mobayes.physics.masses import Array, Masses, Ordering, Points, Real, ln_lightest_at_sum
from mobayes.priors import Prior

_FIRST_EDGES = (-25.0, -12.0, -8.0, -6.0, -4.6, -3.7, -2.9, -2.0, -1.0, 0.5, 4.0)  # ln(m_lightest / eV)


class _Earlier(NamedTuple):
    """What was evaluated before the last refinement."""

    panels: Points
    values: dict[int, Array]


@dataclass(frozen=True, eq=False)
class Nodes:
    ordering: Ordering
    priors: Sequence[Prior]
    sums: tuple[float, ...]  # values of Σ that are edges of panels
    edge_coordinates: (
        EdgeCoordinates | None
    )  # whose coordinates the grid has; without one they are the logarithms of the splittings
    span: Array  # [coordinate, low or high]
    orders: tuple[int, int]  # rows along each coordinate; both odd, so that one row is at the centre
    panel_order: int
    halvings: tuple[NDArray[np.bool_], ...] = ()  # for each round of refinement, the panels that it halved
    earlier: _Earlier | None = None
    _values: dict[int, Array] = field(default_factory=dict, init=False)

    def with_halved(self, panels: NDArray[np.bool_]) -> "Nodes":
        return replace(self, halvings=(*self.halvings, panels), earlier=_Earlier(self.panels, self._values))

    def with_orders(self, orders: tuple[int, int]) -> "Nodes":
        return replace(self, orders=orders, earlier=_Earlier(self.panels, self._values))

    def evaluated(self, owner: object, function: Callable[[Points], Real]) -> Array:
        """[row, node]: the function of a prior or a term. It is called only for panels that are new to that owner."""
        key, shape = id(owner), self.points.ln_lightest.shape
        if key in self._values:
            return self._values[key]
        if self.earlier is None or key not in self.earlier.values:
            values = np.broadcast_to(function(self.points), shape)
        else:
            values = self.earlier.values[key].reshape(-1, self.panel_order)[self._earlier_places]
            values[self._earlier_places < 0] = function(self._new_panels)
        self._values[key] = values.reshape(shape)
        return self._values[key]

    @cached_property
    def _earlier_places(self) -> NDArray[np.intp]:
        """The place of each panel among those before the last refinement; −1 for a new one."""
        before = {} if self.earlier is None else {name: k for k, name in enumerate(_names(self.earlier.panels))}
        return np.array([before.get(name, -1) for name in _names(self.panels)])

    @cached_property
    def _new_panels(self) -> Points:
        new, panels = self._earlier_places < 0, self.panels
        return Points(self.ordering, panels.ln_lightest[new], panels.dm21[new], panels.abs_dm31[new])

    @property
    def rows(self) -> int:
        return self.orders[0] * self.orders[1]

    @cached_property
    def splittings(self) -> tuple[Array, Array]:
        """dm21 and |dm31| of each row, as columns."""
        first, second = (
            edges.mean() + np.ptp(edges) / 2 * panel_rule(order).nodes
            for edges, order in zip(self.span, self.orders, strict=True)
        )
        first, second = np.repeat(first, len(second))[:, None], np.tile(second, len(first))[:, None]
        return (
            (np.exp(first), np.exp(second))
            if self.edge_coordinates is None
            else self.edge_coordinates.splittings(first, second)
        )

    @cached_property
    def limits(self) -> Array:
        """[prior, lower or upper, row, 1]: the range of ln m_lightest."""
        limits = np.empty((len(self.priors), 2, self.rows, 1))
        for index, prior in enumerate(self.priors):
            limits[index, 0], limits[index, 1] = prior.lightest_limits(self.ordering, *self.splittings)
        return limits

    @cached_property
    def edges(self) -> Array:
        """[row, edge], in ln m_lightest."""
        limits = self.limits[np.isfinite(self.limits).all(axis=(2, 3))][..., 0].T
        lowest = limits.min(initial=_FIRST_EDGES[0])
        fixed = np.array([*_FIRST_EDGES, *(mark for prior in self.priors for mark in prior.landmarks())])
        columns = [np.tile(fixed, (self.rows, 1)), limits]
        if self.sums:
            at_sums = ln_lightest_at_sum(self.ordering, np.array(self.sums), *self.splittings)
            columns.append(np.maximum(at_sums, lowest))
        edges = np.sort(np.hstack(columns), axis=1)
        corners = edges[[0, -1]]  # rows that every grid has, so that a panel keeps its number when rows are added
        edges = edges[:, np.append(True, (np.diff(corners, axis=1) > 0).any(axis=0))]
        for halved in self.halvings:
            middles = (edges[:, :-1] + edges[:, 1:]) / 2
            edges = np.sort(np.hstack([edges, middles[:, halved]]), axis=1)
        return edges

    @cached_property
    def points(self) -> Points:
        """[row, node]."""
        half = np.diff(self.edges, axis=1)[..., None] / 2
        ln_lightest = self.edges[:, :-1, None] + half * (1 + panel_rule(self.panel_order).nodes)
        return Points(self.ordering, ln_lightest.reshape(self.rows, -1), *self.splittings)

    @cached_property
    def panels(self) -> Points:
        """The same points as [panel, node], row after row."""
        splittings = (np.repeat(each, self.edges.shape[1] - 1, axis=0) for each in self.splittings)
        return Points(self.ordering, self.points.ln_lightest.reshape(-1, self.panel_order), *splittings)

    @cached_property
    def centre(self) -> Masses:
        """The masses along the middle row."""
        points, row = self.points, self.rows // 2
        dm21, abs_dm31 = float(points.dm21[row, 0]), float(points.abs_dm31[row, 0])
        return Masses.from_lightest(self.ordering, np.exp(points.ln_lightest[row]), dm21, abs_dm31)

    @cached_property
    def weights(self) -> "PriorWeights":
        middles = np.repeat((self.edges[:, :-1] + self.edges[:, 1:]) / 2, self.panel_order, axis=1)
        inside = (self.limits[:, 0] < middles) & (middles < self.limits[:, 1])
        log_density = np.empty(inside.shape)
        with np.errstate(all="ignore"):  # a density need not be defined outside its limits
            for index, prior in enumerate(self.priors):
                log_density[index] = np.where(inside[index], self.evaluated(prior, prior.log_density), -np.inf)
        log_scale = np.maximum(log_density.max(axis=(1, 2)), -1e300)
        density = np.exp(log_density - log_scale[:, None, None]).transpose(1, 2, 0)
        half = np.diff(self.edges, axis=1)[..., None, None] / 2
        rule = (half * panel_rule(self.panel_order).columns(2)).reshape(self.rows, -1, 3)
        return PriorWeights(rule[..., None] * density[:, :, None, :], log_scale)


def coordinates(edge_coordinates: EdgeCoordinates | None, dm21: Array, abs_dm31: Array) -> Array:
    """[coordinate, point] on the grid of nodes that has these edge coordinates, or none."""
    return (
        np.log([dm21, abs_dm31]) if edge_coordinates is None else np.array(edge_coordinates.coordinates(dm21, abs_dm31))
    )


def _names(panels: Points) -> list[tuple[float, ...]]:
    """Each panel's splittings and ends."""
    return list(map(tuple, np.hstack([panels.dm21, panels.abs_dm31, panels.ln_lightest[:, [0, -1]]]).tolist()))


@dataclass(frozen=True)
class PriorWeights:
    columns: Array  # [row, node, column of the panel rule, prior]
    log_scale: Array  # [prior]: ln of the factor that was taken out

    @property
    def of_integral(self) -> Array:
        """[row, node, prior]."""
        return self.columns[:, :, 0]
