"""m_ββ and the matrix elements for each sample of the masses, from their conditional posterior.

With a, b and c for |U_ei|² mᵢ, and r = |a + c e^{iψ}|, m_ββ² = r² + b² + 2 r b cos φ, where ψ and φ are uniform.
The matrix elements stand at the quantile q of their ranges, which is uniform too.

A table of the likelihood only shapes the proposal. The weights hold the exact likelihood over the proposal's density.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from mobayes.core.sobol import sobol_points
from mobayes.physics.masses import Array, Masses, Mixing

LogLikelihood = Callable[[Array, Array], Array]  # of m_ββ and q, which broadcast together

_TRIES = 8  # of each of the two proposals for the phases
_CELLS, _QUANTILE_CELLS = 768, 256  # of the table, along m_ββ before it is refined, and along q
_GOLDEN = (math.sqrt(5) - 1) / 2


@dataclass(frozen=True)
class Decays:
    """One draw for each sample. The mean of exp(``log_weight``) at given masses is the likelihood of those masses."""

    m_betabeta: Array
    quantile: Array
    log_weight: Array


def draw_decays(masses: Masses, mixing: Mixing, log_likelihood: LogLikelihood | None) -> Decays:
    """Without a likelihood, the draws are from the prior."""
    cube = _dealt_along(masses.lightest)
    if log_likelihood is None:
        m_betabeta = masses.beta_beta(mixing, math.tau * cube[:, 0], math.tau * cube[:, 1])
        return Decays(m_betabeta, cube[:, 2], np.zeros(len(cube)))
    least, most = masses.beta_beta_range(mixing)
    table = _DecayHistogram.of(log_likelihood, least.min(), most.max())
    m_betabeta, log_phase_weight = _draw_phases(masses, mixing, table, cube)
    cell = table.cell(m_betabeta)
    quantile, log_proposal = table.draw_quantiles(cell, cube[:, 2])
    exact = log_likelihood(m_betabeta, quantile) - log_proposal
    return Decays(m_betabeta, quantile, log_phase_weight + exact - table.log_mean[cell])


def _dealt_along(lightest: Array) -> Array:
    """Four uniform numbers for each sample, such that each range of the lightest mass gets an even spread."""
    size = len(lightest)
    cube = np.empty((size, 4))
    cube[np.argsort(lightest)] = sobol_points(2 ** size.bit_length(), 4)[:size]
    return cube


@dataclass(frozen=True)
class _DecayHistogram:
    """The likelihood as a histogram in m_ββ and q."""

    edges: Array  # of the cells of m_ββ
    log_mean: Array  # ln of the mean over q, in each of them
    shares: Array  # [cell of m_ββ, cell of q]; each row sums to 1

    @classmethod
    def of(cls, log_likelihood: LogLikelihood, least: float, most: float) -> "_DecayHistogram":
        """On logarithmic cells, and as many again where the likelihood is large, which resolves a narrow peak."""
        edges = np.append(0.0, np.geomspace(max(least, 1e-4 * min(most, 1.0)) / 1.01, 1.01 * most, _CELLS))
        height = cls._on(log_likelihood, edges, _QUANTILE_CELLS // 4).heights()
        area = np.append(0.0, np.cumsum(np.convolve(height, np.ones(3), "same") * np.diff(edges)))
        more = np.interp((np.arange(_CELLS) + 0.5) / _CELLS * area[-1], area, edges)
        return cls._on(log_likelihood, np.union1d(edges, more), _QUANTILE_CELLS)

    @classmethod
    def _on(cls, log_likelihood: LogLikelihood, edges: Array, quantile_cells: int) -> "_DecayHistogram":
        centres, quantiles = (edges[1:] + edges[:-1]) / 2, (np.arange(quantile_cells) + 0.5) / quantile_cells
        log_l = np.broadcast_to(log_likelihood(centres[:, None], quantiles), (len(centres), quantile_cells))
        log_l = np.maximum(log_l, -1e9)
        top = log_l.max(axis=1)
        # A cell can hold weight although its centre has none, so it is raised to its neighbours along m_ββ.
        padded = np.pad(log_l, 1, mode="edge")
        near = np.maximum.reduce([log_l, padded[:-2, 1:-1], padded[2:, 1:-1]])
        shares = np.exp(near - near.max(axis=1, keepdims=True))
        shares = 0.995 * shares / shares.sum(axis=1, keepdims=True) + 0.005 / quantile_cells
        return cls(edges, top + np.log(np.exp(log_l - top[:, None]).mean(axis=1)), shares)

    def heights(self) -> Array:
        return np.asarray(np.exp(self.log_mean - self.log_mean.max()))

    def cell(self, m_betabeta: Array) -> Any:
        return np.clip(np.searchsorted(self.edges, m_betabeta) - 1, 0, len(self.log_mean) - 1)

    def draw_quantiles(self, cell: Any, uniform: Array) -> tuple[Array, Array]:
        """q in each given cell of m_ββ, and ln of the density that it was drawn from."""
        count, above = self.shares.shape[1], np.cumsum(self.shares)
        place = np.clip(np.searchsorted(above, cell + uniform), cell * count, (cell + 1) * count - 1)
        share = self.shares.ravel()[place]
        along = np.clip(1 - (above[place] - cell - uniform) / share, 0, 1)
        return (place % count + along) / count, np.log(share * count)


def _draw_phases(masses: Masses, mixing: Mixing, table: _DecayHistogram, cube: Array) -> tuple[Array, Array]:
    """m_ββ under the table's likelihood, and ln of an estimate of that likelihood's mean over the phases.

    Each sample tries values of φ from its prior, which suit a limit, and values of m_ββ from the likelihood, which suit
    a peak. They are weighted against the mixture of both proposals, and one is kept in proportion to its weight.
    """
    a, b, c = (each[:, None] for each in masses.decay_terms(mixing))
    strata = (cube[:, :1] + np.arange(_TRIES)) / _TRIES
    psi = math.pi * ((cube[:, 1:2] + _GOLDEN * np.arange(_TRIES)) % 1)
    r = np.sqrt((a - c) ** 2 + 2 * a * c * (1 + np.cos(psi)))
    low, high = np.abs(r - b), r + b

    heights = table.heights()
    area = np.append(0.0, np.cumsum(heights * np.diff(table.edges)))
    start, end = np.interp(low, table.edges, area), np.interp(high, table.edges, area)
    reached = end - start > 1e-9 * area[-1]  # else rounding spoils the second proposal, and the prior stands in for it
    from_prior = np.sqrt(low**2 + 2 * r * b * (1 + np.cos(math.pi * strata)))
    from_likelihood = np.where(reached, np.interp(start + strata * (end - start), area, table.edges), from_prior)

    tries = np.stack([from_prior, np.clip(from_likelihood, low, high)])
    cell = table.cell(tries)
    # The prior's density in m_ββ is 2 m_ββ / (π √((high² − m_ββ²)(m_ββ² − low²))).
    root = np.sqrt(np.maximum((high**2 - tries**2) * (tries**2 - low**2), 0))
    over_prior = heights[cell] / np.where(reached, end - start, 1) * math.pi * root / np.maximum(2 * tries, 1e-300)
    log_weights = np.hstack(table.log_mean[cell] - np.log((1 + np.where(reached, over_prior, 1)) / 2))

    values, top = np.hstack(list(tries)), log_weights.max(axis=1)
    order = np.argsort(values, axis=1)  # so that evenly spread numbers pick evenly spread values
    cumulative = np.cumsum(np.exp(np.take_along_axis(log_weights, order, axis=1) - top[:, None]), axis=1)
    rows, kept = np.arange(len(values)), (cumulative < cube[:, 3:] * cumulative[:, -1:]).sum(axis=1)
    return values[rows, order[rows, kept]], top + np.log(cumulative[:, -1] / (2 * _TRIES))
