"""Finding the splittings that hold the posterior, which other data can pull far from their measured values."""

import numpy as np

from mobayes.core.errors import ComputationError
from mobayes.inference.adaptive.integrand import MassIntegrand
from mobayes.inference.problem import Problem
from mobayes.physics.masses import Array, Range, Window
from mobayes.results.evidence import IF_NARROW, ZeroEvidenceError

_NEGLIGIBLE = 16.0  # fall of ln f at an edge beyond which lies about 1e-8 of a Gaussian
_KEPT = 40.0  # the search keeps more, since its grid can miss the top of a peak
_GRID = 21
_TOWARDS_ZERO = np.exp([-1.0, -2.5, -5.0, -9.0, -16.0])


def measured_window(problem: Problem) -> Window:
    """The oscillation term's own window, inside the prior's limits."""
    wanted, limits = problem.likelihood.oscillation.window(problem.ordering), problem.prior.splitting_limits()
    return _clip(wanted[0], limits[0]), _clip(wanted[1], limits[1])


def is_wide(window: Window) -> bool:
    """Whether a splitting ranges over more than a factor of four."""
    return any(high > 4 * low for low, high in window)


def graded(ends: Range, fractions: Array) -> Array:
    """Edges at those fractions of a range, and more in a first gap that spans orders of magnitude."""
    edges = ends[0] + (ends[1] - ends[0]) * fractions
    lower = edges[1] * _TOWARDS_ZERO
    return np.union1d(edges, lower[lower > ends[0]])


def widened(problem: Problem, window: Window, log_f: Array) -> Window:
    """The window, with half its width added beyond each edge at which the posterior is not negligible.

    ln f[dm21, dm31] is on a grid that spans it. An edge that the prior sets stays, so a window that holds the posterior
    comes back as it is.
    """
    ranges = []
    for axis, ((low, high), limits) in enumerate(zip(window, problem.prior.splitting_limits(), strict=True)):
        below, above = log_f.max(axis=1 - axis)[[0, -1]] >= log_f.max() - _NEGLIGIBLE
        ranges.append(_clip((low - below * (high - low) / 2, high + above * (high - low) / 2), limits))
    return ranges[0], ranges[1]


def search_window(integrand: MassIntegrand) -> Window:
    """Start from zero to far above the measured splittings, and zoom in on every part that carries weight."""
    problem = integrand.problem
    limits = problem.prior.splitting_limits()
    best = problem.likelihood.oscillation.best_fit(problem.ordering)
    window = [
        _clip((0.0, 1.5 * high), limit) for (_, high), limit in zip(measured_window(problem), limits, strict=True)
    ]
    for _ in range(60):
        axes = [np.union1d(np.linspace(*edges, _GRID), np.clip(best[i], *edges)) for i, edges in enumerate(window)]
        dm21, abs_dm31 = axes[0][:, None], axes[1][None, :]
        log_f = integrand.over_lightest(dm21, abs_dm31, rough=True).log_f + integrand.log_splitting_terms(
            dm21, abs_dm31
        )
        if log_f.max() == -np.inf:
            raise ZeroEvidenceError(
                f"The likelihood is zero wherever the quadrature looked, for {problem}. {IF_NARROW}"
            )
        new = [_zoom(axes[i], log_f.max(axis=1 - i), limits[i]) for i in (0, 1)]
        if all(
            a >= low and b <= high and b - a > 0.6 * (high - low)
            for (a, b), (low, high) in zip(new, window, strict=True)
        ):
            return new[0], new[1]
        window = new
    raise ComputationError(f"The quadrature could not locate the posterior of {problem}. Check the likelihood.")


def _zoom(axis: Array, log_f: Array, limits: Range) -> Range:
    """One grid step beyond the points that matter, or much further where they reach the end of the grid."""
    width = axis[-1] - axis[0]
    kept, step = axis[log_f >= log_f.max() - _KEPT], width / (_GRID - 1)
    ends_matter = log_f[[0, -1]] >= log_f.max() - _NEGLIGIBLE
    low = axis[0] - width if ends_matter[0] else max(kept[0] - step, axis[0])
    high = axis[-1] + width if ends_matter[1] else min(kept[-1] + step, axis[-1])
    return _clip((low, high), limits)


def _clip(edges: Range, limits: Range) -> Range:
    return float(max(edges[0], limits[0])), float(min(edges[1], limits[1]))
