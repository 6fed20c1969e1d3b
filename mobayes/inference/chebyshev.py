"""Integration and interpolation on Chebyshev-Lobatto nodes, for the adaptive integral and the shared nodes alike."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.polynomial import chebyshev

from mobayes.physics.masses import Array

_INSIDE = 1 - 1e-10  # shrinks the nodes, so that a jump exactly at a panel's end stays outside it


@dataclass(frozen=True)
class PanelRule:
    """Clenshaw-Curtis on [−1, 1]. It includes the ends, so a peak between two panels is seen from both."""

    nodes: Array
    weights: Array
    to_coefficients: Array  # from values at the nodes to Chebyshev coefficients

    def columns(self, last: int) -> Array:
        """[node, 1 + last]: the integral, and the ``last`` coefficients, whose sizes bound its error."""
        return np.column_stack([self.weights, self.to_coefficients[-last:].T])


@cache
def panel_rule(order: int) -> PanelRule:
    """The rule with ``order`` nodes. Its weights follow from ∫ T_k = 2/(1 − k²) for even k."""
    nodes = chebyshev.chebpts2(order)
    to_coefficients = np.asarray(np.linalg.inv(chebyshev.chebvander(nodes, order - 1)), dtype=float)
    integrals = np.array([0 if k % 2 else 2 / (1 - k * k) for k in range(order)])
    return PanelRule(nodes * _INSIDE, integrals @ to_coefficients, to_coefficients)


def truncation(sizes: Array) -> Array:
    """A bound on what a Chebyshev series leaves out, from the sizes of all its coefficients along the first axis."""
    third, second, last = np.maximum(sizes[-3:], 1e-300)
    ratio = np.maximum(last / second, second / third)  # two ratios, in case one coefficient is small by chance
    decay = np.minimum(1.0, ratio)
    return np.asarray(np.maximum(last, second * decay) * np.minimum(5 * decay, len(sizes) / 4))
