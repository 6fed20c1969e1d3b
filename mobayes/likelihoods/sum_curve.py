"""A likelihood of Σ that is known over a range only: what tables and chains share."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import ClassVar

import numpy as np

from mobayes.core.errors import InputError
from mobayes.likelihoods.assessment import LARGEST_INPUT_ERROR, Usage, Variation
from mobayes.likelihoods.curves.curve import HermiteCurve, Parabola
from mobayes.likelihoods.curves.ends import End, Shape
from mobayes.likelihoods.term import Term
from mobayes.physics.masses import Array, Masses, Ordering, Range, Real

LARGEST_SUM = 10.0  # eV
_WORTH_A_NOTE = 0.02  # of a posterior
_FALLEN = 3.5  # of ln L


@dataclass(frozen=True, kw_only=True)
class SumCurve(Term):
    """ln L as a curve that peaks at 0. Outside ``covered`` it is only a continuation."""

    sha256: str  # of the numbers behind it
    curve: HermiteCurve = field(compare=False, repr=False)
    ends: tuple[End, End] = field(compare=False, repr=False)
    kind: str = "cosmology"

    tabulated = True
    what: ClassVar[str]

    def __post_init__(self) -> None:
        if self.covered[1] > LARGEST_SUM and self.curve(np.linspace(LARGEST_SUM, self.covered[1])).max() > -_FALLEN:
            raise InputError(
                f"The {self.what} '{self.name}' allows Σ above {LARGEST_SUM:g} eV. Check its column and its kind. "
                "If it is in meV, give --sum-scale 0.001."
            )

    @property
    def covered(self) -> Range:
        return self.ends[0].position, self.ends[1].position

    def log_likelihood(self, masses: Masses) -> Real:
        return self.curve(masses.m1 + masses.m2 + masses.m3)

    def best_log_likelihood(self, ordering: Ordering) -> float:
        return 0.0

    def sum_landmarks(self) -> tuple[float, ...]:
        knots = self.curve.knots
        high = knots[self.curve(knots) > -20]  # so that a narrow peak in a wide table is seen
        if not len(high):
            return self.covered
        return tuple(np.unique([*high[np.linspace(0, len(high) - 1, 7).astype(int)], *self.covered]))

    def noise_modes(self) -> tuple[Callable[[Array], Array], ...]:
        """Independent changes of ln L over Σ, each by one standard error of the samples or rows behind it."""
        return ()

    def variations(self) -> tuple[Variation, ...]:
        """The other continuations beyond each end."""
        return tuple(
            Variation(end.side, partial(_beyond, end, alternative))
            for end in self.ends
            for alternative in end.alternatives
        )

    def within_range(self, uncertainty: str, change: Callable[[Array], Array], factor: float = 1.0) -> Variation:
        """A variation of the curve between its ends. Beyond one, it only moves the height of the continuation."""
        return Variation(uncertainty, partial(_clipped, change, self.covered), factor)

    def notes_on_ends(self, usage: Usage) -> tuple[str, ...]:
        """A note for each end that matters. One that decides the result is refused."""
        notes = []
        for end in self.ends:
            error = usage.errors[end.side]
            outside = {
                each.masses.ordering: each.shares @ (end.distance(each.masses.total) > 0) for each in usage.posteriors
            }
            ordering = max(outside, key=outside.__getitem__)
            where = f"{end.side} at Σ = {end.position:.4g} eV"
            if end.side == "starts":
                where += f", above the NO floor of {usage.posteriors[0].masses.floor:.4f} eV"
            beyond = f"under prior {usage.prior}, {outside[ordering]:.0%} of the {ordering} posterior lies beyond that"
            if error > LARGEST_INPUT_ERROR:
                raise InputError(
                    f"The {self.what} '{self.name}' does not cover the posterior: it {where}, and {beyond}. How ln L "
                    f"goes on there decides ln B by more than {LARGEST_INPUT_ERROR:g}. Use one that reaches further."
                )
            if outside[ordering] > _WORTH_A_NOTE:
                notes.append(f"The {self.what} {where}, and {beyond}, which adds {error:.2g} to the error.")
        return tuple(notes)


def _beyond(end: End, alternative: Shape | Parabola, masses: Masses) -> Array:
    return end.change(alternative, masses.total)


def _clipped(change: Callable[[Array], Array], covered: Range, masses: Masses) -> Array:
    return change(np.clip(masses.total, *covered))
