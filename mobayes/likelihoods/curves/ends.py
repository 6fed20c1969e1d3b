"""How ln L goes on beyond the first and last Σ of a table or chain, and how else it plausibly might.

A parabola is fitted to the stretch of the curve next to each end. It is exact for a Gaussian. The continuation follows
it but never rises. The alternatives bend more or less than it does, by as much as its own curvature, and they may rise.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np

from mobayes.likelihoods.curves.curve import HermiteCurve, Parabola
from mobayes.physics.masses import Array

Side = Literal["starts", "ends"]
Shape = Callable[[Array], Array]  # from the distance beyond an end to the change of ln L

_STRETCH = 3.0  # the change of ln L over which an end's shape is measured
_NOTHING = -1e4  # a change of ln L that stands for zero likelihood


@dataclass(frozen=True)
class End:
    side: Side
    position: float
    continuation: Parabola
    alternatives: tuple[Shape | Parabola, ...]

    def distance(self, sums: Array) -> Array:
        """How far each Σ lies beyond this end; 0 inside."""
        if self.side == "starts":
            return np.maximum(self.position - sums, 0.0)
        return np.maximum(sums - self.position, 0.0)

    def change(self, alternative: Shape | Parabola, sums: Array) -> Array:
        """What one of the alternatives would add to ln L at these Σ."""
        distance = self.distance(sums)
        return np.asarray(alternative(distance) - self.continuation(distance))


def open_end(curve: HermiteCurve, side: Side, noisy: bool) -> End:
    """The end of a curve, peaking at 0, beyond which nothing is known. ``noisy`` says that its slope is rough."""
    span = float(curve.knots[-1] - curve.knots[0])
    position, outward = (float(curve.knots[0]), -1.0) if side == "starts" else (float(curve.knots[-1]), 1.0)
    inside = np.linspace(0, span, 2001)
    change = curve(position - outward * inside) - curve(position)
    far = np.abs(change) > _STRETCH
    stretch = min(span / 2, inside[far.argmax()] if far.any() else span)

    t = np.linspace(-stretch, 0, 41)
    log_l = curve(position + outward * t)
    half_bend, slope, _ = np.polyfit(t, log_l, 2)
    curvature = max(-2 * half_bend, 0.0)
    if half_bend > 0:  # a parabola that opens upward would soon rise
        slope = np.polyfit(t, log_l, 1)[0]
    fall = -float(curve(position))
    if noisy:
        peak = inside[change.argmax()]
        if fall > 0.5 and peak > 0:  # samples thin out at a tail, so the fall from the peak is the surer guide
            slope = min(slope, -fall / peak)
        slopes = (slope / 2, 2 * slope) if side == "ends" else (slope,)
    else:
        slopes = (slope, (log_l[-1] - log_l[-11]) / (t[-1] - t[-11]))
    # The second is the curvature of a Gaussian that has this slope where it has fallen this far.
    curvature_error = max(abs(2 * half_bend), slope**2 / (2 * max(fall, 1.0)), 1 / span**2)
    upward = curvature_error - curvature
    if noisy and fall > _STRETCH:  # a still flatter tail would have left samples further out
        upward = 0.0
    gentle = partial(_gentle, max(slopes), upward, span)
    steep = Parabola(min(slopes), curvature + 2 * curvature_error)
    continuation = Parabola(slope, curvature) if slope < 0 else Parabola(0.0, 0.0)
    return End(side, position, continuation, (gentle, steep))


def walled_end(position: float, side: Side, gap: float, drop: float) -> End:
    """An end where the likelihood is given as zero from ``gap`` beyond it. ln L falls by ``drop`` over that gap."""
    return End(side, position, Parabola(-drop / gap, 0.0), (wall, partial(wall, at=gap)))


def wall(distance: Array, at: float = 0.0) -> Array:
    """A likelihood that stays level up to ``at``, and is zero from there."""
    return np.where(distance > at, _NOTHING, 0.0)


def _gentle(slope: float, upward: float, span: float, distance: Array) -> Array:
    """A rise goes on for one more ``span``. A fall bends ``upward`` until it is half as steep, then goes straight."""
    if slope >= 0:
        return Parabola(slope, -upward)(np.minimum(distance, span))
    bent = np.minimum(distance, -slope / 2 / max(upward, 1e-12))
    return Parabola(slope, -upward)(bent) + (distance - bent) * slope / 2


def continued(curve: HermiteCurve, start: End, end: End) -> HermiteCurve:
    return HermiteCurve(curve.knots, curve.values, curve.slopes, start.continuation, end.continuation)
