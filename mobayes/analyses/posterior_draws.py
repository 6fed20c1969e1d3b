"""Weighted samples of one ordering's posterior, with m_ββ and the half-lives, for Majorana and for Dirac neutrinos."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp, softmax

from mobayes.inference.adaptive import Adaptive
from mobayes.inference.adaptive.sampling import sample
from mobayes.inference.adaptive.surrogate import Surrogate
from mobayes.inference.decay_sampling import draw_decays
from mobayes.inference.input_uncertainties import InputUncertainties
from mobayes.inference.problem import Problem
from mobayes.inference.quantiles import SampleNoise
from mobayes.likelihoods.assessment import Variation
from mobayes.likelihoods.double_beta.shapes import FORBIDDEN
from mobayes.likelihoods.double_beta.term import Assumptions, DoubleBeta, double_beta_factor, without_searches
from mobayes.likelihoods.term import Likelihood, Term
from mobayes.physics.double_beta import ISOTOPES, Isotope
from mobayes.physics.masses import Array, Masses
from mobayes.results.evidence import Evidence
from mobayes.results.samples import Samples, half_life_column


class Draws(NamedTuple):
    samples: Samples
    noise: SampleNoise

    @classmethod
    def mixed(cls, parts: Sequence["Draws"], shares: Sequence[float]) -> "Draws":
        """The union, in which each part has its share of the weight."""
        samples = Samples.mixed([(part.samples, share) for part, share in zip(parts, shares, strict=True)])
        return cls(samples, SampleNoise.joined([part.noise for part in parts]))


class OrderingDraws(NamedTuple):
    whole: Draws
    majorana: Draws  # given that neutrinos are Majorana particles
    ln_majorana_gain: float  # ln of the evidence for Majorana neutrinos over the whole evidence


def isotopes_of(likelihood: Likelihood) -> dict[str, Isotope]:
    factor = double_beta_factor(likelihood)
    return ISOTOPES if factor is None else factor.isotopes


def draw(problem: Problem, evidence: Evidence, assumptions: Assumptions) -> OrderingDraws:
    """Each nature of the neutrino is sampled by itself, so that the less probable one is as accurate as the other."""
    majorana, ln_z = _majorana(problem, evidence, assumptions.quantile)
    probability = assumptions.majorana_probability
    if probability == 1:
        return OrderingDraws(majorana, majorana, 0.0)
    dirac, ln_z_dirac = _dirac(problem, evidence)
    ln_parts = [math.log(probability) + ln_z if probability else -math.inf, math.log1p(-probability) + ln_z_dirac]
    flagged = [_flagged(majorana, 1.0), _flagged(dirac, 0.0)]
    return OrderingDraws(Draws.mixed(flagged, softmax(ln_parts)), majorana, ln_z - float(logsumexp(ln_parts)))


def _flagged(draws: Draws, majorana: float) -> Draws:
    columns = draws.samples.columns | {"majorana": np.full(len(draws.samples.weights), majorana)}
    return Draws(replace(draws.samples, columns=columns), draws.noise)


def _majorana(problem: Problem, evidence: Evidence, fixed: float | None) -> tuple[Draws, float]:
    """The samples and ln Z. ``fixed`` is the quantile of the matrix elements, if they are not averaged over."""
    masses, log_weights = _masses(problem, evidence, majorana=True)
    factor, mixing = double_beta_factor(problem.likelihood), problem.likelihood.oscillation.mixing(problem.ordering)

    def in_use(quantile: Array) -> Array:
        return quantile if fixed is None else np.full_like(quantile, fixed)

    log_likelihood = None if factor is None else lambda m_betabeta, at: factor.at_mass(m_betabeta, in_use(at))
    decays = draw_decays(masses, mixing, log_likelihood)
    return _weighted(problem, masses, log_weights + decays.log_weight, decays.m_betabeta, in_use(decays.quantile))


def _dirac(problem: Problem, evidence: Evidence) -> tuple[Draws, float]:
    """The same where there is no decay, which the samples show as m_ββ = 0."""
    masses, log_weights = _masses(problem, evidence, majorana=False)
    factor, zeros = double_beta_factor(problem.likelihood), np.zeros(len(log_weights))
    no_decay = 0.0 if factor is None else max(factor.no_decay, FORBIDDEN)
    draws, ln_z = _weighted(problem, masses, log_weights, zeros, zeros)
    return draws, ln_z + no_decay


def _masses(problem: Problem, evidence: Evidence, majorana: bool) -> tuple[Masses, Array]:
    """Masses that suit that nature of the neutrino, and ln of weights that leave the double-beta searches out."""
    likelihood, guide = problem.likelihood, None
    factor = double_beta_factor(likelihood)
    if evidence.nested_runs:
        masses, log_weights = _from_runs(problem, evidence)
        if factor is not None:
            log_weights = log_weights - np.maximum(factor.log_likelihood(masses), FORBIDDEN)
        return masses, log_weights
    if majorana:
        problem, guide = guided(problem)
    elif factor is not None:
        problem = replace(problem, likelihood=without_searches(likelihood))
    points, log_weights = sample(Adaptive(tolerance=1e-3).locate(problem), seed=0)
    if guide is not None:
        log_weights = log_weights - guide.log_likelihood(points.masses)
    return points.masses, log_weights - math.log(len(log_weights))


def guided(problem: Problem) -> tuple[Problem, Surrogate | None]:
    """With a quick stand-in for any searches of Majorana neutrinos, and that stand-in."""
    likelihood, factor = problem.likelihood, double_beta_factor(problem.likelihood)
    if factor is None:
        return problem, None
    certain = factor.assuming(replace(factor.assumptions, majorana_probability=1.0))
    guide = Surrogate.of(certain, problem.ordering, likelihood.oscillation.window(problem.ordering))
    return replace(problem, likelihood=Likelihood((*without_searches(likelihood).terms, guide))), guide


def _from_runs(problem: Problem, evidence: Evidence) -> tuple[Masses, Array]:
    run = evidence.samples()
    weights = run.get_weights()
    kept = np.random.default_rng(0).permutation(np.flatnonzero(weights > 1e-9 * weights.max()))  # they come sorted
    columns = (run[name].to_numpy()[kept] for name in ("lightest", "dm21", "abs_dm31"))
    return Masses.from_lightest(problem.ordering, *columns), np.log(weights[kept])


def _weighted(
    problem: Problem, masses: Masses, log_weights: Array, m_betabeta: Array, quantile: Array
) -> tuple[Draws, float]:
    """The samples with their noise, and ln of the sum of the weights."""
    likelihood = problem.likelihood
    oscillation = likelihood.oscillation
    mixing, massless = (
        oscillation.mixing(problem.ordering),
        Masses.from_lightest(problem.ordering, 0.0, *oscillation.best_fit(problem.ordering)),
    )
    floors = {"sum": float(massless.total), "m_beta": math.sqrt(massless.beta_squared(mixing))}
    columns = {
        "lightest": masses.lightest,
        "sum": masses.total,
        "m_beta": np.sqrt(masses.beta_squared(mixing)),
        "m_betabeta": m_betabeta,
        **{name: getattr(masses, name) for name in ("m1", "m2", "m3", "dm21", "dm31")},
    }
    with np.errstate(divide="ignore"):
        for name, isotope in isotopes_of(likelihood).items():
            columns[half_life_column(name)] = isotope.half_life(m_betabeta, quantile)
    terms = tuple(
        _AtDraws(name=term.name, term=term, m_betabeta=m_betabeta, quantile=quantile)
        if isinstance(term, DoubleBeta)
        else term
        for term in likelihood.factors
    )
    samples = Samples(columns, softmax(log_weights), likelihood.log_likelihood(masses), floors)
    return Draws(samples, SampleNoise.of(InputUncertainties(likelihood, terms), masses)), float(logsumexp(log_weights))


@dataclass(frozen=True, kw_only=True, eq=False)
class _AtDraws(Term):
    """The searches at the m_ββ and matrix elements of each sample, so that their uncertainties move those too."""

    term: DoubleBeta
    m_betabeta: Array
    quantile: Array

    def log_likelihood(self, masses: Masses) -> Array:
        return self._of(self.term)

    def _of(self, term: DoubleBeta) -> Array:
        return np.asarray(np.maximum(term.at_mass(self.m_betabeta, self.quantile), FORBIDDEN))

    def _change_to(self, other: DoubleBeta, masses: Masses) -> Array:
        return self._of(other) - self._of(self.term)

    def variations(self) -> tuple[Variation, ...]:
        return tuple(self.term.shape_variations(self._change_to))
