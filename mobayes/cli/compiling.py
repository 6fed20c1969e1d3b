"""The word that a command says when it has to compile."""

import os
import sys
from contextlib import AbstractContextManager

from mobayes.core.compiling import on_first_compile
from mobayes.core.progress import paused

COMPILING = "Compiling the oscillation probabilities for this machine. Later runs reuse the result."


def compiling_announced() -> AbstractContextManager[None]:
    """Write one line to standard error if the block compiles anything, unless progress is turned off."""
    return on_first_compile(_announce)


def _announce() -> None:
    if sys.stderr is not None and os.environ.get("MOBAYES_PROGRESS") != "0":
        with paused():
            print(COMPILING, file=sys.stderr, flush=True)
