"""Where ln B comes from: its parts, its range over the priors, and whether either ordering fits."""

from dataclasses import asdict, dataclass
from typing import Any, Unpack

from mobayes.analyses.parts import Part, Split
from mobayes.analyses.robustness import range_over_any
from mobayes.core.errors import InputError, MobayesError
from mobayes.core.formatting import Block, Printable, Rows, Tabular, error_note, with_error
from mobayes.inference.engines.quadrature import Quadrature
from mobayes.inference.fit.tension import tensions
from mobayes.physics.masses import Ordering
from mobayes.priors import PAPER_PRIORS, Prior
from mobayes.results.bayes_factor import BayesFactor
from mobayes.results.classes import PriorClass
from mobayes.results.paper import POOR_FIT, caveats, named, rounded_error_note, rounded_ln_b
from mobayes.results.table import Table
from mobayes.results.tension import DEFINITION, Tension, limit_notes, poor_fit_notes
from mobayes.scale import Verdict, odds_remarks
from mobayes.study.analysis import Analysis, Data
from mobayes.study.executor import Progress, compute, only_result
from mobayes.study.options import Options, documents_options
from mobayes.study.study import Study

_ORDER_MATTERS = 0.01
_TOLERANCE = 1e-3  # for the other priors


@dataclass(frozen=True, repr=False, eq=False)
class Explanation(Printable):
    result: BayesFactor
    parts: list[Part]
    priors: Table  # the same data under every prior
    tension: dict[Ordering, Tension]
    notes: tuple[str, ...]
    any_prior: PriorClass | None = None  # the class `any`, unless a note says why it is missing

    @property
    def ln_b(self) -> float:
        return self.result.ln_b

    @property
    def order_dependent(self) -> bool:
        return any(high - low > _ORDER_MATTERS for low, high in (part.ln_b_range for part in self.parts))

    def to_dict(self) -> dict[str, Any]:
        priors = [each.to_dict() for each in self.priors]
        return self.result.to_dict() | {
            "parts": [asdict(part) for part in self.parts],
            "order_dependent": self.order_dependent,
            "priors": priors,
            "prior_range": {
                key: [pick(each[key] for each in priors) for pick in (min, max)] for key in ("ln_b", "sigma")
            },
            "any_prior": self.any_prior.to_dict() if self.any_prior else None,
            "tension": {name: each.to_dict() for name, each in self.tension.items()} | {"definition": DEFINITION},
            "best_fits": {name: _best_fit(each) for name, each in self.tension.items()},
            "notes": list(self.notes),
        }

    def flat_records(self) -> list[dict[str, Any]]:
        """A row for each part. ``ln_b_low`` and ``ln_b_high`` span every order of the data sets."""
        rows = []
        for part in self.parts:
            row: dict[str, Any] = {"param": self.result.prior_label, "label": self.result.label, "part": part.name}
            row |= {"ln_b": part.ln_b, "ln_b_error": part.ln_b_error}
            row["ln_b_low"], row["ln_b_high"] = part.ln_b_range
            rows.append(row | {"total_ln_b": self.ln_b, "total_ln_b_error": self.result.ln_b_error})
        return rows

    def latex_blocks(self) -> list[Block]:
        """The parts with the digits for a paper, and the check of fit. The paragraphs become comments."""
        result, rows = self.result, [["Part", "ln B (NO over IO)", "In any order"]]
        for part in self.parts:
            low, high = part.ln_b_range
            span = f"{low:z.2f} to {high:z.2f}" if high > low else ""
            rows.append([named(part.label), rounded_ln_b(part.ln_b, part.ln_b_error), span])
        rows.append(["Total", rounded_ln_b(result.ln_b, result.ln_b_error), ""])
        notes = [rounded_error_note(result.numerical_error, result.input_error), *caveats(result)]
        parts = Tabular(rows if self.order_dependent else [row[:-1] for row in rows], footnote="\n".join(notes))
        title, _, *rest = self.blocks()
        return [title, parts, *rest]

    def _part_rows(self) -> Rows:
        rows, total, error = [["Part", "ln B", "B so far", "In any order"]], 0.0, 1e-3
        for part in self.parts:
            total, error = total + part.ln_b, max(error, part.ln_b_error)
            so_far = Verdict(total).scale_cells(error)["bayes_factor"]
            low, high = part.ln_b_range
            span = f"{low:z.3f} to {high:z.3f}" if high > low else ""
            rows.append([part.label, with_error(part.ln_b, part.ln_b_error, 3), so_far, span])
        rows.append(["Total", with_error(self.result.ln_b, self.result.ln_b_error, 3), "", ""])
        if self.order_dependent:
            return rows
        return [row[:-1] for row in rows]

    def _any_line(self) -> str:
        if self.any_prior is None or self.any_prior.masses is None:
            return ""
        start, end = self.any_prior.masses
        masses = f"from {start:.3g} to {end:.3g}" if start else f"up to {end:.3g}"
        return (
            f"\nAny prior on the lightest mass {masses} eV that treats both orderings alike gives "
            f"{self.any_prior.ln_b_span}."
        )

    def blocks(self) -> list[Block]:
        footnote = error_note(self.result.numerical_error, self.result.input_error)
        blocks: list[Block] = [self.result.title, Tabular(self._part_rows(), footnote=footnote)]
        if self.order_dependent:
            blocks.append("The split depends on the order of the data sets, since they overlap. The total does not.")
        low, high = (_summary(pick(self.priors, key=lambda each: each.ln_b)) for pick in (min, max))
        fit = [["Check of fit", "p", "Tension (one-sided)", "Δχ²", "Best Σ [eV]"]]
        fit += [[name, *each.cells().values(), f"{each.best.total:.4f}"] for name, each in self.tension.items()]
        return [
            *blocks,
            f"Over the priors, ln B runs from {low} to {high}. Sigmas are two-sided.{self._any_line()}",
            *odds_remarks(self.result.prior_odds),
            fit,
            "\n".join([DEFINITION, *self.notes]),
        ]


