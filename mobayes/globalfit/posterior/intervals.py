"""Where a profile lies within Δχ² ≤ 1."""

import math

import numpy as np

from mobayes.globalfit.posterior.base import Chi2Profile, cubic_spline
from mobayes.physics.masses import Range

_DENSE = 200  # nodes, between which straight lines will do
_FINE = 4001  # points at which the spline is read


def stretches(profile: Chi2Profile, best: float, is_periodic: bool) -> tuple[Range, list[Range]]:
    """The stretch that holds ``best``, and all of them. One across ±π ends below its start."""
    (nodes,), chi2 = profile
    x = np.linspace(-math.pi, math.pi, _FINE) if is_periodic else np.linspace(nodes[0], nodes[-1], _FINE)
    fine = np.interp(x, nodes, chi2) if len(nodes) >= _DENSE else cubic_spline(nodes, chi2)(x)
    changes = np.diff((fine <= max(fine.min(), 0) + 1).astype(int), prepend=0, append=0)
    edges = np.concatenate([x[:1], (x[1:] + x[:-1]) / 2, x[-1:]])
    found = list(zip(edges[changes > 0].tolist(), edges[changes < 0].tolist(), strict=True))
    own = min(found, key=lambda ends: max(ends[0] - best, best - ends[1]))
    if is_periodic and len(found) > 1 and changes[0] and changes[-1]:
        across = found[-1][0], found[0][1]
        return across if own in (found[0], found[-1]) else own, [*found[1:-1], across]
    return own, found
