"""PolyChord: ``ROOT.txt`` in GetDist's layout beside ``ROOT.stats``; or else only its dead points."""

from pathlib import Path

import numpy as np

from mobayes.core.errors import InputError
from mobayes.formats.chains.layout import Layout, number
from mobayes.formats.chains.locate import ChainFiles
from mobayes.formats.chains.options import NESTED
from mobayes.formats.chains.rows import MAX_GIGABYTES, TextTable, open_text
from mobayes.formats.chains.table import ArrayTable, ChainTable, numbered
from mobayes.formats.tables.sizes import survey
from mobayes.physics.masses import Array

MAX_DEAD_NUMBERS = 40_000_000  # in a file of dead points, which is held whole
_PAST_THE_PEAK = 3.0  # how far the logarithm of the weights has fallen, at least, when a run ends


def wrote(files: ChainFiles, table: TextTable) -> bool:
    if files.kind == "_equal_weights.txt":  # a name that users give their own files too
        return number(table.layout.first_row[0]) == 1
    return files.beside(".stats") is not None or files.kind == "_dead-birth.txt"


def describe(layout: Layout, files: ChainFiles, table: TextTable) -> ChainTable:
    layout.format, layout.sampler, layout.weights = "PolyChord", NESTED, ("weight",)
    if files.kind == "_dead-birth.txt":
        return weighted_dead_points(layout, table, files.beside("_phys_live-birth.txt"))
    table.names = layout.names or ["weight", "chi2", *numbered(table.width)[2:]]
    return table


def weighted_dead_points(
    layout: Layout, dead: TextTable, live: Path | None, *, after_dead: int = 0, after_live: int = 0
) -> ChainTable:
    """Give weights to rows that hold the parameters, ln L and the ln L of their birth.

    ``live`` has the points that were alive at the end. ``after_dead`` and ``after_live`` count the further
    columns in each file.
    """
    names = [*(layout.names[2:] or numbered(dead.width - 2 - after_dead)), "logL", "logL_birth"]
    rows = _rows(dead, names, after_dead)
    if live is not None and (table := open_text(live)).width:
        layout.files.append(live)
        rows = np.unique(np.vstack([rows, _rows(table, names, after_live)]), axis=0)  # PolyChord lists them twice
    rows = rows[np.argsort(rows[:, -2], kind="stable")]
    log_l, log_l_birth = rows[:, -2:].T
    log_w = log_weights(log_l, log_l_birth)
    if live is None and log_w[-1] > log_w.max() - _PAST_THE_PEAK:
        raise InputError(
            f"The last points in {dead.path} still carry much of the weight. The run has not finished, or the file of "
            "its live points is missing."
        )
    layout.names, layout.weights = [], ("log_weight",)
    return ArrayTable(dead.path, dict(zip(names, rows.T, strict=True)) | {"log_weight": log_w})


def _rows(table: TextTable, names: list[str], further: int) -> Array:
    table.names = names + [""] * further
    most_rows = MAX_DEAD_NUMBERS // table.width
    too_many = InputError(
        f"{table.path} has more than the limit of {MAX_DEAD_NUMBERS:,} numbers for points without weights. "
        "Give the sampler's file of weighted samples."
    )
    most_lines = most_rows + len(table.layout.above)
    if survey([table.path], MAX_GIGABYTES * 10**9, most_lines).rows > most_lines:
        raise too_many
    found = table.read(names, most_rows + 1)
    if len(found.values["logL"]) > most_rows:
        raise too_many
    if found.faults:
        raise InputError(next(iter(found.faults.values())))
    if not len(found.values["logL"]):
        raise InputError(f"{table.path} has too few samples.")
    return np.column_stack([found.values[name] for name in names])


def log_weights(log_l: Array, log_l_birth: Array) -> Array:
    """ln(L ΔX) of dead points in rising order. With n live points, a death shrinks the volume X by n / (n + 1)."""
    born = np.searchsorted(np.sort(log_l_birth), log_l, side="left")
    live = np.maximum(born - np.arange(len(log_l)), 1)
    return log_l + np.cumsum(np.log(live / (live + 1))) - np.log(live)
