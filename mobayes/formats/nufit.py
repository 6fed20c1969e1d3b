"""The Δχ² tables of a NuFIT release: one file for each ordering, made of blocks."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mobayes.core.errors import InputError, match_name
from mobayes.core.files import PathLike, hashes
from mobayes.formats.nufit_blocks import NufitFile
from mobayes.formats.tables.named import NamedTable
from mobayes.formats.tables.vocabulary import LARGE_SPLITTINGS
from mobayes.formats.tables.vocabulary import Quantity as Q
from mobayes.likelihoods.curves.curve import digest
from mobayes.likelihoods.curves.failed import ABSURD, FAR_CHI2, failed_nodes
from mobayes.likelihoods.oscillation import CONVENTIONS, OscillationTable, Projection
from mobayes.physics.masses import DEFAULT_MIXING, Array, Mixing, Ordering

_RELEASE = re.compile(r"(v\d+\.release.*?)-[NI]O\b", re.IGNORECASE)  # as in v53.release-SKyes-NO.txt.xz
_NUFITS_SPLITTING = {"NO": Q.DM31, "IO": Q.DM32}


class _Chi2Map(NamedTuple):
    x: Array
    y: Array
    chi2: Array
    failed_lines: list[int]


@dataclass(frozen=True)
class _File:
    projection: Projection
    sha256: str
    failed_lines: list[int]


def read_osc_table(no_file: PathLike, io_file: PathLike, convention: str | None = None) -> OscillationTable:
    """The likelihood of the splittings in the two files of a release: ln L = −Δχ²(dm21, dm3ℓ)/2.

    Args:
        no_file: NuFIT's Δχ² tables for NO, packed or not.
        io_file: Those for IO, from the same fit.
        convention: What the column of the large splitting holds, whatever its header says. Without it, the header
            must agree with ``"nufit"``.
    """
    no_name, io_name = Path(no_file).name, Path(io_file).name
    convention = None if convention is None else match_name(convention, CONVENTIONS, "convention")
    check_one_fit(no_file, io_file)
    normal, inverted = _read(no_file, "NO", convention), _read(io_file, "IO", convention)
    lowest_no, lowest_io = normal.projection.lowest, inverted.projection.lowest
    if min(lowest_no, lowest_io) > 1:
        raise InputError(f"Neither {no_file} nor {io_file} reaches Δχ² = 0. Give the two files of one fit.")
    if lowest_no == lowest_io == 0:
        raise InputError(
            f"Both {no_file} and {io_file} reach exactly Δχ² = 0, so the Δχ² between the orderings is missing. Give "
            "the two files of one fit, both measured from its global minimum."
        )
    description = f"Tables {no_name} and {io_name}"
    if convention is not None:
        description += f", in the convention '{convention}' as you stated,"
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
        convention=None if convention == "nufit" else convention,
        delta_chi2=lowest_io - lowest_no,
        projections={"NO": normal.projection, "IO": inverted.projection},
    )


def check_one_fit(*paths: PathLike) -> None:
    names = [Path(path).name for path in paths]
    releases = {found[1].casefold() for name in names if (found := _RELEASE.search(name))}
    if len(releases) > 1:
        raise InputError(f"By their names, {' and '.join(names)} are of two fits. Give the two files of one fit.")


def check_splitting(block: NamedTable, ordering: Ordering, convention: str | None, option: str) -> None:
    """NuFIT's large splitting is dm31, which is positive, for NO, and dm32, which is negative, for IO."""
    column = block.find_one("the large splitting", *LARGE_SPLITTINGS)
    signs = set(np.sign(block.axis(column, Q.SPLITTING, default_unit=None)).tolist())
    if signs != {1 if ordering == "NO" else -1}:
        raise InputError(
            f"The splittings in {block.path} have the wrong sign for {ordering}: they must be positive for NO and "
            "negative for IO. Are the NuFIT files in the wrong order? Give the NO file first and the IO file second."
        )
    named, usual = block.names[column].quantity, _NUFITS_SPLITTING[ordering]
    if convention is None and named not in (usual, Q.SPLITTING):
        raise InputError(
            f"The header of {block.path} says {named.value}, but in NuFIT's convention the table of {ordering} holds "
            f"{usual.value}. Some copies have the wrong header. Say what the column is with {option}: nufit, or one "
            f"of {', '.join(name for name in CONVENTIONS if name != 'nufit')}."
        )


