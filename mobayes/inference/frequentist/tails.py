"""The distribution of T = χ²(IO) − χ²(NO) under one ordering, and its tail beyond the observed value.

T is the sum of a part S from toys, and of the terms' own Δχ², which is Gaussian and so is integrated exactly.

A far tail needs importance sampling. The *design point* is the likeliest set of pulls that gives the observed T. Toys
are drawn about several multiples of it, zero among them, and each is weighted by the ratio of the true density of its
pulls to that of this mixture. No weight exceeds the number of multiples, so a poor design point costs only precision.
"""

import math
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp, ndtr

from mobayes.core.pool import Workers
from mobayes.core.threads import one_thread
from mobayes.inference.frequentist.masses import MassToys
from mobayes.inference.frequentist.splittings import SplittingToys
from mobayes.likelihoods.outcomes import own_delta_chi2
from mobayes.physics.masses import ORDERINGS, Array, Ordering

_BLOCK = 1000  # toys, with a seed of their own
_MULTIPLES = np.array([0.0, 0.4, 0.8, 1.0, 1.15])
_TIE = 1e-3  # in T: the fits are no more exact, and toys can pile up on the observed value
_DIFFERENCE = 0.1  # of a pull, for a derivative
_FURTHEST = 30.0  # the distance of a design point
_MORE_EXPECTED = np.append(0, np.geomspace(1e-3, 1e3, 121))  # what an unknown T₀ may be, besides the observed |T|
_STRIDE = 7  # of those, a first pass tries one in so many
_BOUND = 3.0  # toys: what none at all could still stand for, at 95% confidence


@dataclass(frozen=True)
class Toys:
    """All the data, drawn about one ordering's best fit.

    Attributes:
        expected: The sum of T₀ over the terms that state one.
        may_expect_more: Whether some term holds a Δχ² of its own, and states no T₀.
    """

    truth: Ordering
    splittings: SplittingToys | None
    masses: MassToys | None
    expected: float
    may_expect_more: bool

    @property
    def pull_count(self) -> int:
        return sum(each.pull_count for each in (self.splittings, self.masses) if each is not None)

    def statistic(self, pulls: Array, smooth: bool = False) -> Array:
        """S, for pulls [toy, pull]. ``smooth`` leaves out the steps between whole counts."""
        if self.splittings is None:
            return np.zeros(len(pulls))
        of_splittings, of_masses = np.split(pulls, [self.splittings.pull_count], axis=1)
        fits = self.splittings.fits(of_splittings, smooth)
        statistic = fits["IO"].chi2 - fits["NO"].chi2
        if self.masses is not None:
            chi2 = self.masses.chi2(of_masses, fits, smooth)
            statistic += chi2["IO"] - chi2["NO"]
        return np.asarray(statistic)


class Tail(NamedTuple):
    """``rest`` is 1 − ``p_value``, without the rounding. ``expected`` is the T₀ that gives them."""

    p_value: float
    rest: float
    error: float
    is_bound: bool
    expected: float

    @property
    def size(self) -> tuple[float, float]:
        """By which tails are compared, also where their p-values round to 1."""
        return self.p_value, -self.rest


