"""A problem split into the part that depends on the splittings alone and the integral over the lightest mass."""

import numpy as np

from mobayes.core.errors import ComputationError
from mobayes.inference.adaptive.features import LIGHTEST, find_features
from mobayes.inference.adaptive.panels import GAPS_PER_PANEL, Indices, Integrals, IntegrandValues, integrate
from mobayes.inference.constraint import log_constraint
from mobayes.inference.problem import Problem
from mobayes.likelihoods.term import Likelihood
from mobayes.physics.masses import Array, Masses, Points, Window, ln_lightest_at_sum

_FIRST_EDGES = (-70.0, -25.0, -12.0, -8.0, -6.0, -4.6, -3.7, -2.9, -2.0, -1.0, 0.5, 4.0)  # ln(m_lightest / eV)
_ROWS_AT_ONCE = 100  # their nodes then stay in the processor's cache
_MAX_EVALUATIONS = 300_000_000  # a narrow feature that crosses the floor can need 200 million


class MassIntegrand:
    """Prior density times likelihood. A user's function is searched for features over ``window``."""

    def __init__(self, problem: Problem, tolerance: float, window: Window) -> None:
        self.problem, self.tolerance, self.evaluations = problem, tolerance, 0
        terms = problem.likelihood.factors
        self._splitting_terms = Likelihood(tuple(term for term in terms if term.splittings_only))
        self._mass_terms = Likelihood(tuple(term for term in terms if not term.splittings_only))
        of_terms = [total for term in terms for total in term.sum_landmarks()]
        self.sums = np.array([*of_terms, *problem.prior.sum_landmarks()])  # landmarks in Σ
        self.features = find_features(problem, window, tolerance)
        around_features = self.features.edges(LIGHTEST, GAPS_PER_PANEL)
        self._edges = np.concatenate([_FIRST_EDGES, problem.prior.landmarks(), around_features])

    def log_splitting_terms(self, dm21: Array, abs_dm31: Array) -> Array:
        """ln L of the terms that read only the splittings."""
        ordering = self.problem.ordering
        masses = Masses(ordering, None, None, None, dm21, abs_dm31 if ordering == "NO" else -abs_dm31)
        return np.asarray(self._splitting_terms.log_likelihood(masses))

    def over_lightest(self, dm21: Array, abs_dm31: Array, rough: bool = False) -> IntegrandValues:
        """Integrate everything else over ln m_lightest at each pair of splittings.

        ``rough`` gives the integral to 10% only and leaves the prior's constraint out of the mean.
        """
        dm21, abs_dm31 = np.broadcast_arrays(dm21, abs_dm31)
        small, large = dm21.ravel(), abs_dm31.ravel()
        result = IntegrandValues(np.empty(dm21.size), np.empty(dm21.size), np.empty(dm21.size))
        for start in range(0, dm21.size, _ROWS_AT_ONCE):
            part = slice(start, start + _ROWS_AT_ONCE)
            integrals = self.along_lightest(small[part], large[part], 0.1 if rough else self.tolerance)
            log_l = integrals.values.log_l
            if self.problem.prior.constrained and not rough:
                log_l = log_l + self._log_constraint(integrals, small[part], large[part])
            result.log_f[part] = integrals.log_value
            result.log_l[part] = integrals.mean(log_l)
            result.error[part] = integrals.error
        return result.reshape(dm21.shape)

    def along_lightest(self, dm21: Array, abs_dm31: Array, tolerance: float) -> Integrals:
        """The adapted integral over ln m_lightest for each entry of two flat arrays of splittings."""
        prior, ordering = self.problem.prior, self.problem.ordering

        def log_integrand(row: Indices, ln_lightest: Array) -> IntegrandValues:
            self._count(ln_lightest.size)
            points = Points(ordering, ln_lightest, dm21[row, None], abs_dm31[row, None])
            log_l = np.zeros(ln_lightest.shape)
            if self._mass_terms.terms and row.size:
                log_l[:] = self._mass_terms.log_likelihood(points.masses)
            return IntegrandValues.exact(prior.log_density(points) + log_l, log_l)

        return integrate(log_integrand, self._first_edges(dm21, abs_dm31), tolerance)

    def _first_edges(self, dm21: Array, abs_dm31: Array) -> Array:
        ordering = self.problem.ordering
        edges = np.empty((len(dm21), 2 + len(self._edges) + len(self.sums)))
        edges[:, 0], edges[:, 1] = self.problem.prior.lightest_limits(ordering, dm21, abs_dm31)
        low = edges[:, :1].copy()
        high = np.where((ordering == "NO") & (dm21 > abs_dm31), -np.inf, edges[:, 1])[:, None]
        edges[:, 2 : 2 + len(self._edges)] = self._edges
        if len(self.sums):
            edges[:, -len(self.sums) :] = ln_lightest_at_sum(ordering, self.sums, dm21[:, None], abs_dm31[:, None])
        return np.sort(np.maximum(np.minimum(edges, high), low), axis=1)

    def _log_constraint(self, integrals: Integrals, dm21: Array, abs_dm31: Array) -> Array:
        row = integrals.row[:, None]
        points = Points(self.problem.ordering, integrals.nodes, dm21[row], abs_dm31[row])
        return log_constraint(self.problem.prior, points, integrals.share.sum(axis=1))

    def _count(self, evaluations: int) -> None:
        self.evaluations += evaluations
        if self.evaluations > _MAX_EVALUATIONS:
            raise ComputationError(
                f"The quadrature of {self.problem} did not reach its tolerance in {_MAX_EVALUATIONS:,} evaluations. "
                "Raise the tolerance, or smooth the likelihood if it has numerical noise."
            )
