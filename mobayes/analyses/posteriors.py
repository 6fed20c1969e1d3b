"""What the masses are: the posterior of the lightest mass, Σ, m_β and m_ββ, for each ordering and for both."""

import math
from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np
from scipy.special import expit

from mobayes.core.errors import match_name
from mobayes.core.files import PathLike
from mobayes.core.formatting import Printable, Rows, with_error
from mobayes.inference.adaptive import Adaptive
from mobayes.inference.adaptive.sampling import sample
from mobayes.inference.doubts import Doubts
from mobayes.inference.problem import Problem
from mobayes.inference.quantiles import SampleNoise
from mobayes.likelihoods.term import Oscillation
from mobayes.physics.masses import ORDERINGS, Array, Masses
from mobayes.priors import Prior
from mobayes.results.bayes_factor import BayesFactor
from mobayes.results.evidence import Evidence
from mobayes.results.samples import Samples, checked_files, posterior_roots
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


@dataclass(frozen=True, repr=False)
class Posterior(Printable):
    result: BayesFactor
    oscillation: Oscillation
    samples: dict[str, Samples]  # under NO, IO and combined
    noise: dict[str, SampleNoise]

    def summary(self, which: str) -> dict[str, dict[str, Any]]:
        """The median, one-sided limits and central intervals of each quantity, in eV, each with its ``_error``."""
        which = match_name(which, self.samples, "posterior")
        return {name: self._quantiles(which, name) for name in QUANTITIES}

    def _quantiles(self, which: str, name: str) -> dict[str, Any]:
        samples, shares = self.samples[which], np.hstack(list(_QUANTILES.values())).tolist()
        values = dict(zip(shares, samples.quantile(name, shares), strict=True))
        errors = dict(
            zip(shares, self.noise[which].errors(samples[name], samples.weights, shares).tolist(), strict=True)
        )
        record: dict[str, Any] = {}
        for suffix, found in (("", values), ("_error", errors)):
            for key, at in _QUANTILES.items():
                record[key + suffix] = [found[each] for each in at] if isinstance(at, list) else found[at]
        return record

    def to_dict(self) -> dict[str, Any]:
        record = self.result.to_dict()
        return record | {which: record.get(which, {}) | self.summary(which) for which in self.samples}

    def save(self, root: PathLike) -> None:
        """Write the combined samples under ``root``, and each ordering's under ``root_NO`` and ``root_IO``."""
        checked_files(root, self.result.input_hashes)
        for which, each in posterior_roots(root).items():
            self.samples[which].save(each)

    def blocks(self) -> list[str | Rows]:
        result, rows = self.result, [["In eV", "Median", "Central 68%", "Central 95%", "95% below"]]
        for which in self.samples:
            for name, found in self.summary(which).items():
                spans = (" to ".join(map(_mass, found[key])) for key in ("interval_68", "interval_95"))
                median, limit = (self._cell(found, key) for key in ("median", "upper_95"))
                rows.append([f"{QUANTITIES[name]}, {which}", median, *spans, limit])
        p_no = result.scale_cells(result.ln_b_error)["p_no"]
        return [result.title, rows, "\n".join([f"The orderings are combined with p(NO) = {p_no}.", *result.notes])]

    def _cell(self, found: dict[str, Any], key: str) -> str:
        """With its error where a chain or table adds to it."""
        if self.result.input_error and found[key] >= 1e-3:
            return with_error(found[key], found[f"{key}_error"])
        return _mass(found[key])


def _mass(value: float) -> str:
    return f"{value:#.3g}" if value >= 1e-3 else f"{value:.1e}"


@documents_options
def posterior(
    param: str | Prior,
    data: Data | None = None,
    *,
    workers: int | None = None,
    progress: Progress | None = None,
    **options: Unpack[Options],
) -> Posterior:
    """The posterior of the masses under one prior. The options are those of :func:`mobayes.evidence`."""
    study = Study.of_one(param, data, **options)
    result, case = only_result(study, workers, progress), study.only_case()
    doubts, samples, noise = Doubts(case.likelihood.factors), dict[str, Samples](), dict[str, SampleNoise]()
    for ordering in ORDERINGS:
        problem, evidence = case.problem(ordering), getattr(result, ordering)
        masses, weights = _from_runs(problem, evidence) if evidence.nested_runs else _from_quadrature(problem)
        samples[ordering], noise[ordering] = _samples(problem, masses, weights), SampleNoise.of(doubts, masses)
    samples["combined"] = Samples.mixed([(samples["NO"], expit(result.ln_b)), (samples["IO"], expit(-result.ln_b))])
    noise["combined"] = noise["NO"].followed_by(noise["IO"])
    return Posterior(result, case.likelihood.oscillation, samples, noise)


def _samples(problem: Problem, masses: Masses, weights: Array) -> Samples:
    from scipy.stats import qmc

    mixing, size = problem.likelihood.oscillation.mixing(problem.ordering), len(weights)
    phases = np.empty((size, 2))  # dealt out along the lightest mass, so that each range of it gets an even spread
    phases[np.argsort(masses.lightest)] = math.tau * qmc.Sobol(2, seed=0).random_base2(size.bit_length())[:size]
    columns = {
        "lightest": masses.lightest,
        "sum": masses.total,
        "m_beta": np.sqrt(masses.beta_squared(mixing)),
        "m_betabeta": masses.beta_beta(mixing, phases[:, 0], phases[:, 1]),
        **{name: getattr(masses, name) for name in ("m1", "m2", "m3", "dm21", "dm31")},
    }
    return Samples(columns, weights / weights.sum(), problem.likelihood.log_likelihood(masses))


def _from_quadrature(problem: Problem) -> tuple[Masses, Array]:
    points, log_weights = sample(Adaptive(tolerance=1e-3).locate(problem), seed=0)
    return points.masses, np.exp(log_weights - log_weights.max())


def _from_runs(problem: Problem, evidence: Evidence) -> tuple[Masses, Array]:
    run = evidence.samples()
    weights = run.get_weights()
    kept = np.random.default_rng(0).permutation(np.flatnonzero(weights > 1e-9 * weights.max()))  # they come sorted
    columns = (run[name].to_numpy()[kept] for name in ("lightest", "dm21", "abs_dm31"))
    return Masses.from_lightest(problem.ordering, *columns), weights[kept]
