"""A text file of samples, read in pieces so that memory stays small."""

import csv
import re
from array import array
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from operator import itemgetter
from pathlib import Path
from typing import TextIO

import numpy as np

from mobayes.core.errors import InputError
from mobayes.core.files import reading
from mobayes.formats.chains.names import is_known
from mobayes.formats.chains.table import MAX_COLUMNS, MAX_ROWS, Columns, check_columns, check_rows
from mobayes.formats.columns import SPREADSHEET_ERROR, column_numbers, number_text
from mobayes.formats.sizes import LONGEST_LINE, long_line, survey
from mobayes.physics.masses import Array

MAX_GIGABYTES = 20  # of one file, unpacked
MAX_LINES = 20_000_000  # of one file, with the empty ones
MAX_COMMENTS = 1_000_000  # among its rows
_MOST_ABOVE = {"lines of text": 1000, "comments": 100_000, "characters": 20_000_000}  # above the first row
_SEPARATORS = ("\t", ";", "|", ",", None)  # None is any white space


@dataclass
class TextTable:
    path: Path
    above: list[str]  # the lines above the first row
    first_row: list[str]  # empty if the file has no rows
    separator: str | None = None
    names: list[str] = field(default_factory=list)

    @property
    def width(self) -> int:
        return len(self.first_row)

    def starts_as_index(self) -> bool:
        return self.first_row[0].strip() == "0"

    def read(self, names: Sequence[str], rows: int | None = None) -> Columns:
        """Columns by name. A running chain's unfinished last line is left out."""
        found, stores = Columns({}), {name: array("d") for name in names}
        places = {name: place for place, name in reversed(list(enumerate(self.names)))}  # the first of each name
        pick = itemgetter(*(places[name] for name in names), 0)  # with two items or more it returns a tuple
        width, separator, count, short = len(self.names), self.separator, 0, ""
        with reading(self.path) as stream:
            for first_line, lines in self._pieces(stream):
                picked: list[tuple[str, ...]] = []
                numbers = []
                for number, line in enumerate(lines, first_line):
                    cells = line.split() if separator is None else split_line(line, separator)
                    if not cells:
                        continue
                    if "#" in cells[0] and _is_comment(cells[0]):
                        found.comments.append((count + len(picked), line.strip('#" \t')[:200]))
                        continue
                    if short:
                        raise InputError(short)
                    if len(cells) != width and (len(cells) < width or not _only_remarks(cells[width:])):
                        short = f"Line {number} of {self.path} has {len(cells)} columns, not {width}."
                        if len(cells) > width or count + len(picked) == 0:
                            raise InputError(f"{short} The rows must match the names of the columns.")
                        short += " Mend or delete it."  # which is harmless if no row follows
                        continue
                    picked.append(pick(cells))
                    numbers.append(number)
                for name, column in zip(names, zip(*picked, strict=True), strict=False):
                    stores[name].frombytes(self._numbers(name, column, numbers, found).tobytes())
                count += len(picked)
                check_rows(self.path, count)
                if first_line + len(lines) > MAX_LINES or len(found.comments) > MAX_COMMENTS:
                    raise InputError(
                        f"{self.path} has more than the limit of {MAX_LINES:,} lines, or of {MAX_COMMENTS:,} comments."
                    )
                if rows is not None and count >= rows:
                    break
        found.values = {name: np.asarray(store) for name, store in stores.items()}
        return found

    def _numbers(self, name: str, cells: Sequence[str], lines: list[int], found: Columns) -> Array:
        """Text in a column is noted and not refused, since the column may turn out not to be needed."""
        try:
            return np.fromiter(map(float, cells), float, len(cells))
        except ValueError:
            stripped = [cell.strip() for cell in cells]
        try:
            return column_numbers(stripped, f"Column '{name}'", lambda row: f"line {lines[row]} of {self.path}")
        except InputError as error:
            found.faults.setdefault(name, str(error))
            return np.full(len(cells), np.nan)

    def _pieces(self, stream: TextIO) -> Iterator[tuple[int, list[str]]]:
        """Whole lines from the first row on, a few megabytes at a time, each lot with the number of its first line."""
        for _ in self.above:
            stream.readline(LONGEST_LINE)
        number, rest, previous, size = len(self.above) + 1, "", "", 0
        while chunk := stream.read(1 << 20):
            size += len(chunk)
            if size > MAX_GIGABYTES * 10**9:
                raise _too_large(self.path)
            if len(rest) > LONGEST_LINE:
                raise long_line(self.path)
            *lines, rest = (rest + (chunk if self.separator else chunk.replace('"', " "))).split("\n")
            previous = lines[-1] if lines else previous
            yield number, lines
            number += len(lines)
        if self._is_finished(rest, previous):
            yield number, [rest]

    def _is_finished(self, last: str, previous: str) -> bool:
        """Whether a last line without its line end is whole. A sampler may have stopped within its last number."""
        cells, above = split_line(last, self.separator), split_line(previous, self.separator)
        if self.separator not in (None, "\t") or last.startswith("#"):  # no running sampler writes these
            return True
        return len(cells) == len(above) > 0 and len(cells[-1].lstrip("-")) >= len(above[-1].lstrip("-"))


