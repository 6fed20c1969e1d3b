"""The design of an experiment that a TOML file describes."""

from functools import lru_cache, partial

import numpy as np

from mobayes.experiments.rates.design import Beam, Component, Contribution, Design, EnergyScale, Pull, Sample
from mobayes.experiments.rates.interpolation import EnergyNodes, largest_phase
from mobayes.experiments.toml.channels import BACKGROUND, ChannelSection, SpectrumShape
from mobayes.experiments.toml.description import Description
from mobayes.experiments.toml.response import energy_rule, shares, spectrum_density
from mobayes.experiments.toml.scaled_spectrum import ScaledSpectrum
from mobayes.physics.masses import Array
from mobayes.physics.oscillation import POTENTIAL

_FLAVOURS = ("e", "mu", "tau")


@lru_cache(maxsize=8)
def toml_design(experiment: Description) -> Design:
    """It holds for |dm32| up to ``experiment.largest_dm32()``."""
    widths = [experiment.energy_scale] if experiment.energy_scale else []
    widths += [each.sd for each in experiment.normalisations] + [each.sd for each in experiment.pulls]
    gamma = experiment.normalisation_names()
    pulls = tuple(
        Pull(name, sd, "gamma" if name in gamma else "normal")
        for name, sd in zip(experiment.pull_names(), widths, strict=True)
    )
    beams, components = _beams(experiment)
    samples = tuple(_sample(experiment, channel, components) for channel in experiment.channels)
    return Design(beams, samples, pulls)


def _beams(experiment: Description) -> tuple[tuple[Beam, ...], dict[ChannelSection, Component]]:
    """One beam for each baseline, or with an energy scale for each spectrum there, and every part's component."""
    groups: dict[tuple[float, SpectrumShape | None], list[ChannelSection]] = {}
    for channel in experiment.channels:
        for part in channel.parts():
            shape = _shape(experiment, part) if experiment.energy_scale else None
            groups.setdefault((part.baseline or experiment.baseline, shape), []).append(part)
    beams, components = list[Beam](), dict[ChannelSection, Component]()
    for (baseline, shape), parts in groups.items():
        phase = largest_phase(baseline, experiment.largest_dm32())
        if shape is None:
            scale = None
            energies, responses = _interpolated(experiment, parts, phase)
        else:
            rule = energy_rule(parts, None if shape.energies else shape, phase, phase_step=2.0)
            averaged = ScaledSpectrum(shape, rule, experiment.energy_scale) if shape.energies else None
            scale = EnergyScale(0, partial(spectrum_density, shape), averaged)
            energies, responses = rule.nodes, [shares(part, rule.nodes) * rule.weights for part in parts]
        for part, response in zip(parts, responses, strict=True):
            assert part.events is not None and part.final is not None  # a channel checks this
            events = experiment.exposure * part.events * np.reshape(part.efficiency, (-1, 1))
            flavours = _FLAVOURS.index(part.initial), _FLAVOURS.index(part.final)
            components[part] = Component(len(beams), *flavours, part.antineutrino, events * response)
        potential = POTENTIAL * experiment.electron_fraction
        densities = np.array([experiment.central_density()])
        beams.append(Beam(energies, np.array([baseline]), densities, potential, scale=scale))
    return tuple(beams), components


def _interpolated(experiment: Description, parts: list[ChannelSection], phase: float) -> tuple[Array, list[Array]]:
    """The Chebyshev energies, and for each part the weights [bin, energy] that give its shares of the events."""
    rules = [energy_rule([part], _shape(experiment, part), phase) for part in parts]
    nodes = EnergyNodes(min(rule.nodes.min() for rule in rules), max(rule.nodes.max() for rule in rules), phase)
    responses = []
    for part, (energies, widths) in zip(parts, rules, strict=True):
        events = shares(part, energies) * widths * spectrum_density(_shape(experiment, part), energies)
        responses.append(nodes.weights(events, energies))
    return nodes.energies, responses


def _sample(experiment: Description, channel: ChannelSection, components: dict[ChannelSection, Component]) -> Sample:
    edges = np.array(channel.bin_edges())
    count = len(edges) - 1
    by_pulls: dict[tuple[int, ...], list[Component]] = {}
    for part in channel.parts():
        by_pulls.setdefault(_pulls_on(experiment, channel, part.name), []).append(components[part])
    contributions = [
        Contribution(tuple(parts), np.zeros(count), dict.fromkeys(pulls, np.ones(count)))
        for pulls, parts in by_pulls.items()
    ]
    if channel.background:
        slopes = dict.fromkeys(_pulls_on(experiment, channel, f"{channel.name}.{BACKGROUND}"), np.ones(count))
        background = experiment.exposure * np.array(channel.background)
        contributions.append(Contribution((), background, slopes, is_signal=False))
    return Sample(channel.name, edges, np.ones(count, dtype=bool), tuple(contributions))


def _pulls_on(experiment: Description, channel: ChannelSection, part: str) -> tuple[int, ...]:
    """The places of the pulls that scale that part of the channel."""
    normalisations = zip(experiment.normalisation_names(), experiment.normalisations, strict=True)
    names = [name for name, each in normalisations if each.scales(channel.name)]
    names += [pull.name for pull in experiment.pulls if pull.moves(channel.name, part)]
    return tuple(experiment.pull_names().index(name) for name in names)


def _shape(experiment: Description, part: ChannelSection) -> SpectrumShape:
    shape = part.spectrum or experiment.spectrum
    assert shape is not None  # an experiment checks this
    return shape
