"""The combinations of priors and data that a request names."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from mobayes.core.errors import InputError
from mobayes.inference.problem import Problem
from mobayes.inference.review import Review, review
from mobayes.likelihoods.term import Likelihood, Term
from mobayes.physics.masses import ORDERINGS, Ordering
from mobayes.priors import PRIORS, Prior
from mobayes.study.options import Data, ModelOptions

PAPER_DATA = ("osc", "osc+katrin", "osc+cosmo12", "osc+cosmo09")

Params = str | Prior | Iterable[str | Prior] | None
DataSets = Data | Iterable[Data | None] | None


@dataclass(frozen=True)
class Case:
    """One prior with one likelihood. ``data`` is the part of the likelihood that was named, not added by options."""

    prior: Prior
    likelihood: Likelihood
    data: str

    def __post_init__(self) -> None:
        _ = self.review  # so that bad input is refused before anything is computed

    @cached_property
    def review(self) -> Review:
        return review([self.problem(ordering) for ordering in ORDERINGS])

    def problem(self, ordering: Ordering) -> Problem:
        return Problem(self.prior, self.likelihood, ordering)

    def settings(self) -> dict[str, Any]:
        return {
            "prior": self.prior.settings(),
            "changed_ranges": self.prior.changed_ranges(),
            "terms": [term.settings() for term in self.likelihood.terms],
        }


def cases(params: Params, data: DataSets, options: ModelOptions) -> list[Case]:
    """Every prior with every data set. ``None`` stands for the paper's, less any that an option replaces."""
    priors = [options.prior(param) for param in _as_list(PRIORS if params is None else params)]
    added = options.added_terms()
    if data is None:
        kinds = {term.kind for term in added.terms}
        paper = options.named_data(PAPER_DATA)
        named = [each for each in paper if not kinds & {term.kind for term in each.terms}] or [Likelihood(())]
    else:
        named = options.named_data(_as_list(data))
    _refuse_repeats(priors, [prior.name for prior in priors], "prior")
    _refuse_repeats([sorted(each.name.split("+")) for each in named], [each.name for each in named], "data set")
    return [Case(prior, each + added, each.name or added.name) for prior in priors for each in named]


def _as_list(value: Any) -> list[Any]:
    return (
        [value]
        if isinstance(value, str | Prior | Term | Likelihood) or not isinstance(value, Iterable)
        else list(value)
    )


def _refuse_repeats(items: list[Any], names: list[str], what: str) -> None:
    if not items:
        raise InputError(f"The list of {what}s is empty. Name at least one.")
    for index, item in enumerate(items):
        if item in items[:index]:
            raise InputError(f"The {what} '{names[index]}' is repeated. Name it once.")
