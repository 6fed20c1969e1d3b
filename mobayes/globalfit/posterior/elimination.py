"""Sums and minima of χ² = Σ χ²_k over a product grid, without ever holding the whole grid.

Each χ²_k is an array that has length 1 along the axes that it does not depend on. An axis is eliminated from the sum of
only those that depend on it, and the cheapest axis goes first. This is variable elimination on a factor graph.
"""

import math
from collections.abc import Callable, Collection, Sequence
from functools import reduce

import numpy as np

from mobayes.physics.masses import Array

Reduction = Callable[[Array, int], Array]  # over one axis, which keeps a length of 1


def eliminate(terms: Sequence[Array], keep: Collection[int], reduction: Reduction) -> Array:
    """The sum of the terms, reduced over every axis but those to ``keep``."""
    terms = list(terms)
    while left := [axis for axis, size in enumerate(_shape(terms)) if size > 1 and axis not in keep]:
        axis = min(left, key=lambda each: math.prod(_shape([term for term in terms if term.shape[each] > 1])))
        joined = _sum([term for term in terms if term.shape[axis] > 1])
        terms = [*(term for term in terms if term.shape[axis] == 1), reduction(joined, axis)]
    return _sum(terms)


def integral(weights: Sequence[Array]) -> Reduction:
    """χ² → −2 ln Σ w exp(−χ²/2), with the ``weights`` of each axis."""

    def reduction(chi2: Array, axis: int) -> Array:
        lowest = chi2.min(axis, keepdims=True)
        likelihood = np.maximum(lowest - chi2, -1000)  # exp is slow where it underflows
        likelihood *= 0.5
        total = np.tensordot(np.exp(likelihood, out=likelihood), weights[axis], axes=(axis, 0))
        return lowest - 2 * np.log(np.expand_dims(total, axis))

    return reduction


def lowest_node(chi2: Array, axis: int) -> Array:
    return np.asarray(chi2.min(axis, keepdims=True))


def minimum(periodic_axis: int) -> Reduction:
    """The vertex of the parabola through the lowest node and its neighbours, which must be evenly spaced."""

    def reduction(chi2: Array, axis: int) -> Array:
        size, best = chi2.shape[axis], chi2.argmin(axis, keepdims=True)
        before, lowest, after = (np.take_along_axis(chi2, (best + step) % size, axis) for step in (-1, 0, 1))
        rise_before, rise_after = before - lowest, after - lowest
        gain = (rise_after - rise_before) ** 2 / (8 * (rise_before + rise_after) + 1e-300)
        if axis != periodic_axis:
            gain[(best == 0) | (best == size - 1)] = 0
        return np.asarray(lowest - gain)

    return reduction


def _shape(terms: Sequence[Array]) -> tuple[int, ...]:
    return np.broadcast_shapes(*(term.shape for term in terms))


def _sum(terms: Sequence[Array]) -> Array:
    return reduce(np.add, sorted(terms, key=np.size))
