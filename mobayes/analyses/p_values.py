"""The p-value of each ordering, by toys drawn at its own best fit."""

from functools import lru_cache
from typing import Unpack

import numpy as np

from mobayes.analyses.combination import Combination, oscillation_terms, with_spectra_as_maps
from mobayes.analyses.repetition import Repetition
from mobayes.core.errors import InputError, checked_seed, whole
from mobayes.core.pool import Workers
from mobayes.core.progress import stage
from mobayes.core.threads import one_thread
from mobayes.core.version import __version__
from mobayes.experiments.parameter_grid import LARGE
from mobayes.inference.fit.comparisons import probes_of
from mobayes.inference.frequentist.feldman_cousins import upper_limit
from mobayes.inference.frequentist.masses import BestSplittings, MassPoint, MassProbes, MassTable, MassToys, known_form
from mobayes.inference.frequentist.tails import Distribution, Toys, distribution
from mobayes.likelihoods.double_beta.shapes import Counting
from mobayes.likelihoods.double_beta.term import DoubleBeta
from mobayes.likelihoods.gaussian import SumGaussian
from mobayes.likelihoods.sum_curve import SumCurve
from mobayes.likelihoods.term import Likelihood, Oscillation, Term
from mobayes.physics.masses import ORDERINGS, Ordering
from mobayes.priors.base import RANGES
from mobayes.results.significance import OrderingTest, Significance
from mobayes.study.analysis import Analysis, Data
from mobayes.study.options import ModelOptions, model_options
from mobayes.study.study import Study

MOST_TOYS = 10_000_000  # of each ordering
_USUAL_TOYS, _TOYS_OF_SPECTRA = 40_000, 5_000


def significance(
    data: Data | None = None,
    *,
    toys: int | None = None,
    seed: int = 0,
    workers: int | None = None,
    scheduler: str | None = None,
    **options: Unpack[ModelOptions],
) -> Significance:
    """The p-value of each ordering, and CLs, for T = χ²(IO) − χ²(NO) minimised over every parameter.

    >>> found = significance("osc+desi-dr2")
    >>> round(found.delta_chi2, 2), round(found.sum_upper_95["any"], 4)
    (5.27, 0.0524)

    Args:
        data: Presets joined by ``+``, or a likelihood.
        toys: Of each ordering. The default is 40,000, or 5,000 with spectra.
        seed: The same seed gives the same numbers, wherever the toys run.
        workers: Local processes that share the toys. Default: 1.
        scheduler: The address of a Dask scheduler, whose workers then do so.
        options: Those of :func:`evidence` that add data, such as ``sum_chain``, ``spectra`` or ``presets``.
    """
    where, seed = Workers.of(workers, scheduler), checked_seed(seed)
    toys = None if toys is None else whole(toys, "The number of toys", 100, MOST_TOYS)
    given = model_options(options, "significance", idle=(*RANGES, "prior_odds"))
    return significance_of(Study.of_one("D", data, **given).analyses[0], toys, seed, where)


@one_thread()
def significance_of(analysis: Analysis, toys: int | None, seed: int, workers: Workers) -> Significance:
    """As :func:`significance`, with checked arguments."""
    likelihood = with_spectra_as_maps(analysis.terms, keeps_beam_angles=True)
    of_masses, terms = probes_of(likelihood), tuple(oscillation_terms(likelihood))
    probes, oscillation = MassProbes(of_masses), _combination(terms, tuple(map(id, terms)))
    has_splitting = LARGE in oscillation.measured
    if not has_splitting and (of_masses or not any(term.delta_chi2 is not None for term in oscillation.terms)):
        raise InputError(
            "These data do not measure the large splitting, so the orderings cannot be told apart. Add oscillation "
            "data, such as 'nufit6.1' or 'osc'."
        )
    repetition = Repetition(oscillation)
    oscillation.posteriors.errors  # noqa: B018, which refuses maps that leave the best fit open
    toys = toys or (_TOYS_OF_SPECTRA if repetition.has_spectra else _USUAL_TOYS)

    best = {each: _best_fit(oscillation, probes, each) for each in ORDERINGS} if has_splitting else {}
    observed = oscillation.term.fitted_delta_chi2() + (best["IO"].chi2 - best["NO"].chi2 if best else 0.0)
    tests = {}
    for truth in ORDERINGS:
        splittings = masses = None
        if best:
            _check_covered(of_masses, best[truth])
            with stage(f"Preparing toys of {truth}"):
                splittings = repetition.toys(truth, best[truth].splittings.abs_dm32)
        if probes.observed.size:
            masses = MassToys(probes, best[truth], [each.splittings for each in best.values()])
        model = Toys(truth, splittings, masses, repetition.expected[truth], bool(repetition.without_expected))
        found = distribution(model, observed, toys, seed, workers)
        tests[truth] = _test(found, observed, likelihood, _true_point(oscillation, best.get(truth)))
    return Significance(
        data=analysis.data,
        label=analysis.with_likelihood(likelihood).label,
        delta_chi2=observed,
        NO=tests["NO"],
        IO=tests["IO"],
        toys=toys,
        seed=seed,
        sum_upper_95=_limits_on_sum(of_masses, best),
        gaussian_delta_chi2=(*repetition.with_expected, *repetition.without_expected),
        notes=(*oscillation.notes(), *_notes(repetition, of_masses, likelihood)),
        inputs=tuple(each.provenance for each in likelihood.terms),
        mobayes_version=__version__,
    )


