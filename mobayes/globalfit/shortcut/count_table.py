"""Expected counts from a table, and their derivatives by |dm32|, δ, s23² and the energy scale.

The counts are Σ u_i(|dm32|) v_j(scale) f_k(δ) g_k(s23²) · table[i, j, k], where u and v are the weights of quartic
interpolation and f g is ``angle_basis``. Each factor has one parameter, so a derivative replaces factors by theirs.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations_with_replacement, pairwise
from typing import Generic, NamedTuple, TypeVar

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.polynomial.polynomial import polyder, polyvander

from mobayes.experiments.parameters import DELTA, DM32, S23SQ, Indices
from mobayes.physics.angle_basis import angle_basis, delta_factors, s23sq_factors
from mobayes.physics.masses import Array

T = TypeVar("T")

ENERGY_SCALE = 3  # the place of the last axis, after those of |dm32|, δ and s23²
LEAST_COUNT = 1e-30
_NUMBERS_AT_ONCE = 100_000  # points times the coefficients of each, which then stay in the processor's cache
_DEGREE = 4  # of the polynomial in each cell, which has as many steps between its nodes
# [node, power of t]: the polynomials that are 1 at one node of t = −2, ..., 2 and 0 at the others; and derivatives.
_LAGRANGE = [polyder(np.linalg.inv(polyvander(np.arange(-2, 3), _DEGREE)), order).T for order in range(3)]


class ByAxis(NamedTuple, Generic[T]):
    """One thing for each parameter of a table."""

    dm32: T
    delta: T
    s23sq: T
    energy_scale: T


class EvenNodes(NamedTuple):
    first: float
    step: float
    size: int

    @classmethod
    def spanning(cls, low: float, high: float, step: float) -> "EvenNodes":
        """Whole cells, with at most that step; or the one value of a fixed parameter."""
        if high == low:
            return cls(low, step, 1)
        steps = _DEGREE * math.ceil((high - low) / step / _DEGREE)
        return cls(low, (high - low) / steps, steps + 1)

    @property
    def nodes(self) -> Array:
        return self.first + self.step * np.arange(self.size)

    @property
    def around(self) -> int:
        """The number of nodes that give one value."""
        return min(self.size, _DEGREE + 1)

    def first_node(self, x: Array) -> Indices:
        """Of the cell of each x."""
        cell = ((x - self.first) / (_DEGREE * self.step)).astype(int)
        return np.minimum(np.maximum(_DEGREE * cell, 0), self.size - self.around)

    def weights(self, x: Array, order: int = 0) -> Array:
        """Of the nodes around each x, as [derivative up to ``order``, node, point]."""
        if self.size == 1:
            return np.ones((1, 1, len(x)))
        powers = polyvander((x - self.first) / self.step - self.first_node(x) - _DEGREE / 2, _DEGREE).T
        return np.array([(_LAGRANGE[k] / self.step**k) @ powers[: _DEGREE + 1 - k] for k in range(order + 1)])

    def interpolate(self, values: Array, x: Array) -> Array:
        """[x, ...] from ``values`` [node, ...]."""
        nodes = self.first_node(x) + np.arange(self.around)[:, None]
        return np.einsum("nx,nx...->x...", self.weights(x)[0], values[nodes])


@dataclass(frozen=True)
class CountTable:
    """It has one function of the angles if they are fixed, and one node of the energy scale if that is."""

    values: Array  # [|dm32| node, energy-scale node, function of the angles, bin]
    dm32: EvenNodes
    scale: EvenNodes

    @property
    def bins(self) -> int:
        return self.values.shape[-1]

    def expected(self, points: Array) -> Array:
        """Counts [point, bin] at points [point, axis]."""
        counts = np.empty((len(points), self.bins))
        for batch in self.batches(points):
            counts[batch] = Expansion(self, points[batch], with_derivatives=False).derivative().T
        return np.maximum(counts, LEAST_COUNT, out=counts)

    def by_function(self, dm32: Array, scale: Array) -> Array:
        """The coefficients [|dm32| × energy scale, function of the angles, bin] at every pair of those values."""
        by_dm32 = self.dm32.interpolate(self.values, dm32)
        return self.scale.interpolate(by_dm32.swapaxes(0, 1), scale).swapaxes(0, 1).reshape(-1, *self.values.shape[2:])

    def on_grid(self, axes: Sequence[Array]) -> Array:
        """Counts [|dm32|, δ, s23², energy scale, bin] at every combination of the four axes' values."""
        dm32, delta, s23sq, scale = axes
        basis = angle_basis(mesh([delta, s23sq]))[:, : self.values.shape[2]]
        counts = np.maximum(basis @ self.by_function(dm32, scale), LEAST_COUNT)
        return np.moveaxis(counts.reshape(len(dm32), len(scale), len(delta), len(s23sq), self.bins), 1, 3)

    def cells(self, points: Array) -> Indices:
        """A number for each of points [point, axis], which is the same where they lie among the same nodes."""
        row, column = self.dm32.first_node(points[:, DM32]), self.scale.first_node(points[:, ENERGY_SCALE])
        return row // _DEGREE * max(self.scale.size // _DEGREE, 1) + column // _DEGREE

    @cached_property
    def by_cell(self) -> Array:
        """The values at the nodes of each cell, as [cell, node, function × bin]."""
        windows = sliding_window_view(self.values, (self.dm32.around, self.scale.around), axis=(0, 1))
        cells = np.moveaxis(windows[::_DEGREE, ::_DEGREE], (4, 5), (2, 3))
        return cells.reshape(-1, self.dm32.around * self.scale.around, self.values[0, 0].size)

    def batches(self, points: Array) -> list[Indices]:
        """The places of points [point, axis] by cell, in groups that are small enough to work on at once."""
        order, size = np.argsort(self.cells(points)), _NUMBERS_AT_ONCE // self.values[0, 0].size + 1
        return [order[start : start + size] for start in range(0, len(order), size)]


