"""Oscillation terms: Gaussians in the splittings, or a global fit's table of Δχ²."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from mobayes.core.errors import InputError
from mobayes.likelihoods.assessment import Assessment, Usage, Variation, offset
from mobayes.likelihoods.term import GaussianFactor, Oscillation
from mobayes.physics.masses import ORDERINGS, Array, Masses, Mixing, Ordering, Range, Real, Window

# A fit's large splitting has the size |dm31| + k · dm21. This is k for NO and for IO.
CONVENTIONS = {"dm31": (0.0, 0.0), "dm32": (-1.0, 1.0), "nufit": (0.0, 1.0), "bari": (-0.5, 0.5)}
_WINDOW = 8.0  # standard deviations
_EDGE_CHI2 = 16.0  # the least by which χ² must have risen at the edges of a table


def _window(dm21: Range, large: Range, shift: float) -> Window:
    """The box in dm21 and |dm31| around a box in dm21 and a convention's large splitting."""
    offsets = shift * dm21[0], shift * dm21[1]
    return dm21, (large[0] - max(offsets), large[1] - min(offsets))


@dataclass(frozen=True)
class Measurement:
    """The values of a fit under one ordering. Each splitting is a mean and a width."""

    dm21: tuple[float, float]
    large: tuple[float, float]
    shift: float  # k of its convention
    mixing: Mixing


@dataclass(frozen=True, kw_only=True)
class GaussianOscillation(Oscillation):
    NO: Measurement
    IO: Measurement

    def log_likelihood(self, masses: Masses) -> Real:
        fit, penalty = (self.NO, 0.0) if masses.ordering == "NO" else (self.IO, self.delta_chi2 or 0.0)
        small = (masses.dm21 - fit.dm21[0]) / fit.dm21[1]
        large = (abs(masses.dm31) + fit.shift * masses.dm21 - fit.large[0]) / fit.large[1]
        return -0.5 * (small * small + large * large + penalty)

    def gaussian_factors(self, ordering: Ordering) -> tuple[GaussianFactor, ...]:
        fit = getattr(self, ordering)
        return GaussianFactor(1.0, 0.0, *fit.dm21), GaussianFactor(fit.shift, 1.0, *fit.large)

    def best_fit(self, ordering: Ordering) -> tuple[float, float]:
        fit = getattr(self, ordering)
        return fit.dm21[0], fit.large[0] - fit.shift * fit.dm21[0]

    def window(self, ordering: Ordering) -> Window:
        fit = getattr(self, ordering)
        small, large = ((mean - _WINDOW * width, mean + _WINDOW * width) for mean, width in (fit.dm21, fit.large))
        return _window(small, large, fit.shift)

    def mixing(self, ordering: Ordering) -> Mixing:
        return self.NO.mixing if ordering == "NO" else self.IO.mixing

    def settings(self) -> dict[str, Any]:
        return super().settings() | {each: dict(vars(getattr(self, each))) for each in ORDERINGS}


class Projection:
    """Δχ² of one ordering over log10 dm21 and the size of NuFIT's large splitting, as a bicubic spline."""

    def __init__(self, ordering: Ordering, log_dm21: Array, large: Array, chi2: Array, mixing: Mixing) -> None:
        from scipy.interpolate import RectBivariateSpline

        self.shift, self.mixing = CONVENTIONS["nufit"][ordering == "IO"], mixing
        self.lowest = float(chi2.min())
        edge = min(chi2[[0, -1]].min(), chi2[:, [0, -1]].min()) - self.lowest
        if edge < _EDGE_CHI2:
            raise InputError(
                f"The {ordering} table does not cover the posterior: at its edge χ² has risen by only {edge:.1f}, "
                f"and {_EDGE_CHI2:g} is needed. Is the file cut short?"
            )
        row, column = np.unravel_index(chi2.argmin(), chi2.shape)
        self.best_fit = float(10 ** log_dm21[row]), float(large[column] - self.shift * 10 ** log_dm21[row])
        self.limits = (float(log_dm21[0]), float(log_dm21[-1])), (float(large[0]), float(large[-1]))
        rows, columns = np.nonzero(chi2 <= self.lowest + _WINDOW**2)
        small, large_range = (
            (float(axis[max(kept.min() - 1, 0)]), float(axis[min(kept.max() + 1, len(axis) - 1)]))
            for axis, kept in ((10**log_dm21, rows), (large, columns))
        )
        self.window = _window(small, large_range, self.shift)
        dm21, density = 10**log_dm21, np.exp((self.lowest - chi2) / 2)
        whole, *halves = (
            np.trapezoid(np.trapezoid(density[kept, kept], large[kept]), dm21[kept])
            for kept in (slice(None), slice(0, None, 2), slice(1, None, 2))
        )
        # The error of ln Z from the table's own noise and spacing: its change when every other node is left out.
        self.roughness = float(max(abs(half / whole - 1) for half in halves))
        self._spline = RectBivariateSpline(log_dm21, large, chi2)

    def beyond(self, dm21: Real, abs_dm31: Real) -> tuple[Real, Real, Real]:
        """The table's coordinates, and how many decades outside the table they lie."""
        x, y = np.log10(dm21 + 1e-300), abs_dm31 + self.shift * dm21 + 1e-300
        (x_low, x_high), (y_low, y_high) = self.limits
        x_in, y_in = np.minimum(np.maximum(x, x_low), x_high), np.minimum(np.maximum(y, y_low), y_high)
        return x_in, y_in, abs(x - x_in) + abs(np.log10(y / y_in))

    def chi2(self, dm21: Real, abs_dm31: Real) -> Real:
        """Outside the table it rises steeply, which leads a sampler in."""
        x, y, decades = self.beyond(dm21, abs_dm31)
        return self._spline(x, y, grid=False) + 1e4 * decades


@dataclass(frozen=True, kw_only=True)
class OscillationTable(Oscillation):
    """exp(−Δχ²/2) of a NuFIT release. Δχ² is measured from the global minimum, so it holds the ordering's penalty."""

    sha256: tuple[str, ...]
    projections: dict[Ordering, Projection] = field(compare=False, repr=False)

    tabulated = True

    def log_likelihood(self, masses: Masses) -> Real:
        return -0.5 * self.projections[masses.ordering].chi2(masses.dm21, abs(masses.dm31))

    def best_fit(self, ordering: Ordering) -> tuple[float, float]:
        return self.projections[ordering].best_fit

    def window(self, ordering: Ordering) -> Window:
        return self.projections[ordering].window

    def mixing(self, ordering: Ordering) -> Mixing:
        return self.projections[ordering].mixing

    def covers(self, ordering: Ordering, dm21: float, abs_dm31: float) -> bool:
        (x_low, x_high), (y_low, y_high) = self.projections[ordering].limits
        x, y, _ = self.projections[ordering].beyond(dm21, abs_dm31)
        return bool(x_low + 0.01 < x < x_high - 0.01 and 1.01 * y_low < y < 0.99 * y_high)

    def variations(self) -> tuple[Variation, ...]:
        return (offset("interpolation", math.hypot(*(each.roughness for each in self.projections.values()))),)

    def assess(self, usage: Usage) -> Assessment:
        return Assessment((f"{self.description} hold the oscillation Δχ² = {self.delta_chi2:.3f}.",))
