"""The integral over the lightest mass as a function of the splittings.

It is costly but usually very smooth, so a Chebyshev interpolant through a few values replaces it. Where one
series does not converge, a patchwork of them does.
"""

from collections.abc import Callable, Iterator
from functools import cached_property, partial

import numpy as np
from numpy.polynomial.chebyshev import chebvander

from mobayes.core.errors import MobayesError
from mobayes.inference.adaptive.features import DM21, DM31, LIGHTEST, searched_terms
from mobayes.inference.adaptive.integrand import MassIntegrand
from mobayes.inference.adaptive.panels import IntegrandValues
from mobayes.inference.adaptive.patch import KL_SLACK
from mobayes.inference.adaptive.patchwork import Patchwork
from mobayes.inference.adaptive.window import graded, is_wide, widened
from mobayes.inference.chebyshev import panel_rule, truncation
from mobayes.physics.masses import Array, Points, Real

_FIRST_ORDERS, _MAX_ORDER = (5, 5), 33
_WORTH_A_TRY = 9 * 17  # the most nodes of one series, where a patchwork can take over
_CHECKED_AT = np.linspace(0, 1, 33)  # fractions of the window
_WIDENINGS = 2
_REFERENCE_MASSES = (-0.1, -3.1, -7.1)  # ln(m_lightest / eV)

# Such as MassIntegrand.over_lightest, of dm21 [panel, 1] and |dm31| [panel, node].
Evaluator = Callable[[Array, Array], IntegrandValues]
Factor = Callable[[Array, Array], Real]  # a part of ln f at those splittings, which is computed and not interpolated
Orders = tuple[int, int]


