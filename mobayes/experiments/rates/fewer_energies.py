"""The same design with fewer true energies.

GLoBES files sample the energy evenly, but at high energies a probability changes slowly. Above some energy it is
therefore computed at a few Chebyshev nodes, and the responses take up the interpolation.
"""

from dataclasses import replace

import numpy as np

from mobayes.experiments.rates.design import Beam, Component, Design
from mobayes.experiments.rates.interpolation import EnergyNodes, largest_phase
from mobayes.physics.masses import Array

_WORTHWHILE = 0.6  # the share of the energies that may be left


def with_fewer_energies(design: Design, largest_dm32: float) -> Design:
    """Its counts are the design's to 1e-8, up to that |dm32|. It is the design itself if little is gained."""
    beams, matrices = list(design.beams), {}
    for place, beam in enumerate(design.beams):
        if (found := _fewer(beam, largest_dm32)) is not None:
            energies, matrices[place] = found
            beams[place] = replace(beam, energies=energies)
    if not matrices:
        return design

    def moved(component: Component) -> Component:
        if component.beam not in matrices:
            return component
        return replace(component, response=component.response @ matrices[component.beam])

    samples = []
    for sample in design.samples:
        contributions = [replace(each, components=tuple(map(moved, each.components))) for each in sample.contributions]
        samples.append(replace(sample, contributions=tuple(contributions)))
    return replace(design, beams=tuple(beams), samples=tuple(samples))


def _fewer(beam: Beam, largest_dm32: float) -> tuple[Array, Array] | None:
    """The energies, and the matrix [old, new] that gives the probabilities at the old ones."""
    old = beam.energies
    if beam.is_reactor or beam.scale or beam.stretches or beam.filter_width or (np.diff(old) <= 0).any():
        return None
    phase = largest_phase(float(beam.lengths.sum()), largest_dm32)
    counts = [kept + EnergyNodes.needed(lowest, old[-1], phase) for kept, lowest in enumerate(old[:-1].tolist())]
    if min(counts, default=len(old)) > _WORTHWHILE * len(old):
        return None
    kept = int(np.argmin(counts))
    nodes, matrix = EnergyNodes(old[kept], old[-1], phase), np.eye(len(old), counts[kept])
    matrix[kept:, kept:] = nodes.from_moments(nodes.polynomials(old[kept:]))
    return np.concatenate([old[:kept], nodes.energies]), matrix
