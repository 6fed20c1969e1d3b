"""The Gaussian in ln m of priors A, B and C, averaged over its log-uniform mean and width.

Write t = 1/σ and S = Σ(ln mᵢ − mean)². The integral over ln μ leaves

    W = ∫ t exp(−S t²/2) [Q(near·t) − Q(far·t)] dt,

where Q is the upper tail of the standard normal, and near and far are √3 times the distances from the mean of ln m
to the two ends of the range of ln μ (near is negative inside it). Integration by parts gives W in closed form.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import erfc, erfcx, log_ndtr

from mobayes.physics.masses import Array, Points, Range

_RULE = np.polynomial.legendre.leggauss(16)
_NODES, _WEIGHTS = (_RULE[0][:, None] + 1) / 2, _RULE[1][:, None]


@dataclass(frozen=True)
class Hyperprior:
    mu_range: Range
    sigma_range: Range

    def log_density(self, points: Points) -> Array:
        """ln of ∏ N(ln mᵢ; ln μ, σ), averaged over μ and σ."""
        volume = math.log(self.mu_range[1] / self.mu_range[0]) * math.log(self.sigma_range[1] / self.sigma_range[0])
        return self._log_w(*self._statistics(points)) - math.log(2 * math.pi * math.sqrt(3) * volume)

    def mean_log_gaussian(self, points: Points) -> Array:
        """The mean of ln ∏ N(ln mᵢ; ln μ, σ) over the posterior of μ and σ at each point of a flat array."""
        spread, near, far = self._statistics(points)
        t_low, t_high = 1 / self.sigma_range[1], 1 / self.sigma_range[0]

        def log_w(t: float) -> Array:  # the integrand of W per unit ln t
            inner = log_ndtr(-near * t)
            return 2 * math.log(t) - spread * t * t / 2 + inner + np.log(-np.expm1(log_ndtr(-far * t) - inner))

        # Only ⟨ln t⟩ has no closed form. Its integrand is smoothest in √t, and ends where the Gaussian does.
        steepness = spread + np.maximum(near, 0) ** 2
        top = np.minimum(t_high**2, t_low**2 + 40 / steepness) ** 0.25
        root = t_low**0.5 + (top - t_low**0.5) * _NODES
        t = root * root
        tails = erfc(t * (near / math.sqrt(2))) - erfc(t * (far / math.sqrt(2)))
        weight = _WEIGHTS * root * t * np.exp((t_low**2 - t * t) * (spread / 2)) * tails
        mean_ln_t = np.where(
            near * t_low < 30,
            (weight * np.log(t)).sum(axis=0) / np.maximum(weight.sum(axis=0), 1e-300),
            math.log(t_low) + 1 / (steepness * t_low**2),  # erfc underflows; t falls off exponentially from its limit
        )
        total = self._log_w(spread, near, far)
        mean_chi2 = 3 + np.exp(log_w(t_low) - total) - np.exp(log_w(t_high) - total)  # by parts in ln σ
        return 3 * mean_ln_t - 1.5 * math.log(2 * math.pi) - mean_chi2 / 2

    def _statistics(self, points: Points) -> tuple[Array, Array, Array]:
        middle, heavy = points.ln_ratios
        spread = (middle * middle + heavy * (heavy - middle)) * (2 / 3)
        low, high = math.log(self.mu_range[0]), math.log(self.mu_range[1])
        offset = np.abs(points.ln_lightest + (middle + heavy) / 3 - (low + high) / 2) * math.sqrt(3)
        half = (high - low) / 2 * math.sqrt(3)
        return spread, offset - half, offset + half

    def _log_w(self, spread: Array, near: Array, far: Array) -> Array:
        t_low, t_high = 1 / self.sigma_range[1], 1 / self.sigma_range[0]
        outside = np.maximum(near, 0) ** 2
        # Each piece is in units of the integrand's Gaussian factor at t_low, so none underflows.
        first = _tail_between(spread, np.abs(near), t_low, t_high) * np.exp((outside - near * near) * t_low**2 / 2)
        second = _tail_between(spread, far, t_low, t_high) * np.exp((outside - far * far) * t_low**2 / 2)
        whole = -np.expm1(-spread * (t_high**2 - t_low**2) / 2) / spread
        scaled = np.where(near < 0, whole - first, first) - second
        return np.log(np.maximum(scaled, 1e-300)) - (spread + outside) * t_low**2 / 2


def _tail_between(spread: Array, distance: Array, t_low: float, t_high: float) -> Array:
    """∫ t exp(−S t²/2) Q(distance·t) dt between the limits, times exp((S + distance²) t_low²/2)."""
    result = _tail_above(spread, distance, t_low)
    decay = (spread + distance * distance) * ((t_high**2 - t_low**2) / 2)
    matters = decay < 40
    if matters.any():
        result[matters] -= np.exp(-decay[matters]) * _tail_above(spread[matters], distance[matters], t_high)
    flat = decay < 1e-3
    if flat.any():  # the two tails cancel, as for nearly equal masses at an end of the range of μ
        result[flat] = _flat_tail_between(spread[flat], distance[flat], t_low, t_high)
    return result


def _flat_tail_between(spread: Array, distance: Array, t_low: float, t_high: float) -> Array:
    """The same by a Gauss-Legendre rule, which is exact where the Gaussian factors hardly change between the limits."""
    t = t_low + (t_high - t_low) * _NODES
    gaussian = np.exp((spread + distance * distance) * (t_low**2 - t * t) / 2)
    integrand = t * gaussian * erfcx(distance * t / math.sqrt(2)) / 2
    return np.asarray((t_high - t_low) / 2 * (_WEIGHTS * integrand).sum(axis=0))


def _tail_above(spread: Array, distance: Array, t: float) -> Array:
    """The same integral from ``t`` to infinity, times exp((S + distance²) t²/2)."""
    radius, scale = np.sqrt(spread + distance * distance), t / math.sqrt(2)
    result = (erfcx(distance * scale) - distance / radius * erfcx(radius * scale)) / (2 * spread)
    cancels = spread < 2e-5 * distance * distance
    if cancels.any():  # the difference quotient has become a derivative
        midpoint = (radius[cancels] + distance[cancels]) / 2
        w = midpoint * scale
        slope = erfcx(w) * (1 - 2 * w * w) + 2 * w / math.sqrt(math.pi)
        result[cancels] = distance[cancels] * slope / (4 * midpoint**3)
    return result
