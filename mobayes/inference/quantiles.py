"""The error of a quantile of a posterior: from the inputs' noise, and from the finite number of samples."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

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
    sizes: tuple[int, ...]  # of the sets that were joined. The kth eighths of all sets form a group, a fair sample

    @classmethod
    def of(cls, uncertainties: InputUncertainties, masses: Masses) -> "SampleNoise":
        """For samples of which each consecutive stretch is a fair sample too."""
        return cls(uncertainties, uncertainties.ratios(masses), (len(masses.m1),))

    @classmethod
    def joined(cls, parts: Sequence["SampleNoise"]) -> "SampleNoise":
        """For the union of sets of samples that have the same uncertainties."""
        sizes = tuple(size for part in parts for size in part.sizes)
        return cls(parts[0].uncertainties, np.vstack([part.ratios for part in parts]), sizes)

    def share_errors(self, chosen: NDArray[np.bool_], weights: Array) -> Array:
        """The standard error of the share of the weight in each row of ``chosen[row, sample]``."""
        in_group, chosen_in_group = np.zeros(_GROUPS), np.zeros((len(chosen), _GROUPS))
        for group, stretch in self._stretches():
            in_group[group] += weights[stretch].sum()
            chosen_in_group[:, group] += chosen[:, stretch] @ weights[stretch]
        shares = chosen_in_group.sum(axis=1, keepdims=True)
        error = np.sqrt(((chosen_in_group - shares * in_group) ** 2).sum(axis=1) * _GROUPS / (_GROUPS - 1))
        if self.uncertainties:
            varied_shares = (chosen * weights) @ self.ratios / (weights @ self.ratios)
            error = np.hypot(error, self.uncertainties.error(self.uncertainties.shifts(varied_shares - shares)))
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

    def _stretches(self) -> Iterator[tuple[int, slice]]:
        """Each group's number, with its samples in one of the sets."""
        for first, size in zip(np.cumsum([0, *self.sizes[:-1]]), self.sizes, strict=True):
            ends = first + np.ceil(np.linspace(0, size, _GROUPS + 1)).astype(int)
            yield from enumerate(slice(*each) for each in pairwise(ends))
