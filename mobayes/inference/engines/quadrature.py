"""The default engine: evidences by integration, with no sampling noise."""

import math
from dataclasses import dataclass
from typing import ClassVar

from mobayes.core.errors import within
from mobayes.inference.adaptive import Adaptive
from mobayes.inference.marginal import marginalise
from mobayes.inference.problem import Problem
from mobayes.results.evidence import Evidence

_WIDE = 0.08  # relative error of a splitting


@dataclass(frozen=True)
class Quadrature:
    """It returns ln Z with an error below ``tolerance``, or raises."""

    name: ClassVar[str] = "quadrature"
    stochastic: ClassVar[bool] = False

    tolerance: float = 1e-5

    def __post_init__(self) -> None:
        within(self.tolerance, "The tolerance", 1e-6, 0.1)

    def check_available(self) -> None:
        """It needs nothing but NumPy and SciPy."""

    def run(self, problem: Problem, seed: int = 0) -> Evidence:
        """Nothing is random, so the seed has no effect.

        One smooth problem has nothing to share, and the adaptive integral is as quick. A table or chain goes to the
        shared nodes first, which average over its roughness where the adaptive integral would chase it. So
        do poorly measured splittings, whose window the adaptive integral would follow down to zero.
        """
        oscillation = problem.likelihood.oscillation
        is_wide = (oscillation.errors(problem.ordering) / oscillation.best_fit(problem.ordering)).max() > _WIDE
        if is_wide or any(term.tabulated for term in problem.likelihood.factors):
            found = marginalise(problem.ordering, [problem.prior], [problem.likelihood], self.tolerance)
            if not math.isnan(found.ln_z[0, 0]):
                return found.evidence(0, 0)
        return Adaptive(self.tolerance).run(problem)
