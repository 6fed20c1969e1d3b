"""The folder of a public release. Each file is checked against the numbers that the release's adapter was made for.

The check is of the numbers that are read and not of the bytes, so a table that was only saved again still passes.
"""

import difflib
import hashlib
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mobayes.core.errors import InputError
from mobayes.core.files import PathLike, hashes, read_text, too_large
from mobayes.core.protection import note_input
from mobayes.formats.hdf5 import opened_hdf5
from mobayes.formats.root import opened_root
from mobayes.formats.tables.text import read_text_columns
from mobayes.physics.masses import Array

MAX_MEGABYTES = 50  # of one file. The largest that is read has 3


class Histogram(NamedTuple):
    values: Array
    edges: Array


class ReleaseFolder:
    """Reads files by their names in the release.

    Args:
        path: The folder.
        release: Its name, for messages.
        published: For each file, the start of the SHA-256 of its numbers as they were published.
        allows_altered: Whether to go on if they differ, and only list the file in ``altered``.
    """

    def __init__(self, path: PathLike, release: str, published: Mapping[str, str], allows_altered: bool) -> None:
        self.path, self.release = Path(path), release
        self._published, self._allows_altered = published, allows_altered
        self.digests: dict[str, str] = {}  # of the files that have been read
        if not self.path.is_dir():
            raise InputError(f"{path} is no folder. Give the one that holds the files of {release}.")

    @property
    def altered(self) -> list[str]:
        return [name for name, digest in self.digests.items() if digest != self._published.get(name)]

    def paths(self) -> tuple[Path, ...]:
        return tuple(self.path / name for name in self.digests)

    def hashes(self) -> dict[str, str]:
        return hashes(*self.paths())

    def columns(self, name: str, headings: Sequence[str]) -> dict[str, Array]:
        """Of a text table."""

        def read(path: Path) -> dict[str, Array]:
            table = read_text_columns(path, headings, max_cells=100_000)
            return {heading: table.numbers(heading) for heading in headings}

        return dict(self._checked(name, read))

    def histograms(self, name: str, keys: Sequence[str]) -> dict[str, Histogram]:
        """Of a ROOT file."""

        def read(path: Path) -> dict[str, Histogram]:
            with opened_root(path) as file:
                return {key: Histogram(*(np.array(each, dtype=float) for each in file[key].to_numpy())) for key in keys}

        return dict(self._checked(name, read))

    def arrays(self, name: str) -> dict[str, Any]:
        """All those of an HDF5 file."""
        return dict(self._checked(name, _read_hdf5))

    def parameters(self, name: str) -> dict[str, Any]:
        """A YAML file, without its labels."""
        return dict(self._checked(name, _read_yaml))

    def _checked(self, name: str, read: Callable[[Path], Any]) -> Any:
        path = self.path / name
        if not path.is_file():
            raise self._missing(name)
        note_input(path)
        if path.stat().st_size > MAX_MEGABYTES * 10**6:
            raise too_large(path, MAX_MEGABYTES)
        content = read(path)
        self.digests[name] = hashlib.sha256(_as_bytes(content)).hexdigest()[:12]
        if name in self.altered and not self._allows_altered:
            raise InputError(
                f"The numbers in {path} are not those that {self.release} was published with. Fetch the file again. "
                "If you changed it on purpose, say `altered = true`."
            )
        return content

    def _missing(self, name: str) -> InputError:
        path = self.path / name
        others = [
            each.name for each in path.parent.glob("*") if each.name not in {Path(n).name for n in self._published}
        ]
        by_lower_case = {each.casefold(): each for each in others}
        nearest = difflib.get_close_matches(path.name.casefold(), by_lower_case, n=1, cutoff=0.75)
        hint = f" If {by_lower_case[nearest[0]]} is that file, give it its name back." if nearest else ""
        return InputError(f"{self.path} lacks {name}, which is part of {self.release}.{hint}")


def _read_hdf5(path: Path) -> dict[str, Any]:
    with opened_hdf5(path, "HDF5", "releases") as file:
        arrays = dict(file)
        if sum(each.nbytes for each in arrays.values()) > MAX_MEGABYTES * 10**6:
            raise too_large(path, MAX_MEGABYTES)
        return {key: each[()] for key, each in arrays.items()}


def _read_yaml(path: Path) -> dict[str, Any]:
    import yaml

    text = read_text(path, 1)
    try:
        if any(isinstance(token, yaml.AliasToken) for token in yaml.scan(text, _safe_loader())):
            raise yaml.YAMLError("it has an alias, which no file of a release has")
        content = yaml.load(text, _safe_loader())
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from None
    return {key: value for key, value in content.items() if key != "labels"} if isinstance(content, dict) else {}


def _safe_loader() -> Any:
    import yaml

    return getattr(yaml, "CSafeLoader", yaml.SafeLoader)


def _as_bytes(content: Any) -> bytes:
    if isinstance(content, dict):
        return b"".join(str(key).encode() + _as_bytes(content[key]) for key in sorted(content, key=str))
    if isinstance(content, tuple | list):
        return b"".join(map(_as_bytes, content))
    if isinstance(content, np.ndarray) and content.dtype.names:
        return _as_bytes({name: content[name] for name in content.dtype.names})
    if isinstance(content, np.ndarray):
        return content.astype("<f8").tobytes() if content.dtype.kind in "fiu" else b""
    return repr(content).encode()
