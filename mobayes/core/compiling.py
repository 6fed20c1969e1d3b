"""Compiling with numba, which is imported only when compiled code is first called: that alone takes half a second."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, wraps
from typing import Any, TypeVar, cast

F = TypeVar("F", bound=Callable[..., Any])

_OPTIONS: dict[str, Any] = {"error_model": "numpy", "fastmath": {"contract"}}
_inlined: list[Callable[..., Any]] = []
_waiting: list[Callable[[], None]] = []  # to be called before the next compiling


def compiled(function: F) -> F:
    """Compile on first use. The machine code is kept on disk if there is anywhere to write it.

    numba renews that code only when the function's own file changes, so keep everything that it calls in that file.
    """

    @cache
    def machine_code() -> Any:
        numba = _numba()
        try:
            return numba.njit(cache=True, nogil=True, **_OPTIONS)(function)
        except RuntimeError:  # numba found both the install and the user's cache folder read-only
            return numba.njit(nogil=True, **_OPTIONS)(function)

    @wraps(function)
    def call(*arguments: Any) -> Any:
        return machine_code()(*arguments)

    return cast(F, call)


def inlined(function: F) -> F:
    """Let compiled code call a function, merged into its loops. Called from Python, it stays plain Python."""
    _inlined.append(function)
    return function


@cache
def _numba() -> Any:
    import numba
    from numba.core import event
    from numba.extending import register_jitable

    class Announcer(event.Listener):
        def on_start(self, _: event.Event) -> None:
            while _waiting:
                _waiting.pop()()

        def on_end(self, _: event.Event) -> None:
            pass

    event.register("numba:compile", Announcer())
    for function in _inlined:
        register_jitable(forceinline=True, **_OPTIONS)(function)
    return numba


@contextmanager
def on_first_compile(announce: Callable[[], None]) -> Iterator[None]:
    """Call ``announce`` before the first compiling inside the block. Code that is loaded from disk does not count."""
    _waiting.append(announce)
    try:
        yield
    finally:
        if announce in _waiting:
            _waiting.remove(announce)
