"""The blocks of a NuFIT file, found by their tags or by the names of their columns."""

import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from mobayes.core.errors import InputError
from mobayes.core.files import PathLike, reading
from mobayes.formats.number_table import check_length, parse_number_table
from mobayes.formats.sizes import pieces
from mobayes.physics.masses import Array

MAX_MEGABYTES = 500  # unpacked; a release has 47,
MAX_KEPT_MEGABYTES = 100  # and 4 in the blocks that are read
_ABSURD = 1e9  # a Δχ² this large marks a failed minimisation
_TAG = re.compile(r"(\w+(?:/\w+)*)\s+projection\b:?", re.IGNORECASE)
_COLUMNS = {  # NuFIT's tag for each, and its name in a header
    "DMS": r"m\W*(?:2\W*)?_?\{?21",
    "DMA": r"m\W*(?:2\W*)?_?\{?3[12l]",
    "T12": r"theta_?12",
    "T13": r"theta_?13",
    "T23": r"theta_?23",
    "DCP": r"delta_?cp",
    "CHI2": r"(?:chi|χ)\W*[2²]",
}
_COLUMN = re.compile("|".join(f"(?P<{tag}>{name})" for tag, name in _COLUMNS.items()), re.IGNORECASE)


@dataclass(frozen=True)
class Block:
    """Two parameters and Δχ², which is NaN at a failed point."""

    heading: str
    rows: Array
    lines: Sequence[int]  # of the rows

    @property
    def x(self) -> Array:
        return self.rows[:, 0]

    @property
    def y(self) -> Array:
        return self.rows[:, 1]

    @property
    def chi2(self) -> Array:
        return self.rows[:, 2]


@dataclass(frozen=True)
class _Heading:
    text: str
    columns: list[str]
    start: int
    end: int


def read_abridged(path: PathLike) -> str:
    """The text of a file, with empty lines in place of the rows of NuFIT's blocks that are never read."""
    kept: list[str] = []
    size, is_skipped = 0, False
    with reading(path) as stream:
        for piece in pieces(path, stream, MAX_MEGABYTES):
            parts, start = [], 0
            for heading in _headings(piece):
                parts += [_rows(piece[start : heading.start], is_skipped), piece[heading.start : heading.end]]
                start, is_skipped = heading.end, _is_never_read(heading)
            kept.append("".join([*parts, _rows(piece[start:], is_skipped)]))
            size += len(kept[-1])
            if size > MAX_KEPT_MEGABYTES * 10**6:
                raise InputError(
                    f"{path} has more than the limit of {MAX_KEPT_MEGABYTES} MB in the tables that are read."
                )
    return "".join(kept)


def _rows(text: str, is_skipped: bool) -> str:
    return "\n" * text.count("\n") if is_skipped else text


def _is_never_read(heading: _Heading) -> bool:
    """Only a tag shows for certain that a line heads a block of NuFIT's, and not a table of the user's."""
    parameters = set(heading.columns) - {"CHI2"}
    is_nufits = _TAG.search(heading.text) is not None and parameters <= set(_COLUMNS)
    return is_nufits and len(parameters) > 1 and parameters not in ({"DMS", "DMA"}, {"T13", "T12"})


