"""How often repeated experiments would disagree at least this much, if the best joint fit were the truth.

Each data set is a unit Gaussian zᵢ about the truth. With rᵢ(m) its prediction at the lightest mass m, the statistic is

    Δχ²(z) = min over m ≥ 0 of Σ (zᵢ − rᵢ(m))²  −  Σ (distance of zᵢ from the range of its own fit)².

The limits on m and on each own fit keep it from following a χ² distribution. It grows along every ray from z = 0, so
the p-value is the mean, over directions, of the χ² tail beyond the radius at which Δχ² reaches the observed value.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.special import chdtrc, log_ndtr, ndtri

from mobayes.physics.masses import Array

_PERFECT = 1e-3  # a χ² that the search for the best fit cannot tell from zero
_DIRECTIONS = 512
_HALVINGS = 12
_FURTHER = 7.0  # radii this far beyond the observed one carry no weight


@dataclass(frozen=True)
class Reading:
    """One measured quantity, in units of its error and counted from its value at the best joint fit."""

    path: Array  # its prediction at each of a common list of rising lightest masses
    lowest: float  # the range that its own fit may take
    highest: float
    of_splittings: bool = False


def ln_p_value(delta_chi2: float, depth: float, readings: Sequence[Reading]) -> float:
    """ln P(Δχ² ≥ the observed value). ``depth`` is as for :func:`ln_p_of_one`."""
    if delta_chi2 + depth**2 < _PERFECT:
        return 0.0
    least = ln_p_of_one(delta_chi2, depth)
    if not readings or (len(readings) == 1 and not readings[0].of_splittings):
        return least
    directions = _directions(len(readings))
    statistic = _Statistic(readings, directions)
    furthest = math.sqrt(delta_chi2 + depth**2) + _FURTHER
    inside, outside = np.zeros(len(directions)), np.full(len(directions), furthest)
    for _ in range(_HALVINGS):
        radius = (inside + outside) / 2
        reached = statistic(radius) >= delta_chi2
        inside, outside = np.where(reached, inside, radius), np.where(reached, radius, outside)
    p_value = float(chdtrc(len(readings), ((inside + outside) / 2) ** 2).mean())
    return max(least, math.log(p_value)) if p_value > 0 else least


def ln_p_of_one(delta_chi2: float, depth: float) -> float:
    """ln Φ(−√(Δχ² + depth²)): exact for one measurement of the mass scale, and the least that several can give.

    ``depth`` is the number of errors by which the measurements lie below zero, added in quadrature.
    """
    return float(log_ndtr(-math.sqrt(delta_chi2 + depth**2)))


class _Statistic:
    """Δχ² at a radius along each direction. The predictions are joined by straight segments."""

    def __init__(self, readings: Sequence[Reading], directions: Array) -> None:
        self.directions = directions
        self.lowest, self.highest = np.transpose([(each.lowest, each.highest) for each in readings])
        path = np.column_stack([each.path for each in readings])
        starts, steps = path[:-1], np.diff(path, axis=0)
        self.lengths = np.linalg.norm(steps, axis=1)
        tangents = steps / np.maximum(self.lengths, 1e-300)[:, None]
        self.start_squared, self.start_along = (starts**2).sum(axis=1), (starts * tangents).sum(axis=1)
        self.towards_start, self.towards_tangent = directions @ starts.T, directions @ tangents.T

    def __call__(self, radius: Array) -> Array:
        radius = radius[:, None]
        to_start = radius**2 - 2 * radius * self.towards_start + self.start_squared
        along = radius * self.towards_tangent - self.start_along
        travelled = np.clip(along, 0, self.lengths)
        joint = (to_start - travelled * (2 * along - travelled)).min(axis=1)
        z = radius * self.directions
        return np.asarray(joint - ((z - np.clip(z, self.lowest, self.highest)) ** 2).sum(axis=1))


@cache
def _directions(dimensions: int) -> Array:
    """Unit vectors that cover the sphere evenly, from a lattice on the powers of the root of x^(d+1) = x + 1."""
    root = 2.0
    for _ in range(40):
        root = (1 + root) ** (1 / (dimensions + 1))
    cube = (0.5 + np.arange(1, _DIRECTIONS // 2 + 1)[:, None] * root ** -np.arange(1.0, dimensions + 1)) % 1
    normal = ndtri(cube)
    half = normal / np.linalg.norm(normal, axis=1, keepdims=True)
    return np.vstack([half, -half])
