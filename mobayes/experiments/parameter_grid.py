"""A product grid in the six parameters, on which each quantity is an array over only the axes that it depends on."""

from dataclasses import dataclass

import numpy as np

from mobayes.experiments.parameters import PARAMETERS, OscillationPoints
from mobayes.physics.masses import Array, Ordering

LARGE = "large"  # the size of dm31 or of dm32
AXES = (LARGE, "dm21", "s12sq", "s13sq", "s23sq", "delta")
LARGE_SPLITTINGS = ("dm31", "dm32", "dmee")


def axis_of(parameter: str) -> str:
    """The axis along which a parameter is measured."""
    if parameter in LARGE_SPLITTINGS:
        return LARGE
    return {"theta12": "s12sq", "theta13": "s13sq"}.get(parameter, parameter)


@dataclass(frozen=True, eq=False)
class ParameterGrid:
    """``grid["dm31"]`` and the like have six dimensions, in the order of ``AXES``, and broadcast against each other.

    Attributes:
        large_splitting: ``"dm31"`` or ``"dm32"``: whose size the first axis is.
        nodes: Along each of ``AXES``. A parameter that is fixed has one.
    """

    ordering: Ordering
    large_splitting: str
    nodes: dict[str, Array]

    def __getitem__(self, name: str) -> Array:
        if name in AXES:
            return self.nodes[name].reshape([-1 if axis == name else 1 for axis in AXES])
        if name == self.large_splitting:
            return self[LARGE] if self.ordering == "NO" else -self[LARGE]
        if name == "dm31":
            return self["dm32"] + self["dm21"]
        if name == "dm32":
            return self["dm31"] - self["dm21"]
        if name == "dmee":
            return self["dm31"] - self["s12sq"] * self["dm21"]
        return np.arcsin(np.sqrt(self[axis_of(name)]))

    def with_nodes(self, **nodes: Array) -> "ParameterGrid":
        return ParameterGrid(self.ordering, self.large_splitting, self.nodes | nodes)

    def points(self, names: list[str]) -> tuple[OscillationPoints, tuple[int, ...]]:
        """The nodes that differ in those quantities, as a flat list, and the shape that they have on the grid."""
        shape = np.broadcast_shapes((1,) * len(AXES), *(self[name].shape for name in names))
        idle = {axis: self.nodes[axis][:1] for axis, size in zip(AXES, shape, strict=True) if size == 1}
        grid = self.with_nodes(**idle)
        columns = [np.abs(grid[name]) if name == "dm32" else grid[name] for name in PARAMETERS]
        values = np.column_stack([np.broadcast_to(column, shape).ravel() for column in columns])
        return OscillationPoints(self.ordering, values, PARAMETERS, np.zeros(len(values), dtype=int)), shape