def _read(path: PathLike, ordering: Ordering, convention: str | None) -> _File:
    file = NufitFile(path)
    splittings = file.block("DMS", "DMA")
    check_splitting(splittings, ordering, convention, "--osc-convention")
    log_dm21, large, chi2, failed = _grid(splittings, "DMS/DMA", (Q.DM21,), LARGE_SPLITTINGS)
    if not (-8 < log_dm21[0] < log_dm21[-1] < -1 and 1 < large[-1] < 100):
        raise InputError(f"The DMS/DMA block of {path} must hold log10(dm21/eV²) and the splitting in 1e-3 eV².")
    mixing, failed_angles = best_angles(file) if file.has("T13", "T12") else (DEFAULT_MIXING[ordering], [])
    shift = CONVENTIONS[convention or "nufit"][ordering == "IO"]
    projection = Projection(ordering, log_dm21, 1e-3 * large, chi2, shift, mixing)
    return _File(projection, digest(log_dm21, large, chi2, *mixing), sorted(failed + failed_angles))


def _column(block: NamedTable, *quantities: Q) -> Array:
    """As it is written."""
    column = block.find_one(quantities[0].value, *quantities)
    return block.values(column) if quantities == (Q.CHI2,) else block.numbers.values[column]


def _grid(block: NamedTable, tag: str, first: tuple[Q, ...], second: tuple[Q, ...]) -> _Chi2Map:
    """A block over its two axes, the second without its sign. A failed point takes its nearest neighbour's Δχ²."""
    from scipy.ndimage import distance_transform_edt, minimum_filter

    x, row = np.unique(_column(block, *first), return_inverse=True)
    y, column = np.unique(abs(_column(block, *second)), return_inverse=True)
    whole = len(x) * len(y) == len(row) == len(np.unique(row * len(y) + column))
    if not whole or min(len(x), len(y)) < 5:
        raise InputError(f"The {tag} block of {block.path} is not a whole grid, so the file is truncated or damaged.")
    chi2, lines = np.empty((len(x), len(y))), np.empty((len(x), len(y)), dtype=int)
    chi2[row, column], lines[row, column] = _column(block, Q.CHI2), block.numbers.lines
    failed = failed_nodes(chi2)
    if not failed.any():
        return _Chi2Map(x, y, chi2, [])
    known = np.where(failed, np.inf, chi2)
    harmful = failed & (minimum_filter(known, size=3) <= known.min() + FAR_CHI2)
    if harmful.any():
        raise InputError(
            f"The {tag} block of {block.path} has a failed point at {_listed(lines[harmful].tolist())}, too near the "
            "best fit to do without. Compute Δχ² there again, or fetch the file again."
        )
    nearest = distance_transform_edt(failed, return_distances=False, return_indices=True)
    return _Chi2Map(x, y, chi2[tuple(nearest)], lines[failed].tolist())


def best_angles(file: NufitFile) -> tuple[Mixing, list[int]]:
    """s12² and s13² at the best fit, and the lines of the block's failed points."""
    block = file.block("T13", "T12")
    chi2 = _column(block, Q.CHI2)
    usable = (chi2 > -1) & (chi2 < ABSURD)
    failed = [] if usable.all() else _grid(block, "T13/T12", (Q.S13SQ,), (Q.S12SQ,)).failed_lines
    best = np.where(usable, chi2, np.inf).argmin()
    return (float(_column(block, Q.S12SQ)[best]), float(_column(block, Q.S13SQ)[best])), failed


def _listed(lines: list[int], most: int = 5) -> str:
    text = ", ".join(map(str, lines[:most]))
    if len(lines) > most:
        text += f" and {len(lines) - most:,} more"
    return f"line {text}" if len(lines) == 1 else f"lines {text}"
