"""Many Bayes factors as a table for a paper."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from mobayes.core.formatting import Markup, Rows, Tabular
from mobayes.core.tex import tex_text
from mobayes.results.bayes_factor import BayesFactor
from mobayes.results.paper import QUANTITIES, REFUSED, cell, footnote_of, named, value
from mobayes.results.refusal import Refusal
from mobayes.scale import odds_text

_ABSENT = "—"


@dataclass
class _GridRow:
    name: Markup
    cells: dict[str, str]  # by the label of the prior


def _row_names(results: Sequence[BayesFactor]) -> list[Markup]:
    """The name of each result's analysis, with whatever tells apart two that share a label and a prior."""
    clashes = Counter((result.label, result.prior_label) for result in results)
    clashing = {label for (label, _), count in clashes.items() if count > 1}
    mixed_odds = len({result.prior_odds for result in results}) > 1
    names = []
    for result in results:
        details = []
        if result.label in clashing:
            namesakes = [each for each in results if each.label == result.label]
            for field in ("likelihood", "engine"):
                if len({getattr(each, field) for each in namesakes}) > 1:
                    details.append(getattr(result, field))
        if mixed_odds:
            details.append(odds_text(result.prior_odds))
        suffix = tex_text(f" ({', '.join(details)})") if details else ""
        names.append(Markup(named(result.label, result.tex) + suffix))
    return names


def _place(rows: list[_GridRow], name: Markup, prior: str, text: str) -> None:
    """Put a cell in the first row of that name which has room for it, so that no result hides another."""
    for row in rows:
        if row.name == name and prior not in row.cells:
            row.cells[prior] = text
            return
    rows.append(_GridRow(name, {prior: text}))


def grid(table: Sequence[BayesFactor], refused: Sequence[Refusal], quantity: str) -> Tabular:
    """One quantity, with a row for each analysis and a column for each prior."""
    rows: list[_GridRow] = []
    names = _row_names(table)
    for result, name in zip(table, names, strict=True):
        _place(rows, name, result.prior_label, cell(result, quantity))
    fullest_first = sorted(rows, key=lambda row: -len(row.cells))  # a row with a gap does not show the priors' order
    priors = [prior for row in fullest_first for prior in row.cells] + [each.param for each in refused]
    priors = list(dict.fromkeys(priors))
    name_of = {result.label: name for result, name in zip(table, names, strict=True)}
    for refusal in refused:
        _place(rows, name_of.get(refusal.label, named(refusal.label)), refusal.param, REFUSED)
    tex_of = {result.prior_label: result.prior_tex for result in table}
    header = ["Data", *(named(prior, tex_of.get(prior, "")) for prior in priors)]
    body = [[row.name, *(row.cells.get(prior, _ABSENT) for prior in priors)] for row in rows]
    footnote = footnote_of(table, quantity, bool(refused))
    if any(len(row.cells) < len(priors) for row in rows):
        footnote += f"\n{_ABSENT} Not computed."
    return Tabular([header, *body], footnote=footnote, spanner=f"{QUANTITIES[quantity]}, by prior")


def long(table: Sequence[BayesFactor], refused: Sequence[Refusal], printed: Rows) -> Tabular:
    """A row for each result, with the columns of the ``printed`` table."""
    header, *rows = map(list, printed)
    header[2] = "ln B"
    for row, result in zip(rows, table, strict=True):
        row[:2] = named(result.prior_label, result.prior_tex), named(result.label, result.tex)
        row[2:5] = cell(result, "ln-b"), Markup(value(result, "bayes-factor")), Markup(value(result, "p-no"))
        row[6:9] = (Markup(value(result, quantity)) for quantity in ("sigma", "kl-no", "kl-io"))
    rows += [[named(each.param), named(each.label), REFUSED, *[""] * (len(header) - 3)] for each in refused]
    return Tabular([header, *rows], left=2, footnote=footnote_of(table, "ln-b", bool(refused)))
