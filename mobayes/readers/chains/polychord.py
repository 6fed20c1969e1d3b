"""PolyChord: ``ROOT.txt`` in GetDist's layout beside ``ROOT.stats``; or else only its dead points."""

import numpy as np

from mobayes.errors import InputError
from mobayes.model.masses import Array
from mobayes.readers.chains.layout import Layout
from mobayes.readers.chains.locate import ChainFiles
from mobayes.readers.chains.options import NESTED
from mobayes.readers.chains.rows import TextTable
from mobayes.readers.chains.table import ArrayTable, Table, numbered


def wrote(files: ChainFiles) -> bool:
    return files.beside(".stats") is not None or files.kind in ("_equal_weights.txt", "_dead-birth.txt")


def describe(layout: Layout, files: ChainFiles, table: TextTable) -> Table:
    layout.format, layout.sampler, layout.weights = "PolyChord", NESTED, ("weight",)
    if files.kind == "_dead-birth.txt":
        return weighted_dead_points(layout, table, after=["logL", "logL_birth"])
    table.names = layout.names or ["weight", "chi2", *numbered(table.width)[2:]]
    return table


def weighted_dead_points(layout: Layout, table: TextTable, after: list[str]) -> Table:
    """Give weights to rows that have the parameters and then the columns ``after``."""
    table.names = [*(layout.names[2:] or numbered(table.width - len(after))), *after]
    found = table.read(table.names)
    if found.faults:
        raise InputError(next(iter(found.faults.values())))
    order = np.argsort(found.values["logL"], kind="stable")
    columns = {name: values[order] for name, values in found.values.items()}
    columns["log_weight"] = log_weights(columns["logL"], columns["logL_birth"])
    weights = np.exp(columns["log_weight"] - columns["log_weight"].max(initial=-np.inf))
    if weights[-max(1, len(weights) // 1000) :].mean() > 0.05:  # a finished run ends far past the peak of the weights
        raise InputError(f"The run in {table.path} has not finished: its last points still carry much of the weight.")
    layout.names, layout.weights = [], ("log_weight",)
    return ArrayTable(table.path, columns)


def log_weights(log_l: Array, log_l_birth: Array) -> Array:
    """ln(L ΔX) of dead points in rising order. With n live points, a death shrinks the volume X by n / (n + 1)."""
    born = np.searchsorted(np.sort(log_l_birth), log_l, side="left")
    live = np.maximum(born - np.arange(len(log_l)), 1)
    return log_l + np.cumsum(np.log(live / (live + 1))) - np.log(live)
