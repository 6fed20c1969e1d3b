"""A tabulated likelihood of Σ."""

from dataclasses import replace
from typing import ClassVar

from mobayes.likelihoods.term import Term
from mobayes.study.sources.base import Source


class SumTableSource(Source, frozen=True, kw_only=True):
    """Σ against ``chi2``, ``nll`` or a ``density``. The fields are the arguments of :func:`mobayes.read_sum_table`."""

    type = "sum-table"
    path_fields = ("path",)
    options: ClassVar[dict[str, str]] = {"table_kind": "kind", "sum_scale": "scale", "table_columns": "columns"}

    path: str
    kind: str
    scale: float | None = None
    columns: str | tuple[str, ...] | None = None

    def load(self, name: str) -> Term:
        from mobayes.formats.sum_table import read_sum_table

        table = read_sum_table(self.path, self.kind, self.scale, self.columns)
        return replace(table, name=name or table.name)

    def default_name(self) -> str:
        return ""
