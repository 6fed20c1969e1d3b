"""A χ² map in one to four oscillation parameters."""

from pathlib import Path

from mobayes.core.errors import InputError, match_name, within
from mobayes.core.files import hashes
from mobayes.likelihoods.term import Term
from mobayes.study.sources.base import Source
from mobayes.study.sources.oscillation import checked_probe

_ZERO = 0.1  # in χ²: a map that is counted from its own best fit comes this close


class OscMapSource(Source, frozen=True, kw_only=True):
    """``path`` is one file, or the file of NO and the file of IO.

    The difference between the two minima is the Δχ² between the orderings. Only where both are zero may, and must,
    ``delta_chi2`` state it. With ``probe = "reactor"``, the map of one ordering serves the other at the same |dmee|.
    """

    type = "osc-map"
    path_fields = ("path",)

    path: str | tuple[str, ...]
    columns: str | tuple[str, ...] | None = None
    convention: str | None = None
    probe: str | None = None
    delta_chi2: float | None = None

    def load(self, name: str) -> Term:
        from mobayes.experiments.maps import Chi2Map
        from mobayes.experiments.parameter_grid import LARGE, axis_of
        from mobayes.formats.osc_map import read_map_files
        from mobayes.formats.oscillation_columns import NAMED_SPLITTINGS
        from mobayes.globalfit.term.oscillation import OscillationData

        convention = None if self.convention is None else match_name(self.convention, NAMED_SPLITTINGS, "convention")
        found, probe = read_map_files(self.files(), self.columns, convention), checked_probe(self.probe)
        files = " and ".join(Path(path).name for path in self.files())
        (ordering, first), *others = found.grids.items()
        has_splitting = LARGE in map(axis_of, first.parameters)
        parameters = dict.fromkeys(name for grid in found.grids.values() for name in grid.parameters)
        remark = f"a map in {', '.join(parameters)}, taken as flat in the parameters over which it was profiled."
        if not others and has_splitting and probe != "reactor":
            raise InputError(
                f"{files} holds {ordering} alone, and its large splitting means something else under the other. "
                'Give both files, or the splittings of IO with their negative sign. For a reactor, `probe = "reactor"` '
                "reads the other ordering at the same |dmee|."
            )
        if not others:
            remark += f" That of {ordering} serves both orderings{', at the same |dmee|' if has_splitting else ''}."
        if holes := sum(grid.holes for grid in found.grids.values()):
            remark += f" Its {holes:,} missing or failed points are interpolated."
        stated = self._stated_delta_chi2([float(grid.chi2.min()) for grid in found.grids.values()])
        maps = [Chi2Map(files, found.grids, stated)]
        if found.solar is not None:
            maps.append(Chi2Map(files, found.solar, delta_chi2=0.0))  # the first holds the fit's Δχ² already
            remark += " NuFIT's block in dm21 is read too."
        return OscillationData.of(
            maps,
            name=name or self.default_name(),
            files=hashes(*self.files()),
            delta_chi2=maps[0].delta_chi2 if others or stated is not None else None,
            probe=probe,
            remarks=(remark,),
        )

    def default_name(self) -> str:
        return f"osc-map({Path(self.files()[0]).name})"

    def _stated_delta_chi2(self, minima: list[float]) -> float | None:
        are_both_zero = len(minima) == 2 and max(map(abs, minima)) <= _ZERO
        if self.delta_chi2 is None and are_both_zero:
            raise InputError(
                "Both orderings have their minimum at χ² = 0, so each may be counted from its own best fit. State the "
                "measurement's own χ²(IO) − χ²(NO) as `delta_chi2`, even if it is 0."
            )
        if self.delta_chi2 is not None and len(minima) == 2 and not are_both_zero:
            raise InputError(
                f"The map already holds Δχ² = {minima[1] - minima[0]:.3g} between the orderings, so another would "
                "count twice. Drop `delta_chi2`."
            )
        return None if self.delta_chi2 is None else within(self.delta_chi2, "Δχ²", -1e6, 1e6)
