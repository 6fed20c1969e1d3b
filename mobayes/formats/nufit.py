"""The Δχ² tables of a NuFIT release: one file for each ordering, made of blocks."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mobayes.core.errors import InputError
from mobayes.core.files import PathLike, hashes
from mobayes.formats.nufit_blocks import Block, Blocks, read_abridged
from mobayes.likelihoods.curves.curve import digest
from mobayes.likelihoods.oscillation import OscillationTable, Projection
from mobayes.physics.masses import DEFAULT_MIXING, Array, Mixing, Ordering

_FAR = 25.0  # in χ² above the best fit: a node beyond this holds under 4e-6 of the best node's likelihood
_RELEASE = re.compile(r"(v\d+\.release.*?)-[NI]O\b", re.IGNORECASE)  # as in v53.release-SKyes-NO.txt.xz
_SPLITTING = {"NO": "31", "IO": "32"}


class _Grid(NamedTuple):
    x: Array
    y: Array
    chi2: Array
    failed_lines: list[int]


@dataclass(frozen=True)
class _File:
    projection: Projection
    sha256: str
    failed_lines: list[int]


def read_osc_table(no_file: PathLike, io_file: PathLike) -> OscillationTable:
    """The likelihood of the splittings in the two files of a release: ln L = −Δχ²(dm21, dm3ℓ)/2.

    Args:
        no_file: NuFIT's Δχ² tables for NO, packed or not.
        io_file: Those for IO, from the same fit.
    """
    no_name, io_name = Path(no_file).name, Path(io_file).name
    check_one_fit(no_file, io_file)
    normal, inverted = _read(no_file, "NO"), _read(io_file, "IO")
    lowest_no, lowest_io = normal.projection.lowest, inverted.projection.lowest
    if min(lowest_no, lowest_io) > 1:
        raise InputError(f"Neither {no_file} nor {io_file} reaches Δχ² = 0. Give the two files of one fit.")
    if lowest_no == lowest_io == 0:
        raise InputError(
            f"Both {no_file} and {io_file} reach exactly Δχ² = 0, so the Δχ² between the orderings is missing. Give "
            "the two files of one fit, both measured from its global minimum."
        )
    description = f"Tables {no_name} and {io_name}"
    failed = [
        f"{_listed(each.failed_lines)} of {name}"
        for each, name in ((normal, no_name), (inverted, io_name))
        if each.failed_lines
    ]
    if failed:
        description += f" (without the failed points at {' and '.join(failed)}, far from the best fit)"
    return OscillationTable(
        name=f"osc-table({no_name})",
        description=description,
        source="www.nu-fit.org",
        files=hashes(no_file, io_file),
        sha256=(normal.sha256, inverted.sha256),
        delta_chi2=lowest_io - lowest_no,
        projections={"NO": normal.projection, "IO": inverted.projection},
    )


def check_one_fit(*paths: PathLike) -> None:
    names = [Path(path).name for path in paths]
    releases = {found[1].casefold() for name in names if (found := _RELEASE.search(name))}
    if len(releases) > 1:
        raise InputError(f"By their names, {' and '.join(names)} are of two fits. Give the two files of one fit.")


def _read(path: PathLike, ordering: Ordering) -> _File:
    blocks = Blocks(path, read_abridged(path))
    splittings, angles = blocks.get("DMS", "DMA"), blocks.get("T13", "T12")
    if splittings is None:
        raise InputError(
            f"{path} has no block headed '# DMS/DMA projection' or 'Log10(Delta_m21^2/[eV^2]) "
            f"Delta_m{_SPLITTING[ordering]}^2/[1e-3_eV^2] Delta_chi^2'. Give a whole NuFIT release file."
        )
    _check_ordering(path, splittings, ordering)
    log_dm21, large, chi2, failed = _grid(path, splittings, "DMS/DMA")
    if not (-8 < log_dm21[0] < log_dm21[-1] < -1 and 1 < large[-1] < 100):
        raise InputError(f"The DMS/DMA block of {path} must hold log10(dm21/eV²) and the splitting in 1e-3 eV².")
    mixing, failed_angles = (DEFAULT_MIXING[ordering], []) if angles is None else best_angles(path, angles)
    projection = Projection(ordering, log_dm21, 1e-3 * large, chi2, mixing)
    return _File(projection, digest(log_dm21, large, chi2, *mixing), sorted(failed + failed_angles))


def _check_ordering(path: PathLike, block: Block, ordering: Ordering) -> None:
    """NuFIT's large splitting is dm31, which is positive, for NO, and dm32, which is negative, for IO."""
    signs = set(np.sign(block.y).tolist())
    if signs != {1 if ordering == "NO" else -1}:
        raise InputError(
            f"The splittings in {path} have the wrong sign for {ordering}: they must be positive for NO and negative "
            "for IO. Are the NuFIT files in the wrong order? Give the NO file first and the IO file second."
        )
    named = re.search(r"m_?(3[12])", block.heading, re.IGNORECASE)
    if named and named[1] != _SPLITTING[ordering]:
        raise InputError(
            f"{path} tabulates dm{named[1]}, but NuFIT's tables for {ordering} hold dm{_SPLITTING[ordering]}. The two "
            "differ by dm21, so tabulate the fit in NuFIT's convention."
        )


