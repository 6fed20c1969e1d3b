"""A forecast with no axis: a row for each prior and analysis."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any

from mobayes.core.formatting import Block, Printable, Tabular, error_note, with_error
from mobayes.results.bayes_factor import BayesFactor
from mobayes.results.forecast import Expectation, Truth
from mobayes.results.paper import named, rounded_error_note, rounded_ln_b
from mobayes.results.scan import MARK, MARK_MEANS, by_analysis, chosen, only
from mobayes.scale import odds_remarks


@dataclass(frozen=True)
class Prospect:
    """One prior with the analysis ``label``.

    ``result`` is that of the noise-free outcome. ``expected`` is ``None`` if some other outcome has no result.
    """

    param: str
    label: str
    truth: Truth
    result: BayesFactor
    fits_badly: bool
    expected: Expectation | None

    @property
    def ln_b(self) -> float:
        """Of the noise-free outcome."""
        return self.result.ln_b

    def cells(self, for_paper: bool = False) -> list[str]:
        error = self.result.ln_b_error
        noise_free = rounded_ln_b(self.ln_b, error) if for_paper else with_error(self.ln_b, error, 3)
        name = named(self.param, self.result.prior_tex) if for_paper else self.param
        return [
            name,
            noise_free + (MARK if self.fits_badly else ""),
            *(["-"] * 5 if self.expected is None else self.expected.cells()),
        ]


@dataclass(frozen=True, repr=False, eq=False)
class Forecast(Printable):
    """What :func:`mobayes.forecast` returns."""

    prospects: list[Prospect]
    notes: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()  # a line for each analysis that was refused

    def prospect(self, param: str, data: str | None = None) -> Prospect:
        """One prior's row. ``data`` is the label of an analysis, if there are several."""
        return only(chosen(self.prospects, param, data))

    def __iter__(self) -> Iterator[BayesFactor]:
        """The result of each noise-free outcome."""
        return (each.result for each in self.prospects)

    def remarks(self) -> list[str]:
        return [*self.notes, *self.missing]

    def blocks(self, for_paper: bool = False) -> list[Block]:
        blocks: list[Block] = []
        for label, prospects in by_analysis(self.prospects).items():
            truth = prospects[0].truth
            header = ["Prior", "Noise-free ln B", *Expectation.header(truth.ordering)]
            if for_paper:  # which has less room
                header = ["Prior", "Noise-free ln B", "Median", "68%", "95%", "p(3σ)", "p(5σ)"]
            blocks += [f"A forecast with {label}, for {truth}.\n{truth.details()}"]
            numerical = max(each.result.numerical_error for each in prospects)
            of_inputs = max(each.result.input_error for each in prospects)
            footnote = rounded_error_note(numerical, of_inputs) if for_paper else error_note(numerical, of_inputs)
            if for_paper:
                footnote += f"\nIntervals are central. p is the chance of that two-sided σ for {truth.ordering}."
            if any(each.fits_badly for each in prospects):
                footnote += f"\n{MARK_MEANS}"
            blocks.append(Tabular([header, *(each.cells(for_paper) for each in prospects)], footnote=footnote))
            if bands := [each.expected for each in prospects if each.expected is not None]:
                blocks.append(Expectation.accuracy(bands))
        return [*blocks, *odds_remarks(self.prospects[0].result.prior_odds)]

    def latex_blocks(self) -> list[Block]:
        """The paragraphs become comments."""
        return [*self.blocks(for_paper=True), *self.remarks()]

    def document(self) -> list[dict[str, Any]]:
        """Each noise-free outcome's record of ``evidence``, with the truth and what is expected."""
        records = [
            each.result.to_dict()
            | {"curve": each.param, "analysis": each.label}
            | {"fits_badly": each.fits_badly, "truth": asdict(each.truth)}
            | {"expected": None if each.expected is None else asdict(each.expected)}
            for each in self.prospects
        ]
        records[0]["whole"] = {"notes": list(self.notes), "missing": list(self.missing)}
        return records

    def flat_records(self) -> list[dict[str, Any]]:
        rows = []
        for each in self.prospects:
            row = {"param": each.param, "label": each.label, "ln_b": each.ln_b, "ln_b_error": each.result.ln_b_error}
            row |= {"fits_badly": each.fits_badly, **each.truth.columns()}
            if each.expected is not None:
                row |= each.expected.columns()
            rows.append(row | {"prior_odds": each.result.prior_odds})
        return rows
