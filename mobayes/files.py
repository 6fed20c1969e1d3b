"""Writing a file so that it is whole or absent, and reading one with a clear error."""

import hashlib
import json
import lzma
import math
import os
import uuid
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any, TextIO

from mobayes.errors import InputError

PathLike = str | os.PathLike[str]

_COMPRESSION = {".gz": "gzip", ".xz": "lzma", ".bz2": "bz2"}


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a scratch path that takes the place of ``path`` only if the block succeeds."""
    target = Path(path)
    if target.exists() and not target.is_file() and not target.is_dir():
        yield target  # a pipe or device, such as /dev/stdout, must not be replaced
        return
    target = target.resolve()
    scratch = target.with_name(f".{uuid.uuid4().hex}.part{target.suffix}")
    try:
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        scratch.replace(target)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from None
    finally:
        if scratch.exists():
            scratch.unlink()


def write_text(path: PathLike, text: str) -> None:
    """Write UTF-8 text atomically."""
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="")


@contextmanager
def reading(path: PathLike) -> Iterator[TextIO]:
    """A user's UTF-8 text file, unpacked as it is read if its name ends in .gz, .xz or .bz2."""
    library = _COMPRESSION.get(Path(path).suffix.lower(), "io")
    try:
        with import_module(library).open(path, "rt", encoding="utf-8-sig") as stream:
            yield stream
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except (EOFError, zlib.error, lzma.LZMAError) as error:
        raise InputError(f"The archive {path} is truncated or damaged ({error}). Fetch it again.") from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from None


def read_text(path: PathLike, max_megabytes: int) -> str:
    """The whole of a user's text file, refusing one over the size limit."""
    with reading(path) as stream:
        too_large = os.stat(path).st_size > max_megabytes * 10**6
        text = "" if too_large else stream.read(max_megabytes * 10**6 + 1)
    if too_large or len(text) > max_megabytes * 10**6:
        raise InputError(f"{path} is larger than the limit of {max_megabytes} MB for this kind of file.")
    return text


def hashes(*paths: PathLike) -> dict[str, str]:
    """The SHA-256 of each file that has been read, by its name, or by its path where two names are the same."""
    found: dict[str, str] = {}
    for path in map(Path, paths):
        if path.is_file():  # a pipe cannot be read again
            with path.open("rb") as stream:
                found[str(path) if path.name in found else path.name] = hashlib.file_digest(
                    stream, "sha256"
                ).hexdigest()
    return found


def to_json(value: Any) -> str:
    """Strict JSON, with ``null`` for a number that overflowed."""
    return json.dumps(_finite_only(value), indent=2, allow_nan=False)


def _finite_only(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _finite_only(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_finite_only(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
