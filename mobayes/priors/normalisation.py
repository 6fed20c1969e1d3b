"""The integral of a density over three sorted masses, by importance sampling on a lattice."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from mobayes.physics.masses import Array, Range

_LATTICE = np.array([0.8191725133961645, 0.6710436067037893, 0.5497004779019703])  # its multiples fill a cube evenly
_POINTS, _SHIFTS, _BINS = 2**16, 8, 512
_TRAINING_ROUNDS = 3
_EVEN_SHARE = 0.2  # of the draws of each mass, which keeps every part of the box in view


class Integral(NamedTuple):
    log_value: float
    error: float


def over_sorted_masses(log_density: Callable[[Array, Array, Array], Array], bounds: Range) -> Integral:
    """ln ∫ p d(light) d(middle) d(heavy) inside the box, with the standard error over shifts of the lattice.

    The three masses are drawn from one histogram in ln m, which a few rounds fit to the density, and are then sorted.
    """
    edges, even = np.log(np.geomspace(bounds[0], bounds[1], _BINS + 1)), np.full(_BINS, 1 / _BINS)
    lattice, shifts = np.outer(_LATTICE, np.arange(_POINTS)), np.random.default_rng(0)

    def draw(shares: Array) -> tuple[Array, Array]:
        """ln m as [mass, point], and ln of weights whose mean is the integral."""
        shifted = lattice + shifts.random((3, 1))
        ln_m = _sorted(*np.interp(shifted - np.floor(shifted), np.append(0, np.cumsum(shares)), edges))
        width = edges[1] - edges[0]
        bins = np.clip(((ln_m - edges[0]) / width).astype(int), 0, _BINS - 1)
        log_proposal = (np.log(shares / width)[bins] - ln_m).sum(axis=0) + math.log(6)
        return ln_m, log_density(*np.exp(ln_m)) - log_proposal

    shares = even
    for _ in range(_TRAINING_ROUNDS):
        ln_m, log_weights = draw(shares)
        if log_weights.max() > -np.inf:
            counts = np.histogram(ln_m.ravel(), edges, weights=np.tile(np.exp(log_weights - log_weights.max()), 3))[0]
            counts = np.convolve(counts, np.hanning(15), "same")
            shares = (1 - _EVEN_SHARE) * counts / counts.sum() + _EVEN_SHARE * even
    log_weights = np.array([draw(shares)[1] for _ in range(_SHIFTS)])
    top = float(log_weights.max())
    if top == -math.inf:
        return Integral(top, 0.0)
    means = np.exp(log_weights - top).mean(axis=1)
    return Integral(top + math.log(means.mean()), float(means.std(ddof=1) / means.mean() / math.sqrt(_SHIFTS)))


def _sorted(first: Array, second: Array, third: Array) -> Array:
    """The least, the middle and the greatest at each point. NumPy's sort is slow on many short rows."""
    low, high = np.minimum(first, second), np.maximum(first, second)
    return np.array([np.minimum(low, third), np.clip(third, low, high), np.maximum(high, third)])
