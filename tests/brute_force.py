"""Evidences on fixed, dense Gauss-Legendre grids: no adaptivity, interpolation or error estimate."""

import numpy as np
from scipy.special import logsumexp

from mobayes.physics.masses import Points


def rule(edges, order):
    nodes, weights = np.polynomial.legendre.leggauss(order)
    half = np.diff(edges)[..., None] / 2
    shape = (*np.shape(edges)[:-1], -1)
    return (np.asarray(edges)[..., :-1, None] + half * (nodes + 1)).reshape(shape), (half * weights).reshape(shape)


def _over_lightest(problem, dm21, dm31, edges):
    """ln of the integral over ln m_lightest, and ⟨ln L⟩, for one dm21 and an array of |dm31|."""
    dm21, dm31 = np.full((len(dm31), 1), dm21), dm31[:, None]
    low, high = problem.prior.lightest_limits(problem.ordering, dm21, dm31)
    ln_m, weight = rule(np.clip(edges + 0 * dm31, low, np.maximum(high, low)), 6)
    points = Points(problem.ordering, ln_m, dm21, dm31)
    log_l = problem.likelihood.log_likelihood(points.masses) + 0 * ln_m
    with np.errstate(divide="ignore", invalid="ignore"):
        log_f = problem.prior.log_density(points) + log_l + np.log(weight)
        total = logsumexp(log_f, axis=1)
        return total, np.nansum(np.exp(log_f - total[:, None]) * log_l, axis=1)


def evidence(problem, dm21_range, dm31_range, lightest_range=(1e-4, 30), panels=(3, 3, 80), order=12):
    """ln Z and KL. The ranges must hold the posterior; a few wide panels cover lighter masses."""
    dense = np.linspace(*np.log(lightest_range), panels[2])
    edges = np.concatenate([dense[0] - np.geomspace(250, 0.3, 20), dense])
    (dm21, w21), (dm31, w31) = (
        rule(np.linspace(*span, count + 1), order)
        for span, count in zip((dm21_range, dm31_range), panels, strict=False)
    )
    log_g, log_l = np.array([_over_lightest(problem, each, dm31, edges) for each in dm21]).transpose(1, 0, 2)
    log_f = log_g + np.log(np.outer(w21, w31))
    ln_z = logsumexp(log_f)
    return ln_z, np.sum(np.exp(log_f - ln_z) * log_l) - ln_z
