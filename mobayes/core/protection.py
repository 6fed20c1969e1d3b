"""What an output must never replace: a read-only file, another output, or an input."""

import hashlib
import os
import re
import stat
import tempfile
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from itertools import combinations
from pathlib import Path
from typing import Any

from mobayes.core.errors import InputError

PathLike = str | os.PathLike[str]

# What samplers add to a chain's root to name the files that they keep beside its rows.
_BESIDE_ROWS = (
    r"\.(paramnames|ranges|inputparams|properties\.ini|(input\.|updated\.)?ya?ml|ini|covmat|progress|checkpoint|stats"
    r"|likelihoods|minimum|bestfit|resume|prior_info|converge_stat)"
    r"|_(dead|dead-birth|phys_live|phys_live-birth|equal_weights|prior)\.txt"
)
_ROWS = r"([._]\d+)?\.txt"


@dataclass
class _Watch:
    outputs: Sequence[PathLike]
    inputs: set[str] = field(default_factory=set)


_watch: ContextVar[_Watch | None] = ContextVar("watch", default=None)


@contextmanager
def watching(outputs: Sequence[PathLike]) -> Iterator[None]:
    """Within this block, reading a file that one of ``outputs`` would replace is an error.

    An analysis reads all its files before it computes, so this refuses early however a file came to be named: by a
    chain's root, a job file or a presets file.
    """
    for first, second in combinations(outputs, 2):
        if same_file(first, second) and not is_stream(first):
            raise InputError(f"The outputs {first} and {second} are the same file. Give each its own name.")
    token = _watch.set(_Watch(outputs))
    try:
        yield
    finally:
        _watch.reset(token)


def note_input(path: PathLike) -> None:
    """Declare that ``path`` is being read, so that no output of the running command replaces it."""
    watch = _watch.get()
    if watch is not None and watch.outputs and os.path.isfile(path):
        watch.inputs.add(os.fspath(path))
        for output in watch.outputs:
            _check_apart(output, path)


def note_input_hashes(inputs: Collection[str]) -> None:
    """As :func:`note_input`, for the inputs of stored results, which are known only by their SHA-256."""
    watch = _watch.get()
    if watch is not None:
        for output in watch.outputs:
            _check_content(output, inputs)


def check_writable(path: PathLike, inputs: Collection[str] = ()) -> None:
    """Refuse a path that cannot or must not be written. ``inputs`` are the SHA-256 of files to leave alone."""
    try:
        obstacle = _obstacle(path)
    except OSError as error:
        obstacle = error.strerror or str(error)
    if obstacle:
        raise InputError(f"Cannot write {path}: {obstacle}. Choose another name.")
    _check_content(path, inputs)
    watch = _watch.get()
    if watch is not None and os.fspath(path) in watch.outputs:
        for each in watch.inputs:
            _check_apart(path, each)


def same_file(first: PathLike, second: PathLike) -> bool:
    """Whether two paths lead to one file, which need not exist yet."""
    if os.path.exists(first) and os.path.exists(second):
        return os.path.samefile(first, second)
    return os.path.normcase(os.path.realpath(first)) == os.path.normcase(os.path.realpath(second))


def standard_descriptor(path: PathLike) -> int | None:
    """1 or 2 if ``path`` is where standard output or error goes, as /dev/stdout is even when redirected to a file."""
    for descriptor in (1, 2):
        try:
            if os.path.samestat(os.stat(path), os.fstat(descriptor)):
                return descriptor
        except OSError:
            continue
    return None


def is_stream(path: PathLike) -> bool:
    """Whether ``path`` is written into and never replaced: a pipe, a device, or standard output or error."""
    special = os.path.exists(path) and not os.path.isfile(path) and not os.path.isdir(path)
    return special or standard_descriptor(path) is not None


def read_only(path: Path) -> bool:
    """The mode counts as well as the access, which the superuser always has."""
    return not path.stat().st_mode & (stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH) or not os.access(path, os.W_OK)


def sha256(path: PathLike) -> str:
    with open(path, "rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def _obstacle(path: PathLike) -> str | None:
    if is_stream(path):
        return None
    if os.path.isdir(path) or not os.path.basename(path):
        return "it names a folder, not a file"
    target = Path(os.path.realpath(path))
    if not target.parent.is_dir():
        return f"the folder {target.parent} is missing"
    try:
        if read_only(target):
            return "it is read-only"
    except FileNotFoundError:
        pass
    if read_only(target.parent):
        return f"the folder {target.parent} is read-only"
    tempfile.TemporaryFile(dir=target.parent).close()  # a file system can refuse what the modes allow
    return None


def _check_apart(output: PathLike, source: PathLike) -> None:
    if same_file(output, source):
        raise InputError(f"The output {output} would overwrite the input {source}. Choose another name.")
    if _same_chain(Path(os.path.realpath(output)), Path(source)):
        raise InputError(
            f"The output {output} would overwrite or join the chain of the input {source}. Choose another name."
        )


def _same_chain(output: Path, source: Path) -> bool:
    """Whether ``output`` is a file that a sampler left beside ``source``, or would later be read as more rows."""
    if not same_file(output.parent, source.parent):
        return False
    beside_source = re.fullmatch(f"(.+?)({_BESIDE_ROWS})", source.name)
    if beside_source and re.fullmatch(re.escape(beside_source[1]) + _ROWS, output.name):
        return True
    beside_output = re.fullmatch(f"(.+?)({_BESIDE_ROWS})", output.name)
    if beside_output is None or not output.is_file():
        return False
    return re.fullmatch(f"{re.escape(beside_output[1])}({_ROWS}|{_BESIDE_ROWS})", source.name) is not None


def _check_content(output: PathLike, inputs: Collection[str]) -> None:
    if inputs and os.path.isfile(output) and os.access(output, os.R_OK) and sha256(output) in inputs:
        raise InputError(f"The output {output} would overwrite an input of this result. Choose another name.")


def hashes_of(inputs: Iterable[Mapping[str, Any]]) -> set[str]:
    """The SHA-256 of every file in a result's records of its inputs."""
    return {digest for each in inputs for digest in each.get("files", {}).values()}
