"""The priors of arXiv:2205.02195, by name."""

from dataclasses import fields, replace

from mobayes.core.errors import match_name
from mobayes.physics.masses import Range
from mobayes.priors.base import Prior, checked_range
from mobayes.priors.hierarchical import LinearMasses, LogMasses, LogNormal
from mobayes.priors.splittings import LinearLightest, LinearSum, LogLightest

PRIORS: dict[str, Prior] = {
    prior.name: prior
    for prior in (LogNormal(), LinearMasses(), LogMasses(), LogLightest(), LinearLightest(), LinearSum())
}


def get_prior(param: str | Prior, **ranges: Range | None) -> Prior:
    """A prior with those of ``bounds``, ``mu_range`` and ``sigma_range`` that it has changed."""
    prior = param if isinstance(param, Prior) else PRIORS[match_name(param, PRIORS, "prior")]
    given = {name: checked_range(name, value) for name, value in ranges.items() if value is not None}
    return replace(prior, **{field.name: given[field.name] for field in fields(prior) if field.name in given})
