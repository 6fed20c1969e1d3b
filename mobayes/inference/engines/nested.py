"""What the nested samplers share: their settings, and the step from dead points to an evidence."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from mobayes.core.errors import ComputationError, whole
from mobayes.inference.engines.callbacks import COMPRESSED_BELOW
from mobayes.inference.problem import Problem
from mobayes.physics.masses import Array, Masses
from mobayes.results.evidence import Evidence
from mobayes.results.nested_run import NestedRun

_DERIVED = {
    "m1": "m_1",
    "m2": "m_2",
    "m3": "m_3",
    "sum": r"\Sigma m_\nu",
    "lightest": r"m_\mathrm{lightest}",
    "dm21": r"\Delta m^2_{21}",
    "abs_dm31": r"|\Delta m^2_{31}|",
}


@dataclass(frozen=True)
class NestedSampler(ABC):
    name: ClassVar[str]
    stochastic: ClassVar[bool] = True

    nlive: int = 500

    def __post_init__(self) -> None:
        object.__setattr__(self, "nlive", whole(self.nlive, "nlive", 25, 100_000))

    def check_available(self) -> None:  # noqa: B027
        """Raise if the sampler is not installed."""

    @abstractmethod
    def sample(self, problem: Problem, seed: int) -> tuple[Array, Array, Array]:
        """Every point of a run: its parameters, its ln L, and the ln L above which it was drawn."""

    def run(self, problem: Problem, seed: int) -> Evidence:
        points, log_l, log_l_birth = self.sample(problem, seed)
        run = _nested_run(problem, points, log_l, log_l_birth)
        samples = run.to_anesthetic()
        ln_z, kl, dimension = float(samples.logZ()), float(samples.D_KL()), float(samples.d_G())
        if not (COMPRESSED_BELOW < ln_z < math.inf and 0 <= kl < math.inf):
            raise ComputationError(f"{self.name} found no finite evidence for {problem}.")
        # Skilling's error of ln Z; that of the KL divergence adds the spread of ln L over the posterior.
        return Evidence(
            ln_z=ln_z,
            ln_z_error=math.sqrt(kl / self.nlive),
            kl=kl - _mean_log_weight(problem, samples),
            kl_error=math.sqrt((kl + dimension / 2) / self.nlive),
            error_method="sampler's estimate",
            nested_runs=(run,),
        )


def _mean_log_weight(problem: Problem, samples: Any) -> float:
    """The part of the sampler's KL divergence that is prior and not likelihood."""
    if not problem.prior.weighted:
        return 0.0
    shares = np.asarray(samples.get_weights())
    kept = shares > 1e-9 * shares.max()
    points = samples.iloc[:, : len(problem.prior.parameters)].to_numpy()[kept]
    return float(np.average([problem.prior.log_weight(each) for each in points.tolist()], weights=shares[kept]))


def _nested_run(problem: Problem, points: Array, log_l: Array, log_l_birth: Array) -> NestedRun:
    derived = np.zeros((len(points), len(_DERIVED)))  # an unphysical point keeps zeros; it has no weight
    for row, values in zip(derived, points.tolist(), strict=True):
        m = problem.prior.masses(values, problem.ordering)
        if isinstance(m, Masses):
            row[:] = m.m1, m.m2, m.m3, m.total, m.lightest, m.dm21, abs(m.dm31)
    own = problem.prior.parameters
    new = [name not in own for name in _DERIVED]
    return NestedRun(own | _DERIVED, np.column_stack([points, derived[:, new], log_l, log_l_birth]))
