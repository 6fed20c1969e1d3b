"""A likelihood of Σ that is known over a range only: what tables and chains share."""

import hashlib
import math
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np

from mobayes.errors import InputError, within
from mobayes.model.assessment import SumPosterior
from mobayes.model.likelihood import Term
from mobayes.model.masses import Array, Masses, Ordering, Range, Real

FLOOR_SLACK = 0.001  # eV: a range may start this far above the NO floor, which is itself uncertain
_FALLEN = 3.5  # of ln L at an end, from which on the end counts as a tail
_MOST_BEYOND = {"tail": 0.5, "cut": 0.01}  # of the posterior
_LARGEST_SUM = 10.0  # eV


class Curve:
    """A cubic between each pair of knots, with the given values and slopes, and straight lines beyond them."""

    def __init__(self, knots: Array, values: Array, slopes: Array) -> None:
        step, secant = np.diff(knots), np.diff(values) / np.diff(knots)
        square, cube = 3 * secant - 2 * slopes[:-1] - slopes[1:], slopes[:-1] + slopes[1:] - 2 * secant
        first = [knots[0], values[0], slopes[0], 0.0, 0.0]
        rest = [knots, values, slopes, np.append(square / step, 0), np.append(cube / step**2, 0)]
        self.knots, self._pieces = knots, np.column_stack([first, rest])
        self._lists = knots.tolist(), self._pieces.T.tolist()

    def __call__(self, x: Real) -> Real:
        if isinstance(x, float):  # a sampler's path, without NumPy's overhead
            start, a, b, c, d = self._lists[1][bisect_right(self._lists[0], x)]
        else:
            start, a, b, c, d = self._pieces[:, np.searchsorted(self.knots, x, side="right")]
        t = x - start
        return a + t * (b + t * (c + t * d))


@dataclass(frozen=True, kw_only=True)
class SumCurve(Term):
    """ln L as a curve that peaks at 0. Outside ``covered`` it is extrapolated."""

    sha256: str  # of the numbers behind it
    curve: Curve = field(compare=False, repr=False)
    covered: Range = field(compare=False)
    kind: str = "cosmology"

    tabulated = True
    what: ClassVar[str]

    def __post_init__(self) -> None:
        if self.covered[1] > _LARGEST_SUM and self.curve(np.linspace(_LARGEST_SUM, self.covered[1])).max() > -_FALLEN:
            raise InputError(
                f"The {self.what} '{self.name}' allows Σ above {_LARGEST_SUM:g} eV. Check its column and its kind. "
                "If it is in meV, give --sum-scale 0.001."
            )

    def log_likelihood(self, masses: Masses) -> Real:
        return self.curve(masses.m1 + masses.m2 + masses.m3)

    def best_log_likelihood(self, ordering: Ordering) -> float:
        return 0.0

    def sum_landmarks(self) -> tuple[float, ...]:
        knots = self.curve.knots
        high = knots[self.curve(knots) > -20]  # so that a narrow peak in a wide table is seen
        return tuple(
            np.unique([*high[np.linspace(0, len(high) - 1, 7).astype(int)], knots[-1]] if len(high) else knots)
        )

    def extrapolation(self, posteriors: Sequence[SumPosterior], prior: str) -> tuple[float, tuple[str, ...]]:
        """The error of ln B from beyond the ends, taken as half of their effect, with a note if they matter."""
        (low, high), shares = self.covered, []
        for each in posteriors:
            ends = each.shares[each.sums < low - FLOOR_SLACK].sum(), each.shares[each.sums > high].sum()
            for end, share, edge in zip(("starts", "ends"), ends, self._outer_edges(), strict=True):
                if share > _MOST_BEYOND["tail" if self.curve(edge) < -_FALLEN else "cut"]:
                    floor = f", above the {each.ordering} floor of {each.floor:.4f} eV" * (end == "starts")
                    raise InputError(
                        f"The {self.what} '{self.name}' does not cover the posterior: it {end} at Σ = "
                        f"{low if end == 'starts' else high:.4g} eV{floor}, and under prior {prior} about {share:.0%} "
                        f"of the {each.ordering} posterior would lie beyond that. Use one that reaches further."
                    )
            shares.append(float(sum(ends)))
        note = f"Under prior {prior}, up to {max(shares):.0%} of the posterior lies beyond the {self.what}'s range."
        effect = abs(math.log1p(-min(shares[0], 0.9)) - math.log1p(-min(shares[1], 0.9)))
        return effect / 2, (note,) * (max(shares) > 0.02)

    def _outer_edges(self) -> Range:
        return float(min(self.covered[0], self.curve.knots[0])), float(max(self.covered[1], self.curve.knots[-1]))


def checked_scale(scale: float | None) -> float | None:
    """A user's factor from a column to Σ in eV, if one was given."""
    return None if scale is None else within(scale, "The scale of Σ", 1e-9, 1e9)


def digest(*arrays: Any) -> str:
    hashed = hashlib.sha256()
    for array in arrays:
        hashed.update(np.ascontiguousarray(array, dtype="<f8").data)
    return hashed.hexdigest()
