"""Fluxes and cross sections at the true energies, as [energy, 6] for νe, νμ, ντ, ν̄e, ν̄μ and ν̄τ."""

import re

import numpy as np

from mobayes.formats.aedl.source import Files, Place
from mobayes.formats.aedl.values import Block
from mobayes.physics.masses import Array

_FACTORS = ("@time", "@power", "@stored_muons", "@norm")
_OLD_FLUX_UNIT = 6.02204e-12 * 295**2 * 9.92033e6  # of a table in a block of the kind flux


def flux(block: Block, files: Files, energies: Array) -> Array:
    """The flux at 1 km."""
    if "@builtin" in block:
        raise block.error("@builtin", "is not supported. Give the spectrum as a table, with @flux_file.")
    block.allow_only(("@flux_file", *_FACTORS, "@parent_energy", "@gamma", "@end_point"))  # the last are for @builtin
    factor = np.prod([block.positive(key, 1.0, or_zero=True) for key in _FACTORS])
    unit = 1.0 if block.title.startswith("nuflux") else _OLD_FLUX_UNIT
    return factor * unit * _interpolated(_table(block, "@flux_file", files), energies)


def cross_section(block: Block, files: Files, energies: Array) -> Array:
    """Its table holds σ/E against log10 E."""
    block.allow_only(("@cross_file",))
    return energies[:, None] * _interpolated(_table(block, "@cross_file", files), np.log10(energies))


def _interpolated(table: Array, at: Array) -> Array:
    """Linear between the rows; zero on and below the first, and above the last."""
    inside = (at > table[0, 0]) & (at <= table[-1, 0])
    backwards = table[::-1]  # so that a point on a repeated energy takes the first of its rows
    return np.column_stack([inside * np.interp(-at, -backwards[:, 0], column) for column in backwards.T[1:]])


def _table(block: Block, key: str, files: Files) -> Array:
    name = block.text(key)
    path = files.path(name)
    rows, lines = [], []
    for line, text in enumerate(files.text(name, block.entries[key].place).split("\n"), 1):
        row = text.partition("#")[0]
        cells = row.replace(",", " ").split()
        if not cells:
            continue
        if "," in row and re.search(r"\d,\d", row) and re.search(r"\d[\s;]+[-\d]", row):
            raise Place(path, line).error("commas separate the columns of a table. Write decimals with a point.")
        try:
            energy, nue, numu, nutau, nuebar, numubar, nutaubar = map(float, cells[:7])
        except ValueError:
            raise Place(path, line).error(f"a row of a {key} must start with seven numbers.") from None
        rows.append((energy, nue, numu, nutau, nuebar, numubar, nutaubar))
        lines.append(line)
    if len(rows) < 2:
        raise block.error(key, f"names {path}, which has fewer than two rows.")
    table = np.array(rows)
    for faulty, cause in (
        (~np.isfinite(table).all(axis=1), "a value is not a finite number."),
        (np.diff(table[:, 0], prepend=-np.inf) < 0, "the energy is below that of the row before."),
    ):
        if faulty.any():
            raise Place(path, lines[faulty.argmax()]).error(cause)
    return table
