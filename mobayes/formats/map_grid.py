"""The rows of a χ² map as a grid, without stray rows, and with its holes filled."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from mobayes.core.errors import InputError
from mobayes.likelihoods.curves.failed import ABSURD, FAR_CHI2
from mobayes.physics.masses import Array

MOST_NODES = 2000  # along one axis
_FEWEST_NODES = 3
_SAME_NODE = 1e-5  # of an axis's length: rounding in the file
_SAME_CHI2 = 0.05
_RARE = 0.05  # a value that this share as many rows have as the most common one is no line of the grid
_MOST_STRAY_ROWS = 10
_LEAST_FILLED = 0.1  # of the grid's nodes
_NEAR_BEST = 9.0  # Δχ² within which a hole must have rows on both sides
_FEWEST_DIFFERENCES = 10
_SPIKE = 50.0  # in χ², above the higher neighbour along every axis

Indices = NDArray[np.intp]


@dataclass(frozen=True, eq=False)
class MapGrid:
    """One ordering's χ². An axis in δCP that goes round the circle ends 2π after it starts."""

    parameters: tuple[str, ...]
    nodes: tuple[Array, ...]
    chi2: Array
    rougher_chi2: Array  # what it could as well have been: with straight lines across holes, and its noise drawn again
    holes: int


def grid_of(columns: dict[str, Array], chi2: Array, lines: Indices, path: object) -> MapGrid:
    """The grid on which the rows lie.

    Args:
        columns: Each row's value of each parameter.
        chi2: NaN where a row has none.
        lines: Of each row in its file.
        path: Of that file.
    """
    axes = [_axis(values, is_only_axis=len(columns) == 1) for values in columns.values()]
    nodes, shape = [each for each, _ in axes], tuple(len(each) for each, _ in axes)
    on_grid = np.logical_and.reduce([places >= 0 for _, places in axes])
    if (~on_grid).sum() > _MOST_STRAY_ROWS or on_grid.sum() < _LEAST_FILLED * math.prod(shape):
        raise InputError(
            f"The rows of {path} do not lie on a grid in {', '.join(columns)}. A map needs one. If a column is a "
            "parameter's best value at each point, skip it with - in `columns`."
        )
    for name, size in zip(columns, shape, strict=True):
        if not _FEWEST_NODES <= size <= MOST_NODES:
            raise InputError(
                f"{path} has {size:,} values of {name}, and a map needs from {_FEWEST_NODES} to {MOST_NODES:,}. "
                "Skip a column that is fixed with - in `columns`."
            )
    kept = on_grid & (np.abs(chi2) < ABSURD)
    places = np.ravel_multi_index([each[kept] for _, each in axes], shape)
    grid = np.full(math.prod(shape), np.nan)
    grid[places] = chi2[kept]
    clashes = np.abs(grid[places] - chi2[kept]) > _SAME_CHI2
    if clashes.any():
        raise InputError(
            f"Line {lines[kept][clashes.argmax()]} of {path} gives a point that comes again with another χ². If a "
            "further parameter varies, or both orderings are in the file, name that in `columns`."
        )
    grid = _without_failed_fits(grid.reshape(shape), path)
    circle = list(columns).index("delta") if "delta" in columns else None
    if circle is not None:
        grid, nodes[circle] = _round_the_circle(grid, nodes[circle], circle, path)
    holes = int(np.isnan(grid).sum())
    filled, rougher = [_filled(grid, nodes, points, path) for points in (4, 2)] if holes else (grid, grid)
    rougher = rougher + _noise(grid) * np.random.default_rng(grid.size).standard_normal(grid.shape)
    return MapGrid(tuple(columns), tuple(nodes), filled, rougher, holes)


def _axis(values: Array, is_only_axis: bool) -> tuple[Array, Indices]:
    """The nodes, and each row's place among them; −1 for a stray row, such as that of the best fit."""
    distinct, counts = np.unique(values, return_counts=True)
    starts = np.flatnonzero(np.diff(distinct, prepend=-np.inf) > _SAME_NODE * np.ptp(distinct))
    nodes, counts = distinct[starts], np.add.reduceat(counts, starts)
    is_line = np.full(len(nodes), True) if is_only_axis else (counts > 1) & (counts >= _RARE * counts.max())
    places = np.where(is_line, np.cumsum(is_line) - 1, -1)
    return nodes[is_line], places[np.searchsorted(nodes, values, side="right") - 1]


def _noise(chi2: Array) -> float:
    """The scatter of χ² near the best fit, from rounding or imperfect fits. It shows alike along every axis.

    A fourth difference of independent noise has √70 times its size, and one in four exceeds 1.15 times that.
    """
    near_best, estimates = np.where(chi2 < np.nanmin(chi2) + FAR_CHI2, chi2, np.nan), []
    for axis in range(chi2.ndim):
        differences = np.abs(np.diff(near_best, 4, axis))
        if np.isfinite(differences).sum() < _FEWEST_DIFFERENCES:  # too coarse to tell noise from shape
            return 0.0
        estimates.append(float(np.nanquantile(differences, 0.75)) / (1.15 * math.sqrt(70)))
    return min(estimates)


