"""What an ``lbl`` command shows on a terminal while it works."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from mobayes.cli.progress import working

COMPILING = "Compiling for this machine. It takes a few seconds, and later runs reuse the result."


@contextmanager
def computing(label: str) -> Iterator[Callable[[int, int], None]]:
    """As ``working``, with a word on any compiling."""
    with working(label) as progress:
        from mobayes.lbl.compiling import on_first_compile

        on_terminal = sys.stderr.isatty()

        def announce() -> None:
            if on_terminal:
                print(COMPILING, file=sys.stderr)  # which a running bar redirects to above itself

        with on_first_compile(announce):
            yield progress
