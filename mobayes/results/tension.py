"""The outcome of a check of fit."""

import math
from dataclasses import dataclass
from typing import Any

from scipy.special import ndtri_exp

from mobayes.physics.masses import Masses, Ordering
from mobayes.results.paper import POOR_FIT

POOR = 0.05  # the p-value below which an ordering fits poorly
DEFINITION = (
    "Δχ² is how much worse an ordering's best joint fit is than the best fit of each data set alone, at any Σ ≥ 0.\n"
    "p is the chance of a Δχ² at least as large if that joint fit were true. Neither depends on the prior or on the\n"
    "oscillation Δχ²."
)


@dataclass(frozen=True)
class Tension:
    """A test of one ordering's fit. With any ``limited_by``, Δχ² and sigma are lower limits and p an upper one.

    The check of an ordering is the worst of its ``tests``, with the ``best`` masses of all data together.
    """

    delta_chi2: float
    ln_p_value: float
    best: Masses
    limited_by: tuple[str, ...] = ()
    between: tuple[str, ...] = ()  # the names of the data that it compares
    noise_interval: tuple[float, float] | None = None  # of p, if a chain or a noisy table is among them
    tests: "tuple[Tension, ...]" = ()  # the joint one first

    @property
    def p_value_interval(self) -> tuple[float, float]:
        return self.noise_interval or (self.p_value, self.p_value)

    @property
    def is_poor(self) -> bool:
        """Whether the whole interval of any test lies below 0.05."""
        return any(test.p_value_interval[1] < POOR for test in self.tests or (self,))

    @property
    def p_value(self) -> float:
        return math.exp(self.ln_p_value)

    @property
    def sigma(self) -> float:
        """One-sided: Φ⁻¹(1 − p), or 0 if p is above a half."""
        return max(0.0, -float(ndtri_exp(self.ln_p_value)))

    @property
    def lower_limit(self) -> bool:
        return bool(self.limited_by)

    def cells(self) -> dict[str, str]:
        """The p-value, sigma and Δχ² as text, each marked if it is a limit."""
        at_most, at_least = ("≤ ", "≥ ") if self.lower_limit else ("", "")
        p_value = f"{at_most}{self.p_value:.2g}" if self.p_value > 1e-300 else "< 1e-300"
        if self.noise_interval is not None:
            p_value += " ({:.2g} to {:.2g})".format(*self.noise_interval)
        return {"p": p_value, "sigma": f"{at_least}{self.sigma:.1f}σ", "delta_chi2": f"{at_least}{self.delta_chi2:.2f}"}

    def to_dict(self) -> dict[str, Any]:
        tests = [test._record() | {"ln_p_value": test.ln_p_value} for test in self.tests]
        return self._record() | {"best_sum": self.best.total, "tests": tests}

    def _record(self) -> dict[str, Any]:
        return {
            "p_value": self.p_value,
            "p_value_interval": list(self.p_value_interval),
            "sigma": self.sigma,
            "sigma_one_sided": self.sigma,
            "delta_chi2": self.delta_chi2,
            "lower_limit": self.lower_limit,
            "limited_by": list(self.limited_by),
            "between": list(self.between),
        }


def limit_notes(found: dict[Ordering, Tension]) -> list[str]:
    """A line that says how many tests were made, and one for each reason why a tension is only a lower limit."""
    lines = [worst] if (worst := _which_tests(found)) else []
    for reason in dict.fromkeys(reason for each in found.values() for reason in each.limited_by):
        orderings = " and ".join(name for name, each in found.items() if reason in each.limited_by)
        lines.append(f"The tension of {orderings} is a lower limit: {reason}.")
    return lines


def _which_tests(found: dict[Ordering, Tension]) -> str:
    count = max((len(each.tests) for each in found.values()), default=0)
    if count < 2:
        return ""
    compared = {ordering: " and ".join(each.between) for ordering, each in found.items()}
    which = " and, ".join(f"for {ordering}, between {names}" for ordering, names in compared.items())
    if len(set(compared.values())) == 1:
        which = f"between {compared['NO']}"
    return f"Each p is the lowest of {count} tests: that {which}."


def poor_fit_notes(name: str, found: dict[Ordering, Tension]) -> tuple[str, ...]:
    """The line for tensions that are already known."""
    if not all(each.is_poor for each in found.values()):
        return ()
    parts = []
    for ordering, each in found.items():
        cells = each.cells()
        equals = "= " if cells["p"][0].isdigit() else ""
        parts.append(f"{cells['sigma']} for {ordering} (p {equals}{cells['p'].replace(' (', ', from ').rstrip(')')})")
    return (f"{POOR_FIT}: the one-sided tension in {name} is {' and '.join(parts)}. {_which_tests(found)}".rstrip(),)
