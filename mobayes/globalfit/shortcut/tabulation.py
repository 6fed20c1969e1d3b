"""The counts of a plain design at every combination of some splittings and energy scales.

    counts[dm32, scale, angles, bin] = Σ over energies of P[angles, dm32, energy] · weights[scale, bin, energy].

The probabilities are shared by all the scales, and need no compiled code.
"""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from mobayes.experiments.parameter_priors import ParameterPrior
from mobayes.experiments.parameters import ByParameter
from mobayes.experiments.rates.design import Component, Design
from mobayes.experiments.rates.interpolation import EnergyNodes, largest_phase
from mobayes.physics.angle_basis import PROBE_ANGLES, probes_to_basis
from mobayes.physics.masses import Array, Ordering
from mobayes.physics.oscillation import PHASE, one_transition

_POINTS_AT_ONCE = 2000  # splittings times energies, whose arrays then stay in the processor's cache


class _Response(NamedTuple):
    """Of one sample."""

    component: Component
    energies: Array
    weights: Array  # [scale, bin, energy]


class Tabulation:
    """For a design whose samples have one component each, and whose beams cross one layer.

    Args:
        design, ordering: Whose counts these are.
        priors: Which fix θ12 and θ13. If δCP and s23² are fixed too, the counts have one function of those angles, and
            otherwise the seven of ``angle_basis``.
        scales: The values of the energy scale.
        largest_dm32: That will be asked for.
    """

    def __init__(
        self,
        design: Design,
        priors: ByParameter[ParameterPrior],
        ordering: Ordering,
        scales: Array,
        largest_dm32: float,
    ) -> None:
        self._design, self._priors, self._ordering = design, priors, ordering
        self._stretches, self._largest_dm32 = 1 + scales, largest_dm32
        self._components = [sample.contributions[0].components[0] for sample in design.samples]
        self._has_angles = priors.delta.free or priors.s23sq.free
        self._angles = PROBE_ANGLES if self._has_angles else np.array([[priors.delta.true, priors.s23sq.true]])

    def probabilities_per_splitting(self) -> int:
        """How many :meth:`counts` computes for each |dm32|."""
        nodes = [self._nodes(each) or self._design.beams[each.beam] for each in self._components]
        return len(self._angles) * sum(len(each.energies) for each in nodes)

    def counts(self, abs_dm32: Array, dm21: float) -> Array:
        """As [|dm32|, energy scale, function of the angles, bin]."""
        dm31 = (abs_dm32 if self._ordering == "NO" else -abs_dm32) + dm21
        by_sample = []
        for sample, response in zip(self._design.samples, self._responses, strict=True):
            pieces = np.array_split(dm31, min(1 + dm31.size * response.energies.size // _POINTS_AT_ONCE, dm31.size))
            signal = [
                np.tensordot(self._probability(response, dm21, each), response.weights, (2, 2)) for each in pieces
            ]
            background = sum(each.constant for each in sample.contributions)
            by_sample.append(np.concatenate(signal, axis=1).transpose(1, 2, 0, 3) + background)
        counts = np.concatenate(by_sample, axis=-1)
        return probes_to_basis() @ counts if self._has_angles else counts

    def _probability(self, response: _Response, dm21: float, dm31: Array) -> Array:
        """As [angles, dm31, energy]."""
        component, energies = response.component, response.energies
        beam, sign = self._design.beams[component.beam], -1 if component.antineutrino else 1
        s12sq, s13sq = math.sin(self._priors.theta12.true) ** 2, math.sin(self._priors.theta13.true) ** 2
        delta, s23sq = self._angles.T[:, :, None, None]
        mixing = (s12sq, s13sq, s23sq, np.cos(delta), sign * np.sin(delta), dm21, dm31[:, None])
        potential, phase = sign * beam.potential * beam.densities[0] * energies, PHASE * beam.lengths[0] / energies
        probability = one_transition(component.initial, component.final, mixing, potential, phase)
        return np.broadcast_to(probability, (len(self._angles), len(dm31), len(energies)))

    def _nodes(self, component: Component) -> EnergyNodes | None:
        """For a beam with an energy scale: nodes that span the component's true energies at every scale."""
        beam = self._design.beams[component.beam]
        if beam.scale is None:
            return None
        used = beam.energies[component.response.any(axis=0)] if component.response.any() else beam.energies
        phase = largest_phase(beam.lengths[0], self._largest_dm32)
        return EnergyNodes(used.min() / self._stretches.max(), used.max() / self._stretches.min(), phase)

    @cached_property
    def _responses(self) -> list[_Response]:
        responses = []
        for component in self._components:
            beam, nodes = self._design.beams[component.beam], self._nodes(component)
            if beam.scale is None or nodes is None:
                responses.append(_Response(component, beam.energies, component.response[None]))
                continue
            used = component.response.any(axis=0)
            response, energies = component.response[:, used], beam.energies[used]
            spectra = beam.scale.scaled_spectrum(energies, self._stretches).T
            pairs = zip(spectra, self._stretches, strict=True)
            weights = [nodes.weights(response * spectrum, energies / stretch) for spectrum, stretch in pairs]
            responses.append(_Response(component, nodes.energies, np.array(weights)))
        return responses
