"""From large files to ln B under all six priors, beside NumPy's and Python's own reading of the same files."""

import lzma
import sys
import tempfile
from pathlib import Path

import numpy as np
from inputs import write_chain
from timing import process, report

TABLE = [sys.executable, "-m", "mobayes", "table"]
rng = np.random.default_rng(0)


def write_release(path: Path, mean: float, penalty: float) -> None:
    """47 MB, most of it in a block that is not needed, as in a NuFIT release."""
    with lzma.open(path, "wt", preset=1) as stream:
        stream.write("# T23/DMA/DCP projection:\n")
        stream.writelines(f" 0.250 -7.000 -180 {value:e}\n" for value in rng.uniform(0, 3000, 1_420_000))
        stream.write("# DMS/DMA projection:\n")
        for x in np.linspace(-4.28, -3.97, 311):
            for y in np.sign(mean) * np.linspace(2.1, 2.92, 165):
                chi2 = ((10**x - 7.49e-5) / 0.19e-5) ** 2 + ((y - mean) / 0.02) ** 2 + penalty + rng.uniform(0, 0.05)
                stream.write(f"{x:.3f} {y:+.3f} {chi2:e}\n")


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
    files = [Path(scratch) / f"{name}.txt.xz" for name in ("no", "io")]
    write_release(files[0], 2.513, 0)
    write_release(files[1], -2.484, 6.1)
    report("A pair of full NuFIT files, as .xz", process([*TABLE, "--osc-table", *files], 3)[0], "s", "3")
    unpack = f"import lzma; [lzma.open(each).read() for each in {list(map(str, files))}]"
    report("  unpacking alone", process([sys.executable, "-c", unpack], 3)[0], "s")
