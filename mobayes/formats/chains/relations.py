"""Relations between columns that their values show."""

from dataclasses import dataclass

import numpy as np

from mobayes.physics.masses import Array, Real

_ROUNDING = 2e-3  # of numbers written with four digits


@dataclass(frozen=True)
class Line:
    slope: float
    offset: float

    def __call__(self, x: Real) -> Real:
        return self.slope * x + self.offset


def straight_line(x: Array, y: Array) -> Line | None:
    """The line, if y = slope · x + offset in every row. An offset within rounding is exactly 0."""
    usable = np.isfinite(x) & np.isfinite(y)
    x, y = x[usable], y[usable]
    if len(x) < 3 or np.ptp(x) == 0 or np.ptp(y) == 0:
        return None
    tolerance = _ROUNDING * np.abs(y) + 5e-3 * y.std()
    slope = float((x - x.mean()) @ (y - y.mean()) / (len(x) * x.var()))
    for line in (Line(float(x @ y / (x @ x)), 0.0), Line(slope, float(y.mean() - slope * x.mean()))):
        if (np.abs(line(x) - y) <= tolerance).all():
            return line
    return None


def is_function_of(x: Array, y: Array) -> bool:
    """Whether y varies, and x alone fixes it: in the order of x, it then hardly moves from one row to the next."""
    usable = np.isfinite(x) & np.isfinite(y)
    x, first = np.unique(x[usable], return_index=True)  # a repeated row shows nothing
    y = y[usable][first]
    if len(x) < 100 or np.ptp(y) <= 1e-6 * np.abs(y).max():
        return False
    return bool(np.abs(np.diff(y)).sum() < 3 * np.ptp(y))


def is_whole(values: Array) -> bool:
    return bool((values == np.round(values)).all())


def is_sorted(values: Array) -> bool:
    """Whether a column runs one way, but for a few rows such as a nested run's last live points."""
    steps = np.diff(values[np.isfinite(values)])
    rising, falling = (steps > 0).sum(), (steps < 0).sum()
    return bool(rising + falling >= 50 and max(rising, falling) > 0.8 * (rising + falling))


def is_nearly_sorted(values: Array) -> bool:
    """Whether the rank of a column follows the number of the row, as it does from one shell of points to the next."""
    values = values[np.isfinite(values)][:: 1 + len(values) // 20_000]
    if len(np.unique(values)) < max(50, len(values) / 10):
        return False
    return bool(abs(np.corrcoef(np.argsort(np.argsort(values)), np.arange(len(values)))[0, 1]) > 0.8)
