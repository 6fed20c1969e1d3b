"""Opening HDF5 files, which needs h5py."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from mobayes.core.errors import InputError
from mobayes.core.protection import note_input


@contextmanager
def opened_hdf5(path: Path, what: str, extra: str) -> Iterator[Any]:
    """Any failure to read it as ``what`` names the file. ``extra`` is the one of mobayes that brings h5py."""
    try:
        import h5py
    except ImportError:
        raise InputError(f"Reading {path} needs h5py. Install it, or mobayes with its extra '{extra}'.") from None
    note_input(path)
    try:
        with h5py.File(path, "r", locking=False) as file:  # a lock would stop a sampler that is still running
            yield file
    except InputError:
        raise
    except (OSError, AttributeError, LookupError, RuntimeError, TypeError, ValueError) as error:
        raise InputError(f"Cannot read {path} as {what}: {error}") from None
