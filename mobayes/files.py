"""Writing a file so that it is whole or absent, and reading one with a clear error."""

import json
import math
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from mobayes.errors import InputError

PathLike = str | os.PathLike[str]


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


def read_text(path: PathLike, max_megabytes: int) -> str:
    """Read a user's UTF-8 text file, refusing one over the size limit."""
    try:
        with open(path, encoding="utf-8-sig") as stream:
            too_large = os.fstat(stream.fileno()).st_size > max_megabytes * 10**6
            text = "" if too_large else stream.read(max_megabytes * 10**6 + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    if too_large or len(text) > max_megabytes * 10**6:
        raise InputError(f"{path} is larger than the limit of {max_megabytes} MB for this kind of file.")
    return text


def to_json(value: Any) -> str:
    """Strict JSON, with ``null`` for a number that overflowed."""
    return json.dumps(_finite_only(value), indent=2, allow_nan=False)


def _finite_only(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _finite_only(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_finite_only(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