def _grid(path: PathLike, block: Block, tag: str) -> _Grid:
    """A block over its two axes, the second without its sign. A failed point takes its nearest neighbour's Δχ²."""
    from scipy.ndimage import distance_transform_edt, minimum_filter

    x, row = np.unique(block.x, return_inverse=True)
    y, column = np.unique(abs(block.y), return_inverse=True)
    whole = len(x) * len(y) == len(block.rows) == len(np.unique(row * len(y) + column))
    if not whole or min(len(x), len(y)) < 5:
        raise InputError(f"The {tag} block of {path} is not a whole grid, so the file is truncated or damaged.")
    chi2, lines = np.empty((len(x), len(y))), np.empty((len(x), len(y)), dtype=int)
    chi2[row, column], lines[row, column] = block.chi2, block.lines
    failed = np.isnan(chi2) | _stand_ins(chi2)
    if not failed.any():
        return _Grid(x, y, chi2, [])
    known = np.where(failed, np.inf, chi2)
    harmful = failed & (minimum_filter(known, size=3) <= known.min() + _FAR)
    if harmful.any():
        raise InputError(
            f"The {tag} block of {path} has a failed point at {_listed(lines[harmful].tolist())}, too near the best "
            "fit to do without. Compute Δχ² there again, or fetch the file again."
        )
    nearest = distance_transform_edt(failed, return_distances=False, return_indices=True)
    return _Grid(x, y, chi2[tuple(nearest)], lines[failed].tolist())


def _stand_ins(chi2: Array) -> NDArray[np.bool_]:
    """Nodes that hold a number such as 9999 or 0 in place of a result, through which the spline would swing wildly.

    A spike stands above the median of its 3 × 3 nodes by ten times as much as that stands above the lowest of them,
    and at least doubles it: NuFIT 5.3 has a true ridge from 150 to 167. A pit lies far below all its neighbours.
    """
    from scipy.ndimage import median_filter, minimum_filter

    chi2 = np.nan_to_num(chi2, nan=np.nanmax(chi2, initial=0))
    ring = np.arange(9).reshape(3, 3) != 4
    lowest, median = minimum_filter(chi2, footprint=ring, mode="mirror"), median_filter(chi2, size=3)
    is_spike = (chi2 - median > 10 * (np.maximum(median - lowest, 0) + 1)) & (chi2 > 2 * median)
    return is_spike | (chi2 < lowest - _FAR)


def best_angles(path: PathLike, block: Block) -> tuple[Mixing, list[int]]:
    """s12² and s13² at the best fit, and the lines of the block's failed points."""
    failed = _grid(path, block, "T13/T12").failed_lines if np.isnan(block.chi2).any() else []
    best = np.nanargmin(block.chi2)
    s13sq, s12sq = float(block.x[best]), float(block.y[best])
    return (s12sq, s13sq), failed


def _listed(lines: list[int], most: int = 5) -> str:
    text = ", ".join(map(str, lines[:most]))
    if len(lines) > most:
        text += f" and {len(lines) - most:,} more"
    return f"line {text}" if len(lines) == 1 else f"lines {text}"
