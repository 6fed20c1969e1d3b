"""HDF5 files. Only arrays of numbers are read from them, so nothing is unpickled."""

import math
from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import numpy as np

from mobayes.core.errors import InputError
from mobayes.formats.chains.table import check_columns, check_rows, numbered
from mobayes.formats.hdf5 import opened_hdf5
from mobayes.physics.masses import Array

MAX_NUMBERS = 100_000_000  # in the arrays that are read, which are held whole


def opened(path: Path) -> AbstractContextManager[Any]:
    return opened_hdf5(path, "a chain in HDF5", "hdf5")


def check_size(file: Any, rows: int, datasets: Sequence[Any], leading: int = 1) -> None:
    """Refuse too much before any of it is read. The first ``leading`` axes of each array count its rows."""
    check_rows(file.filename, rows)
    columns = sum(math.prod(each.shape[leading:]) * _numbers_in(each.dtype) for each in datasets)
    check_columns(file.filename, columns)
    if rows * columns > MAX_NUMBERS:
        raise InputError(f"{file.filename} has more than the limit of {MAX_NUMBERS:,} numbers. Thin the chain.")


def _numbers_in(item: np.dtype[Any]) -> int:
    """A record may hold many. Text and arrays in it count by their length."""
    return max(len(item.names or ()), math.ceil(item.itemsize / 8))


def columns_of(points: Any) -> dict[str, Array]:
    """The columns of a matrix by number, or those of an array of records that hold one number each, by name."""
    if points.dtype.names is None:
        return dict(zip(numbered(points.shape[1]), _as_numbers(points).T, strict=True))
    plain = [name for name in points.dtype.names if points.dtype[name].kind in "fiu"]
    return {name: points[name].reshape(-1) for name in plain}


def _as_numbers(points: Any) -> Any:
    """Numbers keep their type, since a copy of them all in double precision may not fit."""
    return points if points.dtype.kind in "fiu" else np.asarray(points, dtype=float)


def plain_arrays(file: Any) -> dict[str, Array]:
    """Arrays at the top of a file, as users save a posterior: named columns, and at most one matrix of points."""
    datasets = {name: item for name, item in file.items() if hasattr(item, "dtype") and item.ndim in (1, 2)}
    tables = [item for item in datasets.values() if item.ndim == 2 or item.dtype.names]
    tables = tables if len(tables) == 1 else []
    lists = {name: item for name, item in datasets.items() if item.ndim == 1 and item.dtype.kind in "fiu"}
    read = [*tables, *lists.values()]
    check_size(file, max(map(len, read), default=0), read)
    columns = columns_of(tables[0][:]) if tables else {}
    columns |= {name: item[:] for name, item in lists.items()}
    if len({len(values) for values in columns.values()}) != 1:
        raise InputError(
            f"{file.filename} is neither emcee's nor nautilus's file, nor a set of arrays of one length. "
            "Save the samples as CSV, with their weights."
        )
    return columns
