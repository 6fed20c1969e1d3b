"""The rows of a table as numbers, read in pieces so that memory stays small.

NumPy's parser reads each piece that is clean. Any other is read cell by cell, which also locates what is wrong.
"""

import csv
import re
from array import array
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from mobayes.core.errors import InputError
from mobayes.formats.tables.cells import NumberParser, number_text
from mobayes.formats.tables.layout import TableLayout
from mobayes.formats.tables.lines import WHITE_SPACE, is_row, split, without_remark
from mobayes.physics.masses import Array

MAX_COMMENTS = 1_000_000  # among the rows
_FAILED = re.compile(r"fail(ed|ure)?|diverged|(not|un)[ _-]?converged", re.IGNORECASE)
_SUMMARY = re.compile(r"((grand |sub)?totals?|sum|mean|average):?", re.IGNORECASE)
_TRUTH_VALUES = {"true": "1", "t": "1", "yes": "1", "false": "0", "f": "0", "no": "0"}
_MARKS_OF_NO_ROW = "#%!`/="  # single characters, for which a search is many times quicker


@dataclass
class NumberColumns:
    """Some columns of a table. A cell that holds no number is NaN."""

    values: dict[int, Array] = field(default_factory=dict)
    lines: Sequence[int] = ()  # of each row
    gaps: dict[int, str] = field(default_factory=dict)  # for a column with such a cell, the refusal that names it
    mistyped: dict[int, str] = field(default_factory=dict)  # the same for a number that cannot be read, as "6B.5"
    short_rows: list[int] = field(default_factory=list)  # that lack a cell
    failed_rows: list[int] = field(default_factory=list)  # with a word such as "failed"
    comments: list[tuple[int, str]] = field(default_factory=list)  # each with the number of rows above it


def read_numbers(
    layout: TableLayout, pieces: Iterator[str], columns: Sequence[int], most_rows: int, first_line: int = 1
) -> NumberColumns:
    """Those columns of a text that starts at ``first_line``. It stops after the piece that passes ``most_rows``."""
    reader, first_row_line = _Reader(layout, columns), first_line + len(layout.above)
    for piece in pieces:
        text = piece.removesuffix("\n")
        lines = text.split("\n")
        skipped = max(first_row_line - first_line, 0)
        reader.add(lines[skipped:], first_line + skipped, is_clean=_has_only_rows(text, lines))
        first_line += len(lines)
        if len(reader.lines) > most_rows:
            break
    return reader.finished()


def _has_only_rows(text: str, lines: list[str]) -> bool:
    """A quick test, which spares most pieces a look at each line."""
    return not any(mark in text for mark in _MARKS_OF_NO_ROW) and all(line.strip(' \t,;|"-+:') for line in lines)


class _Reader:
    def __init__(self, layout: TableLayout, columns: Sequence[int]) -> None:
        self.layout, self.found, self.lines = layout, NumberColumns(), array("q")
        self.stores = {column: array("d") for column in columns}
        names = layout.header or [""] * layout.width
        self.parsers = {
            column: NumberParser(f"Column '{names[column]}'" if names[column] else f"Column {column + 1}")
            for column in columns
        }
        # With a field for every column, the parser checks each row's width. It converts only those that are wanted.
        self.record = np.dtype([(str(each), "f8" if each in self.stores else "U1") for each in range(layout.width)])

    def add(self, lines: list[str], first_line: int, is_clean: bool) -> None:
        numbers: Sequence[int] = range(first_line, first_line + len(lines))
        if not is_clean:
            numbers = self._without_comments(lines, numbers)
            lines = [without_remark(lines[number - first_line]) for number in numbers]
        if not lines:
            return
        delimiter = None if self.layout.separator == WHITE_SPACE else self.layout.separator
        try:
            records = np.loadtxt(lines, self.record, delimiter=delimiter, comments=None, quotechar='"', ndmin=1)
        except ValueError:
            records = None
        if records is None or len(records) != len(lines):
            self._add_cell_by_cell(lines, numbers)
            return
        for column, store in self.stores.items():
            values = records[str(column)]
            store.frombytes(values.tobytes())
            if not self.parsers[column].has_point:
                self.parsers[column].has_point = bool((np.floor(values) < values).any())
        self.lines.frombytes(np.asarray(numbers, dtype=np.int64).tobytes())

    def finished(self) -> NumberColumns:
        for column, parser in self.parsers.items():
            try:
                parser.check_commas()
            except InputError as error:
                self.found.mistyped.setdefault(column, str(error))
        self.found.values = {column: np.asarray(store) for column, store in self.stores.items()}
        self.found.lines = self.lines
        return self.found

    def _without_comments(self, lines: list[str], numbers: Sequence[int]) -> list[int]:
        """The numbers of the lines that are rows. It notes the comments."""
        kept: list[int] = []
        for number, line in zip(numbers, lines, strict=True):
            if is_row(line):
                kept.append(number)
            elif "#" in line:
                self.found.comments.append((len(self.lines) + len(kept), line.strip('#" \t')[:200]))
        if len(self.found.comments) > MAX_COMMENTS:
            raise InputError(f"{self.layout.path} has more than the limit of {MAX_COMMENTS:,} comments.")
        return kept

    def _add_cell_by_cell(self, lines: list[str], numbers: Sequence[int]) -> None:
        path, width, rows = self.layout.path, self.layout.width, []
        first_row, unread = len(self.lines), iter(lines)
        try:
            for count, cells in split(map(without_remark, unread), self.layout.separator):
                self._check_row(cells, numbers[count - 1])
                rows.append(cells + ["nan"] * (width - len(cells)))
                self.lines.append(numbers[count - 1])
        except csv.Error:
            line = numbers[len(lines) - len(list(unread)) - 1]
            raise InputError(f"Line {line} of {path} has a quotation mark out of place, or too long a cell.") from None

        def place(row: int) -> str:
            return f"line {self.lines[first_row + row]} of {path}"

        for column, parser in self.parsers.items():
            cells = [row[column].strip() for row in rows]
            if column not in self.layout.numeric:
                cells = [_TRUTH_VALUES.get(cell.casefold(), cell) for cell in cells]
            values = np.full(len(cells), np.nan)
            for allow_gaps, faults in ((False, self.found.gaps), (True, self.found.mistyped)):
                try:  # A fault is noted and not refused, since the column may turn out not to be needed.
                    values = parser.numbers(cells, place, allow_gaps)
                    break
                except InputError as error:
                    faults.setdefault(column, str(error))
            self.stores[column].frombytes(values.tobytes())

    def _check_row(self, cells: list[str], line: int) -> None:
        path, width = self.layout.path, self.layout.width
        if len(cells) < width:
            self.found.short_rows.append(len(self.lines))
        elif any(number_text(cell.strip()) for cell in cells[width:]):
            raise InputError(
                f"Line {line} of {path} has {len(cells)} fields, and the other rows have {width}. Correct or delete "
                "that row, and write numbers without a thousands separator."
            )
        for word in (cell.strip() for cell in cells if cell.lstrip()[:1].isalpha()):
            if _FAILED.fullmatch(word):
                self.found.failed_rows.append(len(self.lines))
            elif _SUMMARY.fullmatch(word) and word not in self.layout.first_row:
                raise InputError(f"Line {line} of {path} sums up the others. Delete it.")
