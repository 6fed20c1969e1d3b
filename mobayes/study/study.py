"""Analyses by priors, with an engine: everything that a request asks for."""

import dataclasses
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property, partial
from typing import Any, Self, Unpack

from mobayes.core.errors import InputError, whole, within
from mobayes.core.progress import counted
from mobayes.inference.engines import Engine, get_engine
from mobayes.inference.engines.quadrature import Quadrature
from mobayes.likelihoods.double_beta.term import Assumptions
from mobayes.priors import PAPER_PRIORS, Prior, get_prior
from mobayes.priors.base import RANGES
from mobayes.results.refusal import Refusal
from mobayes.scale import checked_odds
from mobayes.study.analysis import Analysis, Data, DataSets, as_analyses
from mobayes.study.case import Case, inspect_case, is_users
from mobayes.study.option_sources import OF_SUM, OptionSource, flag, named, sources_from_options
from mobayes.study.options import Options, given_options
from mobayes.study.presets import Presets, built_in
from mobayes.study.sources.sum_chain import SumChainSource

PAPER_DATA = ("osc", "osc+katrin", "osc+cosmo12", "osc+cosmo09")
MAX_RUNS = 200_000
DEFAULT_TIMEOUT = 3600.0  # seconds
TABULATED_TOLERANCE = 1e-3  # a table or a chain is not smooth or exact enough to be worth more

Params = str | Prior | Iterable[str | Prior] | None

ASSUMPTIONS = tuple(each.name for each in dataclasses.fields(Assumptions))  # the options on all double-beta searches


