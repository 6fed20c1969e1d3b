"""Toys of double-beta searches: their χ², minimised over the Majorana phases and the matrix elements."""

import numpy as np

from mobayes.likelihoods.double_beta.profile import DecaySearch
from mobayes.likelihoods.double_beta.shapes import LN_RATES, Counting
from mobayes.likelihoods.double_beta.term import DoubleBeta
from mobayes.likelihoods.outcomes import counts_at, smooth_counts
from mobayes.physics.masses import Array

_QUANTILES = np.linspace(0, 1, 7)  # of the matrix elements
_MASSES = np.append(0, np.geomspace(1e-5, 30, 3000))  # m_ββ in eV, from which a table takes its nodes
_FEWEST_EVENTS = 1e-12
_SCALE, _STEP = 4.0, 0.1  # errors: the nodes are a step apart near the data, and ever further apart beyond the scale
_AT_ONCE = 100_000  # values of χ², which then stay in the processor's cache


def even_steps(distances: Array) -> Array:
    """Places along a path [..., place], at even steps of how far some measurements lie from their data, in errors."""
    steps = np.abs(np.diff(_SCALE * np.arcsinh(distances / _SCALE))).reshape(-1, distances.shape[-1] - 1)
    length = np.append(0, np.cumsum(steps.max(axis=0) + 1e-9))
    return np.interp(np.linspace(0, length[-1], 3 + int(length[-1] / _STEP)), length, np.arange(len(length)))


class _Search:
    """χ² = offset(rate) − 2 · datum · weight(rate), up to a constant.

    The datum of a counting search is its count. A limit or a curve has none, and is read as a unit Gaussian in the
    signed root of its Δχ², whose datum was observed as 0.
    """

    def __init__(self, search: DecaySearch) -> None:
        self.isotope, self._shape = search.isotope, search.shape
        rates = np.append(0, np.exp(np.arange(*LN_RATES, 0.002)))
        log_l = self._shape.log_likelihood(rates)
        self._best_rate, self._top = rates[log_l.argmax()], log_l.max()
        self.observed = self._shape.counts if isinstance(self._shape, Counting) else 0.0

    def expected(self, rate: Array) -> Array:
        if isinstance(self._shape, Counting):
            return np.asarray(np.maximum(self._shape.background + self._shape.signal(rate), _FEWEST_EVENTS))
        chi2 = np.clip(2 * (self._top - self._shape.log_likelihood(rate)), 0, 1e12)
        return np.asarray(np.where(rate >= self._best_rate, 1, -1) * np.sqrt(chi2))

    def in_errors(self, datum: Array) -> Array:
        return 2 * np.sqrt(datum) if isinstance(self._shape, Counting) else datum

    def offset_and_weight(self, expected: Array) -> tuple[Array, Array]:
        return (2 * expected, np.log(expected)) if isinstance(self._shape, Counting) else (expected**2, expected)

    def outcomes(self, expected: float, pulls: Array, smooth: bool) -> Array:
        if not isinstance(self._shape, Counting):
            return expected + pulls
        return smooth_counts(pulls, expected) if smooth else counts_at(pulls, expected)


class Decays:
    """All the searches. Their data are arrays [toy, search]."""

    def __init__(self, term: DoubleBeta) -> None:
        self._searches = [_Search(each) for each in term.searches]
        self.quantiles = _QUANTILES if term.assumptions.quantile is None else np.array([term.assumptions.quantile])
        self.may_be_dirac = term.assumptions.majorana_probability < 1
        self.observed = np.array([each.observed for each in self._searches])

    def expected(self, m_betabeta: Array, quantile: Array) -> Array:
        """The data without noise, as [search, ...]."""
        return np.array([each.expected(each.isotope.rate(m_betabeta, quantile)) for each in self._searches])

    def distances(self, m_betabeta: Array, data: Array) -> Array:
        """From one set of data, in errors, as [search, quantile, mass]."""
        triples = zip(self._searches, self.expected(m_betabeta, self.quantiles[:, None]), data, strict=True)
        return np.array([search.in_errors(expected) - search.in_errors(datum) for search, expected, datum in triples])

    def outcomes(self, expected: Array, pulls: Array, smooth: bool) -> Array:
        triples = zip(self._searches, expected, pulls.T, strict=True)
        return np.column_stack([search.outcomes(mean, own, smooth) for search, mean, own in triples])

    def table(self, centre: Array) -> "DecayTable":
        """For data near ``centre``."""
        masses = np.interp(even_steps(self.distances(_MASSES, centre)), np.arange(len(_MASSES)), _MASSES)
        pairs = zip(self._searches, self.expected(masses, self.quantiles[:, None]), strict=True)
        offsets, weights = np.swapaxes([search.offset_and_weight(expected) for search, expected in pairs], 0, 1)
        return DecayTable(masses, self.quantiles, offsets.sum(axis=0), weights, self.may_be_dirac)


class DecayTable:
    """``offsets`` are [quantile, m_ββ], and ``weights`` [search, quantile, m_ββ]."""

    def __init__(self, masses: Array, quantiles: Array, offsets: Array, weights: Array, may_be_dirac: bool) -> None:
        self._masses, self._quantiles, self._may_be_dirac = masses, quantiles, may_be_dirac
        self._offsets, self._weights = offsets, weights

    def chi2(self, data: Array, least: Array, most: Array) -> Array:
        """As [toy, range], for ranges of m_ββ.

        χ² has one minimum in m_ββ. So its lowest value in a range is the larger of two: the lowest up to the range's
        end, and the lowest from its start on.
        """
        slopes = np.concatenate([self._offsets[None], -2 * self._weights]).reshape(len(self._weights) + 1, -1)
        parts = np.array_split(np.column_stack([np.ones(len(data)), data]), 1 + len(data) * slopes.shape[1] // _AT_ONCE)
        chi2 = np.concatenate([(part @ slopes).reshape(-1, *self._offsets.shape).min(axis=1) for part in parts])
        up_to, onwards = np.minimum.accumulate(chi2, axis=1), np.minimum.accumulate(chi2[:, ::-1], axis=1)[:, ::-1]
        within = np.maximum(self._read(up_to, most), self._read(onwards, least))
        return np.asarray(np.minimum(within, chi2[:, :1]) if self._may_be_dirac else within)

    def best(self, data: Array, least: float, most: float) -> tuple[float, float]:
        """The m_ββ and the quantile of the matrix elements that fit one set of data best, within a range of m_ββ."""
        masses = np.clip(self._masses, least, most)
        if self._may_be_dirac:
            masses = np.append(0, masses)
        chi2 = self._read(self._offsets - 2 * np.tensordot(data, self._weights, 1), masses)
        row, column = np.unravel_index(chi2.argmin(), chi2.shape)
        return float(masses[column]), float(self._quantiles[row])

    def _read(self, chi2: Array, masses: Array) -> Array:
        """Between the nodes, along straight lines in the rate."""
        place = np.interp(masses**2, self._masses**2, np.arange(len(self._masses)))
        below = np.minimum(place.astype(int), len(self._masses) - 2)
        return np.asarray(chi2[:, below] * (below + 1 - place) + chi2[:, below + 1] * (place - below))
