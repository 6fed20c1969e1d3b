"""Work on many toys, a block at a time."""

from collections.abc import Callable
from typing import Any

import numpy as np

from mobayes.physics.masses import Array

_COUNTS_AT_ONCE = 150_000  # toys times bins


def by_blocks(function: Callable[[Array], tuple[Array, ...]], counts: Any) -> list[Array]:
    """The arrays [toy, ...] that ``function`` gives for blocks of counts [toy, bin], joined."""
    blocks = np.array_split(counts, min(counts.size // _COUNTS_AT_ONCE + 1, len(counts)))
    found = [function(np.asarray(block, dtype=float, order="C")) for block in blocks]
    return [np.concatenate(each) for each in zip(*found, strict=True)]
