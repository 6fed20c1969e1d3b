"""Quasi-random points, which fill a cube more evenly than random ones."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

BITS = 30  # binary digits of each coordinate


@lru_cache(maxsize=16)
def sobol_points(count: int, dimensions: int, seed: int = 0) -> NDArray[np.float64]:
    """Scrambled Sobol points in the unit cube, as a read-only array [point, dimension]. ``count`` is a power of 2."""
    from scipy.stats import qmc  # which is slow to import

    points = qmc.Sobol(dimensions, bits=BITS, seed=seed).random(count)
    points.flags.writeable = False
    return np.asarray(points)
