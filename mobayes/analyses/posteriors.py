"""What the masses are: the posterior of the lightest mass, Σ, m_β and m_ββ, for each ordering and for both."""

import math
from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np
from scipy.special import expit

from mobayes.core.files import PathLike
from mobayes.core.formatting import Printable, Rows
from mobayes.inference.adaptive import Adaptive
from mobayes.inference.adaptive.sampling import sample
from mobayes.inference.problem import Problem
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

    def summary(self, which: str) -> dict[str, dict[str, Any]]:
        """The median, one-sided limits and central intervals of each quantity, in eV."""
        samples = self.samples[which]
        return {name: {key: samples.quantile(name, at) for key, at in _QUANTILES.items()} for name in QUANTITIES}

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
                rows.append([f"{QUANTITIES[name]}, {which}", _mass(found["median"]), *spans, _mass(found["upper_95"])])
        p_no = result.scale_cells(result.ln_b_error)["p_no"]
        return [result.title, rows, "\n".join([f"The orderings are combined with p(NO) = {p_no}.", *result.notes])]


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
    normal, inverted = (_samples(case.problem(each), getattr(result, each)) for each in ORDERINGS)
    combined = Samples.mixed([(normal, expit(result.ln_b)), (inverted, expit(-result.ln_b))])
    return Posterior(result, case.likelihood.oscillation, {"NO": normal, "IO": inverted, "combined": combined})


def _samples(problem: Problem, evidence: Evidence) -> Samples:
    from scipy.stats import qmc

    masses, weights = _from_chains(problem, evidence) if evidence.nested_runs else _from_quadrature(problem)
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


def _from_chains(problem: Problem, evidence: Evidence) -> tuple[Masses, Array]:
    run = evidence.samples()
    weights = run.get_weights()
    kept = weights > 1e-9 * weights.max()
    columns = (run[name].to_numpy()[kept] for name in ("lightest", "dm21", "abs_dm31"))
    return Masses.from_lightest(problem.ordering, *columns), weights[kept]
