"""Several Bayes factors side by side."""

import copy
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from typing import Any, Generic, Self, SupportsIndex, TypeVar, overload

from mobayes.core.errors import match_name
from mobayes.core.formatting import Block, Printable, Tabular, error_note, fixed, latex, optional, readable
from mobayes.results import paper, paper_table
from mobayes.results.bayes_factor import BayesFactor
from mobayes.results.refusal import Refusal


class Table(Printable, list[BayesFactor]):
    """A list of :class:`BayesFactor` that prints as a table. A slice, a copy or a sum of two is a table too.

    ``refused`` has a :class:`Refusal` for each row that was asked for and is not there.
    """

    def __init__(self, results: Iterable[BayesFactor] = (), refused: Iterable[Refusal] = ()) -> None:
        super().__init__(results)
        self.refused = list(refused)

    def remarks(self) -> list[str]:
        """Each distinct note of the results."""
        return list(dict.fromkeys(note for result in self for note in result.notes))

    def refusals(self) -> list[str]:
        """A sentence for each refused analysis and reason, with the priors that it concerns."""
        priors: dict[tuple[str, str], list[str]] = {}
        for each in self.refused:
            priors.setdefault((each.label, each.reason), []).append(each.param)
        return [
            readable(f"No result for {label} under {'priors' if len(names) > 1 else 'prior'} {', '.join(names)}. {why}")
            for (label, why), names in priors.items()
        ]

    def select(self, param: str | None = None, data: str | None = None) -> "Table":
        """The results with that prior, those data, or both. Letter case does not matter.

        Args:
            param: A prior as the table prints it, such as ``"D mu_range=[0.001, 0.1]"``. A bare name that the table
                does not print stands for that prior with any range.
            data: The data as the table prints them, or else as they were asked for.
        """
        chosen = list(self)
        if param:
            chosen = self._named(chosen, param, "prior", ["prior_label", "param"])
        if data:
            chosen = self._named(chosen, data, "data set", ["label", "likelihood", "data"])
        return Table(chosen)

    def _named(self, results: list[BayesFactor], name: str, what: str, fields: Sequence[str]) -> list[BayesFactor]:
        """Those of ``results`` that have ``name`` in the first of ``fields`` in which any row of the table has it."""
        names = {field: [getattr(result, field) for result in self] for field in fields}
        known = [each for field in fields for each in names[field]]
        if name not in known:
            name = match_name(name, known, what)
        field = next(field for field in fields if name in names[field])
        return [result for result in results if getattr(result, field) == name]

    def rows(self) -> list[list[str]]:
        """The header and one rounded row for each result."""
        rows = [["Prior", "Data", "ln B", "B", "p(NO)", "Favoured", "σ (two-sided)", "KL(NO)", "KL(IO)"]]
        for result in self:
            cells = result.scale_cells(result.ln_b_error)
            rows.append(
                [
                    result.prior_label,
                    result.label,
                    cells["ln_b"],
                    cells["bayes_factor"],
                    cells["p_no"],
                    result.favoured,
                    cells["sigma"],
                    *(fixed(side.kl, side.kl_error, most=2) for side in (result.NO, result.IO)),
                ]
            )
        if any(result.prior_odds != 1 for result in self):
            rows[0].append("Prior odds NO:IO")
            for row, result in zip(rows[1:], self, strict=True):
                row.append(f"{result.prior_odds:g}:1")
        if any(result.NO.runs for result in self):
            rows[0] += ["Runs", "sd(ln B)", "Pull"]
            for row, result in zip(rows[1:], self, strict=True):
                runs = f"{result.NO.runs}+{result.IO.runs}" if result.NO.runs else "-"
                row += [runs, optional(result.ln_b_std), optional(result.pull, "+.1f")]
        return rows

    def blocks(self) -> list[Block]:
        numerical = max((result.numerical_error for result in self), default=0.0)
        of_inputs = max((result.input_error for result in self), default=0.0)
        footnote = error_note(numerical, of_inputs) if self else ""
        return [Tabular(self.rows(), left=2, footnote=footnote), *self.refusals()]

    def to_latex(self, quantity: str | None = None, layout: str | None = None) -> str:
        """A table for a paper. The notes, and the cause of each refusal, follow as comments.

        Args:
            quantity: ``"ln-b"`` (the default), ``"bayes-factor"``, ``"p-no"``, ``"sigma"`` (two-sided),
                ``"sigma-one-sided"``, ``"kl-no"`` or ``"kl-io"``.
            layout: ``"grid"`` (the default) has analyses as rows and priors as columns. ``"long"`` has a row for each
                result, with every quantity.
        """
        quantity, layout = paper.checked_style(quantity, layout)
        if layout == "grid":
            table = paper_table.grid(self, self.refused, quantity)
        else:
            table = paper_table.long(self, self.refused, self.rows())
        return latex([table, *self.refusals(), *self.remarks()])

    def document(self) -> list[dict[str, Any]]:
        """A record for each result. The first also lists the rows that were refused, if any were."""
        records = [result.to_dict() for result in self]
        if self.refused:
            records = records or [{}]
            records[0]["refused"] = [asdict(each) for each in self.refused]
        return records

    def __eq__(self, other: object) -> bool:
        return super().__eq__(other) if isinstance(other, Printable) else list.__eq__(self, other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    def flat_records(self) -> list[dict[str, Any]]:
        return [record for result in self for record in result.flat_records()]

    @overload
    def __getitem__(self, index: SupportsIndex) -> BayesFactor: ...
    @overload
    def __getitem__(self, index: slice) -> "Table": ...
    def __getitem__(self, index: SupportsIndex | slice) -> "BayesFactor | Table":
        if isinstance(index, slice):
            return Table(super().__getitem__(index))
        return super().__getitem__(index)

    def __add__(self, other: Iterable[BayesFactor]) -> "Table":  # type: ignore[override]
        return Table([*self, *other], [*self.refused, *(other.refused if isinstance(other, Table) else ())])

    def copy(self) -> Self:
        """Another table of the same results."""
        other = copy.copy(self)
        other.refused = list(self.refused)
        return other


Whole = TypeVar("Whole", bound=Printable)


class SavedTable(Table, Generic[Whole]):
    """The Bayes factors within a saved result. Until its rows are changed, it saves as that result, and equals it."""

    def __init__(self, results: Table, whole: Whole) -> None:
        super().__init__(results, results.refused)
        self.whole, self._as_read = whole, list(results)

    def document(self) -> Any:
        return self.whole.document() if list(self) == self._as_read else super().document()
