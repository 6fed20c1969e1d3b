"""Everything that a report says of a study. What fails for one analysis is recorded, and the rest goes on."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar

from mobayes.analyses.job import run_study
from mobayes.analyses.mass_densities import MassDensities
from mobayes.analyses.oscillation_fit import fit
from mobayes.analyses.p_values import significance_of
from mobayes.analyses.parts import Part, Split
from mobayes.analyses.posteriors import posterior
from mobayes.analyses.robustness import robust
from mobayes.core.errors import ComputationError, InputError, MobayesError, match_name
from mobayes.core.files import PathLike
from mobayes.core.formatting import readable
from mobayes.core.pool import Workers
from mobayes.core.progress import counted
from mobayes.inference.fit.tension import tensions
from mobayes.inference.problem import under
from mobayes.inference.solution import Solution
from mobayes.likelihoods.term import DeltaChi2, Likelihood, Oscillation
from mobayes.physics.masses import Ordering
from mobayes.priors import Prior
from mobayes.priors.base import RANGES
from mobayes.results.bayes_factor import BayesFactor, prior_label
from mobayes.results.classes import Robustness
from mobayes.results.oscillation_fit import OscillationFit
from mobayes.results.posterior_summary import MassQuantiles
from mobayes.results.significance import Significance
from mobayes.results.table import Table
from mobayes.results.tension import Tension
from mobayes.study.analysis import Analysis
from mobayes.study.executor import Progress, compute
from mobayes.study.study import ASSUMPTIONS, Study, refusal

USUAL_LEAD = "D-linear"
MOST_IN_DETAIL = 3  # analyses; a larger study has no figure for each one, and of the masses draws only Σ
_TOYS = 2000  # of each ordering, which give a p-value to about 6%

T = TypeVar("T")


@dataclass
class AnalysisData:
    """One analysis. What could not be computed is empty or ``None``, and ``gaps`` says why."""

    analysis: Analysis
    results: Table
    parts: list[tuple[BayesFactor, list[Part]]] = field(default_factory=list)
    classes: Robustness | None = None
    fit: dict[Ordering, Tension] | None = None
    significance: Significance | None = None
    oscillation_fit: OscillationFit | None = None  # if any of the data measure an angle
    masses: MassQuantiles | None = None  # under the lead prior
    densities: MassDensities | None = None  # of that posterior, for its figure
    gaps: list[str] = field(default_factory=list)

    @property
    def label(self) -> str:
        return self.results[0].label

    @property
    def measures_masses(self) -> bool:
        """Whether any of the data depend on more than the splittings."""
        return not all(term.splittings_only for term in self.analysis.likelihood.terms)

    @property
    def can_disagree(self) -> bool:
        """Whether the check of fit has anything to compare."""
        terms = [term for term in self.analysis.likelihood.terms if not isinstance(term, DeltaChi2)]
        return len(terms) > 1

    def attempt(self, what: str, work: Callable[..., T], *arguments: Any, **keywords: Any) -> T | None:
        """The result of ``work``, or else ``None`` and a line in ``gaps``."""
        try:
            return work(*arguments, **keywords)
        except MobayesError as error:
            self.gaps.append(readable(f"Left out for {self.label}: {what}. {error}"))
            return None


@dataclass(frozen=True)
class ReportData:
    """The rows of a study, and a section for each analysis that has any."""

    study: Study
    lead: Prior
    results: Table
    sections: list[AnalysisData]
    failures: list[str]  # a line for each computation of a row that failed; refused rows are in ``results``

    @cached_property
    def params_by_label(self) -> dict[str, set[str]]:
        """The names of the priors that have each label."""
        found = defaultdict[str, set[str]](set)
        for result in self.results:
            found[result.prior_label].add(result.param)
        return found


def lead_prior(study: Study, name: str | None) -> Prior:
    """The prior under which the masses are given: the one named, or else D-linear, or else the study's first."""
    by_name = {prior.name: prior for prior in reversed(study.priors)} | {prior.label: prior for prior in study.priors}
    if name is not None:
        return by_name[match_name(name, by_name, "lead prior, among those of the study,")]
    return by_name.get(USUAL_LEAD, study.priors[0])


