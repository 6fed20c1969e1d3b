"""One file of samples as named columns, whatever its format."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

import numpy as np

from mobayes.core.errors import InputError
from mobayes.physics.masses import Array

MAX_ROWS = 5_000_000  # in all the files of a chain
MAX_COLUMNS = 10_000


@dataclass
class Columns:
    values: dict[str, Array]
    faults: dict[str, str] = field(default_factory=dict)  # for a column that is not all numbers, where it is not
    comments: list[tuple[int, str]] = field(default_factory=list)  # each with the number of rows above it


class ChainTable(Protocol):
    path: Path
    names: list[str]

    def read(self, names: Sequence[str], rows: int | None = None) -> Columns:
        """These columns; or at least their first ``rows`` rows."""


class ArrayTable:
    """Columns that are in memory. One of another type than float is converted only if it is read."""

    def __init__(self, path: Path, columns: dict[str, Array]) -> None:
        self.path, self.names, self._columns = path, list(columns), columns

    def read(self, names: Sequence[str], rows: int | None = None) -> Columns:
        return Columns({name: np.asarray(self._columns[name][:rows], dtype=float) for name in names})


def check_rows(what: object, rows: int) -> None:
    if rows > MAX_ROWS:
        raise InputError(f"{what} has more than the limit of {MAX_ROWS:,} rows. Thin the chain.")


def check_columns(path: object, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise InputError(
            f"{path} has {columns:,} columns, more than the limit of {MAX_COLUMNS:,}. A sample must be a row. If it "
            "is, keep only the columns of the weight, the likelihood and the mass."
        )


def numbered(count: int) -> list[str]:
    """Names for columns that have none."""
    return [str(place) for place in range(1, count + 1)]
