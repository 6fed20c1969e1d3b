"""Weighted samples as GetDist's files, which anesthetic reads too."""

import os
import re
from collections.abc import Collection, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mobayes.core.errors import InputError
from mobayes.core.files import PathLike, replacing, write_text
from mobayes.core.progress import counted
from mobayes.core.protection import check_writable
from mobayes.physics.masses import Array

FORMAT_VERSION = 1
MARK = "mobayes_format_version"
_SUFFIXES = (".txt", ".paramnames", ".ranges", ".properties.ini")
_CELLS_AT_ONCE = 500_000


class Column(NamedTuple):
    name: str
    label: str  # in TeX
    values: Array
    is_derived: bool = False


class Weighting(NamedTuple):
    """One set of files. ``ranges`` has the lower and upper limit of some columns, or None where there is none."""

    weights: Array
    minus_log_posterior: Array
    ranges: Mapping[str, tuple[float | None, float | None]]


def properties(sampler: str) -> dict[str, str]:
    return {"burn_removed": "T", "sampler": sampler, MARK: str(FORMAT_VERSION)}


def write_sets(columns: Sequence[Column], rows: NDArray[np.intp], sets: Mapping[str, Weighting], sampler: str) -> None:
    """Those rows of the columns, in that order, under each root for which they have any weight."""
    names = {column.name: re.sub(r"[\s*?#]+", "_", column.name) for column in columns}
    listed = [f"{names[each.name]}{'*' * each.is_derived} {' '.join(each.label.split())}".strip() for each in columns]
    for root, weighting in sets.items():
        _checked_set(root)
        write_text(
            f"{root}.properties.ini", "".join(f"{key} = {value}\n" for key, value in properties(sampler).items())
        )
        write_text(f"{root}.paramnames", "".join(f"{line}\n" for line in listed))
        ends = {
            name: ["N" if end is None else f"{end:.10g}" for end in pair] for name, pair in weighting.ranges.items()
        }
        write_text(f"{root}.ranges", "".join(f"{names[name]} {low} {high}\n" for name, (low, high) in ends.items()))

    weights = np.array([each.weights / each.weights.max() for each in sets.values()])
    rows, layout = rows[(weights[:, rows] > 1e-30).any(axis=0)], " %.10g" * len(columns) + "\n"
    with ExitStack() as stack:
        scratches = [stack.enter_context(replacing(f"{root}.txt")) for root in sets]
        streams = [stack.enter_context(open(each, "w", encoding="utf-8")) for each in scratches]
        for block in counted(np.array_split(rows, 1 + len(rows) * len(columns) // _CELLS_AT_ONCE), "Writing samples"):
            lines = [layout % row for row in zip(*(each.values[block].tolist() for each in columns), strict=True)]
            for stream, own, weighting in zip(streams, weights, sets.values(), strict=True):
                starts = zip(own[block].tolist(), weighting.minus_log_posterior[block].tolist(), lines, strict=True)
                stream.writelines(
                    f"{weight:.9g} {misfit:.9g}{line}" for weight, misfit, line in starts if weight > 1e-30
                )


def posterior_roots(root: PathLike) -> dict[str, str]:
    """Where the combined samples go, and where each ordering's."""
    if not os.path.basename(root):
        raise InputError(f"The root {root} names a folder. Add the start of a file name, as in {root}masses.")
    return {"combined": f"{root}", "NO": f"{root}_NO", "IO": f"{root}_IO"}


def checked_files(root: PathLike, inputs: Collection[str] = ()) -> list[str]:
    """Every file of a posterior saved under ``root``, if all may be written. ``inputs`` are hashes of files to keep."""
    return [path for each in posterior_roots(root).values() for path in _checked_set(each, inputs)]


def _checked_set(root: PathLike, inputs: Collection[str] = ()) -> list[str]:
    """The files of one set of samples, unless they are protected or ``root`` holds someone else's chain."""
    paths = [f"{root}{suffix}" for suffix in _SUFFIXES]
    for path in paths:
        check_writable(path, inputs)
    own = Path(f"{root}.properties.ini")
    # Not through read_text, which would make an input of the file that is to be replaced.
    if not (own.is_file() and MARK.encode() in own.read_bytes()):
        for path in (*paths, f"{root}.1.txt", f"{root}_1.txt"):
            if Path(path).exists():
                raise InputError(f"{path} is not from mobayes, and is in the way. Choose another root.")
    return paths
