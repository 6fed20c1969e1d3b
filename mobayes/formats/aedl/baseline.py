"""The layers of matter between the source and the detector."""

import numpy as np

from mobayes.formats.aedl.values import Block
from mobayes.physics.masses import Array

MAX_LAYERS = 1000


def layers(settings: Block) -> tuple[Array, Array]:
    """Their lengths in km and densities in g/cm³."""
    if settings.whole("$profiletype", 1, 3) == 3:
        lengths = settings.numbers("$lengthtab")
        densities = settings.numbers("$densitytab", len(lengths), "length in $lengthtab")
        if len(lengths) > MAX_LAYERS or np.any(lengths <= 0):
            raise settings.error("$lengthtab", f"must hold at most {MAX_LAYERS:,} lengths, all positive.")
        if np.any(densities < 0):
            raise settings.error("$densitytab", "must not be negative.")
        return lengths, densities
    if settings.positive("$baseline") > 805:
        raise settings.error("$profiletype", "must be 3 for a baseline over 805 km.")
    return np.array([settings.positive("$baseline")]), np.array([2.8])
