"""The oscillation probabilities that a design's components need, each computed once."""

from collections.abc import Hashable, Sequence

import numpy as np

from mobayes.core.errors import InputError
from mobayes.experiments.parameters import Indices
from mobayes.experiments.rates.design import DENSITY, FIRST_PULL, Beam, Component, Design
from mobayes.physics.masses import Array, Ordering
from mobayes.physics.oscillation import PHASE, reactor_survival, through_layers

_CACHED_NUMBERS = 8000


class _BeamProbabilities:
    """One beam's probabilities, at the energies and between the flavours that some component responds to.

    An antineutrino is taken as a neutrino that runs backwards through the opposite potential (CPT).
    """

    def __init__(self, beam: Beam, components: Sequence[Component]) -> None:
        if beam.filter_width and len(beam.lengths) > 1:
            raise InputError("The filter of fast oscillations works for one layer of matter only.")
        self._beam = beam
        self.codes = np.unique(np.concatenate([self.codes_of(each)[each.response.any(axis=0)] for each in components]))
        waves, wave = np.unique(self.codes // 9, return_inverse=True)
        self._columns, self._wave = 9 * wave + self.codes % 9, wave
        anti, energy = np.divmod(waves, len(beam.energies))
        self._energies = beam.energies[energy]
        self._stretches = {FIRST_PULL + pull: each[energy] for pull, each in beam.stretches.items()}
        self._resolutions = {FIRST_PULL + pull: each[energy] for pull, each in beam.resolutions.items()}
        lengths = np.where(anti, beam.lengths[::-1, None], beam.lengths[:, None])
        densities = np.where(anti, -beam.densities[::-1, None], beam.densities[:, None])
        self._potential = (beam.potential * densities * self._energies)[:, None]
        self._phase = (PHASE * lengths / self._energies)[:, None]

    def codes_of(self, component: Component) -> Indices:
        """A number for each of a component's probabilities, which says its sign, its energy and its flavours."""
        size = len(self._beam.energies)
        if component.antineutrino:
            return 9 * (size + np.arange(size)) + 3 * component.final + component.initial
        return 9 * np.arange(size) + 3 * component.initial + component.final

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
        self._keys = [_identity(beam) for beam in design.beams]
        users: dict[Hashable, list[Component]] = {}
        for sample in design.samples:
            for contribution in sample.contributions:
                for component in contribution.components:
                    if component.response.any():
                        users.setdefault(self._keys[component.beam], []).append(component)
        self._paths = {key: _BeamProbabilities(design.beams[each[0].beam], each) for key, each in users.items()}
        sizes = [len(path.codes) for path in self._paths.values()]
        self._first_row = dict(zip(self._paths, np.cumsum([0, *sizes])[:-1], strict=True))
        self.size = sum(sizes)

    def response(self, components: Sequence[Component], bins: int) -> tuple[Indices, Array]:
        """Rows of the table, and the matrix [bin, row] that turns them into the sum of the components' counts."""
        rows, columns = [np.empty(0, dtype=np.intp)], []
        for component in components:
            key, used = self._keys[component.beam], component.response.any(axis=0)
            if used.any():
                path = self._paths[key]
                rows.append(self._first_row[key] + np.searchsorted(path.codes, path.codes_of(component)[used]))
                columns.append(component.response[:, used])
        distinct = np.unique(np.concatenate(rows))
        matrix = np.zeros((len(distinct), bins))
        for own_rows, own_columns in zip(rows[1:], columns, strict=True):
            matrix[np.searchsorted(distinct, own_rows)] += own_columns.T
        return distinct, matrix.T

    def at(self, points: Array) -> Array:
        """The table as [row, point], and then a row of ones."""
        dm32, delta, s23sq, theta12, theta13, dm21 = points.T[:DENSITY]
        angles = [np.sin(theta12) ** 2, np.sin(theta13) ** 2, s23sq, np.cos(delta), np.sin(delta)]
        mixing = np.array([*angles, dm21, self._sign * dm32 + dm21]).T.copy()
        tables = [path.probabilities(mixing, points) for path in self._paths.values()]
        return np.concatenate([*tables, np.ones((1, len(points)))])


def _identity(beam: Beam) -> Hashable:
    if beam.is_reactor or beam.stretches:  # which no other experiment shares
        return beam
    arrays = (beam.energies, beam.lengths, beam.densities)
    return (*(each.tobytes() for each in arrays), beam.potential, beam.filter_width, beam.scale, beam.density_factor)