def gather_report_data(
    study: Study,
    lead: Prior,
    store: PathLike,
    workers: int | None,
    progress: Progress | None,
    say: Callable[[str], None],
) -> ReportData:
    """A sampler's runs are kept in ``store``. All but the Bayes factors comes from quadrature, whatever the engine."""
    if study.engine.stochastic:
        results, failures = _sampled_rows(study, store, workers, progress, say)
    else:
        results, failures = _integrated_rows(study, workers)
    if not results:
        raise ComputationError(failures[0]) if failures else InputError(results.refused[0].reason)
    sections = []
    for analysis in counted(study.analyses, "Analyses"):
        own = Table(result for result in results if result.label == readable(analysis.label))
        if own:
            sections.append(_section(study, lead, analysis, own))
    return ReportData(study, lead, results, sections, failures)


def _integrated_rows(study: Study, workers: int | None) -> tuple[Table, list[str]]:
    results, failed = Table(), Table()
    for prior, analysis in counted(list(study.pairs()), "Bayes factors"):
        try:
            results.extend(compute(study, workers, cases=[study.case(prior, analysis)]))
        except InputError as error:
            results.refused.append(refusal(prior, analysis, error))
        except ComputationError as error:
            failed.refused.append(refusal(prior, analysis, error))
    return results, failed.refusals()


def _sampled_rows(
    study: Study, store: PathLike, workers: int | None, progress: Progress | None, say: Callable[[str], None]
) -> tuple[Table, list[str]]:
    """Only the rows of this study, though the directory may hold those of earlier ones too."""
    stored = run_study(study, store, workers=workers, progress=progress, report=say)
    by_labels = {(_prior_of(result), result.label): result for result in stored}
    refused = {(each.param, each.label) for each in stored.refused}
    results = Table(refused=stored.refused)
    for prior, analysis in study.pairs():
        result = by_labels.get((prior.label, readable(analysis.label)))
        if result is not None and (prior.label, analysis.label) not in refused:
            results.append(result)
    return results, [f"Run {name} failed. {reason}" for name, reason in stored.failures.items()]


def _prior_of(result: BayesFactor) -> str:
    """The ``label`` of the result's :class:`Prior`, which ignores any that the user chose for display."""
    return prior_label(result.param, result.settings.get("changed_ranges", {}))


def _section(study: Study, lead: Prior, analysis: Analysis, results: Table) -> AnalysisData:
    section = AnalysisData(analysis, results)
    loaded = Analysis(analysis.likelihood, analysis.label, analysis.tex)  # so that no file is read again
    options = study.given(*RANGES, *ASSUMPTIONS) | {"prior_odds": study.prior_odds}

    splits: dict[float | None, tuple[Split, Solution]] = {}  # for the priors of each nature of the neutrino

    def parts_under(prior: Prior, result: BayesFactor) -> list[Part]:
        """A sampler's noise is kept out of the last part."""
        nature = prior.majorana_probability
        alike = [each for each in priors if each.majorana_probability == nature]
        if nature not in splits:
            split = Split.of(under(prior, loaded.likelihood))
            splits[nature] = split, split.solved(alike)
        split, solution = splits[nature]
        steps = [*(None for _ in split.further), None if result.NO.runs else result]
        return split.parts(solution, alike.index(prior), steps)

    by_label = {_prior_of(result): result for result in results}
    priors = [prior for prior in study.priors if prior.label in by_label]
    for prior in priors:
        result = by_label[prior.label]
        parts = section.attempt(f"the parts of ln B under prior {prior.label}", parts_under, prior, result)
        if parts is not None:
            section.parts.append((result, parts))
    section.classes = section.attempt("the bounds over classes of priors", robust, loaded, **options)
    section.fit = section.attempt("the check of fit", tensions, loaded.likelihood)
    section.significance = section.attempt("the p-values", significance_of, loaded, _TOYS, 0, Workers())
    terms = [term for term in loaded.likelihood.terms if term.splittings_only]
    if any(term.marginalises or (isinstance(term, Oscillation) and term.reads_angles) for term in terms):
        section.oscillation_fit = section.attempt(
            "the oscillation fit", fit, Likelihood(tuple(terms)), prior_odds=study.prior_odds
        )
    masses = section.attempt(f"the masses under prior {lead.label}", posterior, lead, loaded, **options)
    if masses is not None:
        section.masses = MassQuantiles(masses.result, {which: masses.summary(which) for which in masses.draws})
        section.densities = masses.densities
    return section
