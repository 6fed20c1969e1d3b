"""A request as a list of runs, and the runs of a case as a Bayes factor."""

import math
from collections.abc import Sequence
from copy import copy
from dataclasses import asdict
from typing import Any

import numpy as np

from mobayes.core.errors import InputError, whole, within
from mobayes.inference.engines.quadrature import Quadrature
from mobayes.inference.review import Review
from mobayes.physics.masses import ORDERINGS
from mobayes.results.bayes_factor import BayesFactor
from mobayes.results.evidence import Evidence
from mobayes.study.grid import Case, DataSets, Params, cases
from mobayes.study.options import FILE_OPTIONS, ModelOptions, Options
from mobayes.study.runs import Task, average, error_of_ln_b

MAX_RUNS = 200_000


class Plan:
    """Everything that a request asks for, checked before anything is computed."""

    def __init__(self, params: Params, data: DataSets, options: Options) -> None:
        self.options, self.cases = options, cases(params, data, options)
        self.engine = options.get_engine(any(term.tabulated for case in self.cases for term in case.likelihood.terms))
        repeats = 1 if options.repeats is None else whole(options.repeats, "The number of repeats", 1, 100_000)
        seed = 0 if options.seed is None else whole(options.seed, "The seed", 0, 2**64 - 1)
        self.repeats, self.seed = (repeats, seed) if self.engine.stochastic else (1, 0)
        self.timeout = within(options.timeout, "The timeout in seconds", 0.1, 1e8)
        if 2 * len(self.cases) * self.repeats > MAX_RUNS:
            raise InputError(f"That is more than the limit of {MAX_RUNS:,} runs. Split the job.")

    def with_cases(self, cases: list[Case]) -> "Plan":
        """The same settings for other cases, so that no file is read again."""
        other = copy(self)
        other.cases = cases
        return other

    def by_quadrature(self, tolerance: float) -> "Plan":
        other = copy(self)
        other.engine, other.repeats = Quadrature(tolerance), 1
        return other

    def tasks(self) -> list[Task]:
        """Repeat by repeat, so that a job cut short has something for every case."""
        return [
            Task(case, ordering, repeat, self.engine, self.seed, self.timeout)
            for repeat in range(self.repeats)
            for case in self.cases
            for ordering in ORDERINGS
        ]

    def named_options(self) -> dict[str, Any]:
        """The options that every case shares and that change its result, under the names that users give them."""
        model = {name: getattr(self.options, name) for name in ModelOptions.__struct_fields__}
        given = {
            name: np.asarray(value).tolist()
            for name, value in model.items()
            if value is not None and name not in FILE_OPTIONS
        }
        for term in self.cases[0].likelihood.terms:  # a file counts by what it holds, wherever it lies
            if (option := term.name.partition("(")[0].replace("-", "_")) in FILE_OPTIONS and model[option]:
                given[option] = term.settings()["sha256"]
        return {"engine": self.engine.name, **asdict(self.engine), "seed": self.seed, **given}

    def settings(self, case: Case) -> dict[str, Any]:
        """Everything that fixes the results of a case, but for the number of repeats."""
        seed = {"seed": self.seed} if self.engine.stochastic else {}
        return case.settings() | {"engine": {"name": self.engine.name, **asdict(self.engine), **seed}}


def bayes_factor(
    data: str, settings: dict[str, Any], normal: Sequence[Evidence], inverted: Sequence[Evidence], review: Review
) -> BayesFactor:
    """Combine the runs of both orderings."""
    no, io = average(normal), average(inverted)
    error, remarks = error_of_ln_b(no, io)
    notes = [*review.notes, *remarks]
    likelihood = "+".join(term["name"] for term in settings["terms"])
    param, engine = settings["prior"]["name"], settings["engine"]["name"]
    error = math.hypot(error, review.error)
    return BayesFactor(
        param, data, engine, no, io, error, likelihood, settings, tuple(notes), review.error, review.inputs
    )
