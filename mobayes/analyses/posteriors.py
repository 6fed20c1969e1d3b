"""What the masses are: the posterior of the lightest mass, Σ, m_β, m_ββ and the half-lives, by ordering."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Unpack

import numpy as np
from scipy.special import log_expit, softmax

from mobayes.analyses.posterior_draws import Draws, draw, isotopes_of
from mobayes.core.errors import InputError, match_name, pair, within
from mobayes.core.files import PathLike
from mobayes.core.formatting import Printable, Rows, with_error
from mobayes.inference.review import nature_note
from mobayes.likelihoods.double_beta.term import Assumptions, double_beta_factor
from mobayes.likelihoods.term import Oscillation
from mobayes.physics.double_beta import isotope_name
from mobayes.physics.masses import ORDERINGS, Range
from mobayes.priors import Prior
from mobayes.results.bayes_factor import BayesFactor
from mobayes.results.samples import Samples, checked_files, half_life_column, posterior_roots
from mobayes.scale import odds_remarks
from mobayes.study.analysis import Data
from mobayes.study.executor import Progress, only_result
from mobayes.study.options import Options, documents_options
from mobayes.study.study import Study

QUANTITIES = {"lightest": "Lightest", "sum": "Σ", "m_beta": "m_β", "m_betabeta": "m_ββ"}
_QUANTILES: dict[str, Any] = {
    "median": 0.5,
    "lower_95": 0.05,
    "upper_95": 0.95,
    "interval_68": [0.16, 0.84],
    "interval_95": [0.025, 0.975],
}
_REACHES = (1e15, 1e40)  # years
_MATRIX_ELEMENTS = {"range": "over their range", "low": "at their low end", "high": "at their high end"}


@dataclass(frozen=True, repr=False)
class Posterior(Printable):
    """The posterior under ``NO``, ``IO`` and ``combined``. m_ββ and the half-lives are for Majorana neutrinos."""

    result: BayesFactor
    oscillation: Oscillation
    draws: dict[str, Draws]
    majorana_draws: dict[str, Draws]  # given that neutrinos are Majorana particles
    assumptions: Assumptions
    isotopes: tuple[str, ...]
    limits: dict[str, Range]  # on m_ββ, from each search in use that sets one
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

    def to_dict(self) -> dict[str, Any]:
        record = self.result.to_dict()
        return record | {
            which: record.get(which, {}) | self.summary(which) | self._decay_record(which) for which in self.draws
        }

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
        for which, each in posterior_roots(root).items():
            self.samples[which].save(each)

    def blocks(self) -> list[str | Rows]:
        result = self.result
        lines = [
            f"The orderings are combined with p(NO) = {result.scale_cells(result.ln_b_error)['p_no']}.",
            *odds_remarks(result.prior_odds),
            "m_ββ and the half-lives are given for Majorana neutrinos, with the matrix elements "
            f"{_MATRIX_ELEMENTS[self.assumptions.matrix_elements]}.",
        ]
        chances = [self._chance_rows()] if self.reaches or self.may_be_dirac else []
        return [result.title, self._mass_rows(), self._half_life_rows(), *chances, "\n".join([*lines, *result.notes])]

    def _mass_rows(self) -> Rows:
        rows = [["In eV", "Median", "Central 68%", "Central 95%", "95% below"]]
        for which in self.draws:
            for name, found in self.summary(which).items():
                spans = (" to ".join(map(_mass, found[key])) for key in ("interval_68", "interval_95"))
                median, limit = (self._cell(found, key) for key in ("median", "upper_95"))
                rows.append([f"{QUANTITIES[name]}, {which}", median, *spans, limit])
        return rows

    def _cell(self, found: dict[str, Any], key: str) -> str:
        """With its error where a chain, a table or the shape of a limit adds to it."""
        if self.result.input_error and found[key] >= 1e-3:
            return with_error(found[key], found[f"{key}_error"])
        return _mass(found[key])

    def _half_life_rows(self) -> Rows:
        rows = [["Half-life in years", "Median", "Central 68%", "Central 95%", "95% above"]]
        for which in self.draws:
            for isotope, found in self.half_lives(which).items():
                spans = (" to ".join(map(_years, found[key])) for key in ("interval_68", "interval_95"))
                rows.append([f"{isotope}, {which}", _years(found["median"]), *spans, _years(found["lower_95"])])
        return rows

    def _chance_rows(self) -> Rows:
        rows = [["Probability", *self.draws]]
        if self.may_be_dirac:
            rows.append(["Majorana neutrinos", *(with_error(*self._p_majorana(which), 4) for which in self.draws)])
        for isotope, years in self.reaches:
            cells = (with_error(*self._discovery(isotope, years, which), 4) for which in self.draws)
            rows.append([f"Decay of {isotope} found, at a reach of {years:g} yr", *cells])
        return rows


def _quantiles(draws: Draws, name: str) -> dict[str, Any]:
    samples, shares = draws.samples, np.hstack(list(_QUANTILES.values())).tolist()
    values = dict(zip(shares, samples.quantile(name, shares), strict=True))
    errors = dict(zip(shares, draws.noise.errors(samples[name], samples.weights, shares).tolist(), strict=True))
    record: dict[str, Any] = {}
    for suffix, found in (("", values), ("_error", errors)):
        for key, at in _QUANTILES.items():
            record[key + suffix] = [found[each] for each in at] if isinstance(at, list) else found[at]
    return record


def _share(draws: Draws, chosen: Any) -> tuple[float, float]:
    """The share of the weight in the chosen samples, and its error."""
    weights = draws.samples.weights
    return min(float(chosen @ weights), 1.0), float(draws.noise.share_errors(chosen[None], weights)[0])


def _mass(value: float) -> str:
    return f"{value:#.3g}" if value >= 1e-3 else f"{value:.1e}"


def _years(value: float) -> str:
    return f"{value:.2e}".replace("e+", "e")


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

    normal, inverted = (draw(case.problem(each), getattr(result, each), assumptions) for each in ORDERINGS)
    ln_shares = log_expit([result.ln_odds, -result.ln_odds])
    whole = _with_combined(normal.whole, inverted.whole, ln_shares)
    majorana = whole
    if assumptions.majorana_probability < 1:
        gains = np.array([normal.ln_majorana_gain, inverted.ln_majorana_gain])
        majorana = _with_combined(normal.majorana, inverted.majorana, ln_shares + gains)
    limits = {} if factor is None else factor.mass_limits()
    return Posterior(result, case.likelihood.oscillation, whole, majorana, assumptions, isotopes, limits, reaches)


def _with_combined(normal: Draws, inverted: Draws, ln_shares: Any) -> dict[str, Draws]:
    return {"NO": normal, "IO": inverted, "combined": Draws.mixed([normal, inverted], softmax(ln_shares))}
