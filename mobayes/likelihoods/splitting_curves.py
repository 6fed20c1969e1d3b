"""Measurements of the splittings that are not Gaussian: with unequal errors, or as a table of Δχ² in one splitting."""

import math
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from mobayes.likelihoods.oscillation import box_around
from mobayes.likelihoods.splitting_product import WINDOW, GaussianFactor
from mobayes.likelihoods.term import Oscillation
from mobayes.physics.masses import ORDERINGS, Masses, Ordering, Range, Real, Window


class SplittingCurve(Protocol):
    """χ² over the size of one splitting, in eV². It is 0 at ``best``, and has risen by about 64 at ``support``."""

    @property
    def best(self) -> float: ...

    @property
    def support(self) -> Range: ...

    @property
    def area(self) -> float:
        """∫ exp(−χ²/2)."""

    def chi2(self, size: Real) -> Real: ...

    def settings(self) -> Any: ...


@dataclass(frozen=True)
class TwoPiece:
    """χ² = ((x − best)/σ)², with σ = ``below`` for x < best and ``above`` otherwise."""

    best: float
    below: float
    above: float

    @property
    def support(self) -> Range:
        return self.best - WINDOW * self.below, self.best + WINDOW * self.above

    @property
    def area(self) -> float:
        return math.sqrt(math.pi / 2) * (self.below + self.above)

    def chi2(self, size: Real) -> Real:
        distance = size - self.best
        pull = distance / self.above * (distance > 0) + distance / self.below * (distance < 0)
        return pull * pull

    def settings(self) -> dict[str, float]:
        return dict(vars(self))


@dataclass(frozen=True)
class SplittingCurves:
    """What is measured under one ordering."""

    dm21: SplittingCurve | None
    large: SplittingCurve | None
    shift: float  # the large splitting is |dm31| + shift · dm21

    @property
    def area(self) -> float:
        return math.prod(each.area for each in (self.dm21, self.large) if each is not None)

    def settings(self) -> dict[str, Any]:
        curves = {"dm21": self.dm21, "large": self.large}
        return {name: each.settings() for name, each in curves.items() if each is not None} | {"shift": self.shift}


def delta_chi2_for(bayes_factor: float, normal: SplittingCurves, inverted: SplittingCurves) -> float:
    """The Δχ² that gives B = exp(Δχ²/2) · area(NO)/area(IO), the Bayes factor under flat priors on the splittings."""
    return 2 * math.log(bayes_factor * inverted.area / normal.area)


@dataclass(frozen=True, kw_only=True)
class CurveOscillation(Oscillation):
    """ln L = −(χ²(dm21) + χ²(large splitting))/2, less ``delta_chi2``/2 for IO."""

    NO: SplittingCurves
    IO: SplittingCurves
    given_angles: tuple[tuple[float | None, float | None], ...] = ((None, None), (None, None))  # NO, IO

    def curves(self, ordering: Ordering) -> SplittingCurves:
        return self.NO if ordering == "NO" else self.IO

    def log_likelihood(self, masses: Masses) -> Real:
        own, log_l = self.curves(masses.ordering), self.best_log_likelihood(masses.ordering)
        if own.dm21 is not None:
            log_l = log_l - own.dm21.chi2(masses.dm21) / 2
        if own.large is not None:
            log_l = log_l - own.large.chi2(abs(masses.dm31) + own.shift * masses.dm21) / 2
        return log_l

    def best_log_likelihood(self, ordering: Ordering) -> float:
        return 0.0 if ordering == "NO" else -(self.delta_chi2 or 0.0) / 2

    def outline(self, ordering: Ordering) -> tuple[GaussianFactor, ...]:
        own = self.curves(ordering)
        return tuple(
            GaussianFactor(of_dm21, of_dm31, float(np.mean(curve.support)), float(np.ptp(curve.support)) / (2 * WINDOW))
            for curve, of_dm21, of_dm31 in ((own.dm21, 1.0, 0.0), (own.large, own.shift, 1.0))
            if curve is not None
        )

    def best_fit(self, ordering: Ordering) -> tuple[float, float]:
        small, large = self._both(ordering)
        return small.best, large.best - self.curves(ordering).shift * small.best

    def window(self, ordering: Ordering) -> Window:
        small, large = self._both(ordering)
        return box_around(small.support, large.support, self.curves(ordering).shift)

    def angles(self, ordering: Ordering) -> tuple[float | None, float | None]:
        return self.given_angles[ordering == "IO"]

    def settings(self) -> dict[str, Any]:
        return super().settings() | {each: self.curves(each).settings() for each in ORDERINGS}

    def _both(self, ordering: Ordering) -> tuple[SplittingCurve, SplittingCurve]:
        own = self.curves(ordering)
        if own.dm21 is None or own.large is None:
            raise self.unmeasured()
        return own.dm21, own.large
