"""The container of saved toys and models: NumPy arrays and one JSON header in a zip file, with nothing pickled."""

import json
import zipfile
from typing import Any

import numpy as np

from mobayes.core.errors import InputError, unknown_version
from mobayes.core.files import PathLike, replacing
from mobayes.experiments.compiled import CompiledExperiment
from mobayes.experiments.experiment import AnyExperiment
from mobayes.experiments.loading import stored_experiment
from mobayes.experiments.stored import same_numbers

# Version 2 adds experiments from GLoBES and joint ones, and version 3 reactors and releases. All are read the same way.
FORMAT_VERSIONS = (1, 2, 3)


def write_archive(
    path: PathLike, kind: str, experiment: AnyExperiment, header: dict[str, Any], arrays: dict[str, Any]
) -> None:
    arrays = dict(arrays)
    header = header | {"experiment": experiment.to_stored(arrays)}
    with replacing(path) as scratch, open(scratch, "wb") as stream:
        np.savez(stream, kind=kind, format_version=FORMAT_VERSIONS[-1], header=json.dumps(header), **arrays)


def read_archive(path: PathLike, kind: str, max_megabytes: int) -> tuple[AnyExperiment, dict[str, Any], dict[str, Any]]:
    """The experiment, the header and the arrays."""
    header, arrays = _read(path, kind, max_megabytes)
    return stored_experiment(header.get("experiment"), arrays, path), header, arrays


def require_made_for(experiment: AnyExperiment, own: AnyExperiment, what: str) -> None:
    """Refuse ``what``, whose experiment is ``own``, unless the two agree in content.

    Files that differ only in their comments, names or layout compile to the same numbers.
    """
    given, stored = experiment.members(), own.members()
    if len(given) != len(stored) or not all(map(_same_content, given, stored)):
        experiment.require_same(own, what)


def _same_content(first: AnyExperiment, second: AnyExperiment) -> bool:
    if isinstance(first, CompiledExperiment) and isinstance(second, CompiledExperiment):
        return same_numbers(*((each.design(), each.priors(), each.density_prior()) for each in (first, second)))
    return not first.differences(second)


def _read(path: PathLike, kind: str, max_megabytes: int) -> tuple[dict[str, Any], dict[str, Any]]:
    size = 0
    try:
        with zipfile.ZipFile(path) as archive:
            size = sum(member.file_size for member in archive.infolist())
        if size > max_megabytes * 10**6:
            raise InputError(f"{path} holds more than the limit of {max_megabytes} MB for {kind} files.")
        with np.load(path, allow_pickle=False) as archive:
            version = int(archive["format_version"])
            if str(archive["kind"]) != kind:
                raise InputError(f"{path} is a {archive['kind']} file, not a {kind} file.")
            if version not in FORMAT_VERSIONS:
                raise unknown_version(path, version)
            return dict(json.loads(str(archive["header"]))), {name: np.asarray(archive[name]) for name in archive.files}
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from None
    except Exception as error:  # zipfile and NumPy raise a dozen kinds, by which byte is damaged
        if isinstance(error, MemoryError) and size > 10**8:  # in a small file, an array has claimed a false size
            raise InputError(f"{path} holds {size // 10**6:,} MB, which is more than the memory allows.") from None
        raise InputError(f"{path} is not a mobayes {kind} file, or is damaged ({error}).") from None
