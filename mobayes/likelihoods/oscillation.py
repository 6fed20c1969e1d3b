"""Oscillation terms: Gaussians in the splittings, or a global fit's table of Δχ²."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from mobayes.core.errors import InputError
from mobayes.likelihoods.assessment import Assessment, Usage, Variation, offset
from mobayes.likelihoods.splitting_product import WINDOW, GaussianFactor, range_around
from mobayes.likelihoods.term import Oscillation
from mobayes.physics.masses import (
    DEFAULT_MIXING,
    NAMED_SPLITTINGS,
    ORDERINGS,
    Array,
    Masses,
    Mixing,
    Ordering,
    Range,
    Real,
    Window,
)

# A fit's large splitting has the size |dm31| + k · dm21. This is k for NO and for IO.
_SHIFTS = {"dm31": (0.0, 0.0), "dm32": (-1.0, 1.0), "dmee": (-DEFAULT_MIXING["NO"][0], DEFAULT_MIXING["IO"][0])}
CONVENTIONS = {name: (_SHIFTS[no][0], _SHIFTS[io][1]) for name, (no, io) in NAMED_SPLITTINGS.items()}
CONVENTIONS["bari"] = (-0.5, 0.5)  # the mean of dm31 and dm32
SIZES = {"dm21": (1e-6, 5e-4), "splitting": (1e-3, 1e-2)}  # eV²; a best fit outside them is in other units
EDGE_CHI2 = 16.0  # the least by which χ² must have risen at the edges of a table


def box_around(dm21: Range, large: Range, shift: float) -> Window:
    """The box in dm21 and |dm31| around a box in dm21 and a convention's large splitting."""
    offsets = shift * dm21[0], shift * dm21[1]
    return dm21, (large[0] - max(offsets), large[1] - min(offsets))


@dataclass(frozen=True)
class Measurement:
    """The values of a fit under one ordering. Each splitting that it measures is a mean and a width."""

    dm21: tuple[float, float] | None
    large: tuple[float, float] | None
    shift: float  # k of its convention
    mixing: Mixing
    gives_angles: tuple[bool, bool] = (True, True)  # or else that of ``mixing`` is the default
    factors: tuple[GaussianFactor, ...] = field(init=False, compare=False, repr=False)

    def __post_init__(self) -> None:
        small = () if self.dm21 is None else (GaussianFactor(1.0, 0.0, *self.dm21),)
        large = () if self.large is None else (GaussianFactor(self.shift, 1.0, *self.large),)
        object.__setattr__(self, "factors", small + large)

    def settings(self) -> dict[str, Any]:
        return {"dm21": self.dm21, "large": self.large, "shift": self.shift, "mixing": self.mixing}


@dataclass(frozen=True, kw_only=True)
class GaussianOscillation(Oscillation):
    """Gaussians in dm21 and in the large splitting, less ``delta_chi2``/2 for IO."""

    NO: Measurement
    IO: Measurement

    def log_likelihood(self, masses: Masses) -> Real:
        fit, penalty = (self.NO, 0.0) if masses.ordering == "NO" else (self.IO, self.delta_chi2 or 0.0)
        small = large = 0.0
        if fit.dm21 is not None:
            small = (masses.dm21 - fit.dm21[0]) / fit.dm21[1]
        if fit.large is not None:
            large = (abs(masses.dm31) + fit.shift * masses.dm21 - fit.large[0]) / fit.large[1]
        return -0.5 * (small * small + large * large + penalty)

    def best_log_likelihood(self, ordering: Ordering) -> float:
        return 0.0 if ordering == "NO" else -(self.delta_chi2 or 0.0) / 2

    def gaussian_factors(self, ordering: Ordering) -> tuple[GaussianFactor, ...]:
        return self.NO.factors if ordering == "NO" else self.IO.factors

    def outline(self, ordering: Ordering) -> tuple[GaussianFactor, ...]:
        return self.gaussian_factors(ordering)

    def best_fit(self, ordering: Ordering) -> tuple[float, float]:
        small, large = self._both(ordering)
        return small.mean, large.mean - large.of_dm21 * small.mean

    def window(self, ordering: Ordering) -> Window:
        both = self._both(ordering)
        small, large = ((each.mean - WINDOW * each.sd, each.mean + WINDOW * each.sd) for each in both)
        return box_around(small, large, both[1].of_dm21)

    def angles(self, ordering: Ordering) -> tuple[float | None, float | None]:
        fit = self.NO if ordering == "NO" else self.IO
        return fit.mixing[0] if fit.gives_angles[0] else None, fit.mixing[1] if fit.gives_angles[1] else None

    def _both(self, ordering: Ordering) -> tuple[GaussianFactor, ...]:
        if not all(self.times_measured):
            raise self.unmeasured()
        return self.gaussian_factors(ordering)

    def settings(self) -> dict[str, Any]:
        return super().settings() | {each: getattr(self, each).settings() for each in ORDERINGS}


class Projection:
    """Δχ² of one ordering over log10 dm21 and the large splitting |dm31| + shift · dm21, as a bicubic spline."""

    def __init__(
        self, ordering: Ordering, log_dm21: Array, large: Array, chi2: Array, shift: float, mixing: Mixing
    ) -> None:
        from scipy.interpolate import RectBivariateSpline

        self.shift, self.mixing = shift, mixing
        self.lowest = float(chi2.min())
        edge = min(chi2[[0, -1]].min(), chi2[:, [0, -1]].min()) - self.lowest
        if edge < EDGE_CHI2:
            raise InputError(
                f"The {ordering} table does not cover the posterior: at its edge χ² has risen by only {edge:.1f}, "
                f"and {EDGE_CHI2:g} is needed. Is the file cut short?"
            )
        row, column = np.unravel_index(chi2.argmin(), chi2.shape)
        self.best_fit = float(10 ** log_dm21[row]), float(large[column] - self.shift * 10 ** log_dm21[row])
        self.limits = (float(log_dm21[0]), float(log_dm21[-1])), (float(large[0]), float(large[-1]))
        rows, columns = np.nonzero(chi2 <= self.lowest + WINDOW**2)
        self.window = box_around(range_around(10**log_dm21, rows), range_around(large, columns), self.shift)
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
    convention: str | None = None  # if it is not NuFIT's own
    projections: dict[Ordering, Projection] = field(compare=False, repr=False)

    tabulated = True

    def log_likelihood(self, masses: Masses) -> Real:
        return -0.5 * self.projections[masses.ordering].chi2(masses.dm21, abs(masses.dm31))

    def best_fit(self, ordering: Ordering) -> tuple[float, float]:
        return self.projections[ordering].best_fit

    def window(self, ordering: Ordering) -> Window:
        return self.projections[ordering].window

    def angles(self, ordering: Ordering) -> Mixing:
        return self.projections[ordering].mixing

    def covers(self, ordering: Ordering, dm21: float, abs_dm31: float) -> bool:
        (x_low, x_high), (y_low, y_high) = self.projections[ordering].limits
        x, y, _ = self.projections[ordering].beyond(dm21, abs_dm31)
        return bool(x_low + 0.01 < x < x_high - 0.01 and 1.01 * y_low < y < 0.99 * y_high)

    def variations(self) -> tuple[Variation, ...]:
        return (offset("interpolation", math.hypot(*(each.roughness for each in self.projections.values()))),)

    def assess(self, usage: Usage) -> Assessment:
        return Assessment((f"{self.description} hold the oscillation Δχ² = {self.delta_chi2:.3f}.",))
