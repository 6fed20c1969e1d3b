"""A table of a likelihood or a prior, held whole, with what each of its columns is."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from mobayes.core.errors import InputError
from mobayes.core.files import PathLike, reading
from mobayes.formats.tables.header import is_title, mentioned_in, names_in
from mobayes.formats.tables.layout import TableLayout, find_layout
from mobayes.formats.tables.lines import WHITE_SPACE
from mobayes.formats.tables.numbers import NumberColumns, read_numbers
from mobayes.formats.tables.sizes import pieces, survey
from mobayes.formats.tables.vocabulary import LOG_LIKELIHOODS, STATISTICS, Name, Quantity, read_name, read_unit
from mobayes.likelihoods.curves.failed import ABSURD
from mobayes.physics.masses import Array, Ordering

MAX_CELLS = 10_000_000
SKIP = "-"  # among the names that a user gives
_LARGEST = 1e30  # of a number along an axis
_REMARK_LINES = 20  # just above the rows, which may say what the columns are

GivenNames = str | Sequence[str] | None


@dataclass(frozen=True)
class TableKind:
    """What a reader expects of a table."""

    megabytes: int
    rows: int
    example: tuple[str, ...]  # names for its columns
    option: str = "the preset's field `columns`"  # by which a user gives them
    cells: int | None = None  # at most, if that is not MAX_CELLS


@dataclass(frozen=True)
class NamedTable:
    layout: TableLayout
    numbers: NumberColumns
    names: list[Name]
    kind: TableKind
    named_by_user: bool

    @property
    def path(self) -> PathLike:
        return self.layout.path

    @property
    def is_bare(self) -> bool:
        """Whether no column of numbers has a name, so that only their order says what they are."""
        return all(name.quantity in (Quantity.UNNAMED, Quantity.INDEX) for name in self.names)

    @cached_property
    def data_columns(self) -> list[int]:
        """The columns of numbers, without a first one that counts the rows."""
        first, *others = self.layout.numeric
        is_index = self.names[first].quantity in (Quantity.UNNAMED, Quantity.INDEX)
        values = self.numbers.values[first]
        if len(others) > 1 and is_index and (values == np.round(values)).all() and len(set(values)) == len(values):
            return others
        return self.layout.numeric

    @cached_property
    def remarks(self) -> list[str]:
        """The lines above the rows, but for the header. Names that the user gives take the place of them all."""
        lines = [line for number, line in enumerate(self.layout.above, 1) if number != self.layout.header_line]
        return [] if self.named_by_user else [line for line in lines if line.strip()][-_REMARK_LINES:]

    @property
    def remedy(self) -> str:
        example = ",".join(self.kind.example)
        return f"Name every column, in the header or with {self.kind.option}, as in {example}. A - skips one."

    def named_orderings(self) -> set[Ordering]:
        """Those that the header names, or else the file's name."""
        in_file_name = [read_name(word) for word in re.split(r"[\W\d_]", Path(self.path).stem)]
        in_header = {name.ordering for name in self.names if name.ordering}
        return in_header or {name.ordering for name in in_file_name if name.ordering}

    def place(self, row: int) -> str:
        """Where a row is, for a message."""
        return f"line {self.numbers.lines[row]} of {self.path}"

    def listed(self, columns: Sequence[int]) -> str:
        names = [f"'{self.names[each].text}'" if self.names[each].text else str(each + 1) for each in columns]
        return f"the column {names[0]}" if len(names) == 1 else f"the columns {', '.join(names[:-1])} and {names[-1]}"

    def columns_of(self, *quantities: Quantity) -> list[int]:
        return [column for column, name in enumerate(self.names) if name.quantity in quantities]

    def find(self, what: str, *quantities: Quantity) -> list[int]:
        """The columns of the first of these quantities that the table has. With none, it is refused."""
        for quantity in quantities:
            if columns := self.columns_of(quantity):
                return columns
        read = [f"'{name.text}' is {name.quantity.value}" for name in self.names[:12] if name.text]
        raise InputError(f"No column of {self.path} is {what}: {', '.join(read)}. {self.remedy}")

    def find_one(self, what: str, *quantities: Quantity) -> int:
        columns = self.find(what, *quantities)
        if len(columns) > 1:
            raise InputError(f"Each of {self.listed(columns)} in {self.path} could be {what}. {self.remedy}")
        return columns[0]

    def two_bare_columns(self) -> tuple[int, int]:
        if len(self.data_columns) != 2:
            raise InputError(f"{self.path} has {len(self.data_columns)} columns of numbers, not 2. {self.remedy}")
        return self.data_columns[0], self.data_columns[1]

    def check_remarks(self, assumed: Collection[Quantity], others: Collection[Quantity]) -> None:
        """Refuse a title that speaks of one of the ``others``, and not of what is ``assumed`` of a column."""
        mentioned = [name for line in self.remarks for name in mentioned_in(line)]
        contrary = [name for name in mentioned if name.quantity in others or name.logarithm]
        if contrary and not any(name.quantity in assumed and not name.logarithm for name in mentioned):
            raise InputError(f"The text above the numbers in {self.path} speaks of '{contrary[0].text}'. {self.remedy}")

    def axis(self, column: int, quantity: Quantity, default_unit: float | None = 1.0) -> Array:
        """A column along which the table runs, in eV, eV², 1/yr or radians. Every row must have its number.

        Where its name states no unit, it is in ``default_unit``, which no remark may contradict. With None it is left
        as it is.
        """
        name = self.names[column]
        if fault := self.numbers.mistyped.get(column) or self.numbers.gaps.get(column):
            raise InputError(fault)
        if name.logarithm == "log" and default_unit is not None:
            raise InputError(f"'{name.text}' in {self.path} may be ln or log10. {self.remedy}")
        values = name.converted(self.numbers.values[column])
        is_number = np.abs(values) < _LARGEST
        if not is_number.all():
            raise InputError(f"At {self.place(int(is_number.argmin()))}, {quantity.value} is missing or out of range.")
        if name.unit is not None or default_unit is None:
            return values
        for text, size in self._units_in_remarks(quantity):
            if not np.isclose(size, default_unit, atol=0):
                raise InputError(
                    f"The text above the numbers in {self.path} speaks of '{text}', but no column has that unit in "
                    f"its name. {self.remedy}"
                )
        return values * default_unit

    def values(self, column: int) -> Array:
        """A column of results. It is NaN in a row that has none, or that is marked as a failed fit."""
        if column in self.numbers.mistyped:
            raise InputError(self.numbers.mistyped[column])
        values = self.numbers.values[column].copy()
        values[self.numbers.failed_rows] = np.nan
        if self.layout.separator == WHITE_SPACE:  # nothing shows which of its cells a short row lacks
            last = self.numbers.values[self.layout.numeric[-1]]
            values[[row for row in self.numbers.short_rows if np.isnan(last[row])]] = np.nan
        for flag in self.columns_of(Quantity.CONVERGED):
            values[self.numbers.values[flag] == 0] = np.nan
        return values

    def chi2(self, column: int, axis: Array) -> Array:
        """A column as χ² = −2 ln L. Under the name ln L, programs write either sign, so the numbers have to show it."""
        quantity, values = self.names[column].quantity, self.values(column)
        factor = 2 if quantity in (Quantity.NLL, Quantity.LOG_L) else 1
        if quantity in (Quantity.LOG_L, Quantity.TWO_LOG_L) and not ends_high(axis, values):
            factor = -factor
        with np.errstate(over="ignore"):
            return factor * values

    def _units_in_remarks(self, quantity: Quantity) -> Iterator[tuple[str, float]]:
        """Each unit of that quantity, unless it follows a number, as in "60 meV"."""
        for line in self.remarks:
            words = [word.strip(",;.:") for word in line[:1000].split()]
            start = 0
            while start < len(words):
                texts = [" ".join(words[start : start + count]) for count in (3, 2, 1)]
                text = next(filter(read_unit, texts), words[start])
                follows_number = start > 0 and re.search(r"(?<![a-z^_])\d$", words[start - 1], re.IGNORECASE)
                if (unit := read_unit(text) or _unit_of_name(text)) and quantity in unit[0] and not follows_number:
                    yield text, unit[1]
                start += max(len(text.split()), 1)


