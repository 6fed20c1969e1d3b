"""What a fit minimises under one ordering: χ² = Σ χ² of each data set + the penalties of the priors.

A normal prior adds ((x − centre)/sd)², and a gamma one 2 (x − ln(1 + x))/sd².
"""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from mobayes.experiments.dataset import Dataset, SimulatedDataset
from mobayes.experiments.derivatives import Quadratic
from mobayes.experiments.parameter_priors import GammaPrior, ParameterPrior
from mobayes.experiments.parameters import PARAMETERS, PHYSICAL_RANGES, ByParameter, Indices, OscillationPoints
from mobayes.experiments.spectra import Spectra
from mobayes.physics.masses import Array, Ordering, Range


class Objective:
    """A point holds the six parameters, and then the nuisance parameters of each data set in turn.

    Attributes:
        names, priors: Of each column of a point.
        low, high: The bounds of a fit, which a normal prior penalises but does not cut. They are equal for a parameter
            that is fixed, or that no data set depends on.
        guess: A point from which to start.
        spectra: The counts among the data sets, which come first; or None.
    """

    def __init__(self, datasets: Sequence[Dataset], priors: ByParameter[ParameterPrior], ordering: Ordering) -> None:
        self.datasets, self.ordering = datasets, ordering
        self.spectra = datasets[0] if isinstance(datasets[0], Spectra) else None
        self.names: tuple[str, ...] = PARAMETERS
        self.priors = tuple(priors)
        self._columns: list[Indices] = []  # that each data set sees
        for dataset in datasets:
            first = len(self.names)
            self.names += tuple(f"{dataset.name}/{name}" if name in self.names else name for name in dataset.nuisances)
            self.priors += tuple(dataset.nuisances.values())
            self._columns.append(np.r_[: len(PARAMETERS), first : len(self.names)])

        self.guess = np.array([prior.centre if prior.sd else prior.true for prior in self.priors], dtype=float)
        self.low, self.high = np.array([_fit_range(*each) for each in zip(self.names, self.priors, strict=True)]).T
        acting = set().union(*(dataset.depends_on() for dataset in datasets))
        idle = [column for column, name in enumerate(PARAMETERS) if name not in acting]
        self.low[idle] = self.high[idle] = self.guess[idle]
        self._inverse_variance = np.array([prior.sd**-2 if prior.sd else 0.0 for prior in self.priors])
        self._centre = self.guess.copy()
        self._gamma = np.flatnonzero([isinstance(prior, GammaPrior) for prior in self.priors])

    def scales(self) -> ByParameter[float]:
        """For each parameter, the shortest range that a data set gives as holding one minimum; or infinity."""
        return ByParameter._make(min(each.scales.get(name, math.inf) for each in self.datasets) for name in PARAMETERS)

    def each_dataset(self, points: Array, toy: Indices) -> Iterator[tuple[Dataset, OscillationPoints]]:
        """Each data set, with the points as it sees them."""
        for dataset, columns in zip(self.datasets, self._columns, strict=True):
            has_toys = isinstance(dataset, SimulatedDataset) and dataset.toys > 1
            own = points if len(columns) == points.shape[1] else points[:, columns]
            names = (*PARAMETERS, *dataset.nuisances)
            yield dataset, OscillationPoints(self.ordering, own, names, toy if has_toys else np.zeros_like(toy))

    def data_chi2(self, points: Array, toy: Indices) -> Array:
        """Without the penalties, at points [point, parameter] that are each for one ``toy``."""
        return np.asarray(sum(dataset.checked_chi2(own) for dataset, own in self.each_dataset(points, toy)))

    def expand_data(self, points: Array, toy: Indices, varied: Indices, convex: bool) -> Quadratic:
        """The same with its derivatives by the columns ``varied``."""
        if len(self.datasets) == 1:
            ((dataset, own),) = self.each_dataset(points, toy)
            return dataset.expand(own, varied, convex)
        count, size = len(points), len(varied)
        total = Quadratic(np.zeros(count), np.zeros((count, size)), np.zeros((count, size, size)))
        for (dataset, own), columns in zip(self.each_dataset(points, toy), self._columns, strict=True):
            places = np.flatnonzero(np.isin(varied, columns))
            part = dataset.expand(own, np.searchsorted(columns, varied[places]), convex)
            total.value[:] += part.value
            total.gradient[:, places] += part.gradient
            total.hessian[:, places[:, None], places] += part.hessian
        return total

    def penalty(self, points: Array) -> Array:
        squares = (points - self._centre) ** 2
        if len(self._gamma):
            squares[:, self._gamma] = 2 * (points[:, self._gamma] - np.log1p(points[:, self._gamma]))
        return squares @ self._inverse_variance

    def expand(self, points: Array, toy: Indices, varied: Indices, convex: bool = False) -> Quadratic:
        """χ² with its penalties, and its derivatives by the columns ``varied``."""
        data = self.expand_data(points, toy, varied, convex)
        second = np.tile(2 * self._inverse_variance, (len(points), 1))
        first = second * (points - self._centre)
        if len(self._gamma):
            first[:, self._gamma] /= 1 + points[:, self._gamma]
            second[:, self._gamma] /= (1 + points[:, self._gamma]) ** 2
        diagonal = np.arange(len(varied))
        data.hessian[:, diagonal, diagonal] += second[:, varied]
        return Quadratic(data.value + self.penalty(points), data.gradient + first[:, varied], data.hessian)


def _fit_range(name: str, prior: ParameterPrior) -> Range:
    if prior.periodic or (prior.sd and not prior.fit_range):
        return getattr(PHYSICAL_RANGES, name) if name in PARAMETERS else (-math.inf, math.inf)
    return float(prior.bounds[0]), float(prior.bounds[1])
