"""An experiment that a TOML file describes in full."""

from itertools import pairwise
from typing import Annotated, Any, Self

import msgspec
from msgspec import Meta

from mobayes.core.errors import match_name
from mobayes.experiments.experiment import OSCILLATION, AnyExperiment
from mobayes.experiments.parameters import ByParameter, Parameter
from mobayes.experiments.spectra.design import ByOscillation, Design
from mobayes.experiments.toml import priors
from mobayes.experiments.toml.channels import BACKGROUND, MAX_BINS, Baseline, Channel, Spectrum
from mobayes.experiments.toml.fields import Exposure, Fraction, Name, SolarSplitting, Splitting, Table, require
from mobayes.experiments.toml.priors import Distribution, Hypothesis
from mobayes.physics.masses import ORDERINGS, Ordering


class Normalisation(Table, frozen=True, kw_only=True):
    """One uncertain factor on the whole rate of some channels."""

    channels: Annotated[tuple[str, ...], Meta(min_length=1)]
    sd: Annotated[float, Meta(ge=1e-4, le=0.5)]

    def scales(self, channel: str) -> bool:
        return any(name.strip().casefold() == channel.casefold() for name in self.channels)


class SharedPull(Table, frozen=True, kw_only=True):
    """One normal relative error ``on`` some channels, components (``channel.component``) or ``channel.background``."""

    name: Name
    on: Annotated[tuple[str, ...], Meta(min_length=1)]
    sd: Annotated[float, Meta(ge=1e-4, le=0.5)]

    def moves(self, channel: str, part: str) -> bool:
        return any(name.strip().casefold() in (channel.casefold(), part.casefold()) for name in self.on)


