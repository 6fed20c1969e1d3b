"""What the adapter of a release with events returns."""

from typing import NamedTuple

from mobayes.experiments.parameter_priors import OscillationPriors
from mobayes.experiments.rates.design import Design
from mobayes.physics.masses import Array


class Events(NamedTuple):
    design: Design  # which holds within the range of fits of ``priors``
    priors: OscillationPriors
    counts: Array  # [bin]
    borrows: tuple[str, ...]  # the parameters whose priors give way to another experiment's
