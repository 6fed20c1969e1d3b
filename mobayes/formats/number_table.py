"""Columns of numbers that need no header, as fitting programs, scripts and spreadsheets write them."""

import re
import statistics
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from mobayes.core.errors import InputError
from mobayes.core.files import PathLike
from mobayes.formats.columns import (
    SEPARATORS,
    SPREADSHEET_ERROR,
    Row,
    column_numbers,
    first_rows,
    looks_numeric,
    number_text,
    split_rows,
)
from mobayes.formats.sizes import fewest_rows, read_lines
from mobayes.physics.masses import Array

# A # does not start a comment in a spreadsheet's #N/A, or in the 1.#INF of Windows programs.
_COMMENT = re.compile(rf"#(?!{SPREADSHEET_ERROR.removeprefix('#')}|INF|IND|QNAN).*")
# A line that is another language's comment, a Markdown fence, or a rule of dashes.
_ORNAMENT = re.compile(r"\n(?:[ \t]*(?:%|!|//|```).*|[ \t|+:]*[-=]{3}[-= \t|+:]*$)", re.MULTILINE)
_OVERFLOW = re.compile(r"\*\*\*+")  # Fortran fills the whole field, so the stars touch their neighbours
MAX_LINES = 2_100_000  # a million rows, each followed by an empty line, and a header
MAX_CELLS = 10_000_000
_SAMPLE = 1000  # rows that show the layout


@dataclass(frozen=True)
class NumberTable:
    """Every row from the first row of numbers on, and the lines of text above it."""

    path: PathLike
    above: list[str]
    separator: str
    width: int  # of most rows
    numeric: list[int]  # the columns that hold numbers
    rows: list[list[str]]
    lines: list[int]

    def place(self, row: int) -> str:
        """Where a row is, for a message."""
        return place_of_row(self.path, self.lines, row)

    def cells(self, column: int) -> list[str]:
        """A column as text. Where spaces separate the columns, only the first cell of a short row can be placed."""
        needed = column + 1
        if self.separator == " " and column > 0:
            needed = max(needed, self.numeric[-1] + 1)
        return [row[column] if len(row) >= needed else "" for row in self.rows]

    def numbers(self, column: int, gaps: bool = True) -> Array:
        """A column as floats. A cell that holds no number is NaN, or is refused if there may be no ``gaps``."""
        return column_numbers(self.cells(column), f"Column {column + 1}", self.place, gaps)

    def check_width(self, width: int) -> None:
        """Refuse a row with numbers beyond ``width`` columns: a separator inside a number has shifted its cells."""
        for index, row in enumerate(self.rows):
            if len(row) > width and any(map(number_text, row[width:])):
                raise InputError(
                    f"There are {len(row)} fields in {self.place(index)}, and {width} in the other rows. "
                    "Correct or delete that row."
                )


def place_of_row(path: PathLike, lines: Sequence[int], row: int) -> str:
    return f"row {row + 1} (line {lines[row]} of {path})"


def read_number_table(path: PathLike, max_megabytes: int, most_rows: int) -> NumberTable:
    """The table in a file. Far more than ``most_rows`` are refused here; the exact number is for the caller."""
    return parse_number_table(path, read_lines(path, max_megabytes), most_rows)


def parse_number_table(path: PathLike, text: str, most_rows: int = MAX_LINES) -> NumberTable:
    """The table in ``text``, which was read from ``path``."""
    check_length(path, text)
    bare = _OVERFLOW.sub(" *** ", _ORNAMENT.sub("\n", "\n" + _COMMENT.sub("", text))[1:])
    row_count = fewest_rows(bare.encode())
    if row_count > most_rows + _SAMPLE:  # a header may have digits too
        raise InputError(f"{path} has more than the limit of {most_rows:,} rows for this kind of table.")
    separator = _separator(path, bare)
    if row_count * statistics.median(map(len, first_rows(path, bare, separator) or [[]])) > MAX_CELLS:
        raise InputError(
            f"{path} has more than the limit of {MAX_CELLS:,} cells. Delete the columns that are not used."
        )
    rows = list(split_rows(path, bare, separator))
    sample = [cells for _, cells in rows[:_SAMPLE] if _has_numbers(cells)]
    counts = Counter(column for cells in sample for column, cell in enumerate(cells) if looks_numeric(cell))
    numeric = sorted(column for column, count in counts.items() if count > len(sample) / 2)
    if len(numeric) < 2:
        raise InputError(
            f"{path} has no rows of two numbers. Separate the columns by spaces, tabs, commas, semicolons or bars."
        )
    width = statistics.mode(map(len, sample))
    body = rows[_first_data_row(rows, numeric, width) :]
    lines = [line for line, _ in body]
    above = [line for line in text.split("\n", lines[0])[: lines[0] - 1] if line.strip()]
    return NumberTable(path, above, separator, width, numeric, [cells for _, cells in body], lines)


def check_length(path: PathLike, text: str) -> None:
    """Refuse a table that is too long, before any of it is parsed."""
    if text.strip().count("\n") >= MAX_LINES:
        raise InputError(f"{path} has a table that is longer than the limit of {MAX_LINES:,} lines.")


def _has_numbers(cells: list[str]) -> bool:
    return sum(map(looks_numeric, cells)) > 1


def _separator(path: PathLike, text: str) -> str:
    """The separator under which the most digits stand in numbers."""
    rows = {each: list(filter(_has_numbers, first_rows(path, text, each))) for each in SEPARATORS}
    digits = {
        each: sum(sum(map(str.isdigit, cell)) for cells in rows[each] for cell in cells if looks_numeric(cell))
        for each in SEPARATORS
    }
    best = max(SEPARATORS, key=digits.__getitem__)
    if best not in ("\t", " ") or len(rows["\t"]) <= len(rows[" "]) / 2:
        return best
    # Tabs alone separate, so that a cell can be empty or hold words, unless they merely line the columns up.
    has_spaces_too = any(_has_numbers(cell.split()) for cells in rows["\t"] for cell in cells)
    is_padded = any("" in cells for cells in rows["\t"]) and len(set(map(len, rows[" "]))) == 1
    return " " if is_padded or (best == " " and has_spaces_too) else "\t"


def _first_data_row(rows: list[Row], numeric: list[int], width: int) -> int:
    """The first row that has all its numbers, or the first of the damaged rows just above it."""

    def numbers(index: int) -> list[str]:
        _, cells = rows[index]
        return [cells[column] for column in numeric if column < len(cells) and looks_numeric(cells[column])]

    def is_damaged_data(index: int) -> bool:
        _, cells = rows[index]
        found = numbers(index)
        if len(found) != 1:
            return bool(found)
        is_year_or_count = found[0].isdigit() and int(found[0]) > 0
        return not is_year_or_count and (cells[0] == found[0] or len(cells) == width)

    start = max(range(min(len(rows), _SAMPLE)), key=lambda index: len(numbers(index)))
    while start > 0 and is_damaged_data(start - 1):
        start -= 1
    _, first = rows[start]
    column_labels = [str(column) for column in range(len(numeric))]
    if start + 1 < len(rows):  # pandas heads unnamed columns 0, 1, ...
        _, below = rows[start + 1]
        if first == ["", *column_labels[:-1]] or (first == column_labels and below[0] == "0.0"):
            start += 1
    return start
