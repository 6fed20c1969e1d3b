"""A likelihood of Σ that is known over a range only: what tables and chains share."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np
from scipy.special import logsumexp

from mobayes.core.errors import InputError
from mobayes.likelihoods.assessment import SumPosterior
from mobayes.likelihoods.curves.curve import Curve
from mobayes.likelihoods.curves.ends import End
from mobayes.likelihoods.term import Term
from mobayes.physics.masses import Array, Masses, Ordering, Range, Real

LARGEST_END_ERROR = 0.2  # in ln B
LARGEST_SUM = 10.0  # eV
_WORTH_A_NOTE = 0.02  # of a posterior
_FALLEN = 3.5  # of ln L


@dataclass(frozen=True, kw_only=True)
class SumCurve(Term):
    """ln L as a curve that peaks at 0. Outside ``covered`` it is only a continuation."""

    sha256: str  # of the numbers behind it
    curve: Curve = field(compare=False, repr=False)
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

    def extrapolation(self, posteriors: Sequence[SumPosterior], prior: str) -> tuple[float, tuple[str, ...]]:
        """The error of ln B from beyond the ends, with a note where they matter.

        Each end contributes the largest change in ln B that one of its alternative continuations makes.
        """
        errors, notes = [], []
        for end in self.ends:
            shifts = [[shift_of_ln_z(each, change) for change in end.changes(each.sums)] for each in posteriors]
            errors.append(float(np.abs(np.diff(shifts, axis=0)).max()))
            share, most = max(
                ((each.shares[end.distance(each.sums) > 0].sum(), each) for each in posteriors), key=lambda x: x[0]
            )
            where = f"{end.side} at Σ = {end.position:.4g} eV"
            if end.side == "starts":
                where += f", above the NO floor of {posteriors[0].floor:.4f} eV"
            beyond = f"under prior {prior}, {share:.0%} of the {most.ordering} posterior lies beyond that"
            if errors[-1] > LARGEST_END_ERROR:
                raise InputError(
                    f"The {self.what} '{self.name}' does not cover the posterior: it {where}, and {beyond}. How ln L "
                    f"goes on there decides ln B by more than {LARGEST_END_ERROR:g}. Use one that reaches further."
                )
            if share > _WORTH_A_NOTE:
                notes.append(f"The {self.what} {where}, and {beyond}, which adds {errors[-1]:.2g} to the error.")
        return math.hypot(*errors), tuple(notes)


def shift_of_ln_z(posterior: SumPosterior, change: Array) -> float:
    """How far ln Z moves if ln L changes by this much at each of the posterior's nodes: ln⟨exp(change)⟩."""
    return float(logsumexp(change + np.log(posterior.shares)))
