"""The average of a function of m_ββ over the two Majorana phases.

m_ββ is the length of a sum of three vectors of lengths |U_ei|² mᵢ, at uniform angles. The two shorter ones add up to a
length ρ, at an outer angle. The longest is added to that at an inner angle. Each angle gets the trapezoid rule, over
only the part of [0, π] in which the function is not negligible. The integrand is then even or zero at both ends, so the
rule converges exponentially, and the last terms of its cosine series say how far it has.
"""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from mobayes.likelihoods.double_beta.profile import Profile
from mobayes.physics.masses import Array

_FIRST_ORDERS = (2, 6)  # steps of the outer and of the inner angle
_MOST_NODES = 60_000  # for one set of masses
_VALUES_AT_ONCE = 30_000  # which then stay in the processor's cache
LAST_TERM = 6e-5  # of the cosine series. It bounds the rule's error, which for a broad L is nearer its square
_DEEP, _DEEP_ORDERS = 30.0, (10, 12)  # below this fall of ln L, both integrands are half Gaussians
_IRRELEVANT = 1e6  # fall of ln L, at which any estimate will do
_SHORTEST = 1e-14  # eV


class Average(NamedTuple):
    log_value: Array
    unresolved: Array  # the relative error, where the most nodes did not bring it within the tolerance; otherwise 0


