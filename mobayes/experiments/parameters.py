"""The six oscillation parameters, and the points at which a data set is asked for its χ²."""

import math
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from mobayes.physics.masses import Array, Ordering

Indices: TypeAlias = NDArray[np.intp]
Mask: TypeAlias = NDArray[np.bool_]
T = TypeVar("T")


class ByParameter(NamedTuple, Generic[T]):
    """One thing for each of the six. A point holds their values in this order, and then any nuisance parameters."""

    dm32: T  # its size, in eV²
    delta: T  # δCP in radians
    s23sq: T
    theta12: T  # radians
    theta13: T
    dm21: T  # eV²


PARAMETERS = ByParameter._fields
DM32, DELTA, S23SQ, THETA12, THETA13, DM21 = range(6)  # the column of each in a point
BEAM_ANGLES = [DELTA, S23SQ]  # which the survival of νe does not depend on
FROM_OTHER_DATA = ("theta12", "theta13", "dm21")  # a beam's priors on these stand for reactor and solar experiments
SYMBOLS = ByParameter(dm32="|dm32|", delta="δCP", s23sq="s23²", theta12="θ12", theta13="θ13", dm21="dm21")

_EDGE = 1e-3  # keeps the steps of a numerical derivative inside the physical range
PHYSICAL_RANGES = ByParameter(
    dm32=(2e-4, 0.02),
    delta=(-math.inf, math.inf),
    s23sq=(_EDGE, 1 - _EDGE),
    theta12=(0.0, math.pi / 2),
    theta13=(0.0, math.pi / 2),
    dm21=(0.0, 1.9e-4),
)

# Each quantity that a data set may read, and the parameters that it is made of. It measures the first of them.
MADE_OF = {name: (name,) for name in PARAMETERS} | {
    "s12sq": ("theta12",),
    "s13sq": ("theta13",),
    "dm31": ("dm32", "dm21"),
    "dmee": ("dm32", "dm21", "theta12"),
}


@dataclass(frozen=True, eq=False)
class OscillationPoints:
    """Values of the parameters under one ordering. Each attribute is an array, with an entry for each point.

    The large splittings are in eV², and negative for IO. ``points["name"]`` is a nuisance parameter, or any other.
    """

    ordering: Ordering
    values: Array  # [point, parameter]
    names: tuple[str, ...]  # of the columns of ``values``
    toy: Indices  # [point]: which toy each is for, if a data set holds several

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, name: str) -> Array:
        return getattr(self, name) if name in MADE_OF else self.values[:, self.names.index(name)]

    @property
    def dm21(self) -> Array:
        return self.values[:, DM21]

    @property
    def dm32(self) -> Array:
        return self.values[:, DM32] if self.ordering == "NO" else -self.values[:, DM32]

    @property
    def dm31(self) -> Array:
        return self.dm32 + self.dm21

    @property
    def dmee(self) -> Array:
        """The splitting that a reactor at a kilometre measures, dm32 + c12² dm21."""
        return self.dm31 - self.s12sq * self.dm21

    @property
    def delta(self) -> Array:
        return self.values[:, DELTA]

    @property
    def theta12(self) -> Array:
        return self.values[:, THETA12]

    @property
    def theta13(self) -> Array:
        return self.values[:, THETA13]

    @property
    def s12sq(self) -> Array:
        return np.sin(self.theta12) ** 2

    @property
    def s13sq(self) -> Array:
        return np.sin(self.theta13) ** 2

    @property
    def s23sq(self) -> Array:
        return self.values[:, S23SQ]
