"""The check that a true value, chosen for a spectrum without fluctuations, is one that its fit can find."""

import math

from mobayes.core.errors import InputError
from mobayes.experiments.loading import AnyExperiment
from mobayes.physics.masses import Ordering


def require_allowed_delta(experiment: AnyExperiment, truth: Ordering, delta: float) -> None:
    """Refuse a true δCP outside the experiment's prior."""
    phase = experiment.priors(truth).delta
    if abs(math.remainder(delta - phase.centre, math.tau)) > (phase.high - phase.low) / 2 + 0.01:
        raise InputError(
            f"{experiment.name} does not allow δCP = {delta:g} under {truth}, so its fit could not find the truth. "
            "Use an experiment in which δCP is free, such as nova-free."
        )
