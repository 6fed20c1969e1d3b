"""How far the noise of a chain or a table moves a tension.

The tension rests on where the likelihood peaks, which may be below Σ = 0 and is then far from linear in the noise. So
the curve is drawn again many times from its noise, and the two extreme draws are kept. They lie about 2.5
standard errors out, which also covers the choice of the spline that was fitted to the samples.
"""

import math
from dataclasses import replace

import numpy as np

from mobayes.inference.fit.gaussian_form import form_of_curve
from mobayes.likelihoods.curves.curve import HermiteCurve
from mobayes.likelihoods.curves.ends import continued
from mobayes.likelihoods.sum_curve import SumCurve
from mobayes.likelihoods.term import Term
from mobayes.physics.masses import Array, Masses

_DRAWS = 120


def is_noisy(term: Term) -> bool:
    return isinstance(term, SumCurve) and bool(term.noise_modes())


def extreme_draws(term: SumCurve, best: Masses) -> tuple[SumCurve, SumCurve]:
    """The term as it could have been, when it agrees best and when it agrees worst with those masses."""
    knots, step = term.curve.knots, 1e-6 * np.ptp(term.curve.knots)
    values = np.array([mode(knots) for mode in term.noise_modes()])
    slopes = np.array([(mode(knots + step) - mode(knots - step)) / (2 * step) for mode in term.noise_modes()])
    half = np.random.default_rng(0).normal(size=(_DRAWS // 2, len(values)))

    def drawn(pulls: Array) -> SumCurve:
        curve = HermiteCurve(knots, term.curve.values + pulls @ values, term.curve.slopes + pulls @ slopes)
        return replace(term, curve=continued(curve, *term.ends))

    def distance(draw: SumCurve) -> float:
        form = form_of_curve(draw)
        return math.inf if form.is_too_deep else abs(float(form.position(best)))

    draws = sorted(map(drawn, [*half, *-half]), key=distance)
    return draws[0], draws[-1]
