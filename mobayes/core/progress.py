"""What is being done, and how far it has come.

Work declares its stages with :func:`stage` or :func:`counted`, which cost next to nothing and print nothing. Inside
:func:`show_progress`, where every command runs, a thread looks at those stages and writes them to standard error.
"""

import os
import sys
import threading
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from time import monotonic
from typing import TypeVar

from mobayes.core.progress_display import Display, Stage, display_on

T = TypeVar("T")

_TICK = 0.2  # seconds between two looks

_display: Display | None = None  # one for all threads, as standard error is


@contextmanager
def stage(label: str, total: int | None = None, done: int = 0) -> Iterator[Stage]:
    """A part of the work. If it has steps, give their ``total``, and keep the stage's ``done`` up to date."""
    display = _display
    if display is None:
        yield Stage(label, total, done)
        return
    own = Stage(label, total, done, started=display.clock())
    display.stages.append(own)
    try:
        yield own
    finally:
        display.stages.remove(own)


def counted(items: Collection[T], label: str) -> Iterator[T]:
    """The items, as the steps of a stage."""
    with stage(label, len(items)) as own:
        for item in items:
            yield item
            own.done += 1


@contextmanager
def paused() -> Iterator[None]:
    """Keep progress out of whatever the block prints."""
    display = _display
    if display is None:
        yield
        return
    with display.lock:
        display.clear()
        yield


@contextmanager
def show_progress(label: str = "Working") -> Iterator[None]:
    """Show on standard error how the work inside the ``with`` block goes on, as the commands do.

    A terminal has one line, from the first second on, which is cleared at the end. A log or a notebook gets a plain
    line at two seconds, and then ever more rarely. The environment variable ``MOBAYES_PROGRESS=0`` turns both off.

    Args:
        label: What to call the work when it does not name a part of its own.
    """
    if _display is not None or sys.stderr is None or os.environ.get("MOBAYES_PROGRESS") == "0":
        yield
        return
    with display_on(sys.stderr, label, monotonic) as display, watched_by(display), _every_tick(display.refresh):
        yield


@contextmanager
def watched_by(display: Display) -> Iterator[None]:
    """Send the stages inside the block to ``display``."""
    global _display
    _display = display
    try:
        yield
    finally:
        _display = None


@contextmanager
def _every_tick(action: Callable[[], None]) -> Iterator[None]:
    stop = threading.Event()

    def repeat() -> None:
        while not stop.wait(_TICK):
            with suppress(MemoryError):  # which is for the work itself to report
                action()

    thread = threading.Thread(target=repeat, name="mobayes-progress", daemon=True)
    with suppress(RuntimeError):  # a cap on memory or on processes leaves no room for a thread
        thread.start()
    try:
        yield
    finally:
        stop.set()
        if thread.is_alive():
            thread.join()