def _best_fit(tension: Tension) -> dict[str, float]:
    masses = {name: float(getattr(tension.best, name)) for name in ("m1", "m2", "m3", "dm21", "dm31")}
    return masses | {"ln_p_value": tension.ln_p_value}


def _summary(result: BayesFactor) -> str:
    if result.favoured == "neither":
        return f"{result.ln_b:z.2f} ({result.param}: neither is favoured)"
    return f"{result.ln_b:z.2f} ({result.param}: {result.sigma:.2f}σ for {result.favoured})"


@documents_options
def explain(
    param: str | Prior,
    data: Data | None = None,
    *,
    workers: int | None = None,
    progress: Progress | None = None,
    **options: Unpack[Options],
) -> Explanation:
    """Split ln B into the prior's own preference, the oscillation Δχ², and each further data set in the order given.

    A part ``splittings`` holds what else the oscillation data say: half the χ² by which several measurements agree
    better under NO than under IO, and the logarithm of the ratio of the two orderings' errors.

    >>> [round(part.ln_b, 3) for part in explain("A", "nufit6.0+desi-dr2").parts]
    [1.331, 3.05, 4.561]
    """
    study = Study.of_one(param, data, **options)
    case = study.only_case()
    split = Split.of(case.likelihood)
    result = only_result(study, workers, progress)
    if len(result.orderings) == 1:
        raise InputError(f"Only {result.favoured} is allowed, so ln B is infinite and has no parts to explain.")
    earlier = [study.case(case.prior, Analysis(each), case.engine) for each in split.earlier_steps()]
    parts = split.parts(split.solved([case.prior]), 0, [*compute(study, workers, progress, earlier), result])
    priors, left_out = _other_priors(study, result)
    fit = tensions(case.likelihood)
    # The result's own line about a poor fit leaves out the user's functions, so the whole fit's line replaces it.
    notes = [note for note in result.notes if not note.startswith(POOR_FIT)]
    notes += [*left_out, *limit_notes(fit), *poor_fit_notes(case.likelihood.name, fit)]
    try:
        any_prior = range_over_any(case.likelihood, result.label, study.prior_odds)
    except MobayesError:
        any_prior = None
        notes.append(
            "The range over any prior on the lightest mass is left out. `mobayes robust` gives it, or says why not."
        )
    return Explanation(result, parts, priors, fit, tuple(notes), any_prior)


def _other_priors(study: Study, result: BayesFactor) -> tuple[Table, tuple[str, ...]]:
    """By quadrature, whatever the engine. A prior that the inputs cannot support is named and left out."""
    analysis, table, notes = study.only_case().analysis, Table(), []
    for name in dict.fromkeys([*PAPER_PRIORS, result.param]):
        try:
            if name == result.param:
                table.append(result)
            else:
                table += compute(study, cases=[study.case(study.prior(name), analysis, Quadrature(_TOLERANCE))])
        except InputError as error:
            notes.append(f"Prior {name} is left out of the range. {error}")
    return table, tuple(notes)
