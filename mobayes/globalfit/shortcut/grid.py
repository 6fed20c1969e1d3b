"""ln L of many toys on a grid of parameters: its peaks and its sum, from those parts of the grid that can matter.

ln L[toy, node] = Σ over bins of counts[toy, bin] · slopes[bin, node] + a constant for each node.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from mobayes.globalfit.shortcut.count_table import CountTable
from mobayes.globalfit.shortcut.poisson import Poisson
from mobayes.physics.masses import Array

_MOST_PEAKS = 24  # of one toy
_VALUES_AT_ONCE = 300_000  # of ln L
_NUMBERS_AT_ONCE = 200_000  # of expected counts
_WORTH_CUTTING = 20_000_000  # toys times nodes, below which the whole grid is scanned
_LEAST_SLAB = 100  # nodes, likewise
_TOYS_AT_ONCE = 500  # whose ceilings are found together
_SPARSE = 101  # one node in this many gives a first lower limit on the highest ln L
_FEW_TOYS = 100  # whose sums are in double precision
_LEFT_OUT = 1e-9  # the largest share of a sum


class _Piece(NamedTuple):
    """ln L of some toys at some consecutive nodes."""

    toys: Any
    nodes: slice
    log_l: Array  # [toy, node]
    highest: Array  # [toy]


@dataclass(frozen=True)
class LikelihoodGrid:
    """Every combination of the axes' values. The nodes of one |dm32| are consecutive, and make up a slab."""

    nodes: Array  # [node, parameter]
    sizes: Any
    slopes: Array  # [bin + 1, node]: ln L is the counts, followed by a 1, times this

    @classmethod
    def of(cls, table: CountTable, poisson: Poisson, axes: Sequence[Array]) -> "LikelihoodGrid":
        sizes = np.array([len(axis) for axis in axes])
        slab = sizes[1:].prod()
        slopes, slabs_at_once = np.empty((table.bins + 1, sizes.prod())), _NUMBERS_AT_ONCE // (slab * table.bins) + 1
        for start in range(0, sizes[0], slabs_at_once):
            mean = table.on_grid([axes[0][start : start + slabs_at_once], *axes[1:]])
            slopes[:, start * slab : (start + slabs_at_once) * slab] = poisson.slopes(mean.reshape(-1, table.bins))
        return cls(mesh(axes), sizes, slopes)

    def peaks(self, counts: Array, margin: float) -> tuple[Any, Array]:
        """The toys and points [peak, axis] of the local maxima of ln L within ``margin`` of a toy's highest."""
        counts, highest, found = _with_ones(counts), np.full(len(counts), -np.inf), []
        for piece in self._pieces(counts, margin, highest):
            sizes = (piece.log_l.shape[1] // self._slab_size, *self.sizes[1:])
            row, column = _local_maxima(piece.log_l, highest[piece.toys] - margin, sizes)
            toy, node = piece.toys[row], piece.nodes.start + column
            is_peak = self._tops_next_slabs(counts[toy], node) if sizes[0] == 1 else np.ones(len(toy), dtype=bool)
            found.append((toy, node, piece.log_l[row, column], is_peak))
        toy, node, height, is_peak = (np.concatenate(each) for each in zip(*found, strict=True))
        kept = (is_peak & (height >= highest[toy] - margin)) | (height == highest[toy])  # whatever the rounding
        toy, node, height = toy[kept], node[kept], height[kept]
        if np.bincount(toy).max() > _MOST_PEAKS:
            order = np.lexsort((-height, toy))
            order = order[np.arange(len(toy)) - np.searchsorted(toy[order], toy[order]) < _MOST_PEAKS]
            toy, node = toy[order], node[order]
        return toy, self.nodes[node]

    def log_sums(self, counts: Array, weights: Array) -> tuple[Array, Array]:
        """For each toy, ln Σ weight · L for weights that sum to 1, and the highest ln L.

        For many toys, L over its highest value is taken in single precision: that is quicker, and good to about 1e-6.
        """
        margin = -math.log(_LEFT_OUT * weights.min())
        precision: Any = np.float64 if len(counts) <= _FEW_TOYS else np.float32
        weights, floor = weights.astype(precision), np.full(len(weights), -margin, precision)
        log_sum, highest = np.full((2, len(counts)), -np.inf)
        for toys, nodes, log_l, top in self._pieces(_with_ones(counts), margin, highest):
            terms = np.subtract(log_l, top[:, None], out=np.empty(log_l.shape, precision))
            np.exp(np.maximum(terms, floor[nodes], out=terms), out=terms)  # numbers near underflow are slow
            log_sum[toys] = np.logaddexp(log_sum[toys], top + np.log(terms @ weights[nodes], dtype=float))
        return log_sum, highest

    def _ceilings(self, counts: Array) -> Array:
        """An upper limit [toy, slab] on ln L, which is closest for toys that are alike.

        ln L(n) = ln L(t) + Σ (n − t) · slope for their mean counts t, and each term is at most its largest value in
        the slab.
        """
        typical, (least, most) = counts.mean(axis=0), self._extremes
        at_typical, excess = (typical @ self.slopes).reshape(self.sizes[0], -1).max(axis=1), counts - typical
        return at_typical + np.minimum(excess, 0) @ least + np.maximum(excess, 0) @ most

    @cached_property
    def _extremes(self) -> tuple[Array, Array]:
        """The least and greatest slopes [bin + 1, slab]."""
        by_slab = self.slopes.reshape(len(self.slopes), self.sizes[0], -1)
        return by_slab.min(axis=2), by_slab.max(axis=2)

    @cached_property
    def _sparse(self) -> Array:
        return np.ascontiguousarray(self.slopes[:, ::_SPARSE])

    @property
    def _slab_size(self) -> int:
        return len(self.nodes) // self.sizes[0]

    def _is_cut(self, toys: int) -> bool:
        return toys * len(self.nodes) >= _WORTH_CUTTING and self._slab_size >= _LEAST_SLAB

    def _pieces(self, counts: Array, margin: float, highest: Array) -> Iterator[_Piece]:
        """Pieces that hold every ln L within ``margin`` of its toy's highest. ``highest`` is raised as they come."""
        every_toy = np.arange(len(counts))
        if not self._is_cut(len(counts)):
            yield from self._scan(counts, every_toy, slice(0, len(self.nodes)), margin, highest)
            return
        at_least, by_dm32 = self._rough_fits(counts)
        for toys in np.array_split(by_dm32, math.ceil(len(counts) / _TOYS_AT_ONCE)):
            ceilings = self._ceilings(counts[toys])
            wanted = (ceilings - at_least[toys, None]).max(axis=0) >= -margin
            for slab in np.argsort(-ceilings.mean(axis=0)):  # the likeliest first, since they rule out others
                if wanted[slab]:
                    needing = toys[ceilings[:, slab] >= np.maximum(at_least[toys], highest[toys]) - margin]
                    nodes = slice(slab * self._slab_size, (slab + 1) * self._slab_size)
                    yield from self._scan(counts, needing, nodes, margin, highest)

    def _rough_fits(self, counts: Array) -> tuple[Array, Any]:
        """From a sparse grid: a lower limit on each toy's highest ln L, and the toys in the order of their |dm32|."""
        at_least, node = np.empty(len(counts)), np.empty(len(counts), dtype=int)
        for start in range(0, len(counts), _TOYS_AT_ONCE):
            toys = slice(start, start + _TOYS_AT_ONCE)
            log_l = counts[toys] @ self._sparse
            at_least[toys], node[toys] = log_l.max(axis=1), log_l.argmax(axis=1)
        return at_least, np.argsort(node)

    def _scan(self, counts: Array, toys: Any, nodes: slice, margin: float, highest: Array) -> Iterator[_Piece]:
        rows = max(_VALUES_AT_ONCE // (nodes.stop - nodes.start), 24)
        for start in range(0, len(toys), rows):
            some = toys[start : start + rows]
            log_l = counts[some] @ self.slopes[:, nodes]
            top = log_l.max(axis=1)
            highest[some] = np.maximum(highest[some], top)
            matters = top >= highest[some] - margin
            if matters.all():
                yield _Piece(some, nodes, log_l, top)
            elif matters.any():
                yield _Piece(some[matters], nodes, log_l[matters], top[matters])

    def _tops_next_slabs(self, counts: Array, node: Any) -> Any:
        """Whether ln L at each node is at least that at the same place in the slabs on either side."""
        here, tops = self.slopes[:, node], np.ones(len(node), dtype=bool)
        for other in (node - self._slab_size, node + self._slab_size):
            other = np.where((other >= 0) & (other < len(self.nodes)), other, node)
            tops &= np.einsum("nb,bn->n", counts, here - self.slopes[:, other]) >= 0
        return tops


def mesh(axes: Sequence[Array]) -> Array:
    """Every combination of the axes' values, as rows."""
    return np.stack(np.meshgrid(*axes, indexing="ij", copy=False), axis=-1).reshape(-1, len(axes))


def _with_ones(counts: Array) -> Array:
    return np.column_stack([counts, np.ones(len(counts))])


def _local_maxima(log_l: Array, floor: Array, sizes: Any) -> tuple[Any, Any]:
    """The toys and nodes of those in ``log_l`` [toy, node] above ``floor``. Of equal neighbours, the first counts."""
    flat, places, stride = log_l.ravel(), np.flatnonzero(log_l >= floor[:, None]), 1
    for size in reversed(sizes):
        if size > 1:
            along, value = places // stride % size, flat[places]
            above_last = (along == 0) | (value > flat.take(places - stride, mode="clip"))
            above_next = (along == size - 1) | (value >= flat.take(places + stride, mode="clip"))
            places = places[above_last & above_next]
        stride *= size
    return np.divmod(places, log_l.shape[1])
