"""The one prior of each oscillation parameter in a joint analysis."""

import math
from collections.abc import Sequence
from dataclasses import replace

from mobayes.core.errors import InputError
from mobayes.experiments.experiment import AnyExperiment
from mobayes.experiments.parameter_priors import OscillationPriors, ParameterPrior
from mobayes.experiments.parameters import FROM_OTHER_DATA, PARAMETERS, ByParameter
from mobayes.experiments.rates.joining import path_of
from mobayes.physics.masses import Ordering

_AS_IN_FILES = {
    "delta": "delta (δCP)",
    "s23sq": "s23sq (θ23)",
    "theta12": "s12sq",
    "theta13": "s13sq",
    "density": "the factor on the density",
}
_BORROWED, _STATED, _MEASURED = range(3)
_ROUNDING = 0.01  # of a standard deviation: normal priors that differ by less are the same one, written to few digits


def shared_priors(experiments: Sequence[AnyExperiment], apart_from: Sequence[str] = ()) -> OscillationPriors:
    """The priors on which the experiments agree, with the true values of the first that depends on each parameter.

    They need not agree on the parameters named in ``apart_from``, whose priors are the first experiment's.
    """

    def under(ordering: Ordering) -> ByParameter[ParameterPrior]:
        return ByParameter._make(
            _shared(name, ordering, experiments[:1] if name in apart_from else experiments) for name in PARAMETERS
        )

    return OscillationPriors(under("NO"), under("IO"))


def check_densities(experiments: Sequence[AnyExperiment]) -> None:
    """The density is no property of neutrinos, so only experiments on one path must agree on it."""
    paths = [path_of(each.design()) for each in experiments]
    for path in dict.fromkeys(paths):
        _shared("density", "NO", [each for each, own in zip(experiments, paths, strict=True) if own == path])


def _shared(name: str, ordering: Ordering, experiments: Sequence[AnyExperiment]) -> ParameterPrior:
    def prior_of(experiment: AnyExperiment) -> ParameterPrior:
        return experiment.density_prior() if name == "density" else getattr(experiment.priors().under(ordering), name)

    if len(experiments) > 1:
        experiments = [each for each in experiments if name in each.design().depends_on()] or experiments[:1]

    def say(experiment: AnyExperiment) -> int:
        """A flat prior on a solar angle, dm21 or θ13 marks a measurement, for which others' values only stand in."""
        if name in experiment.borrows():
            return _BORROWED
        return _MEASURED if name in FROM_OTHER_DATA and prior_of(experiment).is_flat else _STATED

    loudest = max(map(say, experiments))
    first, *others = (each for each in experiments if say(each) == loudest)
    prior = prior_of(first)
    for other in others:
        theirs = prior_of(other)
        if loudest == _BORROWED:
            prior = max(prior, theirs, key=lambda each: each.high - each.low)
        elif not same_prior(prior, theirs):
            raise InputError(
                f"'{first.name}' and '{other.name}' make different assumptions about {_AS_IN_FILES.get(name, name)} "
                f"under {ordering}: {_as_written(name, ordering, prior)} against "
                f"{_as_written(name, ordering, theirs)}. A joint analysis has one prior for each shared parameter. "
                'Give both the same; a GLoBES file takes its priors from a TOML file with `globes = "FILE.glb"`.'
            )
    if prior.fit_range:
        lows, highs = zip(*(prior_of(each).fit_range or prior.fit_range for each in experiments), strict=True)
        prior = replace(prior, fit_range=(max(lows), min(highs)))
    return prior


def same_prior(first: ParameterPrior, second: ParameterPrior) -> bool:
    """The true value of toys is no part of a prior, and nor is the point at which a circle is cut."""
    if first.periodic or second.periodic:
        return first.periodic == second.periodic
    turns = math.tau * round((first.low - second.low) / math.tau)
    if first.sd and second.sd:
        return max(abs(first.centre - turns - second.centre), abs(first.sd - second.sd)) <= _ROUNDING * first.sd
    pairs = ((first.low - turns, second.low), (first.high - turns, second.high), (first.sd, second.sd))
    return all(math.isclose(a, b, abs_tol=1e-9) for a, b in pairs)


def _as_written(name: str, ordering: Ordering, prior: ParameterPrior) -> str:
    """The prior as an experiment file would give it."""
    low, centre, high, sd = prior.low, prior.centre, prior.high, prior.sd
    if name in ("theta12", "theta13"):
        sd *= math.sin(2 * centre)
        low, centre, high = (math.sin(angle) ** 2 for angle in (low, centre, high))
    if name == "dm32" and ordering == "IO":
        low, centre, high = -high, -centre, -low
    if sd:
        return f"{{ normal = [{centre:.6g}, {sd:.4g}] }}"
    return f"{{ uniform = [{low:.10g}, {high:.10g}] }}" if prior.free else f"{centre:.10g}"
