"""Weighted samples of the masses."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mobayes.core.files import PathLike
from mobayes.results.getdist_files import Column, Weighting, write_sets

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
    floors: dict[str, float] = field(default_factory=dict)  # of some columns: their values with a massless state

    @classmethod
    def mixed(cls, parts: Sequence[tuple["Samples", float]]) -> "Samples":
        """The union of sets of samples, each with its share of the weight."""
        columns = {name: np.concatenate([each[name] for each, _ in parts]) for name in parts[0][0].columns}
        weights = np.concatenate([share * each.weights for each, share in parts])
        floors = {name: min(each.floors[name] for each, _ in parts) for name in parts[0][0].floors}
        return cls(columns, weights, np.concatenate([each.log_l for each, _ in parts]), floors)

    def __getitem__(self, name: str) -> NDArray[np.float64]:
        return self.columns[name]

    def quantile(self, name: str, share: ArrayLike) -> Any:
        """The value of the column ``name`` below which that ``share`` of the weight lies, or a list for several."""
        return np.quantile(self[name], np.asarray(share), weights=self.weights, method="inverted_cdf").tolist()

    def to_pandas(self) -> Any:
        """A ``pandas.DataFrame`` of the columns, after ``weight`` and ``log_l``."""
        import pandas

        return pandas.DataFrame({"weight": self.weights, "log_l": self.log_l, **self.columns})

    def save(self, root: PathLike) -> None:
        """Write GetDist's files, in which Σ and m_β start at their floors, so that GetDist quotes limits on them.

        GetDist does so only if no sample lies below the range. Those that the errors of the splittings put below a
        floor, by up to 1 meV, are therefore written at it. The rows are shuffled, so that a reader who drops a
        burn-in loses nothing but precision.
        """
        columns = [
            Column(name, _label(name), np.maximum(values, self.floors.get(name, -np.inf)))
            for name, values in self.columns.items()
        ]
        ranges = {name: (self.floors.get(name, 0.0), None) for name in self.columns if name != "dm31"}
        rows = np.random.default_rng(0).permutation(len(self.weights))
        write_sets(columns, rows, {str(root): Weighting(self.weights, -self.log_l, ranges)}, "uncorrelated")
