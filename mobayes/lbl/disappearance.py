"""The experiment of the paper's two-flavour benchmark: P = 1 − 0.9951 sin²(1.27 Δm² L/E) at the centre of each bin."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from msgspec.structs import replace
from scipy.optimize import brentq

from mobayes.core.errors import InputError
from mobayes.core.progress import counted
from mobayes.experiments.compiled import CompiledExperiment
from mobayes.experiments.loading import PAPER, ExperimentLike, get_experiment
from mobayes.experiments.parameter_priors import OscillationPriors, ParameterPrior
from mobayes.experiments.parameters import ByParameter
from mobayes.experiments.rates.design import Beam, Component, Contribution, Design, Sample
from mobayes.experiments.toml.experiment import Experiment
from mobayes.lbl.global_fit import global_fit
from mobayes.lbl.spectra import spectrum
from mobayes.lbl.toys import draw_counts
from mobayes.physics.masses import Array
from mobayes.physics.oscillation import PHASE

TRUE_DM2 = 2.45e-3
_RANGE = (1e-3, 4e-3)
_DEPTH = 0.9951  # sin²2θ
_BLOCK = 1_000_000  # counts at a time


class _TwoFlavourExperiment(CompiledExperiment):
    def is_plain(self) -> bool:
        return True


class Disappearance:
    """Muon-neutrino counts. They are those of three flavours in vacuum, with θ13 = dm21 = 0."""

    def __init__(self, edges: Array, unoscillated: Array, baseline: float) -> None:
        self.edges, self.unoscillated = edges, unoscillated
        beam = Beam((edges[1:] + edges[:-1]) / 2, np.array([baseline * 1.27 / PHASE]), np.zeros(1), potential=0.0)
        survival = Component(beam=0, initial=1, final=1, antineutrino=False, response=np.diag(unoscillated))
        contribution = Contribution((survival,), constant=np.zeros_like(unoscillated))
        sample = Sample("numu", edges, np.ones(len(unoscillated), dtype=bool), (contribution,))
        zero, s23sq = ParameterPrior.fixed(0.0), ParameterPrior.fixed((1 + math.sqrt(1 - _DEPTH)) / 2)
        priors = ByParameter(ParameterPrior(TRUE_DM2, *_RANGE), zero, s23sq, theta12=zero, theta13=zero, dm21=zero)
        self.experiment = _TwoFlavourExperiment(
            "two-flavour", Design((beam,), (sample,), ()), OscillationPriors(priors, priors), ParameterPrior.fixed(1.0)
        )

    def oscillated(self, dm2: float) -> Array:
        return spectrum("NO", self.experiment, dm32=dm2)

    def toys(self, rng: np.random.Generator, size: int, vary: bool) -> Iterator[tuple[Any, Array]]:
        """Blocks of counts with their true splittings, which are all ``TRUE_DM2`` unless they ``vary``."""
        block = _BLOCK // len(self.unoscillated)
        for start in counted(range(0, size, block), "Drawing toys" if vary else "Fitting toys"):
            truth, counts = draw_counts(self.experiment, "NO", min(block, size - start), rng, from_priors=vary)
            yield counts.astype(np.min_scalar_type(counts.max())), truth.dm32

    def best_splittings(self, counts: Any) -> Array:
        """For counts [toy, bin]."""
        return global_fit(self.experiment, counts).best_fit("NO").point.dm32.copy()

    def interval(self, counts: Array) -> tuple[float, float]:
        """Where χ² first rises by 1 on each side of its minimum, or the end of the range."""
        fit = global_fit(self.experiment, counts[None])
        found = fit.best_fit("NO")
        lowest, best = found.chi2[0], found.point.dm32[0]

        def excess(dm2: float) -> float:
            return fit.best_fit("NO", {"dm32": dm2}).chi2[0] - lowest - 1

        def end(limit: float) -> float:
            outside = next((x for x in np.linspace(best, limit, 100)[1:] if excess(x) > 0), None)
            return limit if outside is None else brentq(excess, best, outside, xtol=1e-12)

        return end(_RANGE[0]), end(_RANGE[1])


def disappearance(experiment: ExperimentLike = None) -> Disappearance:
    """The paper's own set-up for its experiment. For another, the signal of its first μ → μ channel."""
    experiment = get_experiment(experiment)
    if not (isinstance(experiment, Experiment) and experiment.is_plain()):
        raise InputError(
            f"The two-flavour benchmark needs one plain experiment, and {experiment.name} is not: give a preset, or a "
            "TOML file without components, migration matrices, pulls or further priors."
        )
    if not experiment.differences(get_experiment(PAPER)):
        # As in the authors' code, the density is taken at each bin's centre, with no bin width.
        density = np.exp(-0.5 * ((np.linspace(1.1, 2.9, 10) - 1.95) / 0.35) ** 2) / (0.35 * math.sqrt(math.tau))
        return Disappearance(np.linspace(1.0, 3.0, 11), 304.749 * density, experiment.baseline)
    for channel in experiment.channels:
        if channel.initial == channel.final == "mu":
            alone = replace(experiment, channels=(replace(channel, background=()),), normalisations=(), baseline=1e-6)
            return Disappearance(np.array(channel.bin_edges()), spectrum("NO", alone), experiment.baseline)
    raise InputError(f"The two-flavour benchmark needs a μ → μ channel, and {experiment.name} has none.")
