"""The minimum of a χ² that is known at evenly spaced nodes, for many toys at once."""

from typing import NamedTuple

import numpy as np

from mobayes.physics.masses import Array


class Minimum(NamedTuple):
    """χ² ≈ value + bend · (node − place)², with the nodes numbered from 0."""

    value: Array
    place: Array
    bend: Array


def lowest(chi2: Array, may_pass_ends: bool = False) -> Minimum:
    """Along the last axis, from the parabola through the lowest node and its two neighbours."""
    last = chi2.shape[-1] - 1
    best = chi2.argmin(axis=-1)
    middle = np.clip(best, 1, last - 1)
    left, centre, right = (np.take_along_axis(chi2, middle[..., None] + step, -1)[..., 0] for step in (-1, 0, 1))
    slope, bend = (right - left) / 2, (right + left) / 2 - centre
    step = np.where(bend > 0, -slope / (2 * np.maximum(bend, 1e-30)), best - middle)
    if not may_pass_ends:
        step = np.clip(step, -1, 1)
    return Minimum(centre + step * (slope + step * bend), middle + step, np.maximum(bend, 0))
