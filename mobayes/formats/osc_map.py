"""χ² maps in one to four oscillation parameters, as experiments and NuFIT publish them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mobayes.core.errors import InputError
from mobayes.core.files import PathLike, reading
from mobayes.formats.map_grid import MapGrid, grid_of
from mobayes.formats.nufit import check_one_fit
from mobayes.formats.nufit_blocks import NufitFile
from mobayes.formats.oscillation_columns import NAMED_SPLITTINGS, parameter_columns, splitting_name, standard_values
from mobayes.formats.tables.named import GivenNames, NamedTable, TableKind, read_named_table
from mobayes.formats.tables.vocabulary import LOG_LIKELIHOODS, read_name
from mobayes.formats.tables.vocabulary import Quantity as Q
from mobayes.likelihoods.curves.failed import ABSURD
from mobayes.physics.masses import ORDERINGS, Array, Ordering

MOST_PARAMETERS = 4
_KIND = TableKind(megabytes=1000, rows=5_000_000, cells=30_000_000, example=("dm32", "s23sq", "delta_pi", "chi2"))
_NUFIT_BLOCKS = ({"T23", "DMA", "DCP"}, {"DMS"})

Grids = dict[Ordering, MapGrid]


@dataclass(frozen=True)
class MapFiles:
    grids: Grids  # of both orderings, or of the one that the file holds
    solar: Grids | None = None  # NuFIT's block in dm21, which goes with its map


def read_map_files(paths: Sequence[PathLike], columns: GivenNames = None, convention: str | None = None) -> MapFiles:
    """Read one file, or those of NO and IO.

    Args:
        paths: In one file, the sign of the splitting or the name of each χ² tells the ordering.
        columns: A name for each column, in place of the header.
        convention: One of ``NAMED_SPLITTINGS``, for a large splitting whose name does not say which it is.
    """
    if len(paths) not in (1, 2):
        raise InputError(f"Give one file, or the file of NO and the file of IO, not {len(paths)}.")
    if _is_nufit(paths[0]):
        return _from_nufit(paths, convention)
    if len(paths) == 1:
        return MapFiles(_of_one_file(read_named_table(paths[0], _KIND, columns), convention))
    grids = {
        ordering: _of_own_file(read_named_table(path, _KIND, columns), ordering, convention)
        for ordering, path in zip(ORDERINGS, paths, strict=True)
    }
    normal, inverted = ({re.sub("dm(31|32|ee)", "", name) for name in each.parameters} for each in grids.values())
    if normal != inverted:
        raise InputError(f"{paths[0]} and {paths[1]} are maps in different parameters. Give the two files of one fit.")
    return MapFiles(grids)


def _is_nufit(path: PathLike) -> bool:
    with reading(path) as stream:
        return re.search(r"^#\s*(T\d\d|DM[AS]|DCP)\S* projection", stream.read(10_000), re.MULTILINE) is not None


def _from_nufit(paths: Sequence[PathLike], convention: str | None) -> MapFiles:
    """Some copies of these files have the wrong header, so a ``convention`` overrules it."""
    if len(paths) != 2:
        raise InputError(f"{paths[0]} is NuFIT's file for one ordering. Give the file of NO and the file of IO.")
    check_one_fit(*paths)
    grids, solar = Grids(), Grids()
    for ordering, path in zip(ORDERINGS, paths, strict=True):
        file = NufitFile(path, _NUFIT_BLOCKS)
        block = file.block("T23", "DMA", "DCP")
        if convention is not None:
            name = NAMED_SPLITTINGS[convention][ordering == "IO"]
            block.names[parameter_columns(block)["splitting"]] = read_name(name)
        grids[ordering] = _of_own_file(block, ordering, convention or "nufit")
        if file.has("DMS"):
            solar[ordering] = _of_own_file(file.block("DMS"), ordering, None)
    return MapFiles(grids, solar if len(solar) == 2 else None)


def _of_own_file(table: NamedTable, ordering: Ordering, convention: str | None) -> MapGrid:
    chi2_columns = _chi2_columns(table)
    if len(chi2_columns) > 1:
        raise InputError(f"The file of one ordering has one χ², but {table.path} has {table.listed(chi2_columns)}.")
    columns, chi2 = _rows(table, chi2_columns[0])
    signs = set(np.unique(np.sign(columns.get("splitting", [1]))).tolist()) - {0}
    is_other = _named_ordering(table) not in (None, ordering)
    if is_other or len(signs) > 1 or (signs == {-1} and ordering == "NO"):
        raise InputError(
            f"By its name, header or the sign of its splitting, {table.path} is not of {ordering} alone. Give the NO "
            "file first and the IO file second."
        )
    return _grid(table, columns, chi2, ordering, convention)


def _of_one_file(table: NamedTable, convention: str | None) -> Grids:
    chi2_columns = _chi2_columns(table)
    if len(chi2_columns) > 1:
        by_ordering = {table.names[column].ordering: column for column in chi2_columns}
        if len(chi2_columns) > 2 or set(by_ordering) != set(ORDERINGS):
            raise InputError(f"Each of {table.listed(chi2_columns)} in {table.path} could be χ². {table.remedy}")
        return {each: _grid(table, *_rows(table, by_ordering[each]), each, convention) for each in ORDERINGS}
    columns, chi2 = _rows(table, chi2_columns[0])
    splitting = columns.get("splitting", np.ones(1))
    if splitting.min() < 0 < splitting.max():
        sides: dict[Ordering, np.ndarray] = {"NO": splitting > 0, "IO": splitting < 0}
        return {each: _grid(table, columns, chi2, each, convention, rows) for each, rows in sides.items()}
    ordering = "IO" if splitting.min() < 0 else _named_ordering(table) or "NO"
    return {ordering: _grid(table, columns, chi2, ordering, convention)}


def _named_ordering(table: NamedTable) -> Ordering | None:
    """None unless the table names just one."""
    named = table.named_orderings()
    return named.pop() if len(named) == 1 else None


def _chi2_columns(table: NamedTable) -> list[int]:
    parameter_columns(table)  # which refuses a table without names first
    return table.columns_of(*LOG_LIKELIHOODS) or table.columns_of(Q.ORDERING) or table.find("χ²", Q.CHI2)


def _rows(table: NamedTable, chi2_column: int) -> tuple[dict[str, Array], Array]:
    """Each parameter, and χ²."""
    if table.names[chi2_column].quantity in (Q.LOG_L, Q.TWO_LOG_L):
        raise InputError(
            f"Programs write {table.listed([chi2_column])} of {table.path} with either sign. If it is smallest at the "
            f"best fit, name it nll (−ln L) or chi2 (−2 ln L). {table.remedy}"
        )
    chi2 = table.chi2(chi2_column, np.empty(0))
    is_known = np.abs(chi2) < ABSURD
    if not is_known.any():
        raise InputError(f"{table.path} has no row with a χ².")
    places = parameter_columns(table)
    if len(places) > MOST_PARAMETERS:
        raise InputError(
            f"{table.path} has {len(places)} parameters, and a map at most {MOST_PARAMETERS}. {table.remedy}"
        )
    near_best = np.flatnonzero(is_known & (chi2 <= np.quantile(chi2[is_known], 0.02)))
    columns = {}
    for name, column in places.items():  # the median of the best rows, which one failed fit cannot move
        likely = near_best[np.argsort(np.abs(table.numbers.values[column][near_best]))[len(near_best) // 2]]
        columns[name] = standard_values(table, column, int(likely))
    return columns, chi2


def _grid(
    table: NamedTable,
    columns: dict[str, Array],
    chi2: Array,
    ordering: Ordering,
    convention: str | None,
    rows: np.ndarray | slice = slice(None),
) -> MapGrid:
    own = {}
    for name, values in columns.items():
        if name == "splitting":
            own[splitting_name(table, parameter_columns(table)[name], ordering, convention)] = np.abs(values[rows])
        else:
            own[name] = values[rows]
    return grid_of(own, chi2[rows], np.asarray(table.numbers.lines)[rows], table.path)
