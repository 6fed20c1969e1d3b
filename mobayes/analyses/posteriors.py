"""What the masses are: the posterior of the lightest mass, Σ, m_β, m_ββ and the half-lives, by ordering."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Unpack

import numpy as np
from scipy.special import log_expit, softmax

from mobayes.analyses.mass_densities import MassDensities
from mobayes.analyses.posterior_draws import Draws, draw, isotopes_of
from mobayes.core.errors import InputError, match_name, pair, within
from mobayes.core.files import PathLike
from mobayes.core.formatting import Block, Printable
from mobayes.inference.input_check import nature_note
from mobayes.likelihoods.double_beta.term import Assumptions, double_beta_factor
from mobayes.likelihoods.term import Oscillation
from mobayes.physics.double_beta import isotope_name
from mobayes.physics.masses import Ordering, Range
from mobayes.priors import Prior
from mobayes.results.bayes_factor import BayesFactor
from mobayes.results.getdist_files import checked_files, posterior_roots
from mobayes.results.posterior_summary import QUANTITIES, PosteriorSummary
from mobayes.results.samples import Samples, half_life_column
from mobayes.study.analysis import Data
from mobayes.study.executor import Progress, only_result
from mobayes.study.options import Options, documents_options
from mobayes.study.study import Study

_QUANTILES: dict[str, Any] = {
    "median": 0.5,
    "lower_95": 0.05,
    "upper_95": 0.95,
    "interval_68": [0.16, 0.84],
    "interval_95": [0.025, 0.975],
}
_REACHES = (1e15, 1e40)  # years


@dataclass(frozen=True, repr=False, eq=False)
class Posterior(Printable):
    """The posterior under ``NO``, ``IO`` and ``combined``. m_ββ and the half-lives are for Majorana neutrinos."""

    result: BayesFactor
    oscillation: Oscillation
    draws: dict[str, Draws]
    majorana_draws: dict[str, Draws]  # given that neutrinos are Majorana particles
    assumptions: Assumptions
    isotopes: tuple[str, ...]
    limits: dict[str, Range]  # on m_ββ, from each search in use that sets one
    densities: MassDensities
    reaches: tuple[tuple[str, float], ...] = ()  # the isotope and half-life of each future search to report on

    @property
    def samples(self) -> dict[str, Samples]:
        """If neutrinos may be Dirac particles, the rows in which they are have ``majorana`` = 0 and m_ββ = 0."""
        return {which: each.samples for which, each in self.draws.items()}

    @property
    def majorana_samples(self) -> dict[str, Samples]:
        """The samples given that neutrinos are Majorana particles."""
        return {which: each.samples for which, each in self.majorana_draws.items()}

    @property
    def may_be_dirac(self) -> bool:
        return self.assumptions.majorana_probability < 1

    def summary(self, which: str) -> dict[str, dict[str, Any]]:
        """The median, one-sided limits and central intervals of each quantity, in eV, each with its ``_error``."""
        which = match_name(which, self.draws, "posterior")
        return {
            name: _quantiles(self.majorana_draws[which] if name == "m_betabeta" else self.draws[which], name)
            for name in QUANTITIES
        }

    def half_lives(self, which: str) -> dict[str, dict[str, Any]]:
        """The same for each isotope's half-life, in years."""
        draws = self.majorana_draws[match_name(which, self.draws, "posterior")]
        return {isotope: _quantiles(draws, half_life_column(isotope)) for isotope in self.isotopes}

    def p_majorana(self, which: str = "combined") -> float:
        """The posterior probability that neutrinos are Majorana particles."""
        return self._p_majorana(match_name(which, self.draws, "posterior"))[0]

    def _p_majorana(self, which: str) -> tuple[float, float]:
        draws = self.draws[which]
        return _share(draws, draws.samples["majorana"] == 1) if self.may_be_dirac else (1.0, 0.0)

    def discovery_probability(self, isotope: str, years: float, which: str = "combined") -> float:
        """The probability that neutrinos are Majorana particles, and that the half-life is within a search's reach.

        Args:
            isotope: Such as ``"Xe136"``.
            years: The longest half-life that the search would find.
            which: ``"NO"`` or ``"IO"`` for the probability given that ordering, or ``"combined"``.
        """
        reach = _checked_reach((isotope, years), self.isotopes)
        return self._discovery(*reach, match_name(which, self.draws, "posterior"))[0]

    def _discovery(self, isotope: str, years: float, which: str) -> tuple[float, float]:
        draws = self.draws[which]
        return _share(draws, draws.samples[half_life_column(isotope)] <= years)

    @property
    def summarised(self) -> PosteriorSummary:
        """Everything that is printed or saved as JSON, without the samples."""
        records = {which: self.summary(which) | self._decay_record(which) for which in self.draws}
        return PosteriorSummary(self.result, records, self.assumptions.matrix_elements, self.may_be_dirac)

    def to_dict(self) -> dict[str, Any]:
        return self.summarised.to_dict()

    def _decay_record(self, which: str) -> dict[str, Any]:
        p_majorana, p_error = self._p_majorana(which)
        record = {"half_life": self.half_lives(which), "p_majorana": p_majorana, "p_majorana_error": p_error}
        searches = []
        for isotope, years in self.reaches:
            found, error = self._discovery(isotope, years, which)
            searches.append({"isotope": isotope, "reach": years, "probability": found, "probability_error": error})
        return record | {"discovery": searches}

    def save(self, root: PathLike) -> None:
        """Write the combined samples under ``root``, and each ordering's under ``root_NO`` and ``root_IO``."""
        checked_files(root, self.result.input_hashes)
        for which, samples in self.samples.items():
            samples.save(posterior_roots(root)[which])

    def blocks(self) -> list[Block]:
        return self.summarised.blocks()

    def latex_blocks(self) -> list[Block]:
        return self.summarised.latex_blocks()

    def flat_records(self) -> list[dict[str, Any]]:
        return self.summarised.flat_records()


