"""The error of a quantile of a posterior: from the inputs' noise, and from the finite number of samples."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mobayes.inference.input_uncertainties import InputUncertainties
from mobayes.physics.masses import Array, Masses

_GROUPS = 8


@dataclass(frozen=True)
class SampleNoise:
    """What could have been otherwise about a set of weighted samples."""

    uncertainties: InputUncertainties
    ratios: Array  # [sample, variation]: the varied likelihood over the likelihood
    group: NDArray[np.intp]  # each group is an independent estimate of the posterior

    @classmethod
    def of(cls, uncertainties: InputUncertainties, masses: Masses) -> "SampleNoise":
        """For samples of which each consecutive stretch is a fair sample too."""
        size = len(masses.m1)
        return cls(uncertainties, uncertainties.ratios(masses), np.arange(size) * _GROUPS // size)

    @classmethod
    def joined(cls, parts: Sequence["SampleNoise"]) -> "SampleNoise":
        """For the union of sets of samples that have the same uncertainties."""
        ratios, groups = [part.ratios for part in parts], [part.group for part in parts]
        return cls(parts[0].uncertainties, np.vstack(ratios), np.concatenate(groups))

    def share_errors(self, chosen: NDArray[np.bool_], weights: Array) -> Array:
        """The standard error of the share of the weight in each row of ``chosen[row, sample]``."""
        residual = (chosen - (chosen @ weights)[:, None]) * weights
        by_group = residual @ (self.group[:, None] == np.arange(_GROUPS))
        error = np.sqrt((by_group**2).sum(axis=1) * _GROUPS / (_GROUPS - 1))
        if self.uncertainties:
            shifts = self.uncertainties.shifts((residual @ self.ratios) / (weights @ self.ratios))
            error = np.hypot(error, self.uncertainties.error(shifts))
        return np.asarray(error)

    def errors(self, values: Array, weights: Array, shares: ArrayLike) -> Array:
        """The standard error of each quantile.

        Each variation, and the scatter among the groups, moves the share F of the weight that lies below the quantile.
        The error is half the distance between the quantiles at F − δF and F + δF.
        """
        order, shares = np.argsort(values), np.atleast_1d(shares)
        cumulative = np.cumsum(weights[order])
        error = self.share_errors(values <= np.interp(shares, cumulative, values[order])[:, None], weights)
        low, high = np.interp([shares - error, shares + error], cumulative, values[order])
        return np.asarray((high - low) / 2)
