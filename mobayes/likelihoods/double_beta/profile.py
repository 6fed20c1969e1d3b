"""The product of the searches as a function of m_ββ, averaged over the matrix elements and tabulated once."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.polynomial.legendre import leggauss

from mobayes.likelihoods.double_beta.shapes import RateLikelihood
from mobayes.physics.double_beta import Isotope
from mobayes.physics.masses import Array, Real

NARROWEST = 0.005  # the smallest relative error of a rate that the table resolves
_OFFSET = 1e-12  # eV². The table is even in ln(m_ββ² + this), and so starts at m_ββ = 0
_START, _END = math.log(_OFFSET), math.log(1e6)
_DEEP_WIDTH = 0.032
INVERTED_FLOOR = 0.02  # eV, about the least m_ββ of IO
_PANEL = leggauss(8)
_WIDTHS_PER_PANEL = 2.5
_VALUES_AT_ONCE = 12_000
_NEGLIGIBLE = 24.0  # fall of ln L


@dataclass(frozen=True)
class DecaySearch:
    """One likelihood of one isotope's decay rate."""

    isotope: Isotope
    shape: RateLikelihood


def log_product(searches: tuple[DecaySearch, ...], m_bb: Real, quantile: Real) -> Array:
    """ln L of all searches together, with every isotope's matrix element at the same quantile of its range."""
    return np.asarray(sum(each.shape.log_likelihood(each.isotope.rate(m_bb, quantile)) for each in searches))


def excludes_inverted(searches: tuple[DecaySearch, ...], quantile: float | None) -> bool:
    """Whether even the least m_ββ of IO lies far down the likelihood's tail, so that ln B rests on that tail."""
    no_decay, inverted = log_product(searches, np.array([0, INVERTED_FLOOR]), quantile or 0.0)
    return bool(no_decay - inverted > 10)


class Profile:
    """ln ⟨L⟩ over the matrix elements, at any m_ββ². ``quantile`` fixes them instead."""

    def __init__(self, searches: tuple[DecaySearch, ...], quantile: float | None, steps_per_width: int = 8) -> None:
        self.width = max(math.hypot(*(1 / each.shape.width for each in searches)) ** -1, NARROWEST)
        self.step = self.width / steps_per_width
        if excludes_inverted(searches, quantile):  # the error of the table grows with the depth
            self.step = min(self.step, _DEEP_WIDTH / steps_per_width)
        self.grid = np.arange(_START, _END, self.step)
        self.squares = np.maximum(np.exp(self.grid) - _OFFSET, 0)
        self.squares[0] = 0.0
        quantiles, weights = self._rule(searches, quantile)
        parts = np.array_split(np.sqrt(self.squares), 1 + self.grid.size * len(quantiles) // _VALUES_AT_ONCE)
        self.values = np.concatenate([_log_mean(log_product(searches, m[:, None], quantiles), weights) for m in parts])
        self.top, self.best_square = float(self.values.max()), float(self.squares[self.values.argmax()])
        self._cubics = _cubics(self.values)
        heights = self._compressed(self.values)
        self._rising, self._rising_backwards = np.maximum.accumulate(heights), np.maximum.accumulate(heights[::-1])

    def _rule(self, searches: tuple[DecaySearch, ...], quantile: float | None) -> tuple[Array, Array]:
        """Gauss-Legendre panels, with two short ones at the low end, which is all that counts at a large m_ββ."""
        span = max(math.log(each.isotope.rate(1, 1) / each.isotope.rate(1, 0)) for each in searches)
        if quantile is not None or span == 0:
            return np.array([quantile or 0.0]), np.ones(1)
        edges = np.linspace(0, 1, 1 + math.ceil(span / (_WIDTHS_PER_PANEL * self.width)))
        edges = np.union1d(edges, edges[1] / np.array([4, 16]))
        half = np.diff(edges)[:, None] / 2
        return (edges[:-1, None] + half * (1 + _PANEL[0])).ravel(), (half * _PANEL[1]).ravel()

    def __call__(self, square: Array) -> Array:
        place = (np.log(square + _OFFSET) - _START) / self.step
        np.clip(place, 0, len(self.grid) - 1, out=place)
        cell = place.astype(np.intp)
        place -= cell
        value = self._cubics[0].take(cell)
        for coefficients in self._cubics[1:]:
            value *= place
            value += coefficients.take(cell)
        return np.asarray(value)

    def highest(self, least: Array, most: Array) -> Array:
        """The largest value between two m_ββ². Beside a lesser peak it may be too low."""
        ends = np.maximum(self(least), self(most))
        return np.where((least <= self.best_square) & (self.best_square <= most), self.top, ends)

    def _compressed(self, log_l: Array) -> Array:
        """ln L on a scale that is nearly straight along the table, even far down a tail."""
        return np.asarray(-np.log1p(np.maximum(self.top - log_l, 0)))

    def window(self, level: Array) -> tuple[Array, Array]:
        """The m_ββ outside which the likelihood is negligible beside exp(level)."""
        floor = self._compressed(level - _NEGLIGIBLE)
        low = np.interp(floor, self._rising, self.grid, left=-np.inf)
        high = np.interp(floor, self._rising_backwards, self.grid[::-1], left=2 * _END)
        return np.sqrt(np.maximum(np.exp(low) - _OFFSET, 0)), np.sqrt(np.exp(high) - _OFFSET)


def _log_mean(log_l: Array, weights: Array) -> Array:
    top = log_l.max(axis=1)
    return np.asarray(top + np.log(np.exp(np.maximum(log_l - top[:, None], -700)) @ weights))


def _cubics(values: Array) -> Array:
    """[power from 3 to 0, cell]: the cubic through four neighbours. Beside a step it would overshoot, so a line."""
    padded = np.pad(values, (1, 2), mode="edge")
    rise, second, third = np.diff(padded)[1:-1], np.diff(padded, 2)[:-1], np.diff(padded, 3)
    smooth = np.abs(second) + np.abs(third) < 0.1 + 0.3 * np.abs(rise)
    second, third = second * smooth, third * smooth
    return np.array([third / 6, second / 2, rise - second / 2 - third / 6, values])
