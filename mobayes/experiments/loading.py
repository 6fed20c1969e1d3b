"""Finding and loading an experiment of any kind."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec

from mobayes.core.errors import InputError, match_name
from mobayes.core.files import PathLike
from mobayes.experiments.compiled import CompiledExperiment
from mobayes.experiments.experiment import AnyExperiment
from mobayes.experiments.joint import JointExperiment
from mobayes.experiments.series import PRESETS
from mobayes.experiments.toml.experiment import Experiment
from mobayes.formats.toml import decode, read_toml

PAPER = "nova-paper"  # the default of the paper's own studies, whose toys have the δCP that it takes as known
FREE = "nova-free"  # the default for counts whose δCP could be anything
MAX_EXPERIMENTS = 20

ExperimentLike = AnyExperiment | PathLike | Sequence[AnyExperiment | PathLike] | None


def preset_files() -> dict[str, Path]:
    return {path.stem: path for path in sorted(PRESETS.glob("*.toml"))}


def experiment_file(experiment: PathLike) -> Path:
    """The file of a preset, or the file itself."""
    name, presets = os.fspath(experiment), preset_files()
    is_file = name.casefold() not in presets and (os.path.isfile(name) or Path(name).suffix or os.sep in name)
    return Path(name) if is_file else presets[match_name(name, presets, "experiment")]


def free_by_default(experiment: ExperimentLike) -> ExperimentLike:
    """The experiment given, or else the preset that does not take δCP as known."""
    return FREE if experiment is None else experiment


def get_experiment(experiment: ExperimentLike = None) -> AnyExperiment:
    """Load an experiment.

    Args:
        experiment: A preset's name, a TOML or GLoBES file, or a list of these for a joint analysis. ``None`` is
            ``nova-paper``, and a loaded experiment is itself.
    """
    if isinstance(experiment, AnyExperiment):
        return experiment
    if experiment is None or isinstance(experiment, str | os.PathLike):
        return _read(experiment_file(PAPER if experiment is None else experiment))
    if not isinstance(experiment, Sequence) or not 1 <= len(experiment) <= MAX_EXPERIMENTS:
        raise InputError(f"An experiment is a preset's name, a file, or a list of 1 to {MAX_EXPERIMENTS} of these.")
    members = tuple(member for each in experiment for member in get_experiment(each).members())
    if len(members) == 1:
        return members[0]
    joint = JointExperiment(members)
    joint.priors()  # which refuses priors that disagree
    return joint


def _read(path: Path) -> AnyExperiment:
    is_globes = path.suffix.casefold() == ".glb"
    table = {"globes": path.name} if is_globes else read_toml(path)
    if "globes" in map(str.casefold, table):
        from mobayes.experiments.globes.experiment import GlobesSettings, globes_experiment

        return globes_experiment(decode(table, GlobesSettings, path), path)
    if "release" in map(str.casefold, table):
        from mobayes.experiments.releases.catalogue import ReleaseSettings

        return decode(table, ReleaseSettings, path).experiment(path.parent)
    if {"cores", "detectors"} & set(map(str.casefold, table)):
        from mobayes.experiments.reactor.description import Reactor
        from mobayes.experiments.reactor.to_design import reactor_experiment

        reactor = decode(table, Reactor, path)
        return reactor_experiment(msgspec.structs.replace(reactor, name=reactor.name or path.stem))
    loaded = decode(table, Experiment, path)
    return loaded if loaded.name else msgspec.structs.replace(loaded, name=path.stem)


def stored_experiment(table: Any, arrays: dict[str, Any], place: object) -> AnyExperiment:
    """The experiment whose ``to_stored(arrays)`` is ``table``, which was read from ``place``."""
    if isinstance(table, dict) and isinstance(table.get("experiments"), list):
        return get_experiment([stored_experiment(each, arrays, place) for each in table["experiments"]])
    if isinstance(table, dict) and "design" in table:
        try:
            return CompiledExperiment.from_stored(table, arrays)
        except (LookupError, ValueError, TypeError) as error:
            raise InputError(f"The experiment in {place} is damaged: {error}") from None
    return decode(table, Experiment, place)
