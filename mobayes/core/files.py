"""Writing a file so that it is whole or absent, and reading one with a clear error."""

import io
import json
import lzma
import math
import os
import shutil
import sys
import tempfile
import uuid
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from pathlib import Path
from typing import Any, TextIO

from mobayes.core.errors import InputError
from mobayes.core.progress import paused, stage
from mobayes.core.protection import PathLike as PathLike
from mobayes.core.protection import check_writable, is_stream, note_input, sha256, standard_descriptor

_COMPRESSION = {".gz": "gzip", ".xz": "lzma", ".bz2": "bz2"}


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a scratch path whose content takes the place of ``path`` only if the block succeeds.

    A link is followed, and a file that is replaced keeps its mode. A read-only file is refused.
    """
    check_writable(path)
    try:
        with _into_stream(path) if is_stream(path) else _into_file(path) as scratch:
            yield scratch
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from None


@contextmanager
def _into_file(path: PathLike) -> Iterator[Path]:
    target = Path(path).resolve()
    scratch = target.with_name(f".{uuid.uuid4().hex}.part{target.suffix}")
    try:
        if target.exists():
            scratch.touch(mode=0o600)  # the old file may be private
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        if target.exists():
            if sys.platform != "win32":
                with suppress(OSError):  # only a member may give a file to a group, and only root to a user
                    os.chown(scratch, -1, target.stat().st_gid)
                    os.chown(scratch, target.stat().st_uid, -1)
            shutil.copymode(target, scratch)
        scratch.replace(target)
    finally:
        scratch.unlink(missing_ok=True)


@contextmanager
def _into_stream(path: PathLike) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder) / Path(path).name
        yield scratch
        descriptor = standard_descriptor(path)  # opening it anew would empty a file that the shell appends to
        sys.stdout.flush()
        target = path if descriptor is None else os.dup(descriptor)
        with paused(), scratch.open("rb") as source, open(target, "wb") as stream:
            shutil.copyfileobj(source, stream)


def write_text(path: PathLike, text: str) -> None:
    """Write UTF-8 text through :func:`replacing`."""
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8", errors="backslashreplace", newline="")


@contextmanager
def reading(path: PathLike, doing: str = "Reading") -> Iterator[TextIO]:
    """A user's UTF-8 text file, unpacked as it is read if its name ends in .gz, .xz or .bz2."""
    note_input(path)
    library = _COMPRESSION.get(Path(path).suffix.lower())
    try:
        with open(path, "rb") as stored, stage(f"{doing} {Path(path).name}") as progress:
            progress.follow(stored.raw.tell, os.fstat(stored.fileno()).st_size)
            unpacked = stored if library is None else import_module(library).open(stored)
            with io.TextIOWrapper(unpacked, encoding="utf-8-sig") as stream:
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
        is_over = os.stat(path).st_size > max_megabytes * 10**6
        text = "" if is_over else stream.read(max_megabytes * 10**6 + 1)
    if is_over or len(text) > max_megabytes * 10**6:
        raise too_large(path, max_megabytes)
    return text


def too_large(path: PathLike, max_megabytes: int) -> InputError:
    return InputError(f"{path} is larger than the limit of {max_megabytes} MB for this kind of file.")


def hashes(*paths: PathLike) -> dict[str, str]:
    """The SHA-256 of each file that has been read, by its name, or by its path where two names are the same."""
    found: dict[str, str] = {}
    for path in map(Path, paths):
        if path.is_file():  # a pipe cannot be read again
            note_input(path)
            found[str(path) if path.name in found else path.name] = sha256(path)
    return found


def to_json(value: Any) -> str:
    """Strict JSON, with ``null`` for a number that overflowed."""
    if isinstance(value, list) and value:  # item by item, since the encoder needs ten times the room of its text
        return "[\n  " + ",\n  ".join(to_json(item).replace("\n", "\n  ") for item in value) + "\n]"
    return json.dumps(_finite_only(value), indent=2, allow_nan=False)


def _finite_only(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _finite_only(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_finite_only(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