def _without_failed_fits(chi2: Array, path: object) -> Array:
    """With NaN for a placeholder such as 99999 or 0.

    That is a highest value that is repeated and far above the next, or a node that is far above, or far below, both
    neighbours on every axis.
    """
    is_highest = chi2 == np.nanmax(chi2)
    others = chi2[~is_highest & ~np.isnan(chi2)]
    if is_highest.sum() > 1 and len(others) and np.nanmax(chi2) - others.max() > _SPIKE + 3 * np.ptp(others):
        chi2 = np.where(is_highest, np.nan, chi2)
    is_lowest, is_below_cliff = chi2 == np.nanmin(chi2), np.full(chi2.shape, False)
    is_spike, is_pit = np.full((2, *chi2.shape), True)
    for axis in range(chi2.ndim):
        padded = np.moveaxis(chi2, axis, 0)[[1, *range(chi2.shape[axis]), -2]]
        before, after = np.moveaxis(padded[:-2], 0, axis), np.moveaxis(padded[2:], 0, axis)
        higher = np.fmax(before, after)
        is_spike &= chi2 - higher > _SPIKE + 3 * (higher - np.nanmin(chi2))
        is_pit &= chi2 < np.fmin(before, after) - FAR_CHI2
        is_below_cliff |= is_lowest & (higher - chi2 > FAR_CHI2)
    if (is_below_cliff & ~is_pit).sum() > max(chi2.shape):
        raise InputError(
            f"Many points of {path} have χ² = {np.nanmin(chi2):g}, beside far higher ones. If those were never "
            "computed, delete their rows."
        )
    return np.where(is_spike | is_pit, np.nan, chi2)


def _filled(chi2: Array, nodes: list[Array], points: int, path: object) -> Array:
    """Each hole from a polynomial through that many nodes, along the axis on which it is narrowest."""
    holes = np.nonzero(np.isnan(chi2))
    guess, narrowest = np.full(len(holes[0]), np.nan), np.full(len(holes[0]), np.inf)
    for axis in range(chi2.ndim):
        values, widths = _along(chi2, holes, axis, nodes[axis], points)
        is_better = widths < narrowest
        guess[is_better], narrowest[is_better] = values[is_better], widths[is_better]
    filled = chi2.copy()
    filled[holes] = guess
    return _with_rim(filled, path) if np.isnan(guess).any() else filled


def _along(chi2: Array, holes: tuple[Indices, ...], axis: int, nodes: Array, points: int) -> tuple[Array, Array]:
    """Lagrange's interpolation at each hole, and the hole's width in nodes. That is infinite if a side has no row."""
    size = len(nodes)

    def at(array: np.ndarray, places: Indices) -> np.ndarray:
        return array[(*holes[:axis], np.clip(places, 0, size - 1), *holes[axis + 1 :])]

    index = np.arange(size).reshape([-1 if each == axis else 1 for each in range(chi2.ndim)])
    previous = np.maximum.accumulate(np.where(np.isnan(chi2), -1, index), axis)
    following = np.flip(np.minimum.accumulate(np.flip(np.where(np.isnan(chi2), size, index), axis), axis), axis)
    left, right = at(previous, holes[axis]), at(following, holes[axis])
    stencil = np.array([left, right, at(previous, left - 1), at(following, right + 1)])
    is_usable = (stencil >= 0) & (stencil < size)
    is_usable[2:] &= (stencil[2:] != stencil[:2]) & (points > 2)
    x, values = nodes[np.clip(stencil, 0, size - 1)], np.zeros(len(left))
    for point in range(4):
        weight = np.ones(len(left))
        for other in {0, 1, 2, 3} - {point}:
            both = is_usable[point] & is_usable[other]
            weight[both] *= (nodes[holes[axis]] - x[other])[both] / (x[point] - x[other])[both]
        values += np.where(is_usable[point], weight * at(chi2, stencil[point]), 0)
    return values, np.where(is_usable[0] & is_usable[1], right - left, np.inf)


def _with_rim(chi2: Array, path: object) -> Array:
    """A hole that is open to the outside takes the χ² of the nearest node, plus the square of its distance in nodes."""
    from scipy.ndimage import distance_transform_edt

    distance, nearest = distance_transform_edt(np.isnan(chi2), return_indices=True)
    filled = chi2[tuple(nearest)]
    if filled[distance > 0].min() < np.nanmin(chi2) + _NEAR_BEST:
        raise InputError(f"{path} lacks points at the rim of its grid, near the best fit. Is the file cut short?")
    return np.asarray(filled + distance**2)


def _round_the_circle(chi2: Array, nodes: Array, axis: int, path: object) -> tuple[Array, Array]:
    """With the first node again after 2π, unless the axis covers only a part of the circle."""
    steps = np.diff(nodes)
    if math.tau - np.ptp(nodes) > 2.5 * steps.max():
        return chi2, nodes
    kept = np.flatnonzero(nodes < nodes[0] + math.tau - steps.min() / 4)
    if len(kept) < len(nodes):
        first, again = chi2.take(0, axis), chi2.take(len(kept), axis)
        if (np.abs(first - again) > 1 + 0.2 * (first - np.nanmin(chi2))).any():
            raise InputError(f"χ² in {path} differs between δCP and δCP + 2π. Check the unit of δCP in `columns`.")
    return chi2.take([*kept, 0], axis), np.append(nodes[kept], nodes[0] + math.tau)
