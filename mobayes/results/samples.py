"""Weighted samples of the masses, and their files in GetDist's layout, which anesthetic reads too."""

import os
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mobayes.core.errors import InputError
from mobayes.core.files import PathLike, replacing, write_text
from mobayes.core.protection import check_writable

FORMAT_VERSION = 1
_MARK = "mobayes_format_version"
_SUFFIXES = (".txt", ".paramnames", ".ranges", ".properties.ini")
LABELS = {
    "lightest": r"m_\mathrm{lightest}",
    "sum": r"\Sigma m_\nu",
    "m_beta": r"m_\beta",
    "m_betabeta": r"m_{\beta\beta}",
    "m1": "m_1",
    "m2": "m_2",
    "m3": "m_3",
    "dm21": r"\Delta m^2_{21}",
    "dm31": r"\Delta m^2_{31}",
    "majorana": r"\mathrm{Majorana}",
}
_HALF_LIFE = "half_life_"


def half_life_column(isotope: str) -> str:
    return _HALF_LIFE + isotope


def _label(name: str) -> str:
    if name.startswith(_HALF_LIFE):
        return rf"T_{{1/2}}(\mathrm{{{name.removeprefix(_HALF_LIFE)}}})"
    return LABELS[name]


@dataclass(frozen=True, eq=False, repr=False)
class Samples:
    """Weighted samples. ``samples[name]`` is a column, in eV, eV² or years."""

    columns: dict[str, NDArray[np.float64]]
    weights: NDArray[np.float64]  # they sum to 1
    log_l: NDArray[np.float64]

    @classmethod
    def mixed(cls, parts: Sequence[tuple["Samples", float]]) -> "Samples":
        """The union of sets of samples, each with its share of the weight."""
        columns = {name: np.concatenate([each[name] for each, _ in parts]) for name in parts[0][0].columns}
        weights = np.concatenate([share * each.weights for each, share in parts])
        return cls(columns, weights, np.concatenate([each.log_l for each, _ in parts]))

    def __getitem__(self, name: str) -> NDArray[np.float64]:
        return self.columns[name]

    def quantile(self, name: str, share: ArrayLike) -> Any:
        """The value of the column ``name`` below which that ``share`` of the weight lies, or a list for several."""
        return np.quantile(self[name], np.asarray(share), weights=self.weights, method="inverted_cdf").tolist()

    def binned(self, name: str, bins: int = 8000) -> "Samples":
        """One positive column alone, with a sample for each narrow bin in its logarithm: enough to draw it."""
        logs = np.log(self[name])
        place = np.digitize(logs, np.linspace(logs.min(), logs.max(), bins))
        weights, moments = (
            np.bincount(place, each).astype(float) for each in (self.weights, self.weights * self[name])
        )
        filled = weights > 1e-300
        return Samples({name: moments[filled] / weights[filled]}, weights[filled], np.zeros(filled.sum()))

    def save(self, root: PathLike) -> None:
        """The rows are shuffled, so that a reader who drops a burn-in loses nothing but precision."""
        _checked_set(root)
        properties = {"burn_removed": "T", "sampler": "uncorrelated", _MARK: FORMAT_VERSION}
        write_text(f"{root}.properties.ini", "".join(f"{key} = {value}\n" for key, value in properties.items()))
        rows = np.column_stack([self.weights / self.weights.max(), -self.log_l, *self.columns.values()])
        with replacing(f"{root}.txt") as scratch:
            np.savetxt(scratch, np.random.default_rng(0).permutation(rows[rows[:, 0] > 1e-30]), fmt="%.9g")
        write_text(f"{root}.paramnames", "".join(f"{name} {_label(name)}\n" for name in self.columns))
        write_text(f"{root}.ranges", "".join(f"{name} 0 N\n" for name in self.columns if name != "dm31"))


def posterior_roots(root: PathLike) -> dict[str, str]:
    """Where the combined samples go, and where each ordering's."""
    if not os.path.basename(root):
        raise InputError(f"The root {root} names a folder. Add the start of a file name, as in {root}masses.")
    return {"combined": f"{root}", "NO": f"{root}_NO", "IO": f"{root}_IO"}


def checked_files(root: PathLike, inputs: Collection[str] = ()) -> list[str]:
    """Every file of a posterior saved under ``root``, if all may be written. ``inputs`` are hashes of files to keep."""
    return [path for each in posterior_roots(root).values() for path in _checked_set(each, inputs)]


def _checked_set(root: PathLike, inputs: Collection[str] = ()) -> list[str]:
    """The files of one set of samples, unless they are protected or ``root`` holds someone else's chain."""
    paths = [f"{root}{suffix}" for suffix in _SUFFIXES]
    for path in paths:
        check_writable(path, inputs)
    properties = Path(f"{root}.properties.ini")
    # Not through read_text, which would make an input of the file that is to be replaced.
    if not (properties.is_file() and _MARK.encode() in properties.read_bytes()):
        for path in (*paths, f"{root}.1.txt", f"{root}_1.txt"):
            if Path(path).exists():
                raise InputError(f"{path} is not from mobayes, and is in the way. Choose another root.")
    return paths
