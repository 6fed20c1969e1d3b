"""The error of a quantile of a posterior: from the inputs' noise, and from the finite number of samples."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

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
        totals, within = weights @ self._columns, (chosen * weights) @ self._columns
        residual = within - within[:, :_GROUPS].sum(axis=1, keepdims=True) * totals
        error = np.sqrt((residual[:, :_GROUPS] ** 2).sum(axis=1) * _GROUPS / (_GROUPS - 1))
        if self.uncertainties:
            shifts = self.uncertainties.shifts(residual[:, _GROUPS:] / totals[_GROUPS:])
            error = np.hypot(error, self.uncertainties.error(shifts))
        return np.asarray(error)

    def quantiles(self, values: Array, weights: Array, shares: list[float]) -> tuple[Array, Array]:
        """The value below which each share of the weight lies, and its standard error.

        Each variation, and the scatter among the groups, moves the share F of the weight that lies below the quantile.
        The error is half the distance between the quantiles at F − δF and F + δF.
        """
        order = np.argsort(values)
        rising, cumulative = values[order], np.cumsum(weights[order])
        found = rising[np.searchsorted(cumulative, np.multiply(shares, cumulative[-1]))]
        error = self.share_errors(values <= found[:, None], weights)
        low, high = np.interp([shares - error, shares + error], cumulative, rising)
        return found, (high - low) / 2

    @cached_property
    def _columns(self) -> Array:
        """[sample, column]: whether it is in each group, and then the ratios."""
        return np.hstack([self.group[:, None] == np.arange(_GROUPS), self.ratios])
