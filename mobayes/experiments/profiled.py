"""The χ² of data with nuisance parameters, as a map in the parameters that they measure."""

from collections.abc import Mapping
from copy import copy
from functools import cached_property
from typing import Any

import numpy as np

from mobayes.experiments.dataset import PULLS, Dataset
from mobayes.experiments.maps import Chi2Map
from mobayes.formats.map_grid import MapGrid
from mobayes.physics.masses import ORDERINGS, Ordering, Range


class ProfiledMap(Chi2Map):
    """Its grids hold the absolute χ², minimised over everything else.

    Args:
        name: For messages.
        grids: Of NO and IO.
        limits: For each of their parameters, the range of its flat prior.
        occam: By how much ln B would rise if the nuisance parameters were integrated and not minimised over.
        held: In words, the oscillation parameters that it depends on and has no axis for, with their values.
        original: The data set that it was computed from, unless mobayes ships only the map.
    """

    def __init__(
        self,
        name: str,
        grids: Mapping[Ordering, MapGrid],
        limits: Mapping[str, Range],
        occam: float,
        held: str,
        original: Dataset | None = None,
    ) -> None:
        super().__init__(name, grids)
        self.limits, self.occam, self.held, self.original = dict(limits), occam, held, original
        self.lowest_chi2 = min(surface.lowest for surface in self._surfaces.values())  # which ``chi2`` is counted from

    def support(self, ordering: Ordering) -> dict[str, Range]:
        wide = super().support(ordering)
        return {
            name: (max(low, self.limits[name][0]), min(high, self.limits[name][1]))
            for name, (low, high) in wide.items()
        }

    def remarks(self) -> list[str]:
        remarks = []
        if self.held:
            remarks.append(f"it does not measure {self.held}.")
        for parameter, (low, high) in self.limits.items():
            if parameter != "delta" and self._is_open(parameter):
                remarks.append(f"alone, it allows {parameter} at an end of its flat prior, from {low:g} to {high:g}.")
        return remarks

    def _is_open(self, parameter: str) -> bool:
        """Whether the data allow that parameter at an end of its prior, within 3σ."""
        for grid in self._grids.values():
            axis = grid.parameters.index(parameter)
            for end in (0, -1):
                is_at_limit = np.isclose(grid.nodes[axis][end], self.limits[parameter][end], rtol=1e-6, atol=0)
                if is_at_limit and grid.chi2.take(end, axis).min() < self.lowest_chi2 + 9:
                    return True
        return False

    @cached_property
    def variants(self) -> dict[str, Dataset]:  # type: ignore[override]
        integrated = copy(self)
        integrated._offsets = self._offsets | {"NO": self._offsets["NO"] - 2 * self.occam}
        return super().variants | {PULLS: integrated}

    def to_series(self) -> dict[str, Any]:
        return {"maps": [packed(self._grids)], "limits": self.limits, "occam": round(self.occam, 4), "held": self.held}


def packed(grids: Mapping[Ordering, MapGrid]) -> dict[str, Any]:
    """Both orderings' grids for JSON, with χ² to three decimals."""
    tables: dict[str, Any] = {}
    for ordering, grid in grids.items():
        nodes = {
            name: [float(f"{x:.9g}") for x in axis] for name, axis in zip(grid.parameters, grid.nodes, strict=True)
        }
        tables[ordering] = {"nodes": nodes, "chi2": grid.chi2.round(3).tolist()}
        if grid.rougher_chi2 is not grid.chi2:
            tables[ordering]["rougher_chi2"] = grid.rougher_chi2.round(3).tolist()
    return tables


def maps_of_series(name: str, series: dict[str, Any]) -> list[Chi2Map]:
    """Those whose :func:`packed` grids it lists."""
    maps: list[Chi2Map] = []
    for tables in series["maps"]:
        grids = {}
        for ordering in ORDERINGS:
            nodes, chi2 = tables[ordering]["nodes"], np.array(tables[ordering]["chi2"])
            rougher = np.array(tables[ordering].get("rougher_chi2", chi2))
            grids[ordering] = MapGrid(tuple(nodes), tuple(map(np.array, nodes.values())), chi2, rougher, holes=0)
        if "limits" in series:
            maps.append(ProfiledMap(name, grids, series["limits"], series["occam"], series["held"]))
        else:
            maps.append(Chi2Map(name, grids))
    return maps
