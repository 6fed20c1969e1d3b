"""Parameters from their priors and Poisson counts from those, and the experiments for which that makes no sense."""

from typing import Any

import numpy as np

from mobayes.core.errors import InputError
from mobayes.experiments.loading import AnyExperiment
from mobayes.experiments.spectra.design import Pull
from mobayes.globalfit.fit import GeneralModel
from mobayes.globalfit.shortcut.model import AnyModel, Model
from mobayes.physics.masses import Array

_ROUNDING = 1e-6  # an expected count that is less negative is zero
_MOST_REDRAWS = 100


def require_independent(experiment: AnyExperiment) -> None:
    """Refuse toys of an experiment whose samples share events."""
    if experiment.fits_a_table():
        return
    for sample in experiment.design().samples:
        if sample.repeats:
            raise InputError(
                f"There are no toys of {experiment.name}: its rule '{sample.name}' counts the events of "
                f"'{sample.repeats[0]}' again, so independent counts in the two would not be a real experiment. "
                "Use a file that counts each event once."
            )


def require_priors(experiment: AnyExperiment) -> None:
    """Refuse an experiment that has no Bayes factor, and so no toys from its priors either."""
    from mobayes.globalfit.evidence.sampling import why_no_average

    require_independent(experiment)
    if not experiment.fits_a_table() and (reason := why_no_average(experiment.design())):
        raise InputError(f"Toys of {experiment.name} cannot be drawn from its priors or weighed by them. {reason}")


def draw(model: AnyModel, rng: np.random.Generator, size: int, vary: bool) -> tuple[Array, Any]:
    """Parameters and counts. Without ``vary``, every parameter and pull has its true value."""
    if not vary:
        mean = np.maximum(model.expected(model.true_point[None]), 0)
        return np.tile(model.true_point, (size, 1)), rng.poisson(mean, (size, mean.shape[1]))
    points, mean = draw_expected(model, rng, size)
    return points, rng.poisson(mean)


def draw_expected(model: AnyModel, rng: np.random.Generator, size: int) -> tuple[Array, Array]:
    """Parameters from their priors, and the counts to expect at each."""
    if isinstance(model, Model):
        return _from_table(model, rng, size)
    assert isinstance(model, GeneralModel)
    return _from_design(model, rng, size)


def _from_table(model: Model, rng: np.random.Generator, size: int) -> tuple[Array, Array]:
    points = np.column_stack([parameter.draw(rng, size) for parameter in model.parameters])
    mean = model.expected(points)
    for group, shape in enumerate(model.poisson.shape):
        mean[:, model.poisson.group == group] *= rng.gamma(shape, 1 / shape, (size, 1))
    return points, mean


def _from_design(model: GeneralModel, rng: np.random.Generator, size: int) -> tuple[Array, Array]:
    """A wide normal pull can make a rate negative. No counts come from such a point, so it is drawn again."""

    def points_from_priors(count: int) -> Array:
        oscillation = [parameter.draw(rng, count) for parameter in model.design.priors[model.ordering]]
        return np.column_stack([*oscillation, *(_draw_pull(pull, rng, count) for pull in model.design.pulls)])

    points = points_from_priors(size)
    mean = model.expected(points)
    for _ in range(_MOST_REDRAWS):
        negative = ~(mean.min(axis=1) >= -_ROUNDING)
        if not negative.any():
            return points, np.maximum(mean, 0, out=mean)
        points[negative] = points_from_priors(int(negative.sum()))
        mean[negative] = model.expected(points[negative])
    raise InputError("Most draws from the experiment's priors give a negative rate. Check the widths of its pulls.")


def _draw_pull(pull: Pull, rng: np.random.Generator, size: int) -> Array:
    if not np.isfinite(pull.sd):
        raise InputError(f"The pull '{pull.name}' is free, so it has no prior to draw from. Give it a width.")
    if pull.prior == "gamma":
        return rng.gamma(pull.sd**-2, pull.sd**2, size) - 1
    return rng.normal(0, pull.sd, size)
