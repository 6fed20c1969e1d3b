"""The integral over the lightest mass as a function of the splittings.

It is costly but usually very smooth, so a Chebyshev interpolant through a few values replaces it.
"""

from collections.abc import Callable
from functools import cache

import numpy as np
from numpy.polynomial.chebyshev import chebvander

from mobayes.engines.quadrature.integrand import Integrand
from mobayes.engines.quadrature.panels import lobatto
from mobayes.model.masses import Array, Window

KL_SLACK = 50  # ⟨ln L⟩ is interpolated to this multiple of the tolerance along each axis
_MAX_ORDER = 33
_lobatto = cache(lobatto)

# (dm21[panel, 1], |dm31|[panel, node]) -> the three channels of Integrand.over_lightest
Evaluator = Callable[[Array, Array], Array]


class Surface:
    """Values of :meth:`Integrand.over_lightest` on a Chebyshev grid in the logarithms of the splittings."""

    def __init__(self, integrand: Integrand, window: Window, orders: tuple[int, int] = (5, 5)) -> None:
        self.integrand, self.window, self.orders = integrand, window, orders
        ln_window = np.log(window)
        self._centre, self._half = ln_window.mean(axis=1), (ln_window[:, 1] - ln_window[:, 0]) / 2
        small, large = (np.exp(self._centre[i] + self._half[i] * _lobatto(orders[i])[0]) for i in (0, 1))
        self._grid = small[:, None], large[None, :]
        self._values = integrand.over_lightest(*self._grid)

    def log_posterior(self) -> Array:
        """The unnormalised posterior of the splittings on the grid."""
        return self._values[0] + self.integrand.log_splitting_terms(*self._grid)

    def evaluator(self) -> Evaluator:
        """The lowest-order interpolant that is within tolerance, or the integral itself if there is none."""
        if not np.isfinite(self._values).all():
            return self.integrand.over_lightest
        coefficients = _lobatto(self.orders[0])[1] @ self._values[:2] @ _lobatto(self.orders[1])[1].T
        errors = np.array([[_truncation(np.abs(channel).sum(axis=1 - i)) for i in (0, 1)] for channel in coefficients])
        coarse = (errors > self.integrand.tolerance * np.array([[0.5], [KL_SLACK]])).any(axis=0)
        small, large = (2 * order - 1 if coarse[i] else order for i, order in enumerate(self.orders))
        if max(small, large) > _MAX_ORDER:
            return self.integrand.over_lightest
        if (small, large) != self.orders:
            return Surface(self.integrand, self.window, (small, large)).evaluator()
        error = errors[0].sum() + self._values[2].max()

        def interpolate(dm21: Array, abs_dm31: Array) -> Array:
            x, y = ((np.log(d) - self._centre[i]) / self._half[i] for i, d in enumerate((dm21[:, 0], abs_dm31)))
            by_panel = chebvander(x, small - 1) @ coefficients
            result = np.full((3, *y.shape), error)
            result[:2] = np.einsum("cpk,pnk->cpn", by_panel, chebvander(y, large - 1))
            return result

        return interpolate


def _truncation(sizes: Array) -> float:
    """A bound on what a Chebyshev series leaves out, from the sizes of its last coefficients."""
    third, second, last = np.maximum(sizes[-3:], 1e-300)
    decay = min(1.0, max(last / second, second / third))  # two ratios, in case one coefficient is small by chance
    return float(max(last, second * decay) * min(5 * decay, len(sizes) / 4))
