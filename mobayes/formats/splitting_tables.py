"""Δχ² over one splitting for each ordering, as experiments release it and as NuFIT's one-dimensional blocks hold it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from mobayes.core.errors import InputError
from mobayes.core.files import PathLike
from mobayes.formats.nufit import best_angles, check_one_fit, check_splitting
from mobayes.formats.nufit_blocks import MAX_MEGABYTES, NufitFile
from mobayes.formats.oscillation_columns import EXPECTED, UNITS
from mobayes.formats.tables.header import mentioned_in
from mobayes.formats.tables.named import GivenNames, NamedTable, TableKind, parse_named_table
from mobayes.formats.tables.vocabulary import (
    ANGLES,
    LARGE_SPLITTINGS,
    LOG_LIKELIHOODS,
    SPLITTINGS,
    Name,
    compact,
    spelt_out,
)
from mobayes.formats.tables.vocabulary import Quantity as Q
from mobayes.likelihoods.curves.failed import FAR_CHI2, failed_points
from mobayes.likelihoods.oscillation import CONVENTIONS
from mobayes.likelihoods.splitting_table import FEWEST_ROWS, TabulatedCurve
from mobayes.physics.masses import ORDERINGS, Array, Mixing, Ordering

_KIND = TableKind(MAX_MEGABYTES, rows=200_000, example=("dm32", "chi2_NO", "chi2_IO"))
_TAGS = {"dm21": "DMS", "splitting": "DMA"}
_QUANTITIES = {"dm21": (Q.DM21, Q.SPLITTING), "splitting": LARGE_SPLITTINGS}


@dataclass(frozen=True)
class SplittingFiles:
    """The curves of NO and IO, for each of ``dm21`` and ``splitting`` that was read."""

    curves: dict[str, tuple[TabulatedCurve, TabulatedCurve]]
    convention: str | None
    description: str
    angles: tuple[Mixing, Mixing] | None = None
    is_nufit: bool = False


@dataclass(frozen=True)
class _OrderingRows:
    """One ordering's part of a file."""

    x: Array  # in eV² if its name has a unit
    chi2: Array  # NaN where there is none
    lines: Array
    path: PathLike
    name: Name  # of the splitting

    def where(self, kept: np.ndarray) -> "_OrderingRows":
        return replace(self, x=self.x[kept], chi2=self.chi2[kept], lines=self.lines[kept])


def read_splitting_files(
    paths: Sequence[PathLike], measures: Sequence[str], convention: str | None, columns: GivenNames = None
) -> SplittingFiles:
    """Read one file for both orderings, or those of NO and IO.

    Args:
        paths: The file or files.
        measures: Any of ``"dm21"`` and ``"splitting"``. If it is empty: all that NuFIT's files hold, or ``splitting``.
        convention: Of the large splitting. Without it, the headers must name that splitting.
        columns: A name for each column, in place of the headers.
    """
    if len(paths) not in (1, 2):
        raise InputError(f"Give one file, or the file of NO and the file of IO, not {len(paths)}.")
    files = [NufitFile(path) for path in paths]
    tagged = [name for name, tag in _TAGS.items() if files[0].has(tag, tagged=True)]
    if tagged:
        return _from_nufit(files, measures or tagged, convention)
    if len(measures) > 1:
        raise InputError(f"{paths[0]} is a table in one splitting. Make a preset for each, with `measures` to match.")
    (measured,) = measures or ["splitting"]
    tables = [parse_named_table(each.path, iter([each.text]), _KIND, columns) for each in files]
    rows = _of_one_file(tables[0], measured) if len(tables) == 1 else _of_two_files(tables, measured)
    if measured == "splitting":
        convention = _convention(rows, convention)
    curves, unit = _curves(rows, measured)
    names = " and ".join(Path(path).name for path in paths)
    return SplittingFiles({measured: curves}, convention, f"Read from {names}, with {measured} in {unit}")


def _from_nufit(files: list[NufitFile], measures: Sequence[str], convention: str | None) -> SplittingFiles:
    """Some copies of these files have the wrong header, so a ``convention`` overrules it."""
    if len(files) != 2:
        raise InputError(f"{files[0].path} is NuFIT's file for one ordering. Give the file of NO and the file of IO.")
    check_one_fit(*(each.path for each in files))
    for ordering, file in zip(ORDERINGS, files, strict=True):
        if file.has("DMA"):  # only its signs show that the files are in the right order
            check_splitting(file.block("DMA"), ordering, convention, "`convention`")
    curves = {
        name: _curves(_of_two_files([each.block(_TAGS[name]) for each in files], name), name)[0] for name in measures
    }
    angles = None
    if all(each.has("T13", "T12") for each in files):
        angles = best_angles(files[0])[0], best_angles(files[1])[0]
    tags = " and ".join(_TAGS[name] for name in measures)
    names = " and ".join(Path(each.path).name for each in files)
    return SplittingFiles(curves, convention or "nufit", f"Read from the blocks {tags} of {names}", angles, True)


