"""What an experiment must allow, for toys or a spectrum without fluctuations to make sense."""

import math

from mobayes.core.errors import InputError
from mobayes.experiments.experiment import AnyExperiment
from mobayes.physics.masses import Ordering


def require_independent(experiment: AnyExperiment) -> None:
    """Refuse toys of an experiment whose samples share events."""
    for sample in experiment.design().samples:
        if sample.repeats:
            raise InputError(
                f"There are no toys of {experiment.name}: its rule '{sample.name}' counts the events of "
                f"'{sample.repeats[0]}' again, so independent counts in the two would not be a real experiment. "
                "Use a file that counts each event once."
            )


def require_priors(experiment: AnyExperiment) -> None:
    """Refuse an experiment that has no Bayes factor, and so no toys from its priors either."""
    require_independent(experiment)
    if reason := experiment.design().why_no_likelihood():
        raise InputError(f"Toys of {experiment.name} cannot be drawn from its priors or weighed by them. {reason}")


def require_allowed_delta(experiment: AnyExperiment, truth: Ordering, delta: float) -> None:
    """Refuse a true δCP outside the experiment's prior."""
    phase = experiment.priors().under(truth).delta
    if abs(math.remainder(delta - phase.centre, math.tau)) > (phase.high - phase.low) / 2 + 0.01:
        raise InputError(
            f"{experiment.name} does not allow δCP = {delta:g} under {truth}, so its fit could not find the truth. "
            "Use an experiment in which δCP is free, such as nova-free."
        )