class Blocks:
    """The text of one file. Only the blocks that are asked for are parsed."""

    def __init__(self, path: PathLike, text: str) -> None:
        self.path, self._text, self._headings = path, text, list(_headings(text))

    def get(self, first: str, second: str) -> Block | None:
        """The projection on two parameters, such as DMS and DMA, with its columns in that order."""
        wanted, tag = [first, second, "CHI2"], f"{first}/{second}"
        if not self.has(first, second):
            return None
        heading, body = self._block(first, second)
        check_length(self.path, body)
        order = [heading.columns.index(name) for name in wanted]
        try:
            rows = np.loadtxt(io.StringIO(body), ndmin=2)
        except ValueError:
            rows = np.empty((0, 0))
        above = self._text.count("\n", 0, heading.end)
        if rows.shape[1] == 3 and np.isfinite(rows[:, order[:2]]).all():
            rows = rows[:, order]
            lines = [line for line, text in enumerate(body.split("\n"), above + 1) if text.partition("#")[0].strip()]
        else:
            rows, lines = self._read_slowly(tag, "\n" * above + body, order)
        rows[_failed(rows[:, 2]), 2] = np.nan
        return Block(heading.text, rows, lines)

    def has(self, *parameters: str) -> bool:
        return any(sorted(heading.columns) == sorted([*parameters, "CHI2"]) for heading in self._headings)

    def text_of(self, parameter: str) -> str:
        """The projection on one parameter with its heading, below empty lines that keep its lines' numbers."""
        if not self.has(parameter):
            raise InputError(f"{self.path} has no block headed '# {parameter} projection'.")
        heading, body = self._block(parameter)
        return "\n" * self._text.count("\n", 0, heading.start) + heading.text + body

    def _block(self, *parameters: str) -> tuple[_Heading, str]:
        tag, ends = "/".join(parameters), [*(each.start for each in self._headings[1:]), len(self._text)]
        found = [
            (heading, self._text[heading.end : end])
            for heading, end in zip(self._headings, ends, strict=False)
            if sorted(heading.columns) == sorted([*parameters, "CHI2"])
        ]
        filled = [(heading, body) for heading, body in found if re.search(r"^[^#\n]*\d", body, re.MULTILINE)]
        if not filled:
            raise InputError(f"The {tag} block of {self.path} is empty, so the file is truncated or damaged.")
        if len(filled) > 1:
            raise InputError(f"{self.path} has {len(filled)} {tag} blocks. Give one file for each ordering of one fit.")
        return filled[0]

    def _read_slowly(self, tag: str, body: str, order: list[int]) -> tuple[Array, list[int]]:
        """The rows and their lines, allowing for other separators, Fortran's exponents and missing values."""
        try:
            table = parse_number_table(self.path, body)
            table.check_width(3)
            if len(table.numeric) != 3:
                raise InputError("It must have three columns of numbers.")
            rows = np.column_stack([table.numbers(column) for column in order])
        except InputError as error:
            raise InputError(f"The {tag} block of {self.path} is truncated or damaged. {error}") from None
        if table.separator == " " and order == [0, 1, 2]:  # a short row is one without its Δχ²
            short = [index for index, cells in enumerate(table.rows) if len(cells) == 2]
            rows[short, 1] = [_float_or_nan(table.rows[index][1]) for index in short]
        unplaced = ~np.isfinite(rows[:, :2]).all(axis=1)
        if unplaced.any():
            raise InputError(
                f"The {tag} block of {self.path} is truncated or damaged: line {table.lines[unplaced.argmax()]} does "
                "not give the two parameters."
            )
        return rows, table.lines


def _float_or_nan(cell: str) -> float:
    try:
        return float(cell)
    except ValueError:
        return np.nan


def _failed(chi2: Array) -> NDArray[np.bool_]:
    """Where Δχ² is no number, is absurd, or is the one negative value, such as −999, that stands for a failure."""
    negative = chi2 <= -1
    return ~(abs(chi2) < _ABSURD) | (negative & (len(np.unique(chi2[negative])) == 1))


def _headings(text: str) -> Iterator[_Heading]:
    """The lines that open blocks. Each has the h of "chi" or the j of "projection", which no number has."""
    spans = set()
    for letter in "hHjJχ":  # str.find crosses a 47 MB file far faster than a regular expression does
        position = text.find(letter)
        while position >= 0:
            end = text.find("\n", position)
            end = len(text) if end < 0 else end
            spans.add((text.rfind("\n", 0, position) + 1, end))
            position = text.find(letter, end)
    for start, end in sorted(spans):
        line = text[start:end][:1000]
        tag, named = _TAG.search(line), [str(found.lastgroup) for found in _COLUMN.finditer(line)]
        tagged = [*tag[1].upper().split("/"), "CHI2"] if tag else []
        if "CHI2" in named and len(named) > 1 and (not tag or sorted(named) == sorted(tagged)):
            yield _Heading(line, named, start, end)
        elif tag:
            yield _Heading(line, tagged, start, end)
