"""Expected counts from a table, and their derivatives by |dm32|, δ, s23² and the energy scale.

The counts are Σ u_i(|dm32|) v_j(scale) f_k(δ) g_k(s23²) · table[i, j, k], where u and v are the weights of cubic
interpolation and f g is ``angle_basis``. Each factor has one parameter, so a derivative replaces factors by theirs.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations_with_replacement, pairwise
from typing import Generic, NamedTuple, TypeVar

import numpy as np
from numpy.polynomial.polynomial import polyder

from mobayes.experiments.parameters import DELTA, DM32, S23SQ, Indices
from mobayes.physics.angle_basis import delta_factors, s23sq_factors
from mobayes.physics.masses import Array

T = TypeVar("T")

ENERGY_SCALE = 3  # the place of the last axis, after those of |dm32|, δ and s23²
LEAST_COUNT = 1e-30
_NUMBERS_AT_ONCE = 60_000  # points times the bins or the weights of each, which then stay in the processor's cache
# [power of t, node]: the polynomials that are 1 at one of the nodes t = 0, 1, 2, 3, and 0 at the others.
_CUBICS = np.array([[6, 0, 0, 0], [-11, 18, -9, 2], [6, -15, 12, -3], [-1, 3, -3, 1]]) / 6
_LAGRANGE = [polyder(_CUBICS, order).T for order in range(3)]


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
        """With one spare at each end for cubic interpolation; or the one value of a fixed parameter."""
        return cls(low - step, step, math.ceil((high - low) / step) + 3) if high > low else cls(low, step, 1)

    @property
    def nodes(self) -> Array:
        return self.first + self.step * np.arange(self.size)

    @property
    def around(self) -> int:
        """The number of nodes that give one value."""
        return min(self.size, 4)

    def first_node(self, x: Array) -> Indices:
        """Of those around each x."""
        below = ((x - self.first) / self.step).astype(int)
        return np.minimum(np.maximum(below - 1, 0), self.size - self.around)

    def weights(self, x: Array, order: int = 0) -> Array:
        """Of the nodes around each x, as [derivative up to ``order``, node, point]."""
        if self.size == 1:
            return np.ones((1, 1, len(x)))
        t = (x - self.first) / self.step - self.first_node(x)
        powers = np.array([np.ones_like(t), t, t * t, t * t * t])
        return np.array([(_LAGRANGE[k] / self.step**k) @ powers[: 4 - k] for k in range(order + 1)])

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

    def on_grid(self, axes: Sequence[Array]) -> Array:
        """Counts [|dm32|, δ, s23², energy scale, bin] at every combination of the four axes' values."""
        by_dm32 = self.dm32.interpolate(self.values, axes[DM32])
        by_both = self.scale.interpolate(by_dm32.swapaxes(0, 1), axes[ENERGY_SCALE]).transpose(1, 2, 0, 3)
        splittings, functions = by_both.shape[:2]
        basis = delta_factors(axes[DELTA])[0, :functions, :, None] * s23sq_factors(axes[S23SQ])[0, :functions, None]
        counts = basis.reshape(functions, -1).T @ by_both.reshape(splittings, functions, -1)
        return np.maximum(counts, LEAST_COUNT, out=counts).reshape(*map(len, axes), self.bins)

    def cells(self, points: Array) -> Indices:
        """A number for each of points [point, axis], which is the same where they lie among the same nodes."""
        return self.dm32.first_node(points[:, DM32]) * self.scale.size + self.scale.first_node(points[:, ENERGY_SCALE])

    def around(self, cell: int) -> Array:
        """The values at the nodes of a cell, as [node and function, bin]."""
        row, column = divmod(cell, self.scale.size)
        return self.values[row : row + 4, column : column + 4].reshape(-1, self.bins)

    def batches(self, points: Array) -> list[Indices]:
        """The places of points [point, axis] by cell, in groups that are small enough to work on at once."""
        order, size = np.argsort(self.cells(points)), _NUMBERS_AT_ONCE // max(self.around(0).shape) + 1
        return [order[start : start + size] for start in range(0, len(order), size)]


class Expansion:
    """The counts around some points [point, axis], with or without their first and second derivatives.

    Consecutive points in one cell share one matrix product, so it is quickest on the table's ``batches``.
    """

    def __init__(self, table: CountTable, points: Array, with_derivatives: bool) -> None:
        self._bins, self._size = table.bins, len(points)
        order = 2 if with_derivatives else 0
        has_angles, one = table.values.shape[2] > 1, np.ones((1, 1, self._size))
        self._factors = ByAxis(
            dm32=table.dm32.weights(points[:, DM32], order),
            delta=delta_factors(points[:, DELTA], with_derivatives) if has_angles else one,
            s23sq=s23sq_factors(points[:, S23SQ], with_derivatives) if has_angles else one,
            energy_scale=table.scale.weights(points[:, ENERGY_SCALE], order),
        )
        cells = table.cells(points)
        edges = [0, *(np.flatnonzero(cells[1:] != cells[:-1]) + 1).tolist(), self._size]
        self._runs = [(slice(start, stop), table.around(cells[start])) for start, stop in pairwise(edges)]

    def derivative(self, *parameters: int) -> Array:
        """Of the counts by those parameters, as [bin, point]. Without any, the counts themselves."""
        of_nodes, of_angles = self._weights(parameters)
        weights, found = (of_nodes[:, None] * of_angles).reshape(-1, self._size), np.empty((self._bins, self._size))
        for run, values in self._runs:
            np.matmul(values.T, weights[:, run], out=found[:, run])
        return found

    def curvature(self, by_bin: Array, parameters: Sequence[int]) -> Array:
        """Σ over bins of ``by_bin`` [bin, point] times the second derivatives, as [parameter, parameter, point]."""
        summed = np.concatenate([values @ by_bin[:, run] for run, values in self._runs], axis=1)
        summed = summed.reshape(-1, self._factors.delta.shape[1], self._size)  # [node, function, point]
        found = np.empty((len(parameters), len(parameters), self._size))
        for i, j in combinations_with_replacement(range(len(parameters)), 2):
            of_nodes, of_angles = self._weights((parameters[i], parameters[j]))
            found[i, j] = found[j, i] = (np.einsum("cfn,cn->fn", summed, of_nodes) * of_angles).sum(axis=0)
        return found

    def _weights(self, parameters: tuple[int, ...]) -> tuple[Array, Array]:
        """u v as [node, point] and f g as [function, point], differentiated by those parameters."""
        u, f, g, v = (factor[parameters.count(index)] for index, factor in enumerate(self._factors))
        return (u[:, None] * v).reshape(-1, self._size), f * g
