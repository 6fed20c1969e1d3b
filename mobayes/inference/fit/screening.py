"""Which of many likelihoods an ordering fits badly, without a search for the best fit of each."""

import math
from bisect import bisect_left
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.special import chdtri, ndtri

from mobayes.core.errors import InputError
from mobayes.inference.fit.best_fit import own_fit
from mobayes.inference.fit.gaussian_form import gaussian_form
from mobayes.inference.fit.tension import POOR, tension, without_users_code
from mobayes.likelihoods.term import Likelihood, Term
from mobayes.physics.masses import Array, Masses, Ordering


def fit_badly(ordering: Ordering, likelihoods: Sequence[Likelihood], best_log_l: Array) -> NDArray[np.bool_]:
    """Whether the tension's p-value is below ``POOR``, given each best joint ln L (NaN where it is not known).

    With χ² = Δχ² + depth², p lies between Φ(−√χ²), which is exact for one measurement of the mass scale, and the tail
    of a χ² distribution. Between those limits the threshold is found by bisection, from a few exact p-values.
    """
    chi2, readings = np.zeros(len(likelihoods)), np.zeros(len(likelihoods))
    redundant = np.array([likelihood.oscillation.redundant for likelihood in likelihoods])
    known: dict[int, tuple[float, int]] = {}
    for index, likelihood in enumerate(likelihoods):
        if not math.isnan(best_log_l[index]):
            for term in likelihood.factors:
                if id(term) not in known:
                    known[id(term)] = _alone(term, likelihood, ordering)
                chi2[index] += 2 * known[id(term)][0]
                readings[index] += known[id(term)][1]
    chi2 -= 2 * best_log_l

    def exactly(index: int) -> bool:
        try:
            return tension(without_users_code(likelihoods[index]), ordering).p_value < POOR
        except InputError:  # the data contradict each other
            return True

    badly = chi2 > ndtri(POOR) ** 2
    surely = chi2 >= chdtri(np.maximum(readings + redundant, 1), POOR)
    unsure = np.flatnonzero(badly & ~surely & ((readings > 1) | (redundant > 0)))
    in_order = unsure[np.argsort(chi2[unsure])].tolist()
    badly[in_order[: bisect_left(in_order, True, key=exactly)]] = False
    for index in np.flatnonzero(np.isnan(chi2)).tolist():
        badly[index] = exactly(index)
    return badly


def _alone(term: Term, likelihood: Likelihood, ordering: Ordering) -> tuple[float, int]:
    """The term's own best ln L plus depth²/2, and how many quantities it measures beside the oscillation term."""
    if form := gaussian_form(term):
        return form.best_log_l + form.depth**2 / 2, 1
    best = term.best_log_likelihood(ordering)
    if best is not None:
        return best, 0 if term.splittings_only else 2
    oscillation = likelihood.oscillation
    measured = Masses.from_lightest(ordering, 0.0, *oscillation.best_fit(ordering))
    return own_fit(term, oscillation, measured).log_l, 2
