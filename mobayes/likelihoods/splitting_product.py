"""Where a product of measurements of dm21 and |dm31| peaks, and how far it reaches."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from mobayes.physics.masses import Array, Range, Window

WINDOW = 8.0  # standard deviations to each side
_GRID = (61, 241)  # along dm21 and |dm31|
_ZOOMS = 4


class GaussianFactor(NamedTuple):
    """A measurement of of_dm21 · dm21 + of_dm31 · |dm31|, in eV²."""

    of_dm21: float
    of_dm31: float
    mean: float
    sd: float


class GaussianProduct(NamedTuple):
    """dm21 = mean21 + sd21 · x and |dm31| = mean31 + shear · x + sd31_given_dm21 · y, for unit Gaussians x and y."""

    mean21: float
    mean31: float
    sd21: float
    shear: float
    sd31_given_dm21: float


class Peak(NamedTuple):
    best_fit: tuple[float, float]
    window: Window


def gaussian_product(factors: Iterable[GaussianFactor]) -> GaussianProduct:
    """Gaussians multiply into one, with the precision matrix [[a, b], [b, c]] and (u, v) = that matrix × its mean."""
    a = b = c = u = v = 0.0
    for of_dm21, of_dm31, mean, sd in factors:
        x, y, z = of_dm21 / sd, of_dm31 / sd, mean / sd
        a, b, c = a + x * x, b + x * y, c + y * y
        u, v = u + x * z, v + y * z
    determinant = a * c - b * b
    mean21, mean31 = (c * u - b * v) / determinant, (a * v - b * u) / determinant
    sd21 = math.sqrt(c / determinant)
    return GaussianProduct(mean21, mean31, sd21, -b / c * sd21, 1 / math.sqrt(c))


def gaussian_peak(factors: Iterable[GaussianFactor]) -> Peak:
    mean21, mean31, sd21, shear, sd31_given_dm21 = gaussian_product(factors)
    half_width21, half_width31 = WINDOW * sd21, WINDOW * (abs(shear) + sd31_given_dm21)
    return Peak(
        (mean21, mean31),
        ((mean21 - half_width21, mean21 + half_width21), (mean31 - half_width31, mean31 + half_width31)),
    )


def searched_peak(log_l: Callable[[Array, Array], Array], outline: Sequence[GaussianFactor]) -> Peak:
    """For ln L(dm21, |dm31|) of any shape, by zooming in from a box that holds the window of every measurement."""
    joint = gaussian_product(outline)  # measurements in two conventions that disagree pull on dm21
    small = _hull([(joint.mean21, 2 * joint.sd21), *((each.mean, each.sd) for each in outline if not each.of_dm31)])
    shifted = [(each.mean - each.of_dm21 * dm21, each.sd) for each in outline if each.of_dm31 for dm21 in small]
    window = _zoomed(log_l, (small, _hull(shifted)), WINDOW**2 / 2)
    around21, around31 = _zoomed(log_l, window, 0.0)
    return Peak((sum(around21) / 2, sum(around31) / 2), window)


def _hull(gaussians: list[tuple[float, float]]) -> Range:
    return min(mean - WINDOW * sd for mean, sd in gaussians), max(mean + WINDOW * sd for mean, sd in gaussians)


def _zoomed(log_l: Callable[[Array, Array], Array], window: Window, fall: float) -> Window:
    """The box that reaches one node beyond those at which ln L is within ``fall`` of its top."""
    for _ in range(_ZOOMS):
        small, large = (np.linspace(*edges, count) for edges, count in zip(window, _GRID, strict=True))
        values = log_l(small[:, None], large[None, :])
        rows, columns = np.nonzero(values >= values.max() - fall)
        window = range_around(small, rows), range_around(large, columns)
    return window


def range_around(axis: Array, kept: np.ndarray) -> Range:
    """From the node before the first index of ``kept`` to the node after its last, as far as the axis goes."""
    return float(axis[max(kept.min() - 1, 0)]), float(axis[min(kept.max() + 1, len(axis) - 1)])
