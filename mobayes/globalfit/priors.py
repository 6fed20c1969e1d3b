"""The priors of a global fit, where the user gives none."""

import math
from collections.abc import Sequence

from mobayes.experiments.dataset import Dataset
from mobayes.experiments.parameter_priors import (
    FIT_RANGE,
    FlatInSineSquared,
    OscillationPriors,
    ParameterPrior,
    usual_priors,
)
from mobayes.experiments.parameters import FROM_OTHER_DATA, PARAMETERS, ByParameter
from mobayes.experiments.shared_priors import shared_priors
from mobayes.experiments.spectra import Spectra


def _angle(true: float, low: float, high: float) -> FlatInSineSquared:
    """From values of sin²θ."""
    return FlatInSineSquared(math.asin(true**0.5), math.asin(low**0.5), math.asin(high**0.5))


FLAT = ByParameter(
    dm32=ParameterPrior(2.45e-3, *FIT_RANGE),
    delta=ParameterPrior(1.5 * math.pi, 0.0, math.tau, periodic=True),
    s23sq=ParameterPrior(0.55, 0.2, 0.8),
    theta12=_angle(0.307, 0.1, 0.5),
    theta13=_angle(0.0216, 1e-4, 0.1),
    dm21=ParameterPrior(7.53e-5, 3e-5, 1.5e-4),
)


def default_priors(datasets: Sequence[Dataset], need_not_agree: Sequence[str] = ()) -> OscillationPriors:
    """Those of the experiments' files, if there are spectra; otherwise flat, and the same under both orderings.

    A value or a normal prior of θ12, θ13 or dm21 is someone's measurement. It is replaced by a flat prior if one of the
    data sets measures that parameter, so that nothing counts twice.
    """
    experiments = [member for each in datasets if isinstance(each, Spectra) for member in each.experiment.members()]
    if experiments:
        priors = shared_priors(experiments, need_not_agree)
    else:
        flat = {name: getattr(FLAT, name) for name in PARAMETERS if name not in FROM_OTHER_DATA}
        priors = usual_priors().with_priors(**flat)
    measured = set().union(*(dataset.measures() for dataset in datasets))
    for name in measured.intersection(FROM_OTHER_DATA):
        if not getattr(priors.NO, name).is_flat:
            priors = priors.with_priors(**{name: getattr(FLAT, name)})
    return priors
