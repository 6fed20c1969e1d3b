"""The design of an experiment that a TOML file describes.

The amplitude exp(−iHL), with H = A/E + V, is a sum of waves in 1/E, none faster than the largest splitting allows. So P
at a few Chebyshev nodes in 1/E gives it at all energies, and the integral over each bin becomes a small matrix.
"""

import math
from functools import lru_cache, partial

import numpy as np
from numpy.polynomial.chebyshev import chebpts1, chebvander

from mobayes.experiments.spectra.design import Beam, Component, Contribution, Design, EnergyScale, Pull, Sample
from mobayes.experiments.toml.channels import BACKGROUND, Channel, Spectrum
from mobayes.experiments.toml.experiment import Experiment
from mobayes.experiments.toml.response import FLAVOURS, energy_rule, largest_phase, shares, spectrum_density
from mobayes.experiments.toml.scaled_spectrum import ScaledTable
from mobayes.physics.masses import ORDERINGS, Array
from mobayes.physics.oscillation import POTENTIAL

_UNSCALED = np.zeros(1)


@lru_cache(maxsize=8)
def toml_design(experiment: Experiment) -> Design:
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
    return Design(beams, samples, pulls, {each: experiment.priors(each) for each in ORDERINGS})


def _beams(experiment: Experiment) -> tuple[tuple[Beam, ...], dict[Channel, Component]]:
    """One beam for each baseline, or with an energy scale for each spectrum there, and every part's component."""
    groups: dict[tuple[float, Spectrum | None], list[Channel]] = {}
    for channel in experiment.channels:
        for part in channel.parts():
            shape = _shape(experiment, part) if experiment.energy_scale else None
            groups.setdefault((part.baseline or experiment.baseline, shape), []).append(part)
    beams, components = list[Beam](), dict[Channel, Component]()
    for (baseline, shape), parts in groups.items():
        phase = largest_phase(baseline, experiment.largest_dm32())
        if shape is None:
            scale = None
            energies, responses = _interpolated(experiment, parts, phase)
        else:
            rule = energy_rule(parts, None if shape.energies else shape, phase, _UNSCALED, phase_step=2.0)
            averaged = ScaledTable(shape, rule, experiment.energy_scale) if shape.energies else None
            scale = EnergyScale(0, partial(spectrum_density, shape), averaged)
            energies, responses = rule.nodes, [shares(part, rule.nodes, _UNSCALED)[0] * rule.weights for part in parts]
        for part, response in zip(parts, responses, strict=True):
            assert part.events is not None and part.final is not None  # a channel checks this
            events = experiment.exposure * part.events * np.reshape(part.efficiency, (-1, 1))
            flavours = FLAVOURS.index(part.initial), FLAVOURS.index(part.final)
            components[part] = Component(len(beams), *flavours, part.antineutrino, events * response)
        potential = POTENTIAL * experiment.electron_fraction
        densities = np.array([experiment.central_density()])
        beams.append(Beam(energies, np.array([baseline]), densities, potential, scale=scale))
    return tuple(beams), components


def _interpolated(experiment: Experiment, parts: list[Channel], phase: float) -> tuple[Array, list[Array]]:
    """The Chebyshev energies, and for each part the weights [bin, energy] that give its shares of the events."""
    rules = [energy_rule([part], _shape(experiment, part), phase, _UNSCALED) for part in parts]
    low, high = min(1 / rule.nodes.max() for rule in rules), max(1 / rule.nodes.min() for rule in rules)
    middle, half = (high + low) / 2, (high - low) / 2
    radians = 2 * phase * half  # P holds cos(radians · x) for x in [−1, 1], whose series falls fast past that degree
    nodes = -chebpts1(math.ceil(radians + 6 * radians ** (1 / 3)) + 6)  # in the order of rising energy
    degree = len(nodes) - 1
    to_series = np.linalg.inv(chebvander(nodes, degree))
    responses = []
    for part, (energy, widths) in zip(parts, rules, strict=True):
        weights = shares(part, energy, _UNSCALED)[0] * widths * spectrum_density(_shape(experiment, part), energy)
        pieces = np.array_split(np.arange(energy.size), 1 + energy.size * degree // 2_000_000)
        moments = sum(weights[:, each] @ chebvander((1 / energy[each] - middle) / half, degree) for each in pieces)
        responses.append(moments @ to_series)
    return 1 / (middle + half * nodes), responses


def _sample(experiment: Experiment, channel: Channel, components: dict[Channel, Component]) -> Sample:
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


def _pulls_on(experiment: Experiment, channel: Channel, part: str) -> tuple[int, ...]:
    """The places of the pulls that scale that part of the channel."""
    normalisations = zip(experiment.normalisation_names(), experiment.normalisations, strict=True)
    names = [name for name, each in normalisations if each.scales(channel.name)]
    names += [pull.name for pull in experiment.pulls if pull.moves(channel.name, part)]
    return tuple(experiment.pull_names().index(name) for name in names)


def _shape(experiment: Experiment, part: Channel) -> Spectrum:
    shape = part.spectrum or experiment.spectrum
    assert shape is not None  # an experiment checks this
    return shape
