"""How a measurement scatters about a truth, for forecasts and for p-values alike.

Every outcome is a function of *pulls*: independent unit Gaussian numbers. A Gaussian measurement is the truth plus a
pull times its error. The other two kinds are here.
"""

import math

import numpy as np
from scipy.special import betaincc, ndtri, pdtrc

from mobayes.physics.masses import Array, Ordering, Real


def own_delta_chi2(expected: Real, truth: Ordering, pull: Real) -> Real:
    """A measurement's own χ²(IO) − χ²(NO): ±(T₀ + 2√T₀ · pull), with + if NO is true (arXiv:1311.1822).

    ``expected`` is T₀, the Δχ² by which data without noise reject the wrong ordering.
    """
    return (1 if truth == "NO" else -1) * (expected + 2 * expected**0.5 * pull)


def counts_at(pulls: Array, mean: float, relative_error: float = 0.0) -> Array:
    """The Poisson counts at the same quantiles as the pulls.

    With a ``relative_error`` ε, the mean itself has a gamma distribution, and the counts a negative binomial one.
    """
    sd = math.sqrt(mean * (1 + relative_error**2 * mean))
    skew = 1 + 2 * relative_error**2 * mean  # which moves a count by skew · (pull² − 1)/6
    room = 2 + skew * (1 + float(np.abs(pulls).max()) ** 2)
    counts = np.arange(max(math.floor(mean + sd * pulls.min() - room), 0), math.ceil(mean + sd * pulls.max() + room))
    if relative_error:
        shape = relative_error**-2
        chance_of_more = betaincc(shape, counts + 1, shape / (shape + mean))
    else:
        chance_of_more = pdtrc(counts, mean)
    return np.asarray(counts[0] + np.searchsorted(-ndtri(chance_of_more), pulls), dtype=float)


def smooth_counts(pulls: Array, mean: Real, relative_error: Real = 0.0) -> Array:
    """Roughly :func:`counts_at`, without its steps, for where a derivative is needed."""
    return np.asarray(np.maximum(mean**0.5 + pulls * (1 + relative_error**2 * mean) ** 0.5 / 2, 0) ** 2)
