"""Large files for the benchmarks."""

import lzma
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


def write_release(folder: Path, megabytes: int) -> list[Path]:
    """The packed tables of NO and IO. As in a NuFIT release, which has 47 MB, most is a block that is not needed."""
    rng = np.random.default_rng(0)
    files = [folder / "no.txt.xz", folder / "io.txt.xz"]
    for path, mean, penalty in zip(files, (2.513, -2.484), (0, 6.1), strict=True):
        with lzma.open(path, "wt", preset=1) as stream:
            stream.write("# T23/DMA/DCP projection:\n")
            stream.writelines(f" 0.250 -7.000 -180 {value:e}\n" for value in rng.uniform(0, 3000, 30_200 * megabytes))
            stream.write("# DMS/DMA projection:\n")
            for x in np.linspace(-4.28, -3.97, 311):
                for y in np.sign(mean) * np.linspace(2.1, 2.92, 165):
                    chi2 = ((10**x - 7.49e-5) / 0.19e-5) ** 2 + ((y - mean) / 0.02) ** 2 + penalty
                    stream.write(f"{x:.3f} {y:+.3f} {chi2 + rng.uniform(0, 0.05):e}\n")
    return files
