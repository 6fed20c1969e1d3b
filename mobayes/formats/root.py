"""Opening a user's ROOT file."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from mobayes.core.errors import InputError
from mobayes.core.files import PathLike


@contextmanager
def opened_root(path: PathLike, **options: Any) -> Iterator[Any]:
    """The file as uproot reads it, with its ``options``. Any failure inside the block is taken as damage to it."""
    try:
        import uproot
    except ImportError:
        raise InputError("A ROOT file needs uproot. Install it, or mobayes with its extra 'releases'.") from None
    try:
        # As an open file, since uproot would take a name for a URL or for a path to an object.
        with open(path, "rb") as stream, uproot.open(stream, array_cache=None, **options) as file:
            yield file
    except (InputError, MemoryError):
        raise
    except Exception as error:  # uproot has no class of its own for a damaged file
        reason = getattr(error, "strerror", None) or str(error).partition("\n")[0]
        raise InputError(f"Cannot read {path} as a ROOT file: {reason}.") from None
