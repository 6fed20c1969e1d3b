"""A GLoBES experiment as plain numbers: everything but the oscillation probabilities."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import numpy as np

from mobayes.core.files import PathLike
from mobayes.formats.aedl import baseline, grids, rules, script, smearing, tables
from mobayes.formats.aedl.rules import AedlRule, Systematic
from mobayes.formats.aedl.source import Files
from mobayes.formats.aedl.values import Block, Flavour, Label, Sign
from mobayes.physics.masses import Array

MAX_ELEMENTS = 30_000_000  # bins × true energies × (matrices + terms of rules); DUNE has 400,000

_SETTINGS = (
    *("$version", "$citation", "$target_mass", "$filter_state", "$filter_value"),
    *("$emin", "$emax", "$bins", "$binsize"),
    *("$sampling_min", "$sampling_max", "$sampling_points", "$sampling_stepsize"),
    *("$profiletype", "$baseline", "$densitysteps", "$lengthtab", "$densitytab"),
)
_CHANNEL_LISTS = tuple(
    f"@{when}_smearing_{what}" for when in ("pre", "post") for what in ("efficiencies", "background")
)

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class AedlChannel:
    """Its counts are response · P + background, where P is the probability at each true energy."""

    flux: str
    antineutrino: bool
    initial: int  # 0, 1 or 2 for e, μ or τ
    final: int
    oscillates: bool  # if not, P is 1 between equal flavours and 0 otherwise
    events: Array  # [true energy], if P were 1
    smearing: Array  # [bin, true energy]
    efficiencies: Array  # [bin]
    background: Array  # [bin]

    @property
    def response(self) -> Array:
        return self.efficiencies[:, None] * self.smearing * self.events


@dataclass(frozen=True, eq=False)
class GlobesFile:
    path: Path
    hashes: dict[str, str]  # the SHA-256 of every file read, by its path from the folder of ``path``
    settings: Block
    edges: Array  # of the bins, in GeV
    energies: Array  # the true ones, in GeV
    lengths: Array  # of the layers, in km
    densities: Array  # g/cm³
    filter_width: float  # GeV
    channels: dict[str, AedlChannel]
    rules: dict[str, AedlRule]
    systematics: dict[str, Systematic]


def read_globes(path: PathLike, variables: Mapping[str, float] | None = None) -> GlobesFile:
    """Read a .glb file and all that it names. ``variables`` are those that it expects from the calling program."""
    files = Files(Path(path))
    settings, blocks = script.run(files, variables or {})
    settings.allow_only(_SETTINGS)
    if not blocks["rule"]:
        raise settings.place.error("the experiment has no rule.")
    edges, sampling = grids.bin_edges(settings), grids.sampling_edges(settings)
    energies = grids.centres(sampling)
    lengths, densities = baseline.layers(settings)
    all_rules = {
        name: rules.rule(block, blocks["channel"], grids.centres(edges), settings.number("$emax"))
        for name, block in blocks["rule"].items()
    }
    terms = sum(len(rule.signal) + len(rule.background) for rule in all_rules.values())
    if len(edges) * len(sampling) * (terms + sum(map(len, blocks.values()))) > MAX_ELEMENTS:
        raise settings.place.error(
            f"bins × sampling points × (blocks + terms of rules) exceeds the limit of {MAX_ELEMENTS:,}."
        )
    with np.errstate(all="ignore"):  # each channel refuses what has overflowed
        exposure = settings.positive("$target_mass") * np.diff(sampling) / lengths.sum() ** 2
        fluxes = {
            name: tables.flux(block, files, energies) * exposure[:, None] for name, block in blocks["flux"].items()
        }
        crosses = {name: tables.cross_section(block, files, energies) for name, block in blocks["cross"].items()}
        matrices = {
            name: smearing.matrix(block, settings, edges, energies)
            for name, block in blocks["energy"].items()
            if block.entries
        }
        channels = {name: _channel(block, fluxes, crosses, matrices) for name, block in blocks["channel"].items()}
    return GlobesFile(
        path=files.top,
        hashes=files.hashes,
        settings=settings,
        edges=edges,
        energies=energies,
        lengths=lengths,
        densities=densities,
        filter_width=_filter_width(settings, len(lengths)),
        channels=channels,
        rules=all_rules,
        systematics={name: rules.systematic(block) for name, block in blocks["sys"].items()},
    )


def _filter_width(settings: Block, layers: int) -> float:
    if not settings.whole("$filter_state", 0, 1, 1):
        return 0.0
    width = settings.positive("$filter_value", 0.0, or_zero=True)
    if width and layers > 1:
        raise settings.error("$filter_value", "applies only to a path of one layer.")
    return width


def _channel(
    block: Block, fluxes: dict[str, Array], crosses: dict[str, Array], matrices: dict[str, Array]
) -> AedlChannel:
    block.allow_only(("@channel", *_CHANNEL_LISTS))
    form = "#flux : + or - : initial flavour : final flavour : #cross : #energy"
    items = block.items("@channel", object, form)
    if tuple(map(type, items)) != (Label, Sign, Flavour, Flavour, Label, Label):
        raise block.error("@channel", f"must be {form}.")
    flux, sign, initial, final, cross, energy = items

    def named(found: dict[str, T], label: Label, kind: str) -> T:
        if label.name not in found:
            raise block.error("@channel", f"names #{label.name}, but there is no such {kind} block, or it is empty.")
        return found[label.name]

    def listed(key: str, default: float, size: int, one_for: str) -> Array:
        values = block.numbers(key, size, one_for) if key in block else np.full(size, default)
        if np.any(values < 0):
            raise block.error(key, "has a negative value, for which GLoBES would ignore the whole list. Correct it.")
        return values

    matrix = named(matrices, energy, "energy")
    bins, samples = matrix.shape
    first = 3 if sign.antineutrino else 0
    events = (
        named(fluxes, flux, "flux")[:, first + initial.number] * named(crosses, cross, "cross")[:, first + final.number]
    )
    events = events * listed("@pre_smearing_efficiencies", 1.0, samples, "sampling point")
    efficiencies = listed("@post_smearing_efficiencies", 1.0, bins, "bin")
    background = efficiencies * (matrix @ listed("@pre_smearing_background", 0.0, samples, "sampling point"))
    background += listed("@post_smearing_background", 0.0, bins, "bin")
    if not np.isfinite(efficiencies * (matrix @ events) + background).all():
        raise block.place.error(f"the counts of {block.title} are too large to be finite numbers.")
    return AedlChannel(
        flux=flux.name,
        antineutrino=sign.antineutrino,
        initial=initial.number,
        final=final.number,
        oscillates=initial.oscillates and final.oscillates,
        events=events,
        smearing=matrix,
        efficiencies=efficiencies,
        background=background,
    )
