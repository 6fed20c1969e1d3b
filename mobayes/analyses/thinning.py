"""A fine scan or map whose points share no work, solved at some of them and interpolated in between.

An edge of a prior changes the nodes at every point, and a double-beta search's own number changes its tables. ln B is
smooth over most of such an axis, though.
"""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mobayes.analyses.axes import Axis, FieldAxis, PriorAxis
from mobayes.analyses.sweep import Sweep, Sweeper
from mobayes.analyses.varied_analysis import Point
from mobayes.physics.masses import Array
from mobayes.results.bayes_factor import BayesFactor
from mobayes.study.analysis import Analysis
from mobayes.study.sources.double_beta import DoubleBetaSource

_FIRST_SOLVED = 7
_NEAREST = 6  # solved points, through which a polynomial predicts another
_FEWEST_POINTS, _FEWEST_VALUES = 50, 15  # in all, and along an axis; with fewer, each is solved
_OF_ERROR = 0.02  # the share by which the prediction of an error may miss
# With twice the points, a quintic misses a smooth curve by 64 times less. A prior's edge can give kinks, though.
_GAIN_OVER_EDGE, _GAIN_OVER_SEARCH = 1.0, 16.0


class _Values(NamedTuple):
    """Each has the places along an axis first, and the priors last."""

    ln_b: Array
    ln_b_error: Array
    input_error: Array
    fits_badly: NDArray[np.bool_]

    def turned(self) -> "_Values":
        return _Values._make(each.swapaxes(0, 1) for each in self)


def thinned_sweep(sweeper: Sweeper, points: Sequence[Point], shape: list[int]) -> Sweep | None:
    """Of ``points`` that fill a grid of that ``shape``, evenly in each value or its logarithm; None if no quicker."""
    if sweeper.study.engine.stochastic or len(points) < _FEWEST_POINTS:
        return None
    by_axis = zip(sweeper.varied.axes, shape, strict=True)
    gains = [_gain(axis, sweeper.varied.analysis) if count >= _FEWEST_VALUES else 0.0 for axis, count in by_axis]
    return _ThinnedSweep(sweeper, points, shape, gains) if any(gains) else None


def _gain(axis: Axis, analysis: Analysis) -> float:
    """How much less an interpolation misses with twice the points; 0 for an axis whose points share their work."""
    if isinstance(axis, PriorAxis) and not axis.owner:
        return _GAIN_OVER_EDGE
    if isinstance(axis, FieldAxis) and isinstance(analysis.sources.get(axis.name), DoubleBetaSource):
        return _GAIN_OVER_SEARCH
    return 0.0


class _ThinnedSweep(Sweep):
    """A full result is always solved for."""

    def __init__(self, sweeper: Sweeper, points: Sequence[Point], shape: list[int], gains: list[float]) -> None:
        super().__init__(sweeper, points)
        self._solved: dict[int, tuple[Sweep, int]] = {}  # by row: a sweep, and the row in that
        self._asked = 0
        (down, across, *_), (gain_down, gain_across, *_) = [*shape, 1], [*gains, 0.0]
        allowed = sweeper.quadrature.tolerance / 2

        def cells(rows: list[int], columns: list[int]) -> _Values:
            found = self._solve([row * across + column for column in columns for row in rows])
            return _Values._make(each.reshape(len(columns), len(rows), -1) for each in found)

        def lines(rows: list[int]) -> _Values:
            return _thinned(across, partial(cells, rows), gain_across, allowed).turned()

        found = _thinned(down, lines, gain_down, allowed)
        by_point = _Values._make(each.reshape(len(points), -1) for each in found)
        self.ln_b, self.ln_b_error, self.input_error, self.fits_badly = by_point

    def result(self, row: int, column: int) -> BayesFactor:
        if row not in self._solved:  # whoever asks for several will ask for all, which are quicker together
            self._asked += 1
            left = [each for each in range(row, len(self.points)) if each not in self._solved]
            self._solve(left[: self._asked**2])
        sweep, place = self._solved[row]
        if (place, column) in sweep.refusals:
            raise sweep.refusals[place, column]
        return sweep.result(place, column)

    def _solve(self, rows: list[int]) -> _Values:
        sweep = self.sweeper.by_quadrature([self.points[row] for row in rows], with_kl=len(self.varied.axes) == 1)
        self._solved |= {row: (sweep, place) for place, row in enumerate(rows)}
        self.refusals |= {(rows[place], column): error for (place, column), error in sweep.refusals.items()}
        return _Values(sweep.ln_b, sweep.ln_b_error, sweep.input_error, sweep.fits_badly)


def _thinned(count: int, solve: Callable[[list[int]], _Values], gain: float, allowed: float) -> _Values:
    """The values at ``count`` places, from those that ``solve`` gives at some.

    The middle of each stretch is predicted from the nearest solved places, and then solved. If the prediction missed by
    less than ``gain`` times what is ``allowed``, the stretch is filled in, and the miss over that gain joins its error.
    Otherwise each half is tried. That is so beside any refusal or change of fit.
    """
    if not gain:
        return solve(list(range(count)))
    solved = np.linspace(0, count - 1, _FIRST_SOLVED).round().astype(int).tolist()
    first = solve(solved)
    values = _Values._make(np.zeros((count, *each.shape[1:]), each.dtype) for each in first)
    _store(values, solved, first)
    stretches, smooth = list(pairwise(solved)), []
    while stretches := [(start, stop) for start, stop in stretches if stop - start > 1]:
        middles = [(start + stop) // 2 for start, stop in stretches]
        _store(values, middles, solve(middles))
        halves = []
        for (start, stop), middle in zip(stretches, middles, strict=True):
            miss = np.abs(_polynomial(values.ln_b, solved, [middle])[0] - values.ln_b[middle]) / gain
            error, predicted = values.ln_b_error[middle], _polynomial(values.ln_b_error, solved, [middle])[0]
            is_smooth = (miss <= allowed) & (np.abs(predicted - error) <= 4 * allowed + _OF_ERROR * error)
            if is_smooth.all() and (values.fits_badly[[start, stop]] == values.fits_badly[middle]).all():
                smooth += [(start, middle, miss), (middle, stop, miss)]
            else:
                halves += [(start, middle), (middle, stop)]
        solved, stretches = solved + middles, halves

    usable = [place for place in solved if not np.isnan(values.ln_b[place]).any()]
    for start, stop, miss in smooth:
        if places := list(range(start + 1, stop)):
            values.ln_b[places] = _polynomial(values.ln_b, usable, places)
            for errors in (values.ln_b_error, values.input_error):
                ends = errors[[start, stop]]
                errors[places] = np.clip(_polynomial(errors, usable, places), ends.min(axis=0), ends.max(axis=0))
            values.ln_b_error[places] += miss
            values.fits_badly[places] = values.fits_badly[start]
    return values


def _store(values: _Values, places: list[int], found: _Values) -> None:
    for whole, part in zip(values, found, strict=True):
        whole[places] = part


def _polynomial(values: Array, known: list[int], wanted: list[int]) -> Array:
    """The values at some neighbouring places, from the polynomial through the nearest that are known."""
    centre = (wanted[0] + wanted[-1]) / 2
    near = sorted(known, key=lambda place: abs(place - centre))[:_NEAREST]
    at_near, at_wanted = (np.vander((np.array(places) - centre) / np.ptp(near), len(near)) for places in (near, wanted))
    return np.tensordot(at_wanted @ np.linalg.inv(at_near), values[near], 1)
