"""The channels of an experiment file, and the oscillating components of each."""

from typing import Annotated, Any, Literal

import msgspec
import numpy as np
from msgspec import Meta

from mobayes.experiments.toml.fields import Fraction, Name, Section, increasing, require

MAX_BINS = 1000
BACKGROUND = "background"  # how a pull names the counts that do not oscillate

Energy = Annotated[float, Meta(ge=1e-3, le=1e4)]
Amount = Annotated[float, Meta(ge=0, le=1e12)]
Events = Annotated[float, Meta(gt=0, le=1e12)]
Baseline = Annotated[float, Meta(gt=0, le=13_000)]
Resolution = Annotated[float, Meta(ge=0, le=0.5)]


class SpectrumShape(Section, frozen=True, kw_only=True):
    """The shape of the unoscillated spectrum: a normal density, or a table that is scaled to unit area."""

    mean: Energy | None = None
    width: Energy | None = None
    energies: Annotated[tuple[Annotated[float, Meta(ge=0, le=1e4)], ...], Meta(max_length=2000)] = ()
    values: tuple[Annotated[float, Meta(ge=0, le=1e100)], ...] = ()

    def __post_init__(self) -> None:
        given = {name for name in ("mean", "width", "energies", "values") if getattr(self, name)}
        require(
            given in ({"mean", "width"}, {"energies", "values"}),
            "Give either `mean` and `width`, or `energies` and `values`",
        )
        if self.energies:
            require(increasing(self.energies), "`energies` must increase")
            require(len(self.values) == len(self.energies), "`values` must be as long as `energies`")
            require(any(self.values), "`values` must not all be zero")


class Migration(Section, frozen=True, kw_only=True):
    """``matrix[i][j]`` is the share of the events between true ``edges`` j and j + 1 that is counted in bin i."""

    edges: Annotated[tuple[Energy, ...], Meta(max_length=MAX_BINS + 1)]
    matrix: Annotated[tuple[tuple[Fraction, ...], ...], Meta(min_length=1)]

    def __post_init__(self) -> None:
        require(increasing(self.edges), "`edges` must increase")
        count = len(self.edges) - 1
        require(
            all(len(row) == count for row in self.matrix),
            f"Each row of `matrix` must have one value for each of the {count} bins of true energy",
        )
        require(
            np.sum(self.matrix, axis=0).max() <= 1.02,  # 1, to the digits that people write
            "A column of `matrix` sums to more than 1. Rows are reconstructed bins, and columns true ones",
        )


class ChannelComponent(Section, frozen=True, kw_only=True):
    """One oscillating part of a channel. What it does not give, it takes from the channel."""

    events: Events
    name: Name | None = None
    final: Literal["e", "mu", "tau"] | None = None
    initial: Literal["e", "mu"] | None = None
    antineutrino: bool | None = None
    efficiency: Fraction | tuple[Fraction, ...] | None = None
    resolution: Resolution | None = None
    migration: Migration | None = None
    spectrum: SpectrumShape | None = None
    baseline: Baseline | None = None


class ChannelSection(Section, frozen=True, kw_only=True):
    name: Name
    final: Literal["e", "mu", "tau"] | None = None
    events: Events | None = None
    initial: Literal["e", "mu"] = "mu"
    antineutrino: bool = False
    edges: tuple[Energy, ...] = ()
    range: tuple[Energy, Energy] | None = None
    bins: Annotated[int, Meta(ge=1, le=MAX_BINS)] | None = None
    efficiency: Fraction | tuple[Fraction, ...] = 1.0
    background: tuple[Amount, ...] = ()
    resolution: Resolution = 0.0
    spectrum: SpectrumShape | None = None
    migration: Migration | None = None
    baseline: Baseline | None = None
    components: Annotated[tuple[ChannelComponent, ...], Meta(max_length=100)] = ()

    def __post_init__(self) -> None:
        given = {name for name in ("edges", "range", "bins") if getattr(self, name)}
        require(given in ({"edges"}, {"range", "bins"}), "Give either `edges`, or `range` and `bins`")
        require(increasing(self.range or self.edges), f"`{'range' if self.range else 'edges'}` must increase")
        count = len(self.bin_edges()) - 1
        require(len(self.background) in (0, count), f"`background` must have one value for each of the {count} bins")
        require(np.shape(self.efficiency) in ((), (count,)), f"`efficiency` must be one value, or {count} of them")
        require(bool(self.events) != bool(self.components), "Give either `events` or `components`")
        require(self.final or self.components, "The field `final` is missing")
        require(not (self.migration and self.resolution), "Give either `resolution` or `migration`")
        require(
            self.migration is None or len(self.migration.matrix) == count,
            f"`migration.matrix` must have one row for each of the {count} bins",
        )
        if self.components:
            names = [BACKGROUND, *(each.name.casefold() for each in self.components if each.name)]
            require(len(set(names)) == len(names), f"Components need different names, and none may be '{BACKGROUND}'")
            self.parts()  # which checks them

    def parts(self) -> list["ChannelSection"]:
        """Each component as a channel of its own, without background. Its name is ``channel.component``."""
        if not self.components:
            return [msgspec.structs.replace(self, background=())]
        alone: dict[str, Any] = msgspec.structs.asdict(self) | {"components": (), "background": ()}
        parts = []
        for component in self.components:
            own = {name: value for name, value in msgspec.structs.asdict(component).items() if value is not None}
            if "resolution" in own or "migration" in own:  # either replaces the channel's smearing
                own = {"resolution": 0.0, "migration": None} | own
            own["name"] = f"{self.name}.{component.name}" if component.name else self.name
            parts.append(ChannelSection(**(alone | own)))
        return parts

    def bin_edges(self) -> tuple[float, ...]:
        if self.range is None or self.bins is None:
            return self.edges
        return tuple(np.linspace(*self.range, self.bins + 1).round(12).tolist())
