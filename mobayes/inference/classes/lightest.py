"""One ordering's likelihood at a fixed lightest mass: L(m) = ∫∫ L d(dm21) d|dm31|, with or without a prior in it."""

import math
from typing import NamedTuple

import numpy as np

from mobayes.core.errors import ComputationError
from mobayes.inference.adaptive.features import DM21, DM31, LIGHTEST, find_features
from mobayes.inference.adaptive.window import measured_window
from mobayes.inference.chebyshev import panel_rule
from mobayes.inference.problem import Problem
from mobayes.inference.shared_nodes.splittings import ORDERS, splitting_rule, splitting_terms
from mobayes.likelihoods.term import Likelihood, log_l_of_splittings
from mobayes.physics.masses import Array, Masses, Ordering, Points, ln_lightest_at_sum
from mobayes.priors import Prior, get_prior

MOST_EVALUATIONS = 400_000_000
_TOLERANCE = 1e-4  # of ln L(m), beyond which the next rule is tried
_GAUSS_LEVELS = len(ORDERS)
_TRUSTED = 0.01  # a finer rule with at most this error replaces a coarser one, whose check may agree by chance
_PANELS = {DM21: 8, DM31: 16}  # of the dense rule
_WIDTHS_PER_PANEL = 4  # of a narrow feature
_VALUES_AT_ONCE = 50_000
_SMALLEST_FEATURE = 1e-3  # in ln L
_EVERYWHERE = get_prior("D", bounds=(1e-12, 100))  # only its limits matter


class _WeightedSplittings(NamedTuple):
    """∫∫ S f ≈ exp(log_total) Σ weight · f(node), where S is the product of the terms that read only the splittings."""

    dm21: Array
    abs_dm31: Array
    weights: Array  # [node, 2]: of the rule and of its check
    log_total: float
    error: float