def over_phases(profile: Profile, lengths: Array, last_term: float = LAST_TERM) -> Average:
    """ln ⟨L⟩ for ``lengths[3, point]``, to about 1e-6 where a broad L is not far below its top."""
    short, middle, long = np.sort(np.maximum(lengths, _SHORTEST), axis=0)
    level = profile.highest(np.maximum(long - middle - short, 0) ** 2, (long + middle + short) ** 2)
    points = np.array([short, middle, long, *profile.window(level)])
    depth = np.minimum(profile.top - level, 2 * _IRRELEVANT)
    allowed = np.where(depth < _IRRELEVANT, np.minimum(last_term * (1 + (depth / 15) ** 3), 0.02), np.inf)

    deep = (depth > _DEEP) & (depth < _IRRELEVANT)
    found = Average(np.empty(len(level)), np.zeros(len(level)))
    waiting = [(np.flatnonzero(~deep), *_FIRST_ORDERS), (np.flatnonzero(deep), *_DEEP_ORDERS)]
    while waiting:
        which, outer, inner = waiting.pop()
        if not len(which):
            continue
        parts = np.array_split(which, 1 + len(which) * (outer + 1) * (inner + 1) // _VALUES_AT_ONCE)
        log_value, *errors = np.hstack([_trapezoids(profile, points[:, part], outer, inner) for part in parts])
        found.log_value[which] = log_value
        more_outer, more_inner = (error > allowed[which] for error in errors)
        if 2 * outer * inner > _MOST_NODES:
            found.unresolved[which] = (more_outer | more_inner) * np.maximum(*errors)
            continue
        # Rough inner sums look like a rough function of the outer angle, so they are refined first.
        waiting += [(which[more_inner], outer, 2 * inner), (which[more_outer & ~more_inner], 2 * outer, inner)]
    return found


def _trapezoids(profile: Profile, points: Array, outer: int, inner: int) -> Array:
    """[3, point]: ln ⟨L⟩, and the last term of the series in the outer and in the inner angle, relative to ⟨L⟩."""
    short, middle, long, low, high = points
    allowed = np.maximum(np.maximum(long - high, low - long), 0), long + high
    squares, outer_share = _sums(short, middle, *allowed, outer)
    squares, inner_share = _sums(np.sqrt(squares) + _SHORTEST, long, low, high, inner)
    log_l = profile(squares)  # [inner angle, outer angle, point]
    top = log_l.max(axis=(0, 1))
    values = np.exp(np.maximum(log_l - top, -700))
    by_outer = np.tensordot(_rule(inner), values, 1) * inner_share
    total, *outer_terms = _rule(outer) @ by_outer[0]
    inner_terms = _rule(outer)[0] @ np.abs(by_outer[1:])
    total = np.maximum(total, 1e-150)
    log_value = top + np.log(total * np.maximum(outer_share, 1e-150))
    return np.array([log_value, _last_term(outer_terms / total, outer), _last_term(inner_terms / total, inner)])


def _sums(first: Array, second: Array, least: Array, most: Array, steps: int) -> tuple[Array, Array]:
    """The squared length of a sum of two vectors at even steps of their angle, along a new first axis.

    The angles are those at which the length lies between ``least`` and ``most``. Their share of π is returned too.
    """
    base, swing = first * first + second * second, 2 * first * second
    first_cosine, last_cosine = (np.clip((length * length - base) / swing, -1, 1) for length in (most, least))
    start = np.arccos(first_cosine)
    span = np.arccos(last_cosine) - start
    # cos(a + step) = 2 cos(step) cos(a) − cos(a − step), which is several times quicker than a cosine of each angle.
    cosines, twice = np.empty((steps + 1, *span.shape)), 2 * np.cos(span / steps)
    cosines[0], cosines[1] = first_cosine, np.cos(start + span / steps)
    for before, here, after in zip(cosines, cosines[1:], cosines[2:], strict=False):
        np.multiply(twice, here, out=after)
        after -= before
    cosines *= swing
    cosines += base
    return np.abs(cosines, out=cosines), span / math.pi


@cache
def _rule(steps: int) -> Array:
    """[3, node]: the weights of the mean, and of the last two terms of the cosine series."""
    weights = np.full(steps + 1, 1 / steps)
    weights[[0, -1]] /= 2
    return np.asarray(weights * np.cos(np.outer([0, steps, steps - 1], np.linspace(0, math.pi, steps + 1))))


def _last_term(terms: Array, steps: int) -> Array:
    """The last term can vanish by chance, so the one before it is carried on at its own rate of decay."""
    return np.asarray(np.maximum(np.abs(terms[0]), np.abs(terms[1]) ** (steps / (steps - 1))))


_GRIDS = ((16, 8), (48, 12), (160, 32))  # steps of the phase of m2 over π, and of that of m3 over 2π
_COARSE_ERROR = 0.01  # of ln L on every other node, which leaves about 1e-4 on all of them


def at_one_point(profile: Profile, first: float, second: float, third: float) -> float:
    """The same for a sampler, whose time goes in the number of calls to NumPy: on fixed grids of both phases."""
    total = first + second + third
    least, most = max(2 * max(first, second, third) - total, 0) ** 2, total * total
    holds_peak = least <= profile.best_square <= most
    products = np.array([first**2 + second**2 + third**2, first * second, first * third, second * third])
    for steps in _GRIDS:
        cosines, weights = _phase_grid(*steps)
        log_l = np.interp(products @ cosines, profile.squares, profile.values)
        top = float(log_l.max())
        depth = profile.top - top
        if holds_peak and depth > 1:  # the peak lies between the nodes
            continue
        fine, *coarse = (weights @ np.exp(log_l - top)).tolist()
        if max(abs(each - fine) for each in coarse) < fine * _COARSE_ERROR * (1 + min(depth / 15, 100) ** 3):
            return top + math.log(fine)
    return float(over_phases(profile, np.array([[first], [second], [third]])).log_value[0])


@cache
def _phase_grid(second_steps: int, third_steps: int) -> tuple[Array, Array]:
    """[4, node]: what multiplies each product in m_ββ². [3, node]: the weights, and two sets for every other node."""
    second, third = np.meshgrid(
        np.linspace(0, math.pi, second_steps + 1), np.arange(third_steps) * 2 * math.pi / third_steps, indexing="ij"
    )
    cosines = np.array([np.ones_like(second), 2 * np.cos(second), 2 * np.cos(third), 2 * np.cos(second - third)])
    weights = _rule(second_steps)[0][:, None] / third_steps
    every_other = [np.ones_like(second), 1 + np.cos(second_steps * second), 1 + np.cos(third_steps // 2 * third)]
    return cosines.reshape(4, -1), (weights * np.array(every_other)).reshape(3, -1)
