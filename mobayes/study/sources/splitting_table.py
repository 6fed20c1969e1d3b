"""A table of Δχ² in one splitting, for each ordering."""

from pathlib import Path
from typing import Any, Literal, Self

from msgspec import structs

from mobayes.core.errors import InputError, match_name
from mobayes.core.files import hashes
from mobayes.likelihoods.oscillation import CONVENTIONS
from mobayes.likelihoods.splitting_curves import SplittingCurves
from mobayes.likelihoods.splitting_table import SplittingTable, TabulatedCurve
from mobayes.likelihoods.term import Term
from mobayes.study.sources.base import Source
from mobayes.study.sources.oscillation import (
    Share,
    checked_angles,
    checked_probe,
    convention_shifts,
    stated_delta_chi2,
    with_one_preference,
)

_SAME_MINIMUM = 0.1  # in χ²: two curves that are each counted from their own best row end up this close


class SplittingTableSource(Source, frozen=True, kw_only=True):
    """Δχ² over one splitting. ``path`` is one file for both orderings, or the file of NO and the file of IO.

    The difference between the two minima is the Δχ² between the orderings. Only where there is none may, and must,
    ``delta_chi2`` or ``bayes_factor`` state it. ``measures`` is by default the large splitting, and for NuFIT's files
    both.
    """

    type = "splitting-table"
    path_fields = ("path",)

    path: str | tuple[str, ...]
    measures: Literal["splitting", "dm21", "both"] | None = None
    columns: str | tuple[str, ...] | None = None
    convention: str | None = None
    probe: str | None = None
    delta_chi2: float | None = None
    bayes_factor: float | None = None
    s12sq: Share | None = None
    s13sq: Share | None = None

    def load(self, name: str) -> Term:
        from mobayes.formats.splitting_tables import read_splitting_files

        convention = None if self.convention is None else match_name(self.convention, CONVENTIONS, "convention")
        found = read_splitting_files(self.files(), self._measured(), convention, self.columns)
        small, large = (found.curves.get(each, (None, None)) for each in ("dm21", "splitting"))
        shifts = convention_shifts(found.convention) if "splitting" in found.curves else (0.0, 0.0)
        normal, inverted = (
            SplittingCurves(small[0], large[0], shifts[0]),
            SplittingCurves(small[1], large[1], shifts[1]),
        )
        stated = stated_delta_chi2(self.delta_chi2, self.bayes_factor, normal, inverted)
        s12sq, s13sq = checked_angles(self.s12sq, self.s13sq)
        return SplittingTable(
            source="www.nu-fit.org" if found.is_nufit else "",
            name=name or self.default_name(),
            description=found.description,
            files=hashes(*self.files()),
            # Every projection of a fit holds the same Δχ², so one of them gives it.
            delta_chi2=self._delta_chi2(*(found.curves.get("splitting") or found.curves["dm21"]), stated),
            probe=checked_probe(self.probe),
            has_one_splitting_for_both=len({curve.best for curve in found.curves.get("splitting", ())}) == 1,
            NO=normal,
            IO=inverted,
            given_angles=tuple(
                (own12 if s12sq is None else s12sq, own13 if s13sq is None else s13sq)
                for own12, own13 in found.angles or [(None, None)] * 2
            ),
        )

    def default_name(self) -> str:
        return f"splitting-table({Path(self.files()[0]).name})"

    def merged(self, changes: dict[str, Any]) -> dict[str, Any]:
        return super().merged(with_one_preference(changes))

    def with_field(self, path: str, value: float) -> Self:
        cleared = structs.replace(self, **with_one_preference({path: None})) if path in self.numeric_fields() else self
        return Source.with_field(cleared, path, value)

    def _measured(self) -> tuple[str, ...]:
        if self.measures is None:
            return ()
        measures = match_name(self.measures, ("splitting", "dm21", "both"), "value of `measures`")
        return ("dm21", "splitting") if measures == "both" else (measures,)

    def _delta_chi2(self, normal: TabulatedCurve, inverted: TabulatedCurve, stated: float | None) -> float | None:
        in_table = inverted.lowest - normal.lowest
        if min(abs(in_table), abs(inverted.least_row - normal.least_row)) > _SAME_MINIMUM:
            if stated is not None:
                raise InputError(
                    f"The table already holds Δχ² = {in_table:.4g} between the orderings, "
                    "so another would count twice. "
                    "Drop `delta_chi2` or `bayes_factor`."
                )
            return in_table
        if stated is None and self.measures != "dm21":
            raise InputError(
                f"The two orderings have nearly the same minimum (they differ by {in_table:z.3f}), "
                "so each may be counted "
                "from its own best fit. State the measurement's own χ²(IO) − χ²(NO) as `delta_chi2`, even if it is 0."
            )
        return stated
