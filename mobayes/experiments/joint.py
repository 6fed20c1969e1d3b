"""Several experiments that share the oscillation parameters."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from mobayes.experiments.experiment import AnyExperiment
from mobayes.experiments.parameter_priors import OscillationPriors, ParameterPrior
from mobayes.experiments.rates.design import Design
from mobayes.experiments.rates.joining import Member, join
from mobayes.experiments.shared_priors import check_densities, shared_priors


@dataclass(frozen=True)
class JointExperiment(AnyExperiment):
    """Its counts are those of each experiment in turn. Each keeps its own pulls, whatever their names."""

    experiments: tuple[AnyExperiment, ...]

    def __post_init__(self) -> None:
        check_densities(self.experiments)

    @property
    def name(self) -> str:
        return " + ".join(each.name for each in self.experiments)

    def members(self) -> tuple[AnyExperiment, ...]:
        return self.experiments

    def design(self) -> Design:
        return self._joined[0]

    def priors(self) -> OscillationPriors:
        return self._priors

    def density_prior(self) -> ParameterPrior:
        return self._joined[1]

    @cached_property
    def _priors(self) -> OscillationPriors:
        return shared_priors(self.experiments)

    @cached_property
    def _joined(self) -> tuple[Design, ParameterPrior]:
        names = [each.name.casefold() for each in self.experiments]
        labels = [each.name for each in self.experiments]
        if len(set(names)) < len(names):
            labels = [f"{label}({number})" for number, label in enumerate(labels, 1)]
        pairs = zip(labels, self.experiments, strict=True)
        return join([Member(label, each.design(), each.density_prior()) for label, each in pairs])

    def exact_detector(self) -> dict[str, Any]:
        """``density`` and ``energy_scale`` have a value for each experiment, which is ``None`` if it is uncertain."""
        members, exact = [each.exact_detector() for each in self.experiments], dict[str, Any]()
        for name in ("density", "energy_scale"):
            if any(name in each for each in members):
                exact[name] = [each.get(name) for each in members]
        channels = AnyExperiment.exact_detector(self).get("normalisation")
        return exact | {"normalisation": channels} if channels else exact

    def with_exposure(self, factor: float) -> Self:
        return replace(self, experiments=tuple(each.with_exposure(factor) for each in self.experiments))

    def ln_b_error(self) -> float:
        return math.hypot(*(each.ln_b_error() for each in self.experiments))

    def observed(self, counts: Any) -> tuple[str, ...]:
        ends = np.cumsum([each.design().bins for each in self.experiments])
        pairs = zip(self.experiments, np.split(counts, ends[:-1], axis=1), strict=True)
        return tuple(name for each, own in pairs for name in each.observed(own))

    def largest_dm32(self) -> float:
        return min(each.largest_dm32() for each in self.experiments)

    def reaching(self, abs_dm32: float) -> Self:
        if abs_dm32 <= self.largest_dm32():
            return self
        return replace(self, experiments=tuple(each.reaching(abs_dm32) for each in self.experiments))

    def files(self) -> list[Path]:
        return [path for each in self.experiments for path in each.files()]

    def to_dict(self) -> dict[str, Any]:
        return {"name": self.name, "experiments": [each.to_dict() for each in self.experiments]}

    def to_stored(self, arrays: dict[str, Any]) -> dict[str, Any]:
        return {"name": self.name, "experiments": [each.to_stored(arrays) for each in self.experiments]}

    def physics(self) -> dict[str, Any]:
        return {f"experiment {number}": each.digest() for number, each in enumerate(self.experiments, 1)}
