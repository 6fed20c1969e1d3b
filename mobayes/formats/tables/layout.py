"""A table's separator, header and first row, from the top of its text."""

import csv
import statistics
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain

from mobayes.core.errors import InputError
from mobayes.core.files import PathLike
from mobayes.formats.tables.cells import looks_numeric
from mobayes.formats.tables.header import Header, IsKnown, TableShape, find_header
from mobayes.formats.tables.lines import SEPARATORS, WHITE_SPACE, TextRow, is_row, split, trimmed, without_remark
from mobayes.formats.tables.vocabulary import read_name

_SAMPLE_ROWS = 200  # that show the layout,
_SAMPLE_CHARACTERS = 50_000  # or fewer, if they are this long together
_FEWEST_ROWS = 10
_MOST_CHARACTERS_ABOVE = 20_000_000


@dataclass(frozen=True)
class TableLayout:
    path: PathLike
    separator: str
    above: list[str]  # every line above the first row
    header: list[str]  # a name for each column, or nothing
    header_line: int  # counted from 1, or 0 if there is no header
    width: int  # 0 if the table has neither a row of numbers nor a header
    numeric: list[int]  # the columns that hold numbers
    first_row: list[str]


@dataclass(frozen=True)
class _Candidate:
    """The top of a table as one separator cuts it."""

    separator: str
    rows: list[TextRow]
    numeric: list[int]
    first_full: int  # the first of the rows that has all its numbers, or their count if there is none
    width: int
    header: Header | None
    rows_of_numbers: int = 0
    digits: int = 0  # that stand in numbers

    @property
    def merit(self) -> tuple[int, ...]:
        if self.header is None:
            return 0, False, self.digits, False, 0
        is_like_rows, known = self.header.is_like_rows, self.header.known
        cuts_both = is_like_rows and known > 0 and self.separator != WHITE_SPACE and self.width > 1
        return known, cuts_both, self.digits, is_like_rows and known > 0, self.width if known else 0


def _in_vocabulary(name: str) -> bool:
    return read_name(name).is_known


def find_layout(
    path: PathLike, pieces: Iterator[str], is_known: IsKnown = _in_vocabulary
) -> tuple[TableLayout, Iterator[str]]:
    """The layout of a text that comes in pieces of whole lines, and the same pieces again.

    Of the separators that give rows of numbers, it takes the one under which the header has the most known names; then
    one that cuts both the header and the rows; and then the one under which the most digits stand in numbers.
    """
    head, lines, rows = _head(path, pieces)
    candidates = [_candidate(lines, rows, separator, is_known) for separator in SEPARATORS]
    enough_rows = max(each.rows_of_numbers for each in candidates) // 2
    best = max((each for each in candidates if each.rows_of_numbers >= enough_rows), key=lambda each: each.merit)
    header = best.header
    start = _first_data_row(best)
    if start < len(best.rows):
        first_line, first_row = best.rows[start]
    else:
        first_line, first_row = len(lines) + 1, []
    names, header_line = (header.names, header.line) if header else ([], 0)
    above = lines[: first_line - 1]
    layout = TableLayout(path, best.separator, above, names, header_line, best.width, best.numeric, first_row)
    return layout, chain(head, pieces)


def _head(path: PathLike, pieces: Iterator[str]) -> tuple[list[str], list[str], list[str]]:
    """The first pieces; their lines as far as the sample goes; and the same with an empty line for each comment."""
    head, lines, rows = list[str](), list[str](), list[str]()
    count = characters = 0
    for piece in pieces:
        head.append(piece)
        for line in piece.removesuffix("\n").split("\n"):
            lines.append(line)
            rows.append(without_remark(line) if is_row(line) else "")
            count, characters = count + bool(rows[-1]), characters + len(rows[-1])
            if count >= _SAMPLE_ROWS or (count >= _FEWEST_ROWS and characters > _SAMPLE_CHARACTERS):
                return head, lines, rows
        if sum(map(len, head)) > _MOST_CHARACTERS_ABOVE:
            raise InputError(f"{path} has no rows of numbers in its first {_MOST_CHARACTERS_ABOVE:,} characters.")
    return head, lines, rows


