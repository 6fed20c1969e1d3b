"""From lines to cells: which lines are rows, and where a row is cut."""

import csv
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from mobayes.formats.tables.cells import SPREADSHEET_ERROR

WHITE_SPACE = " "  # as a separator: any run of spaces and tabs
SEPARATORS = (",", ";", "\t", "|", WHITE_SPACE)

# A # does not start a comment in a spreadsheet's #N/A, or in the 1.#INF of Windows programs.
_HASH = rf"(?!{SPREADSHEET_ERROR})#(?!INF|IND|QNAN)"
# A comment in any language, a Markdown fence, a rule of dashes, or a line with no more than separators.
_NO_ROW = re.compile(rf"""[\s"]*(?:{_HASH}|%|!|//|```)|[\s|+:]*[-=]{{3}}[-=\s|+:]*$|[\s,;|"]*$""")
_COMMENT_AT_END = re.compile(rf"\s{_HASH}[^\"]*$")
_OVERFLOW = re.compile(r"\*\*\*+")  # Fortran fills the whole field, so the stars touch their neighbours


class TextRow(NamedTuple):
    line: int  # counted from 1
    cells: list[str]


def is_row(line: str) -> bool:
    return _NO_ROW.match(line) is None


def without_remark(line: str) -> str:
    """A row of numbers without a comment at its end, and with Fortran's stars as a cell of their own."""
    if "#" in line:
        line = _COMMENT_AT_END.sub("", line)
    return _OVERFLOW.sub(" *** ", line) if "***" in line else line


def split(lines: Iterable[str], separator: str, first_line: int = 1) -> Iterator[tuple[int, list[str]]]:
    """The line and the cells of each row, which may be quoted. A misplaced quotation mark raises ``csv.Error``."""
    if separator == WHITE_SPACE:
        lines = (line.replace("\t", " ").rstrip(" \n") + "\n" for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    try:
        for cells in reader:
            yield first_line - 1 + reader.line_num, cells
    except csv.Error as error:
        raise csv.Error(f"line {first_line - 1 + reader.line_num}: {error}") from None


def split_line(line: str, separator: str) -> list[str]:
    """The cells of one line, without the spaces around them. There are none if its quotation marks make no sense."""
    try:
        return [cell.strip() for _, cells in split([line], separator) for cell in cells]
    except csv.Error:
        return []


def trimmed(cells: list[str]) -> list[str]:
    """Without the spaces around each cell, and the empty cells at the end."""
    cells = [cell.strip() for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return cells
