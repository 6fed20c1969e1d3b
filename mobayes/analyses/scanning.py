"""ln B along one setting, with a curve for each prior and the places where it reaches 3σ and 5σ."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import pairwise
from typing import Any, Unpack

import numpy as np

from mobayes.analyses.axes import Axis
from mobayes.core.errors import InputError, interval, whole
from mobayes.core.files import to_json
from mobayes.core.formatting import Printable, Rows, csv_table, latex_table, with_error
from mobayes.inference.engines.quadrature import Quadrature
from mobayes.inference.fit.tension import POOR_FIT
from mobayes.likelihoods.term import Likelihood
from mobayes.physics.masses import Range
from mobayes.priors import Prior
from mobayes.results.bayes_factor import BayesFactor
from mobayes.scale import ln_b_from_sigma
from mobayes.study.analysis import Data
from mobayes.study.case import Case
from mobayes.study.executor import Progress, compute
from mobayes.study.options import Options
from mobayes.study.study import Params, Study

LEVELS = (3, 5)  # two-sided sigmas
TOLERANCE = 1e-3  # of the quadrature, unless the user sets it


@dataclass(frozen=True)
class Trace:
    """One prior's results, and the values at which it crosses each level: ``sigma``, ``favoured`` and ``value``."""

    param: str
    points: dict[float, BayesFactor]
    crossings: list[dict[str, Any]]

    def reaches(self, level: int) -> str:
        found = [f"{each['value']:.4g} ({each['favoured']})" for each in self.crossings if each["sigma"] == level]
        first = next(iter(self.points.values()))
        return ", ".join(found) or (f"throughout ({first.favoured})" if first.sigma >= level else "nowhere")


@dataclass(frozen=True, repr=False)
class Scan(Printable):
    axis: Axis
    likelihood: str  # the name of the part that does not vary
    traces: list[Trace]
    notes: tuple[str, ...]

    def records(self) -> list[dict[str, Any]]:
        """What ``--json`` prints: each point's record of ``evidence``, with its value and its prior's crossings."""
        return [
            {"over": self.axis.name, "value": value, **result.to_dict(), "crossings": trace.crossings}
            for trace in self.traces
            for value, result in trace.points.items()
        ]

    def remarks(self) -> list[str]:
        return list(self.notes)

    def rows(self) -> Rows:
        rows = [[self.axis.name, *(trace.param for trace in self.traces)]]
        for value in sorted({value for trace in self.traces for value in trace.points}):
            found = [trace.points.get(value) for trace in self.traces]
            rows.append([f"{value:.5g}", *(with_error(r.ln_b, r.ln_b_error, 3) if r else "-" for r in found)])
        return rows

    def blocks(self) -> list[str | Rows]:
        reached = [["Prior", *(f"{level}σ (two-sided) at" for level in LEVELS)]]
        reached += [[trace.param, *map(trace.reaches, LEVELS)] for trace in self.traces]
        return [f"ln B with {self.likelihood}, against: {self.axis.label}", self.rows(), reached]

    def to_json(self) -> str:
        return to_json(self.records())

    def to_csv(self) -> str:
        keys = ("over", "value", "param", "ln_b", "ln_b_error", "p_no", "favoured", "sigma", "sigma_one_sided")
        return csv_table([keys, *([record[key] for key in keys] for record in self.records())])

    def to_latex(self) -> str:
        return latex_table(self.rows())


