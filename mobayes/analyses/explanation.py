"""Where ln B comes from: its parts, its range over the priors, and whether either ordering fits."""

import math
from dataclasses import asdict, dataclass
from itertools import combinations
from typing import Any, Unpack

from mobayes.core.errors import InputError
from mobayes.core.formatting import Printable, Rows, with_error
from mobayes.inference.engines.quadrature import Quadrature
from mobayes.inference.fit.tension import DEFINITION, POOR_FIT, Tension, limit_notes, poor_fit_notes, tensions
from mobayes.inference.problem import Problem
from mobayes.likelihoods.term import DeltaChi2, Likelihood, Term
from mobayes.physics.masses import ORDERINGS, Ordering
from mobayes.priors import PAPER_PRIORS, Prior
from mobayes.results.bayes_factor import BayesFactor
from mobayes.results.table import Table
from mobayes.scale import Verdict
from mobayes.study.analysis import Analysis, Data
from mobayes.study.executor import Progress, compute, only_result
from mobayes.study.options import Options, documents_options
from mobayes.study.study import Study

MOST_TERMS = 6  # beside the oscillation data; every subset of them is computed
_ORDER_MATTERS = 0.01
_TOLERANCE = 1e-3  # for the other priors and orders
_LABELS = {"prior": "Prior, given the splittings", "delta_chi2": "Oscillation Δχ²"}


@dataclass(frozen=True)
class Part:
    name: str
    ln_b: float
    ln_b_error: float
    ln_b_range: tuple[float, float]  # over every order of the further data sets

    @property
    def label(self) -> str:
        return _LABELS.get(self.name, self.name)


@dataclass(frozen=True, repr=False)
class Explanation(Printable):
    result: BayesFactor
    parts: list[Part]
    priors: Table  # the same data under every prior
    tension: dict[Ordering, Tension]
    notes: tuple[str, ...]

    @property
    def ln_b(self) -> float:
        return self.result.ln_b

    @property
    def order_dependent(self) -> bool:
        return any(high - low > _ORDER_MATTERS for low, high in (part.ln_b_range for part in self.parts))

    def to_dict(self) -> dict[str, Any]:
        keys = ("param", "ln_b", "ln_b_error", "favoured", "sigma")
        priors = [{key: getattr(each, key) for key in keys} for each in self.priors]
        return self.result.to_dict() | {
            "parts": [asdict(part) for part in self.parts],
            "order_dependent": self.order_dependent,
            "priors": priors,
            "prior_range": {
                key: [pick(each[key] for each in priors) for pick in (min, max)] for key in ("ln_b", "sigma")
            },
            "tension": {name: each.to_dict() for name, each in self.tension.items()} | {"definition": DEFINITION},
            "notes": list(self.notes),
        }

    def blocks(self) -> list[str | Rows]:
        result, total, varies = self.result, 0.0, self.order_dependent
        parts = [["Part", "ln B", "B so far", *["In any order"] * varies]]
        for index, part in enumerate(self.parts):
            total += part.ln_b
            so_far = Verdict(total).scale_cells(max(1e-3, *(each.ln_b_error for each in self.parts[: index + 1])))
            span = "{:z.3f} to {:z.3f}".format(*part.ln_b_range) if index > 1 else ""
            parts.append(
                [part.label, with_error(part.ln_b, part.ln_b_error, 3), so_far["bayes_factor"], *[span] * varies]
            )
        parts.append(["Total", with_error(result.ln_b, result.ln_b_error, 3), "", *[""] * varies])
        order = "The split depends on the order of the data sets, since they overlap. The total does not."
        low, high = (_summary(pick(self.priors, key=lambda each: each.ln_b)) for pick in (min, max))
        fit = [["Check of fit", "p", "Tension (one-sided)", "Δχ²", "Best Σ [eV]"]]
        fit += [[name, *each.cells().values(), f"{each.best.total:.4f}"] for name, each in self.tension.items()]
        return [
            result.title,
            parts,
            *[order] * varies,
            f"Over the priors, ln B runs from {low} to {high}. Sigmas are two-sided.",
            fit,
            "\n".join([DEFINITION, *self.notes]),
        ]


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

    >>> [round(part.ln_b, 3) for part in explain("A", "nufit6.0+desi-dr2").parts]
    [1.331, 3.05, 4.561]
    """
    study = Study.of_one(param, data, **options)
    case = study.only_case()
    oscillation = case.likelihood.oscillation
    base = Likelihood(tuple(t for t in case.likelihood.terms if t is oscillation or isinstance(t, DeltaChi2)))
    further = [term for term in case.likelihood.terms if term not in base.terms]
    if len(further) > MOST_TERMS:
        raise InputError(f"At most {MOST_TERMS} data sets beside the oscillation data can be explained.")
    result = only_result(study, workers, progress)
    partial = [base + Likelihood(tuple(further[:count])) for count in range(len(further))]
    steps = compute(study, workers, progress, [study.case(case.prior, Analysis(each), case.engine) for each in partial])
    steps.append(result)

    half = ((oscillation.delta_chi2 or 0.0) + sum(t.value for t in base.terms if isinstance(t, DeltaChi2))) / 2
    own = steps[0].ln_b - half
    parts = [Part("prior", own, steps[0].ln_b_error, (own, own)), Part("delta_chi2", half, 0.0, (half, half))]
    ranges = _ranges(case.prior, base, further) if len(further) > 1 else None
    for index, term in enumerate(further):
        before, after = steps[index : index + 2]
        change = after.ln_b - before.ln_b
        # The error of an earlier chain or table is common to both steps, and cancels.
        error = math.sqrt(max(after.ln_b_error**2 + before.ln_b_error**2 - 2 * before.input_error**2, 0.0))
        parts.append(Part(term.name, change, error, ranges[index] if ranges else (change, change)))
    priors, left_out = _other_priors(study, result)
    fit = tensions(case.likelihood)
    # The result's own line about a poor fit leaves out the user's functions, so the whole fit's line replaces it.
    notes = [note for note in result.notes if not note.startswith(POOR_FIT)]
    notes += [*left_out, *limit_notes(fit), *poor_fit_notes(case.likelihood.name, fit)]
    return Explanation(result, parts, priors, fit, tuple(notes))


def _ranges(prior: Prior, base: Likelihood, further: list[Term]) -> list[tuple[float, float]]:
    """The least and the most that each term adds, over every set of the others that could come before it."""
    engine, places, ln_b = Quadrature(_TOLERANCE), range(len(further)), {}
    for subset in (frozenset(each) for size in range(len(further) + 1) for each in combinations(places, size)):
        likelihood = base + Likelihood(tuple(further[place] for place in sorted(subset)))
        normal, inverted = (engine.run(Problem(prior, likelihood, ordering)).ln_z for ordering in ORDERINGS)
        ln_b[subset] = normal - inverted
    changes = [[ln_b[subset | {place}] - ln_b[subset] for subset in ln_b if place not in subset] for place in places]
    return [(min(each), max(each)) for each in changes]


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