class AlongLightest:
    """ln L(m). With a ``prior``, its density in (ln m, dm21, |dm31|) is inside the integral.

    Each mass gets the first of a series of ever finer rules that agrees with its own check.
    """

    def __init__(
        self, likelihood: Likelihood, ordering: Ordering, prior: Prior | None = None, budget: int = MOST_EVALUATIONS
    ) -> None:
        self.likelihood, self.ordering, self.prior = likelihood, ordering, prior
        self.measured = likelihood.oscillation.best_fit(ordering)
        self._problem = Problem(prior or _EVERYWHERE, likelihood, ordering)
        self._cut = measured_window(self._problem)
        self._features = find_features(self._problem, self._cut, _SMALLEST_FEATURE)
        self._mass_terms = [term for term in likelihood.factors if not term.splittings_only]
        self._rules: dict[int, _WeightedSplittings | None] = {}
        self._budget = budget

    def masses(self, lightest: Array) -> Masses:
        """At the measured splittings."""
        return Masses.from_lightest(self.ordering, lightest, *self.measured)

    def landmarks(self) -> Array:
        """Lightest masses that mark peaks and edges, and that are close enough to see each narrow feature."""
        sums = np.array([total for term in self._mass_terms for total in term.sum_landmarks()], dtype=float)
        at_sums = ln_lightest_at_sum(self.ordering, sums, *map(np.array, self.measured))
        return np.exp(np.concatenate([at_sums, self._features.edges(LIGHTEST, 1), self._features.points()[:, 0]]))

    def __call__(self, lightest: Array) -> tuple[Array, Array]:
        """ln L at each mass, and its numerical error."""
        log_l, error = np.full(len(lightest), -np.inf), np.full(len(lightest), np.inf)
        for level in range(_GAUSS_LEVELS + 1):
            left = np.flatnonzero(error > _TOLERANCE)
            if not len(left):
                break
            if level not in self._rules:
                self._rules[level] = self._gauss_rule(level) if level < _GAUSS_LEVELS else self._dense_rule()
            if (rule := self._rules[level]) is not None:
                self._spend(len(left) * len(rule.dm21))
                step = max(1, _VALUES_AT_ONCE // len(rule.dm21))
                for start in range(0, len(left), step):
                    part = left[start : start + step]
                    new, new_error = self._integrate(rule, lightest[part])
                    better = new_error < np.maximum(error[part], _TRUSTED)
                    log_l[part[better]], error[part[better]] = new[better], new_error[better]
        return log_l, error

    def _spend(self, evaluations: int) -> None:
        self._budget -= evaluations
        if self._budget < 0:
            raise ComputationError(
                f"The likelihood '{self.likelihood.name}' has too much fine structure in the splittings to be "
                "integrated at every lightest mass. Smooth it if that is numerical noise."
            )

    def _integrate(self, rule: _WeightedSplittings, lightest: Array) -> tuple[Array, Array]:
        mass, dm21, abs_dm31 = np.broadcast_arrays(lightest[:, None], rule.dm21, rule.abs_dm31)
        masses, log_f = Masses.from_lightest(self.ordering, mass, dm21, abs_dm31), np.zeros(mass.shape)
        for term in self._mass_terms:
            log_f += term.log_likelihood(masses)
        with np.errstate(all="ignore"):  # a density need not be defined outside its limits, and L may be zero
            if self.prior is not None:
                points = Points(self.ordering, np.log(mass), dm21, abs_dm31)
                low, high = self.prior.lightest_limits(self.ordering, rule.dm21, rule.abs_dm31)
                inside = (low <= points.ln_lightest) & (points.ln_lightest <= high)
                log_f = np.where(inside, log_f + self.prior.log_density(points), -np.inf)
            top = log_f.max(axis=1)
            value, check = (np.exp(log_f - np.maximum(top, -1e300)[:, None]) @ rule.weights).T
            error = np.where(top > -np.inf, np.abs(value - check) / np.maximum(np.abs(value), np.abs(check)), 0.0)
            return top + np.log(np.maximum(value, 0)) + rule.log_total, np.nan_to_num(error, nan=1.0) + rule.error

    def _gauss_rule(self, level: int) -> _WeightedSplittings | None:
        """None where its few nodes could miss a feature of a user's function, or would be unphysical."""
        if self._features.window != self._cut or any(len(self._features.edges(axis, 1)) for axis in _PANELS):
            return None
        window = self.likelihood.oscillation.window(self.ordering)
        terms = splitting_terms(self.likelihood)
        rule = splitting_rule(terms, self.ordering, window, self._cut, level, _TOLERANCE / 2)
        if rule is None or rule.span[0][0] <= 0 or rule.span[0][1] >= rule.span[1][0]:
            return None
        return _WeightedSplittings(
            rule.dm21, rule.abs_dm31, rule.weights, rule.log_total, min(rule.error, _TOLERANCE / 2)
        )

    def _dense_rule(self) -> _WeightedSplittings:
        (small, weights21), (large, weights31) = self._dense_axis(DM21), self._dense_axis(DM31)
        dm21, abs_dm31 = np.repeat(small, len(large)), np.tile(large, len(small))
        log_s = log_l_of_splittings(splitting_terms(self.likelihood), self.ordering, dm21, abs_dm31)
        if self.ordering == "NO":
            log_s = np.where(dm21 < abs_dm31, log_s, -np.inf)
        weights = (weights21[:, None] * weights31).reshape(-1, 2) * np.exp(log_s - log_s.max())[:, None]
        return _WeightedSplittings(dm21, abs_dm31, weights, float(log_s.max()), 0.0)

    def _dense_axis(self, axis: int) -> tuple[Array, Array]:
        """Nodes and weights. The check omits the window's rim, so a posterior that is pulled there shows as error."""
        low, high = self._features.window[axis - DM21]
        even = np.linspace(low, high, _PANELS[axis] + 1)
        edges = np.union1d(even, np.clip(self._features.edges(axis, _WIDTHS_PER_PANEL), low, high))
        fine, half = panel_rule(9), np.diff(edges)[:, None] / 2
        nodes, check = (edges[:-1, None] + half * (1 + fine.nodes)).ravel(), np.zeros(9)
        check[::2] = panel_rule(5).weights
        weights = np.column_stack([(half * fine.weights).ravel(), (half * check).ravel()])
        for edge, limit in zip((low, high), self._problem.prior.splitting_limits()[axis - DM21], strict=True):
            if not math.isclose(edge, limit):
                weights[np.abs(nodes - edge) < (high - low) / 16, 1] = 0.0
        return nodes, weights
