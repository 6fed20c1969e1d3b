"""The container of saved toys and models: NumPy arrays and one JSON header in a zip file, with nothing pickled."""

import json
import zipfile
import zlib
from typing import Any

import numpy as np

from mobayes.core.errors import InputError
from mobayes.core.files import PathLike, replacing

FORMAT_VERSION = 1


def write_archive(path: PathLike, kind: str, header: dict[str, Any], arrays: dict[str, Any]) -> None:
    with replacing(path) as scratch, open(scratch, "wb") as stream:
        np.savez(stream, kind=kind, format_version=FORMAT_VERSION, header=json.dumps(header), **arrays)


def read_archive(path: PathLike, kind: str, max_megabytes: int) -> tuple[dict[str, Any], dict[str, Any]]:
    """The header and the arrays."""
    try:
        with zipfile.ZipFile(path) as archive:
            too_large = sum(member.file_size for member in archive.infolist()) > max_megabytes * 10**6
        if too_large:
            raise InputError(f"{path} holds more than the limit of {max_megabytes} MB for {kind} files.")
        with np.load(path, allow_pickle=False) as archive:
            version = int(archive["format_version"])
            if str(archive["kind"]) != kind:
                raise InputError(f"{path} is a {archive['kind']} file, not a {kind} file.")
            if version != FORMAT_VERSION:
                raise InputError(
                    f"{path} has format version {version}, which this mobayes does not know. Upgrade mobayes."
                )
            return dict(json.loads(str(archive["header"]))), {name: np.asarray(archive[name]) for name in archive.files}
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from None
    except (zipfile.BadZipFile, zlib.error, KeyError, ValueError, TypeError, EOFError, MemoryError) as error:
        raise InputError(f"{path} is not a mobayes {kind} file, or is damaged ({error}).") from None
