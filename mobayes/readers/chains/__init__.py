"""A cosmological chain as it lies on disk, turned into a likelihood of Σ. Nothing is written beside its files."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from mobayes.errors import InputError, within
from mobayes.files import PathLike, hashes
from mobayes.model.curve import checked_scale
from mobayes.model.masses import Array
from mobayes.model.sum_chain import SumChain, sum_samples
from mobayes.readers.chains import cobaya, cosmomc, montepython
from mobayes.readers.chains.columns import Choice, choose
from mobayes.readers.chains.layout import Layout
from mobayes.readers.chains.locate import ChainFiles, locate
from mobayes.readers.chains.rows import read_columns, read_head

BURN_IN = 0.3
_STUB = 0.02  # a file this much shorter than the longest is a trial run, or has barely started


def read_chain(
    source: PathLike, column: str | int | None = None, burn_in: float | None = None, scale: float | None = None
) -> SumChain:
    """Read a Cobaya, CosmoMC/GetDist or MontePython chain from its root, its folder or one of its files.

    ``column`` is a name, or a number counted from 1. ``burn_in`` is the share of each file's rows to drop. ``scale``
    turns the parameter into Σ in eV.
    """
    files = locate(source)
    layout = _describe(files)
    default = BURN_IN if layout.has_burn_in else 0.0
    share = default if burn_in is None else within(burn_in, "The burn-in, as a share of the rows,", 0, 0.95)
    choice, parts = _read(files, layout, column, checked_scale(scale))
    used = _distinct(parts)
    sums, weights = (np.concatenate([parts[p][i][int(share * len(parts[p][i])) :] for p in used]) for i in (0, 1))
    if layout.nested:  # or else the sorting would pass for autocorrelation
        sums, weights = np.random.default_rng(0).permutation([sums, weights], axis=1)
    term = sum_samples(choice.factor * sums, weights, f"sum-chain({files.root.name})")
    facts = {"sampler": layout.sampler, "column": choice.name, "scale": choice.factor, "burn_in": share}
    dropped = sum(len(parts[path][0]) for path in used) - len(sums)
    unused = [path.name for path in parts if path not in used]
    description = (
        f"{layout.sampler}, {len(used)} file{'s' * (len(used) > 1)}, column {choice.name}"
        + f" × {choice.factor:g}" * (choice.factor != 1)
        + ", whose prior is assumed to be flat" * (choice.name not in layout.parameters)
        + f"; left out {', '.join(unused)} as very short or repeated" * bool(unused)
        + f"; dropped the first {share:.0%} ({dropped:,} rows) as burn-in"
    )
    return replace(
        term,
        description=description,
        files=hashes(*used, *layout.files),
        facts=facts | {"dropped": dropped} | term.facts,
    )


def _describe(files: ChainFiles) -> Layout:
    if files.log_param:
        return montepython.describe(files.log_param)
    settings = files.beside(".updated.yaml", ".input.yaml")
    if settings is None:
        return cosmomc.describe(files)
    layout = cobaya.describe(settings)
    if names := files.beside(".paramnames"):  # as saved again by GetDist
        layout.read_paramnames(names)
    return layout


def _read(
    files: ChainFiles, layout: Layout, column: str | int | None, scale: float | None
) -> tuple[Choice, dict[Path, tuple[Array, Array]]]:
    """The mass and the weight in every row of every file that has rows."""
    choice, parts = None, {}
    for path in files.samples:
        header, width, skip = read_head(path)
        if not width:
            continue
        names = header if "weight" in header or not layout.names else layout.names
        own = choose(files.root.name, names, width, layout, column, scale)
        if choice is not None and own.name != choice.name:
            raise InputError(f"The files of the chain '{files.root.name}' do not have the same columns: see {path}.")
        choice = own
        values, weights = read_columns(path, (own.place, own.weight_place or 0), len(names) or width, skip)
        parts[path] = values, np.ones_like(values) if own.weight_place is None else weights
    if choice is None:
        raise InputError(f"The chain '{files.root.name}' has too few samples: its files have no rows of numbers.")
    return choice, parts


def _distinct(parts: dict[Path, tuple[Array, Array]]) -> list[Path]:
    """Without stubs, or files that another begins with: a packed copy, or the chain that a restart continues."""
    kept: list[Path] = []
    for path in sorted(parts, key=lambda each: -len(parts[each][0])):
        values = parts[path][0]
        stub = kept and len(values) < _STUB * len(parts[kept[0]][0])
        if not stub and not any(np.array_equal(values, parts[other][0][: len(values)]) for other in kept):
            kept.append(path)
    return [path for path in parts if path in kept]
