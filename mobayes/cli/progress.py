"""A progress bar on standard error."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any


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