class Surface:
    """Values of :meth:`MassIntegrand.over_lightest` on Chebyshev grids in the logarithms of the splittings."""

    def __init__(self, integrand: MassIntegrand) -> None:
        self.integrand, self.window = integrand, integrand.features.window
        ln_window = np.log(self.window)
        self._centre, self._half = ln_window.mean(axis=1), (ln_window[:, 1] - ln_window[:, 0]) / 2
        self._known: dict[Orders, IntegrandValues] = {}
        # A patchwork could miss a user's feature along a splitting, which would run across its cells.
        self._may_patch = all(each.axis == LIGHTEST for each in integrand.features.found)

    def holds_posterior(self) -> bool:
        """Whether the posterior is negligible at the window's edges. A patchwork moves them out a little if need be."""
        problem = self.integrand.problem
        if self._may_be_smooth() or self._patchwork is None:
            log_f = self._values(_FIRST_ORDERS).log_f + self.integrand.log_splitting_terms(*self._grid(_FIRST_ORDERS))
            return bool(log_f.max() > -np.inf) and widened(problem, self.window, log_f) == self.window
        for _ in range(_WIDENINGS + 1):
            dm21, abs_dm31 = np.ix_(*(graded(ends, _CHECKED_AT) for ends in self.window))
            log_f = self._patchwork(dm21, abs_dm31).log_f + self.integrand.log_splitting_terms(dm21, abs_dm31)
            if log_f.max() == -np.inf:
                return False
            wider = widened(problem, self.window, log_f)
            if wider == self.window:
                return True
            if searched_terms(problem).terms or not self._patchwork.refine(wider):  # a new window needs a new search
                return False
            self.window = wider
        return False

    def edges(self, fractions: Array, nodes: float) -> list[Array]:
        """Along each splitting: these fractions of the window, and an edge every ``nodes`` widths of a feature."""
        return [
            np.union1d(graded(ends, fractions), np.clip(self.integrand.features.edges(axis, nodes), *ends))
            for axis, ends in zip((DM21, DM31), self.window, strict=True)
        ]

    def evaluator(self) -> Evaluator:
        """One series that is within tolerance, or else a patchwork, or else the integral itself."""
        if not self.integrand.features.found:
            return next(self._interpolants(), self.integrand.over_lightest)
        # A grid can miss a feature, so an interpolant must also be right wherever the search met one.
        dm21, abs_dm31 = self._probes()
        exact = self.integrand.over_lightest(dm21, abs_dm31).log_f
        for interpolate in self._interpolants():
            found = interpolate(dm21, abs_dm31)
            allowed = 2 * self.integrand.tolerance + (found.error if isinstance(interpolate, Patchwork) else 0)
            if np.isclose(found.log_f, exact, rtol=1e-14, atol=allowed).all():
                return interpolate
        return self.integrand.over_lightest

    def _interpolants(self) -> Iterator[Evaluator]:
        """Those that are within tolerance by their own coefficients, the cheapest first."""
        if self._may_be_smooth() or not self._may_patch:
            yield from filter(None, map(self._interpolant, self._factors()))
        if self._patchwork is not None:
            yield self._patchwork

    def _may_be_smooth(self) -> bool:
        """False if the window reaches towards zero, or a part of it is ruled out."""
        return not is_wide(self.integrand.features.window) and bool(
            np.isfinite(self._values(_FIRST_ORDERS).log_f).all()
        )

    @cached_property
    def _patchwork(self) -> Patchwork | None:
        """None if there is none within tolerance."""
        if not self._may_patch:
            return None
        patchwork = Patchwork(self.integrand)
        try:
            return patchwork if patchwork.refine(self.window) else None
        except MobayesError:  # its cells reach beyond the window, where a user's function need not be defined
            return None

    def _probes(self) -> tuple[Array, Array]:
        """Columns of the distinct splittings inside the window at which features were met."""
        pairs = np.unique(self.integrand.features.points()[:, DM21:], axis=0)
        low, high = np.transpose(self.window)
        pairs = pairs[((low <= pairs) & (pairs <= high)).all(axis=1)]
        return pairs[:, :1], pairs[:, 1:]

    def _factors(self) -> list[Factor]:
        """What to take out of ln f before it is interpolated.

        If a user's function is a part in the splittings plus a part in the masses, then its value at any one lightest
        mass holds all of the first part, and what is left is smooth.
        """
        problem = self.integrand.problem
        if self._may_patch:
            return [_no_factor]
        own = searched_terms(problem)

        def at(ln_lightest: float, dm21: Array, abs_dm31: Array) -> Array:
            small, large = np.broadcast_arrays(dm21, abs_dm31)
            masses = Points(problem.ordering, np.full(small.shape, ln_lightest), small, large).masses
            return np.broadcast_to(own.log_likelihood(masses), small.shape)

        low, high = problem.prior.lightest_limits(problem.ordering, *self._grid(_FIRST_ORDERS))
        allowed = [each for each in _REFERENCE_MASSES if np.max(low) < each < np.min(high)]
        return [*(partial(at, each) for each in allowed), _no_factor]

    def _grid(self, orders: Orders) -> tuple[Array, Array]:
        small, large = (np.exp(self._centre[i] + self._half[i] * panel_rule(orders[i]).nodes) for i in (0, 1))
        return small[:, None], large[None, :]

    def _values(self, orders: Orders) -> IntegrandValues:
        if orders not in self._known:
            self._known[orders] = self.integrand.over_lightest(*self._grid(orders))
        return self._known[orders]

    def _interpolant(self, factor: Factor, orders: Orders = _FIRST_ORDERS) -> Evaluator | None:
        """The lowest-order interpolant whose coefficients put it within tolerance, if there is one."""
        values, taken_out = self._values(orders), factor(*self._grid(orders))
        if not (np.isfinite(values).all() and np.isfinite(taken_out).all()):
            return None
        along21, along31 = (panel_rule(order).to_coefficients for order in orders)
        of_log_f = along21 @ (values.log_f - taken_out) @ along31.T
        of_log_l = along21 @ (values.log_l - taken_out) @ along31.T
        tolerance, errors = self.integrand.tolerance, _truncations(of_log_f)
        coarse = (errors > tolerance * 0.5) | (_truncations(of_log_l) > tolerance * KL_SLACK)
        small, large = (2 * order - 1 if coarse[i] else order for i, order in enumerate(orders))
        if max(small, large) > _MAX_ORDER or (self._may_patch and small * large > _WORTH_A_TRY):
            return None
        if (small, large) != orders:
            return self._interpolant(factor, (small, large))
        error = errors.sum() + values.error.max()

        coefficients = np.array([of_log_f, of_log_l])

        def interpolate(dm21: Array, abs_dm31: Array) -> IntegrandValues:
            x, y = ((np.log(d) - self._centre[i]) / self._half[i] for i, d in enumerate((dm21[:, 0], abs_dm31)))
            by_panel = chebvander(x, small - 1) @ coefficients
            log_f, log_l = np.einsum("cpk,pnk->cpn", by_panel, chebvander(y, large - 1)) + factor(dm21, abs_dm31)
            return IntegrandValues(log_f, log_l, np.full(y.shape, error))

        return interpolate


def _no_factor(dm21: Array, abs_dm31: Array) -> float:
    return 0.0


def _truncations(coefficients: Array) -> Array:
    """What a series in both splittings leaves out along dm21, and along |dm31|."""
    sizes = np.abs(coefficients)
    return np.array([truncation(sizes.sum(axis=1)), truncation(sizes.sum(axis=0))])
