"""Evidences on fixed, dense Gauss-Legendre grids: no adaptivity, interpolation or error estimate."""

import numpy as np
from scipy.special import logsumexp

from mobayes.physics.masses import Points


def rule(edges, order):
    nodes, weights = np.polynomial.legendre.leggauss(order)
    half = np.diff(edges)[..., None] / 2
    shape = (*np.shape(edges)[:-1], -1)
    return (np.asarray(edges)[..., :-1, None] + half * (nodes + 1)).reshape(shape), (half * weights).reshape(shape)


def over_lightest(problem, dm21, dm31, edges):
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
    log_g, log_l = np.array([over_lightest(problem, each, dm31, edges) for each in dm21]).transpose(1, 0, 2)
    log_f = log_g + np.log(np.outer(w21, w31))
    ln_z = logsumexp(log_f)
    return ln_z, np.sum(np.exp(log_f - ln_z) * log_l) - ln_z


def _towards_both_ends(low, high, panels):
    """Even edges, and ever closer ones at each end, where the integrand may be singular."""
    even, near = np.linspace(0, 1, panels + 1), np.geomspace(1e-7, 1, 8)[:-1] / panels
    return low + (high - low) * np.sort(np.concatenate([even, near, 1 - near]))


def _last_allowed(problem, dm21, low, high):
    """The |dm31| at which the prior runs out of room for the lightest mass, by bisection."""
    for _ in range(60):
        middle = (low + high) / 2
        lightest = problem.prior.lightest_limits(problem.ordering, dm21, middle)
        low, high = np.where(lightest[0] < lightest[1], [middle, high], [low, middle])
    return low


def cut_evidence(problem, window, panels=(6, 6), order=6):
    """ln Z and KL where the prior's edge cuts the window, or the window reaches zero.

    Each row of |dm31| ends on that edge.
    """
    masses = np.concatenate([-9 - np.geomspace(250, 0.5, 12), np.linspace(-9, 1, 41)])
    (low21, high21), (low31, high31) = np.clip(window, *np.transpose(problem.prior.splitting_limits())[..., None])
    edges21 = (
        _towards_both_ends(low21, high21, panels[0])
        if high21 > 4 * low21
        else np.linspace(low21, high21, panels[0] + 1)
    )
    dm21, w21 = rule(edges21, order)
    first = np.maximum(low31, dm21 if problem.ordering == "NO" else 0 * dm21)
    last = _last_allowed(problem, dm21, first, np.full_like(dm21, high31))
    dm31, w31 = rule(_towards_both_ends(first[:, None], last[:, None], panels[1]), order)
    log_g, log_l = np.array([over_lightest(problem, *row, masses) for row in zip(dm21, dm31, strict=True)]).transpose(
        1, 0, 2
    )
    log_f = log_g + np.log(w21[:, None] * w31)
    ln_z = logsumexp(log_f)
    return ln_z, np.sum(np.exp(log_f - ln_z) * log_l) - ln_z
