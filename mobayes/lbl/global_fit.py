"""The study's experiments as global fits, under the priors of their own files."""

from typing import Any

from mobayes.experiments.experiment import AnyExperiment
from mobayes.experiments.spectra import Spectra
from mobayes.globalfit.fit import GlobalFit


def global_fit(experiment: AnyExperiment, counts: Any = None) -> GlobalFit:
    """Of checked counts [toy, bin]. Without any, it serves to draw toys."""
    return GlobalFit([Spectra(experiment, counts)])


def varied_parameters(experiment: AnyExperiment) -> list[str]:
    """dm32, every other parameter that is free under either ordering, and the pulls."""
    normal, inverted = (each._asdict() | {"density": experiment.density_prior()} for each in experiment.priors())
    free = [name for name in normal if name == "dm32" or normal[name].free or inverted[name].free]
    return free + [pull.name for pull in experiment.design().pulls]


def only_dm32_varies(experiment: AnyExperiment) -> bool:
    """Apart from normalisations, which drop out in closed form. If so, a fit is about a hundred times faster."""
    normalisations = [pull.name for pull in experiment.design().pulls if pull.prior == "gamma"]
    return varied_parameters(experiment) == ["dm32", *normalisations]
