"""Evidences by adaptive quadrature over (ln m_lightest, dm21, |dm31|)."""

from dataclasses import dataclass

import numpy as np

from mobayes.core.errors import ComputationError
from mobayes.inference.adaptive.integrand import Integrand
from mobayes.inference.adaptive.panels import GAPS_PER_PANEL, Indices, Integrals, integrate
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
        ln_z = float(whole.log_value[0])
        rounding = 1e-14 * abs(ln_z)
        error = float(whole.error[0] + whole.mean(whole.channels[2])[0]) + _OUTSIDE_WINDOW + rounding
        if not error <= self.tolerance:
            raise ComputationError(
                f"The quadrature of {problem} reached an error of {error:.1g} in ln Z, not its tolerance of "
                f"{self.tolerance:g}, so there is no result. Raise the tolerance, or smooth the likelihood if it has "
                "numerical noise."
            )
        return Evidence.by_quadrature(ln_z, error, float(whole.mean(whole.channels[1])[0]), self.tolerance)

    def locate(self, problem: Problem) -> Surface:
        """The integral over the lightest mass, on a window of splittings that holds the posterior."""
        tolerance = self.tolerance / 5  # four sources of error share it
        integrand = Integrand(problem, tolerance, measured_window(problem))
        surface = Surface(integrand)
        if holds_posterior(integrand, surface.window, surface.log_posterior()):
            return surface
        return Surface(Integrand(problem, tolerance, search_window(integrand)))


def _over_splittings(surface: Surface) -> Integrals:
    """The outer two integrals, in ln dm21 and ln |dm31|. Channel 1 carries ⟨ln L⟩ and channel 2 the inner errors."""
    integrand, evaluate = surface.integrand, surface.evaluator()
    edges21, edges31 = (np.log(edges) for edges in surface.edges(_FIRST_EDGES, GAPS_PER_PANEL))

    def over_dm31(_: Indices, ln_dm21: Array) -> Array:
        dm21 = np.exp(ln_dm21).reshape(-1, 1)

        def log_integrand(row: Indices, ln_dm31: Array) -> Array:
            abs_dm31 = np.exp(ln_dm31)
            result = evaluate(dm21[row], abs_dm31)
            result[:2] += integrand.log_splitting_terms(dm21[row], abs_dm31)
            result[0] += ln_dm31
            return result

        lowest = np.log(dm21) if integrand.problem.ordering == "NO" else np.full_like(dm21, -np.inf)
        inner = integrate(log_integrand, np.maximum(edges31, lowest), integrand.tolerance)
        errors = inner.error + inner.mean(inner.channels[2])
        result = np.array([inner.log_value + ln_dm21.ravel(), inner.mean(inner.channels[1]), errors])
        return result.reshape(3, *ln_dm21.shape)

    return integrate(over_dm31, edges21[None, :], integrand.tolerance)
