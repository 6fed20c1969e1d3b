"""MultiNest: ``ROOT.txt`` in GetDist's layout beside ``ROOTstats.dat``; or else its samples of equal weight."""

import json

from mobayes.core.errors import InputError
from mobayes.formats.chains.layout import Layout
from mobayes.formats.chains.locate import ChainFiles
from mobayes.formats.chains.options import NESTED
from mobayes.formats.chains.polychord import weighted_dead_points
from mobayes.formats.chains.rows import TextTable
from mobayes.formats.chains.table import ChainTable, numbered


def wrote(files: ChainFiles) -> bool:
    return files.beside("stats.dat") is not None or files.kind in ("post_equal_weights.dat", "dead-birth.txt")


def describe(layout: Layout, files: ChainFiles, table: TextTable) -> ChainTable:
    layout.format, layout.sampler = "MultiNest", NESTED
    if not layout.names and (listed := files.beside("params.json")):  # PyMultiNest's list of names
        try:
            layout.names = ["weight", "chi2", *map(str, json.loads(layout.read(listed)))]
        except (json.JSONDecodeError, TypeError, RecursionError):
            raise InputError(f"{listed} is not a JSON list of the parameters' names.") from None
    if files.kind == "dead-birth.txt":
        return weighted_dead_points(layout, table, files.beside("phys_live-birth.txt"), after_dead=2, after_live=1)
    if files.kind == "post_equal_weights.dat":
        table.names, layout.weights = [*(layout.names[2:] or numbered(table.width - 1)), "logL"], ()
    else:
        table.names, layout.weights = layout.names or ["weight", "chi2", *numbered(table.width)[2:]], ("weight",)
    return table
