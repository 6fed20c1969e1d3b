"""A file with a column of Σ and one of χ², −ln L or a density."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from mobayes.core.errors import InputError, match_name
from mobayes.core.files import PathLike, hashes
from mobayes.formats.tables.header import mentioned_in
from mobayes.formats.tables.named import GivenNames, NamedTable, TableKind, ends_high, read_named_table
from mobayes.formats.tables.vocabulary import LOG_LIKELIHOODS, Name
from mobayes.formats.tables.vocabulary import Quantity as Q
from mobayes.likelihoods.curves.curve import checked_scale
from mobayes.likelihoods.curves.failed import ABSURD
from mobayes.likelihoods.sum_table import KINDS, MOST_ROWS, SumTable, sum_table
from mobayes.physics.masses import Array

MAX_MEGABYTES = 50
_PROPORTIONAL = (Q.SPECIES_MASS, Q.OMEGA_NU_H2, Q.OMEGA_NU)  # to Σ
_QUANTITIES = {"chi2": (Q.CHI2, Q.TWO_LOG_L), "nll": (Q.NLL, Q.LOG_L), "density": (Q.DENSITY, Q.LIKELIHOOD)}
_KIND_OF = {quantity: kind for kind, quantities in _QUANTITIES.items() for quantity in quantities}
_SAME_VALUE = 0.02  # in χ² or ln L: two columns that differ by a constant to this accuracy are one, but for rounding


@dataclass(frozen=True)
class SumRows:
    """Every row of a table. A value that is missing, unreadable or marked as failed is NaN."""

    sums: Array  # eV
    values: Array
    place: Callable[[int], str]
    description: str  # which columns these are


def read_sum_table(path: PathLike, kind: str, scale: float | None = None, columns: GivenNames = None) -> SumTable:
    """The likelihood term of a table in Σ.

    Args:
        path: A text file with a column of Σ and one of values.
        kind: What the values are: ``"chi2"`` (ln L = −χ²/2), ``"nll"`` (−ln L) or ``"density"`` (L, up to a factor).
        scale: The factor that turns the column of Σ into eV, where its header does not say.
        columns: A name for each column, such as ``["mnu", "-", "chi2"]``, in place of the file's header.
    """
    rows = read_sum_rows(path, kind, scale, columns)
    term = sum_table(rows.sums, rows.values, kind, f"sum-table({Path(path).name})", rows.place)
    return replace(term, description=rows.description, files=hashes(path))


def read_sum_rows(path: PathLike, kind: str, scale: float | None = None, columns: GivenNames = None) -> SumRows:
    """The two columns that the header names; or else the first two, if the numbers allow no other reading."""
    kind, scale = match_name(kind, KINDS, "kind of table"), checked_scale(scale)
    table = read_named_table(path, TableKind(MAX_MEGABYTES, MOST_ROWS, ("mnu", kind), "--table-columns"), columns)
    if table.is_bare:
        table.check_remarks((Q.SUM, Q.SIGMA), (*_PROPORTIONAL, Q.LIGHTEST, Q.STATE_MASS, Q.EFFECTIVE_MASS))
        mass = _bare_mass(table, scale)
    else:
        mass = table.find_one("Σ", Q.SUM, *_PROPORTIONAL, Q.MASS, Q.SIGMA)
    sums, factor = _sums(table, mass, scale)
    value = _bare_value(table, mass, sums, kind) if table.is_bare else _named_value(table, sums, kind)
    if kind == "density":
        table.check_remarks((), (Q.DENSITY_PER_LOG,))
    if kind == "density" and table.names[mass].logarithm:
        raise InputError(f"The density in {path} may be per eV or per logarithm. Tabulate it against Σ itself.")
    times = "" if factor == 1 else f" times {factor:g}"
    description = f"Σ from {table.listed([mass])}{times}, the likelihood from {table.listed([value])}"
    lines = table.numbers.lines  # so that the other columns can be freed
    return SumRows(sums, table.values(value), lambda row: f"row {row + 1} (line {lines[row]} of {path})", description)


def _sums(table: NamedTable, mass: int, scale: float | None) -> tuple[Array, float]:
    """Σ in eV, and the factor that gave it. A ``scale`` is the whole factor, with the unit in it."""
    name = table.names[mass]
    unit = name.unit or 1.0
    fits_unit = scale is not None and (name.unit is None or 0.99 < scale / unit < 3.1)  # up to three species
    if name.quantity in _PROPORTIONAL and not fits_unit:
        raise InputError(
            f"The column '{name.text}' of {table.path} is not Σ itself. Give the factor that turns it into Σ in eV "
            f"with --sum-scale: {3 * unit:g} for the mass of one of three equal species, {unit:g} if only one is "
            "massive, 93.14 for Ω_ν h², or 93.14 h² for Ω_ν."
        )
    if scale is None:
        return table.axis(mass, Q.SUM), unit
    if not fits_unit:
        raise InputError(
            f"The header of {table.path} gives '{name.text}' in units of {unit:g} eV, which contradicts --sum-scale "
            f"{scale:g}. Drop that option, or correct the header."
        )
    return scale / unit * table.axis(mass, Q.SUM, default_unit=None), scale


def _named_value(table: NamedTable, sums: Array, kind: str) -> int:
    """The column of that kind. Columns such as χ² and Δχ² are one."""
    named = table.columns_of(*_KIND_OF) or table.find(KINDS[kind], *_QUANTITIES[kind])
    faults = {column: _contradiction(table, table.names[column], sums, column, kind) for column in named}
    matching = [column for column in named if not faults[column]]
    if len(named) > 1:  # among several, a vague name such as "likelihood" does not stand for the kind given
        matching = [column for column in matching if _KIND_OF[table.names[column].quantity] == kind]
    if not matching:
        raise InputError(next(filter(None, faults.values()), f"No column of {table.path} is {KINDS[kind]}."))
    first, *others = matching
    if not all(_is_same_likelihood(table.values(first), table.values(other), kind) for other in others):
        raise InputError(f"Each of {table.listed(matching)} in {table.path} could be the likelihood. {table.remedy}")
    return first


def _contradiction(table: NamedTable, name: Name, sums: Array, column: int, kind: str) -> str:
    """Why a column of that name is not of the kind given; empty if it is. L falls at large Σ, so χ² rises."""
    says, named_kind = f"The header of {table.path} says '{name.text}'", _KIND_OF[name.quantity]
    rises = ends_high(sums, table.values(column))
    if name.quantity in (Q.LOG_L, Q.TWO_LOG_L) and not rises:
        return (
            f"{says}, and no kind of table holds ln L itself. If the column is largest at the best fit, change its "
            f"sign. Once it is smallest there, give --table-kind {named_kind}."
        )
    if named_kind == kind or (name.quantity == Q.LIKELIHOOD and rises):
        return ""
    return (
        f"{says}, which means {KINDS[named_kind]}, but --table-kind is {kind}. Give --table-kind {named_kind}, or "
        "--table-columns if the header is wrong."
    )


def _is_same_likelihood(first: Array, second: Array, kind: str) -> bool:
    sane = (abs(first) < ABSURD) & (abs(second) < ABSURD)
    first, second = first[sane], second[sane]
    if not sane.any():
        return False
    if kind == "density":
        return np.allclose(first * second.max(), second * first.max(), rtol=_SAME_VALUE, atol=0)
    return bool(np.ptp(first - second) <= _SAME_VALUE)


def _bare_mass(table: NamedTable, scale: float | None) -> int:
    """The first column, unless another looks more like a grid in Σ. With a scale, whole numbers may be Σ too."""
    is_unnamed = table.names[table.layout.numeric[0]].quantity == Q.UNNAMED and not table.layout.header
    mass, *others = table.layout.numeric if scale is not None and is_unnamed else table.data_columns
    own, rest = table.numbers.values[mass], [table.numbers.values[column] for column in others]
    looks_swapped = not _is_sorted(own) and _is_sorted(rest[0])
    if not _is_even(own) and (looks_swapped or any(map(_is_even, rest))):
        raise InputError(f"The first column of {table.path} may not be Σ. {table.remedy}")
    return mass


def _bare_value(table: NamedTable, mass: int, sums: Array, kind: str) -> int:
    """The next column, unless another could be the likelihood too, or the title speaks only of another kind."""
    others = [column for column in table.layout.numeric if column > mass]
    if len(others) > 1 and [each for each in others if _has_fallen(sums, table.values(each), kind)] != others[:1]:
        raise InputError(
            f"Nothing says which of {table.listed(others)} in {table.path} holds {KINDS[kind]}. {table.remedy}"
        )
    mentioned = [name for line in table.remarks for name in mentioned_in(line) if name.quantity in LOG_LIKELIHOODS]
    faults = [_contradiction(table, name, sums, others[0], kind) for name in mentioned]
    if faults and all(faults) and kind != "density":  # a density read as either is refused by its shape
        raise InputError(faults[0])
    return others[0]


def _has_fallen(sums: Array, values: Array, kind: str) -> bool:
    """Whether the likelihood would have fallen at all, by Δχ² = 1, at the largest Σ."""
    values = values[np.argsort(sums)]
    values = values[abs(values) < ABSURD]
    if not len(values):
        return False
    if kind == "density":
        return bool(values.min() > -0.01 * values.max() and values[-1] < np.exp(-0.5) * values.max())
    return bool(values[-1] - values.min() > (1.0 if kind == "chi2" else 0.5))


def _is_even(values: Array) -> bool:
    """Whether the values form a grid of equal steps, in any order."""
    steps = np.diff(np.unique(values[np.abs(values) < ABSURD]))
    return len(steps) >= max(3, len(values) / 2) and bool(np.ptp(steps) < 0.02 * steps.mean())


def _is_sorted(values: Array) -> bool:
    steps = np.diff(values[np.abs(values) < ABSURD])
    return bool((steps >= 0).all() or (steps <= 0).all())
