"""The fields of a reactor experiment's file. Energies are in MeV."""

import math
from itertools import pairwise
from typing import Annotated, Literal

import numpy as np
from msgspec import Meta

from mobayes.experiments.parameter_priors import BORROWED, OscillationPriors, usual_priors
from mobayes.experiments.parameters import PARAMETERS
from mobayes.experiments.toml.channels import MAX_BINS, Amount
from mobayes.experiments.toml.fields import Exposure, Name, Section, Splitting, increasing, require
from mobayes.experiments.toml.priors import Distribution, GivenPriors
from mobayes.physics.masses import Array

Energy = Annotated[float, Meta(ge=0, le=20)]
Error = Annotated[float, Meta(ge=0, le=0.5)]  # relative
Share = Annotated[float, Meta(gt=0, le=1)]


class Points(Section, frozen=True, kw_only=True):
    """A smooth curve through some points, which keeps its end values beyond them."""

    energies: Annotated[tuple[Energy, ...], Meta(max_length=2000)]
    values: tuple[Amount, ...]

    def __post_init__(self) -> None:
        require(increasing(self.energies), "`energies` must increase")
        require(len(self.values) == len(self.energies), "`values` must be as long as `energies`")

    def __call__(self, energies: Array) -> Array:
        from scipy.interpolate import PchipInterpolator

        return PchipInterpolator(self.energies, self.values)(np.clip(energies, self.energies[0], self.energies[-1]))


class ResolutionTerms(Section, frozen=True, kw_only=True):
    """σ/E = √(a²/E + b² + c²/E²)."""

    a: Annotated[float, Meta(ge=0.005, le=0.5)]
    b: Error = 0.0
    c: Error = 0.0


class Core(Section, frozen=True, kw_only=True):
    """``baseline`` is in km: one for each detector, if there are several."""

    power: Annotated[float, Meta(gt=0, le=1000)]  # thermal, in GW
    baseline: Annotated[float, Meta(ge=0.005, le=2000)] | tuple[Annotated[float, Meta(ge=0.005, le=2000)], ...]
    error: Error = 0.0  # of its power

    def baselines(self) -> tuple[float, ...]:
        return self.baseline if isinstance(self.baseline, tuple) else (self.baseline,)


class Background(Section, frozen=True, kw_only=True):
    """Either ``counts`` in each bin; or ``per_day`` in all of them together, with a ``shape`` in each MeV."""

    name: Name
    error: Annotated[float, Meta(ge=0)]  # of its rate; infinite if that is free
    counts: tuple[Amount, ...] = ()
    per_day: Amount | None = None
    shape: Points | Literal["flat", "reactor"] | None = None
    bin_error: Error = 0.0

    def __post_init__(self) -> None:
        given = bool(self.counts), self.per_day is not None, self.shape is not None
        require(given in ((True, False, False), (False, True, True)), "Give either `counts`, or `per_day` and `shape`")
        require(self.error <= 1 or math.isinf(self.error), "`error` is a share of the rate: at most 1, or inf if free")


class DetectorSection(Section, frozen=True, kw_only=True):
    name: Name
    protons: Annotated[float, Meta(ge=1e25, le=1e36)]
    efficiency: Share
    days: Annotated[float, Meta(gt=0, le=1e5)]
    edges: tuple[Energy, ...]
    resolution: ResolutionTerms
    bins: tuple[Annotated[int, Meta(ge=1, le=MAX_BINS)], ...] = ()  # into which each step of ``edges`` is cut
    nonlinearity: Points | None = None
    efficiency_error: Error = 0.0
    energy_scale: Annotated[float, Meta(ge=0, le=0.05)] = 0.0
    resolution_error: Annotated[float, Meta(ge=0, le=0.1)] = 0.0
    bin_error: Error | Points = 0.0  # of the signal
    bin_error_width: Annotated[float, Meta(gt=0, le=20)] | None = None  # the width that every `bin_error` is for
    backgrounds: Annotated[tuple[Background, ...], Meta(max_length=50)] = ()

    def __post_init__(self) -> None:
        require(increasing(self.edges), "`edges` must increase")
        require(self.edges[-1] > 1.5, "`edges` must be in MeV")
        require(len(self.bins) in (0, len(self.edges) - 1), "`bins` must have one number for each step of `edges`")
        count, names = len(self.bin_edges()) - 1, [each.name.casefold() for each in self.backgrounds]
        require(all(len(each.counts) in (0, count) for each in self.backgrounds), f"`counts` must have {count} values")
        require(len(set(names)) == len(names), "Each of `backgrounds` needs a `name` of its own")
        has_bin_errors = self.bin_error or any(each.bin_error for each in self.backgrounds)
        require(self.bin_error_width or not has_bin_errors, "A `bin_error` needs the `bin_error_width` that it is for")
        require(
            not isinstance(self.bin_error, Points) or max(self.bin_error.values) <= 0.5,
            "`bin_error` is a share, at most 0.5",
        )
        if self.nonlinearity is not None:
            deposits = np.linspace(1, 12, 200)
            ratio = self.nonlinearity(deposits)
            require(
                np.abs(ratio - 1).max() < 0.5 and increasing(tuple(deposits * ratio)),
                "`nonlinearity` is the visible energy over the deposited one, near 1, and the visible energy must rise",
            )

    def bin_edges(self) -> Array:
        steps = zip(pairwise(self.edges), self.bins or [1] * (len(self.edges) - 1), strict=True)
        return np.append(
            np.concatenate([np.linspace(*ends, count, endpoint=False) for ends, count in steps]), self.edges[-1]
        )


class Reactor(GivenPriors, frozen=True, kw_only=True):
    """Cores, detectors, and any priors. A parameter with a flat prior is one that the experiment measures."""

    cores: Annotated[tuple[Core, ...], Meta(min_length=1, max_length=100)]
    detectors: Annotated[tuple[DetectorSection, ...], Meta(min_length=1, max_length=10)]
    rate_error: Error  # that all cores and detectors share
    name: str = ""
    description: str = ""
    exposure: Exposure = 1.0
    load: Share = 1.0  # the mean power over the stated one
    density: Annotated[float, Meta(ge=0.1, le=20)] = 2.45
    flux_errors: bool = True  # those of Daya Bay's measurement of the spectrum
    fit_range: tuple[Splitting, Splitting] = (1.5e-3, 3.5e-3)

    def __post_init__(self) -> None:
        names = [each.name.casefold() for each in self.detectors]
        require(len(set(names)) == len(names), "Each of `detectors` needs a `name` of its own")
        require(
            all(len(core.baselines()) == len(names) for core in self.cores),
            f"The `baseline` of each core must have one value for each of the {len(names)} detectors",
        )
        bins = sum(len(each.bin_edges()) - 1 for each in self.detectors)
        require(bins <= MAX_BINS, f"`detectors` has more than the limit of {MAX_BINS} bins")
        self.priors()  # which checks them

    def priors(self) -> OscillationPriors:
        return self.over(borrowed_priors())

    def borrows(self) -> list[str]:
        stated = {"theta12": self.s12sq, "theta13": self.s13sq, "dm21": self.dm21}
        stated |= {name: getattr(self.NO, name) or getattr(self.IO, name) for name in ("dm32", "delta", "s23sq")}
        return [name for name in PARAMETERS if stated[name] is None]


def borrowed_priors() -> OscillationPriors:
    """With θ12, θ13 and dm21 from other experiments."""
    normal = {name: Distribution(normal=value) for name, value in BORROWED.items()}
    return GivenPriors(s12sq=normal["s12sq"], s13sq=normal["s13sq"], dm21=normal["dm21"]).over(usual_priors())
