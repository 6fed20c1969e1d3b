"""The integral over the lightest mass as a patchwork of Chebyshev series, where one series cannot follow it.

That is so where a prior's edge cuts the splittings, or where their errors are so wide that they reach zero. The
patches are rectangles in the coordinates of a ``EdgeCoordinates``. Each is computed when it is first needed, and is
refined while its error times its share of the posterior matters.
"""

from itertools import pairwise, product

import numpy as np
from numpy.polynomial.chebyshev import chebvander

from mobayes.inference.adaptive.integrand import MassIntegrand
from mobayes.inference.adaptive.panels import Indices, IntegrandValues
from mobayes.inference.adaptive.patch import Patch, Rectangle
from mobayes.inference.adaptive.window import graded
from mobayes.inference.edge_coordinates import EdgeCoordinates
from mobayes.physics.masses import Array, Window

_BULK = 1.0  # the furthest that the central cell reaches from the best fit, in the logarithm of a splitting
_LONGEST_BULK = 3.5  # in size, towards a cap
_OUTWARDS = np.array([0.0, 2.0, 7.0, 60.0])  # the ends of the first cells, from those of the central one
_LAST_SHAPE = 20.0  # for NO, beyond which dm21 would round to |dm31|
_PROBES = np.linspace(0, 1, 33)  # fractions of the window, between which the posterior is weighed
_ROUNDS = 40
_MOST_NODES = 8000


