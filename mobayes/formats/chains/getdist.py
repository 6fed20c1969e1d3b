"""GetDist's files, which CosmoMC, desilike and others write too: ``.paramnames``, ``.ranges``, ``.properties.ini``."""

import re
from collections.abc import Mapping
from pathlib import Path

from mobayes.formats.chains.layout import Layout, check_temperature, holds_sum_prior, number
from mobayes.formats.chains.locate import ChainFiles
from mobayes.formats.chains.options import NESTED
from mobayes.results.getdist_files import MARK


def read_ini(layout: Layout, path: Path | None) -> dict[str, str]:
    """The ``key = value`` lines of a file, if there is one."""
    text = layout.read(path) if path else ""
    pairs = re.findall(r"^[ \t]*([^#=\s][^=\n]*?)[ \t]*=[ \t]*([^#\n]*)", text, re.MULTILINE)
    return {key: value.strip() for key, value in pairs}


def add_names(layout: Layout, files: ChainFiles) -> None:
    """The columns and their ranges. Neither file shows the shape of a prior."""
    if names := files.beside(".paramnames"):
        for name, label in layout.read_paramnames(names).items():
            check_label(layout, name, label)
    if ranges := files.beside(".ranges"):
        for name, *ends in re.findall(r"^[ \t]*(\S+)[ \t]+(\S+)[ \t]+(\S+)", layout.read(ranges), re.MULTILINE):
            set_range(layout, name, *map(number, ends))  # N stands for no limit


def check_label(layout: Layout, name: str, label: str) -> None:
    """Note a label that shows another unit, as MontePython's does for a parameter with a scale."""
    if re.search(r"10\^|meV", label):
        advice = "Give the factor from the column to Σ in eV with --sum-scale."
        layout.update(name, unknown_unit=f"has the label '{label}', so its column is not in eV. {advice}")


def set_range(layout: Layout, name: str, low: float | None, high: float | None) -> None:
    layout.update(name, low=low, high=high)
    if low is not None and low == high:
        layout.update(name, fixed=f"{low:g}")


def add_properties(layout: Layout, files: ChainFiles) -> bool:
    """What was done to the samples. Returns whether the file states their temperature."""
    path = files.beside(".properties.ini")
    return path is not None and apply_properties(layout, read_ini(layout, path), path)


def apply_properties(layout: Layout, properties: Mapping[str, object], path: Path) -> bool:
    """The same from the keys of such a file."""
    stated = {key.casefold(): str(value).casefold() for key, value in properties.items()}
    if MARK in stated:
        raise holds_sum_prior(path.name)
    check_temperature(stated.get("temperature"), path)
    if stated.get("sampler") == NESTED:  # "mcmc" is only GetDist's default, so it shows nothing
        layout.sampler = NESTED
    if stated.get("burn_removed", "").startswith("t") or stated.get("sampler") == "uncorrelated":
        layout.burn_in_removed = True
    return "temperature" in stated
