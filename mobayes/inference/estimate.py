"""A number with the means to carry its inputs' noise into whatever is derived from it."""

import math
from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple


class Cause(NamedTuple):
    """One variation of one term."""

    term: str
    uncertainty: str
    number: int  # among the term's variations


@dataclass(frozen=True)
class Estimate:
    """A value, its numerical error, and how far each variation of an input moves it.

    A difference subtracts those shifts, so the noise that two values share cancels.
    """

    value: float
    numerical_error: float = 0.0
    shifts: dict[Cause, float] = field(default_factory=dict)

    def errors_from(self, term: str) -> dict[str, float]:
        """For each uncertainty of a term, the largest shift among its variations."""
        errors = defaultdict[str, float](float)
        for cause, shift in self.shifts.items():
            if cause.term == term:
                errors[cause.uncertainty] = max(errors[cause.uncertainty], abs(shift))
        return dict(errors)

    @property
    def input_error(self) -> float:
        """Every uncertainty of every term, in quadrature."""
        terms = dict.fromkeys(cause.term for cause in self.shifts)
        return math.hypot(*(error for term in terms for error in self.errors_from(term).values()))

    @property
    def error(self) -> float:
        return math.hypot(self.numerical_error, self.input_error)

    def __mul__(self, factor: float) -> "Estimate":
        shifts = {cause: factor * shift for cause, shift in self.shifts.items()}
        return Estimate(factor * self.value, abs(factor) * self.numerical_error, shifts)

    __rmul__ = __mul__

    def __add__(self, other: "Estimate") -> "Estimate":
        causes = dict.fromkeys([*self.shifts, *other.shifts])
        shifts = {cause: self.shifts.get(cause, 0.0) + other.shifts.get(cause, 0.0) for cause in causes}
        return Estimate(self.value + other.value, self.numerical_error + other.numerical_error, shifts)

    def __sub__(self, other: "Estimate") -> "Estimate":
        return self + other * -1.0