def _quantiles(draws: Draws, name: str) -> dict[str, Any]:
    samples, shares = draws.samples, np.hstack(list(_QUANTILES.values())).tolist()
    values, errors = (
        dict(zip(shares, each.tolist(), strict=True))
        for each in draws.noise.quantiles(samples[name], samples.weights, shares)
    )
    record: dict[str, Any] = {}
    for suffix, found in (("", values), ("_error", errors)):
        for key, at in _QUANTILES.items():
            record[key + suffix] = [found[each] for each in at] if isinstance(at, list) else found[at]
    return record


def _share(draws: Draws, chosen: Any) -> tuple[float, float]:
    """The share of the weight in the chosen samples, and its error."""
    weights = draws.samples.weights
    return min(float(chosen @ weights), 1.0), float(draws.noise.share_errors(chosen[None], weights)[0])


def _checked_reach(reach: Any, isotopes: Iterable[str]) -> tuple[str, float]:
    isotope, years = pair(reach, "A reach", "items, an isotope and a half-life in years")
    return match_name(isotope_name(isotope), isotopes, "isotope"), within(years, "A reach in years", *_REACHES)


@documents_options
def posterior(
    param: str | Prior,
    data: Data | None = None,
    *,
    reach: Iterable[tuple[str, float]] = (),
    workers: int | None = None,
    progress: Progress | None = None,
    **options: Unpack[Options],
) -> Posterior:
    """The posterior of the masses under one prior. The options are those of :func:`mobayes.evidence`.

    ``reach`` lists future searches as (isotope, half-life in years). The result gives the chance of each.
    """
    if isinstance(reach, str) or not isinstance(reach, Iterable):
        raise InputError(f"`reach` must be a list such as [('Xe136', 1e28)], not {reach!r}.")
    study = Study.of_one(param, data, **options)
    case = study.only_case()
    isotopes, factor = tuple(isotopes_of(case.likelihood)), double_beta_factor(case.likelihood)
    reaches = tuple(_checked_reach(each, isotopes) for each in reach)
    result = only_result(study, workers, progress)
    assumptions = study.assumptions if factor is None else factor.assumptions
    if factor is None and case.prior.majorana_probability is not None:
        assumptions = replace(assumptions, majorana_probability=case.prior.majorana_probability)
        result = replace(result, notes=(*result.notes, nature_note(case.prior)))

    problems = {each: case.problem(each) for each in result.orderings}
    drawn = {each: draw(problem, getattr(result, each), assumptions) for each, problem in problems.items()}
    ln_shares = log_expit([result.ln_odds if each == "NO" else -result.ln_odds for each in drawn])
    shares = majorana_shares = softmax(ln_shares)
    whole = majorana = _with_combined({name: each.whole for name, each in drawn.items()}, shares)
    if assumptions.majorana_probability < 1:
        majorana_shares = softmax(ln_shares + [each.ln_majorana_gain for each in drawn.values()])
        majorana = _with_combined({name: each.majorana for name, each in drawn.items()}, majorana_shares)
    limits = {} if factor is None else factor.mass_limits()
    densities = MassDensities(
        result, problems, shares.tolist(), majorana_shares.tolist(), assumptions.majorana_probability < 1
    )
    return Posterior(
        result, case.likelihood.oscillation, whole, majorana, assumptions, isotopes, limits, densities, reaches
    )


def _with_combined(draws: dict[Ordering, Draws], shares: Any) -> dict[str, Draws]:
    return {**draws, "combined": Draws.mixed(list(draws.values()), shares)}  # type: ignore[dict-item]