class Experiment(Table, AnyExperiment, frozen=True, kw_only=True):
    """A baseline, its channels, and the priors of the parameters under each ordering, as in an experiment file."""

    name: str = ""
    description: str = ""
    baseline: Baseline
    density: Annotated[float, Meta(ge=0, le=20)] | Distribution
    electron_fraction: Fraction = 0.5
    exposure: Exposure = 1.0
    s12sq: Fraction | Distribution = 0.307
    s13sq: Fraction | Distribution = 0.0216
    dm21: SolarSplitting | Distribution = 7.53e-5
    fit_range: tuple[Splitting, Splitting] = (1e-3, 5e-3)
    energy_scale: Annotated[float, Meta(ge=0, le=0.1)] = 0.0
    spectrum: Spectrum | None = None
    NO: Hypothesis
    IO: Hypothesis
    channels: Annotated[tuple[Channel, ...], Meta(min_length=1)]
    normalisations: tuple[Normalisation, ...] = ()
    pulls: Annotated[tuple[SharedPull, ...], Meta(max_length=100)] = ()

    def __post_init__(self) -> None:
        names = [channel.name.casefold() for channel in self.channels]
        parts = [part for channel in self.channels for part in channel.parts()]
        require(len(set(names)) == len(names), "Each of `channels` needs a `name` of its own")
        require(len(self.bins()) <= MAX_BINS, f"`channels` has more than the limit of {MAX_BINS} bins")
        require(self.spectrum or all(part.spectrum for part in parts), "`spectrum` is missing")
        scaled = [
            match_name(name, names, "channel in `normalisations`,") for n in self.normalisations for name in n.channels
        ]
        require(len(set(scaled)) == len(scaled), "A channel may be in only one of `normalisations`")
        backgrounds = [f"{channel.name}.{BACKGROUND}" for channel in self.channels if channel.background]
        targets = dict.fromkeys([*names, *(name.casefold() for name in [*(p.name for p in parts), *backgrounds])])
        for pull in self.pulls:
            for name in pull.on:
                match_name(name, targets, "channel or component in `pulls`,")
        taken = [name.casefold() for name in (*OSCILLATION, "chi2", *self.pull_names())]
        require(len(set(taken)) == len(taken), "Each of `pulls` needs a `name` that no other parameter has")
        for ordering in ORDERINGS:
            self.priors(ordering)  # which checks them

    def bins(self) -> list[tuple[str, float, float]]:
        return [(channel.name, low, high) for channel in self.channels for low, high in pairwise(channel.bin_edges())]

    def design(self) -> Design:
        from mobayes.experiments.toml.design import toml_design

        return toml_design(self)

    def central_density(self) -> float:
        """In g/cm³."""
        return priors.bounded(self.density, "density", 20).centre

    def priors(self, ordering: Ordering) -> ByOscillation[Parameter]:
        own, sign = (self.NO, 1) if ordering == "NO" else (self.IO, -1)
        density = Parameter.fixed(1.0)
        if isinstance(self.density, Distribution):
            density = priors.parameter(self.density, 1 / self.central_density())
        return ByOscillation(
            dm32=priors.splitting(priors.parameter(own.dm32, sign), ordering, self.fit_range),
            delta=priors.phase(own.delta, ordering),
            s23sq=priors.octant(own.s23sq, ordering),
            theta12=priors.angle(self.s12sq, "s12sq"),
            theta13=priors.angle(self.s13sq, "s13sq"),
            dm21=priors.solar_splitting(self.dm21),
            density=density,
        )

    def parameters(self, ordering: Ordering) -> ByParameter[Parameter]:
        """The priors of |dm32|, δ, s23² and the energy scale under an ordering: those of the tabulated model."""
        shared = self.priors(ordering)
        return ByParameter(shared.dm32, shared.delta, shared.s23sq, Parameter.normal(0.0, self.energy_scale, 0.0))

    def normalisation_names(self) -> list[str]:
        return [f"normalisation_{number}" for number in range(1, len(self.normalisations) + 1)]

    def pull_names(self) -> list[str]:
        scale = ["energy_scale"] if self.energy_scale else []
        return [*scale, *self.normalisation_names(), *(pull.name for pull in self.pulls)]

    def varied(self) -> list[str]:
        """The tabulated model treats the normalisations in closed form, so they are no part of its points."""
        in_closed_form = self.normalisation_names() if self.fits_a_table() else []
        return [name for name in AnyExperiment.varied(self) if name not in in_closed_form]

    def fits_a_table(self) -> bool:
        constrained = any(isinstance(each, Distribution) for each in (self.s12sq, self.s13sq, self.dm21, self.density))
        detailed = any(channel.components or channel.migration or channel.baseline for channel in self.channels)
        return not (constrained or detailed or self.pulls)

    def largest_dm32(self) -> float:
        """As a likelihood term, the counts are needed beyond a narrow ``fit_range`` too."""
        return max(self.fit_range[1], 4e-3)

    def depends_on(self) -> set[str]:
        angles = {"delta", "s23sq"} if any(channel.depends_on_angles() for channel in self.channels) else set()
        matter = {"density"} if self.central_density() * self.electron_fraction else set()
        return {"dm32", "theta12", "theta13", "dm21"} | angles | matter

    def comparisons(self) -> int:
        return len(self.bins())

    def free_pulls(self) -> int:
        return 0

    def exact_detector(self) -> dict[str, Any]:
        exact: dict[str, Any] = {} if isinstance(self.density, Distribution) else {"density": self.density}
        if not self.energy_scale:
            exact["energy_scale"] = 0.0
        names = [
            channel.name
            for channel in self.channels
            if not any(each.scales(channel.name) for each in self.normalisations)
            and not any(pull.moves(channel.name, part.name) for pull in self.pulls for part in channel.parts())
        ]
        return exact | {"normalisation": names} if names else exact

    def with_exposure(self, factor: float) -> Self:
        return msgspec.structs.replace(self, exposure=self.exposure * factor)

    def to_dict(self) -> dict[str, Any]:
        return msgspec.to_builtins(self)

    def physics(self) -> dict[str, Any]:
        """With the defaults written out, since a file that states one means the same as a file that does not."""
        return {key: value for key, value in _in_full(self).items() if key not in ("name", "description")}


def _in_full(value: Any) -> Any:
    if isinstance(value, Table):
        return {name: _in_full(item) for name, item in msgspec.structs.asdict(value).items()}
    return [_in_full(item) for item in value] if isinstance(value, tuple) else value
