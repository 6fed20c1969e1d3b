"""A table with a header, read in blocks so that memory stays small."""

import difflib
import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice

import numpy as np

from mobayes.core.errors import InputError
from mobayes.core.files import PathLike, reading
from mobayes.formats.columns import (
    SEPARATORS,
    SPREADSHEET_ERROR,
    DecimalMarks,
    Row,
    block_numbers,
    first_rows,
    is_number,
    number_text,
    parsed_rows,
    split_rows,
    trimmed,
)
from mobayes.formats.sizes import LONGEST_LINE, PIECE, pieces, survey
from mobayes.physics.masses import Array

MAX_MEGABYTES = 500  # of a table that is held whole,
MAX_CELLS = 10_000_000  # and of the columns that are kept of it
MAX_ROWS = 5_000_000
_BLOCK_ROWS, _BLOCK_CELLS = 2000, 100_000  # at most, in a block
_NO_VALUE = re.compile(rf"|n/?a|null|none|-+|\*+|{SPREADSHEET_ERROR}", re.IGNORECASE)


@dataclass(frozen=True)
class Sheet:
    """The cells below a header, column by column, with the line of each row."""

    path: PathLike
    header: list[str]
    columns: list[list[str]]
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
        return self.columns[self.index(name)]

    def numbers(self, name: str) -> Array:
        """A column as floats, refusing a cell that holds no number."""
        cells, marks, numbers = self.text(name), DecimalMarks(), np.empty(len(self.lines))
        for start in range(0, len(cells), _BLOCK_CELLS):  # a block at a time, since each is copied to be checked
            block, place = slice(start, start + _BLOCK_CELLS), partial(self._place_after, start)
            numbers[block] = block_numbers(cells[block], f"Column '{name}'", place, marks)
        marks.check()
        return numbers

    def _place_after(self, start: int, row: int) -> str:
        return self.place(start + row)


def read_sheet(path: PathLike, required: Sequence[str], max_cells: int | None = None) -> Sheet:
    """The whole table of :func:`read_blocks`."""
    blocks = blocks_to_hold(path, required, max_cells)
    whole = next(blocks)
    for block in blocks:
        whole.lines.extend(block.lines)
        for column, more in zip(whole.columns, block.columns, strict=True):
            column.extend(more)
    return whole


def blocks_to_hold(
    path: PathLike, required: Sequence[str], max_cells: int | None = None, keep_others: bool = True
) -> Iterator[Sheet]:
    """The blocks of a table that is held whole. Without ``keep_others``, only the ``required`` columns count."""
    max_cells = max_cells or MAX_CELLS
    blocks = read_blocks(path, required, MAX_MEGABYTES)
    first = next(blocks)
    most_rows = min(max_cells // len(first.header if keep_others else required), MAX_ROWS)
    limit = f"{MAX_ROWS:,} rows" if most_rows == MAX_ROWS else f"{max_cells:,} cells"
    too_many = InputError(f"{path} has more than the limit of {limit} for a table of this kind.")
    if not any("\n" in "".join(column) for column in first.columns):  # or else its lines are not its rows
        most_lines = most_rows + first.lines[0]
        if survey([path], MAX_MEGABYTES * 10**6, most_lines).rows > most_lines:
            raise too_many
    rows = 0
    for block in chain([first], blocks):
        rows += len(block.lines)
        if rows > most_rows:
            raise too_many
        yield block


def read_blocks(path: PathLike, required: Sequence[str], max_megabytes: int) -> Iterator[Sheet]:
    """The table whose header names every ``required`` column, in any letter case, below any title."""
    with reading(path) as stream:
        rest = pieces(path, stream, max_megabytes)
        head = "".join(islice(rest, LONGEST_LINE // PIECE + 1))  # in which the header is sought
        separator, start = _find_header(path, head, required)
        above, header = next(islice(split_rows(path, head, separator), start, None))
        header = _uncommented(header, separator)
        texts: Iterator[str] = chain([head], rest)
        if len(header) == 1:
            texts = _without_missing_values(path, texts, header[0])
        lines = islice(chain.from_iterable(map(io.StringIO, texts)), above, None)
        is_empty = True
        for numbers, rows in _batches(parsed_rows(path, lines, separator, above), len(header)):
            block = _block(path, header, separator, numbers, rows)
            if block.lines:
                is_empty = False
                yield block
    if is_empty:
        raise InputError(f"{path} has a header but no rows.")


def _without_missing_values(path: PathLike, texts: Iterator[str], name: str) -> Iterator[str]:
    """Refuse a line of two quotation marks, which is how pandas writes a missing value in a lone column."""
    above = 0
    for text in texts:
        if empty := re.search(r'^""$', text, re.MULTILINE):
            line = above + text.count("\n", 0, empty.start()) + 1
            raise InputError(f"Column '{name}' has no value, at line {line} of {path}. Correct or delete that row.")
        above += text.count("\n")
        yield text


def _batches(rows: Iterator[Row], width: int) -> Iterator[tuple[list[int], list[list[str]]]]:
    """Line numbers and cells, a block at a time."""
    size = max(1, min(_BLOCK_ROWS, _BLOCK_CELLS // width))
    lines: list[int] = []
    batch: list[list[str]] = []
    characters = 0
    for line, cells in rows:
        lines.append(line)
        batch.append(cells)
        characters += len("".join(cells)) + len(cells)
        if len(batch) == size or characters > LONGEST_LINE:
            yield lines, batch
            lines, batch, characters = [], [], 0
    yield lines, batch


def _block(path: PathLike, header: list[str], separator: str, lines: list[int], rows: list[list[str]]) -> Sheet:
    """Without empty rows and remarks. Most blocks have neither, and need no look at each row."""
    width = len(header)
    if set(map(len, rows)) == {width}:
        columns = [list(map(str.strip, column)) for column in zip(*rows, strict=True)]
        first = "".join(columns[0])
        if all(columns[-1]) and "#" not in first and "```" not in first:
            return Sheet(path, header, columns, lines)
    kept_lines, kept_rows = [], []
    for line, row in zip(lines, map(trimmed, rows), strict=True):
        if not row or _is_comment(row, width, separator):
            continue
        if len(row) > width or (separator == " " and len(row) < width):
            raise InputError(f"Line {line} of {path} has {len(row)} fields, but the header has {width}.")
        kept_lines.append(line)
        kept_rows.append(row + [""] * (width - len(row)))
    return Sheet(path, header, [list(column) for column in zip(*kept_rows, strict=True)], kept_lines)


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
    widest = max(names, key=len, default=[])
    spare = {_key(name): name for name in widest if _key(name) not in wanted}
    for name in required if widest else ():
        if _key(name) not in map(_key, widest):
            nearest = difflib.get_close_matches(_key(name), spare, n=1, cutoff=0.5)
            hint = f" The nearest in its header is '{spare[nearest[0]]}'." if nearest else ""
            raise InputError(f"{path} has no column '{name}'.{hint} Its columns are: {', '.join(widest)}.")
    raise InputError(f"{path} has no header row that names the columns {', '.join(required)}.")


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
