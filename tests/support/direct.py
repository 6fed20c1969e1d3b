"""Spectra by direct integration over energy: no tables, basis functions or closed forms."""

import numpy as np
from scipy.special import ndtr, xlogy

from brute_force import rule
from mobayes import lbl

FLAVOURS = ["e", "mu", "tau"]


def spectra(experiment, dm32, delta, s23sq, scale=0.0, dm21=7.53e-5, panels=40):
    """[..., bin] for parameters that broadcast. ``scale`` is one number."""
    dm32, delta, s23sq, dm21 = (np.asarray(each)[..., None] for each in (dm32, delta, s23sq, dm21))
    blocks = []
    for channel in experiment.channels:
        shape, edges = channel.spectrum or experiment.spectrum, np.array(channel.bin_edges()) / (1 + scale)
        smooth = np.geomspace(edges[0] / 2, edges[-1] * 2.5, panels) if channel.resolution else edges
        energy, weight = rule(np.union1d(smooth, np.clip(shape.energies, smooth[0], smooth[-1])), 8)
        if shape.energies:
            weight *= np.interp(energy, shape.energies, shape.values, 0, 0) / np.trapezoid(shape.values, shape.energies)
        else:
            weight *= np.exp(-0.5 * ((energy - shape.mean) / shape.width) ** 2) / (shape.width * np.sqrt(2 * np.pi))
        response = np.diff(ndtr((edges[:, None] - energy) / (max(channel.resolution, 1e-12) * energy)), axis=0)
        p = lbl.probabilities(
            *(experiment.s12sq, experiment.s13sq, s23sq, delta, dm21, dm32 + dm21, experiment.baseline, energy),
            *(experiment.density, experiment.electron_fraction, channel.antineutrino),
        )[..., FLAVOURS.index(channel.initial), FLAVOURS.index(channel.final)]
        signal = channel.events * np.array(channel.efficiency) * ((p * weight) @ response.T)
        blocks.append(experiment.exposure * (signal + np.array(channel.background or 0)))
    return np.concatenate(blocks, axis=-1)


def deviance(counts, means):
    """[toy, model]"""
    return 2 * (means.sum(1) - counts @ np.log(means).T + (xlogy(counts, counts) - counts).sum(1)[:, None])