@lru_cache(maxsize=4)
def _combination(terms: tuple[Oscillation, ...], identities: tuple[int, ...]) -> Combination:
    """The analyses of a report mostly share their oscillation data. Equal terms may differ in name or source."""
    return Combination(terms)


def _best_fit(oscillation: Combination, probes: MassProbes, ordering: Ordering) -> MassPoint:
    """Its χ² is what the mass scale adds to that of the oscillation data."""
    (abs_dm32, error), dm21 = oscillation.splitting(ordering), oscillation.posteriors.under[ordering].best["dm21"]
    splittings = BestSplittings(ordering, dm21, abs_dm32, oscillation.term.mixing(ordering))
    if not probes.observed.size:
        return MassPoint(0.0, splittings, None, None, None)
    return MassTable(probes, splittings, probes.observed).best(probes.observed, error)


def _check_covered(terms: list[Term], best: MassPoint) -> None:
    for term in terms:
        if isinstance(term, SumCurve) and (total := best.splittings.masses(best.lightest).total) > term.covered[1]:
            raise InputError(
                f"The {term.what} '{term.name}' ends at Σ = {term.covered[1]:.3g} eV, before the best fit of "
                f"{best.splittings.ordering} at {total:.3g} eV. Use one that reaches further."
            )


def _true_point(oscillation: Combination, best: MassPoint | None) -> dict[str, float]:
    if best is None:
        return {}
    masses = best.splittings.masses(best.lightest or 0.0)
    point = oscillation.posteriors.under[masses.ordering].best | {
        "dm31": masses.dm31,
        "dm32": masses.dm31 - masses.dm21,
    }
    if best.lightest is not None:
        point |= {"lightest": best.lightest, "sum": masses.total}
    if best.m_betabeta is not None:
        point |= {"m_betabeta": best.m_betabeta, "matrix_elements": best.matrix_elements}
    return {name: float(value) for name, value in point.items()}


def _test(found: Distribution, observed: float, likelihood: Likelihood, point: dict[str, float]) -> OrderingTest:
    """An error ε of ln B from a term's model is one of 2ε in T, which gives p a range."""
    tail, p_range = found.tail(observed), None
    if of_models := 2 * float(np.linalg.norm(list(likelihood.model_errors().values()))):
        low, high = sorted(found.tail(observed + shift).p_value for shift in (-of_models, of_models))
        p_range = low, high
    return OrderingTest(
        tail.p_value, tail.rest, tail.error, tail.is_bound, p_range, tail.expected, point, found.density
    )


def _limits_on_sum(terms: list[Term], best: dict[Ordering, MassPoint]) -> dict[str, float]:
    forms = [known_form(term) for term in terms if isinstance(term, SumGaussian | SumCurve)]
    floors = {"any": 0.0} | {ordering: each.splittings.masses(0.0).total for ordering, each in best.items()}
    return {name: upper_limit(forms, floor) for name, floor in floors.items()} if forms else {}


def _notes(repetition: Repetition, of_masses: list[Term], likelihood: Likelihood) -> list[str]:
    notes = []
    if own := [*repetition.with_expected, *repetition.without_expected]:
        notes.append(f"The own Δχ² of {', '.join(own)} is taken as Gaussian, which is rough where δCP matters.")
    if unknown := repetition.without_expected:
        notes.append(
            f"No `expected_delta_chi2` says how sensitive {', '.join(unknown)} is. So each p-value is a bound, at the "
            "least favourable sensitivity."
        )
    if repetition.as_gaussians:
        notes.append(f"The splitting of {', '.join(repetition.as_gaussians)} scatters as its nearest Gaussian.")
    searches = [part for term in of_masses if isinstance(term, DoubleBeta) for part in term.members()]
    if curves := [term.name for term in searches if not isinstance(term.searches[0].shape, Counting)]:
        notes.append(f"With no counts to draw, {', '.join(curves)} scatters as a Gaussian in the root of its −2 ln L.")
    if stated := likelihood.model_errors():
        notes.append(f"The range of each p-value is from what a simplified model of {', '.join(stated)} may miss.")
    return notes
