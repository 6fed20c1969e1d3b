"""A long-baseline experiment, as the data in a TOML file."""

import math
import os
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
import numpy as np
from msgspec import Meta

from mobayes.core.errors import InputError, match_name
from mobayes.core.files import PathLike
from mobayes.formats.toml import decode, read_toml
from mobayes.lbl.parameters import NAMES, ByParameter, Parameter
from mobayes.physics.masses import ORDERINGS, Ordering

PAPER = "nova-paper"  # the default of the paper's own studies, whose toys have the δCP that it takes as known
FREE = "nova-free"  # the default for counts whose δCP could be anything
MAX_BINS = 1000

Fraction = Annotated[float, Meta(ge=0, le=1)]
Energy = Annotated[float, Meta(ge=1e-3, le=1e4)]
Amount = Annotated[float, Meta(ge=0, le=1e12)]
Number = Annotated[float, Meta(ge=-1e3, le=1e3)]
Splitting = Annotated[float, Meta(ge=2e-4, le=0.02)]


class _Table(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    pass


def _require(condition: object, message: str) -> None:
    if not condition:
        raise ValueError(message)


def _increasing(values: tuple[float, ...]) -> bool:
    return len(values) > 1 and all(a < b for a, b in pairwise(values))


class Spectrum(_Table, frozen=True, kw_only=True):
    """The shape of the unoscillated spectrum: a normal density, or a table that is scaled to unit area."""

    mean: Energy | None = None
    width: Energy | None = None
    energies: Annotated[tuple[Annotated[float, Meta(ge=0, le=1e4)], ...], Meta(max_length=2000)] = ()
    values: tuple[Annotated[float, Meta(ge=0, le=1e100)], ...] = ()

    def __post_init__(self) -> None:
        given = {name for name in ("mean", "width", "energies", "values") if getattr(self, name)}
        _require(
            given in ({"mean", "width"}, {"energies", "values"}),
            "Give either `mean` and `width`, or `energies` and `values`",
        )
        if self.energies:
            _require(_increasing(self.energies), "`energies` must increase")
            _require(len(self.values) == len(self.energies), "`values` must be as long as `energies`")
            _require(any(self.values), "`values` must not all be zero")


class Channel(_Table, frozen=True, kw_only=True):
    name: Annotated[str, Meta(min_length=1, max_length=100)]
    final: Literal["e", "mu", "tau"]
    events: Annotated[float, Meta(gt=0, le=1e12)]
    initial: Literal["e", "mu"] = "mu"
    antineutrino: bool = False
    edges: tuple[Energy, ...] = ()
    range: tuple[Energy, Energy] | None = None
    bins: Annotated[int, Meta(ge=1, le=MAX_BINS)] | None = None
    efficiency: Fraction | tuple[Fraction, ...] = 1.0
    background: tuple[Amount, ...] = ()
    resolution: Annotated[float, Meta(ge=0, le=0.5)] = 0.0
    spectrum: Spectrum | None = None

    def __post_init__(self) -> None:
        given = {name for name in ("edges", "range", "bins") if getattr(self, name)}
        _require(given in ({"edges"}, {"range", "bins"}), "Give either `edges`, or `range` and `bins`")
        _require(_increasing(self.range or self.edges), f"`{'range' if self.range else 'edges'}` must increase")
        count = len(self.bin_edges()) - 1
        _require(len(self.background) in (0, count), f"`background` must have one value for each of the {count} bins")
        _require(np.shape(self.efficiency) in ((), (count,)), f"`efficiency` must be one value, or {count} of them")

    def depends_on_angles(self) -> bool:
        """The survival of electron neutrinos, as at a reactor, depends on neither δCP nor θ23."""
        return not self.initial == self.final == "e"

    def bin_edges(self) -> tuple[float, ...]:
        if self.range is None or self.bins is None:
            return self.edges
        return tuple(np.linspace(*self.range, self.bins + 1).round(12).tolist())


class Distribution(_Table, frozen=True, kw_only=True):
    uniform: tuple[Number, Number] | None = None
    normal: tuple[Number, Annotated[float, Meta(gt=0, le=1e3)]] | None = None
    true: Number | None = None

    def __post_init__(self) -> None:
        _require((self.uniform is None) != (self.normal is None), "Give either `uniform` or `normal`")
        _require(self.uniform is None or _increasing(self.uniform), "`uniform` must increase")


class Hypothesis(_Table, frozen=True, kw_only=True):
    """The parameters under one ordering, each a number or a prior."""

    dm32: Number | Distribution
    delta: Number | Distribution
    s23sq: Number | Distribution


class Normalisation(_Table, frozen=True, kw_only=True):
    """One uncertain factor on the whole rate of some channels."""

    channels: Annotated[tuple[str, ...], Meta(min_length=1)]
    sd: Annotated[float, Meta(ge=1e-4, le=0.5)]


class Experiment(_Table, frozen=True, kw_only=True):
    """A baseline, its channels, and the priors of the parameters under each ordering, as in an experiment file."""

    name: str = ""
    description: str = ""
    baseline: Annotated[float, Meta(gt=0, le=13_000)]
    density: Annotated[float, Meta(ge=0, le=20)]
    electron_fraction: Fraction = 0.5
    exposure: Annotated[float, Meta(gt=0, le=1e6)] = 1.0
    s12sq: Fraction = 0.307
    s13sq: Fraction = 0.0216
    dm21: Annotated[float, Meta(ge=0, le=1.9e-4)] = 7.53e-5
    fit_range: tuple[Splitting, Splitting] = (1e-3, 5e-3)
    energy_scale: Annotated[float, Meta(ge=0, le=0.1)] = 0.0
    spectrum: Spectrum | None = None
    NO: Hypothesis
    IO: Hypothesis
    channels: Annotated[tuple[Channel, ...], Meta(min_length=1)]
    normalisations: tuple[Normalisation, ...] = ()

    def __post_init__(self) -> None:
        names = [channel.name.casefold() for channel in self.channels]
        _require(len(set(names)) == len(names), "Each of `channels` needs a `name` of its own")
        _require(len(self.bins()) <= MAX_BINS, f"`channels` has more than the limit of {MAX_BINS} bins")
        _require(self.spectrum or all(channel.spectrum for channel in self.channels), "`spectrum` is missing")
        _require(_increasing(self.fit_range), "`fit_range` must increase")
        scaled = [
            match_name(name, names, "channel in `normalisations`,") for n in self.normalisations for name in n.channels
        ]
        _require(len(set(scaled)) == len(scaled), "A channel may be in only one of `normalisations`")
        for ordering in ORDERINGS:
            self.parameters(ordering)  # which checks them

    def bins(self) -> list[tuple[str, float, float]]:
        """The channel and the edges of each bin, in the order of an array of counts."""
        return [(channel.name, low, high) for channel in self.channels for low, high in pairwise(channel.bin_edges())]

    def parameters(self, ordering: Ordering) -> ByParameter[Parameter]:
        """The priors of |dm32|, δ, s23² and the energy scale under an ordering."""
        hypothesis = self.NO if ordering == "NO" else self.IO
        sign, sign_in_words = (1, "positive") if ordering == "NO" else (-1, "negative")
        dm32 = _parameter(hypothesis.dm32, sign)
        delta = _parameter(hypothesis.delta)
        s23sq = _parameter(hypothesis.s23sq)
        _require(
            _lies_within(dm32, self.fit_range),
            f"`{ordering}.dm32` must be {sign_in_words}, in eV², with its size within `fit_range`",
        )
        _require(_lies_within(s23sq, (0.01, 0.99)), f"`{ordering}.s23sq` must lie between 0.01 and 0.99")
        _require(_lies_within(delta, (-4 * math.pi, 4 * math.pi)), f"`{ordering}.delta` must be in radians, within ±4π")
        if dm32.free and not dm32.sd:
            dm32 = replace(dm32, fit_range=self.fit_range)
        if not delta.sd:
            excess = delta.high - delta.low - math.tau
            _require(excess < 0.01, f"`{ordering}.delta` must span no more than 2π")
            if excess > -0.01:  # 2π, to the digits that people write
                delta = replace(delta, high=delta.low + math.tau, periodic=True)
        return ByParameter(dm32, delta, s23sq, Parameter.normal(0.0, self.energy_scale, 0.0))

    def with_exposure(self, factor: float) -> "Experiment":
        """The same experiment with ``factor`` times its events and backgrounds."""
        return msgspec.structs.replace(self, exposure=self.exposure * factor)

    def only_dm32_varies(self) -> bool:
        """If so, a fit is about a hundred times faster."""
        return self.varied() == ["dm32"]

    def varied(self) -> list[str]:
        """dm32, and the name of every other parameter that is free under either ordering."""
        normal, inverted = (self.parameters(each) for each in ORDERINGS)
        return [name for name in NAMES if name == "dm32" or getattr(normal, name).free or getattr(inverted, name).free]

    def to_dict(self) -> dict[str, Any]:
        return msgspec.to_builtins(self)

    def differences(self, other: "Experiment") -> list[str]:
        """The fields that differ, apart from the name and description."""
        physics = [name for name in self.__struct_fields__ if name not in ("name", "description")]
        return [name for name in physics if getattr(self, name) != getattr(other, name)]

    def require_same(self, other: "Experiment", what: str) -> None:
        """Refuse ``what``, which was made for ``other``, unless that is this experiment in all but name."""
        if fields := self.differences(other):
            difference = "binning" if self.bins() != other.bins() else ", ".join(fields)
            raise InputError(
                f"{what} was made for another experiment: '{other.name}' differs from '{self.name}' in its "
                f"{difference}. Make a new one for '{self.name}', or name '{other.name}' if that is what you mean to "
                "assume."
            )


def _lies_within(parameter: Parameter, limits: tuple[float, float]) -> bool:
    low, high = limits
    return all(low <= value <= high for value in (parameter.low, parameter.high, parameter.true))


def _parameter(given: float | Distribution, sign: int = 1) -> Parameter:
    if not isinstance(given, Distribution):
        return Parameter.fixed(sign * given)
    if given.normal is not None:
        mean, sd = given.normal
        return Parameter.normal(sign * mean, sd, sign * (mean if given.true is None else given.true))
    low, high = sorted(sign * edge for edge in given.uniform or ())
    return Parameter((low + high) / 2 if given.true is None else sign * given.true, low, high)


ExperimentLike = Experiment | PathLike | None


def preset_files() -> dict[str, Path]:
    return {path.stem: path for path in sorted((Path(__file__).parent / "experiments").glob("*.toml"))}


def experiment_file(experiment: PathLike) -> Path:
    """The file of a preset, or the file itself."""
    name, presets = os.fspath(experiment), preset_files()
    is_file = name.casefold() not in presets and (os.path.isfile(name) or Path(name).suffix or os.sep in name)
    return Path(name) if is_file else presets[match_name(name, presets, "experiment")]


def free_by_default(experiment: ExperimentLike) -> Experiment | PathLike:
    """The experiment given, or else the preset that does not take δCP as known."""
    return FREE if experiment is None else experiment


def get_experiment(experiment: ExperimentLike = None) -> Experiment:
    """Load an experiment.

    Args:
        experiment: A preset's name or a TOML file. ``None`` is ``nova-paper``, and an ``Experiment`` is itself.
    """
    if isinstance(experiment, Experiment):
        return experiment
    path = experiment_file(PAPER if experiment is None else experiment)
    loaded = decode(read_toml(path), Experiment, path)
    return loaded if loaded.name else msgspec.structs.replace(loaded, name=path.stem)
