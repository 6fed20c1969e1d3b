"""A double-beta search as a table of the signal strength S = 1e26 yr/T and Δχ²."""

import re

import numpy as np

from mobayes.core.errors import InputError
from mobayes.core.files import PathLike
from mobayes.formats.columns import first_rows
from mobayes.formats.number_table import NumberTable, read_number_table
from mobayes.likelihoods.double_beta.shapes import CHI2_AT_90, Table
from mobayes.physics.masses import Array

MAX_MEGABYTES = 5
MAX_ROWS = 1_000_000
_FEWEST_ROWS = 4
_CHI2 = re.compile(r"chi|χ|2\W*(Δ|delta)?\W*(ln|log|nll)", re.IGNORECASE)
_OTHER_QUANTITY = re.compile(r"like|ln\W?l|log\W?l|nll|dens|prob|pdf|posterior|^m\W*_?\W*(bb|ee|ββ|beta)|ev\b", re.I)


def read_rate_table(path: PathLike) -> Table:
    """Two columns of numbers, in any order of rows. S comes first, unless a header names the first as χ²."""
    table = read_number_table(path, MAX_MEGABYTES, MAX_ROWS)
    table.check_width(table.width)
    strengths, chi2 = (table.numbers(column, gaps=False) for column in _columns(table))
    finite = np.isfinite(strengths) & np.isfinite(chi2)
    if not finite.all():
        raise InputError(f"S and Δχ² must be finite, and are not in {table.place(int(finite.argmin()))}.")
    strengths, chi2 = np.unique([strengths, chi2], axis=1)
    _check(path, strengths, chi2)
    return Table(tuple(strengths.tolist()), tuple(chi2.tolist()))


def _columns(table: NumberTable) -> list[int]:
    """Those of S and of Δχ²."""
    columns = table.numeric
    if len(columns) == 3 and header(table).get(columns[0]) in ("", "index", "id", "row"):
        columns = columns[1:]  # the first holds the rows' numbers
    if len(columns) != 2:
        raise InputError(f"{table.path} has {len(columns)} columns of numbers. Keep two: S = 1e26 yr/T, and Δχ².")
    names = [header(table).get(column, "") for column in columns]
    for name in names:
        if _OTHER_QUANTITY.search(name) and not _CHI2.search(name):
            raise InputError(
                f"{table.path} has a column '{name}'. Give S = 1e26 yr/T and Δχ² = −2 ln L, and name them so."
            )
    return columns[::-1] if _CHI2.search(names[0]) and not _CHI2.search(names[1]) else columns


def header(table: NumberTable) -> dict[int, str]:
    """The name of each column, from the last line above the numbers that has one for each."""
    for line in reversed(table.above):
        bare = line.lstrip("#%!/ ")
        if table.separator == " ":
            bare = re.sub(r"\s*[\[(][^\])]*(yr|year)[^\])]*[\])]|(?<=delta)\s+", "", bare, flags=re.IGNORECASE)
        for cells in first_rows(table.path, bare, table.separator):
            if len(cells) == table.width:
                return {column: cell.strip().casefold() for column, cell in enumerate(cells)}
    return {}


def _check(path: PathLike, strengths: Array, chi2: Array) -> None:
    """The table must say what no decay gives, and where large rates are excluded."""
    repeated = strengths[1:][np.diff(strengths) == 0]
    if len(repeated):
        raise InputError(f"{path} has two values of Δχ² at S = {repeated[0]:g}. Keep one.")
    if len(strengths) < _FEWEST_ROWS:
        raise InputError(f"{path} has {len(strengths)} rows, and a table needs at least {_FEWEST_ROWS}.")
    if not 1e-7 < strengths[-1] < 1e8:
        raise InputError(
            f"S in {path} runs up to {strengths[-1]:g}. It must be 1e26 yr/T, not a half-life or a rate in 1/yr."
        )
    if strengths[0] > 0:
        raise InputError(
            f"{path} starts at S = {strengths[0]:g}, so it does not say how well no decay fits. Its first column "
            "must be S = 1e26 yr/T, with a row at S = 0."
        )
    if chi2[-1] <= chi2[-2] or chi2[-1] - chi2[strengths >= 0].min() < CHI2_AT_90 - 0.01:
        raise InputError(
            f"Δχ² in {path} must be rising at its largest S, and at least 2.7 above its minimum there. "
            "The columns must be S = 1e26 yr/T and Δχ² = −2 ln L."
        )
