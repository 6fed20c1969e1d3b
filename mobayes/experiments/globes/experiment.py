"""A GLoBES file, alone or named by a TOML file that settles what it leaves open."""

import hashlib
from dataclasses import asdict, replace
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta

from mobayes.experiments.compiled import CompiledExperiment
from mobayes.experiments.globes.design import default_priors, globes_design
from mobayes.experiments.parameters import Parameter
from mobayes.experiments.spectra.design import ByOscillation
from mobayes.experiments.toml import priors
from mobayes.experiments.toml.fields import Exposure, Fraction, Number, SolarSplitting, Splitting, Table
from mobayes.experiments.toml.priors import Distribution
from mobayes.formats.aedl import read_globes
from mobayes.physics.masses import ORDERINGS, Ordering


class Overrides(Table, frozen=True, kw_only=True):
    dm32: Number | Distribution | None = None
    delta: Number | Distribution | None = None
    s23sq: Number | Distribution | None = None


class GlobesSettings(Table, frozen=True, kw_only=True):
    """A prior that is not given is the default one."""

    globes: Annotated[str, Meta(min_length=1)]
    name: str = ""
    description: str = ""
    exposure: Exposure = 1.0
    systematics: bool = True
    variables: dict[str, Annotated[float, Meta(ge=-1e100, le=1e100)]] = {}  # noqa: RUF012 (msgspec copies it)
    s12sq: Fraction | Distribution | None = None
    s13sq: Fraction | Distribution | None = None
    dm21: SolarSplitting | Distribution | None = None
    density_factor: Number | Distribution | None = None
    fit_range: tuple[Splitting, Splitting] = (1e-3, 5e-3)
    NO: Overrides = Overrides()
    IO: Overrides = Overrides()

    def __post_init__(self) -> None:
        for ordering in ORDERINGS:
            self.priors(ordering)  # which checks them

    def priors(self, ordering: Ordering) -> ByOscillation[Parameter]:
        default, own = default_priors()[ordering], self.NO if ordering == "NO" else self.IO
        dm32 = default.dm32 if own.dm32 is None else priors.parameter(own.dm32, 1 if ordering == "NO" else -1)
        factor = self.density_factor
        return ByOscillation(
            dm32=priors.splitting(dm32, ordering, self.fit_range),
            delta=default.delta if own.delta is None else priors.phase(own.delta, ordering),
            s23sq=default.s23sq if own.s23sq is None else priors.octant(own.s23sq, ordering),
            theta12=default.theta12 if self.s12sq is None else priors.angle(self.s12sq, "s12sq"),
            theta13=default.theta13 if self.s13sq is None else priors.angle(self.s13sq, "s13sq"),
            dm21=default.dm21 if self.dm21 is None else priors.solar_splitting(self.dm21),
            density=default.density if factor is None else priors.bounded(factor, "density_factor", 2),
        )


def globes_experiment(settings: GlobesSettings, named_by: Path) -> CompiledExperiment:
    """``settings.globes`` counts from the folder of ``named_by``, whose stem is the default name."""
    file = read_globes(named_by.parent / settings.globes, settings.variables)
    by_ordering = {each: settings.priors(each) for each in ORDERINGS}
    content: dict[str, Any] = {
        "globes": hashlib.sha256(" ".join(file.hashes.values()).encode()).hexdigest(),  # in the order of reading
        "variables": dict(sorted(settings.variables.items())),
        "systematics": settings.systematics,
        "exposure": 1.0,
        "priors": {
            ordering: {name: asdict(prior) for name, prior in each._asdict().items()}
            for ordering, each in by_ordering.items()
        },
    }
    design = globes_design(file, by_ordering, settings.systematics)
    taken = (*ByOscillation._fields, "chi2")  # results name every parameter
    pulls = tuple(replace(each, name=f"sys.{each.name}") if each.name in taken else each for each in design.pulls)
    return CompiledExperiment(
        label=settings.name or named_by.stem,
        compiled=replace(design, pulls=pulls),
        content=msgspec.json.decode(msgspec.json.encode(content)),  # as it is when stored and read again
        paths=tuple(file.path.parent / name for name in file.hashes),
        description=settings.description,
    ).with_exposure(settings.exposure)
