"""Hashes of what a user's own code returns, which stand in for its settings in a job."""

import hashlib
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from mobayes.likelihoods.term import Term
from mobayes.physics.masses import ORDERINGS, Array, Masses, Ordering, Points
from mobayes.priors import Prior

Function = Callable[[Ordering, Array, Array, Array], Array]  # of ln m_lightest, dm21 and |dm31|

_CENTRE = (np.log(0.01), 7.5e-5, 2.5e-3)
_LINES = ((np.log(1e-6), np.log(10), 8192), (6e-5, 9e-5, 1024), (2.2e-3, 2.8e-3, 1024))  # from, to, and points
_SCATTERED = 2048
_MOST_STEPS = 16  # that are followed on each line
_HALVINGS = 16
_BETWEEN_LANDMARKS = 64  # points
_FEWEST = 8  # points that are given up together where a function fails


def term_fingerprint(term: Term) -> str:
    def log_likelihood(ordering: Ordering, ln_lightest: Array, dm21: Array, abs_dm31: Array) -> Array:
        values = term.log_likelihood(Masses.from_lightest(ordering, np.exp(ln_lightest), dm21, abs_dm31))
        return np.broadcast_to(values, dm21.shape)

    return _fingerprint(log_likelihood, term.sum_landmarks())


def prior_fingerprint(prior: Prior) -> str:
    def log_density(ordering: Ordering, ln_lightest: Array, dm21: Array, abs_dm31: Array) -> Array:
        low, high = prior.lightest_limits(ordering, dm21, abs_dm31)
        density = prior.log_density(Points(ordering, ln_lightest, dm21, abs_dm31))
        return np.where((low <= ln_lightest) & (ln_lightest <= high), density, -np.inf)

    return _fingerprint(log_density)


def _fingerprint(function: Function, sum_landmarks: Sequence[float] = ()) -> str:
    """In single precision, so that the last digits of another machine's arithmetic do not count as a change."""
    digest = hashlib.sha256(repr([float(each) for each in sum_landmarks]).encode())

    def where_possible(ordering: Ordering, *coordinates: Array) -> Array:
        """A function may fail far from its posterior, and must still be told from others by its values elsewhere."""
        count = len(coordinates[0])
        try:
            return np.nan_to_num(function(ordering, *coordinates), nan=-1e30, posinf=1e30, neginf=-np.inf)
        except Exception as error:  # an engine will report it, if it matters
            if count <= _FEWEST:
                digest.update(type(error.__cause__ or error).__name__.encode())
                return np.full(count, -1e30)
        halves = slice(count // 2), slice(count // 2, None)
        return np.concatenate([where_possible(ordering, *(each[half] for each in coordinates)) for half in halves])

    for ordering in ORDERINGS:
        with np.errstate(all="ignore"):
            for values in _probes(where_possible, ordering, sum_landmarks):
                digest.update((values.astype("<f4") + np.float32(0)).tobytes())  # adding 0 turns −0 into 0
    return digest.hexdigest()


def _probes(function: Function, ordering: Ordering, sum_landmarks: Sequence[float]) -> Iterator[Array]:
    """Values along each coordinate, where each step in them lies, and values that fill the space between."""
    for axis, (low, high, count) in enumerate(_LINES):

        def along(positions: Array, axis: int = axis) -> Array:
            coordinates = [np.full(len(positions), value) for value in _CENTRE]
            coordinates[axis] = positions
            return function(ordering, *coordinates)

        positions = np.linspace(low, high, count)
        values = along(positions)
        yield values
        yield _places_of_steps(along, positions, values)
        if axis == 0 and len(sum_landmarks) > 1:  # they bracket features that are too narrow for the line
            sums = Masses.from_lightest(ordering, np.exp(positions), *_CENTRE[1:]).total
            marks = np.interp(sorted(sum_landmarks), sums, positions)
            yield along(np.linspace(marks[:-1], marks[1:], _BETWEEN_LANDMARKS).ravel())
    shares = np.outer(np.sqrt([2, 3, 5]), np.arange(_SCATTERED)) % 1
    yield function(ordering, *(low + (high - low) * each for (low, high, _), each in zip(_LINES, shares, strict=True)))


def _places_of_steps(along: Callable[[Array], Array], positions: Array, values: Array) -> Array:
    """How far into its cell each step lies, by bisection. The values at the nodes do not show a cut's last digits."""
    values = np.maximum(values, -1e100)
    jumps = np.abs(np.diff(values))
    cells = 1 + np.flatnonzero(jumps[1:-1] > 1e-6 + 3 * np.maximum(jumps[:-2], jumps[2:]))[:_MOST_STEPS]
    shares = np.zeros(len(cells))
    if not len(cells):
        return shares
    for halving in range(1, _HALVINGS + 1):
        middle = shares + 0.5**halving
        found = np.maximum(along(positions[cells] + middle * (positions[1] - positions[0])), -1e100)
        before_step = np.abs(found - values[cells]) <= np.abs(found - values[cells + 1])
        shares = np.where(before_step, middle, shares)
    return shares
