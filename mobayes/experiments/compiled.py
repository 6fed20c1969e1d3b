"""An experiment that is known by its design, as GLoBES files, reactors and public releases are."""

import math
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import Any, Self, cast

from mobayes.core.errors import InputError
from mobayes.experiments.experiment import AnyExperiment
from mobayes.experiments.parameter_priors import FIT_RANGE, OscillationPriors, ParameterPrior
from mobayes.experiments.rates.design import Contribution, Design
from mobayes.experiments.rates.fewer_energies import with_fewer_energies
from mobayes.experiments.stored import pack, unpack
from mobayes.likelihoods.curves.curve import digest


@dataclass(frozen=True, eq=False)
class CompiledExperiment(AnyExperiment):
    """``content`` says what the design was made from, as :meth:`physics` gives it, and ``paths`` which files.

    It may also hold what the methods ``borrows``, ``ln_b_error`` and ``largest_dm32`` return, under those names,
    and as ``events`` the digest of a real experiment's counts, by its name.
    """

    label: str
    compiled: Design = field(repr=False)
    oscillation_priors: OscillationPriors = field(repr=False)
    density: ParameterPrior = field(repr=False)
    content: dict[str, Any] = field(default_factory=dict, repr=False)
    paths: tuple[Path, ...] = field(default=(), repr=False)
    description: str = ""
    exact: "CompiledExperiment | None" = field(default=None, repr=False)  # of which this one has fewer energies

    @property
    def name(self) -> str:
        return self.label

    def design(self) -> Design:
        return self.compiled

    def priors(self) -> OscillationPriors:
        return self.oscillation_priors

    def density_prior(self) -> ParameterPrior:
        return self.density

    def files(self) -> list[Path]:
        return list(self.paths)

    def borrows(self) -> set[str]:
        return set(self.content.get("borrows", ()))

    def ln_b_error(self) -> float:
        return float(self.content.get("ln_b_error", 0.0))

    def observed(self, counts: Any) -> tuple[str, ...]:
        events = self.content.get("events", {})
        return tuple(name for name, sha256 in events.items() if len(counts) == 1 and sha256 == digest(counts))

    def largest_dm32(self) -> float:
        return float(self.content.get("largest_dm32", math.inf))

    def reaching(self, abs_dm32: float) -> Self:
        if abs_dm32 > self.largest_dm32():
            raise InputError(
                f"{self.name} is computed only up to |dm32| = {self.largest_dm32():g} eV², and {abs_dm32:.3g} is "
                "needed. Add data that measure the splitting better, or give a reactor's file a wider `fit_range`."
            )
        return _with_fewer_energies(self.exact or self, max(abs_dm32, FIT_RANGE[1]))

    def with_exposure(self, factor: float) -> Self:
        if factor == 1:
            return self
        if self.exact is not None:
            return cast(Self, self.exact.with_exposure(factor))
        samples = tuple(
            replace(sample, contributions=tuple(_scaled(each, factor) for each in sample.contributions))
            for sample in self.compiled.samples
        )
        content = self.content | {"exposure": self.content.get("exposure", 1.0) * factor}
        return replace(self, compiled=replace(self.compiled, samples=samples), content=content)

    def to_dict(self) -> dict[str, Any]:
        return {"name": self.name, **({"description": self.description} if self.description else {}), **self.content}

    def to_stored(self, arrays: dict[str, Any]) -> dict[str, Any]:
        about = {"name": self.name, "description": self.description, "content": self.content}
        return about | {"design": pack(self.compiled, self.oscillation_priors, self.density, arrays)}

    @classmethod
    def from_stored(cls, table: dict[str, Any], arrays: dict[str, Any]) -> Self:
        design, priors, density = unpack(table["design"], arrays)
        return cls(
            str(table["name"]), design, priors, density, dict(table["content"]), description=str(table["description"])
        )


@lru_cache(maxsize=8)
def _with_fewer_energies(experiment: CompiledExperiment, largest_dm32: float) -> Any:
    design = with_fewer_energies(experiment.compiled, largest_dm32)
    return experiment if design is experiment.compiled else replace(experiment, compiled=design, exact=experiment)


def _scaled(contribution: Contribution, factor: float) -> Contribution:
    components = tuple(replace(each, response=factor * each.response) for each in contribution.components)
    return replace(contribution, components=components, constant=factor * contribution.constant)