class Study:
    """Every prior with every analysis. Making one checks the options, but reads no data and computes nothing.

    ``None`` stands for the priors or the data of arXiv:2205.02195, less any data that an option replaces.
    """

    def __init__(self, params: Params = None, data: DataSets = None, **options: Unpack[Options]) -> None:
        self.options = given = given_options(options)
        if params is None:
            params = PAPER_PRIORS
        elif isinstance(params, str) or not isinstance(params, Iterable):
            params = [params]
        self.presets = _presets(given.get("presets"))
        self.priors = [self.prior(each) for each in params]
        labels = [prior.label for prior in self.priors]
        _refuse_repeats(labels, labels, "prior")
        self._asked_for = None if data is None else as_analyses(data)
        for analysis in self._asked_for or ():  # a misspelt name is refused at once, not after hours of the other rows
            analysis.check_names(self.presets)
        self._option_sources = sources_from_options(given)
        self.assumptions = Assumptions.of(given.get("matrix_elements"), given.get("majorana_probability"))
        self.prior_odds = checked_odds(given.get("prior_odds"))
        self._side_by_side = True  # whether each measurement of Σ gives an analysis of its own

        self.engine = get_engine(
            given.get("engine", "quadrature"), tolerance=given.get("tolerance"), nlive=given.get("nlive")
        )
        repeats = whole(given.get("repeats", 1), "The number of repeats", 1, 100_000)
        seed = whole(given.get("seed", 0), "The seed", 0, 2**64 - 1)
        self.repeats, self.seed = (repeats, seed) if self.engine.stochastic else (1, 0)
        self.timeout = within(given.get("timeout", DEFAULT_TIMEOUT), "The timeout in seconds", 0.1, 1e8)

    @classmethod
    def of_one(cls, param: str | Prior, data: Data | None, **options: Unpack[Options]) -> Self:
        """One prior with one analysis, which holds everything that the options add."""
        study = cls([param], data if isinstance(data, Mapping) else [data], **options)
        study._side_by_side = False
        used = [each.option for each in study._option_sources if each.option != "spectra"]  # spectra multiply
        for option in used:
            if used.count(option) > 1:
                raise InputError(f"The option {flag(option)} is repeated. Give it once, or compare them with `table`.")
        if len(study._asked_for or ()) > 1:
            raise InputError("These are several analyses. Give one, or compare them with `table`.")
        return study

    def prior(self, param: str | Prior) -> Prior:
        """A prior with the ranges that the options set."""
        prior = param if isinstance(param, Prior) else self.presets.prior(param)
        return get_prior(prior, **{name: self.options.get(name) for name in RANGES})

    @cached_property
    def analyses(self) -> list[Analysis]:
        """Each of the data with each measurement of Σ that the options give. This reads the options' files."""
        added = named(self._option_sources, self.presets)
        rivals = [each for each in added if each.option in OF_SUM]
        variants = {"": added}
        if self._side_by_side and len(rivals) > 1:
            shared = [place for place, each in enumerate(added) if each.option not in OF_SUM]
            variants = {
                one.name: [added[each] for each in sorted([place, *shared])]
                for place, one in enumerate(added)
                if one.option in OF_SUM
            }
        own = self._paper_data(added) if self._asked_for is None else self._asked_for
        if 2 * len(self.priors) * len(own) * len(variants) * self.repeats > MAX_RUNS:
            raise InputError(f"That is more than the limit of {MAX_RUNS:,} runs. Split the job.")
        found = [each.within(self.presets, variants[name], name, self.assumptions) for each in own for name in variants]
        if len(found) > 1:
            labels = [each.label for each in found]
            _refuse_repeats(labels, labels, "data set")
            _refuse_repeats([tuple(each.identity()) for each in found], labels, "data set")
        return found

    def chains(self) -> list[SumChainSource]:
        """The cosmological chains among the data and the options. This reads none of them."""
        own = [source for each in self._asked_for or () for source in each.within(self.presets).sources.values()]
        sources = [*own, *(each.source for each in self._option_sources)]
        return [source for source in sources if isinstance(source, SumChainSource)]

    def engine_for(self, analysis: Analysis) -> Engine:
        """The engine with the default tolerance that suits those data, whatever else the study holds."""
        if self.engine.stochastic or "tolerance" in self.options:
            return self.engine
        if any(term.tabulated for term in analysis.likelihood.terms):
            return Quadrature(TABULATED_TOLERANCE)
        return self.engine

    def case(self, prior: Prior, analysis: Analysis, engine: Engine | None = None, *, stored: bool = False) -> Case:
        """Check that the data can be used with that prior. ``stored`` says that the runs are for a job's directory.

        The user's own code runs in child processes in a job or under a timeout, and otherwise here, for speed.
        """
        likelihood, engine = analysis.likelihood, engine or self.engine_for(analysis)
        if engine.stochastic and not prior.parameters:
            raise InputError(f"Prior {prior.name} is only a density, which a sampler cannot draw from. Use quadrature.")
        guarded = (stored or "timeout" in self.options) and (is_users(prior) or any(map(is_users, likelihood.terms)))
        inspect = partial(inspect_case, prior, likelihood, fingerprints=stored)
        if guarded:
            from mobayes.core.child_process import isolated

            inspection = isolated(inspect, self.timeout, cancelled=lambda: False)
        else:
            inspection = inspect()
        return Case(prior, analysis, engine, self.seed, inspection, self.timeout, guarded or engine.stochastic)

    def pairs(self) -> Iterator[tuple[Prior, Analysis]]:
        """In the order of a table's rows."""
        return ((prior, analysis) for prior in self.priors for analysis in self.analyses)

    def cases(self) -> tuple[list[Case], list[Refusal]]:
        """The rows that can be computed, and why each of the others cannot. If none can, the first reason is raised."""
        cases, refused = [], []
        for prior, analysis in counted(list(self.pairs()), "Checking the inputs"):
            try:
                cases.append(self.case(prior, analysis))
            except InputError as error:
                refused.append(refusal(prior, analysis, error))
        if not cases:
            raise InputError(refused[0].reason)
        return cases, refused

    def given(self, *names: str) -> dict[str, Any]:
        """Those of these options that were given."""
        return {name: self.options[name] for name in names if name in self.options}

    def only_case(self) -> Case:
        """That of a study made by :meth:`of_one`."""
        return self._only_case

    def idle_notes(self) -> tuple[str, ...]:
        """A remark for each option that was given but means nothing to the engine."""
        idle = ("tolerance",) if self.engine.stochastic else ("nlive", "repeats", "seed")
        given = [name for name in idle if name in self.options]
        return tuple(f"The option {name} has no effect on the {self.engine.name} engine." for name in given)

    @cached_property
    def _only_case(self) -> Case:
        ((prior, analysis),) = self.pairs()
        return self.case(prior, analysis)

    def _paper_data(self, added: list[OptionSource]) -> list[Analysis]:
        kinds = set()
        for option_source in added:
            try:
                kinds.add(self.presets.load(option_source.source, option_source.name).kind)
            except InputError:
                continue  # the analyses that hold it are refused
        paper = [Analysis(data, presets=self.presets) for data in PAPER_DATA]
        kept = [each for each in paper if not kinds & {term.kind for term in each.likelihood.terms}]
        return kept or [Analysis(None)]


def refusal(prior: Prior, analysis: Analysis, error: Exception) -> Refusal:
    return Refusal(prior.label, analysis.label, str(error))


def _presets(own: Any) -> Presets:
    """The built-in presets and the user's. They are new for each request, so that a changed file is read again."""
    if own is None:
        return Presets(built_in().sources)
    from mobayes.study.preset_files import as_presets

    users = as_presets(own)
    return Presets(built_in().sources | users.sources | users.priors, users.files)


def _refuse_repeats(items: list[Any], names: list[str], what: str) -> None:
    if not items:
        raise InputError(f"The list of {what}s is empty. Name at least one.")
    seen = set()
    for item, name in zip(items, names, strict=True):
        if item in seen:
            raise InputError(f"The {what} '{name}' is repeated. Name it once.")
        seen.add(item)
