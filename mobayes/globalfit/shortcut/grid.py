"""ln L of many toys on a grid of parameters: its peaks and its sum, from those parts of the grid that can matter.

    ln L[toy, node] = Σ over bins of counts[toy, bin] · slopes[bin, node] + a constant for each node.

A *tile* holds every pair of δCP and s23² at one |dm32| and one energy scale. A toy's likelihood is negligible in most
tiles, and a few of each tile's pairs show in which.
"""

import math
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from mobayes.experiments.parameters import BEAM_ANGLES, Indices
from mobayes.globalfit.shortcut.count_table import ByAxis, CountTable, mesh
from mobayes.globalfit.shortcut.poisson import Poisson
from mobayes.physics.angle_basis import angle_basis
from mobayes.physics.masses import Array

_THINNING = ByAxis(dm32=1, delta=5, s23sq=4, energy_scale=1)  # of the nodes along each axis, in the first look
_VALUES_AT_ONCE = 120_000  # of ln L or of expected counts, which then stay in the processor's cache
_FEWEST_ROWS = 32  # of a matrix product, below which it is slow
_NEGLIGIBLE = 10.0  # a tile this far below the best, in ln L, is left out of a sum. That changes ln Z by about 1e-4
_NEGLIGIBLE_FOR_FEW = 20.0
_FEW_TOYS, _FEW_COUNTS = 100, 5000  # single precision is for more toys, with fewer counts each. It is good to 1e-4


class Peaks(NamedTuple):
    toy: Indices
    points: Array  # [peak, axis]
    height: Array  # ln L


