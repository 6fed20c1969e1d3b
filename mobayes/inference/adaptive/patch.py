"""One rectangle in edge coordinates, and the Chebyshev series that stands for it."""

import math
from dataclasses import dataclass, replace

import numpy as np

from mobayes.inference.adaptive.panels import IntegrandValues
from mobayes.inference.chebyshev import panel_rule, truncation
from mobayes.physics.masses import Array, Range

KL_SLACK = 50  # ⟨ln L⟩ is interpolated to this multiple of the tolerance along each axis
FIRST_ORDER, LAST_ORDER = 5, 17
_TRUSTED, _USELESS = 0.3, 3.0  # errors in ln f
_LAST_THREE = np.array([0.08, 0.7, 2.0])  # of the last coefficients: the least that a series is taken to leave out
_CONVERGING = 0.02  # the fall of the coefficients over half a series, at which more nodes beat a split


@dataclass(frozen=True)
class Rectangle:
    """A range and a number of nodes along each axis: the shape, and then the size."""

    ranges: tuple[Range, ...]
    orders: tuple[int, ...] = (FIRST_ORDER, FIRST_ORDER)

    def nodes(self) -> Array:
        """[node, axis], with the size running fastest."""
        shapes, sizes = (
            (low + high) / 2 + (high - low) / 2 * panel_rule(order).nodes
            for (low, high), order in zip(self.ranges, self.orders, strict=True)
        )
        return np.column_stack([np.repeat(shapes, len(sizes)), np.tile(sizes, len(shapes))])

    def with_axis(self, axis: int, ends: Range, order: int) -> "Rectangle":
        ranges, orders = list(self.ranges), list(self.orders)
        ranges[axis], orders[axis] = ends, order
        return replace(self, ranges=tuple(ranges), orders=tuple(orders))


@dataclass(frozen=True)
class Patch:
    """Where the series cannot be trusted, it is a bound from above, with an error of 100%."""

    cell: Rectangle
    coefficients: Array  # [ln f or ⟨ln L⟩, shape, size]
    error: float  # of f, relative; with that of the values
    misfit: Array  # [axis]: the error of the series alone, in ln f or in ⟨ln L⟩ over its slack
    converging: tuple[bool, ...] = (False, False)  # along each axis

    @classmethod
    def through(cls, cell: Rectangle, values: IntegrandValues) -> "Patch":
        """From the values at the cell's nodes."""
        values = values.reshape(cell.orders)
        finite, top = np.isfinite(values.log_f), values.log_f.argmax()
        level = np.array([values.log_f.flat[top], values.log_l.flat[top]])[:, None, None]
        if not finite.any():
            return cls(cell, level, 0.0, np.zeros(2))
        if not finite.all():  # f is zero in a part of the cell: split the axis that crosses its border more often
            crossings = np.array([np.diff(finite, axis=axis).any(axis=axis).mean() for axis in (0, 1)])
            return cls(cell, level, 1.0, crossings / crossings.sum())
        along_shape, along_size = (panel_rule(order).to_coefficients for order in cell.orders)
        coefficients = along_shape @ np.array([values.log_f, values.log_l]) @ along_size.T
        sizes = [np.abs(coefficients).sum(axis=other).T for other in (2, 1)]  # each [degree, ln f or ⟨ln L⟩]
        of_log_f, of_log_l = np.transpose([_left_out(each) for each in sizes])
        misfit = np.maximum(of_log_f, of_log_l / (2 * KL_SLACK))
        converging = tuple(bool(each[-2:, 0].sum() < _CONVERGING * each[3:5, 0].sum()) for each in sizes)
        error = float(of_log_f.sum())
        if error <= _TRUSTED:
            return cls(cell, coefficients, math.expm1(error) + values.error.max(), misfit, converging)
        bound = level if error > _USELESS else coefficients
        bound[0, 0, 0] += 2 * error
        return cls(cell, bound, 1.0, of_log_f / error, converging)

    def finer(self, allowed: float, landmarks: Array) -> list[Rectangle]:
        """The cells that replace it, towards a misfit of ``allowed``. A split falls on a landmark in size if it can."""
        cells = [self.cell]
        for axis, ((low, high), order) in enumerate(zip(self.cell.ranges, self.cell.orders, strict=True)):
            if self.misfit[axis] < max(allowed / 2, self.misfit.max() / 30):
                continue
            if order == FIRST_ORDER or (order < LAST_ORDER and self.converging[axis]):
                cells = [cell.with_axis(axis, (low, high), 2 * order - 1) for cell in cells]
                continue
            cut = (low + high) / 2
            inside = landmarks[(low < landmarks) & (landmarks < high)]
            if axis == 1 and len(inside):
                cut = float(inside[np.abs(inside - cut).argmin()])
            halves = (low, cut), (cut, high)
            cells = [cell.with_axis(axis, ends, 2 * FIRST_ORDER - 1) for cell in cells for ends in halves]
        return cells


def _left_out(sizes: Array) -> Array:
    """Near a knee the last coefficients can both be small by chance, so less is made of their decay than usual."""
    return np.asarray(np.maximum(truncation(sizes), _LAST_THREE @ sizes[-3:]))
