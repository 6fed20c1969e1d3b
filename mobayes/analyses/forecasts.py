"""The distribution of ln B over the scatter of a future measurement.

The measurement falls ``pull`` standard deviations from the truth, with a unit Gaussian pull. ln B is smooth in the
pull but need not be monotonic, so it is computed at a few pulls, and a spline through them is read at many equally
likely ones.
"""

from collections.abc import Callable

import numpy as np
from scipy.special import ndtri

from mobayes.analyses.crossings import Curves
from mobayes.physics.masses import Array, Ordering
from mobayes.results.forecast import Expectation
from mobayes.scale import ln_b_from_sigma

_PULLS = np.linspace(-4, 4, 17)
_OUTCOMES = ndtri((np.arange(4000) + 0.5) / 4000)
_SHARES = (0.025, 0.16, 0.5, 0.84, 0.975)
_HALVINGS = 3  # of the step in the pull, at most
_GOOD_ENOUGH = 0.02  # in ln B: the change in a quantile when every other pull is left out


def expectations(ordering: Ordering, at_pulls: Callable[[Array], Curves]) -> list[Expectation | None]:
    """What each curve expects at one value of the setting, or ``None`` if some outcome has no result.

    ``at_pulls`` gives ln B as [pull, curve], and ``ordering`` is the true one.
    """
    pulls, found = _PULLS, at_pulls(_PULLS)
    computed = np.asarray(~np.isnan(found.ln_b).any(axis=0))
    ln_b, error = np.nan_to_num(found.ln_b), np.nan_to_num(found.ln_b_error)[abs(pulls) <= 2].max(axis=0)
    for halving in range(_HALVINGS + 1):
        outcomes = _outcomes(pulls, ln_b)
        quantiles = np.quantile(outcomes, _SHARES, axis=0)
        change = np.abs(np.quantile(_outcomes(pulls[::2], ln_b[::2]), _SHARES, axis=0) - quantiles).max(axis=0)
        if halving == _HALVINGS or (change[computed] <= _GOOD_ENOUGH).all():
            break
        middles, places = (pulls[1:] + pulls[:-1]) / 2, np.arange(1, len(pulls))
        more = at_pulls(middles).ln_b
        computed &= ~np.isnan(more).any(axis=0)
        pulls, ln_b = np.insert(pulls, places, middles), np.insert(ln_b, places, np.nan_to_num(more), axis=0)

    for_truth = outcomes if ordering == "NO" else -outcomes
    three, five = ((for_truth >= ln_b_from_sigma(level)).mean(axis=0).tolist() for level in (3, 5))
    expected: list[Expectation | None] = []
    for curve, (low_95, low_68, median, high_68, high_95) in enumerate(quantiles.T.tolist()):
        total = float(np.hypot(error[curve], change[curve]))
        each = Expectation(median, (low_68, high_68), (low_95, high_95), three[curve], five[curve], total)
        expected.append(each if computed[curve] else None)
    return expected


def _outcomes(pulls: Array, ln_b: Array) -> Array:
    from scipy.interpolate import CubicSpline

    return np.asarray(CubicSpline(pulls, ln_b)(_OUTCOMES))
