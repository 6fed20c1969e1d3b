"""Toys of the oscillation data: their χ² over the size of dm32, with dm21 held fixed."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from mobayes.inference.frequentist.minima import lowest
from mobayes.physics.masses import Array, Ordering


@dataclass(frozen=True)
class MeasuredSplitting:
    """A Gaussian in |dm32| under each ordering. Both are readings of one frequency, and so move together."""

    mean: dict[Ordering, float]
    sd: dict[Ordering, float]


class SplittingFit(NamedTuple):
    """For each toy, under one ordering."""

    chi2: Array
    abs_dm32: Array
    error: Array


class ToysOfSpectra(Protocol):
    pull_count: int

    def data(self, pulls: Array, smooth: bool) -> Array: ...
    def chi2(self, data: Array, ordering: Ordering, abs_dm32: Array) -> Array: ...


@dataclass(frozen=True)
class SplittingToys:
    """All the oscillation data, drawn about one truth.

    Attributes:
        truth, abs_dm32: The true ordering and splitting.
        gaussians, spectra: The data sets, whose pulls come in that order.
        nodes: Evenly spaced values of |dm32| under each ordering. Three will do for Gaussians alone.
    """

    truth: Ordering
    abs_dm32: float
    gaussians: Sequence[MeasuredSplitting]
    spectra: Sequence[ToysOfSpectra]
    nodes: dict[Ordering, Array]

    @property
    def pull_count(self) -> int:
        return len(self.gaussians) + sum(each.pull_count for each in self.spectra)

    def fits(self, pulls: Array, smooth: bool) -> dict[Ordering, SplittingFit]:
        """The best fit of each toy, for pulls [toy, pull]. ``smooth`` leaves out the steps between whole counts."""
        ends = np.cumsum([len(self.gaussians), *(each.pull_count for each in self.spectra)])
        of_gaussians, *of_spectra = np.split(pulls, ends[:-1], axis=1)
        data = [each.data(own, smooth) for each, own in zip(self.spectra, of_spectra, strict=True)]
        found = {}
        for ordering, nodes in self.nodes.items():
            chi2 = np.zeros((len(pulls), len(nodes)))
            for gaussian, pull in zip(self.gaussians, of_gaussians.T, strict=True):
                move = self.abs_dm32 + pull * gaussian.sd[self.truth] - gaussian.mean[self.truth]
                chi2 += ((nodes - gaussian.mean[ordering] - move[:, None]) / gaussian.sd[ordering]) ** 2
            for spectra, own in zip(self.spectra, data, strict=True):
                chi2 += spectra.chi2(own, ordering, nodes)
            best, step = lowest(chi2, may_pass_ends=not self.spectra), nodes[1] - nodes[0]
            error = step / np.sqrt(np.maximum(best.bend, len(nodes) ** -2.0))
            found[ordering] = SplittingFit(best.value, nodes[0] + step * best.place, error)
        return found
