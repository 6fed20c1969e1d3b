"""A table of Δχ² in one splitting, for each ordering."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from mobayes.core.errors import InputError
from mobayes.likelihoods.assessment import LARGEST_INPUT_ERROR, Assessment, Usage, Variation, offset
from mobayes.likelihoods.curves.curve import digest
from mobayes.likelihoods.oscillation import EDGE_CHI2
from mobayes.likelihoods.splitting_curves import CurveOscillation
from mobayes.likelihoods.splitting_product import WINDOW, range_around
from mobayes.likelihoods.term import Oscillation, Term, log_l_of_splittings
from mobayes.physics.masses import ORDERINGS, Array, Ordering, Real

FEWEST_ROWS = 7
_NODES = 401  # along each splitting, to measure what the interpolation changes


class TabulatedCurve:
    """A cubic spline through χ² at rising sizes of a splitting, less its minimum ``lowest``.

    Beyond the table it goes on rising, which leads a sampler in. No result may rest on that part.
    """

    def __init__(self, sizes: Array, chi2: Array, place: str) -> None:
        from scipy.interpolate import CubicSpline

        self.limits, self._digest = (float(sizes[0]), float(sizes[-1])), digest(sizes, chi2 - chi2.min())
        least = int(chi2.argmin())
        if least in (0, len(sizes) - 1):
            raise InputError(
                f"{place} does not cover the posterior: its smallest value is at one end. Give Δχ² on both sides of "
                "the best fit."
            )
        self._spline = spline = CubicSpline(sizes, chi2)
        turning = spline.derivative().roots(extrapolate=False)
        candidates = np.append(turning[np.isfinite(turning)], sizes[least])
        self.best = float(candidates[spline(candidates).argmin()])
        self.lowest = float(spline(self.best))
        self.least_row = float(chi2[least])
        if chi2[least] - self.lowest > 1:
            raise InputError(
                f"{place} is too coarse, or has a stray value, near {self.best:.4g} eV²: interpolation falls "
                f"{chi2[least] - self.lowest:.3g} below its smallest χ². Correct that row, or add rows."
            )
        self.support = range_around(sizes, np.flatnonzero(chi2 <= self.lowest + WINDOW**2))
        self._slopes = max(-float(spline(sizes[0], 1)), 0.0), max(float(spline(sizes[-1], 1)), 0.0)
        fine = np.linspace(*self.support, 10 * _NODES)
        self.area = float(np.trapezoid(np.exp((self.lowest - spline(fine)) / 2), fine))
        self._sd = self.area / math.sqrt(math.tau)
        halves = (np.union1d(np.arange(first, len(sizes), 2), [0, len(sizes) - 1]) for first in (0, 1))
        self._halves = [CubicSpline(sizes[kept], chi2[kept]) for kept in halves]

    def chi2(self, size: Real) -> Real:
        inside = np.minimum(np.maximum(size, self.limits[0]), self.limits[1])
        beyond = size - inside
        onward = abs(beyond) * np.where(beyond < 0, *self._slopes) + (beyond / self._sd) ** 2
        return self._spline(inside) - self.lowest + onward

    def changes(self, size: Array) -> list[Array]:
        """By how much χ² differs when the odd rows, or the even ones, are left out."""
        inside = np.clip(size, *self.limits)
        return [half(inside) - self._spline(inside) for half in self._halves]

    def settings(self) -> dict[str, Any]:
        return {"sha256": self._digest}


@dataclass(frozen=True, kw_only=True)
class SplittingTable(CurveOscillation):
    """Its curves are tabulated. Each is counted from its own minimum, so only ``delta_chi2`` tells NO from IO."""

    roughness: float = field(default=0.0, compare=False)  # the error of ln B from interpolation

    tabulated = True

    def given(self, oscillation: Oscillation) -> Term:
        """Other measurements move the posterior, and with it the rows that matter."""
        for ordering in ORDERINGS:
            self._check_covers(oscillation, ordering)
        roughness = math.hypot(*(error for each in ORDERINGS for error in self._errors(oscillation, each)))
        if roughness > LARGEST_INPUT_ERROR:
            raise InputError(
                f"The table '{self.name}' is too coarse, or has a stray value: leaving out every other row moves "
                f"ln B by {roughness:.2g}. Check its rows near the best fit, or add some."
            )
        return replace(self, roughness=roughness)

    def covers(self, ordering: Ordering, dm21: float, abs_dm31: float) -> bool:
        return all(curve.limits[0] < size < curve.limits[1] for curve, size in self._at(ordering, dm21, abs_dm31))

    def variations(self) -> tuple[Variation, ...]:
        return (offset("interpolation", self.roughness),)

    def assess(self, usage: Usage) -> Assessment:
        content = "no Δχ² between the orderings" if self.delta_chi2 is None else f"Δχ² = {self.delta_chi2:.3f}"
        return Assessment((f"'{self.name}' holds {content}. {self.description}.",))

    def _at(self, ordering: Ordering, dm21: Real, abs_dm31: Real) -> Iterator[tuple[TabulatedCurve, Real]]:
        """Each curve, with the size of its own splitting."""
        own = self.curves(ordering)
        if isinstance(own.dm21, TabulatedCurve):
            yield own.dm21, dm21
        if isinstance(own.large, TabulatedCurve):
            yield own.large, abs_dm31 + own.shift * dm21

    def _check_covers(self, oscillation: Oscillation, ordering: Ordering) -> None:
        """At each end of each curve, the χ² of all oscillation terms must have risen by ``EDGE_CHI2``."""
        own, top = self.curves(ordering), oscillation.best_log_likelihood(ordering)
        small, large = (np.linspace(*edges, _NODES) for edges in oscillation.window(ordering))
        ends: list[tuple[Real, Real]] = []
        if isinstance(own.dm21, TabulatedCurve):
            ends += [(end, large) for end in own.dm21.limits]
        if isinstance(own.large, TabulatedCurve):
            ends += [(small, end - own.shift * small) for end in own.large.limits]
        rise = min(2 * (top - log_l_of_splittings([oscillation], ordering, *end).max()) for end in ends)
        if not self.covers(ordering, *oscillation.best_fit(ordering)):
            rise = 0.0
        if rise < EDGE_CHI2 - 0.1:  # a table that runs to just 4σ passes
            raise InputError(
                f"The {ordering} table of '{self.name}' does not cover the posterior: at its end the χ² of "
                f"'{oscillation.name}' has risen by only {rise:.1f}, and {EDGE_CHI2:g} is needed. Give a wider table."
            )

    def _errors(self, oscillation: Oscillation, ordering: Ordering) -> Iterator[float]:
        """For each curve, the change of ln Z when every other row is left out."""
        small, large = (np.linspace(*edges, _NODES // 3) for edges in oscillation.window(ordering))
        log_l = log_l_of_splittings([oscillation], ordering, small[:, None], large)
        log_l = log_l - log_l.max()
        for curve, size in self._at(ordering, small[:, None], large):
            varied = (np.exp(np.minimum(log_l - change / 2, 100)).sum() for change in curve.changes(size))
            yield max(abs(math.log(max(each, 1e-300) / np.exp(log_l).sum())) for each in varied)
