"""A file with a column of Σ and one of χ², −ln L or a density."""

from array import array
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from mobayes.core.errors import match_name
from mobayes.core.files import PathLike, hashes
from mobayes.formats.number_table import place_of_row, read_number_table
from mobayes.formats.sum_columns import SumColumns
from mobayes.likelihoods.curves.curve import checked_scale
from mobayes.likelihoods.sum_table import KINDS, MOST_ROWS, SumTable, sum_table
from mobayes.physics.masses import Array

MAX_MEGABYTES = 50


@dataclass(frozen=True)
class SumRows:
    """Every row of a table. A value that is missing, unreadable or marked as failed is NaN."""

    sums: Array  # eV
    values: Array
    place: Callable[[int], str]
    description: str  # which columns these are


def read_sum_table(path: PathLike, kind: str, scale: float | None = None) -> SumTable:
    """The likelihood term of a table in Σ.

    Args:
        path: A text file with a column of Σ and one of values.
        kind: What the values are: ``"chi2"`` (ln L = −χ²/2), ``"nll"`` (−ln L) or ``"density"`` (L, up to a factor).
        scale: The factor that turns the column of Σ into eV, where its header does not say.
    """
    rows = read_sum_rows(path, kind, scale)
    term = sum_table(rows.sums, rows.values, kind, f"sum-table({Path(path).name})", rows.place)
    return replace(term, description=rows.description, files=hashes(path))


def read_sum_rows(path: PathLike, kind: str, scale: float | None = None) -> SumRows:
    """The two columns that the header names, or else the first two, if the numbers allow no other reading."""
    kind, scale = match_name(kind, KINDS, "kind of table"), checked_scale(scale)
    columns = SumColumns(read_number_table(path, MAX_MEGABYTES, MOST_ROWS), kind, scale)
    mass = columns.mass()
    sums = columns.factor(mass) * columns.table.numbers(mass, gaps=False)
    value = columns.value(mass)
    values = np.where(columns.marked_as_failed(), np.nan, columns.numbers(value))
    place = partial(place_of_row, path, array("q", columns.table.lines))  # so that the cells can be freed
    return SumRows(sums, values, place, columns.described(mass, value))
