"""The posterior of data sets without nuisance parameters, on a product grid.

    Z = ∫ exp(−Σ χ²/2) d|dm²| d dm21 d s12² d s13² d s23² dδCP/2π

The grid first shrinks to where Δχ² < 64. The trapezoid rule then converges faster than any power of the spacing, and an
axis is refined while leaving out every other node would change Z. A parameter that no data measure keeps one value.
"""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np

from mobayes.experiments.dataset import Dataset, measured_axes
from mobayes.experiments.parameter_grid import AXES, LARGE, LARGE_SPLITTINGS, ParameterGrid, axis_of
from mobayes.globalfit.posterior.base import (
    MAXIMAL_MIXING,
    Chi2Profile,
    OrderingPosterior,
    SplittingSurface,
    cubic_spline,
)
from mobayes.globalfit.posterior.elimination import Reduction, eliminate, integral, lowest_node, minimum
from mobayes.likelihoods.splitting_product import WINDOW, range_around
from mobayes.physics.angle_basis import wrapped
from mobayes.physics.masses import Array, Ordering, Range

# The widest range of each axis, and the one that is searched if no data set says where it lies.
_LIMITS = {LARGE: (3e-4, 0.02), "dm21": (1e-6, 3e-4), "s12sq": (0.0, 1.0), "s13sq": (0.0, 1.0), "s23sq": (0.0, 1.0)}
_USUAL = {LARGE: (1e-3, 5e-3), "dm21": (3e-5, 1.5e-4), "s12sq": (0.1, 0.5), "s13sq": (0.0, 0.1), "s23sq": (0.2, 0.8)}
_NODES = {LARGE: 49, "dm21": 25, "s12sq": 25, "s13sq": 25, "s23sq": 61, "delta": 36}
_MOST_NODES = 800  # along an axis
_MOST_VALUES = 3e6  # of one data set's χ², beyond which no axis of it is refined
_ZOOMS = 8
_TOLERANCE = 2e-3  # of ln Z, from leaving out every other node of one axis
_DELTA = AXES.index("delta")


