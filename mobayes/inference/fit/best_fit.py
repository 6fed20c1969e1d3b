"""The masses that maximise a likelihood, with no prior."""

from typing import NamedTuple

import numpy as np

from mobayes.inference.adaptive.features import DM21, DM31, LIGHTEST, Features, find_features, users_terms
from mobayes.inference.adaptive.window import measured_window
from mobayes.inference.problem import Problem
from mobayes.likelihoods.term import Likelihood, Oscillation, Term
from mobayes.physics.masses import ORDERINGS, Array, Masses, Ordering, Window, ln_lightest_at_sum
from mobayes.priors import get_prior

LIGHTEST_NODES = np.append(1e-12, np.geomspace(1e-4, 100, 61))  # eV
_STEPS = np.linspace(-1, 1, 5)
_ANYWHERE: Window = ((1e-12, np.inf), (1e-12, np.inf))
_SEARCHED = get_prior("D", bounds=(1e-8, 100))  # only its limits matter
_SMALLEST_FEATURE = 1e-3  # in ln L
_TIE = 1e-4  # in ln L
_ROWS_AT_ONCE = 200


class MassFit(NamedTuple):
    log_l: float
    masses: Masses
    rise_at_edge: float = 0.0  # of ln L over the last error of a splitting, if the search ended on one of its limits

    @property
    def on_floor(self) -> bool:
        return bool(self.masses.lightest <= LIGHTEST_NODES[1])


def joint_fit(likelihood: Likelihood, ordering: Ordering) -> MassFit:
    """The best fit of all terms together, wherever they pull the splittings."""
    features = _features(likelihood, ordering)
    return _maximum(likelihood, likelihood.oscillation, ordering, features, _ANYWHERE)


def own_fit(term: Term, oscillation: Oscillation, joint: Masses) -> MassFit:
    """The best fit of one term, near the measured splittings and those of the joint fit.

    A term of the splittings is held to the ordering of the joint fit.
    """
    alone, fits = Likelihood((term,)), []
    for ordering in [joint.ordering] if term.splittings_only else ORDERINGS:
        features = _features(oscillation + term, ordering)
        low, high = np.transpose(features.window)
        if ordering == joint.ordering:
            pulled, spare = np.array([joint.dm21, abs(joint.dm31)]), 4 * oscillation.errors(ordering)
            low, high = np.minimum(low, pulled - spare), np.maximum(high, pulled + spare)
        fits.append(_maximum(alone, oscillation, ordering, features, ((low[0], high[0]), (low[1], high[1]))))
    # Of two equal fits, one that rests on the floor could be taken for a term that rises beyond it.
    return max(fits, key=lambda fit: fit.log_l - _TIE * fit.on_floor)


def _features(likelihood: Likelihood, ordering: Ordering) -> Features:
    if not users_terms(likelihood).terms:
        return Features(likelihood.oscillation.window(ordering))
    problem = Problem(_SEARCHED, likelihood, ordering)
    return find_features(problem, measured_window(problem), _SMALLEST_FEATURE)


def _maximum(
    likelihood: Likelihood, oscillation: Oscillation, ordering: Ordering, features: Features, limits: Window
) -> MassFit:
    """A pattern search over the splittings: move to the best node, or else shrink."""
    marked = np.exp(np.append(features.edges(LIGHTEST, 1), features.points()[:, LIGHTEST]))
    low, high = np.maximum(np.transpose(limits), 1e-12)

    def best_of(pairs: Array) -> tuple[int, Array, Array]:
        parts = np.array_split(pairs, 1 + len(pairs) // _ROWS_AT_ONCE)
        log_l, lightest = np.hstack(
            [over_lightest(likelihood, ordering, each[:, 0], each[:, 1], marked) for each in parts]
        )
        return int(log_l.argmax()), log_l, lightest

    centre = np.array(oscillation.best_fit(ordering))
    if features.found:  # start on the best narrow feature, which the search would step over
        for index, axis in enumerate((DM21, DM31)):
            along = np.tile(centre, (1 + len(features.edges(axis, 1)), 1))
            along[1:, index] = features.edges(axis, 1)
            pairs = np.clip(np.vstack([along, np.unique(features.points()[:, DM21:], axis=0)]), low, high)
            centre = pairs[best_of(pairs)[0]]
    errors = oscillation.errors(ordering)
    radius = 2 * errors
    finest, offsets = radius / (3000 if features.found else 300), np.array([(a, b) for a in _STEPS for b in _STEPS])
    middle = len(offsets) // 2
    for _ in range(200):
        pairs = np.clip(centre + radius * offsets, low, high)
        best, log_l, lightest = best_of(pairs)
        if log_l[best] < log_l[middle] + 1e-7:  # stay put along a direction that the likelihood does not depend on
            best = middle
        moved = np.abs(offsets[best]).max() == 1 and log_l[best] > log_l[middle] + 1e-4
        centre, radius = pairs[best], radius * 1.5 if moved else radius / 3
        if radius[0] < finest[0]:
            break
    top, masses = float(log_l[best]), Masses.from_lightest(ordering, float(lightest[best]), *centre.tolist())
    inward = errors * ((centre <= low).astype(int) - (centre >= high))
    return MassFit(top, masses, top - float(best_of((centre + inward)[None])[1][0]) if inward.any() else 0.0)


def over_lightest(
    likelihood: Likelihood, ordering: Ordering, dm21: Array, abs_dm31: Array, also: Array | tuple[float, ...] = ()
) -> tuple[Array, Array]:
    """The best ln L at each pair of splittings, and the lightest mass there. ``also`` are further masses to try."""
    small, large, row = dm21[:, None], abs_dm31[:, None], np.arange(len(dm21))
    sums = np.array([0.0, *(total for term in likelihood.factors for total in term.sum_landmarks())])
    marked = np.maximum(np.exp(ln_lightest_at_sum(ordering, sums, small, large)), LIGHTEST_NODES[0])
    nodes = np.sort(np.hstack([np.tile(np.append(LIGHTEST_NODES, also), (len(row), 1)), marked]), axis=1)
    for _ in range(5):
        log_l = likelihood.log_likelihood(Masses.from_lightest(ordering, nodes, small, large)) + 0 * nodes
        lightest, top = nodes[row, log_l.argmax(axis=1)], log_l.max(axis=1)
        below = np.where(nodes < lightest[:, None], nodes, nodes[:, :1]).max(axis=1)
        above = np.where(nodes > lightest[:, None], nodes, nodes[:, -1:]).min(axis=1)
        nodes = np.column_stack([np.linspace(below, above, 14, axis=1), lightest])
        nodes.sort(axis=1)
    return top, lightest
