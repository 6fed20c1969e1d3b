"""The public names of ``mobayes.lbl`` that are defined in lower layers."""

from mobayes.experiments.counts import counts_csv, read_counts
from mobayes.experiments.experiment import AnyExperiment
from mobayes.experiments.loading import get_experiment
from mobayes.experiments.toml.experiment import Experiment
from mobayes.physics.oscillation import probabilities

__all__ = ["AnyExperiment", "Experiment", "counts_csv", "get_experiment", "probabilities", "read_counts"]
