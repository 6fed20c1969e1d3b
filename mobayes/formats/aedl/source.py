"""The files of one GLoBES experiment, and places in them."""

import hashlib
import io
from pathlib import Path
from typing import NamedTuple

from mobayes.core.errors import InputError
from mobayes.core.protection import note_input

MARK = "%!GLoBES"
MAX_MEGABYTES = 30  # of all files together, counting each as often as it is named; DUNE has 1.4
MAX_FILES = 2000


class Place(NamedTuple):
    path: Path
    line: int

    def __str__(self) -> str:
        return f"{self.path}, line {self.line}"

    def error(self, cause: str) -> InputError:
        return InputError(f"{self}: {cause}")


class Files:
    """Opens what an experiment names, relative to the folder of its top file, within the limits on size."""

    def __init__(self, top: Path) -> None:
        self.top = top
        self.hashes: dict[str, str] = {}  # SHA-256, by the path from the top file's folder
        self.marked: set[Path] = set()  # the files that start with MARK
        self._bytes_left = MAX_MEGABYTES * 10**6
        self._files_left = MAX_FILES

    def path(self, name: str) -> Path:
        return self.top.parent / name

    def text(self, name: str, named_at: Place | None) -> str:
        """The text of a file. Bytes that are not UTF-8 are replaced, since old files have them in comments."""
        path = self.path(name)
        opening = f"{named_at}: cannot read {path}" if named_at else f"Cannot read {path}"
        self._files_left -= 1
        if self._files_left < 0:
            raise InputError(f"{opening}: the experiment names more than the limit of {MAX_FILES:,} files.")
        try:
            if not path.is_file():
                cause = "it is not a regular file" if path.exists() else "there is no such file"
                hint = f" Paths start from the folder of {self.top.name}." if named_at else ""
                raise InputError(f"{opening}: {cause}.{hint}")
            note_input(path)
            with path.open("rb") as stream:
                content = stream.read(self._bytes_left + 1)
        except OSError as error:
            raise InputError(f"{opening}: {error.strerror or error}.") from None
        self._bytes_left -= len(content)
        if self._bytes_left < 0:
            raise InputError(f"{opening}: the experiment's files exceed the limit of {MAX_MEGABYTES} MB in all.")
        self.hashes[Path(name).as_posix()] = hashlib.sha256(content).hexdigest()
        text = io.TextIOWrapper(io.BytesIO(content), encoding="utf-8-sig", errors="replace").read()
        if text.lstrip().startswith(MARK):
            self.marked.add(path)
        return text
