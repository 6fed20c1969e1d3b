"""Compiling with numba."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar, cast

from numba import njit
from numba.core import event

F = TypeVar("F", bound=Callable[..., Any])

_OPTIONS: dict[str, Any] = {"error_model": "numpy", "fastmath": {"contract"}, "no_cfunc_wrapper": True}
_INTERNAL: dict[str, Any] = _OPTIONS | {"no_cpython_wrapper": True, "_nrt": False}


def compiled(function: F) -> F:
    """Compile on first use. The machine code is kept on disk if there is anywhere to write it."""
    try:
        return cast(F, njit(cache=True, nogil=True, **_OPTIONS)(function))
    except RuntimeError:  # numba found both the install and the user's cache folder read-only
        return cast(F, njit(nogil=True, **_OPTIONS)(function))


def internal(function: F) -> F:
    """For a function that only compiled code calls, and that allocates no array.

    It then needs neither a wrapper for Python nor reference counts, which are slow both to compile and to run.
    """
    return cast(F, njit(**_INTERNAL)(function))


def inlined(function: F) -> F:
    """The same, and merged into its callers so that their loops use vector instructions."""
    return cast(F, njit(forceinline=True, **_INTERNAL)(function))


class _FirstCompile(event.Listener):
    def __init__(self, announce: Callable[[], None]) -> None:
        self._announce, self._announced = announce, False

    def on_start(self, _: event.Event) -> None:
        if not self._announced:
            self._announced = True
            self._announce()

    def on_end(self, _: event.Event) -> None:
        pass


@contextmanager
def on_first_compile(announce: Callable[[], None]) -> Iterator[None]:
    """Call ``announce`` before the first compiling inside the block. Code that is loaded from disk does not count."""
    with event.install_listener("numba:compile", _FirstCompile(announce)):
        yield
