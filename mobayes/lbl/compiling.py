"""Compiling with numba."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import njit

F = TypeVar("F", bound=Callable[..., Any])

_OPTIONS: dict[str, Any] = {"error_model": "numpy", "fastmath": {"contract"}}


def compiled(function: F) -> F:
    """Compile on first use. The machine code is kept on disk if there is anywhere to write it."""
    try:
        return cast(F, njit(cache=True, nogil=True, **_OPTIONS)(function))
    except RuntimeError:  # numba found both the install and the user's cache folder read-only
        return cast(F, njit(nogil=True, **_OPTIONS)(function))


def inlined(function: F) -> F:
    """Compile into each compiled function that calls it."""
    return cast(F, njit(inline="always", **_OPTIONS)(function))
