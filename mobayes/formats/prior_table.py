"""A prior as a table of a mass in eV and its density."""

import re

import numpy as np

from mobayes.core.errors import InputError
from mobayes.core.files import PathLike
from mobayes.formats.number_table import NumberTable, read_number_table
from mobayes.formats.rate_table import header
from mobayes.physics.masses import Array

MAX_MEGABYTES = 5
MAX_ROWS = 20_000
_DENSITY = re.compile(r"dens|prob|pdf|prior|weight|^p\b")
_OTHER_QUANTITY = re.compile(r"(?<![a-z])(ln|log|cdf|cumul|chi|nll|mev|kev)|χ")


def read_prior_table(path: PathLike) -> tuple[Array, Array]:
    """The rising masses and their densities. The mass comes first, unless a header names the first as the density."""
    table = read_number_table(path, MAX_MEGABYTES, MAX_ROWS)
    table.check_width(table.width)
    masses, densities = (table.numbers(column, gaps=False) for column in _columns(table))
    valid = np.isfinite(masses) & np.isfinite(densities) & (masses >= 0) & (densities >= 0)
    if not valid.all():
        raise InputError(
            f"A mass and its density must not be NaN, infinite or negative, as in {table.place(int(valid.argmin()))}. "
            "Give the mass in eV and the density, not their logarithms."
        )
    masses, densities = np.unique([masses, densities], axis=1)
    repeated = masses[1:][np.diff(masses) == 0]
    if len(repeated):
        raise InputError(f"{path} has two densities at {repeated[0]:g} eV. For a step, move one row slightly.")
    if not 2 <= len(masses) <= MAX_ROWS:
        raise InputError(f"{path} has {len(masses):,} rows, and a prior needs from 2 to {MAX_ROWS:,}.")
    if not densities.any():
        raise InputError(f"The density in {path} is zero everywhere.")
    return masses, densities


def _columns(table: NumberTable) -> list[int]:
    """Those of the mass and of the density."""
    columns, named = table.numeric, header(table)
    if len(columns) == 3 and named.get(columns[0]) in ("", "index", "id", "row"):
        columns = columns[1:]  # the first holds the rows' numbers
    if len(columns) != 2:
        raise InputError(f"{table.path} has {len(columns)} columns of numbers. Keep two: a mass in eV and its density.")
    names = [named.get(column, "") for column in columns]
    for name in names:
        if _OTHER_QUANTITY.search(name):
            raise InputError(f"{table.path} has a column '{name}'. Convert it: give the mass in eV, and the density.")
    return columns[::-1] if _DENSITY.search(names[0]) and not _DENSITY.search(names[1]) else columns
