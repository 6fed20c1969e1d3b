"""The header and two columns of one file of samples, read line by line so that memory stays small."""

from array import array
from collections.abc import Iterator
from pathlib import Path
from typing import TextIO

import numpy as np

from mobayes.errors import InputError
from mobayes.files import reading
from mobayes.model.masses import Array
from mobayes.readers.columns import is_number

MAX_GIGABYTES = 20  # of one file, unpacked
MAX_ROWS = 100_000_000
_LONGEST_LINE = 1_000_000
_HEADER_WITHIN = 1000  # lines
_SEPARATORS = str.maketrans(',;"', "   ")


def read_head(path: Path) -> tuple[list[str], int, int]:
    """The names in the header if there is one, the number of columns, and the number of lines above the samples."""
    above: list[list[str]] = []
    with reading(path) as stream:
        while len(above) < _HEADER_WITHIN and (line := stream.readline(_LONGEST_LINE)):
            cells = line.translate(_SEPARATORS).split()
            if cells and sum(map(is_number, cells)) > len(cells) / 2 and not cells[0].startswith("#"):
                headers = [names for names in above if len(names) == len(cells) or "weight" in names[:1]]
                return (headers[-1], len(headers[-1]), len(above)) if headers else ([], len(cells), len(above))
            above.append(line.translate(_SEPARATORS).lstrip("# \t").split())
    if len(above) == _HEADER_WITHIN:
        raise InputError(f"{path} has no row of numbers in its first {_HEADER_WITHIN} lines. Is it a chain?")
    return [], 0, len(above)


def read_columns(path: Path, wanted: tuple[int, int], width: int, skip: int) -> tuple[Array, Array]:
    """Two columns, by their places. A running chain's unfinished last line is left out."""
    first, second = columns = array("d"), array("d")
    (i, j), fault = wanted, ""
    with reading(path) as stream:
        for number, line in enumerate(_whole_lines(path, stream, width), 1):
            cells = line.split()
            if number <= skip or not cells or cells[0][0] == "#":
                continue
            if fault or len(cells) != width:
                own = f"Line {number} of {path} has {len(cells)} columns, not {width}. Mend or delete it."
                if fault or len(cells) > width:
                    raise InputError(fault or own)
                fault = own  # which is harmless if no line follows
                continue
            try:
                first.append(float(cells[i]))
                second.append(float(cells[j]))
            except ValueError:
                raise InputError(f"Line {number} of {path} has text where a weight or a mass belongs.") from None
            if number > MAX_ROWS:
                raise InputError(f"{path} has more than the limit of {MAX_ROWS:,} rows. Thin the chain.")
    return np.asarray(columns[0]), np.asarray(columns[1])


def _whole_lines(path: Path, stream: TextIO, width: int) -> Iterator[str]:
    rest, previous, size = "", "", path.stat().st_size
    while chunk := stream.read(1 << 22):
        size = max(size, stream.buffer.tell() if stream.seekable() else 0)
        if size > MAX_GIGABYTES * 10**9 or len(rest) > _LONGEST_LINE:
            raise InputError(f"{path} is over the limit of {MAX_GIGABYTES} GB, or of 1 MB in a line. Thin the chain.")
        *lines, rest = (rest + chunk.replace(",", " ").replace(";", " ").replace('"', " ")).split("\n")
        previous = lines[-1] if lines else previous
        yield from lines
    # Without its line end, the last line counts only if its last number is as long as the one above it.
    last, above = rest.split(), previous.split()
    if len(last) == len(above) == width and len(last[-1].lstrip("-")) >= len(above[-1].lstrip("-")):
        yield rest