@dataclass(frozen=True)
class Distribution:
    """Weighted toys of S."""

    truth: Ordering
    values: Array
    weights: Array
    expected: float
    may_expect_more: bool

    def tail(self, observed: float) -> Tail:
        """The chance of T at most ``observed`` under NO, or at least that under IO; at the least favourable T₀."""
        margins = (self.values - observed) * (-1 if self.truth == "NO" else 1) + _TIE
        if not self.may_expect_more:
            return self._tail(margins, self.expected)
        choices = self.expected + np.sort(np.append(_MORE_EXPECTED, abs(observed)))
        rough = [self._tail(margins, each).size for each in choices[::_STRIDE].tolist()]
        near_peaks: set[float] = set()
        for place, size in enumerate(rough):
            if size == max(rough[max(place - 1, 0) : place + 2]):
                near_peaks.update(choices[max(place - 1, 0) * _STRIDE : (place + 1) * _STRIDE].tolist())
        return max((self._tail(margins, each) for each in sorted(near_peaks)), key=lambda tail: tail.size)

    def density(self, edges: Array, expected: float) -> Array:
        """Of T, between evenly spaced edges."""
        width = edges[1] - edges[0]
        if not expected:
            return np.histogram(self.values, edges, weights=self.weights)[0] / (width * len(self.values))
        shares, fine = np.histogram(self.values, 2000, weights=self.weights)
        middles = np.clip((fine[1:] + fine[:-1]) / 2, self.values.min(), self.values.max())
        centres = middles + own_delta_chi2(expected, self.truth, 0.0)
        below = ndtr((edges[:, None] - centres) / (2 * math.sqrt(expected)))
        return np.asarray(np.diff(below, axis=0) @ shares / (width * len(self.values)))

    def _tail(self, margins: Array, expected: float) -> Tail:
        """Of the tail and the rest, the smaller is estimated directly."""
        if expected:
            pulls = (margins - _TIE - expected) / (2 * math.sqrt(expected))
            inside, outside = self.weights * ndtr(pulls), self.weights * ndtr(-pulls)
        else:
            inside, outside = self.weights * (margins >= 0), self.weights * (margins < 0)
        is_small = inside.mean() <= outside.mean()
        smaller = inside if is_small else outside
        share, error = float(smaller.mean()), float(smaller.std() / math.sqrt(len(smaller)))
        if is_small and share == 0:
            bound = min(_BOUND * len(_MULTIPLES) / len(smaller), 1.0)
            return Tail(bound, 1 - bound, 0.0, True, expected)
        p_value, rest = (share, 1 - share) if is_small else (1 - share, share)
        return Tail(p_value, rest, error, self.may_expect_more, expected)


@one_thread()
def distribution(toys: Toys, observed: float, count: int, seed: int, workers: Workers) -> Distribution:
    """From ``count`` toys, of which many lie near the ``observed`` T."""
    blocks = [(first, min(_BLOCK, count - first)) for first in range(0, count, _BLOCK)]
    draw = partial(_drawn, toys, _design_point(toys, observed), seed)
    values, weights = np.hstack(list(workers.map(draw, blocks, f"Toys of {toys.truth}")))
    return Distribution(toys.truth, values, weights, toys.expected, toys.may_expect_more)


@one_thread()
def _drawn(toys: Toys, design_point: Array, seed: int, block: tuple[int, int]) -> Array:
    """S and the weight of each toy of a block."""
    first, count = block
    rng = np.random.default_rng([ORDERINGS.index(toys.truth), first, seed])
    multiples = _MULTIPLES[(first + np.arange(count)) % len(_MULTIPLES)]
    pulls = rng.standard_normal((count, toys.pull_count)) + multiples[:, None] * design_point
    ln_ratios = np.outer(pulls @ design_point, _MULTIPLES) - _MULTIPLES**2 * (design_point @ design_point) / 2
    return np.array([toys.statistic(pulls), len(_MULTIPLES) * np.exp(-logsumexp(ln_ratios, axis=1))])


def _design_point(toys: Toys, observed: float) -> Array:
    """Each step goes to the nearest point of the plane on which T, taken as linear, has the observed value.

    One more pull stands for the terms' own Δχ².
    """
    count = toys.pull_count
    point, steps = (
        np.zeros(count + 1),
        _DIFFERENCE * np.vstack([np.zeros(count + 1), np.eye(count + 1), -np.eye(count + 1)]),
    )
    for _ in range(12):
        pulls = point + steps
        values = toys.statistic(pulls[:, :-1], smooth=True) + own_delta_chi2(toys.expected, toys.truth, pulls[:, -1])
        gradient = (values[1 : count + 2] - values[count + 2 :]) / (2 * _DIFFERENCE)
        if gradient @ gradient < _TIE**2:
            break
        step = gradient * (gradient @ point + observed - values[0]) / (gradient @ gradient) - point
        length = float(np.linalg.norm(step))
        point = point + step * min(1, 4 / max(length, 1e-9))
        if length < 0.1 or np.linalg.norm(point) > _FURTHEST:
            break
    return point[:-1]
