"""HDF5 files. Only arrays of numbers are read from them, so nothing is unpickled."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from mobayes.core.errors import InputError
from mobayes.core.protection import note_input
from mobayes.formats.chains.table import numbered
from mobayes.physics.masses import Array

MAX_NUMBERS = 100_000_000  # in one array, which is read whole


@contextmanager
def opened(path: Path) -> Iterator[Any]:
    try:
        import h5py
    except ImportError:
        raise InputError(f"Reading {path} needs h5py. Install it, or mobayes with its extra 'hdf5'.") from None
    note_input(path)
    try:
        with h5py.File(path, "r", locking=False) as file:  # a lock would stop a sampler that is still running
            yield file
    except InputError:
        raise
    except (OSError, KeyError, ValueError, TypeError, IndexError) as error:
        raise InputError(f"Cannot read {path} as a chain in HDF5: {error}") from None


def load(dataset: Any, rows: slice = slice(None)) -> Any:
    if dataset.size > MAX_NUMBERS:
        raise InputError(f"{dataset.file.filename} has over {MAX_NUMBERS:,} numbers in one array. Thin the chain.")
    return dataset[rows]


def columns_of(points: Any) -> dict[str, Array]:
    """The columns of a matrix by number, or those of an array of records that hold one number each, by name."""
    if points.dtype.names is None:
        return dict(zip(numbered(points.shape[1]), np.asarray(points, dtype=float).T, strict=True))
    plain = [name for name in points.dtype.names if points.dtype[name].kind in "fiu"]
    return {name: np.asarray(points[name], dtype=float).ravel() for name in plain}


def plain_arrays(file: Any) -> dict[str, Array]:
    """Arrays at the top of a file, as users save a posterior: named columns, and at most one matrix of points."""
    datasets = {name: item for name, item in file.items() if hasattr(item, "dtype") and item.ndim in (1, 2)}
    tables = [item for item in datasets.values() if item.ndim == 2 or item.dtype.names]
    columns = columns_of(load(tables[0])) if len(tables) == 1 else {}
    for name, item in datasets.items():
        if item.ndim == 1 and item.dtype.kind in "fiu":
            columns[name] = np.asarray(load(item), dtype=float)
    if len({len(values) for values in columns.values()}) != 1:
        raise InputError(
            f"{file.filename} is neither emcee's nor nautilus's file, nor a set of arrays of one length. "
            "Save the samples as CSV, with their weights."
        )
    return columns
