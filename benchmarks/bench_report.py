"""Whole reports, from the start of the process to the last file."""

import sys
import tempfile
from pathlib import Path

from inputs import write_chain
from timing import process, report

REPORT = [sys.executable, "-m", "mobayes", "report"]
STATUS = Path(__file__).parents[1] / "runs" / "status-2026.toml"

with tempfile.TemporaryDirectory() as scratch:
    folder = Path(scratch)
    report("The report of runs/status-2026.toml", process([*REPORT, STATUS, "-o", folder / "status"], 3)[0], "s", "15")
    write_chain(chain := folder / "run.1.txt", 100)
    command = [*REPORT, "--data", "nufit6.1", "--sum-chain", chain, "--flat-prior", "-o", folder / "chain"]
    report("A report from a chain of 100 MB", process(command, 3)[0], "s", "20")
