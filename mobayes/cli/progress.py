"""The stage of an ``lbl`` command that may have to compile. All other progress is ``core.progress`` alone."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from mobayes.cli.base import say
from mobayes.core.progress import stage

COMPILING = "Compiling for this machine. It takes a few seconds, and later runs reuse the result."


@contextmanager
def computing(label: str) -> Iterator[Callable[[int, int], None]]:
    """A stage, with a word on any compiling. It yields a function of (done, total), for work that counts its steps."""
    with stage(label) as own:
        from mobayes.lbl.compiling import on_first_compile

        on_terminal = sys.stderr.isatty()

        def announce() -> None:
            if on_terminal:
                say(COMPILING)

        with on_first_compile(announce):
            yield own.update
