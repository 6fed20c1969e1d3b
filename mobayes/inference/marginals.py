"""The posterior density of one mass, such as Σ, under one ordering.

A mass y is its floor y₀(dm21, dm31) plus a part that grows with the lightest mass. Under a prior that is uniform in
ln m, most of the weight lies closer to the floor than the floor is known. So the splittings are laid out in *rows*,
evenly spaced in y₀, and the density has a bin for each row. Each row has its own distribution over cells of ln m.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mobayes.core.sobol import sobol_points
from mobayes.inference.adaptive import Adaptive
from mobayes.inference.adaptive.sampling import sample
from mobayes.inference.adaptive.surrogate import Surrogate
from mobayes.inference.problem import Problem
from mobayes.likelihoods.double_beta.term import DoubleBeta
from mobayes.physics.masses import Array, Masses, Points, Real

Quantity = Callable[[Masses], Array]

_ROWS, _COLUMNS = 161, 97  # over the floor, and over dm21
_ROWS_AT_ONCE = 8  # which then stay in the processor's cache
_STEP, _FINE = 0.01, (math.log(1e-5), math.log(1e3))  # of ln m, within that range
_DRAWS_FOR_EACH_PAIR, _BINS = 512, 260  # of m_ββ


@dataclass(frozen=True)
class Density:
    """The probability of each bin of a mass in eV. They sum to 1."""

    edges: Array
    shares: Array

    def pdf(self, values: Real) -> Array:
        """In 1/eV, along straight lines between the middles of the bins."""
        return np.asarray(np.interp(values, *self.curve, left=0, right=0))

    @cached_property
    def curve(self) -> tuple[Array, Array]:
        """The corners of :meth:`pdf`."""
        heights = self.shares / np.diff(self.edges)
        middles = (self.edges[1:] + self.edges[:-1]) / 2
        return np.concatenate([self.edges[:1], middles, self.edges[-1:]]), np.pad(heights, 1, mode="edge")

    def cdf(self, values: Real) -> Array:
        return np.asarray(np.interp(values, self.edges, np.append(0, np.cumsum(self.shares))))

    def quantile(self, shares: Real) -> Array:
        return np.asarray(np.interp(shares, np.append(0, np.cumsum(self.shares)), self.edges))

    @classmethod
    def mixed(cls, parts: list[tuple["Density", float]]) -> "Density":
        """Of several, each with its probability."""
        edges = np.unique(np.concatenate([np.append(each.curve[0], each.edges) for each, _ in parts]))
        shares = sum(weight * each.pdf((edges[1:] + edges[:-1]) / 2) for each, weight in parts) * np.diff(edges)
        return cls(edges, shares / shares.sum())


@dataclass(frozen=True)
class _Cells:
    floors: Array  # [row]
    corners: Masses  # [row, cell + 1]
    shares: Array  # [row, cell]


class Marginals:
    """The densities of one problem's posterior."""

    def __init__(self, problem: Problem) -> None:
        self._problem, self._surface = problem, Adaptive(tolerance=1e-3).locate(problem)
        self._mixing = problem.likelihood.oscillation.mixing(problem.ordering)

    def sum(self) -> Density:
        return self._above_floor(lambda masses: masses.total, self._by_sum)

    def m_beta(self) -> Density:
        def m_beta(masses: Masses) -> Array:
            return np.asarray(np.sqrt(masses.beta_squared(self._mixing)))

        return self._above_floor(m_beta, self._cells(m_beta))

    def lightest(self) -> Density:
        cells = self._by_sum
        return _binned(
            cells.corners.lightest, cells.shares, np.unique(np.append(*_widest_row(cells.corners.lightest, cells)))
        )

    def m_betabeta(self, searches: DoubleBeta | None) -> Density:
        """For Majorana neutrinos: evenly spread masses and phases, weighted by the likelihood of m_ββ of any searches.

        The problem must not hold those. It may hold a ``Surrogate`` of them, which only guides the sampling.
        """
        from scipy.ndimage import uniform_filter1d

        points, log_weights = sample(self._surface, seed=0, for_each_pair=_DRAWS_FOR_EACH_PAIR)
        phases = sobol_points(2 ** math.ceil(math.log2(len(log_weights))), 2) * (math.pi, math.tau)
        rank = np.argsort(np.argsort(points.ln_lightest))  # neighbouring masses get phases that are evenly spread
        values = points.masses.beta_beta(self._mixing, *phases[rank].T)
        for guide in (term for term in self._problem.likelihood.factors if isinstance(term, Surrogate)):
            log_weights = log_weights - guide.log_likelihood(points.masses)
        if searches is not None:
            log_weights = log_weights + searches.profile(values**2)
        weights = np.exp(log_weights - log_weights.max())

        # Half of the bins are even in ln m_ββ, and half hold equal weight, so that both peaks and tails show.
        fine = np.geomspace(np.quantile(values, 1e-3), values.max(), 20_001)
        in_fine = np.histogram(np.log(values), len(fine) - 1, tuple(np.log(fine[[0, -1]])), weights=weights)[0]
        in_fine = uniform_filter1d(in_fine, 300)  # so that the foot of a sharp peak has narrow bins too
        places = np.append(0, np.cumsum(in_fine)) / in_fine.sum() + np.linspace(0, 1, len(fine))
        edges = np.append(values.min(), np.interp(np.linspace(0, 2, _BINS), places, fine))
        shares = np.histogram(values, np.unique(edges), weights=weights)[0]
        return Density(np.unique(edges), shares / shares.sum())

    @cached_property
    def _by_sum(self) -> _Cells:
        return self._cells(lambda masses: masses.total)

    def _above_floor(self, quantity: Quantity, cells: _Cells) -> Density:
        step, corners = cells.floors[1] - cells.floors[0], quantity(cells.corners)
        near = cells.floors[0] + step * (np.arange(2 * len(cells.floors)) - 0.5)
        far = np.append(*_widest_row(corners, cells))
        return _binned(corners, cells.shares, np.append(near, np.unique(far[far > near[-1] + step / 2])))

    def _cells(self, quantity: Quantity) -> _Cells:
        problem = self._problem
        floors, weights, dm21, abs_dm31 = self._rows(quantity)
        with np.errstate(all="ignore"):  # a density need not be defined outside its limits
            limits = problem.prior.lightest_limits(problem.ordering, dm21, abs_dm31)
            ln_corners = np.clip(self._ln_lightest(dm21, abs_dm31, weights), *limits) + 0 * dm21
            ln_middles = (ln_corners[:, 1:] + ln_corners[:, :-1]) / 2
            log_f = np.log(np.diff(ln_corners))
            for first in range(0, _ROWS, _ROWS_AT_ONCE):
                rows = slice(first, first + _ROWS_AT_ONCE)
                points = Points(problem.ordering, ln_middles[rows], dm21[rows], abs_dm31[rows])
                log_f[rows] += problem.prior.log_density(points)
                for term in problem.likelihood.factors:
                    log_f[rows] += 0.0 if term.splittings_only else term.log_likelihood(points.masses)
            shares = np.nan_to_num(
                np.exp(log_f - np.nanmax(np.where(np.isnan(log_f), -np.inf, log_f), axis=1, keepdims=True))
            )
        shares *= (weights / np.maximum(shares.sum(axis=1), 1e-300))[:, None]
        corners = Masses.from_lightest(problem.ordering, np.exp(ln_corners), dm21, abs_dm31)
        return _Cells(floors, corners, shares / shares.sum())

    def _rows(self, quantity: Quantity) -> tuple[Array, Array, Array, Array]:
        """Each row's floor and probability; and as columns, its mean dm21 with the |dm31| that gives that floor."""
        surface, ordering = self._surface, self._problem.ordering
        small, large = (
            np.linspace(*ends, count) for ends, count in zip(surface.window, (_COLUMNS, _ROWS), strict=True)
        )
        on_grid = quantity(Masses.from_lightest(ordering, 0.0, small[:, None], large))
        log_f = self._log_marginal(small[:, None], large + 0 * on_grid)
        matters = on_grid[log_f > log_f.max() - 25]
        floors = np.linspace(matters.min(), matters.max(), _ROWS)
        abs_dm31 = np.array([np.interp(floors, each, large) for each in on_grid])
        with np.errstate(divide="ignore"):
            log_f = self._log_marginal(small[:, None], abs_dm31) + np.log(np.gradient(abs_dm31, axis=1))
        weights = np.exp(log_f - log_f.max()) + 1e-300
        dm21 = small @ weights / weights.sum(axis=0)
        at_mean = [np.interp(each, small, column) for each, column in zip(dm21, abs_dm31.T, strict=True)]
        return floors, weights.sum(axis=0), dm21[:, None], np.array(at_mean)[:, None]

    def _log_marginal(self, dm21: Array, abs_dm31: Array) -> Array:
        """ln of the posterior of the splittings."""
        surface = self._surface
        return np.asarray(
            surface.evaluator()(dm21, abs_dm31).log_f + surface.integrand.log_splitting_terms(dm21, abs_dm31)
        )

    def _ln_lightest(self, dm21: Array, abs_dm31: Array, weights: Array) -> Array:
        """The corners of the cells: the quadrature's own nodes, which find any narrow feature, and even steps."""
        best = [int(weights.argmax())]
        found = self._surface.integrand.along_lightest(dm21[best, 0], abs_dm31[best, 0], 1e-4)
        nodes = np.unique(found.nodes)
        log_f = found.values.log_f
        weighty = found.nodes[log_f > log_f.max() - 12]
        fine = np.arange(max(_FINE[0], weighty.min() - 1), min(_FINE[1], weighty.max() + 1), _STEP)
        thirds = np.interp(np.arange(3 * len(nodes) - 2) / 3, np.arange(len(nodes)), nodes)
        return np.union1d(thirds, fine[(nodes[0] < fine) & (fine < nodes[-1])])


def _widest_row(corners: Array, cells: _Cells) -> tuple[Array, Array]:
    """The corners of the likeliest row, and the ends of all."""
    return corners[cells.shares.sum(axis=1).argmax()], np.array([corners.min(), corners.max()])


def _binned(corners: Array, shares: Array, edges: Array) -> Density:
    """From the weight above each edge, which keeps its precision far up the tail."""
    edges = edges[np.append(True, np.diff(edges) > 1e-9 * edges[1:])]
    above = np.pad(np.cumsum(shares[:, ::-1], axis=1)[:, ::-1], ((0, 0), (0, 1)))
    total = np.sum([np.interp(edges, *row) for row in zip(corners, above, strict=True)], axis=0)
    in_bins = np.maximum(-np.diff(total), 0)
    return Density(edges, in_bins / in_bins.sum())
