"""The tables of a NuFIT release."""

from dataclasses import replace

from mobayes.likelihoods.term import Term
from mobayes.study.sources.base import Source


class OscTableSource(Source, frozen=True, kw_only=True):
    """Δχ² over both splittings. ``paths`` are the file of NO and the file of IO."""

    type = "osc-table"
    path_fields = ("paths",)

    paths: tuple[str, str]

    def load(self, name: str) -> Term:
        from mobayes.formats.nufit import read_osc_table

        table = read_osc_table(*self.paths)
        return replace(table, name=name or table.name)

    def default_name(self) -> str:
        return ""
