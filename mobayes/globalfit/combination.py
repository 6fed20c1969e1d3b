"""Whether data sets may be added up, and the order in which a fit holds them."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from mobayes.core.errors import InputError
from mobayes.experiments.dataset import Dataset
from mobayes.experiments.spectra import Spectra
from mobayes.experiments.splittings import MeasuredSplittings
from mobayes.likelihoods.experiment_names import shared_experiments
from mobayes.likelihoods.term import Likelihood, check_beside_delta


def in_order(datasets: Sequence[Dataset], largest_dm32: float) -> tuple[Dataset, ...]:
    """All the spectra as one data set that holds up to that |dm32|, and then the others."""
    spectra = [each.reaching(largest_dm32) for each in datasets if isinstance(each, Spectra)]
    others = [each for each in datasets if not isinstance(each, Spectra)]
    return (Spectra.joined(spectra), *others) if spectra else tuple(others)


def check_independent(datasets: Sequence[Dataset]) -> None:
    """Refuse data that would count twice, and a preference for an ordering that was found at another δCP.

    A data set that names no experiment in ``contains`` is taken to be new or simulated.
    """
    presets = [each for each in datasets if isinstance(each, MeasuredSplittings)]
    others = [each for each in datasets if not isinstance(each, MeasuredSplittings)]
    Likelihood(tuple(each.term for each in presets))  # which checks those among themselves
    for first, second in combinations(others, 2):
        if first is second or _are_same_counts(first, second):
            raise InputError(f"The data set '{first.name}' is repeated and would count twice. Name it once.")
        _check_no_shared_experiment(first, second)
    for dataset in (each for each in others if each.contains):
        for preset in presets:
            _check_beside_preset(dataset, preset)


def _are_same_counts(first: Dataset, second: Dataset) -> bool:
    if not (isinstance(first, Spectra) and isinstance(second, Spectra) and first.toys):
        return False
    return np.array_equal(first.counts, second.counts) and first.experiment.identity() == second.experiment.identity()


def _check_no_shared_experiment(first: Dataset, second: Dataset) -> None:
    if shared := shared_experiments(first.contains, second.contains):
        raise InputError(
            f"'{first.name}' and '{second.name}' both contain {', '.join(shared)}, which would count twice. Keep one."
        )


def _check_beside_preset(dataset: Dataset, preset: MeasuredSplittings) -> None:
    if not preset.contains:
        raise InputError(
            f"'{preset.name}' has no list `contains`, so it may hold the data of '{dataset.name}', which would then "
            "count twice. Keep one, or use a preset that lists its experiments."
        )
    _check_no_shared_experiment(preset, dataset)
    if preset.term.holds_preference and "delta" in dataset.depends_on():
        check_beside_delta(preset.term, dataset.name)