class LikelihoodGrid:
    """Every combination of the values of the four ``axes``."""

    def __init__(self, table: CountTable, poisson: Poisson, axes: Sequence[Array]) -> None:
        self._table, self._poisson, self.axes = table, poisson, ByAxis(*axes)
        dm32, delta, s23sq, scale = axes
        functions = table.values.shape[2]
        self._basis = angle_basis(mesh([delta, s23sq]))[:, :functions]
        # Taking the slopes from those of a typical spectrum keeps them small, and so precise.
        spread = table.by_function(dm32[:: len(dm32) // 8 + 1], scale[[len(scale) // 2]])
        self._typical = poisson.slopes(self._basis.mean(axis=0, keepdims=True) @ spread.mean(axis=0))

        few = [values[min(step, len(values)) // 2 :: step] for values, step in zip(axes, _THINNING, strict=True)]
        basis = angle_basis(mesh(few[1:3]))[:, :functions]
        self._few_slopes = np.empty((table.bins + 1, len(basis), len(dm32) * len(scale)))
        at_once = _VALUES_AT_ONCE // (len(scale) * table.values[0, 0].size) + 1
        for first in range(0, len(dm32), at_once):
            by_tile = table.by_function(dm32[first : first + at_once], scale)
            tiles = slice(first * len(scale), (first + at_once) * len(scale))
            for pair, factors in enumerate(basis):
                self._few_slopes[:, pair, tiles] = poisson.slopes(factors @ by_tile) - self._typical

    def peaks(self, counts: Array, penalties: ByAxis[Array], losses: Array) -> Peaks:
        """The local maxima of ln L − penalty that could lead to a toy's highest.

        Args:
            counts: [toy, bin]
            penalties: At the nodes of each axis.
            losses: For each axis, the most that a peak between its nodes is higher than those.
        """
        of_typical, counts, sizes = self._of_typical(counts), _prepared(counts), ByAxis(*map(len, self.axes))
        of_tiles = np.add.outer(penalties.dm32, penalties.energy_scale).ravel().astype(counts.dtype)
        of_angles = np.add.outer(penalties.delta, penalties.s23sq).ravel().astype(counts.dtype)

        tiles = []
        for first, tops in self._first_look(counts):
            tops -= of_tiles
            row, tile = _local_maxima(tops, 1 + np.sum(losses * np.square(_THINNING)), (sizes.dm32, sizes.energy_scale))
            tiles.append((first + row, tile, np.zeros_like(tile), tops[row, tile]))
        toy, tile, pair, height = map(np.concatenate, zip(*tiles, strict=True))
        if len(self._basis) > 1:
            peaks = []
            for number, toys, slopes in self._in_tiles(toy, tile, counts.dtype):
                log_l = counts[toys] @ slopes - of_angles
                row, pair = _local_maxima(log_l, 2 + losses[BEAM_ANGLES].sum(), (sizes.delta, sizes.s23sq))
                peaks.append((toys[row], np.full(len(row), number), pair, log_l[row, pair] - of_tiles[number]))
            toy, tile, pair, height = map(np.concatenate, zip(*peaks, strict=True))

        (dm32, scale), (delta, s23sq) = np.divmod(tile, sizes.energy_scale), np.divmod(pair, sizes.s23sq)
        points = [values[place] for values, place in zip(self.axes, (dm32, delta, s23sq, scale), strict=True)]
        return Peaks(toy, np.column_stack(points), height + of_typical[toy])

    def log_sums(self, counts: Array, weights: ByAxis[Array]) -> tuple[Array, Array]:
        """For each toy, ln Σ weight · L, where each axis has weights that sum to 1; and roughly the highest ln L."""
        of_typical, counts = self._of_typical(counts), _prepared(counts)
        of_tiles = np.outer(weights.dm32, weights.energy_scale).ravel()
        of_angles = np.outer(weights.delta, weights.s23sq).ravel().astype(counts.dtype)
        negligible = _NEGLIGIBLE if len(counts) > _FEW_TOYS else _NEGLIGIBLE_FOR_FEW
        highest, total = np.zeros((2, len(counts)))
        best_tile, wanted = np.empty(len(counts), dtype=int), []
        for first, tops in self._first_look(counts):
            some = slice(first, first + len(tops))
            best_tile[some] = tops.argmax(axis=1)
            highest[some] = top = tops[np.arange(len(tops)), best_tile[some]]
            if len(of_angles) == 1:  # the first look has seen every node
                tops -= top[:, None]
                total[some] = _power_of_two(tops * (1 / math.log(2))) @ of_tiles.astype(counts.dtype)
            else:
                tops += np.log(of_tiles).astype(counts.dtype)
                row, tile = np.nonzero(tops > tops.max(axis=1, keepdims=True) - negligible)
                wanted.append((first + row, tile))

        if wanted:
            for _, toys, slopes in self._in_tiles(np.arange(len(counts)), best_tile, counts.dtype):
                highest[toys] = (counts[toys] @ slopes).max(axis=1)
            # One more column takes each toy's highest from its ln L. Powers of two are quicker than those of e.
            from_highest = (np.column_stack([counts, highest]) / math.log(2)).astype(counts.dtype)
            toy, tile = map(np.concatenate, zip(*wanted, strict=True))
            for number, toys, slopes in self._in_tiles(toy, tile, counts.dtype):
                exponents = from_highest.take(toys, axis=0) @ np.vstack([slopes, -np.ones_like(of_angles)])
                total[toys] += of_tiles[number] * (_power_of_two(exponents) @ of_angles)
        return of_typical + highest + np.log(total), of_typical + highest

    def _of_typical(self, counts: Array) -> Array:
        return counts @ self._typical[:-1, 0] + self._typical[-1, 0]

    def _first_look(self, counts: Array) -> Iterator[tuple[int, Array]]:
        """For a few toys at a time: the first of them, and the highest ln L [toy, tile] among a few pairs of angles."""
        slopes = self._few_slopes.astype(counts.dtype, copy=False)
        pairs, tiles = slopes.shape[1:]
        rows = max(_VALUES_AT_ONCE // (2 * tiles), _FEWEST_ROWS)
        for first in range(0, len(counts), rows):
            some = counts[first : first + rows]
            tops = some @ slopes[:, 0]
            for pair in range(1, pairs):
                np.maximum(tops, some @ slopes[:, pair], out=tops)
            yield first, tops

    def _in_tiles(self, toy: Indices, tile: Indices, precision: Any) -> Iterator[tuple[int, Indices, Array]]:
        """For toys that each come with a tile: a tile, some of its toys, and its slopes [bin + 1, pair of angles]."""
        order = np.argsort(tile.astype(np.min_scalar_type(tile.max())), kind="stable")  # small types sort quickly
        by_tile = toy[order]
        ends, rows = np.cumsum(np.bincount(tile)).tolist(), max(_VALUES_AT_ONCE // len(self._basis), _FEWEST_ROWS)

        @lru_cache(maxsize=1)
        def at_dm32(place: int) -> Array:
            return self._table.by_function(self.axes.dm32[[place]], self.axes.energy_scale)

        for number, (start, end) in enumerate(pairwise([0, *ends])):
            if end > start:
                dm32, scale = divmod(number, len(self.axes.energy_scale))
                slopes = (self._poisson.slopes(self._basis @ at_dm32(dm32)[scale]) - self._typical).astype(precision)
                for first in range(start, end, rows):
                    yield number, by_tile[first : min(first + rows, end)], slopes


def _prepared(counts: Array) -> Array:
    """With a column of ones for the constants, in the precision that will do."""
    is_single = len(counts) > _FEW_TOYS and counts.sum(axis=1).max() < _FEW_COUNTS
    return np.column_stack([counts, np.ones(len(counts))]).astype(np.float32 if is_single else float, copy=False)


def _power_of_two(exponents: Array) -> Array:
    """In place, and clear of overflow and of the slow numbers near underflow."""
    largest = 0.8 * np.finfo(exponents.dtype).maxexp
    return np.exp2(exponents.clip(-largest, largest, out=exponents), out=exponents)


def _local_maxima(log_l: Array, margin: float, sizes: Sequence[int]) -> tuple[Indices, Indices]:
    """The rows and nodes of those within ``margin`` of a row's highest. Of equal neighbours, the first counts."""
    floor = log_l.max(axis=1) - float(margin)
    flat, places, stride = log_l.ravel(), np.flatnonzero(log_l >= floor[:, None]), 1
    for size in reversed(sizes):
        if size > 1:
            along, value = places // stride % size, flat[places]
            above_last = (along == 0) | (value > flat.take(places - stride, mode="clip"))
            above_next = (along == size - 1) | (value >= flat.take(places + stride, mode="clip"))
            places = places[above_last & above_next]
        stride *= size
    return np.divmod(places, log_l.shape[1])
