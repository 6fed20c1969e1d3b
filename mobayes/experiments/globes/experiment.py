"""A GLoBES file, alone or named by a TOML file that settles what it leaves open."""

import hashlib
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta

from mobayes.experiments.compiled import CompiledExperiment
from mobayes.experiments.globes.to_design import globes_design
from mobayes.experiments.parameter_priors import ParameterPrior, usual_priors
from mobayes.experiments.toml.fields import Exposure, Number
from mobayes.experiments.toml.priors import Distribution, GivenPriors, bounded
from mobayes.formats.aedl import read_globes
from mobayes.physics.masses import ORDERINGS

_USUAL_DENSITY = ParameterPrior.normal(1.0, 0.02)


class GlobesSettings(GivenPriors, frozen=True, kw_only=True):
    """A prior that is not given is the usual one."""

    globes: Annotated[str, Meta(min_length=1)]
    name: str = ""
    description: str = ""
    exposure: Exposure = 1.0
    systematics: bool = True
    variables: dict[str, Annotated[float, Meta(ge=-1e100, le=1e100)]] = {}  # noqa: RUF012 (msgspec copies it)
    density_factor: Number | Distribution | None = None

    def __post_init__(self) -> None:
        self.over(usual_priors())  # these two check the priors
        self.density_prior()

    def density_prior(self) -> ParameterPrior:
        return _USUAL_DENSITY if self.density_factor is None else bounded(self.density_factor, "density_factor", 2)


def globes_experiment(settings: GlobesSettings, named_by: Path) -> CompiledExperiment:
    """``settings.globes`` counts from the folder of ``named_by``, whose stem is the default name."""
    file = read_globes(named_by.parent / settings.globes, settings.variables)
    priors, density = settings.over(usual_priors()), settings.density_prior()
    content: dict[str, Any] = {
        "globes": hashlib.sha256(" ".join(file.hashes.values()).encode()).hexdigest(),  # in the order of reading
        "variables": dict(sorted(settings.variables.items())),
        "systematics": settings.systematics,
        "exposure": 1.0,
        "priors": {each: priors.under(each)._asdict() | {"density": density} for each in ORDERINGS},
    }
    return CompiledExperiment(
        label=settings.name or named_by.stem,
        compiled=globes_design(file, settings.systematics),
        oscillation_priors=priors,
        density=density,
        content=msgspec.json.decode(msgspec.json.encode(content)),  # as it is when stored and read again
        paths=tuple(file.path.parent / name for name in file.hashes),
        description=settings.description,
    ).with_exposure(settings.exposure)