def open_text(path: Path) -> TextTable:
    """Read as far as the first row of numbers."""
    above: list[str] = []
    seen = dict.fromkeys(_MOST_ABOVE, 0)
    with reading(path) as stream:
        while line := stream.readline(LONGEST_LINE):
            if len(line) == LONGEST_LINE and not line.endswith("\n"):
                raise long_line(path)
            line = line.removesuffix("\n")
            if _is_comment(line):
                seen["comments"] += 1
            else:
                separator = max(_SEPARATORS, key=lambda each: _numeric(split_line(line, each)[:MAX_COLUMNS]))
                cells = split_line(line if separator else line.partition(" #")[0], separator)
                if _is_row(cells, separator, above):
                    table = TextTable(path, above, _without_padding(cells, separator, above), separator)
                    check_columns(path, table.width)
                    return table
                seen["lines of text"] += 1
            seen["characters"] += len(line)
            above.append(line)
            for what, most in _MOST_ABOVE.items():
                if seen[what] > most:
                    raise InputError(f"{path} has no row of numbers in its first {most:,} {what}. Is it a chain?")
    return TextTable(path, above, [])


def check_size(tables: Sequence[TextTable], what: str) -> None:
    """Refuse too many rows or bytes in these files together, before any row is parsed."""
    for table in tables:
        if table.path.stat().st_size > MAX_GIGABYTES * 10**9:
            raise _too_large(table.path)
    above, most_bytes = sum(len(table.above) for table in tables), len(tables) * MAX_GIGABYTES * 10**9
    size = survey([table.path for table in tables], most_bytes, MAX_ROWS + above)
    check_rows(what, size.rows - above)
    if size.bytes > most_bytes:
        raise _too_large(what)


def _too_large(what: object) -> InputError:
    return InputError(f"{what} is larger than the limit of {MAX_GIGABYTES} GB a file, unpacked. Thin the chain.")


def split_line(line: str, separator: str | None) -> list[str]:
    """The cells of a line, or nothing if all are empty."""
    if separator is None:
        return line.replace('"', " ").split()
    if not line.strip(f'{separator} \t"'):
        return []
    if '"' not in line:
        return line.split(separator)
    try:
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    except csv.Error:  # a cell beyond that module's limit, which is no number
        return [line]


def _is_comment(text: str) -> bool:
    start = text.lstrip(' \t"')
    return start.startswith("#") and not re.match(SPREADSHEET_ERROR, start)


def _only_remarks(cells: list[str]) -> bool:
    return not "".join(cells).strip() or cells[0].lstrip().startswith("#")


def _numeric(cells: list[str]) -> tuple[float, int]:
    """The share and the count of numbers among the cells that are not empty."""
    filled = [cell.strip() for cell in cells if cell.strip()]
    count = sum(number_text(cell) is not None for cell in filled)
    return count / max(len(filled), 1), count


def _is_row(cells: list[str], separator: str | None, above: list[str]) -> bool:
    share, count = _numeric(cells)
    filled = [cell.strip() for cell in cells if cell.strip()]
    if separator and len(filled) > 1 and filled == [str(place) for place in range(len(filled))]:
        return False  # pandas's header for an array
    if share > 0.5:
        return True
    names = split_line(above[-1].lstrip("# "), separator) if above and count else []  # of a table with much text
    return len(names) == len(cells) and any(map(is_known, names)) and not any(map(is_known, cells))


def _without_padding(cells: list[str], separator: str | None, above: list[str]) -> list[str]:
    """Without the empty cells at the end of a row, unless a line above has a name for them."""
    width = len(cells)
    named = [names for line in above[-3:] if len(names := split_line(line, separator)) <= len(cells)]
    while not cells[width - 1].strip() and not any("".join(names[width - 1 :]).strip() for names in named):
        width -= 1
    return cells[:width]
