"""Large files for the benchmarks."""

from pathlib import Path

import numpy as np


def write_chain(path: Path, megabytes: int) -> None:
    """Forty columns, like a Cobaya run with a CMB likelihood."""
    rng = np.random.default_rng(0)
    rest = "".join(f"{value:16.8g}" for value in rng.normal(size=37))
    sums = np.abs(rng.normal(0, 0.04, megabytes * 10**6 // 641))
    with path.open("w") as stream:
        stream.write("# weight minuslogpost mnu " + " ".join(f"p{k}" for k in range(37)) + "\n")
        stream.writelines(f"{1:16d}{500 + 0.5 * (total / 0.04) ** 2:16.8g}{total:16.8g}{rest}\n" for total in sums)