def _candidate(lines: list[str], bare_lines: list[str], separator: str, is_known: IsKnown) -> _Candidate:
    rows = []
    with suppress(csv.Error):  # quotation marks make no sense under the wrong separator
        for line, cells in split(bare_lines, separator):
            if cells:
                rows.append(TextRow(line, [cell.strip() for cell in cells]))
    holds_numbers = [{column for column, cell in enumerate(row.cells) if looks_numeric(cell)} for row in rows]
    sample = [row.cells for row, columns in zip(rows, holds_numbers, strict=True) if columns]
    if not sample:
        header = find_header(lines, TableShape(separator, 0, 0, False), is_known)
        return _Candidate(separator, rows, [], len(rows), len(header.names) if header else 0, header)

    counts = Counter(chain.from_iterable(holds_numbers))
    numeric = sorted(column for column, count in counts.items() if count >= max(counts.values()) / 2)
    first_full = max(range(len(rows)), key=lambda index: len(holds_numbers[index].intersection(numeric)))
    cell_count = min(statistics.multimode(map(len, sample[len(sample) // 3 :])))  # below any titles
    regular = [cells for cells in sample if len(cells) == cell_count]
    filled = max(len(trimmed(cells)) for cells in regular)
    digits = sum(sum(map(str.isdigit, cell)) for cells in regular for cell in cells if looks_numeric(cell))
    has_index = _may_have_index(regular, separator)
    above = lines[: rows[first_full].line - 1]
    header = find_header(above, TableShape(separator, filled, cell_count, has_index), is_known)
    width = len(header.names) if header else filled
    return _Candidate(separator, rows, numeric, first_full, width, header, len(sample), digits)


def _may_have_index(rows: list[list[str]], separator: str) -> bool:
    """Whether the first column labels the rows. One field too many can also be a number cut at its decimal comma."""
    labels = [cells[0] for cells in rows]
    if separator == "," and all(
        cells[-1].isdecimal() and "".join(cells[-2:]).lstrip("-").isdecimal() for cells in rows
    ):
        return False
    return not any(map(looks_numeric, labels)) or (all(map(str.isdecimal, labels)) and len(set(labels)) == len(labels))


def _first_data_row(table: _Candidate) -> int:
    """The first row that has all its numbers, or the first of the damaged rows just above it."""

    def is_damaged_data(row: TextRow) -> bool:
        if table.header is not None and row.line <= table.header.line:
            return False
        numbers = [cell for column, cell in enumerate(row.cells) if column in table.numeric and looks_numeric(cell)]
        if len(numbers) != 1 or table.header is not None:
            return bool(numbers)
        marks_gap = any(cell.casefold() in ("n/a", "#n/a", "na", "none", "null", "-") for cell in row.cells)
        is_year_or_count = numbers[0].isdigit() and int(numbers[0]) > 0 and not marks_gap
        return not is_year_or_count and (row.cells[0] == numbers[0] or len(row.cells) == table.width)

    start = table.first_full
    while start > 0 and is_damaged_data(table.rows[start - 1]):
        start -= 1
    if table.header is None and table.separator != WHITE_SPACE and _numbers_the_columns(table.rows[start : start + 2]):
        return start + 1
    return start


def _numbers_the_columns(rows: list[TextRow]) -> bool:
    """Whether the first of two rows is how pandas heads unnamed columns. "0,1" can also begin a table of a density."""
    if len(rows) < 2:
        return False
    first, below = rows[0].cells, rows[1].cells
    labels = [str(column) for column in range(len(first))]
    return first == ["", *labels[:-1]] or (first == labels and (len(first) > 2 or below[0] == "0.0"))
