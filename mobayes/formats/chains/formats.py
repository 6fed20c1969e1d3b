"""Which sampler wrote a chain's files."""

from pathlib import Path

from mobayes.core.errors import InputError
from mobayes.formats.chains import (
    cobaya,
    cosmomc,
    cosmosis,
    emcee,
    getdist,
    hdf5,
    montepython,
    multinest,
    nautilus,
    polychord,
)
from mobayes.formats.chains.layout import Layout
from mobayes.formats.chains.locate import HDF5, ChainFiles
from mobayes.formats.chains.names import is_known
from mobayes.formats.chains.rows import TextTable, check_size, open_text
from mobayes.formats.chains.samples import ChainSamples
from mobayes.formats.chains.table import ArrayTable, ChainTable, numbered

MAX_FILES = 10_000
_NOT_READ = (".npy", ".npz", ".pkl", ".pickle", ".py_mcsamples", ".fits", ".nc", ".parquet", ".xlsx")


def open_chain(files: ChainFiles) -> ChainSamples:
    first = files.samples[0]
    if first.suffix.lower() in HDF5:
        return _open_hdf5(files.root.name, first)
    if first.suffix.lower() in _NOT_READ:
        raise InputError(
            f"{first} is in a binary format that is not read. Save the samples as CSV, with their weights; or, from "
            "desilike, with write_getdist."
        )
    if len(files.samples) > MAX_FILES:
        raise InputError(f"The chain '{files.root.name}' has more than the limit of {MAX_FILES:,} files. Join some.")
    texts = [table for table in map(open_text, files.samples) if table.width]
    if not texts:
        raise InputError(f"The chain '{files.root.name}' has too few samples: its files have no rows of numbers.")
    check_size(texts, f"The chain '{files.root.name}'")
    if cosmosis.wrote(texts[0]):
        for table in texts:
            table.names = table.header
        return ChainSamples(files.root.name, cosmosis.describe(texts), list(texts))
    layout = _settings(files)
    tables: list[ChainTable] = []
    for table in texts:
        header = table.header
        bare = not any(map(is_known, header))
        if bare and polychord.wrote(files, table):
            tables.append(polychord.describe(layout, files, table))
        elif bare and multinest.wrote(files):
            tables.append(multinest.describe(layout, files, table))
        else:
            table.names = _names(table, header, layout)
            tables.append(table)
    return ChainSamples(files.root.name, layout, tables)


def _open_hdf5(name: str, path: Path) -> ChainSamples:
    with hdf5.opened(path) as file:
        if nautilus.wrote(file):
            layout, columns = nautilus.read(file)
        elif emcee.runs(file):
            layout, columns = emcee.read(file)
        else:
            layout, columns = Layout("HDF5"), hdf5.plain_arrays(file)
    return ChainSamples(name, layout, [ArrayTable(path, columns)])


def _settings(files: ChainFiles) -> Layout:
    """What the files beside the samples say."""
    if files.log_param:
        return montepython.describe(files, files.log_param)
    layout = Layout("GetDist" if files.beside(".paramnames") else "text")
    resaved_temperature = getdist.add_properties(layout, files)
    if files.beside(".updated.yaml", ".input.yaml"):
        cobaya.add_settings(layout, files, resaved_temperature)
        if names := files.beside(".paramnames"):  # as saved again by GetDist
            layout.read_paramnames(names)
    else:
        getdist.add_names(layout, files)
        cosmomc.add_settings(layout, files, resaved_temperature)
    return layout


def _names(table: TextTable, header: list[str], layout: Layout) -> list[str]:
    if "weight" in header or not layout.names:
        return header or numbered(table.width)
    if len(layout.names) != table.width:
        raise InputError(
            f"{table.path} has {table.width} columns, but {' and '.join(path.name for path in layout.files)} "
            f"describe {len(layout.names)}: the weight, the likelihood and {len(layout.names) - 2} parameters."
        )
    return layout.names
