"""Delimited text, as people and spreadsheets save it."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

import numpy as np

from mobayes.core.errors import InputError
from mobayes.core.files import PathLike
from mobayes.physics.masses import Array

SEPARATORS = (",", ";", "\t", "|", " ")
_HEADER_WITHIN = 200  # rows
_NUMBER = re.compile(r"[+-]?((\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?|nan|inf|infinity)", re.IGNORECASE)
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")
_GROUPED = re.compile(r"[+-]?\d{1,3}([,.'\u00a0\u202f]\d{3})+([.,]\d+)?")  # 1,234.5 or 1.234,5
_FORTRAN = re.compile(r"([+-]?\d*\.\d*)(?:[dq]([+-]?\d+)|([+-]\d{3}))|([+-]?\d+)d([+-]?\d+)", re.IGNORECASE)
SPREADSHEET_ERROR = r"#(?:N/A|DIV/0!|NAME\?|NULL!|NUM!|REF!|VALUE!)"

Row = tuple[int, list[str]]  # the line number and the cells


@dataclass
class DecimalMarks:
    """The commas and points seen so far in a column, which may be read in several blocks."""

    first_comma: str = ""  # the cell and its place
    has_point: bool = False
    has_decimal_comma: bool = False  # one that cannot group thousands

    def note(self, texts: Sequence[str], place: Callable[[int], str]) -> None:
        joined = "".join(texts)
        self.has_point |= "." in joined
        if "," in joined and not self.has_decimal_comma:
            commas = [row for row, text in enumerate(texts) if "," in text]
            self.first_comma = self.first_comma or f"'{texts[commas[0]]}', at {place(commas[0])}"
            self.has_decimal_comma = not all(_THOUSANDS.fullmatch(texts[row].replace("−", "-")) for row in commas)

    def check(self) -> None:
        """Refuse commas that could mean either."""
        if self.first_comma and (self.has_point or not self.has_decimal_comma):
            raise InputError(
                f"The comma in {self.first_comma}, could mark decimals or thousands. "
                "Write the column with a decimal point and no thousands separator."
            )


def column_numbers(cells: Sequence[str], what: str, place: Callable[[int], str], gaps: bool = False) -> Array:
    """Cells as floats. A decimal comma is read as one unless it could group thousands.

    If ``gaps`` are allowed, a cell without a value (empty, ``n/a``, ``failed``) is NaN. A mistyped number is always
    refused. The refusal names ``what`` and ``place(row)``.
    """
    marks = DecimalMarks()
    numbers = block_numbers(cells, what, place, marks, gaps)
    marks.check()
    return numbers


def block_numbers(
    cells: Sequence[str], what: str, place: Callable[[int], str], marks: DecimalMarks, gaps: bool = False
) -> Array:
    """As :func:`column_numbers`, for a part of a column. The caller checks ``marks`` after the last part."""
    joined = "".join(cells)
    if "_" not in joined:  # which float would pass over
        with suppress(ValueError):
            numbers = _floats(cells, "," in joined)
            marks.note(cells, place)
            return numbers
    texts = [number_text(cell) for cell in cells]
    for row in (row for row, text in enumerate(texts) if text is None):
        cell = cells[row]
        is_mistyped = any(map(str.isdigit, cell)) and "#" not in cell  # but #DIV/0! and 1.#INF stand for no value
        if is_mistyped or not gaps:
            found = f"'{cell[:40]}', which is not a number" if cell else "no value"
            remedy = (
                "Write it without a thousands separator" if _GROUPED.fullmatch(cell) else "Correct or delete that row"
            )
            raise InputError(f"{what} has {found}, at {place(row)}. {remedy}.")
    readable = [text or "nan" for text in texts]
    marks.note(readable, place)
    return _floats(readable, "," in joined)


def _floats(texts: Sequence[str], has_commas: bool) -> Array:
    if has_commas:
        texts = [text.replace(",", ".") for text in texts]
    return np.fromiter(map(float, texts), float, len(texts))


def number_text(cell: str) -> str | None:
    """The number in a cell, with a plain minus sign and ``e`` for Fortran's exponents; or None if it holds none.

    >>> number_text("1.0D-02"), number_text("0.25-100"), number_text("****")
    ('1.0e-02', '0.25e-100', None)
    """
    text = cell.replace("−", "-")
    if _NUMBER.fullmatch(text):
        return text
    if fortran := _FORTRAN.fullmatch(text):
        text = "e".join(part for part in fortran.groups() if part)
    return text if _NUMBER.fullmatch(text) else None


def looks_numeric(cell: str) -> bool:
    """Whether a cell is meant as a number, even if its thousands separator keeps it from being read."""
    return bool(number_text(cell) or _GROUPED.fullmatch(cell))


def split_rows(path: PathLike, text: str, separator: str) -> Iterator[Row]:
    """The rows that are not empty, without the empty cells at their ends."""
    for line, raw in parsed_rows(path, io.StringIO(text), separator):
        if cells := trimmed(raw):
            yield line, cells


def parsed_rows(path: PathLike, lines: Iterable[str], separator: str, above: int = 0) -> Iterator[Row]:
    """Every row as it is written, with the number of its last line. There are ``above`` lines before ``lines``."""
    if separator == " ":
        lines = (line.replace("\t", " ") for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    try:
        for raw in reader:
            yield above + reader.line_num, raw
    except csv.Error as error:
        raise InputError(f"Cannot read {path} as a table at line {above + reader.line_num}: {error}.") from None


def trimmed(raw: list[str]) -> list[str]:
    """Without the spaces around each cell, and the empty cells at the end."""
    cells = [cell.strip() for cell in raw]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell.replace("−", "-")))


def first_rows(path: PathLike, text: str, separator: str) -> list[list[str]]:
    """Enough rows to judge a separator by."""
    rows = []
    with suppress(InputError):  # quotation marks make no sense under the wrong separator
        for _, cells in islice(split_rows(path, text[:1_000_000], separator), _HEADER_WITHIN):
            rows.append(cells)
    return rows
