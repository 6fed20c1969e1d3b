"""ln L of the splittings between the nodes of a grid, and beyond it."""

import numpy as np
from scipy.interpolate import RectBivariateSpline

from mobayes.globalfit.posterior.base import SplittingSurface
from mobayes.globalfit.term.surface import highest_point
from mobayes.likelihoods.oscillation import box_around
from mobayes.likelihoods.splitting_product import WINDOW, range_around
from mobayes.physics.masses import Real

_FALL = 4 * WINDOW**2  # of ln L, for each length of an axis beyond its end: the slope of a Gaussian there, doubled


class SplittingSpline:
    """A bicubic spline. Outside the grid, where L is negligible, it falls steadily to lead a sampler in."""

    def __init__(self, surface: SplittingSurface) -> None:
        self._surface = surface
        self._spline = RectBivariateSpline(surface.large, surface.dm21, surface.log_l)
        large, dm21 = highest_point(self._spline, [surface.large, surface.dm21])
        self.best_fit = dm21, large - surface.shift * dm21
        rows, columns = np.nonzero(surface.log_l >= surface.log_l.max() - WINDOW**2 / 2)
        self.window = box_around(range_around(surface.dm21, columns), range_around(surface.large, rows), surface.shift)

    def __call__(self, dm21: Real, abs_dm31: Real) -> Real:
        large, dm21, beyond = self._placed(dm21, abs_dm31)
        return self._spline(large, dm21, grid=False) - _FALL * beyond

    def covers(self, dm21: float, abs_dm31: float) -> bool:
        return bool(self._placed(dm21, abs_dm31)[2] == 0)

    def _placed(self, dm21: Real, abs_dm31: Real) -> tuple[Real, Real, Real]:
        """The nearest point of the grid, and the distance from it in lengths of the axes."""
        surface, large = self._surface, abs_dm31 + self._surface.shift * dm21
        (low, high), (low21, high21) = surface.large[[0, -1]], surface.dm21[[0, -1]]
        inside, inside21 = np.minimum(np.maximum(large, low), high), np.minimum(np.maximum(dm21, low21), high21)
        return inside, inside21, abs(large - inside) / (high - low) + abs(dm21 - inside21) / (high21 - low21)
