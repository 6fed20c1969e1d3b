"""Δχ² over one splitting for each ordering, as experiments release it and as NuFIT's one-dimensional blocks hold it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from mobayes.core.errors import InputError
from mobayes.core.files import PathLike
from mobayes.formats.nufit import best_angles, check_one_fit
from mobayes.formats.nufit_blocks import Blocks, read_abridged
from mobayes.formats.number_table import NumberTable, parse_number_table
from mobayes.likelihoods.splitting_table import FEWEST_ROWS, TabulatedCurve
from mobayes.physics.masses import ORDERINGS, Array, Mixing, Ordering

MOST_ROWS = 200_000
_TAGS = {"dm21": "DMS", "splitting": "DMA"}
_EXPECTED = {"dm21": (5e-5, 2e-4), "splitting": (1e-3, 5e-3)}  # eV²: less than a decade, so only one unit can fit
_UNITS = {
    "dm21": {"eV²": 1.0, "1e-5 eV²": 1e-5, "meV²": 1e-6},
    "splitting": {"eV²": 1.0, "1e-3 eV²": 1e-3, "meV²": 1e-6},
}
_INDICES = {"dm31": ("31", "31"), "dm32": ("32", "32"), "nufit": ("31", "32")}  # of each convention, for NO and IO
_NAMED_SPLITTING = re.compile(r"(?:m|msq)[\W_]*(?:[2²][\W_]*)?(31|32|ee)(?!\d)", re.IGNORECASE)
_NAMED_ORDERING = re.compile(r"(?<![a-z])(?:(n[oh]|normal)|i[oh]|inverted|inverse)(?![a-z])", re.IGNORECASE)
_CHI2 = re.compile(r"chi|χ|(?<![\w^)])2[\s*×_]*(?:δ|d|delta)?[\s_]*(?:ln|log|nll)", re.IGNORECASE)
_NOT_CHI2 = re.compile(r"nll|(?:ln|log)[\s_(]*l|likelihood|posterior|densit|prob|pdf|sigma|σ|signif", re.IGNORECASE)
_FAR = 25.0  # in χ² above the best fit: a failed point beyond this can be left out


@dataclass(frozen=True)
class SplittingFiles:
    """The curves of NO and IO, for each of ``dm21`` and ``splitting`` that was read."""

    curves: dict[str, tuple[TabulatedCurve, TabulatedCurve]]
    convention: str | None
    description: str
    angles: tuple[Mixing, Mixing] | None = None
    is_nufit: bool = False


@dataclass(frozen=True)
class _Rows:
    """One ordering's part of a file, in the file's own units."""

    x: Array
    chi2: Array  # NaN at a failed point
    lines: Array
    path: PathLike
    header: str

    def where(self, kept: np.ndarray) -> "_Rows":
        return replace(self, x=self.x[kept], chi2=self.chi2[kept], lines=self.lines[kept])


def read_splitting_files(paths: Sequence[PathLike], measures: Sequence[str], convention: str | None) -> SplittingFiles:
    """Read one file for both orderings, or those of NO and IO.

    Args:
        paths: The file or files.
        measures: Any of ``"dm21"`` and ``"splitting"``. If it is empty: all that NuFIT's files hold, or ``splitting``.
        convention: Of the large splitting. A header that names another is refused.
    """
    if len(paths) not in (1, 2):
        raise InputError(f"Give one file, or the file of NO and the file of IO, not {len(paths)}.")
    texts = [read_abridged(path) for path in paths]
    tagged = [name for name, tag in _TAGS.items() if re.search(rf"[#\s]{tag} [Pp]rojection", texts[0])]
    if tagged:
        return _from_nufit(paths, texts, measures or tagged, convention or "nufit")
    if len(measures) > 1:
        raise InputError(f"{paths[0]} is a table in one splitting. Make a preset for each, with `measures` to match.")
    (name,) = measures or ["splitting"]
    tables = [_table(path, text) for path, text in zip(paths, texts, strict=True)]
    rows = _of_one_file(tables[0], name) if len(tables) == 1 else _of_two_files(*tables)
    curves, unit = _curves(rows, name, convention)
    files = " and ".join(Path(path).name for path in paths)
    return SplittingFiles({name: curves}, convention, f"Read from {files}, with {name} in {unit}")


def _from_nufit(
    paths: Sequence[PathLike], texts: list[str], measures: Sequence[str], convention: str
) -> SplittingFiles:
    if len(paths) != 2:
        raise InputError(f"{paths[0]} is NuFIT's file for one ordering. Give the file of NO and the file of IO.")
    check_one_fit(*paths)
    files = [Blocks(path, text) for path, text in zip(paths, texts, strict=True)]

    def rows(name: str) -> tuple[_Rows, _Rows]:
        return _of_two_files(*(_table(each.path, each.text_of(_TAGS[name])) for each in files))

    if "splitting" not in measures and all(each.has("DMA") for each in files):
        rows("splitting")  # only its signs show that the files are in the right order
    curves = {name: _curves(rows(name), name, convention)[0] for name in measures}
    blocks = [each.get("T13", "T12") for each in files]
    angles = None
    if blocks[0] is not None and blocks[1] is not None:
        angles = best_angles(paths[0], blocks[0])[0], best_angles(paths[1], blocks[1])[0]
    tags, names = " and ".join(_TAGS[name] for name in measures), " and ".join(Path(path).name for path in paths)
    return SplittingFiles(curves, convention, f"Read from the blocks {tags} of {names}", angles, is_nufit=True)


def _table(path: PathLike, text: str) -> NumberTable:
    if text.strip().count("\n") > MOST_ROWS:
        raise InputError(f"{path} has more than {MOST_ROWS:,} lines, too many for a table in one splitting.")
    table = parse_number_table(path, text)
    table.check_width(table.width)
    header = _header(table)
    if (other := _NOT_CHI2.search(header)) and not _CHI2.search(header):
        raise InputError(f"By its header ('{other[0]}'), {path} does not hold Δχ². Convert its values to −2 ln L.")
    first = table.numbers(table.numeric[0])
    if len(table.numeric) > 2 and first[0] in (0, 1) and (np.diff(first) == 1).all():
        table = replace(table, numeric=table.numeric[1:])  # the first column only counts the rows
    named = zip(table.numeric, _names(table), strict=False)
    masses = [column for column, name in named if not _CHI2.search(name) and not _orderings_named(name)]
    if len(masses) == 1 and len(table.numeric) < 4:
        table = replace(table, numeric=masses + [column for column in table.numeric if column not in masses])
    return table


def _names(table: NumberTable) -> list[str]:
    """The name of each column of numbers, or none if the header is not one name for each column."""
    names = _header(table).lstrip("# ").split(None if table.separator == " " else table.separator)
    return [names[column] for column in table.numeric] if len(names) == table.width else []


def _header(table: NumberTable) -> str:
    """The last line above the numbers that has any letters."""
    return next((line for line in reversed(table.above) if any(map(str.isalpha, line))), "")


def _rows(table: NumberTable, x: int, chi2: int) -> _Rows:
    """``x`` and ``chi2`` count among the columns of numbers."""
    values = table.numbers(table.numeric[x], gaps=False), table.numbers(table.numeric[chi2])
    return _Rows(*values, np.array(table.lines), table.path, _header(table))


def _orderings_named(text: str) -> list[Ordering]:
    return ["NO" if found[1] else "IO" for found in _NAMED_ORDERING.finditer(text)]


def _of_two_files(*tables: NumberTable) -> tuple[_Rows, _Rows]:
    for ordering, table in zip(ORDERINGS, tables, strict=True):
        if len(table.numeric) != 2:
            raise InputError(
                f"{table.path} has {len(table.numeric)} columns of numbers. The file of one ordering must have two: "
                "the splitting and Δχ²."
            )
        named = set(_orderings_named(_header(table))) or set(_orderings_named(Path(table.path).stem))
        if named and ordering not in named:
            raise InputError(
                f"By its name or header, {table.path} is not of {ordering}. Give the NO file first and the IO file "
                "second."
            )
    return _rows(tables[0], 0, 1), _rows(tables[1], 0, 1)


def _of_one_file(table: NumberTable, name: str) -> tuple[_Rows, _Rows]:
    columns = len(table.numeric)
    if columns == 2:
        rows = _rows(table, 0, 1)
        if name == "dm21":
            return rows, rows
        if not ((rows.x > 0).any() and (rows.x < 0).any()):
            raise InputError(
                f"{table.path} holds one ordering only. Give a file for each, a column for each, or the splittings of "
                "IO with their negative sign."
            )
        return rows.where(rows.x > 0), rows.where(rows.x < 0)
    if columns > 4:
        raise InputError(f"{table.path} has {columns} columns of numbers. Keep the splitting, and Δχ² for NO and IO.")
    first, second = _rows(table, 0, 1), _rows(table, 2 if columns == 4 else 0, columns - 1)
    order = _orderings_named(" ".join(_names(table)) or _header(table))
    if columns == 4 and order[::2] == order[1::2]:  # both columns of each pair are named
        order = order[::2]
    if sorted(order) != ["IO", "NO"]:
        raise InputError(f"{table.path} does not say which column is of which ordering. Head them with NO and IO.")
    if (first.x > 0).any() and (first.x < 0).any() and columns == 3:  # each column is filled on its own side
        sign = 1 if order[0] == "NO" else -1
        first, second = first.where(sign * first.x > 0), second.where(sign * second.x < 0)
    return (first, second) if order[0] == "NO" else (second, first)


def _curves(
    rows: tuple[_Rows, _Rows], name: str, convention: str | None
) -> tuple[tuple[TabulatedCurve, TabulatedCurve], str]:
    """The curves of NO and IO, and the unit of the files."""
    curves, units = [], []
    for ordering, each in zip(ORDERINGS, rows, strict=True):
        if name == "splitting":
            _check_convention(each, ordering, convention)
        each = _usable(each, ordering)
        sizes, unit = _sizes(each, name, ordering)
        order = np.argsort(sizes)
        curves.append(TabulatedCurve(sizes[order], each.chi2[order], f"The {ordering} table of {each.path}"))
        units.append(unit)
    return (curves[0], curves[1]), " and ".join(dict.fromkeys(units))


def _check_convention(rows: _Rows, ordering: Ordering, convention: str | None) -> None:
    if (ordering == "NO" and (rows.x < 0).any()) or rows.x.min() < 0 < rows.x.max():
        raise InputError(
            f"The splittings in {rows.path} have the wrong sign for {ordering}. Give the NO file first and the IO file "
            "second, each with the splitting itself and not its logarithm."
        )
    named = {found.casefold() for found in _NAMED_SPLITTING.findall(rows.header)}
    if convention is not None and len(named) == 1:
        (found,) = named
        if convention not in _INDICES or _INDICES[convention][ordering == "IO"] != found:
            remedy = "Use a table in dm31 or dm32" if found == "ee" else "Correct `convention`"
            raise InputError(
                f"The header of {rows.path} names dm{found}, which is not the splitting of the convention "
                f"'{convention}' for {ordering}. {remedy}."
            )


def _usable(rows: _Rows, ordering: Ordering) -> _Rows:
    """Sorted, with a repeated row taken once, and without failed points far from the best fit."""
    if not np.isfinite(rows.x).all():
        raise InputError(f"Line {rows.lines[np.isfinite(rows.x).argmin()]} of {rows.path} gives no splitting.")
    rows = rows.where(np.argsort(rows.x, kind="stable"))
    known = np.where(np.isfinite(rows.chi2), rows.chi2, np.inf)
    repeated = np.append(False, np.diff(rows.x) == 0)
    clashes = repeated & (known != np.roll(known, 1))
    if clashes.any():
        raise InputError(
            f"Line {rows.lines[clashes.argmax()]} of {rows.path} repeats a splitting with another Δχ². Give one value "
            "for each splitting and ordering, with any other parameter minimised over."
        )
    rows, known = rows.where(~repeated), known[~repeated]
    failed = np.isinf(known)
    if (~failed).sum() < FEWEST_ROWS:
        raise InputError(
            f"{rows.path} has {(~failed).sum()} rows for {ordering}, and at least {FEWEST_ROWS} are needed."
        )
    near = np.pad(known < known.min() + _FAR, 1)
    between = np.maximum.accumulate(~failed) & np.maximum.accumulate(~failed[::-1])[::-1]  # and not beyond an end
    harmful = failed & between & (near[:-2] | near[2:])
    if harmful.any():
        raise InputError(
            f"{rows.path} has no Δχ² at line {rows.lines[harmful.argmax()]}, too near the best fit to do without. "
            "Compute it again."
        )
    return rows.where(~failed)


def _sizes(rows: _Rows, name: str, ordering: Ordering) -> tuple[Array, str]:
    """In eV², by the one unit that puts the best fit where that splitting is known to lie."""
    best, (low, high) = float(rows.x[rows.chi2.argmin()]), _EXPECTED[name]
    if name == "dm21" and np.log10(low) <= best < np.log10(high):
        return 10 ** np.minimum(rows.x, 10), "log10 eV²"
    for unit, factor in _UNITS[name].items():
        if low <= abs(best) * factor < high:
            return abs(rows.x) * factor, unit
    hint = ' For a table in dm21, set `measures = "dm21"`.' if name == "splitting" else ""
    raise InputError(
        f"The {ordering} table of {rows.path} has its smallest Δχ² at {best:g}, which is not between {low:g} and "
        f"{high:g} eV² in any of these units: {', '.join(_UNITS[name])}. Its first column must be the splitting, and "
        f"the next Δχ².{hint}"
    )
