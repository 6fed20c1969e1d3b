"""How large a text file is, found before it is parsed: counting takes a small part of the time."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TextIO

from mobayes.core.errors import InputError
from mobayes.core.files import PathLike, reading, too_large

LONGEST_LINE = 1_000_000  # characters
PIECE = 1 << 16  # characters that are read at a time
_ENOUGH = 1_000_000  # stored bytes, from which the size of the whole can be foreseen
_SAFE = 0.8  # of a limit
_DIGITS_AS_ZERO = bytes.maketrans(b"123456789", b"000000000")
_ALL_BUT_MARKS = bytes(set(range(256)) - set(b"0123456789#\n"))


@dataclass
class Size:
    """At least so much, once unpacked."""

    bytes: int = 0
    rows: int = 0


def survey(paths: Sequence[PathLike], most_bytes: int, most_rows: int | None = None) -> Size:
    """Count the files together, until they pass a limit or are well on course to stay within both.

    The count is never too high. It may be too low, so a reader still checks its limits as it parses.
    """
    files = [path for path in paths if os.path.isfile(path)]  # a pipe can be read only once
    stored = [os.path.getsize(path) for path in files]
    size, before, total = Size(), 0, sum(stored)
    if total > most_bytes:
        return Size(total)
    for path, length in zip(files, stored, strict=True):
        with reading(path, "Measuring") as stream:
            while chunk := stream.buffer.read(1 << 20):
                size.bytes += len(chunk)
                size.rows += 0 if most_rows is None else fewest_rows(chunk)
                used = max(size.bytes / most_bytes, size.rows / (most_rows or 1))
                position = before + os.lseek(stream.fileno(), 0, os.SEEK_CUR)
                if used > 1 or (position > _ENOUGH and used * total / position < _SAFE):
                    return size
        before += length
    return size


def fewest_rows(text: bytes) -> int:
    """The whole lines that have a digit, less one for each # that may start a comment."""
    marks = text.translate(_DIGITS_AS_ZERO, _ALL_BUT_MARKS)
    return max(marks.count(b"0\n") - marks.count(b"#"), 0)


def pieces(path: PathLike, stream: TextIO, max_megabytes: int) -> Iterator[str]:
    """The text, in pieces of whole lines."""
    size, stored = 0, os.path.getsize(path)
    while text := stream.read(PIECE):
        rest = stream.readline(LONGEST_LINE)
        if len(rest) == LONGEST_LINE:
            raise InputError(f"{path} has a line that is longer than the limit of {LONGEST_LINE / 10**6:g} MB.")
        size += len(text) + len(rest)
        if max(size, stored) > max_megabytes * 10**6:
            raise too_large(path, max_megabytes)
        yield text + rest
