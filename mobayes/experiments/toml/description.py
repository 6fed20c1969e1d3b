"""The fields of an experiment file."""

from itertools import pairwise
from typing import Annotated

import msgspec
from msgspec import Meta

from mobayes.core.errors import match_name
from mobayes.experiments.parameter_priors import FIT_RANGE, OscillationPriors, ParameterPrior, usual_priors
from mobayes.experiments.parameters import PARAMETERS
from mobayes.experiments.toml.channels import BACKGROUND, MAX_BINS, Baseline, ChannelSection, SpectrumShape
from mobayes.experiments.toml.fields import Exposure, Fraction, Name, Section, SolarSplitting, Splitting, require
from mobayes.experiments.toml.priors import Distribution, GivenPriors, Hypothesis, Overrides, bounded, parameter


class Normalisation(Section, frozen=True, kw_only=True):
    """One uncertain factor on the whole rate of some channels."""

    channels: Annotated[tuple[str, ...], Meta(min_length=1)]
    sd: Annotated[float, Meta(ge=1e-4, le=0.5)]

    def scales(self, channel: str) -> bool:
        return any(name.strip().casefold() == channel.casefold() for name in self.channels)


class SharedPull(Section, frozen=True, kw_only=True):
    """One normal relative error ``on`` some channels, components (``channel.component``) or ``channel.background``."""

    name: Name
    on: Annotated[tuple[str, ...], Meta(min_length=1)]
    sd: Annotated[float, Meta(ge=1e-4, le=0.5)]

    def moves(self, channel: str, part: str) -> bool:
        return any(name.strip().casefold() in (channel.casefold(), part.casefold()) for name in self.on)


class Description(Section, frozen=True, kw_only=True):
    """A baseline, its channels, and the priors of the parameters under each ordering."""

    name: str = ""
    description: str = ""
    baseline: Baseline
    density: Annotated[float, Meta(ge=0, le=20)] | Distribution
    electron_fraction: Fraction = 0.5
    exposure: Exposure = 1.0
    s12sq: Fraction | Distribution = 0.307
    s13sq: Fraction | Distribution = 0.0216
    dm21: SolarSplitting | Distribution = 7.53e-5
    fit_range: tuple[Splitting, Splitting] = FIT_RANGE
    energy_scale: Annotated[float, Meta(ge=0, le=0.1)] = 0.0
    spectrum: SpectrumShape | None = None
    NO: Hypothesis
    IO: Hypothesis
    channels: Annotated[tuple[ChannelSection, ...], Meta(min_length=1)]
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
        taken = [name.casefold() for name in (*PARAMETERS, "density", "chi2", *self.pull_names())]
        require(len(set(taken)) == len(taken), "Each of `pulls` needs a `name` that no other parameter has")
        self.density_prior()  # these two check the priors
        self.priors()

    def bins(self) -> list[tuple[str, float, float]]:
        return [(channel.name, low, high) for channel in self.channels for low, high in pairwise(channel.bin_edges())]

    def central_density(self) -> float:
        """In g/cm³."""
        return bounded(self.density, "density", 20).centre

    def density_prior(self) -> ParameterPrior:
        if isinstance(self.density, Distribution):
            return parameter(self.density, 1 / self.central_density())
        return ParameterPrior.fixed(1.0)

    def priors(self) -> OscillationPriors:
        normal, inverted = (Overrides(**msgspec.structs.asdict(each)) for each in (self.NO, self.IO))
        given = GivenPriors(
            s12sq=self.s12sq, s13sq=self.s13sq, dm21=self.dm21, fit_range=self.fit_range, NO=normal, IO=inverted
        )
        return given.over(usual_priors())

    def normalisation_names(self) -> list[str]:
        return [f"normalisation_{number}" for number in range(1, len(self.normalisations) + 1)]

    def pull_names(self) -> list[str]:
        scale = ["energy_scale"] if self.energy_scale else []
        return [*scale, *self.normalisation_names(), *(pull.name for pull in self.pulls)]

    def largest_dm32(self) -> float:
        """Its design holds beyond a narrow ``fit_range`` too, where a likelihood of the splittings needs it."""
        return max(self.fit_range[1], 4e-3)
