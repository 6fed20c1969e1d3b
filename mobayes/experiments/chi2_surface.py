"""One ordering's χ² on a grid, as a smooth function.

Inside the grid it is a tensor-product spline, which is periodic in δCP. At a distance d beyond an edge it is

    χ²(edge) + s d + c d²,

where s and c are the slope and half the curvature with which the profile along that axis arrives. s is at least 0, and
c at least (4 / the axis's length)², so that χ² rises in the end.
"""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.interpolate import BSpline, NdBSpline, make_interp_spline

from mobayes.physics.masses import Array, Range

_WALL = 1e4  # added to χ² beyond the edges of a surface that is cut there


class _Continuation(NamedTuple):
    slope: float
    bend: float


class Chi2Surface:
    """A spline of χ².

    Args:
        parameters: What each axis is. A large splitting is its size.
        nodes: Rising, along each axis. An axis in δCP goes round the circle if its ends are 2π apart.
        chi2: At every node.
        degree: Of the spline, along each axis that has the nodes for it.
        is_cut: Whether nothing lies beyond the edges.
    """

    def __init__(
        self, parameters: Sequence[str], nodes: Sequence[Array], chi2: Array, degree: int = 3, is_cut: bool = False
    ) -> None:
        self.parameters, self.nodes, self.values = tuple(parameters), tuple(nodes), chi2
        self.degree, self.is_cut = degree, is_cut
        self._periodic = [
            name == "delta" and math.isclose(np.ptp(axis), math.tau)
            for name, axis in zip(parameters, nodes, strict=True)
        ]

    def cut(self) -> "Chi2Surface":
        """The same with nothing beyond its edges."""
        surface = Chi2Surface(self.parameters, self.nodes, self.values, self.degree, is_cut=True)
        surface._spline = self._spline
        return surface

    def support(self) -> dict[str, Range]:
        """Each axis, with half its length again beyond each end."""
        ends = [(axis[0] - np.ptp(axis) / 2, axis[-1] + np.ptp(axis) / 2) for axis in self.nodes]
        return dict(zip(self.parameters, ends, strict=True))

    def __call__(self, coordinates: Sequence[Array]) -> Array:
        """χ² at arrays that broadcast against each other, with one for each axis."""
        inside, beyond = zip(*(self._place(axis, each) for axis, each in enumerate(coordinates)), strict=True)
        shape = np.broadcast_shapes(*(each.shape for each in inside))
        if len(inside) > 1 and math.prod(each.size for each in inside) == math.prod(shape):
            chi2 = self._on_product_grid(inside, shape)
        else:
            chi2 = self._spline(np.stack(np.broadcast_arrays(*inside), axis=-1))
        for rise in beyond:
            if rise.any():
                chi2 = chi2 + rise
        return np.asarray(chi2)

    @cached_property
    def lowest(self) -> float:
        """The minimum within the edges, found by zooming in on the lowest node."""
        best = np.unravel_index(self.values.argmin(), self.values.shape)
        axes = [nodes[max(index - 1, 0) : index + 2] for nodes, index in zip(self.nodes, best, strict=True)]
        for _ in range(3):
            axes = [np.linspace(each[0], each[-1], 9) for each in axes]
            chi2 = self(np.meshgrid(*axes, indexing="ij", sparse=True))
            best = np.unravel_index(chi2.argmin(), chi2.shape)
            axes = [nodes[max(index - 1, 0) : index + 2] for nodes, index in zip(axes, best, strict=True)]
        return float(min(chi2.min(), self.values.min()))

    @cached_property
    def _spline(self) -> NdBSpline:
        coefficients, knots, degrees = self.values, [], []
        for axis, nodes in enumerate(self.nodes):
            degree = min(self.degree, len(nodes) - 1)
            boundary = "periodic" if self._periodic[axis] else None
            values_of_nodes = np.eye(len(nodes))
            if self._periodic[axis]:
                values_of_nodes[-1] = values_of_nodes[0]
            basis = make_interp_spline(nodes, values_of_nodes, degree, bc_type=boundary)
            coefficients = np.moveaxis(np.tensordot(basis.c, coefficients, axes=(1, axis)), 0, axis)
            knots.append(basis.t)
            degrees.append(degree)
        return NdBSpline(tuple(knots), np.ascontiguousarray(coefficients), tuple(degrees))

    def _on_product_grid(self, coordinates: Sequence[Array], shape: tuple[int, ...]) -> Array:
        """For coordinates that each vary along dimensions of their own: one sparse product for each axis."""
        spline, chi2 = self._spline, self._spline.c
        for axis in sorted(range(len(coordinates)), key=lambda each: coordinates[each].size / len(self.nodes[each])):
            basis = BSpline.design_matrix(coordinates[axis].ravel(), spline.t[axis], spline.k[axis])
            others = np.moveaxis(chi2, axis, 0)
            chi2 = np.moveaxis((basis @ others.reshape(len(others), -1)).reshape(-1, *others.shape[1:]), 0, axis)
        dimensions = [dimension for each in coordinates for dimension, size in enumerate(each.shape) if size > 1]
        return chi2.reshape([shape[each] for each in dimensions]).transpose(np.argsort(dimensions)).reshape(shape)

    def _place(self, axis: int, coordinate: Array) -> tuple[Array, Array]:
        """The nearest place within an axis, and what χ² gains on the way from there."""
        low, high = self.nodes[axis][[0, -1]]
        if self.parameters[axis] == "delta":
            opposite = (low + high) / 2 - math.pi
            coordinate = (coordinate - opposite) % math.tau + opposite
        inside = np.clip(coordinate, low, high)
        if self._periodic[axis]:
            return inside, np.zeros(1)
        if self.is_cut:
            return inside, _WALL * (np.abs(coordinate - inside) > 1e-9 * (high - low))
        rise = np.zeros_like(inside)
        for (slope, bend), distance in zip(
            self._continuations[axis], (low - coordinate, coordinate - high), strict=True
        ):
            distance = np.maximum(distance, 0)
            rise = rise + distance * (slope + bend * distance)
        return inside, rise

    @cached_property
    def _continuations(self) -> list[tuple[_Continuation, _Continuation]]:
        found = []
        for axis, nodes in enumerate(self.nodes):
            profile = np.moveaxis(self.values, axis, 0).reshape(len(nodes), -1).min(axis=1)
            found.append((_continuation(-nodes[::-1], profile[::-1]), _continuation(nodes, profile)))
        return found


def _continuation(nodes: Array, profile: Array) -> _Continuation:
    """Beyond the last node, from a parabola through the last tenth of the profile."""
    count, length = max(3, len(nodes) // 10), np.ptp(nodes)
    bend, slope, _ = np.polyfit((nodes[-count:] - nodes[-1]) / length, profile[-count:], 2)
    return _Continuation(max(slope, 0.0) / length, max(bend, 16.0) / length**2)
