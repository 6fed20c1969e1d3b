"""Evidences by adaptive quadrature over (ln m_lightest, dm21, |dm31|)."""

from dataclasses import dataclass

import numpy as np

from mobayes.core.errors import ComputationError
from mobayes.inference.adaptive.integrand import Integrand
from mobayes.inference.adaptive.panels import GAPS_PER_PANEL, Indices, Values, integrate
from mobayes.inference.adaptive.surface import Surface
from mobayes.inference.adaptive.window import holds_posterior, measured_window, search_window
from mobayes.inference.problem import Problem
from mobayes.physics.masses import Array
from mobayes.results.evidence import Evidence

_FIRST_EDGES = np.array([0.0, 0.22, 0.36, 0.5, 0.64, 0.78, 1.0])  # fractions of the window
_OUTSIDE_WINDOW = 1e-7  # bounds the share of the posterior that the window leaves out


@dataclass(frozen=True)
class Adaptive:
    """Nested adaptive integrals for one problem. It returns ln Z with an error below ``tolerance``, or raises."""

    tolerance: float = 1e-5

    def run(self, problem: Problem) -> Evidence:
        surface = self.locate(problem)
        whole = _over_splittings(surface)
        ln_z = whole.log_f.item()
        rounding = 1e-14 * abs(ln_z)
        error = whole.error.item() + _OUTSIDE_WINDOW + rounding
        if not error <= self.tolerance:
            raise ComputationError(
                f"The quadrature of {problem} reached an error of {error:.1g} in ln Z, not its tolerance of "
                f"{self.tolerance:g}, so there is no result. Raise the tolerance, or smooth the likelihood if it has "
                "numerical noise."
            )
        return Evidence.by_quadrature(ln_z, error, whole.log_l.item(), self.tolerance)

    def locate(self, problem: Problem) -> Surface:
        """The integral over the lightest mass, on a window of splittings that holds the posterior."""
        tolerance = self.tolerance / 5  # four sources of error share it
        integrand = Integrand(problem, tolerance, measured_window(problem))
        surface = Surface(integrand)
        if holds_posterior(integrand, surface.window, surface.log_posterior()):
            return surface
        return Surface(Integrand(problem, tolerance, search_window(integrand)))


def _over_splittings(surface: Surface) -> Values:
    """The outer two integrals, in ln dm21 and ln |dm31|."""
    integrand, evaluate = surface.integrand, surface.evaluator()
    edges21, edges31 = (np.log(edges) for edges in surface.edges(_FIRST_EDGES, GAPS_PER_PANEL))

    def over_dm31(_: Indices, ln_dm21: Array) -> Values:
        dm21 = np.exp(ln_dm21).reshape(-1, 1)

        def log_integrand(row: Indices, ln_dm31: Array) -> Values:
            abs_dm31 = np.exp(ln_dm31)
            inner = evaluate(dm21[row], abs_dm31)
            log_l = integrand.log_splitting_terms(dm21[row], abs_dm31)
            return Values(inner.log_f + log_l + ln_dm31, inner.log_l + log_l, inner.error)

        lowest = np.log(dm21) if integrand.problem.ordering == "NO" else np.full_like(dm21, -np.inf)
        by_row = integrate(log_integrand, np.maximum(edges31, lowest), integrand.tolerance).as_values()
        found = by_row.reshape(ln_dm21.shape)
        return Values(found.log_f + ln_dm21, found.log_l, found.error)

    return integrate(over_dm31, edges21[None, :], integrand.tolerance).as_values()
