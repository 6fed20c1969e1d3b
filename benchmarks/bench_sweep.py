"""Every command and the function behind it, at its usual size and at ten times that. The slowest comes first.

A command is a whole process, whose peak memory is given too. A function is timed on its first call in a new process,
once the public names are imported.

Usage: bench_sweep.py [TEXT]..., to time only the rows whose names hold one of those texts.
"""

import os
import shlex
import sys
import tempfile
from importlib.util import find_spec

from sweep_inputs import write_inputs
from sweep_works import Work, works
from timing import process, seconds_in_python

from mobayes.cli import main

SIZES = (1, 10)
PREPARE = "from mobayes.lbl import *; from mobayes import *"


def timed(work: Work) -> tuple[float, float, float]:
    """The seconds and megabytes of the command, and the seconds of the function."""
    seconds, megabytes = process([sys.executable, "-m", "mobayes", *shlex.split(work.arguments)], repeats=1)
    return seconds, megabytes, seconds_in_python(PREPARE, work.call)


def is_wanted(work: Work) -> bool:
    if work.needs_network and not find_spec("tensorflow"):
        return False
    return not sys.argv[1:] or any(text in work.name for text in sys.argv[1:])


def check_that_no_command_is_left_out() -> None:
    commands = [*main.commands, *(f"lbl {name}" for name in main.commands["lbl"].commands)]
    for command in commands:
        if not any(work.arguments.startswith(command) for work in works(1)):
            sys.exit(f"The sweep has no row for `mobayes {command}`.")


check_that_no_command_is_left_out()
measured: dict[str, list[tuple[float, float, float]]] = {}
for size in SIZES:
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        write_inputs(size)
        for work in filter(is_wanted, works(size)):
            measured.setdefault(work.name, []).append(timed(work))
            print(f"{work.name}, × {size}: {measured[work.name][-1][0]:.1f} s", file=sys.stderr)

print("| Work | Command [s] | Memory [MB] | Python [s] | × 10: command | memory | Python |")
print("|---|---|---|---|---|---|---|")
for name, by_size in sorted(measured.items(), key=lambda row: row[1][0], reverse=True):
    cells = [f"{command:.1f} | {megabytes:.0f} | {python:.2f}" for command, megabytes, python in by_size]
    print(f"| {name} | {cells[0]} | {cells[1] if cells[1:] else '| |'} |")
