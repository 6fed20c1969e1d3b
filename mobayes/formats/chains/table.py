"""One file of samples as named columns, whatever its format."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from mobayes.physics.masses import Array

MAX_ROWS = 5_000_000  # in all the files of a chain


@dataclass
class Columns:
    values: dict[str, Array]
    faults: dict[str, str] = field(default_factory=dict)  # for a column that is not all numbers, where it is not
    comments: list[tuple[int, str]] = field(default_factory=list)  # each with the number of rows above it


class Table(Protocol):
    path: Path
    names: list[str]

    def read(self, names: Sequence[str], rows: int | None = None) -> Columns:
        """These columns; or at least their first ``rows`` rows."""


class ArrayTable:
    """Columns that are in memory."""

    def __init__(self, path: Path, columns: dict[str, Array]) -> None:
        self.path, self.names, self._columns = path, list(columns), columns

    def read(self, names: Sequence[str], rows: int | None = None) -> Columns:
        return Columns({name: self._columns[name][:rows] for name in names})


def numbered(count: int) -> list[str]:
    """Names for columns that have none."""
    return [str(place) for place in range(1, count + 1)]
