"""Which oscillation parameter each column of a map or of samples is, and its values in the standard form."""

import math

import numpy as np

from mobayes.core.errors import InputError
from mobayes.formats.tables.named import NamedTable
from mobayes.formats.tables.vocabulary import ANGLES, LARGE_SPLITTINGS, SPLITTINGS, compact, spelt_out
from mobayes.formats.tables.vocabulary import Quantity as Q
from mobayes.physics.masses import NAMED_SPLITTINGS, Array, Ordering

PARAMETER_OF = {
    **dict.fromkeys((Q.S12SQ, Q.THETA12), "s12sq"),
    **dict.fromkeys((Q.S13SQ, Q.THETA13, Q.SIN2_2THETA13), "s13sq"),
    **dict.fromkeys((Q.S23SQ, Q.THETA23), "s23sq"),
    **dict.fromkeys(LARGE_SPLITTINGS, "splitting"),
    Q.DELTA: "delta",
    Q.DM21: "dm21",
}
# Where a best fit can lie. For a splitting that is less than a decade, so that only one unit can fit.
EXPECTED = {
    "dm21": (3e-5, 2e-4),
    "splitting": (1e-3, 5e-3),
    "s12sq": (0.1, 0.9),
    "s13sq": (0, 0.2),
    "s23sq": (0.1, 0.9),
}
UNITS = {
    "dm21": {"eV²": 1.0, "1e-5 eV²": 1e-5, "meV²": 1e-6},
    "splitting": {"eV²": 1.0, "1e-3 eV²": 1e-3, "meV²": 1e-6},
}


def parameter_columns(table: NamedTable) -> dict[str, int]:
    """The column of each parameter that the table has. The large splitting is ``splitting``."""
    if table.is_bare:
        raise InputError(f"{table.path} does not say what its columns are. {table.remedy}")
    found: dict[str, int] = {}
    for column in table.columns_of(*ANGLES, *SPLITTINGS) or table.find("an oscillation parameter", Q.S23SQ):
        parameter = PARAMETER_OF[table.names[column].quantity]
        if parameter in found:
            both = table.listed([found[parameter], column])
            raise InputError(f"In {table.path}, {both} are one parameter. Skip one. {table.remedy}")
        found[parameter] = column
    return found


def standard_values(table: NamedTable, column: int, best_row: int) -> Array:
    """A squared sine, δCP in radians, or a splitting in eV² with any sign that it has.

    A unit that the name does not state is the only one that the numbers allow; ``best_row`` is a likely point.
    """
    name = table.names[column]
    parameter, values = PARAMETER_OF[name.quantity], table.axis(column, name.quantity, default_unit=None)
    if name.quantity == Q.DELTA:
        return _delta(table, column, values)
    if name.quantity in (Q.THETA12, Q.THETA13, Q.THETA23):
        is_in_degrees = name.unit is None and values[best_row] > math.pi / 2
        values = np.radians(values) if is_in_degrees else values
        _check_range(table, column, values, math.pi / 2)
        values = np.sin(values) ** 2
    elif name.quantity in ANGLES:
        _check_range(table, column, values, 1.0)
        if name.quantity == Q.SIN2_2THETA13:
            values = (1 - np.sqrt(np.maximum(1 - values, 0))) / 2
    elif parameter == "dm21" and -5 < values[best_row] < -3:  # its log10, as NuFIT writes it
        values = 10**values
    low, high = EXPECTED[parameter]
    for unit in UNITS[parameter].values() if parameter in UNITS and name.unit is None else (1.0,):
        if low <= abs(values[best_row]) * unit <= high:
            return values if unit == 1 else values * unit
    raise InputError(
        f"In {table.path}, {table.listed([column])} puts the best {parameter} at {values[best_row]:.3g}, where it "
        f"cannot be. Is its name or unit wrong, or the file cut short? {table.remedy}"
    )


def splitting_name(table: NamedTable, column: int, ordering: Ordering, convention: str | None) -> str:
    """dm31, dm32 or dmee. A ``convention`` must agree with a header that names the splitting."""
    name, side = table.names[column], ordering == "IO"
    stated = None if convention is None else NAMED_SPLITTINGS[convention][side]
    if name.quantity != Q.SPLITTING:
        named = name.quantity.value
    elif "3l" in compact(spelt_out(name.text)):
        named = NAMED_SPLITTINGS["nufit"][side]
    elif stated is not None:
        named = stated
    else:
        raise InputError(
            f"'{name.text}' in {table.path} does not say which large splitting it is. Give `convention`: one of "
            f"{', '.join(NAMED_SPLITTINGS)}."
        )
    if stated not in (None, named):
        raise InputError(
            f"The header of {table.path} names {named} for {ordering}, which is not the convention '{convention}'. "
            "Correct `convention`, or give `columns` if the header is wrong."
        )
    return named


def _check_range(table: NamedTable, column: int, values: Array, highest: float) -> None:
    outside = (values < 0) | (values > highest * (1 + 1e-4))
    if outside.any():
        raise InputError(
            f"At {table.place(int(outside.argmax()))}, {table.listed([column])} is outside its physical range. "
            f"{table.remedy}"
        )


def _delta(table: NamedTable, column: int, values: Array) -> Array:
    """A span of over 2 cannot be in units of π, and one of over 2π is in degrees."""
    span = float(np.ptp(values))
    if table.names[column].unit is None:
        if span > 20:
            values, span = np.radians(values), math.radians(span)
        elif span < 2.2:
            raise InputError(
                f"δCP in {table.path} spans {span:.3g}, which may be radians or units of π. Name that column delta_pi "
                f"or delta_rad. {table.remedy}"
            )
    if span > 2.5 * math.pi:
        raise InputError(f"δCP in {table.path} goes round more than once. Is its unit wrong? {table.remedy}")
    return values
