"""The part of a prior that counts as likelihood, at the nodes of panels in ln m_lightest. It enters only the KL."""

import numpy as np
from numpy.polynomial.chebyshev import chebvander

from mobayes.inference.chebyshev import panel_rule, truncation
from mobayes.physics.masses import Array, Points
from mobayes.priors import Prior

_CARRIES_WEIGHT = 1e-8  # a panel's share
_ERROR = 1e-5  # that each panel may add to ⟨ln L⟩
_FEWEST = 5


def log_constraint(prior: Prior, points: Points, shares: Array) -> Array:
    """[panel, node], for panels of 9 or 17 nodes with their splittings in columns, and their shares of a posterior.

    It is costly and smooth. So it is interpolated from five of a panel's nodes, and from twice as many while that could
    move its mean. In a panel without weight it is left at zero.
    """
    result, order = np.zeros_like(points.ln_lightest), points.ln_lightest.shape[1]
    panels = np.flatnonzero(shares > _CARRIES_WEIGHT)
    step = (order - 1) // (_FEWEST - 1)  # between the nodes that are known after this round
    new = slice(0, None, step)
    while step and len(panels):
        place = np.broadcast_arrays(points.ln_lightest[panels, new], points.dm21[panels], points.abs_dm31[panels])
        found = prior.mean_log_constraint(Points(points.ordering, *(each.ravel() for each in place)))
        result[panels, new] = found.reshape(len(panels), -1)
        known = result[panels, ::step]
        coefficients = panel_rule(known.shape[1]).to_coefficients @ known.T
        result[panels] = (chebvander(panel_rule(order).nodes, len(coefficients) - 1) @ coefficients).T
        panels = panels[shares[panels] * truncation(np.abs(coefficients)) > _ERROR]
        new, step = slice(step // 2, None, step), step // 2
    return result
