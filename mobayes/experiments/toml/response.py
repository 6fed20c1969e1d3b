"""The integral over true energy that turns a channel's probabilities into its counts.

    counts in bin i = events × efficiency_i × ∫ dE spectrum(E) · P(E) · share_i(E),

where share_i is the chance that an event of true energy E is counted in bin i.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from mobayes.core.errors import InputError
from mobayes.experiments.toml.channels import ChannelSection, SpectrumShape
from mobayes.physics.masses import Array

PANEL_NODES = 6
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(PANEL_NODES)
_MAX_PHASE = 3000  # radians
_TAIL = 5.0  # standard deviations of the energy resolution


class EnergyRule(NamedTuple):
    """Σ weight · f(node) is ∫ f dE."""

    nodes: Array
    weights: Array


def energy_rule(
    channels: Sequence[ChannelSection], shape: SpectrumShape | None, phase: float, phase_step: float = 0.8
) -> EnergyRule:
    """One rule for all the channels.

    It is Gauss-Legendre on panels that end at every kink, and are short against the spectrum's width, the resolution
    and the oscillation: ``phase`` / E changes by at most ``phase_step`` radians in each. Without a ``shape`` they
    ignore the spectrum.
    """
    own = [_channel_cuts(channel, phase) for channel in channels]
    low, high = min(each.min() for each in own), max(each.max() for each in own)
    smooth = [phase / np.arange(phase / high, phase / low, phase_step), np.geomspace(low, high, 6), _shape_cuts(shape)]
    panels = np.unique(np.clip(np.concatenate([*smooth, *own]), low, high))
    for channel in channels:
        if len(panels) * len(channel.bin_edges()) > 2e7:
            raise InputError(f"Channel '{channel.name}' has too many bins for its `resolution`.")
    half = np.diff(panels)[:, None] / 2
    return EnergyRule((panels[:-1, None] + half * (_NODES + 1)).ravel(), (half * _WEIGHTS).ravel())


def shares(channel: ChannelSection, energy: Array) -> Array:
    """The module's share, as [bin, energy]."""
    edges = _edges(channel)[:, None]
    below = ndtr((edges / energy - 1) / channel.resolution) if channel.resolution else (energy < edges).astype(float)
    inside = np.diff(below, axis=0)
    return np.array(channel.migration.matrix) @ inside if channel.migration else inside


def spectrum_density(shape: SpectrumShape, energy: Array) -> Array:
    """The share of the unoscillated events in each GeV."""
    if shape.mean is None or shape.width is None:
        return np.interp(energy, shape.energies, shape.values, 0, 0) / np.trapezoid(shape.values, shape.energies)
    return np.exp(-0.5 * ((energy - shape.mean) / shape.width) ** 2) / (shape.width * math.sqrt(math.tau))


def _edges(channel: ChannelSection) -> Array:
    """In true energy."""
    return np.array(channel.migration.edges if channel.migration else channel.bin_edges())


def _channel_cuts(channel: ChannelSection, phase: float) -> Array:
    edges, blur = _edges(channel), channel.resolution
    low, high = edges.min() / (1 + _TAIL * blur), edges.max() / max(1 - _TAIL * blur, 0.05)
    if phase / low > _MAX_PHASE:
        raise InputError(f"The oscillation is too fast to resolve in channel '{channel.name}'. Raise its lowest edge.")
    steps = math.log(high / low) / (1.5 * blur) if blur else math.inf
    if blur > 0.02 or steps < 5 * edges.size:  # even panels, unless five around each edge are fewer
        return np.geomspace(low, high, math.ceil(steps) + 1)
    around = np.multiply.outer(edges, 1 + blur * np.array([-_TAIL, -2, 0, 2, _TAIL])).ravel()
    return np.clip(np.append(around, [low, high]), low, high)


def _shape_cuts(shape: SpectrumShape | None) -> Array:
    if shape is None:
        return np.empty(0)
    if shape.mean is None or shape.width is None:
        return np.array(shape.energies)
    return shape.mean + shape.width * np.arange(-9.0, 10)