class GridPosterior(OrderingPosterior):
    """One ordering on a grid.

    Args:
        datasets: Without nuisance parameters.
        ordering: NO or IO.
        assumed: A value for each axis, in case no data measure it.

    Attributes:
        rule_error: Of ln Z, from the grid's spacing and its ends.
    """

    def __init__(self, datasets: Sequence[Dataset], ordering: Ordering, assumed: Mapping[str, float]) -> None:
        self.datasets, self.ordering = datasets, ordering
        measured = measured_axes(datasets)
        self.measured = tuple(axis for axis in AXES if axis in measured)
        nodes = {axis: self._first_nodes(axis) if axis in measured else np.array([assumed[axis]]) for axis in AXES}
        self._use(ParameterGrid(ordering, self._large_splitting(), nodes))
        self._zoom_in()
        self.rule_error = self._refine()

    @cached_property
    def ln_z(self) -> float:
        return self._ln_z_of(self._terms)

    @cached_property
    def chi2(self) -> float:
        return self.chi2_at_best(self.datasets)

    @cached_property
    def best(self) -> dict[str, float]:
        names = [name for axis in self.measured for name in (("dm31", "dm32") if axis == LARGE else (axis,))]
        return {name: self._best_point[name].item() for name in names}

    def chi2_at_best(self, datasets: Sequence[Dataset]) -> float:
        return sum(dataset.chi2_on_grid(self._best_point).item() for dataset in datasets)

    def shift_of_ln_z(self, varied: Sequence[Dataset]) -> float:
        """With those in place of the data sets."""
        pairs = zip(varied, self.datasets, self._terms, strict=True)
        return (
            self._ln_z_of([term if new is old else new.chi2_on_grid(self.grid) for new, old, term in pairs]) - self.ln_z
        )

    def profile(self, *names: str) -> Chi2Profile:
        axes = [axis_of(name) for name in names]
        is_sheared = bool(set(names) & set(LARGE_SPLITTINGS) - {self.grid.large_splitting})
        chi2 = self._reduced({*axes, "dm21"} if is_sheared else axes, minimum(_DELTA))
        nodes = dict(self.grid.nodes)
        if is_sheared:
            nodes[LARGE], chi2 = self._in_other_splitting(chi2)
            chi2 = eliminate([chi2], [AXES.index(axis) for axis in axes], minimum(_DELTA))
        if "delta" in axes:
            nodes["delta"], chi2 = (
                np.append(nodes["delta"], math.pi),
                chi2.take([*range(chi2.shape[_DELTA]), 0], _DELTA),
            )
        chi2 = np.moveaxis(chi2, [AXES.index(axis) for axis in axes], range(len(axes)))
        return Chi2Profile(tuple(nodes[axis] for axis in axes), chi2.reshape(chi2.shape[: len(axes)]) - self.chi2)

    def upper_octant(self) -> float:
        if "s23sq" not in self.measured:
            return 0.5
        nodes = self.grid.nodes["s23sq"]
        density = cubic_spline(nodes, self.marginal("s23sq"))
        upper = density.integrate(np.clip(MAXIMAL_MIXING, nodes[0], nodes[-1]), nodes[-1])
        return float(np.clip(upper / density.integrate(nodes[0], nodes[-1]), 0, 1))

    def marginal(self, axis: str) -> Array:
        """The density along one axis at its nodes, up to a factor."""
        chi2 = self._reduced([axis], self._integral()).ravel()
        return np.asarray(np.exp((chi2.min() - chi2) / 2))

    def splitting_surface(self) -> SplittingSurface:
        large, dm21 = self.grid.nodes[LARGE], self.grid.nodes["dm21"]
        chi2 = self._reduced([LARGE, "dm21"], self._integral()).reshape(len(large), len(dm21))
        shift = 0.0 if self.grid.large_splitting == "dm31" else -self._sign
        return SplittingSurface(large, dm21, shift, -chi2 / 2)

    @property
    def _sign(self) -> float:
        return 1.0 if self.ordering == "NO" else -1.0

    def _use(self, grid: ParameterGrid) -> None:
        self.grid, self._terms = grid, [dataset.chi2_on_grid(grid) for dataset in self.datasets]

    def _reduced(self, keep: Sequence[str] | set[str], reduction: Reduction) -> Array:
        return eliminate(self._terms, [AXES.index(axis) for axis in keep], reduction)

    def _integral(self) -> Reduction:
        return integral([_weights(axis, self.grid.nodes[axis]) for axis in AXES])

    def _ln_z_of(self, terms: Sequence[Array]) -> float:
        return -eliminate(terms, (), self._integral()).item() / 2

    def _large_splitting(self) -> str:
        """That of the data set with the most parameters, whose χ² then needs no axis in dm21."""
        named = [each for each in self.datasets if {"dm31", "dm32"} & set(each.support(self.ordering))]
        largest = max(named, key=lambda dataset: len(dataset.measures()), default=None)
        return "dm31" if largest is not None and "dm31" in largest.support(self.ordering) else "dm32"

    def _first_nodes(self, axis: str) -> Array:
        if axis == "delta":
            return self._nodes(axis, (-math.pi, math.pi))
        supports = [each.support(self.ordering) for each in self.datasets]
        ranges = [ends for support in supports for name, ends in support.items() if axis_of(name) == axis]
        low, high = np.clip([np.min(ranges or _USUAL[axis]), np.max(ranges or _USUAL[axis])], *_LIMITS[axis])
        return self._nodes(axis, (low, high))

    def _nodes(self, axis: str, ends: Range, count: int = 0) -> Array:
        """Along the large splitting, where χ² can oscillate, they are at most about four of any map's steps apart."""
        count = count or _NODES[axis]
        if axis == LARGE:
            spacing = min(dataset.spacing(self.ordering).get(axis, math.inf) for dataset in self.datasets)
            count = max(count, 2 * min(math.ceil((ends[1] - ends[0]) / spacing / 8), 60) + 1)
        return np.linspace(*ends, count, endpoint=axis != "delta")

    def _zoom_in(self) -> None:
        for _ in range(_ZOOMS):
            narrower = {}
            for axis in set(self.measured) - {"delta"}:
                nodes, chi2 = self.grid.nodes[axis], self._reduced([axis], lowest_node).ravel()
                low, high = range_around(nodes, np.flatnonzero(chi2 <= chi2.min() + WINDOW**2))
                if high - low < 0.8 * np.ptp(nodes):
                    narrower[axis] = self._nodes(axis, (low, high))
            if not narrower:
                return
            self._use(self.grid.with_nodes(**narrower))

    def _refine(self) -> float:
        """Halve the spacing of each axis that is too coarse. Returns the error of ln Z that is left."""
        while True:
            errors, finer = [], dict[str, Array]()
            for axis in self.measured:
                nodes, density = self.grid.nodes[axis], self.marginal(axis)
                total = density @ _weights(axis, nodes)
                error = abs(density[::2] @ _weights(axis, nodes[::2]) / total - 1)
                largest = max(term.size for term in self._terms if term.shape[AXES.index(axis)] > 1)
                if error > _TOLERANCE and 2 * len(nodes) < _MOST_NODES and largest * 2 ** len(finer) < _MOST_VALUES:
                    if axis == "delta":
                        finer[axis] = self._nodes(axis, (-math.pi, math.pi), 2 * len(nodes))
                    else:
                        finer[axis] = np.linspace(nodes[0], nodes[-1], 2 * len(nodes) - 1)
                open_ends = [end for end in (0, -1) if axis != "delta" and nodes[end] not in (0.0, 1.0)]
                errors.append(error + density[open_ends].sum() * np.ptp(nodes) / total / 4)
            if not finer:
                return float(sum(errors))
            self._use(self.grid.with_nodes(**finer))

    @cached_property
    def _best_point(self) -> ParameterGrid:
        """Each parameter in turn is fixed at the minimum of its profile, so that all belong to the same octant."""
        grid, terms = self.grid, self._terms
        for axis in self.measured:
            chi2 = eliminate(terms, [AXES.index(axis)], minimum(_DELTA)).ravel()
            grid = grid.with_nodes(**{axis: np.array([_lowest_place(axis, grid.nodes[axis], chi2)])})
            terms = [dataset.chi2_on_grid(grid) for dataset in self.datasets]
        return grid

    def _in_other_splitting(self, chi2: Array) -> tuple[Array, Array]:
        """χ² over the other large splitting, and its nodes. |dm31| = |dm32| ± dm21."""
        large, dm21 = self.grid.nodes[LARGE], self.grid.nodes["dm21"]
        step = self._sign if self.grid.large_splitting == "dm32" else -self._sign
        other = large + step * self._best_point["dm21"].item()
        places = [np.clip(other - step * each, large[0], large[-1]) for each in dm21]
        return other, np.stack([cubic_spline(large, chi2[:, column])(at) for column, at in enumerate(places)], axis=1)


def _weights(axis: str, nodes: Array) -> Array:
    """Of the trapezoid rule, times the density of the prior."""
    if axis == "delta" or len(nodes) == 1:
        return np.full(len(nodes), 1 / len(nodes))
    weights = np.full(len(nodes), nodes[1] - nodes[0])
    weights[[0, -1]] /= 2
    return weights


def _lowest_place(axis: str, nodes: Array, chi2: Array) -> float:
    if axis == "delta":
        nodes, chi2 = np.append(nodes, math.pi), np.append(chi2, chi2[0])
    spline = cubic_spline(nodes, chi2, is_periodic=axis == "delta")
    turns = spline.derivative().roots(extrapolate=False)
    best = nodes[chi2.argmin()]
    distance = np.abs(wrapped(turns - best)) if axis == "delta" else np.abs(turns - best)
    places = np.append(turns[distance < nodes[1] - nodes[0]], best)  # a spline can swing beside a kink elsewhere
    return float(places[spline(places).argmin()])
