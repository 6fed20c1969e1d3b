"""The global minimum of χ² for each toy: a scan for starts, and a descent from each."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from mobayes.experiments.derivatives import Quadratic
from mobayes.experiments.parameters import BEAM_ANGLES, S23SQ, Indices
from mobayes.experiments.rates.design import FIRST_PULL
from mobayes.globalfit.kinks import BESIDE_KINK, KINK_GAIN, KinkedBox
from mobayes.globalfit.minimiser import Best, Box, lowest_of_each, minimise
from mobayes.globalfit.objective import Objective
from mobayes.globalfit.shift_scan import other_dips, scan_nodes
from mobayes.globalfit.starts import StartGrid, Starts
from mobayes.physics.angle_basis import MAXIMAL_MIXING
from mobayes.physics.masses import Array

_TOLERANCE = 2e-6  # in χ²
_WORTH_A_TRY = 2e-4  # the least fall of χ² that is sought at other values of the energy shifts
_SCANNED_AT_ONCE = 500_000  # toys times nodes


class _Ends(NamedTuple):
    """Where descents stopped."""

    toy: Indices
    points: Array
    chi2: Array

    def some(self, places: Indices) -> "_Ends":
        return _Ends(self.toy[places], self.points[places], self.chi2[places])

    def best(self) -> "_Ends":
        """The lowest of each toy, in the order of the toys."""
        return self.some(lowest_of_each(self.toy, self.chi2))


def best_fits(objective: Objective, toys: int, fixed: Mapping[int, float]) -> Best:
    """The lowest χ² of each toy, and its point. ``fixed`` gives the values of some columns, which pay their penalty."""
    search = _GlobalSearch(objective, fixed)
    best = Best(np.empty(toys), np.empty((toys, len(objective.names))))
    at_once = min(max(_SCANNED_AT_ONCE // search.grid.size, 1), 256)
    for first in range(0, toys, at_once):
        block = np.arange(first, min(first + at_once, toys))
        found = search.run(block).best()
        best.value[block], best.points[block] = found.chi2, found.points
    return best


class _GlobalSearch:
    def __init__(self, objective: Objective, fixed: Mapping[int, float]) -> None:
        self._objective = objective
        self._low, self._high = objective.low.copy(), objective.high.copy()
        for column, value in fixed.items():
            self._low[column] = self._high[column] = value
        self._varied = varied = np.flatnonzero(self._high > self._low)
        self.grid = StartGrid(objective, self._low, self._high)
        self._kinks: dict[int, Array] = {}  # by the column of each energy shift that varies
        self._whole_bin: dict[int, float] = {}  # likewise: the smallest shift that moves a bin by a whole one
        self._scans: dict[int, Array] = {}  # the nodes along those that can be so large
        if objective.spectra is not None:
            rates = objective.spectra.poisson(objective.ordering).rates
            shifts = sorted(FIRST_PULL + pull for pull in objective.spectra.design.energy_shifts())
            self._kinks = {column: rates.kinks(column) for column in shifts if column in varied}
            for column, kinks in self._kinks.items():
                self._whole_bin[column] = whole_bin = kinks[kinks > 0].min(initial=np.inf)
                nodes = scan_nodes(objective.priors[column].sd, whole_bin, rates.emptying_shifts(column))
                nodes = nodes[(nodes >= self._low[column]) & (nodes <= self._high[column])]
                if len(nodes):
                    self._scans[column] = nodes
        self._box = Box(self._low[varied], self._high[varied], self.grid.scales[varied])
        if self._kinks:
            by_place = {int(np.searchsorted(varied, column)): kinks for column, kinks in self._kinks.items()}
            self._box = KinkedBox(self._box.low, self._box.high, self._box.scale, by_place)

    def run(self, toys: Indices) -> _Ends:
        """Local minima of those toys, among them the lowest of each."""
        starts = self.grid.starts(toys)
        if not self._kinks:
            return self._descend(starts, margin=0.0)
        ends = self._descend(starts, KINK_GAIN)
        again = self._restarts(starts, ends.best())
        if len(again.toy):
            ends = _Ends._make(map(np.concatenate, zip(ends, self._descend(again, KINK_GAIN), strict=True)))
        return self._with_other_shifts(ends)

    def _descend(self, starts: Starts, margin: float) -> _Ends:
        """From far off, where the Hessian is better left convex."""
        points, shifts = starts.points.copy(), list(self._kinks)
        points[:, shifts] = np.where(points[:, shifts] == 0, BESIDE_KINK, points[:, shifts])
        at_starts = self._objective.expand(points, starts.toy, self._varied, convex=True)
        groups = starts.toy - starts.toy.min()
        chi2 = self._minimise(points, starts.toy, groups, margin=margin, at_starts=at_starts)
        return _Ends(starts.toy, points, chi2)

    def _minimise(
        self,
        points: Array,
        toy: Indices,
        groups: Indices,
        margin: float = 0.0,
        known: Best | None = None,
        at_starts: Quadratic | None = None,
    ) -> Array:
        """Move ``points`` to their minima, and return χ² there."""

        def expand(descents: Indices, values: Array) -> Quadratic:
            trial = points[descents]
            trial[:, self._varied] = values
            return self._objective.expand(trial, toy[descents], self._varied)

        starts = points[:, self._varied]
        found = minimise(expand, starts, groups, self._box, _TOLERANCE, margin=margin, known=known, at_starts=at_starts)
        points[:, self._varied] = found.points
        return found.around.value

    def _restarts(self, starts: Starts, best: _Ends) -> Starts:
        """A shift of nearly a bin is far from linear, and misleads the scan: try its angles again with that shift.

        The best point's mirror in the other octant is tried too.
        """
        is_far = np.zeros(len(best.toy), dtype=bool)
        for column, whole_bin in self._whole_bin.items():
            is_far |= np.abs(best.points[:, column]) > 0.75 * whole_bin
        place = np.searchsorted(best.toy, starts.toy)
        chosen = is_far[place]
        points, mirrors = best.points[place[chosen]], best.points[is_far]
        points[:, BEAM_ANGLES] = starts.points[chosen][:, BEAM_ANGLES]
        mirrors[:, S23SQ] = 2 * MAXIMAL_MIXING - mirrors[:, S23SQ]
        toy = np.concatenate([starts.toy[chosen], best.toy[is_far]])
        return Starts(toy, np.clip(np.concatenate([points, mirrors]), self._low, self._high))

    def _with_other_shifts(self, ends: _Ends) -> _Ends:
        """χ² can have several minima along an energy shift: from each good end, try the others, a shift at a time."""
        ends = ends.some(np.lexsort((ends.chi2, ends.toy)))
        is_new = (np.diff(ends.toy, prepend=-1) > 0) | (np.diff(ends.chi2, prepend=0) > 10 * _TOLERANCE)
        lowest = ends.chi2[np.searchsorted(ends.toy, ends.toy)]
        trying = np.flatnonzero(is_new & (ends.chi2 < lowest + KINK_GAIN))
        for _ in self._kinks:
            known = ends.some(trying)
            starts = [other_dips(self._objective, *known, column, nodes) for column, nodes in self._scans.items()]
            groups, points = map(np.concatenate, zip(self._other_signs(known.points), *starts, strict=True))
            to_beat = Best(ends.chi2[trying] - _WORTH_A_TRY, ends.points[trying][:, self._varied])
            chi2 = self._minimise(points, ends.toy[trying][groups], groups, known=to_beat)
            winners = lowest_of_each(groups, chi2)
            is_better = chi2[winners] < to_beat.value
            trying, winners = trying[is_better], winners[is_better]
            ends.points[trying], ends.chi2[trying] = points[winners], chi2[winners]
            if not len(trying):
                break
        return ends

    def _other_signs(self, points: Array) -> tuple[Indices, Array]:
        """Copies that each have one shift just across zero, after the place of each one's original."""
        shifts = list(self._kinks)
        flipped = np.repeat(points[:, None], len(shifts), axis=1)  # [point, shift, parameter]
        flipped[:, np.arange(len(shifts)), shifts] = -np.sign(points[:, shifts]) * BESIDE_KINK
        return np.repeat(np.arange(len(points)), len(shifts)), flipped.reshape(-1, points.shape[1])