def _columns(table: NamedTable, measured: str) -> tuple[list[int], list[int]]:
    """Those of the splitting, and those of χ²."""
    if table.is_bare:
        table.check_remarks((Q.CHI2,), (Q.NLL, Q.LOG_L, Q.DENSITY))
        if len(table.data_columns) != 2:
            raise InputError(f"{table.path} does not say which column is of which ordering. {table.remedy}")
        return table.data_columns[:1], table.data_columns[1:]
    wanted = _QUANTITIES[measured]
    if measured == "splitting" and table.columns_of(*SPLITTINGS) == table.columns_of(Q.DM21) != []:
        raise InputError(f'{table.path} is a table in dm21. Set `measures = "dm21"`.')
    splittings = table.columns_of(*wanted) or table.find("the splitting", *wanted)
    others = [column for column in table.columns_of(*ANGLES, *SPLITTINGS) if column not in splittings]
    if others and len(np.unique(table.numbers.values[splittings[0]])) < 0.4 * len(table.numbers.lines):
        raise InputError(
            f"{table.path} is a map (an osc-map) that also varies {table.listed(others)}. A `splitting-table` has one "
            "row for each splitting, with χ² minimised over every other parameter."
        )
    if not table.columns_of(*LOG_LIKELIHOODS):
        table.check_remarks((Q.CHI2,), (Q.NLL, Q.LOG_L, Q.DENSITY, Q.SIGMA))
    return splittings, table.columns_of(*LOG_LIKELIHOODS, Q.ORDERING) or table.find("Δχ²", Q.CHI2)


def _rows(table: NamedTable, splitting: int, value: int, ordering: Ordering) -> _OrderingRows:
    name = table.names[splitting]
    if "3l" in compact(spelt_out(name.text)):  # NuFIT's name
        name = replace(name, quantity=Q.DM31 if ordering == "NO" else Q.DM32)
    elif name.quantity not in (Q.DM21, Q.DM31, Q.DM32, Q.DMEE):  # a title may say which it is
        mentioned = [each for line in table.remarks for each in mentioned_in(line) if each.ordering in (None, ordering)]
        titled = {each.quantity: each for each in mentioned if each.quantity in (Q.DM31, Q.DM32, Q.DMEE)}
        if len(titled) == 1:
            (specific,) = titled.values()
            name = replace(name, text=specific.text, quantity=specific.quantity)
    x = table.axis(splitting, Q.SPLITTING, default_unit=None)
    return _OrderingRows(x, table.chi2(value, x), np.array(table.numbers.lines), table.path, name)


def _of_two_files(tables: Sequence[NamedTable], measured: str) -> tuple[_OrderingRows, _OrderingRows]:
    found = []
    for ordering, table in zip(ORDERINGS, tables, strict=True):
        splittings, values = _columns(table, measured)
        if len(splittings) + len(values) != 2:
            raise InputError(
                f"{table.path} has {table.listed(splittings + values)}. The file of one ordering must have one "
                f"splitting and one Δχ². {table.remedy}"
            )
        named = table.named_orderings()
        if named and ordering not in named:
            raise InputError(
                f"By its name or header, {table.path} is not of {ordering}. Give the NO file first and the IO file "
                "second."
            )
        found.append(_rows(table, splittings[0], values[0], ordering))
    return found[0], found[1]


def _of_one_file(table: NamedTable, measured: str) -> tuple[_OrderingRows, _OrderingRows]:
    splittings, values = _columns(table, measured)
    if len(splittings) == len(values) == 1:
        rows, as_inverted = (_rows(table, splittings[0], values[0], ordering) for ordering in ORDERINGS)
        if measured == "dm21":
            return rows, rows
        if not ((rows.x > 0).any() and (rows.x < 0).any()):
            raise InputError(
                f"{table.path} holds one ordering only. Give a file for each, a column for each, or the splittings of "
                "IO with their negative sign."
            )
        return rows.where(rows.x > 0), as_inverted.where(rows.x < 0)
    pairs = list(zip(splittings * 2 if len(splittings) == 1 else splittings, values, strict=False))
    by_ordering = {table.names[value].ordering or table.names[x].ordering: (x, value) for x, value in pairs}
    if len(values) != 2 or len(splittings) > 2 or set(by_ordering) != set(ORDERINGS):
        raise InputError(f"{table.path} does not say which column is of which ordering. {table.remedy}")
    if any(table.names[x].ordering not in (None, ordering) for ordering, (x, _) in by_ordering.items()):
        raise InputError(f"{table.path} has its splittings and its Δχ² in different orders. {table.remedy}")
    normal, inverted = (_rows(table, *by_ordering[ordering], ordering) for ordering in ORDERINGS)
    if len(splittings) == 1 and (normal.x > 0).any() and (normal.x < 0).any():  # each is filled on its own side
        return normal.where(normal.x > 0), inverted.where(inverted.x < 0)
    return normal, inverted


