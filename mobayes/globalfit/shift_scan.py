"""Further starts of a fit, from a scan of χ² along one GLoBES energy shift.

A shift of a bin or more gives χ² many local minima. The deepest traps are where it empties a bin at an end of the
spectrum: χ² rises steeply towards that value, and is level beyond, where a descent that has overshot would stay.
"""

import math

import numpy as np
from scipy.ndimage import minimum_filter1d

from mobayes.experiments.parameters import Indices
from mobayes.globalfit.kinks import KINK_GAIN, LARGEST_SHIFT
from mobayes.globalfit.objective import Objective
from mobayes.physics.masses import Array

_REACH = 5.0  # standard deviations of the shift's prior
_NODES_PER_BIN, _MOST_EVEN_NODES = 8, 400
_AROUND_EMPTYING = np.array([-0.1, -0.03, -0.01, -0.002, -1e-9, 0.03])  # bins, outwards
_MOST_EMPTYING = 40  # of those values, nearest to zero
_NUMBERS_AT_ONCE = 500_000


def scan_nodes(sd: float | None, whole_bin: float, emptying: Array) -> Array:
    """The shifts to try, in order; none if the prior keeps it below a bin.

    Args:
        sd: Of its prior.
        whole_bin: The smallest shift that moves a bin by a whole one.
        emptying: The shifts at which a bin becomes empty.
    """
    reach = min(_REACH * (sd or math.inf), LARGEST_SHIFT)
    if reach < whole_bin:
        return np.zeros(0)
    even = np.linspace(-reach, reach, min(2 * math.ceil(_NODES_PER_BIN * reach / whole_bin), _MOST_EVEN_NODES))
    nearest = emptying[np.argsort(np.abs(emptying))[:_MOST_EMPTYING], None]
    nodes = np.union1d(even, nearest + np.sign(nearest) * whole_bin * _AROUND_EMPTYING)
    return nodes[np.abs(nodes) <= reach]


def other_dips(
    objective: Objective, toy: Indices, minima: Array, chi2: Array, column: int, nodes: Array
) -> tuple[Indices, Array]:
    """The other local minima along the shift in ``column``, through known ``minima`` [minimum, parameter].

    Each of those is of one ``toy``, and has that ``chi2``. Returns the minimum that each dip comes from, and its point.
    """
    along = np.empty((len(minima), len(nodes)))
    at_once = max(_NUMBERS_AT_ONCE // (len(nodes) * minima.shape[1]), 1)
    for first in range(0, len(minima), at_once):
        some = slice(first, first + at_once)
        points = np.repeat(minima[some], len(nodes), axis=0)
        points[:, column] = np.resize(nodes, len(points))
        found = objective.data_chi2(points, np.repeat(toy[some], len(nodes))) + objective.penalty(points)
        along[some] = found.reshape(-1, len(nodes))

    rise = along - chi2[:, None]
    is_dip = (rise <= minimum_filter1d(rise, 3, mode="nearest")) & (rise < KINK_GAIN)
    past_known = np.arange(len(nodes)) - nodes.searchsorted(minima[:, [column]])
    is_known = ((past_known == -1) | (past_known == 0)) & (rise > 0)
    source, node = np.nonzero(is_dip & ~is_known)
    dips = minima[source]
    dips[:, column] = nodes[node]
    return source, dips
