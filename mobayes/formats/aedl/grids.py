"""The two energy grids of a GLoBES experiment."""

import numpy as np

from mobayes.formats.aedl.values import Block
from mobayes.physics.masses import Array

MAX_CELLS = 10_000


def centres(edges: Array) -> Array:
    return (edges[:-1] + edges[1:]) / 2


def bin_edges(settings: Block) -> Array:
    """Of the reconstructed energy, in GeV."""
    return _edges(settings, "$emin", "$emax", "$bins", "$binsize")


def sampling_edges(settings: Block) -> Array:
    """Of the true energy, in GeV. Its range and its number of equal steps default to those of the bins."""
    lowest = "$sampling_min" if "$sampling_min" in settings else "$emin"
    highest = "$sampling_max" if "$sampling_max" in settings else "$emax"
    given = "$sampling_points" in settings or "$sampling_stepsize" in settings
    default_count = None if given else len(bin_edges(settings)) - 1
    return _edges(settings, lowest, highest, "$sampling_points", "$sampling_stepsize", default_count)


def _edges(settings: Block, lowest: str, highest: str, count: str, widths: str, default: int | None = None) -> Array:
    low, high = settings.positive(lowest, or_zero=True), settings.positive(highest)
    if high <= low:
        raise settings.error(highest, f"must be above {lowest}.")
    if widths not in settings:
        return np.linspace(low, high, settings.whole(count, 1, MAX_CELLS, default) + 1)
    steps = settings.numbers(widths, settings.whole(count, 1, MAX_CELLS) if count in settings else None, "step")
    if len(steps) > MAX_CELLS or np.any(steps <= 0):
        raise settings.error(widths, f"must hold at most {MAX_CELLS:,} widths, all positive.")
    return low + np.concatenate([[0.0], np.cumsum(steps)])
