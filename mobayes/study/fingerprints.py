"""Hashes of what a user's own code returns, which stand in for its settings in a job."""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import suppress

import numpy as np

from mobayes.core.errors import ComputationError
from mobayes.likelihoods.term import Term
from mobayes.physics.masses import ORDERINGS, Array, Masses, Ordering, Points
from mobayes.priors import Prior

Function = Callable[[Ordering, Array, Array, Array], Array]  # of ln m_lightest, dm21 and |dm31|

_CENTRE = (np.log(0.01), 7.5e-5, 2.5e-3)
_LINES = ((np.log(1e-6), np.log(10), 8192), (6e-5, 9e-5, 1024), (2.2e-3, 2.8e-3, 1024))  # from, to, and points
_SCATTERED = 2048
_MOST_STEPS = 16  # that are followed on each line
_HALVINGS = 16


def term_fingerprint(term: Term) -> str:
    def log_likelihood(ordering: Ordering, ln_lightest: Array, dm21: Array, abs_dm31: Array) -> Array:
        values = term.log_likelihood(Masses.from_lightest(ordering, np.exp(ln_lightest), dm21, abs_dm31))
        return np.broadcast_to(values, dm21.shape)

    return _fingerprint(log_likelihood)


def prior_fingerprint(prior: Prior) -> str:
    def log_density(ordering: Ordering, ln_lightest: Array, dm21: Array, abs_dm31: Array) -> Array:
        low, high = prior.lightest_limits(ordering, dm21, abs_dm31)
        density = prior.log_density(Points(ordering, ln_lightest, dm21, abs_dm31))
        return np.where((low <= ln_lightest) & (ln_lightest <= high), density, -np.inf)

    return _fingerprint(log_density)


def _fingerprint(function: Function) -> str:
    """In single precision, so that the last digits of another machine's arithmetic do not count as a change."""
    digest = hashlib.sha256()
    for ordering in ORDERINGS:
        with suppress(ComputationError), np.errstate(all="ignore"):  # an engine will report it
            for values in _probes(function, ordering):
                digest.update((values.astype("<f4") + np.float32(0)).tobytes())  # adding 0 turns −0 into 0
    return digest.hexdigest()


def _probes(function: Function, ordering: Ordering) -> Iterator[Array]:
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