class Patchwork:
    """Call it like :meth:`MassIntegrand.over_lightest`, after :meth:`refine`."""

    def __init__(self, integrand: MassIntegrand) -> None:
        self.integrand = integrand
        self.edge_coordinates = EdgeCoordinates.of(
            integrand.problem.prior, integrand.problem.ordering, integrand.features.window
        )
        self.ln_z = -np.inf  # roughly, over the last window that it was refined for
        self._landmarks = self.edge_coordinates.sizes_at_floors(integrand.sums)
        self._known: dict[tuple[float, float], tuple[float, float, float]] = {}  # the values at each node
        self._patches: dict[Rectangle, Patch] = {}
        self._lay([Rectangle(ranges) for ranges in product(*map(pairwise, self._first_breaks()))])

    def __call__(self, dm21: Array, abs_dm31: Array) -> IntegrandValues:
        return self._interpolate(dm21, abs_dm31)[1]

    def seams(self, dm21: Array) -> Array:
        """[row, seam] for a column of dm21: the |dm31| at which patches meet along the size."""
        return self.edge_coordinates.abs_dm31_at_size(dm21, self._breaks[1])

    def refine(self, window: Window) -> bool:
        """Bring the error, averaged over the posterior in that window, within tolerance. False if that fails."""
        tolerance = self.integrand.tolerance
        for _ in range(_ROUNDS):
            shares = self._shares(window)
            places = np.flatnonzero(shares)
            patches = [self._patches[self._cells[place]] for place in places]
            errors = shares[places] * [patch.misfit.sum() for patch in patches]
            if errors.sum() <= tolerance:
                return True
            if len(self._known) > _MOST_NODES:
                break
            rising = np.argsort(errors)
            worst = rising[np.cumsum(errors[rising]) > tolerance / 2]
            allowed = tolerance / 2 / len(worst) / np.maximum(shares[places], 1e-300)
            finer = {patches[k].cell: patches[k].finer(allowed[k], self._landmarks) for k in worst}
            self._lay([new for cell in self._cells for new in finer.get(cell, [cell])])
        return False

    def _first_breaks(self) -> tuple[list[float], list[float]]:
        """A central cell holds the window, or the bulk of a wide one. Ever longer cells lead away from it."""
        problem = self.integrand.problem
        best = np.array(problem.likelihood.oscillation.best_fit(problem.ordering))[:, None]
        small, large = np.clip(self.integrand.features.window, best * np.exp(-_BULK), best * np.exp(_BULK))
        shapes, sizes = self.edge_coordinates.coordinates(small[:, None], large[None, :])
        centre = float(self.edge_coordinates.coordinates(*best)[0][0])
        bulk_of_shape = max(shapes.min(), centre - _BULK), min(shapes.max(), centre + _BULK)
        bulk_of_size = sizes.min(), min(sizes.max(), sizes.min() + _LONGEST_BULK)
        last_shape = _LAST_SHAPE if problem.ordering == "NO" else np.inf
        along_shape, along_size = (
            np.unique(np.minimum(np.append(low - 1e-9 - _OUTWARDS, high + 1e-9 + _OUTWARDS), last)).tolist()
            for (low, high), last in ((bulk_of_shape, last_shape), (bulk_of_size, self.edge_coordinates.last_size))
        )
        return along_shape, along_size

    def _lay(self, cells: list[Rectangle]) -> None:
        """Take these cells, and note which of them lies between each pair of breaks along the two axes."""
        self._cells, self._ranges = cells, np.array([cell.ranges for cell in cells])
        self._breaks = [np.unique(self._ranges[:, axis]) for axis in (0, 1)]
        self._cell_between = np.empty([len(each) - 1 for each in self._breaks], dtype=np.intp)
        rows, columns = (np.searchsorted(self._breaks[axis], self._ranges[:, axis]).tolist() for axis in (0, 1))
        for place, (row, column) in enumerate(zip(rows, columns, strict=True)):
            self._cell_between[slice(*row), slice(*column)] = place

    def _shares(self, window: Window) -> Array:
        """Each cell's share of the posterior, by the midpoint rule on a grid that meets every break."""
        edges21, edges31 = (graded(ends, _PROBES) for ends in window)
        dm21 = (edges21[1:, None] + edges21[:-1, None]) / 2
        at_breaks = np.hstack([self.edge_coordinates.abs_dm31_at_shape(dm21, self._breaks[0]), self.seams(dm21)])
        edges31 = np.sort(np.hstack([np.tile(edges31, (len(dm21), 1)), np.clip(at_breaks, *window[1])]))
        abs_dm31, area = (edges31[:, 1:] + edges31[:, :-1]) / 2, np.diff(edges21)[:, None] * np.diff(edges31)
        dm21, abs_dm31 = np.broadcast_to(dm21, area.shape)[area > 0], abs_dm31[area > 0]
        places, values = self._interpolate(dm21, abs_dm31)
        log_f = values.log_f + self.integrand.log_splitting_terms(dm21, abs_dm31) + np.log(area[area > 0])
        top, inside = log_f.max(), log_f > -np.inf
        if not inside.any():
            return np.zeros(len(self._cells))
        shares = np.bincount(places[inside], np.exp(log_f[inside] - top), len(self._cells))
        self.ln_z = top + np.log(shares.sum())
        return np.asarray(shares / shares.sum())

    def _interpolate(self, dm21: Array, abs_dm31: Array) -> tuple[Indices, IntegrandValues]:
        """The place of each point's cell, and the values. Where the prior is zero, they are −1 and ln f = −inf."""
        shape, size = np.broadcast_arrays(*self.edge_coordinates.coordinates(dm21, abs_dm31))
        inside = np.flatnonzero(np.isfinite(shape + size))
        points = [np.clip(x.ravel()[inside], at[0], at[-1]) for x, at in zip((shape, size), self._breaks, strict=True)]
        between = tuple(np.searchsorted(at[1:-1], x) for x, at in zip(points, self._breaks, strict=True))
        places = np.full(shape.size, -1)
        places[inside] = self._cell_between[between]
        by_cell = np.argsort(places[inside].astype(np.int16), kind="stable")
        inside, found = inside[by_cell], np.zeros((3, shape.size))
        found[0] = -np.inf
        if len(inside):
            found[:, inside] = self._sum_series(places[inside], [x[by_cell] for x in points])
        return places.reshape(shape.shape), IntegrandValues(*found).reshape(shape.shape)

    def _sum_series(self, places: Indices, points: list[Array]) -> Array:
        """[field of Values, point], for points that are sorted by the place of their cell."""
        counts = np.bincount(places)
        used = np.flatnonzero(counts)
        patches, counts = self._patches_of([self._cells[place] for place in used]), counts[used]
        polynomials = []
        for axis, x in enumerate(points):
            low, high = np.repeat(self._ranges[used, axis].T, counts, axis=1)
            degree = max(patch.cell.orders[axis] for patch in patches) - 1
            polynomials.append(chebvander((2 * x - low - high) / (high - low), degree).T)
        found = np.empty((3, len(places)))
        for patch, (start, stop) in zip(patches, pairwise([0, *np.cumsum(counts).tolist()]), strict=True):
            _, shapes, sizes = patch.coefficients.shape
            if shapes == 1:  # a constant, which may be −inf
                found[:2, start:stop] = patch.coefficients[:, 0]
            else:
                by_shape = patch.coefficients @ polynomials[1][:sizes, start:stop]
                found[:2, start:stop] = np.einsum("csp,sp->cp", by_shape, polynomials[0][:shapes, start:stop])
            found[2, start:stop] = patch.error
        return found

    def _patches_of(self, cells: list[Rectangle]) -> list[Patch]:
        """A cell with more nodes keeps those that it had, so each node is integrated only once."""
        nodes = {cell: list(map(tuple, cell.nodes().tolist())) for cell in cells if cell not in self._patches}
        new = list(dict.fromkeys(node for each in nodes.values() for node in each if node not in self._known))
        if new:
            values = self.integrand.over_lightest(*self.edge_coordinates.splittings(*np.transpose(new)))
            self._known.update(zip(new, np.transpose(values).tolist(), strict=True))
        for cell, each in nodes.items():
            self._patches[cell] = Patch.through(
                cell, IntegrandValues(*np.transpose([self._known[node] for node in each]))
            )
        return [self._patches[cell] for cell in cells]
