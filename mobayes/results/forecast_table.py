"""A forecast with no axis: a row for each prior and analysis."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any

from mobayes.core.formatting import Block, Printable, with_error
from mobayes.results.bayes_factor import BayesFactor
from mobayes.results.forecast import Expectation, Truth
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

    def cells(self) -> list[str]:
        noise_free = with_error(self.ln_b, self.result.ln_b_error, 3) + (MARK if self.fits_badly else "")
        return [self.param, noise_free, *(["-"] * 5 if self.expected is None else self.expected.cells())]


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

    def blocks(self) -> list[Block]:
        blocks: list[Block] = []
        for label, prospects in by_analysis(self.prospects).items():
            truth = prospects[0].truth
            header = ["Prior", "Noise-free ln B", *Expectation.header(truth.ordering)]
            blocks += [f"A forecast with {label}, for {truth}.\n{truth.details()}"]
            blocks += [[header, *(each.cells() for each in prospects)]]
            if bands := [each.expected for each in prospects if each.expected is not None]:
                blocks.append(Expectation.accuracy(bands))
        blocks += odds_remarks(self.prospects[0].result.prior_odds)
        return [*blocks, MARK_MEANS] if any(each.fits_badly for each in self.prospects) else blocks

    def latex_blocks(self) -> list[Block]:
        """The paragraphs become comments."""
        return self.blocks()

    def document(self) -> list[dict[str, Any]]:
        """Each noise-free outcome's record of ``evidence``, with the truth and what is expected."""
        return [
            each.result.to_dict()
            | {"fits_badly": each.fits_badly, "truth": asdict(each.truth)}
            | {"expected": None if each.expected is None else asdict(each.expected)}
            for each in self.prospects
        ]

    def flat_records(self) -> list[dict[str, Any]]:
        rows = []
        for each in self.prospects:
            row = {"param": each.param, "label": each.label, "ln_b": each.ln_b, "ln_b_error": each.result.ln_b_error}
            row |= {"fits_badly": each.fits_badly, **each.truth.columns()}
            if each.expected is not None:
                row |= each.expected.columns()
            rows.append(row | {"prior_odds": each.result.prior_odds})
        return rows
