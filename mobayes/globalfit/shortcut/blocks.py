"""Work on many toys, a block at a time."""

from collections.abc import Callable
from typing import Any

import numpy as np

from mobayes.physics.masses import Array

_COUNTS_AT_ONCE = 300_000  # toys times bins
_MOST_TOYS_AT_ONCE = 12_500


def by_blocks(function: Callable[[Array], tuple[Array, Array]], counts: Any) -> list[Array]:
    """The arrays [toy, ...] that ``function`` gives for blocks of counts [toy, bin], joined."""
    size = min(_COUNTS_AT_ONCE // counts.shape[1] + 1, _MOST_TOYS_AT_ONCE)
    joined: list[Array] = []
    for start in range(0, len(counts), size):
        found = function(np.asarray(counts[start : start + size], dtype=float, order="C"))
        joined = joined or [np.empty((len(counts), *each.shape[1:])) for each in found]
        for whole, part in zip(joined, found, strict=True):
            whole[start : start + size] = part
    return joined
