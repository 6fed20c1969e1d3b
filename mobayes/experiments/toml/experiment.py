"""An experiment that a TOML file describes in full."""

from typing import Any, Self

import msgspec

from mobayes.experiments.experiment import AnyExperiment
from mobayes.experiments.rates.design import Design
from mobayes.experiments.toml.description import Description
from mobayes.experiments.toml.fields import Section
from mobayes.experiments.toml.priors import Distribution
from mobayes.experiments.toml.to_design import toml_design


class Experiment(Description, AnyExperiment, frozen=True, kw_only=True):
    """A baseline, its channels, and the priors of the parameters under each ordering, as in an experiment file."""

    def design(self) -> Design:
        return toml_design(self)

    def is_plain(self) -> bool:
        constrained = any(isinstance(each, Distribution) for each in (self.s12sq, self.s13sq, self.dm21, self.density))
        detailed = any(channel.components or channel.migration or channel.baseline for channel in self.channels)
        return not (constrained or detailed or self.pulls)

    def reaching(self, abs_dm32: float) -> Self:
        if abs_dm32 <= self.largest_dm32():
            return self
        return msgspec.structs.replace(self, fit_range=(self.fit_range[0], abs_dm32))

    def exact_detector(self) -> dict[str, Any]:
        """The density is in g/cm³, as in the file."""
        exact = AnyExperiment.exact_detector(self)
        return exact | {"density": self.density} if "density" in exact else exact

    def with_exposure(self, factor: float) -> Self:
        return msgspec.structs.replace(self, exposure=self.exposure * factor)

    def to_dict(self) -> dict[str, Any]:
        return msgspec.to_builtins(self)

    def physics(self) -> dict[str, Any]:
        """With the defaults written out, since a file that states one means the same as a file that does not."""
        return _without_names(_in_full(self))

    def identity(self) -> Any:
        """Stored jobs hold the hash of its fields without their defaults."""
        return _without_names(self.to_dict())


def _without_names(fields: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in fields.items() if key not in ("name", "description")}


def _in_full(value: Any) -> Any:
    if isinstance(value, Section):
        return {name: _in_full(item) for name, item in msgspec.structs.asdict(value).items()}
    return [_in_full(item) for item in value] if isinstance(value, tuple) else value
