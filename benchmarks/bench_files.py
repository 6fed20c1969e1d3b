"""From large files to ln B under all six priors, beside NumPy's and Python's own reading of the same files."""

import sys
import tempfile
from pathlib import Path

from inputs import write_chain, write_release
from timing import process, report

TABLE = [sys.executable, "-m", "mobayes", "table"]

with tempfile.TemporaryDirectory() as scratch:
    path = Path(scratch) / "run.1.txt"
    for megabytes in (100, 1000):
        write_chain(path, megabytes)
        elapsed, memory = process([*TABLE, "--data", "nufit6.0", "--sum-chain", path], 3)
        report(f"A chain of {megabytes} MB", elapsed, "s", f"{megabytes / 20:g}")
        report("  memory", memory, "MB", "1000")
        report(
            "  numpy.loadtxt alone",
            process([sys.executable, "-c", f"import numpy; numpy.loadtxt(r'{path}')"], 1)[0],
            "s",
        )
    files = write_release(Path(scratch), 47)
    report("A pair of full NuFIT files, as .xz", process([*TABLE, "--osc-table", *files], 3)[0], "s", "3")
    unpack = f"import lzma; [lzma.open(each).read() for each in {list(map(str, files))}]"
    report("  unpacking alone", process([sys.executable, "-c", unpack], 3)[0], "s")
