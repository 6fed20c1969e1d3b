"""Keeping TensorFlow's start-up lines off standard error.

Some are written by its C++ code before it reads its own logging level, so they can only be filtered from the file
descriptor. The filter is a process of its own, which still passes on the last words of an import that crashes.
"""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

# The logger's preamble, lines of the level "info", and a GPU build's remarks on registering its libraries twice.
_CHATTER = (
    r"WARNING: All log messages before absl|I\d{4} \d\d:|[\d-]+ [\d:.]+: I |To enable the following instructions"
    r"|.*Unable to register cu\w+ factory|.*computation placer already registered"
)
_FILTER = """
import re, signal, sys
signal.signal(signal.SIGINT, signal.SIG_IGN)
for line in sys.stdin.buffer:
    if not re.match(sys.argv[1].encode(), line):
        sys.stderr.buffer.write(line)
        sys.stderr.buffer.flush()
"""


@contextmanager
def quiet_startup() -> Iterator[None]:
    """Drop TensorFlow's start-up lines inside the block, and pass on all else."""
    if sys.__stderr__ is None:  # a program without a console
        yield
        return
    original = os.dup(2)
    sieve = subprocess.Popen([sys.executable, "-I", "-S", "-c", _FILTER, _CHATTER], stdin=subprocess.PIPE)
    assert sieve.stdin is not None
    os.dup2(sieve.stdin.fileno(), 2)
    try:
        yield
    finally:
        os.dup2(original, 2)
        os.close(original)
        sieve.stdin.close()
        with suppress(subprocess.TimeoutExpired):  # a process started meanwhile may still hold the pipe
            sieve.wait(2)
