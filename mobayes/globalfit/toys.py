"""Parameters from their priors, and the data to expect at each."""

from collections.abc import Callable

import numpy as np

from mobayes.core.errors import InputError
from mobayes.experiments.dataset import SimulatedDataset
from mobayes.globalfit.objective import Objective
from mobayes.physics.masses import Array

Predict = Callable[[Array], list[Array]]  # each data set's expected data [point, datum], at points [point, parameter]

_MOST_REDRAWS = 100


def simulated_datasets(objective: Objective) -> list[SimulatedDataset]:
    """The objective's data sets, if every one can be drawn again."""
    for dataset in objective.datasets:
        if not isinstance(dataset, SimulatedDataset):
            raise InputError(f"There are no toys of '{dataset.name}', since nothing says how its data would scatter.")
    return [each for each in objective.datasets if isinstance(each, SimulatedDataset)]


def predicted(objective: Objective, points: Array) -> list[Array]:
    """Each data set's expected data."""
    own_points = (own for _, own in objective.each_dataset(points, np.zeros(len(points), dtype=int)))
    return [each.expected(own) for each, own in zip(simulated_datasets(objective), own_points, strict=True)]


def draw_from_priors(
    objective: Objective, predict: Predict, rng: np.random.Generator, size: int
) -> tuple[Array, list[Array]]:
    """Points and their expected data. A point that makes a data set impossible, as by a negative rate, is redrawn."""
    for name, prior in zip(objective.names, objective.priors, strict=True):
        if not np.isfinite(prior.high):
            raise InputError(f"The pull '{name}' is free, so it has no prior to draw from. Give it a width.")

    def draw(count: int) -> Array:
        return np.array([prior.draw(rng, count) for prior in objective.priors]).T

    datasets, points = simulated_datasets(objective), draw(size)
    expected = predict(points)
    for _ in range(_MOST_REDRAWS):
        possible = [dataset.is_possible(data) for dataset, data in zip(datasets, expected, strict=True)]
        impossible = np.flatnonzero(~np.all(possible, axis=0))
        if not len(impossible):
            return points, [each.with_own_errors(data, rng) for each, data in zip(datasets, expected, strict=True)]
        points[impossible] = draw(len(impossible))
        for data, again in zip(expected, predict(points[impossible]), strict=True):
            data[impossible] = again
    raise InputError("Most draws from the experiment's priors give a negative rate. Check the widths of its pulls.")