class Expansion:
    """The counts around some points [point, axis], with or without their first and second derivatives.

    Consecutive points in one cell share one matrix product, so it is quickest on the table's ``batches``.
    """

    def __init__(self, table: CountTable, points: Array, with_derivatives: bool) -> None:
        self._shape = (*table.values.shape[2:], len(points))  # [function, bin, point]
        order = 2 if with_derivatives else 0
        has_angles, one = table.values.shape[2] > 1, np.ones((1, 1, len(points)))
        self._factors = ByAxis(
            dm32=table.dm32.weights(points[:, DM32], order),
            delta=delta_factors(points[:, DELTA], with_derivatives) if has_angles else one,
            s23sq=s23sq_factors(points[:, S23SQ], with_derivatives) if has_angles else one,
            energy_scale=table.scale.weights(points[:, ENERGY_SCALE], order),
        )
        cells = table.cells(points)
        edges = [0, *(np.flatnonzero(cells[1:] != cells[:-1]) + 1).tolist(), len(points)]
        self._runs = [(slice(start, stop), table.by_cell[cells[start]]) for start, stop in pairwise(edges)]
        self._known: dict[tuple[int, ...], Array] = {}

    def derivative(self, *parameters: int) -> Array:
        """Of the counts by those parameters, as [bin, point]. Without any, the counts themselves."""
        return np.einsum("fbn,fn->bn", self._coefficients(parameters), self._of_angles(parameters))

    def curvature(self, by_bin: Array, parameters: Sequence[int]) -> Array:
        """Σ over bins of ``by_bin`` [bin, point] times the second derivatives, as [parameter, parameter, point]."""
        weighted = (self._of_angles(())[:, None] * by_bin).reshape(-1, self._shape[2])
        by_node = np.concatenate([values @ weighted[:, run] for run, values in self._runs], axis=1)
        by_function = {key: np.einsum("fbn,bn->fn", each, by_bin) for key, each in self._known.items()}
        found = np.empty((len(parameters), len(parameters), self._shape[2]))
        for i, j in combinations_with_replacement(range(len(parameters)), 2):
            pair = parameters[i], parameters[j]
            if _interpolated(pair) == pair:
                found[i, j] = found[j, i] = np.einsum("cn,cn->n", by_node, self._of_nodes(pair))
            else:  # whose coefficients the first derivatives have needed
                found[i, j] = found[j, i] = np.einsum(
                    "fn,fn->n", by_function[_interpolated(pair)], self._of_angles(pair)
                )
        return found

    def _coefficients(self, parameters: tuple[int, ...]) -> Array:
        """Of the functions of the angles, as [function, bin, point], differentiated by those parameters."""
        key = _interpolated(parameters)
        if key not in self._known:
            weights, found = self._of_nodes(key), np.empty((self._shape[0] * self._shape[1], self._shape[2]))
            for run, values in self._runs:
                np.matmul(values.T, weights[:, run], out=found[:, run])
            self._known[key] = found.reshape(self._shape)
        return self._known[key]

    def _of_nodes(self, parameters: tuple[int, ...]) -> Array:
        """u v as [node, point], differentiated by those parameters."""
        u, v = self._factors.dm32[parameters.count(DM32)], self._factors.energy_scale[parameters.count(ENERGY_SCALE)]
        return (u[:, None] * v).reshape(-1, self._shape[2])

    def _of_angles(self, parameters: tuple[int, ...]) -> Array:
        """f g as [function, point], likewise."""
        return self._factors.delta[parameters.count(DELTA)] * self._factors.s23sq[parameters.count(S23SQ)]


def _interpolated(parameters: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(each for each in parameters if each in (DM32, ENERGY_SCALE))


def mesh(axes: Sequence[Array]) -> Array:
    """Every combination of the axes' values, as rows."""
    return np.stack(np.meshgrid(*axes, indexing="ij", copy=False), axis=-1).reshape(-1, len(axes))