def scan(
    over: str,
    range: Range,
    params: Params = None,
    data: Data | None = None,
    *,
    points: int = 21,
    true_ordering: str | None = None,
    true_lightest: float | None = None,
    workers: int | None = None,
    progress: Progress | None = None,
    **options: Unpack[Options],
) -> Scan:
    """Compute ln B for each prior at ``points`` values of the setting ``over``. The options are those of ``table``."""
    count = whole(points, "The number of points", 2, 10_000)
    ends = interval(range, "the range of the scan", -1e6, 1e6)
    study = Study(params, [data], **options)
    if len(study.analyses) > 1:
        raise InputError("A scan takes one analysis.")
    engine = study.engine if "tolerance" in study.options or study.engine.stochastic else Quadrature(TOLERANCE)
    cases = [study.case(prior, analysis, engine) for prior, analysis in study.pairs()]

    def case_of(prior: Prior, likelihood: Likelihood) -> Case:
        return study.case(prior, cases[0].analysis.with_likelihood(likelihood), engine)

    axis = Axis.named(over, cases[0].likelihood, true_ordering, true_lightest)
    varied = [case for case in cases if axis.model(case, ends[0]) != axis.model(case, ends[1])]
    if not varied:
        raise InputError(f"None of these priors has the setting {axis.name}. Choose one that has.")
    values = [float(f"{x:.12g}") for x in (np.geomspace if axis.logarithmic else np.linspace)(*ends, count)]

    @cache
    def evaluate(prior: Prior, likelihood: Likelihood) -> BayesFactor:
        return compute(study, workers, cases=[case_of(prior, likelihood)])[0]

    def at(case: Case, value: float) -> BayesFactor:
        if axis.name == "delta-chi2":
            return _shifted(evaluate(case.prior, case.likelihood), case_of(*axis.model(case, value)), value)
        return evaluate(*axis.model(case, value))

    traces, notes = [], list[str]()
    for done, case in enumerate(cases):
        if progress and engine.stochastic:
            progress(done, len(cases))
        found, refused = {}, {}
        for value in values:
            try:
                found[value] = at(case, value)
            except InputError as error:
                refused[value] = str(error)
        if refused:
            notes.append(
                f"Prior {case.prior.name} has no result at {len(refused)} of the values. {refused[min(refused)]}"
            )
        if found:
            exact = None if engine.stochastic or refused else partial(at, case)
            traces.append(Trace(case.prior.name, found, _crossings(found, exact)))
    if not traces:
        raise InputError(notes[0])
    return Scan(axis, cases[0].likelihood.name, traces, (*notes, *_remarks(traces)))


def _remarks(traces: list[Trace]) -> list[str]:
    """The distinct notes of the results, with one line for all that fit poorly."""
    notes = [(value, note) for trace in traces for value, result in trace.points.items() for note in result.notes]
    poor = [value for value, note in notes if note.startswith(POOR_FIT)]
    others = list(dict.fromkeys(note for _, note in notes if not note.startswith(POOR_FIT)))
    return [*others, f"{POOR_FIT} from {min(poor):.4g} to {max(poor):.4g}."] if poor else others


def _shifted(result: BayesFactor, case: Case, delta_chi2: float) -> BayesFactor:
    """The result with a Δχ², which only lowers ln Z(IO)."""
    exact = result.IO.quadrature_ln_z
    inverted = replace(
        result.IO, ln_z=result.IO.ln_z - delta_chi2 / 2, quadrature_ln_z=exact and exact - delta_chi2 / 2
    )
    return replace(
        result,
        IO=inverted,
        likelihood=case.likelihood.name,
        settings=case.settings(),
        label=case.analysis.label,
        inputs=case.review.inputs,
    )


def _crossings(points: dict[float, BayesFactor], exact: Callable[[float], BayesFactor] | None) -> list[dict[str, Any]]:
    """Solved for between the points if ``exact`` can give more of them, and otherwise interpolated."""
    from scipy.optimize import brentq

    found = []
    for level, (favoured, sign) in ((level, side) for level in LEVELS for side in (("NO", 1), ("IO", -1))):
        target = sign * float(ln_b_from_sigma(level))
        for (a, first), (b, second) in pairwise(points.items()):
            if (first.ln_b >= target) != (second.ln_b >= target):
                value = a + (b - a) * (target - first.ln_b) / (second.ln_b - first.ln_b)
                if exact is not None:
                    value = brentq(lambda x, t=target: exact(x).ln_b - t, a, b, xtol=math.ulp(0), rtol=1e-5)
                found.append({"sigma": level, "favoured": favoured, "value": float(value)})
    return found
