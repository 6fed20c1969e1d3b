"""Whether data sets may be added up, and the order in which a fit holds them."""

from collections.abc import Sequence
from itertools import combinations

from mobayes.core.errors import InputError
from mobayes.experiments.dataset import Dataset
from mobayes.experiments.spectra import Spectra
from mobayes.experiments.splittings import MeasuredSplittings
from mobayes.likelihoods.experiment_names import depends_on_delta, shared_experiments
from mobayes.likelihoods.term import Likelihood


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
        if first is second:
            raise InputError(f"The data set '{first.name}' is repeated and would count twice. Name it once.")
        _check_no_shared_experiment(first, second)
    for dataset in (each for each in others if each.contains):
        for preset in presets:
            _check_beside_preset(dataset, preset)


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
    hides_delta = preset.term.holds_preference and depends_on_delta(preset.contains, preset.term.probe) is not False
    if hides_delta and "delta" in dataset.depends_on():
        raise InputError(
            f"'{preset.name}' holds its own preference for an ordering, found at its own δCP and θ23, so it does not "
            f"multiply with '{dataset.name}', which measures δCP. Use a map that keeps δCP in its place, or drop its "
            "`delta_chi2` or `bayes_factor`. If it does not depend on δCP, say so with `probe`."
        )