def _unit_of_name(text: str) -> tuple[tuple[Quantity, ...], float] | None:
    name = read_name(text)
    return None if name.unit is None else ((name.quantity,), name.unit)


def ends_high(axis: Array, values: Array) -> bool:
    """Whether the values are nearer their largest than their smallest at the far end of the axis, as χ² is."""
    ordered = values[np.argsort(np.abs(axis))]
    ordered = ordered[np.abs(ordered) < ABSURD]
    return len(ordered) > 0 and bool(ordered[-1] > (ordered.min() + ordered.max()) / 2)


def read_named_table(path: PathLike, kind: TableKind, columns: GivenNames = None) -> NamedTable:
    """The table in a file. ``columns`` are a user's names for its columns, which take the place of any header."""
    if survey([path], kind.megabytes * 10**6, kind.rows).rows > kind.rows + 1000:  # a header may have digits too
        raise _too_many_rows(path, kind)
    with reading(path) as stream:
        return parse_named_table(path, pieces(path, stream, kind.megabytes), kind, columns)


def parse_named_table(
    path: PathLike, texts: Iterator[str], kind: TableKind, columns: GivenNames = None, first_line: int = 1
) -> NamedTable:
    """The same for a text that comes in pieces of whole lines, and starts at ``first_line`` of its file."""
    layout, texts = find_layout(path, texts)
    if len(layout.numeric) < 2:
        raise InputError(
            f"{path} has no rows of two numbers. Separate the columns by spaces, tabs, commas, semicolons or bars."
        )
    most_cells = kind.cells or MAX_CELLS
    most_rows = min(kind.rows, most_cells // layout.width)
    numbers = read_numbers(layout, texts, range(layout.width), most_rows, first_line)
    if len(numbers.lines) > kind.rows:
        raise _too_many_rows(path, kind)
    if len(numbers.lines) > most_rows:
        raise InputError(
            f"{path} has more than the limit of {most_cells:,} cells. Delete the columns that are not used."
        )
    if columns is not None:
        return NamedTable(layout, numbers, _given_names(columns, layout), kind, named_by_user=True)
    if layout.header and _is_only_a_title(layout):
        layout = replace(layout, header=[], header_line=0)
    names = [read_name(name) for name in layout.header or [""] * layout.width]
    table = NamedTable(layout, numbers, names, kind, named_by_user=False)
    if not any(name.is_known for name in names):
        _check_no_header_was_missed(table)
    return table


def _is_only_a_title(layout: TableLayout) -> bool:
    """A comment such as "# Planck PR4" has as many words as the table has columns, and names none of them."""
    is_plain_comment = re.fullmatch(
        r"\s*[#%!]+\s*[A-Z][\w+-]{2,}( [A-Za-z][A-Za-z0-9+-]{2,})+\s*", layout.above[layout.header_line - 1]
    )
    return is_plain_comment is not None and not any(read_name(word).is_known for word in layout.header)


def _given_names(columns: str | Sequence[str], layout: TableLayout) -> list[Name]:
    texts = [str(each).strip() for each in (columns.split(",") if isinstance(columns, str) else columns)]
    if len(texts) != layout.width:
        raise InputError(
            f"{layout.path} has {layout.width} columns, and {len(texts)} names were given. Give one for each, with - "
            "for a column to skip."
        )
    names = [replace(read_name(text), quantity=Quantity.UNKNOWN) if text == SKIP else read_name(text) for text in texts]
    for name in names:
        if name.quantity in (Quantity.UNKNOWN, Quantity.UNNAMED) and name.text != SKIP:
            raise InputError(f"'{name.text}' is not a name that mobayes knows for a column. Give - to skip one.")
    return names


def _check_no_header_was_missed(table: NamedTable) -> None:
    """Refuse a line that reads as a header, but has another number of names than the rows have fields."""
    for line in table.remarks:
        spaced = re.sub(r"[,;|]", " ", line)
        known = [name.quantity for name in names_in(spaced) if name.is_known]
        is_header = len(known) > 1 or any(each in LOG_LIKELIHOODS for each in known)
        if is_header and any(each in STATISTICS for each in known) and not is_title(spaced):
            raise InputError(
                f"The header '{line.strip()[:80]}' of {table.path} does not fit its {table.layout.width} columns. "
                f"Write numbers without a thousands separator. {table.remedy}"
            )


def _too_many_rows(path: PathLike, kind: TableKind) -> InputError:
    return InputError(f"{path} has more than the limit of {kind.rows:,} rows for this kind of table.")
