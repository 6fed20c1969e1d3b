"""A file of two columns: Σ, and χ², −ln L or a density."""

import re
from dataclasses import replace
from pathlib import Path

from mobayes.files import PathLike, hashes
from mobayes.model.curve import checked_scale
from mobayes.model.sum_table import SumTable, sum_table
from mobayes.readers.columns import read_pairs

MAX_MEGABYTES = 50
_MASS = re.compile(r'"?(sum|m_?nu|m_?tot|mass|Σ)', re.IGNORECASE)


def read_sum_table(path: PathLike, kind: str, scale: float | None = None) -> SumTable:
    """``kind`` is ``chi2``, ``nll`` or ``density``. ``scale`` turns the column of Σ into eV."""
    factor = checked_scale(scale) or 1.0
    sheet, heading = read_pairs(path, MAX_MEGABYTES)
    mass_is_second = [bool(_MASS.match(cell)) for cell in heading] == [False, True]
    sums, values = map(sheet.numbers, "21" if mass_is_second else "12")
    name = f"sum-table({Path(path).name})"
    term = sum_table(factor * sums, values, kind, name, sheet.place)
    return replace(term, files=hashes(path))
