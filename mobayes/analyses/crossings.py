"""Where curves of ln B reach 3σ and 5σ. All the crossings of a scan are refined together, in a few batches."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np
from numpy.polynomial import Polynomial
from numpy.typing import NDArray

from mobayes.physics.masses import Array
from mobayes.results.scan import Crossing
from mobayes.scale import LEVELS, ln_b_at_sigma

_CLOSE = 2e-4  # in ln B: a crossing this near its level needs no further batch
_MOST_BATCHES = 30
_STEPS = np.linspace(0, 1, 257)


class LnBCurves(Protocol):
    """Arrays over [value, curve]. ``ln_b`` is NaN where there is no result."""

    ln_b: Array
    ln_b_error: Array
    fits_badly: NDArray[np.bool_]


@dataclass(frozen=True)
class _CurvePoint:
    position: float  # the value, or its logarithm
    ln_b: float
    error: float
    fits_badly: bool


@dataclass
class _Bracket:
    """One crossing: the two points that enclose it, and others nearby that give the curve's shape."""

    curve: int
    sigma: int  # negative for IO
    target: float  # the ln B that gives it
    left: _CurvePoint
    right: _CurvePoint
    known: list[_CurvePoint]

    @property
    def nearest(self) -> _CurvePoint:
        return min(self.left, self.right, key=lambda point: abs(point.ln_b - self.target))

    def estimate(self) -> tuple[float, float]:
        """The position and the slope at the crossing, from a cubic through the nearest points.

        Where that cubic is not monotonic between the enclosing points, it is their chord instead.
        """
        left, right = self.left, self.right
        width = right.position - left.position
        others = [point for point in self.known if point not in (left, right)]
        others.sort(key=lambda point: abs(point.position - left.position - width / 2))
        points = [left, right, *others[:2]]
        steps = np.array([(point.position - left.position) / width for point in points])
        heights = [(point.ln_b - left.ln_b) / (right.ln_b - left.ln_b) for point in points]
        cubic = Polynomial(np.linalg.solve(np.vander(steps, increasing=True), heights))
        if np.diff(cubic(_STEPS)).min() <= 0:
            cubic = Polynomial([0, 1])
        step = np.interp((self.target - left.ln_b) / (right.ln_b - left.ln_b), cubic(_STEPS), _STEPS)
        return float(left.position + step * width), float(cubic.deriv()(step) * (right.ln_b - left.ln_b) / width)

    def add(self, point: _CurvePoint) -> None:
        self.known.append(point)
        if (point.ln_b >= self.target) == (self.left.ln_b >= self.target):
            self.left = point
        else:
            self.right = point


def find_crossings(
    values: Array,
    curves: LnBCurves,
    logarithmic: bool,
    evaluate: Callable[[Array], LnBCurves] | None,
    prior_odds: float = 1.0,
) -> list[list[Crossing]]:
    """The crossings of each curve, between neighbouring values that both have a result.

    ``evaluate`` gives the curves at further values. Without it, as for a sampler, crossings lie on the chords.
    A crossing's error is that of ln B there, with what remains of its distance from the level, over the slope.
    On a chord it also holds the distance to a cubic's crossing.
    """
    brackets = _brackets(np.log(values) if logarithmic else values, curves, prior_odds)
    if evaluate is not None:
        _refine(brackets, lambda positions: evaluate(np.exp(positions) if logarithmic else positions))
    found: list[list[Crossing]] = [[] for _ in range(curves.ln_b.shape[1])]
    for bracket in brackets:
        position, slope = bracket.estimate()
        nearest = bracket.nearest
        if evaluate is None:
            curved = position
            position, slope = replace(bracket, known=[]).estimate()
            error = float(np.hypot(max(bracket.left.error, bracket.right.error) / slope, position - curved))
        else:
            error = float(np.hypot(nearest.error / slope, position - nearest.position))
        value = float(np.exp(position)) if logarithmic else position
        favoured = "NO" if bracket.sigma > 0 else "IO"
        error = error * value if logarithmic else error
        found[bracket.curve].append(
            Crossing(abs(bracket.sigma), favoured, value, error, nearest.fits_badly, prior_odds)
        )
    return found


def _point(position: float, curves: LnBCurves, row: int, curve: int) -> _CurvePoint:
    at = row, curve
    return _CurvePoint(
        float(position), float(curves.ln_b[at]), float(curves.ln_b_error[at]), bool(curves.fits_badly[at])
    )


def _brackets(positions: Array, curves: LnBCurves, prior_odds: float) -> list[_Bracket]:
    brackets, computed = [], ~np.isnan(curves.ln_b)
    for level in LEVELS:
        for sigma in (level, -level):
            target = float(ln_b_at_sigma(sigma, prior_odds))
            above = curves.ln_b >= target
            for row, curve in np.argwhere((above[:-1] != above[1:]) & computed[:-1] & computed[1:]):
                left, right = (_point(positions[each], curves, each, curve) for each in (row, row + 1))
                beside = [each for each in (row - 1, row + 2) if 0 <= each < len(positions)]
                known = [_point(positions[each], curves, each, curve) for each in beside if computed[each, curve]]
                brackets.append(_Bracket(curve, sigma, target, left, right, [left, right, *known]))
    return brackets


def _refine(brackets: list[_Bracket], evaluate: Callable[[Array], LnBCurves]) -> None:
    """Evaluate each curve at its estimated crossing, until it lies there."""
    for batch in range(_MOST_BATCHES):
        brackets = [each for each in brackets if abs(each.nearest.ln_b - each.target) > _CLOSE]
        if not brackets:
            return
        if batch % 4 == 3:  # halving now and then makes sure of progress on a curve with a kink
            positions = np.array([(each.left.position + each.right.position) / 2 for each in brackets])
        else:
            positions = np.array([each.estimate()[0] for each in brackets])
        curves, going_on = evaluate(positions), []
        for row, bracket in enumerate(brackets):
            point = _point(positions[row], curves, row, bracket.curve)
            if not np.isnan(point.ln_b) and bracket.left.position < point.position < bracket.right.position:
                bracket.add(point)
                going_on.append(bracket)
        brackets = going_on
