"""The points of a nested-sampling run, in PolyChord's file layout, which anesthetic reads."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mobayes.core.errors import InputError
from mobayes.core.files import replacing, write_text


@dataclass(frozen=True, eq=False, repr=False)
class NestedRun:
    """A row for each point: the parameters in ``labels``, then ln L, then the ln L above which it was drawn."""

    labels: dict[str, str]  # name: TeX
    rows: NDArray[np.float64]

    def to_anesthetic(self) -> Any:
        from anesthetic import NestedSamples

        labels = {name: f"${label}$" for name, label in self.labels.items()}
        points, log_l, log_l_birth = self.rows[:, :-2], self.rows[:, -2], self.rows[:, -1]
        return NestedSamples(points, columns=list(labels), labels=labels, logL=log_l, logL_birth=log_l_birth)

    def save(self, root: Path) -> None:
        write_text(f"{root}.paramnames", "".join(f"{name} {label}\n" for name, label in self.labels.items()))
        with replacing(points_file(root)) as scratch:
            np.savetxt(scratch, self.rows, fmt="%.17g")


@dataclass(frozen=True)
class StoredNestedRun:
    """A saved run, read only when it is asked for."""

    root: Path

    def to_anesthetic(self) -> Any:
        from anesthetic.read.polychord import read_polychord

        try:
            return read_polychord(str(self.root))
        except (OSError, ValueError) as error:
            raise InputError(f"Cannot read the chain {self.root}: {error}") from None


def points_file(root: Path) -> Path:
    return Path(f"{root}_dead-birth.txt")
