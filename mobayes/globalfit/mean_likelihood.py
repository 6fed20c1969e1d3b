"""What either way of averaging a likelihood returns."""

from typing import NamedTuple

from mobayes.physics.masses import Array

WORST_ERROR = 0.2  # of ln Z; a larger one is refused, unless it is that of one toy among many


class MeanLikelihood(NamedTuple):
    """The evidence of one ordering, with an entry for each toy."""

    ln_z: Array  # ln of the mean of exp(−χ²/2) over the priors, where χ² has no penalties
    error: Array  # its standard error; zero from a quadrature rule
    lowest_chi2: Array  # roughly, within the priors
