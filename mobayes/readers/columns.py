"""Delimited text, as people and spreadsheets save it."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import dropwhile, islice

import numpy as np

from mobayes.errors import InputError, match_name
from mobayes.files import PathLike, read_text
from mobayes.model.masses import Array

MAX_MEGABYTES = 500
SEPARATORS = (",", ";", "\t", "|", " ")
_HEADER_WITHIN = 200  # rows
_NUMBER = re.compile(r"[+-]?((\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?|nan|inf|infinity)", re.IGNORECASE)
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")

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
        """A column as floats. A decimal comma is read as one unless it could group thousands."""
        cells = [cell.replace("−", "-") for cell in self.text(name)]
        for row, cell in enumerate(cells):
            if not _NUMBER.fullmatch(cell):
                found = f"'{cell[:40]}', which is not a number" if cell else "no value"
                raise InputError(f"Column '{name}' has {found}, at {self.place(row)}.")
        commas = [row for row, cell in enumerate(cells) if "," in cell]
        if commas and (any("." in cell for cell in cells) or all(_THOUSANDS.fullmatch(cells[row]) for row in commas)):
            raise InputError(
                f"The comma in '{cells[commas[0]]}', at {self.place(commas[0])}, could mark decimals or thousands. "
                "Write the column with a decimal point and no thousands separator."
            )
        return np.array([cell.replace(",", ".") for cell in cells] if commas else cells, dtype=float)


def read_sheet(path: PathLike, required: Sequence[str]) -> Sheet:
    """Read the table whose header names every ``required`` column, in any letter case, below any title."""
    text = read_text(path, MAX_MEGABYTES)
    separator, start = _find_header(path, text, required)
    (_, header), *body = islice(split_rows(path, text, separator), start, None)
    header = _uncommented(header, separator)
    body = [(line, row) for line, row in body if not _is_comment(row, len(header))]
    if not body:
        raise InputError(f"{path} has a header but no rows.")
    for line, row in body:
        if len(row) > len(header) or (separator == " " and len(row) < len(header)):
            raise InputError(f"Line {line} of {path} has {len(row)} fields, but the header has {len(header)}.")
        row.extend([""] * (len(header) - len(row)))
    return Sheet(path, header, [row for _, row in body], [line for line, _ in body])


def read_pairs(path: PathLike, max_megabytes: int) -> tuple[Sheet, list[str]]:
    """Two columns of numbers, named 1 and 2, below any title; and the cells of the line above them."""
    original = read_text(path, max_megabytes)
    text = re.sub(r"#.*", "", original)

    def numeric(cells: list[str]) -> bool:
        return len(cells) > 1 and all(map(is_number, cells))

    separator = max(SEPARATORS, key=lambda each: sum(map(numeric, _first_rows(path, text, each))))
    body = list(dropwhile(lambda row: not is_number(row[1][0]), split_rows(path, text, separator)))
    while body and not any(map(is_number, body[0][1][1:])) and len(body[0][1]) != 2:
        del body[0]  # a title that starts with a number
    if not body:
        raise InputError(f"{path} has no rows of two numbers.")
    for line, row in body:
        if len(row) != 2:
            raise InputError(f"Line {line} of {path} has {len(row)} fields, but must have two.")
    above = "\n".join(original.split("\n", body[0][0])[: body[0][0] - 1]).rstrip().rpartition("\n")[2]
    heading = [cell for cell in re.split(r"[\s,;|]+", above.lstrip("# ")) if cell]
    return Sheet(path, ["1", "2"], [row for _, row in body], [line for line, _ in body]), heading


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
        rows = _first_rows(path, text, separator)
        for index, row in enumerate(rows):
            header = _uncommented(row, separator)
            below = next((cells for cells in rows[index + 1 :] if not _is_comment(cells, len(header))), [])
            numeric = any(map(is_number, below))
            if numeric and not any(map(is_number, header)) and len(header) == len(below):
                names.append(header)
            if wanted <= set(map(_key, header)):
                candidates.append((len(below) > len(header), not numeric, index, order))
    if candidates:
        _, _, index, order = min(candidates)
        return SEPARATORS[order], index
    for name in required if names else ():
        widest = max(names, key=len)
        match_name(name, widest, "column")
    raise InputError(f"{path} has no header row that names the columns {', '.join(required)}.")


def _first_rows(path: PathLike, text: str, separator: str) -> list[list[str]]:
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


def _is_comment(row: list[str], width: int) -> bool:
    return row[0].startswith("#") and (len(row) != width or width == 1)
