"""Reweighting a chain of 1M rows and 100 columns, beside reading and writing it once with NumPy."""

import os
import sys
import tempfile
from pathlib import Path

import numpy as np
from timing import process, report

ROWS, COLUMNS = 1_000_000, 100
WITH_NUMPY = "import numpy; numpy.savetxt('copy.txt', numpy.loadtxt('chain.txt'), fmt='%.8e')"


def main():
    rng = np.random.default_rng(0)
    sums = np.abs(rng.normal(0, 0.07, ROWS))
    others = rng.normal(size=(ROWS, COLUMNS - 1)) + 5 * sums[:, None]
    np.savetxt("chain.txt", np.column_stack([np.ones(ROWS), 0.5 * (sums / 0.07) ** 2, sums, others]), fmt="%.8e")
    Path("chain.paramnames").write_text("\n".join(["mnu", *(f"p{number}" for number in range(1, COLUMNS))]))

    peer, _ = process([sys.executable, "-c", WITH_NUMPY], 1)
    report("NumPy reads and writes it", peer, "s")
    request = ["reweight", "--param", "E", "--data", "nufit6.1", "--sum-chain", "chain", "--burn-in", 0, "-o", "out"]
    took, memory = process([sys.executable, "-m", "mobayes", *request], 1)
    report("`reweight` reads it and writes three sets", took, "s", f"{2 * peer:.0f} s")
    report("Its memory", memory, "MB", "2000 MB")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        main()
