"""The Δχ² tables of a NuFIT release: one file for each ordering, made of blocks."""

import io
import re
from pathlib import Path

import numpy as np

from mobayes.errors import InputError
from mobayes.files import PathLike, hashes, read_text
from mobayes.model.curve import digest
from mobayes.model.masses import DEFAULT_MIXING, Array, Ordering
from mobayes.model.oscillation import OscillationTable, Projection

MAX_MEGABYTES = 500  # unpacked


def read_osc_table(no_file: PathLike, io_file: PathLike) -> OscillationTable:
    """The likelihood of the splittings in the two files of a release."""
    (normal, no_hash), (inverted, io_hash) = _read(no_file, "NO"), _read(io_file, "IO")
    if min(normal.lowest, inverted.lowest) > 1:
        raise InputError(f"Neither {no_file} nor {io_file} reaches Δχ² = 0. Give the two files of one fit.")
    return OscillationTable(
        name=f"osc-table({Path(no_file).name})",
        description=f"Tables {Path(no_file).name} and {Path(io_file).name}",
        source="www.nu-fit.org",
        files=hashes(no_file, io_file),
        sha256=(no_hash, io_hash),
        delta_chi2=inverted.lowest - normal.lowest,
        projections={"NO": normal, "IO": inverted},
    )


def _read(path: PathLike, ordering: Ordering) -> tuple[Projection, str]:
    text = read_text(path, MAX_MEGABYTES)
    rows, angles = _block(path, text, "DMS/DMA"), _block(path, text, "T13/T12")
    if rows is None:
        raise InputError(f"{path} has no block '# DMS/DMA projection'. Give a whole NuFIT release file.")
    if (rows[:, 1] > 0).any() != (ordering == "NO") or rows[:, 1].min() * rows[:, 1].max() <= 0:
        raise InputError(
            f"The splittings in {path} have the wrong sign for {ordering}, so the NuFIT files are in the wrong order. "
            "Give the NO file first and the IO file second."
        )
    (log_dm21, row), (large, column) = (np.unique(each, return_inverse=True) for each in (rows[:, 0], abs(rows[:, 1])))
    whole = len(log_dm21) * len(large) == len(rows) == len(np.unique(row * len(large) + column))
    if not whole or min(len(log_dm21), len(large)) < 5:
        raise InputError(f"The DMS/DMA block of {path} is not a whole grid, so the file is truncated or damaged.")
    if not (-8 < log_dm21[0] < log_dm21[-1] < -1 and 1 < large[-1] < 100):
        raise InputError(f"The DMS/DMA block of {path} must hold log10(dm21/eV²) and the splitting in 1e-3 eV².")
    chi2 = np.empty((len(log_dm21), len(large)))
    chi2[row, column] = rows[:, 2]
    s13sq, s12sq = DEFAULT_MIXING[ordering][::-1] if angles is None else angles[angles[:, 2].argmin(), :2].tolist()
    projection = Projection(ordering, log_dm21, 1e-3 * large, chi2, (s12sq, s13sq))
    return projection, digest(log_dm21, large, chi2, s12sq, s13sq)


def _block(path: PathLike, text: str, tag: str) -> Array | None:
    """The three columns under a block's heading."""
    heading = re.search(rf"#(?i:\s*{tag}\s+projection).*\n", text)
    if heading is None:
        return None
    following = re.compile(r"#.*(?i:projection)").search(text, heading.end())
    body = text[heading.end() : following.start() if following else None]
    try:
        rows = np.loadtxt(io.StringIO(body), ndmin=2) if body.strip() else np.empty((0, 0))
    except ValueError as error:
        raise InputError(f"The {tag} block of {path} is truncated or damaged: {str(error).split(';')[0]}.") from None
    if rows.shape[1] != 3 or not np.isfinite(rows).all():
        raise InputError(f"The {tag} block of {path} must have three columns of finite numbers.")
    return rows
