"""Progress on standard error."""

import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

_PATIENCE = 1.0  # seconds before work is worth showing


@contextmanager
def progress_bar(label: str = "Runs") -> Iterator[Callable[[int, int], None]]:
    """Yield a function of (done, total). The bar appears, and rich is imported, at its first call."""
    with ExitStack() as stack:
        bar: Any = None

        def update(done: int, total: int) -> None:
            nonlocal bar
            if bar is None:
                from rich.console import Console
                from rich.progress import MofNCompleteColumn, Progress

                columns = (*Progress.get_default_columns(), MofNCompleteColumn())
                bar = stack.enter_context(Progress(*columns, console=Console(stderr=True), redirect_stdout=False))
                bar.add_task(label, total=total, completed=done)
            bar.update(bar.task_ids[0], completed=done, total=total)

        yield update


@contextmanager
def working(label: str) -> Iterator[Callable[[int, int], None]]:
    """Show the label and the time on a terminal, once the work has taken a second, and clear them at its end.

    It yields a function of (done, total), for work that can count its steps.
    """
    if not sys.stderr.isatty():
        yield lambda done, total: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeElapsedColumn

    columns = ("{task.description}", BarColumn(), TaskProgressColumn(), TimeElapsedColumn())
    # A descriptor of its own, so that the bar moves while a library's lines on standard error are being filtered.
    terminal = os.fdopen(os.dup(sys.stderr.fileno()), "w", encoding="utf-8")
    bar = Progress(*columns, console=Console(file=terminal, force_terminal=True), transient=True, redirect_stdout=False)
    task = bar.add_task(label, total=None)
    timer = threading.Timer(_PATIENCE, bar.start)
    timer.start()
    try:
        yield lambda done, total: bar.update(task, completed=done, total=total)
    finally:
        timer.cancel()
        timer.join()
        if bar.live.is_started:
            bar.stop()
        terminal.close()
