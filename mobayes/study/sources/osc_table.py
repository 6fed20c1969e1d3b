"""The tables of a NuFIT release."""

from dataclasses import replace
from typing import ClassVar

from mobayes.likelihoods.term import Term
from mobayes.study.sources.base import Source


class OscTableSource(Source, frozen=True, kw_only=True):
    """Δχ² over both splittings. ``paths`` are the file of NO and the file of IO.

    ``convention`` says what their large splitting is, and overrules their headers.
    """

    type = "osc-table"
    path_fields = ("paths",)
    options: ClassVar[dict[str, str]] = {"osc_convention": "convention"}

    paths: tuple[str, str]
    convention: str | None = None

    def load(self, name: str) -> Term:
        from mobayes.formats.nufit import read_osc_table

        table = read_osc_table(*self.paths, self.convention)
        return replace(table, name=name or table.name)

    def default_name(self) -> str:
        return ""
