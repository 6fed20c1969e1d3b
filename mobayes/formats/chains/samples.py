"""The columns of all of a chain's files, each read once."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from mobayes.core.errors import InputError, match_name, whole
from mobayes.core.progress import counted
from mobayes.formats.chains.layout import Layout
from mobayes.formats.chains.names import is_mass, misfit_factor, plain
from mobayes.formats.chains.table import ChainTable, Columns, check_rows
from mobayes.physics.masses import Array

MOST_CELLS = 150_000_000  # in the columns that are read together
_PREVIEW_ROWS, _PREVIEW_CELLS = 20_000, 20_000_000  # at most


class ChainSamples:
    def __init__(self, name: str, layout: Layout, tables: list[ChainTable]) -> None:
        self.name, self.layout, self.tables = name, layout, tables
        self.names = tables[0].names
        self.files = [Columns({}) for _ in tables]  # what has been read of each table

    def find(self, column: str | int, what: str) -> str:
        """The name of the column that a user gave by its name, or by its number from 1."""
        text = str(column).strip()
        if text.isdecimal():
            return self.names[whole(int(text), f"The number of the {what}", 1, len(self.names)) - 1]
        known = list(dict.fromkeys([*self.names, *self.layout.parameters]))
        alike = [name for name in known if plain(name) == plain(text)]
        if text in known:
            return text
        return alike[0] if len(alike) == 1 else match_name(text, known, "column")

    def load(self, names: Iterable[str]) -> None:
        """Read these columns in one pass over the files."""
        wanted = [name for name in dict.fromkeys(names) if name in self.names and name not in self.files[0].values]
        rows = 0
        for table, columns in zip(counted(self.tables if wanted else [], "Chain files"), self.files, strict=False):
            if len(table.names) != len(self.names) or not set(wanted) <= set(table.names):
                raise InputError(
                    f"The files of the chain '{self.name}' do not have the same columns: see {table.path}."
                )
            found = table.read(wanted, MOST_CELLS // len(wanted) - rows + 1)
            count = min(map(len, [*found.values.values(), *columns.values.values()]))  # a running chain grows
            rows += count
            check_rows(f"The chain '{self.name}'", rows)
            if rows * len(wanted) > MOST_CELLS:
                raise InputError(f"The chain '{self.name}' has more than the limit of {MOST_CELLS:,} numbers. Thin it.")
            columns.values = {name: values[:count] for name, values in (columns.values | found.values).items()}
            columns.faults |= found.faults
            columns.comments = found.comments

    def by_file(self, name: str) -> list[Array]:
        """A column that is needed, which must be there once and hold only numbers."""
        if self.names.count(name) != 1 or (f"{name} #2" in self.names and is_mass(name)):
            raise InputError(f"The chain '{self.name}' needs one column named '{name}', and has none or several.")
        self.load([name])
        for columns in self.files:
            if name in columns.faults:
                raise InputError(columns.faults[name])
        return [columns.values[name] for columns in self.files]

    def column(self, name: str) -> Array:
        """A column through all files, to judge it by. Text is NaN."""
        self.load([name])
        return np.concatenate([columns.values[name] for columns in self.files])

    def take(self, name: str, places: NDArray[np.intp]) -> Array:
        """Some rows of a column, which is then let go of, so that a wide chain is not held twice."""
        values = self.column(name)[places]
        for columns in self.files:
            del columns.values[name]
        return values

    def preview(self) -> dict[str, Array]:
        """The first rows of every column of the longest file."""
        lengths = [len(next(iter(columns.values.values()), ())) for columns in self.files]
        rows = min(_PREVIEW_ROWS, _PREVIEW_CELLS // len(self.names))
        return self.tables[int(np.argmax(lengths))].read(list(dict.fromkeys(self.names)), rows).values

    def misfit_name(self) -> str | None:
        """The first column that measures how well a row fits."""
        return next((name for name in self.names if misfit_factor(name) is not None), None)
