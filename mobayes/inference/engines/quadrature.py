"""The default engine: evidences by integration, with no sampling noise."""

from dataclasses import dataclass
from typing import ClassVar

from mobayes.core.errors import within
from mobayes.inference.integral import integrate_one
from mobayes.inference.problem import Problem
from mobayes.results.evidence import Evidence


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
        """Nothing is random, so the seed has no effect."""
        return integrate_one(problem, self.tolerance)
