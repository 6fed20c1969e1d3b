"""Weighted, autocorrelated samples on a fine grid, in consecutive blocks from which errors follow."""

import numpy as np

from mobayes.physics.masses import Array

_BLOCKS, _CELLS = 1024, 300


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
        self.resolution = float(np.median(np.diff(np.union1d(some, even[[0, -1]]))))  # large if they were rounded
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

    def upper_bound(self, share: float) -> float:
        """The quantile among the samples that are not negative."""
        negative = float(np.interp(0.0, self.grid, self.below, left=0.0))
        return self.quantile(negative + share * (1 - negative))

    def effective_above(self) -> Array:
        """For each node, its share of the effective samples; or fewer, if the weight above it came in a few visits."""
        above = np.cumsum(self.blocks[:, ::-1], axis=1)[:, ::-1] - self.blocks / 2
        share = above.sum(axis=0)
        noise = variance_of_sum(above - np.outer(self.blocks.sum(axis=1), share))
        by_noise = share**2 * (1 - share) / np.maximum(noise, 1e-300)
        return np.minimum(np.where(share < 0.5, by_noise, np.inf), share * self.effective)