def _convention(rows: tuple[_OrderingRows, _OrderingRows], stated: str | None) -> str | None:
    """The convention that the headers name. One that is stated must agree with each of them."""
    fitting = dict(CONVENTIONS)
    for side, (ordering, each) in enumerate(zip(ORDERINGS, rows, strict=True)):
        if (ordering == "NO" and (each.x < 0).any()) or each.x.min() < 0 < each.x.max():
            raise InputError(
                f"The splittings in {each.path} have the wrong sign for {ordering}. Give the NO file first and the IO "
                "file second, each with the splitting itself and not its logarithm."
            )
        if each.name.quantity.value in CONVENTIONS:
            named = CONVENTIONS[each.name.quantity.value][side]
            fitting = {name: shifts for name, shifts in fitting.items() if shifts[side] == named}
    if stated is not None and stated not in fitting:
        remedy = f"Give the convention {' or '.join(fitting)}, or" if fitting else "Give"
        said = [f"{each.name.quantity.value} for {ordering}" for ordering, each in zip(ORDERINGS, rows, strict=True)]
        raise InputError(
            f"The header of {rows[0].path} names {' and '.join(said)}, which is not the convention '{stated}'. "
            f"{remedy} the field `columns` if the header is wrong."
        )
    both_named = all(each.name.quantity.value in CONVENTIONS for each in rows)
    return next(iter(fitting), None) if stated is None and both_named else stated


def _curves(
    rows: tuple[_OrderingRows, _OrderingRows], measured: str
) -> tuple[tuple[TabulatedCurve, TabulatedCurve], str]:
    """The curves of NO and IO, and the unit of the files."""
    curves, units = [], []
    for ordering, each in zip(ORDERINGS, rows, strict=True):
        each = _usable(each, ordering)
        sizes, unit = _sizes(each, measured, ordering)
        order = np.argsort(sizes)
        curves.append(TabulatedCurve(sizes[order], each.chi2[order], f"The {ordering} table of {each.path}"))
        units.append(unit)
    return (curves[0], curves[1]), " and ".join(dict.fromkeys(units))


def _usable(rows: _OrderingRows, ordering: Ordering) -> _OrderingRows:
    """Sorted, with a repeated row taken once, and without failed points far from the best fit."""
    rows = rows.where(np.argsort(rows.x, kind="stable"))
    known = np.where(np.isfinite(rows.chi2), rows.chi2, np.inf)
    repeated = np.append(False, np.diff(rows.x) == 0)
    clashes = repeated & (known != np.roll(known, 1))
    if clashes.any():
        raise InputError(
            f"Line {rows.lines[clashes.argmax()]} of {rows.path} repeats a splitting with another Δχ². Give one value "
            "for each splitting and ordering, with any other parameter minimised over."
        )
    rows = rows.where(~repeated)
    failed = failed_points(-rows.chi2 / 2)
    if (~failed).sum() < FEWEST_ROWS:
        raise InputError(
            f"{rows.path} has {(~failed).sum()} rows for {ordering}, and at least {FEWEST_ROWS} are needed."
        )
    near = np.pad(~failed & (rows.chi2 < rows.chi2[~failed].min() + FAR_CHI2), 1)
    between = np.maximum.accumulate(~failed) & np.maximum.accumulate(~failed[::-1])[::-1]  # and not beyond an end
    harmful = failed & between & (near[:-2] | near[2:])
    if harmful.any():
        raise InputError(
            f"{rows.path} has a failed fit at line {rows.lines[harmful.argmax()]}, too near the best fit to do "
            "without. Compute Δχ² there again."
        )
    return rows.where(~failed)


def _sizes(rows: _OrderingRows, measured: str, ordering: Ordering) -> tuple[Array, str]:
    """In eV², by the unit in the header, or else by the one that puts the best fit where it is known to lie."""
    best, (low, high) = float(rows.x[rows.chi2.argmin()]), EXPECTED[measured]
    units = UNITS[measured] if rows.name.unit is None else {f"the unit of '{rows.name.text}'": 1.0}
    if measured == "dm21" and np.log10(low) <= best < np.log10(high):
        return 10 ** np.minimum(rows.x, 10), "log10 eV²"
    for unit, factor in units.items():
        if low <= abs(best) * factor < high:
            return abs(rows.x) * factor, unit
    hint = ' For a table in dm21, set `measures = "dm21"`.' if measured == "splitting" else ""
    raise InputError(
        f"The {ordering} table of {rows.path} has its smallest Δχ² at {best:g}, which is not between {low:g} and "
        f"{high:g} eV² in any of these units: {', '.join(units)}. Its first column must be the splitting, and the "
        f"next Δχ².{hint}"
    )
