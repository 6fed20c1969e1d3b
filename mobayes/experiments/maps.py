"""A published χ² map as a data set."""

from collections.abc import Mapping
from copy import copy
from functools import cached_property
from typing import Self

import numpy as np

from mobayes.experiments.chi2_surface import Chi2Surface
from mobayes.experiments.dataset import EDGES, INTERPOLATION, Dataset
from mobayes.experiments.parameter_grid import LARGE_SPLITTINGS, ParameterGrid, axis_of
from mobayes.experiments.parameters import OscillationPoints
from mobayes.formats.map_grid import MapGrid
from mobayes.likelihoods.curves.curve import digest
from mobayes.physics.masses import ORDERINGS, Array, Ordering, Range


class Chi2Map(Dataset):
    """χ² interpolated from a grid in one to four parameters. It is flat in the others, over which it was profiled.

    Args:
        name: For messages.
        grids: Of NO and IO. If there is only one, the other ordering reads it at the same |dmee|.
        delta_chi2: χ²(IO) − χ²(NO) at the two minima. By default it is what the grids hold.
    """

    def __init__(self, name: str, grids: Mapping[Ordering, MapGrid], delta_chi2: float | None = None) -> None:
        self.name, self._grids = name, dict(grids)
        self._read_from = {each: each if each in grids else next(iter(grids)) for each in ORDERINGS}
        self._surfaces = {each: Chi2Surface(grid.parameters, grid.nodes, grid.chi2) for each, grid in grids.items()}
        lowest = {each: self._surfaces[self._read_from[each]].lowest for each in ORDERINGS}
        self.delta_chi2 = lowest["IO"] - lowest["NO"] if delta_chi2 is None else delta_chi2
        self._offsets = {
            "NO": max(-self.delta_chi2, 0) - lowest["NO"],
            "IO": max(self.delta_chi2, 0) - lowest["IO"],
        }
        self.parameters = tuple(dict.fromkeys(name for grid in grids.values() for name in grid.parameters))
        if len(grids) == 1 and set(self.parameters) & set(LARGE_SPLITTINGS):
            self.parameters += ("dmee",)

    def chi2(self, points: OscillationPoints) -> Array:
        return self.chi2_on_grid(points)

    def chi2_on_grid(self, grid: ParameterGrid | OscillationPoints) -> Array:
        surface = self._surfaces[self._read_from[grid.ordering]]
        return surface([self._coordinate(grid, name) for name in surface.parameters]) + self._offsets[grid.ordering]

    def support(self, ordering: Ordering) -> dict[str, Range]:
        return self._surfaces[self._read_from[ordering]].support()

    def spacing(self, ordering: Ordering) -> dict[str, float]:
        grid = self._grids[self._read_from[ordering]]
        pairs = zip(grid.parameters, grid.nodes, strict=True)
        return {axis_of(name): float(np.median(np.diff(nodes))) for name, nodes in pairs}

    @cached_property
    def variants(self) -> dict[str, Dataset]:  # type: ignore[override]
        """A quintic spline through the rougher values; and the map with nothing beyond its edges."""
        quintic = {
            each: Chi2Surface(grid.parameters, grid.nodes, grid.rougher_chi2, degree=5)
            for each, grid in self._grids.items()
        }
        cut = {each: surface.cut() for each, surface in self._surfaces.items()}
        return {INTERPOLATION: self._with_surfaces(quintic), EDGES: self._with_surfaces(cut)}

    def remarks(self) -> list[str]:
        """What a result should say of it."""
        return []

    def digest(self) -> str:
        names = repr([(each, grid.parameters) for each, grid in self._grids.items()]).encode()
        arrays = [array for grid in self._grids.values() for array in (*grid.nodes, grid.chi2)]
        return digest(list(names), round(self.delta_chi2, 6), *arrays)

    def _with_surfaces(self, surfaces: dict[Ordering, Chi2Surface]) -> Self:
        varied = copy(self)
        varied._surfaces = surfaces
        return varied

    def _coordinate(self, at: ParameterGrid | OscillationPoints, name: str) -> Array:
        if name not in LARGE_SPLITTINGS:
            return at[name]
        if self._read_from[at.ordering] == at.ordering or name == "dmee":
            return np.abs(at[name])
        # In the map's own ordering dmee has the other sign, and dm31 = dmee + s12² dm21 = dm32 + dm21.
        dm31 = -at["dmee"] + at["s12sq"] * at["dm21"]
        return np.abs(dm31 if name == "dm31" else dm31 - at["dm21"])
