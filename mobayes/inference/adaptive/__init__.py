"""One evidence by nested adaptive quadrature, for what shared nodes cannot resolve.

    Z = ∫ d ln dm21 ∫ d ln |dm31| dm21 |dm31| S(dm21, |dm31|) ∫ d ln m_lightest π M

S holds the terms that read only the splittings, and M the others. Each integral halves its panels until they meet the
tolerance (``panels``). The innermost (``integrand``) is costly, so it is interpolated over the splittings (``surface``,
``patchwork``), within a ``window`` that holds the posterior. The same surface gives posterior samples (``sampling``).
"""

from dataclasses import dataclass

import numpy as np

from mobayes.core.errors import ComputationError
from mobayes.inference.adaptive.integrand import MassIntegrand
from mobayes.inference.adaptive.panels import GAPS_PER_PANEL, Indices, IntegrandValues, integrate
from mobayes.inference.adaptive.patchwork import Patchwork
from mobayes.inference.adaptive.surface import Evaluator, Surface
from mobayes.inference.adaptive.window import measured_window, search_window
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
        evaluate = surface.evaluator()
        whole = _over_splittings(surface, evaluate)
        if isinstance(evaluate, Patchwork) and _error(whole) > self.tolerance:  # its coarse grid misjudged a share
            whole = _over_splittings(surface, surface.integrand.over_lightest)
        ln_z, error = whole.log_f.item(), _error(whole)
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
        integrand = MassIntegrand(problem, tolerance, measured_window(problem))
        surface = Surface(integrand)
        if surface.holds_posterior():
            return surface
        return Surface(MassIntegrand(problem, tolerance, search_window(integrand)))


def _error(whole: IntegrandValues) -> float:
    rounding = 1e-14 * abs(whole.log_f.item())
    return float(whole.error.item() + _OUTSIDE_WINDOW + rounding)


def _over_splittings(surface: Surface, evaluate: Evaluator) -> IntegrandValues:
    """The outer two integrals, in ln dm21 and ln |dm31|."""
    integrand = surface.integrand
    edges21, edges31 = (np.log(edges) for edges in surface.edges(_FIRST_EDGES, GAPS_PER_PANEL))

    def over_dm31(_: Indices, ln_dm21: Array) -> IntegrandValues:
        dm21 = np.exp(ln_dm21).reshape(-1, 1)

        def log_integrand(row: Indices, ln_dm31: Array) -> IntegrandValues:
            abs_dm31 = np.exp(ln_dm31)
            inner = evaluate(dm21[row], abs_dm31)
            log_l = integrand.log_splitting_terms(dm21[row], abs_dm31)
            return IntegrandValues(inner.log_f + log_l + ln_dm31, inner.log_l + log_l, inner.error)

        lowest = np.log(dm21) if integrand.problem.ordering == "NO" else np.full_like(dm21, -np.inf)
        edges, log_small = np.maximum(edges31, lowest), np.array(-np.inf)
        if isinstance(evaluate, Patchwork):  # its seams are rough where they have no weight, so do not chase them there
            seams = np.log(np.clip(evaluate.seams(dm21), *surface.window[1]))
            edges = np.sort(np.hstack([edges, np.maximum(seams, lowest)]))
            log_small = evaluate.ln_z - np.log(2 * np.ptp(edges21) * dm21[:, 0])
        by_row = integrate(log_integrand, edges, integrand.tolerance, log_small).as_values()
        found = by_row.reshape(ln_dm21.shape)
        return IntegrandValues(found.log_f + ln_dm21, found.log_l, found.error)

    return integrate(over_dm31, edges21[None, :], integrand.tolerance).as_values()
