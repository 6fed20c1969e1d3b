"""What a forecast assumes, and what it expects."""

from dataclasses import dataclass
from typing import Any

from mobayes.physics.masses import Ordering, Range


@dataclass(frozen=True)
class Truth:
    """The masses, in eV, on which a forecast centres the future ``measurement``."""

    ordering: Ordering
    lightest: float
    sum: float
    measurement: str

    def __str__(self) -> str:
        return f"true {self.ordering}, lightest mass {self.lightest:g} eV, Σ = {self.sum:.4f} eV"


@dataclass(frozen=True)
class Expectation:
    """ln B over the scatter of a future measurement about the truth.

    The intervals are central, and ``error`` is the error of their ends and of the median. The chances are those of
    favouring the *true* ordering by at least 3σ and 5σ, two-sided.
    """

    median: float
    interval_68: Range
    interval_95: Range
    chance_3_sigma: float
    chance_5_sigma: float
    error: float

    def columns(self) -> dict[str, Any]:
        """One level of names, for CSV."""
        return {
            "median": self.median,
            "low_68": self.interval_68[0],
            "high_68": self.interval_68[1],
            "low_95": self.interval_95[0],
            "high_95": self.interval_95[1],
            "chance_3_sigma": self.chance_3_sigma,
            "chance_5_sigma": self.chance_5_sigma,
        }

    def cells(self) -> list[str]:
        intervals = [f"{low:z.2f} to {high:z.2f}" for low, high in (self.interval_68, self.interval_95)]
        return [f"{self.median:z.2f}", *intervals, f"{self.chance_3_sigma:.1%}", f"{self.chance_5_sigma:.1%}"]
