"""The layers of matter between the source and the detector."""

import numpy as np

from mobayes.formats.aedl.values import Block
from mobayes.physics.masses import Array

MAX_LAYERS = 1000
EARTH_RADIUS = 6371.0  # km
MAX_BASELINE = 10_600.0  # km; a longer chord enters the core

# The density in g/cm³ of shells from the surface to the core, each a 500th of the radius thick. These are the values
# that GLoBES 3.2.18 returns for the model in F. D. Stacey, Physics of the Earth (1977).
# fmt: off
_SHELLS = np.array([
    2.80, 2.92, 3.05, 3.18, 3.30, 3.30, 3.31, 3.32, 3.32, 3.33, 3.34, 3.35, 3.35, 3.36, 3.37, 3.38, 3.38, 3.39,
    3.40, 3.40, 3.41, 3.42, 3.43, 3.43, 3.44, 3.45, 3.46, 3.46, 3.47, 3.48, 3.48, 3.49, 3.73, 3.81, 3.82, 3.84,
    3.86, 3.87, 3.89, 3.90, 3.92, 3.94, 3.95, 3.97, 3.98, 4.00, 4.02, 4.03, 4.05, 4.06, 4.08, 4.09, 4.40, 4.40,
    4.41, 4.42, 4.42, 4.43, 4.44, 4.45, 4.45, 4.46, 4.47, 4.47, 4.48, 4.49, 4.49, 4.50, 4.51, 4.52, 4.52, 4.53,
    4.54, 4.54, 4.55, 4.56, 4.56, 4.57, 4.58, 4.58, 4.59, 4.60, 4.61, 4.61, 4.62, 4.63, 4.63, 4.64, 4.65, 4.65,
    4.66, 4.67, 4.68, 4.68, 4.69, 4.70, 4.70, 4.71, 4.72, 4.72, 4.73, 4.74, 4.75, 4.75, 4.76, 4.77, 4.77, 4.78,
    4.79, 4.79, 4.80, 4.81, 4.82, 4.82, 4.83, 4.84, 4.84, 4.85, 4.86, 4.86, 4.87, 4.88, 4.89, 4.89, 4.90, 4.91,
    4.91, 4.92, 4.93, 4.93, 4.94, 4.95, 4.95, 4.96, 4.97, 4.98, 4.98, 4.99, 5.00, 5.00, 5.01, 5.02, 5.02, 5.03,
    5.04, 5.05, 5.05, 5.06, 5.07, 5.07, 5.08, 5.09, 5.09, 5.10, 5.11, 5.12, 5.12, 5.13, 5.14, 5.14, 5.15, 5.16,
    5.16, 5.17, 5.18, 5.19, 5.19, 5.20, 5.21, 5.21, 5.22, 5.23, 5.23, 5.24, 5.25, 5.26, 5.26, 5.27, 5.28, 5.28,
    5.29, 5.30, 5.30, 5.31, 5.32, 5.33, 5.33, 5.34, 5.35, 5.35, 5.36, 5.37, 5.37, 5.38, 5.39, 5.39, 5.40, 5.41,
    5.42, 5.42, 5.43, 5.44, 5.44, 5.45, 5.46, 5.46, 5.47, 5.48, 5.49, 5.49, 5.50, 5.51, 5.51, 5.52, 5.53, 5.53,
    5.54, 5.55, 5.56, 5.56, 5.57, 5.58, 5.58, 5.59, 7.40,
])
# fmt: on


def layers(settings: Block) -> tuple[Array, Array]:
    """Their lengths in km and densities in g/cm³."""
    kind = settings.whole("$profiletype", 1, 3)
    if kind == 3:
        count = settings.whole("$densitysteps", 1, MAX_LAYERS, 1)  # which the first of the two lists sets
        lengths = settings.numbers("$lengthtab", count, "of $densitysteps")
        densities = settings.numbers("$densitytab", len(lengths), "length in $lengthtab")
        if len(lengths) > MAX_LAYERS or np.any(lengths <= 0):
            raise settings.error("$lengthtab", f"must hold at most {MAX_LAYERS:,} lengths, all positive.")
        if np.any(densities < 0):
            raise settings.error("$densitytab", "must not be negative.")
        return lengths, densities
    baseline = settings.positive("$baseline")
    if baseline > MAX_BASELINE:
        raise settings.error("$baseline", f"is over {MAX_BASELINE:,.0f} km. List its layers, with $profiletype = 3.")
    if kind == 1:
        return np.array([baseline]), np.array([_along_chord(baseline, 1000).mean()])
    steps = settings.whole("$densitysteps", 1, MAX_LAYERS)
    return np.full(steps, baseline / steps), _along_chord(baseline, steps)


def _along_chord(baseline: float, steps: int) -> Array:
    """The density at the middle of each of some equal steps."""
    travelled = baseline * (np.arange(steps) + 0.5) / steps
    radius = np.sqrt(EARTH_RADIUS**2 - travelled * (baseline - travelled))
    return _SHELLS[(500 * (1 - radius / EARTH_RADIUS)).astype(int)]
