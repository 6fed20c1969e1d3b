"""Delimited text, as people and spreadsheets save it."""

import csv
import io
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

import numpy as np

from mobayes.core.errors import InputError, match_name
from mobayes.core.files import PathLike, read_text
from mobayes.physics.masses import Array

MAX_MEGABYTES = 500
SEPARATORS = (",", ";", "\t", "|", " ")
_HEADER_WITHIN = 200  # rows
_NUMBER = re.compile(r"[+-]?((\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?|nan|inf|infinity)", re.IGNORECASE)
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")
_GROUPED = re.compile(r"[+-]?\d{1,3}([,.'\u00a0\u202f]\d{3})+([.,]\d+)?")  # 1,234.5 or 1.234,5
_FORTRAN = re.compile(r"([+-]?\d*\.\d*)(?:[dq]([+-]?\d+)|([+-]\d{3}))|([+-]?\d+)d([+-]?\d+)", re.IGNORECASE)
SPREADSHEET_ERROR = r"#(?:N/A|DIV/0!|NAME\?|NULL!|NUM!|REF!|VALUE!)"
_NO_VALUE = re.compile(rf"|n/?a|null|none|-+|\*+|{SPREADSHEET_ERROR}", re.IGNORECASE)

Row = tuple[int, list[str]]  # the line number and the cells


@dataclass(frozen=True)
class Sheet:
    """The rows below a header, each as wide as the header."""

    path: PathLike
    header: list[str]
    rows: list[list[str]]
    lines: list[int]

    def place(self, row: int) -> str:
        """Where a row is, for a message."""
        return f"line {self.lines[row]} of {self.path}"

    def index(self, name: str) -> int:
        matches = [i for i, cell in enumerate(self.header) if _key(cell) == _key(name)]
        exact = [i for i in matches if self.header[i] == name]
        if len(matches) > 1 and len(exact) != 1:
            raise InputError(f"{self.path} has {len(matches)} columns named '{name}'. Rename all but one.")
        return (exact or matches)[0]

    def text(self, name: str) -> list[str]:
        column = self.index(name)
        return [row[column] for row in self.rows]

    def numbers(self, name: str) -> Array:
        """A column as floats, refusing a cell that holds no number."""
        return column_numbers(self.text(name), f"Column '{name}'", self.place)


def column_numbers(cells: Sequence[str], what: str, place: Callable[[int], str], gaps: bool = False) -> Array:
    """Cells as floats. A decimal comma is read as one unless it could group thousands.

    If ``gaps`` are allowed, a cell without a value (empty, ``n/a``, ``failed``) is NaN. A mistyped number is always
    refused. The refusal names ``what`` and ``place(row)``.
    """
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
    numbers = [text or "nan" for text in texts]
    commas = [row for row, text in enumerate(numbers) if "," in text]
    if commas and (any("." in text for text in numbers) or all(_THOUSANDS.fullmatch(numbers[row]) for row in commas)):
        raise InputError(
            f"The comma in '{cells[commas[0]]}', at {place(commas[0])}, could mark decimals or thousands. "
            "Write the column with a decimal point and no thousands separator."
        )
    return np.array([text.replace(",", ".") for text in numbers] if commas else numbers, dtype=float)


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


def read_sheet(path: PathLike, required: Sequence[str]) -> Sheet:
    """Read the table whose header names every ``required`` column, in any letter case, below any title."""
    text = read_text(path, MAX_MEGABYTES)
    separator, start = _find_header(path, text, required)
    (_, header), *body = islice(split_rows(path, text, separator), start, None)
    header = _uncommented(header, separator)
    body = [(line, row) for line, row in body if not _is_comment(row, len(header), separator)]
    if not body:
        raise InputError(f"{path} has a header but no rows.")
    if len(header) == 1 and (empty := re.search(r'^""$', text, re.MULTILINE)):  # how pandas writes a missing value
        line = text.count("\n", 0, empty.start()) + 1
        raise InputError(f"Column '{header[0]}' has no value, at line {line} of {path}. Correct or delete that row.")
    for line, row in body:
        if len(row) > len(header) or (separator == " " and len(row) < len(header)):
            raise InputError(f"Line {line} of {path} has {len(row)} fields, but the header has {len(header)}.")
        row.extend([""] * (len(header) - len(row)))
    return Sheet(path, header, [row for _, row in body], [line for line, _ in body])


def split_rows(path: PathLike, text: str, separator: str) -> Iterator[Row]:
    """The rows that are not empty, without the empty cells at their ends."""
    source = io.StringIO(text.replace("\t", " ") if separator == " " else text)
    reader = csv.reader(source, delimiter=separator, skipinitialspace=True, strict=True)
    try:
        for raw in reader:
            cells = [cell.strip() for cell in raw]
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                yield reader.line_num, cells
    except csv.Error as error:
        raise InputError(f"Cannot read {path} as a table at line {reader.line_num}: {error}.") from None


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell.replace("−", "-")))


def _find_header(path: PathLike, text: str, required: Sequence[str]) -> tuple[str, int]:
    """The separator and row that name the columns and best fit the row below; a title can name a column too."""
    wanted, candidates, names = {_key(name) for name in required}, [], []
    for order, separator in enumerate(SEPARATORS):
        rows = first_rows(path, text, separator)
        for index, row in enumerate(rows):
            header = _uncommented(row, separator)
            below = next((cells for cells in rows[index + 1 :] if not _is_comment(cells, len(header), separator)), [])
            numeric = any(map(number_text, below))
            if numeric and not any(map(is_number, header)) and len(header) == len(below):
                names.append(header)
            if wanted <= set(map(_key, header)) and row not in rows[:index]:  # a repeat would hide the rows above it
                candidates.append((len(below) > len(header), not numeric, index, order))
    if candidates:
        _, _, index, order = min(candidates)
        return SEPARATORS[order], index
    for name in required if names else ():
        widest = max(names, key=len)
        match_name(name, widest, "column")
    raise InputError(f"{path} has no header row that names the columns {', '.join(required)}.")


def first_rows(path: PathLike, text: str, separator: str) -> list[list[str]]:
    """Enough rows to judge a separator by."""
    rows = []
    with suppress(InputError):  # quotation marks make no sense under the wrong separator
        for _, cells in islice(split_rows(path, text[:1_000_000], separator), _HEADER_WITHIN):
            rows.append(cells)
    return rows


def _key(name: str) -> str:
    return re.sub(r"[\s_-]+", "_", name.strip().casefold())


def _uncommented(header: list[str], separator: str) -> list[str]:
    """A header written as a comment, as NumPy does."""
    if header[0] == "#":
        return header[1:] if separator == " " else header
    return [header[0].removeprefix("#").strip(), *header[1:]]


def _is_comment(row: list[str], width: int, separator: str) -> bool:
    """Whether a row is a remark. A row of data can begin with # too, as ``#2,0.3`` does, and must not be lost."""
    first, *others = row
    if first.startswith("```") and not others:  # copied from Markdown
        return True
    if not first.startswith("#") or re.fullmatch(SPREADSHEET_ERROR, first) or any("\n" in cell for cell in row):
        return False
    is_numbered = re.fullmatch(r"#\d+", first) is not None
    if width == 1 or (len(row) > width and not is_numbered):
        return True
    has_value = any(number_text(cell) or _NO_VALUE.fullmatch(cell) for cell in others)
    is_one_word = re.fullmatch(r"#+[^#\s]+", first) is not None
    if separator == " ":
        return not (is_one_word and has_value)
    return not (is_numbered or has_value or (is_one_word and len(row) == width))
