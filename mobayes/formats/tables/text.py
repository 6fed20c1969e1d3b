"""The rows of a table as text, for tables whose columns the caller names. Every cell is kept as it is written."""

import csv
import difflib
import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from operator import itemgetter

import numpy as np

from mobayes.core.errors import InputError
from mobayes.core.files import PathLike, reading
from mobayes.formats.tables.cells import SPREADSHEET_ERROR, NumberParser, number_text
from mobayes.formats.tables.layout import TableLayout, find_layout
from mobayes.formats.tables.lines import WHITE_SPACE, split, trimmed
from mobayes.formats.tables.sizes import LONGEST_LINE, pieces, survey
from mobayes.physics.masses import Array

MAX_MEGABYTES = 500  # of a table that is held whole,
MAX_CELLS = 10_000_000  # and of the columns that are kept of it
MAX_ROWS = 5_000_000
_BLOCK_ROWS, _BLOCK_CELLS = 300, 100_000  # at most, in a block; more rows would set off the garbage collector
_ROWS_MEASURED_AT_ONCE = 50
_NO_VALUE = re.compile(rf"|n/?a|null|none|-+|\*+|{SPREADSHEET_ERROR}", re.IGNORECASE)


@dataclass(frozen=True)
class TextColumns:
    """The cells below a header, column by column, with the line of each row."""

    path: PathLike
    header: list[str]
    columns: list[list[str]]
    lines: list[int]

    def place(self, row: int) -> str:
        """Where a row is, for a message."""
        return f"line {self.lines[row]} of {self.path}"

    def text(self, name: str) -> list[str]:
        matches = [index for index, cell in enumerate(self.header) if _key(cell) == _key(name)]
        exact = [index for index in matches if self.header[index] == name]
        if len(matches) > 1 and len(exact) != 1:
            raise InputError(f"{self.path} has {len(matches)} columns named '{name}'. Rename all but one.")
        return self.columns[(exact or matches)[0]]

    def numbers(self, name: str) -> Array:
        """A column as floats, refusing a cell that holds no number."""
        cells, parser, numbers = self.text(name), NumberParser(f"Column '{name}'"), np.empty(len(self.lines))
        for start in range(0, len(cells), _BLOCK_CELLS):  # a block at a time, since each is copied to be checked
            block = slice(start, start + _BLOCK_CELLS)
            numbers[block] = parser.numbers(cells[block], TextColumns(self.path, [], [], self.lines[block]).place)
        parser.check_commas()
        return numbers


def read_text_columns(path: PathLike, required: Sequence[str], max_cells: int | None = None) -> TextColumns:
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
) -> Iterator[TextColumns]:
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


def read_blocks(path: PathLike, required: Sequence[str], max_megabytes: int) -> Iterator[TextColumns]:
    """The table whose header names every ``required`` column, in any letter case, a block of rows at a time."""
    wanted, is_empty = set(map(_key, required)), True
    with reading(path) as stream:
        layout, texts = find_layout(path, pieces(path, stream, max_megabytes), lambda name: _key(name) in wanted)
        _check_header(layout, required)
        lines = islice(chain.from_iterable(map(io.StringIO, texts)), layout.header_line, None)
        try:
            for rows in _batches(split(lines, layout.separator, layout.header_line + 1), layout.width):
                block = _block(layout, rows)
                if block.lines:
                    is_empty = False
                    yield block
        except csv.Error as error:
            raise InputError(f"Cannot read {path} as a table at {error}.") from None
    if is_empty:
        raise InputError(f"{path} has a header but no rows.")


def _check_header(layout: TableLayout, required: Sequence[str]) -> None:
    if not layout.header:
        raise InputError(
            f"{layout.path} has no header row with a name for each column, among them {', '.join(required)}."
        )
    spare = {_key(name): name for name in layout.header if _key(name) not in map(_key, required)}
    for name in required:
        if _key(name) not in map(_key, layout.header):
            nearest = difflib.get_close_matches(_key(name), spare, n=1, cutoff=0.5)
            hint = f" The nearest in its header is '{spare[nearest[0]]}'." if nearest else ""
            raise InputError(
                f"{layout.path} has no column '{name}'.{hint} Its columns are: {', '.join(layout.header)}."
            )


def _batches(rows: Iterator[tuple[int, list[str]]], width: int) -> Iterator[list[tuple[int, list[str]]]]:
    size = max(1, min(_BLOCK_ROWS, _BLOCK_CELLS // width))
    batch, characters = list[tuple[int, list[str]]](), 0
    while some := list(islice(rows, min(size - len(batch), _ROWS_MEASURED_AT_ONCE))):
        batch += some
        characters += len("".join(chain.from_iterable(map(itemgetter(1), some))))
        if len(batch) == size or characters > LONGEST_LINE:
            yield batch
            batch, characters = [], 0
    if batch:
        yield batch


def _block(layout: TableLayout, batch: list[tuple[int, list[str]]]) -> TextColumns:
    """Without empty rows and remarks. Most blocks have neither, and need no look at each row."""
    path, width = layout.path, layout.width
    lines, rows = zip(*batch, strict=True)
    if set(map(len, rows)) == {width}:
        columns = [list(map(str.strip, column)) for column in zip(*rows, strict=True)]
        first = "".join(columns[0])
        if all(columns[-1]) and "#" not in first and "```" not in first:
            return TextColumns(path, layout.header, columns, list(lines))
    kept_lines, kept_rows = [], []
    for line, written in batch:
        row = trimmed(written)
        is_missing_value = width == 1 and written == [""]  # which pandas writes as "" in a lone column
        if not is_missing_value and (not row or _is_remark(row, width, layout.separator)):
            continue
        if len(row) > width or (layout.separator == WHITE_SPACE and len(row) < width):
            raise InputError(f"Line {line} of {path} has {len(row)} fields, but the header has {width}.")
        kept_lines.append(line)
        kept_rows.append(row + [""] * (width - len(row)))
    return TextColumns(path, layout.header, [list(column) for column in zip(*kept_rows, strict=True)], kept_lines)


def _key(name: str) -> str:
    return re.sub(r"[\s_-]+", "_", name.strip().casefold())


def _is_remark(row: list[str], width: int, separator: str) -> bool:
    """A row of data can begin with # too, as ``#2,0.3`` does, and must not be lost."""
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
    if separator == WHITE_SPACE:
        return not (is_one_word and has_value)
    return not (is_numbered or has_value or (is_one_word and len(row) == width))
