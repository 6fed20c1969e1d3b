"""The Poisson likelihood of a spectrum whose normalisations have gamma priors, and so drop out in closed form.

With counts n and expectations μ, whose sums over the bins of one normalisation are N and M,
ln L = Σ n ln μ − Σ μ over the bins that have no normalisation − Σ (N + k) ln(1 + M/k), where k = 1/sd².
That holds up to a function of the counts alone, whether the normalisations are profiled or marginalised.
"""

from typing import Any

import numpy as np
from scipy.special import gammaln, xlogy

from mobayes.experiments.rates.design import Design
from mobayes.globalfit.shortcut.count_table import LEAST_COUNT
from mobayes.physics.masses import Array

_FEW_COUNTS = 300  # √Σn², for an error in ln L of about 1e-5


class Poisson:
    """``group`` [bin] is each bin's normalisation, or −1, and ``shape`` [normalisation] is k."""

    def __init__(self, group: Any, shape: Array) -> None:
        self.group, self.shape = group, shape
        self._members = (group[:, None] == np.arange(len(shape))).astype(float)  # [bin, normalisation]
        self._alone = (group < 0).astype(float)

    @classmethod
    def of(cls, design: Design) -> "Poisson":
        """For a design whose only pulls on its rates are gamma ones, which each scale whole samples."""
        gamma = [place for place, pull in enumerate(design.pulls) if pull.prior == "gamma"]
        groups = []
        for sample in design.samples:
            pull = next(iter(sample.contributions[0].slopes), None)
            groups += [-1 if pull is None else gamma.index(pull)] * len(sample.kept)
        return cls(np.array(groups), np.array([design.pulls[place].sd ** -2 for place in gamma]))

    def factors(self, changes: Array) -> Array:
        """On each bin as [point, bin], for relative changes [point, normalisation]."""
        return 1 + changes @ self._members.T

    def log_occam_factor(self, counts: Array) -> Array:
        """ln L with the normalisations marginalised, less that with them profiled. It is about −Σ ln(1 + N/k)/2."""
        total, k = counts @ self._members, self.shape
        return (gammaln(total + k) - gammaln(k) - total * (np.log(k) - 1) - (total + k) * np.log1p(total / k)).sum(
            axis=1
        )

    def normalisations(self, counts: Array, mean: Array) -> Array:
        """The best factor less 1, as [toy, normalisation], for counts and expected counts [toy, bin]."""
        due = mean @ self._members
        return (counts @ self._members - due) / (due + self.shape)

    def saturated(self, counts: Array) -> Array:
        """ln L of a model that predicts the counts exactly, from which χ² is measured."""
        return xlogy(counts, counts).sum(axis=-1) - self._for_totals(counts, counts)

    def log_likelihood(self, counts: Array, mean: Array) -> Array:
        """ln L for counts and expected counts [toy, bin]."""
        return np.einsum("tb,tb->t", counts, np.log(np.maximum(mean, LEAST_COUNT))) - self._for_totals(counts, mean)

    def of_one_spectrum(self, counts: Array, table: Array, basis: Array) -> Array:
        """−χ²/2 as [..., pair], where the expected counts are ``basis`` [pair, function] @ table [..., function, bin].

        The logarithms take most of the time. That of μ/n in single precision is off by about 1e-7, which will do
        where the counts n are few.
        """
        precision: Any = np.float32 if np.linalg.norm(counts) < _FEW_COUNTS else np.float64
        scale = np.where(counts > 0, counts, 1)
        ratio = ((table / scale).mT @ basis.T).astype(precision, copy=False)
        np.log(np.maximum(ratio, np.full(len(basis), LEAST_COUNT, precision), out=ratio), out=ratio)
        due = (table @ (self._members / self.shape)).mT @ basis.T
        for_totals = (table @ self._alone) @ basis.T + (counts @ self._members + self.shape) @ np.log1p(due)
        return counts.astype(precision) @ ratio - (for_totals - self._for_totals(counts, counts))

    def _for_totals(self, counts: Array, mean: Array) -> Array:
        """What the expected totals take from ln L."""
        excess = np.log1p(mean @ (self._members / self.shape))
        return mean @ self._alone + (excess * (counts @ self._members + self.shape)).sum(axis=-1)

    def slopes(self, mean: Array) -> Array:
        """The coefficients [bin + 1, node] of ln L in the counts and a 1, for expected counts [node, bin]."""
        excess = np.log1p(mean @ (self._members / self.shape))
        slopes = np.empty((mean.shape[1] + 1, len(mean)))
        np.log(np.maximum(mean.T, LEAST_COUNT), out=slopes[:-1])
        for group, row in enumerate(excess.T):
            slopes[np.flatnonzero(self.group == group)] -= row
        slopes[-1] = -(mean @ self._alone) - excess @ self.shape
        return slopes

    def derivatives(self, counts: Array, mean: Array, jacobian: Array) -> tuple[Array, Array]:
        """Of −ln L, for counts and expected counts [bin, point], and the latter's ``jacobian`` [parameter, bin, point].

        Returns:
            The derivative by each expected count as [bin, point], and the Hessian [parameter, parameter, point] that
            −ln L would have if the expected counts were linear in the parameters.
        """
        inverse = np.divide(1, mean, out=np.zeros_like(mean), where=mean > LEAST_COUNT)
        ratio = counts * inverse
        hessian = np.einsum("ibn,jbn->ijn", jacobian * (ratio * inverse), jacobian)
        if not len(self.shape):
            return 1 - ratio, hessian
        excess, of_totals = self.normalisations(counts.T, mean.T).T, self._members.T @ jacobian
        bend = (1 + excess) / (self._members.T @ mean + self.shape[:, None])
        return 1 + self._members @ excess - ratio, hessian - np.einsum("ign,jgn->ijn", of_totals * bend, of_totals)
