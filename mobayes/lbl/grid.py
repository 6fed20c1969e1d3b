"""ln L of many toys at every node of a grid of parameters, or at those nodes that can matter."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from mobayes.physics.masses import Array

_WORTH_CUTTING = 5000  # nodes
_TOYS_AT_ONCE = 100  # that share one part of a grid
_SPARSE = 41  # one node in this many gives a lower limit on the highest ln L


@dataclass(frozen=True)
class Grid:
    """Every combination of the axes' values. The nodes of one |dm32| are consecutive, and make up a slab."""

    nodes: Array  # [node, parameter]
    sizes: Any
    slopes: Array  # [bin + 1, node]: ln L is the counts, followed by a 1, times this
    typical: Array  # [slab, bin]: the mean of the counts expected in each slab

    def scan(self, counts: Any) -> Iterator[tuple[slice, Array, Array]]:
        """For each block of toys: its place, its counts as floats, and ln L at every node."""
        rows = min(max(500_000 // len(self.nodes), 24), 4096)
        for start in range(0, len(counts), rows):
            block = np.asarray(counts[start : start + rows], dtype=float, order="C")
            yield slice(start, start + rows), block, np.column_stack([block, np.ones(len(block))]) @ self.slopes

    def parts(self, counts: Any, margin: float) -> Iterator[tuple[slice, "Grid"]]:
        """Groups of toys, each with a grid that has the same peaks within ``margin`` of each toy's highest ln L."""
        if len(self.nodes) < _WORTH_CUTTING or len(counts) < _TOYS_AT_ONCE:
            yield slice(None), self
            return
        sparse = np.ascontiguousarray(self.slopes[:, ::_SPARSE])
        for start in range(0, len(counts), _TOYS_AT_ONCE):
            toys = slice(start, start + _TOYS_AT_ONCE)
            block = np.asarray(counts[toys], dtype=float)
            floor = (block @ sparse[:-1] + sparse[-1]).max(axis=1) - margin
            needed = (self.ceilings(block) >= floor[:, None]).any(axis=0)
            # With its neighbours, so that no needed slab comes to lie beside one that was far from it.
            yield toys, self._of_slabs(np.convolve(needed, np.ones(3))[1:-1] > 0)

    def ceilings(self, counts: Array) -> Array:
        """An upper limit [toy, slab] on ln L.

        ln L(n) = ln L(t) + Σ (n − t) · slope for the slab's typical counts t, and each term is at most its largest
        value in the slab.
        """
        at_typical, least, most = self._extremes
        excess = counts[:, None] - self.typical
        return at_typical + np.maximum(excess * least, excess * most).sum(axis=-1)

    @cached_property
    def _extremes(self) -> tuple[Array, Array, Array]:
        """In each slab: the highest ln L of its typical counts, and the least and greatest slopes [slab, bin]."""
        by_slab = self.slopes.reshape(len(self.slopes), len(self.typical), -1)
        slopes, constant = by_slab[:-1], by_slab[-1]
        at_typical = np.einsum("sb,bsn->sn", self.typical, slopes) + constant
        return at_typical.max(axis=1), slopes.min(axis=2).T, slopes.max(axis=2).T

    def _of_slabs(self, keep: Any) -> "Grid":
        if keep.all():
            return self
        nodes = self.nodes.reshape(len(keep), -1, self.nodes.shape[1])[keep]
        slopes = self.slopes.reshape(len(self.slopes), len(keep), -1).compress(keep, axis=1)
        sizes = np.array([keep.sum(), *self.sizes[1:]])
        return Grid(nodes.reshape(-1, nodes.shape[2]), sizes, slopes.reshape(len(slopes), -1), self.typical[keep])
