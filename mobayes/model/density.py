"""A smooth fit to the log density of weighted, autocorrelated samples, with its statistical error.

The log density is a cubic spline, fitted by maximum likelihood between the smallest and the largest sample. It is a
straight line where only a few samples are left. Errors come from sums over consecutive blocks of the samples.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp

from mobayes.errors import ComputationError
from mobayes.model.curve import Curve
from mobayes.model.masses import Array

_BLOCKS, _CELLS = 1024, 300
_IN_TAIL = 3.0  # effective samples beyond the outer knots
_SHAPES = ((2, 0), (3, 0), (3, 1), (3, 2), (3, 3), (3, 5), (3, 8), (3, 12), (3, 18))  # degree and inner knots


def variance_of_sum(series: Array) -> Array:
    """The variance of the sum of a correlated series along axis 0, by Geyer's initial positive sequence."""
    count = len(series)
    spectrum = np.fft.rfft(series - series.mean(axis=0), 2 * count, axis=0)
    covariance = np.fft.irfft(np.abs(spectrum) ** 2, 2 * count, axis=0)[: count + count % 2]
    pairs = covariance[::2] + covariance[1::2]
    total = 2 * np.minimum.accumulate(np.maximum(pairs, 0), axis=0).sum(axis=0) - covariance[0]
    return np.maximum(total, covariance[0])


class Histogram:
    """The weight of each block of samples, shared linearly between the nodes of a fine grid. It sums to 1."""

    def __init__(self, values: Array, weights: Array) -> None:
        some = values[:: 1 + len(values) // 100_000]
        even, by_rank = np.linspace(values.min(), values.max(), _CELLS), np.quantile(some, np.linspace(0, 1, _CELLS))
        self.grid = np.unique(np.concatenate([even, by_rank]))
        steps, size = np.diff(self.grid), len(self.grid)
        self.widths = (np.append(steps, 0) + np.append(0, steps)) / 2
        self.blocks, total = np.zeros((min(_BLOCKS, len(values)), size)), weights.sum()
        parts = (np.array_split(each, len(self.blocks)) for each in (values, weights))
        for block, x, weight in zip(self.blocks, *parts, strict=True):
            cell = np.minimum(np.searchsorted(self.grid, x, side="right") - 1, size - 2)
            upper = weight * (x - self.grid[cell]) / steps[cell]
            block[:] = (np.bincount(cell, weight - upper, size) + np.bincount(cell + 1, upper, size)) / total
        self.shares = self.blocks.sum(axis=0)
        self.below = np.cumsum(self.shares) - self.shares / 2
        offset = self.grid - self.shares @ self.grid
        noise = max(float(variance_of_sum(self.blocks @ offset)), 1e-300)
        self.effective = float(min(self.shares @ offset**2 / noise, total**2 / (weights @ weights)))

    def quantile(self, share: float) -> float:
        return float(np.interp(share, self.below, self.grid))

    def effective_above(self) -> Array:
        """For each node, its share of the effective samples; or fewer, if the weight above it came in a few visits."""
        above = np.cumsum(self.blocks[:, ::-1], axis=1)[:, ::-1] - self.blocks / 2
        share = above.sum(axis=0)
        noise = variance_of_sum(above - np.outer(self.blocks.sum(axis=1), share))
        by_noise = share**2 * (1 - share) / np.maximum(noise, 1e-300)
        return np.minimum(np.where(share < 0.5, by_noise, np.inf), share * self.effective)


@dataclass(frozen=True)
class LogDensity:
    curve: Curve  # which peaks at 0
    basis: list[Curve]
    influence: Array  # [block, basis function]: how far each block has moved each coefficient
    score: float  # Akaike's: the log likelihood of the effective samples, less the number of coefficients

    def error(self, nodes: Array, weights: Array) -> float:
        """The standard error of Σ weight · curve(node), for weights that sum to zero."""
        gradient = np.array([weights @ function(nodes) for function in self.basis])
        return float(np.sqrt(variance_of_sum(self.influence @ gradient)))


def fit_log_density(histogram: Histogram) -> LogDensity:
    """Two steps more flexible than Akaike's criterion prefers, so that what bias is left stays below the error."""
    fits = [_fit(histogram, *shape) for shape in _SHAPES if 15 * shape[1] < histogram.effective]
    usable = [fit for fit in fits if fit is not None]
    if not usable:
        raise ComputationError("No smooth density fits these samples. Check that the chain has converged.")
    best = int(np.argmax([fit.score for fit in usable]))
    return usable[min(best + 2, len(usable) - 1)]


def _fit(histogram: Histogram, degree: int, inner: int) -> LogDensity | None:
    grid, tail = histogram.grid, _IN_TAIL / histogram.effective
    low, high = histogram.quantile(tail), histogram.quantile(1 - tail)
    if not high > low:
        return None
    # Knots are spaced halfway between evenly in Σ and evenly in weight.
    place = histogram.below + (grid - low) / (high - low)
    knots = np.interp(np.linspace(tail, 2 - tail, inner + 2), place, grid)
    t = (knots - low) / (high - low)
    powers = [(t, power) for power in range(1, degree + 1)] + [(np.maximum(t - at, 0), 3) for at in t[1:-1]]
    values = np.array([x**power for x, power in powers])
    slopes = np.array([power * x ** (power - 1) / (high - low) for x, power in powers])
    basis = [Curve(knots, *each) for each in zip(values, slopes, strict=True)]
    design = np.array([function(grid) for function in basis]).T
    found = _maximise(design - histogram.shares @ design, np.log(histogram.widths))
    if found is None:
        return None
    coefficients, inverse_hessian, mean_log_l = found
    peak = (design @ coefficients)[grid >= min(0.0, grid[-1])].max()
    return LogDensity(
        Curve(knots, coefficients @ values - peak, coefficients @ slopes),
        basis,
        histogram.blocks @ (design - histogram.shares @ design) @ inverse_hessian,
        histogram.effective * mean_log_l - len(basis),
    )


def _maximise(design: Array, log_widths: Array) -> tuple[Array, Array, float] | None:
    """Newton's method. The design is centred on the samples, so their mean ln L is minus the log of the norm."""
    coefficients = np.zeros(design.shape[1])
    log_norm = logsumexp(log_widths)
    for _ in range(200):
        model = np.exp(design @ coefficients + log_widths - log_norm)
        mean = model @ design
        root = np.linalg.pinv((design - mean) * np.sqrt(model)[:, None], rcond=1e-10)
        inverse_hessian = root @ root.T
        step = -inverse_hessian @ mean
        if -step @ mean < 1e-12:
            return coefficients, inverse_hessian, -float(log_norm)
        for _ in range(40):
            trial = logsumexp(design @ (coefficients + step) + log_widths)
            if trial < log_norm:
                break
            step /= 2
        else:
            return None
        coefficients, log_norm = coefficients + step, trial
    return None
