"""The oscillation probabilities that a design's components need, each computed once."""

from collections.abc import Hashable

import numpy as np

from mobayes.core.errors import InputError
from mobayes.experiments.parameters import Indices
from mobayes.experiments.rates.design import DENSITY, FIRST_PULL, Beam, Component, Contribution, Design
from mobayes.physics.masses import Array, Ordering
from mobayes.physics.oscillation import PHASE, reactor_survival, through_layers

_CACHED_NUMBERS = 8000


class _BeamProbabilities:
    """One beam's probabilities, for those of its :func:`_codes` that some component responds to."""

    def __init__(self, beam: Beam, codes: Indices) -> None:
        if beam.filter_width and len(beam.lengths) > 1:
            raise InputError("The filter of fast oscillations works for one layer of matter only.")
        self._beam = beam
        waves, self._wave = np.unique(codes // 9, return_inverse=True)
        self._columns = 9 * self._wave + codes % 9
        anti, energy = np.divmod(waves, len(beam.energies))
        self._energies = beam.energies[energy]
        self._stretches = {FIRST_PULL + pull: each[energy] for pull, each in beam.stretches.items()}
        self._resolutions = {FIRST_PULL + pull: each[energy] for pull, each in beam.resolutions.items()}
        lengths = np.where(anti, beam.lengths[::-1, None], beam.lengths[:, None])
        densities = np.where(anti, -beam.densities[::-1, None], beam.densities[:, None])
        self._potential = (beam.potential * densities * self._energies)[:, None]
        self._phase = (PHASE * lengths / self._energies)[:, None]

    def probabilities(self, mixing: Array, points: Array) -> Array:
        """[code, point]"""
        beam, density = self._beam, self._density_factor(points)
        stretch = 1 + points[:, FIRST_PULL + beam.scale.pull, None] if beam.scale else np.ones((len(points), 1))
        for column, by_energy in self._stretches.items():
            stretch = stretch + points[:, column, None] * by_energy
        potential, phase = self._potential * (density / stretch), self._phase * stretch
        if beam.is_reactor:
            return self._survival(mixing, points, potential[0], phase[0]).T
        blur = beam.filter_width * stretch / self._energies if beam.filter_width else None
        every = through_layers(mixing, potential, phase, blur)
        wanted = every.reshape(len(points), -1).T[self._columns]
        if beam.scale:
            distinct, place = np.unique(stretch.ravel(), return_inverse=True)
            wanted *= beam.scale.scaled_spectrum(self._energies, distinct)[self._wave][:, place]
        return wanted

    def _survival(self, mixing: Array, points: Array, potential: Array, phase: Array) -> Array:
        """[point, energy]. A few points at a time, so that NumPy's many temporary arrays stay in the cache."""
        survival, at_once = np.empty(phase.shape), max(_CACHED_NUMBERS // phase.shape[1], 1)
        for start in range(0, len(points), at_once):
            some = slice(start, start + at_once)
            s12sq, s13sq, _, _, _, dm21, dm31 = mixing[some].T[..., None]
            more_blur = sum(
                ((1 + points[some, column, None]) ** 2 - 1) * each for column, each in self._resolutions.items()
            )
            blur = None if self._beam.is_averaged else more_blur
            survival[some] = reactor_survival(s12sq, s13sq, dm21, dm31, potential[some], phase[some], blur)
        return survival

    def _density_factor(self, points: Array) -> Array | float:
        factor = self._beam.density_factor
        if isinstance(factor, int):
            return 1 + points[:, FIRST_PULL + factor, None]
        return points[:, DENSITY, None] if factor == "shared" else 1.0


class ProbabilityTable:
    """The probabilities of a whole design, as the rows of one table. Equal beams share their rows."""

    def __init__(self, design: Design, ordering: Ordering) -> None:
        self._sign = 1 if ordering == "NO" else -1
        keys = [_identity(beam) for beam in design.beams]
        users: dict[Hashable, dict[Component, Indices]] = {}  # with the energies that each responds to
        for contribution in design.contributions():
            for component in contribution.components:
                energies = np.flatnonzero(component.response.any(axis=0))
                if len(energies):
                    users.setdefault(keys[component.beam], {})[component] = energies
        self.size = 0
        self._paths: list[_BeamProbabilities] = []
        self._rows_of: dict[Component, tuple[Indices, Indices]] = {}  # and the energy of each
        for components in users.values():
            beam = design.beams[next(iter(components)).beam]
            codes = [_codes(beam, each, energies) for each, energies in components.items()]
            distinct = np.unique(np.concatenate(codes))
            for (component, energies), own in zip(components.items(), codes, strict=True):
                self._rows_of[component] = self.size + distinct.searchsorted(own), energies
            self._paths.append(_BeamProbabilities(beam, distinct))
            self.size += len(distinct)

    def response(self, contribution: Contribution, bins: int) -> tuple[Indices, Array]:
        """Rows of the table, and the matrix [bin, row] that turns them into a contribution's counts."""
        rows, responses = [np.array([self.size])], [contribution.constant]
        for component in contribution.components:
            if component in self._rows_of:
                own_rows, energies = self._rows_of[component]
                rows.append(own_rows)
                responses.append(component.response.T[energies])
        distinct = np.unique(np.concatenate(rows))
        matrix = np.zeros((len(distinct), bins))
        for own_rows, response in zip(rows, responses, strict=True):
            matrix[distinct.searchsorted(own_rows)] += response
        return distinct, matrix.T

    def at(self, points: Array) -> Array:
        """The table as [row, point], and then a row of ones."""
        dm32, delta, s23sq, theta12, theta13, dm21 = points.T[:DENSITY]
        angles = [np.sin(theta12) ** 2, np.sin(theta13) ** 2, s23sq, np.cos(delta), np.sin(delta)]
        mixing = np.array([*angles, dm21, self._sign * dm32 + dm21]).T.copy()
        tables = [path.probabilities(mixing, points) for path in self._paths]
        return np.concatenate([*tables, np.ones((1, len(points)))])


def _codes(beam: Beam, component: Component, energies: Indices) -> Indices:
    """A number for a component's probability at each of some energies, which says its sign, energy and flavours.

    An antineutrino is taken as a neutrino that runs backwards through the opposite potential (CPT).
    """
    if component.antineutrino:
        return 9 * energies + (9 * len(beam.energies) + 3 * component.final + component.initial)
    return 9 * energies + (3 * component.initial + component.final)


def _identity(beam: Beam) -> Hashable:
    if beam.is_reactor or beam.stretches:  # which no other experiment shares
        return beam
    arrays = (beam.energies, beam.lengths, beam.densities)
    return (*(each.tobytes() for each in arrays), beam.potential, beam.filter_width, beam.scale, beam.density_factor)
