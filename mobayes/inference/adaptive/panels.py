"""Many one-dimensional integrals at once, adaptively and in log space.

Each panel gets a 17-point Clenshaw-Curtis rule. The rule includes the panel's ends, so a narrow peak that straddles
two panels is seen from both. The last Chebyshev coefficients bound the panel's error.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.polynomial import chebyshev
from numpy.typing import NDArray

from mobayes.physics.masses import Array

Indices = NDArray[np.intp]
# (row of each panel, nodes[panel, node]) -> [channel, panel, node]. Channel 0 is ln f; the others are carried along.
Integrand = Callable[[Indices, Array], Array]

_ORDER = 17
GAPS_PER_PANEL = 10  # the widest gap between the nodes of a panel is this many times narrower than the panel
_MAX_DEPTH = 45
_MAX_PANELS_PER_ROW = 2000


def lobatto(order: int) -> tuple[Array, Array]:
    """Chebyshev-Lobatto nodes on [−1, 1], and the matrix from values there to Chebyshev coefficients."""
    nodes = chebyshev.chebpts2(order)
    return nodes, np.asarray(np.linalg.inv(chebyshev.chebvander(nodes, order - 1)))


_NODES, _TO_COEFFICIENTS = lobatto(_ORDER)
_WEIGHTS = np.array([0 if k % 2 else 2 / (1 - k * k) for k in range(_ORDER)]) @ _TO_COEFFICIENTS
_RULE = np.column_stack([_WEIGHTS, _TO_COEFFICIENTS[-3:].T])
_NODES = _NODES * (1 - 1e-10)  # a jump exactly at a panel's end stays outside it


@dataclass(frozen=True)
class Integrals:
    """The integral of each row, and the final nodes with their shares of it."""

    log_value: Array  # [row]
    error: Array  # [row], relative
    row: Indices  # [panel]
    nodes: Array  # [panel, node]
    share: Array  # [panel, node]; sums to 1 over a row
    channels: Array  # [channel, panel, node]

    def mean(self, values: Array) -> Array:
        """The average over each row of values at the nodes, weighted by the integrand."""
        terms = self.share * np.where(self.share > 0, values, 0.0)
        return np.asarray(np.bincount(self.row, terms.sum(axis=1), len(self.log_value)), dtype=float)


def integrate(integrand: Integrand, edges: Array, tolerance: float) -> Integrals:
    """Integrate each row between its sorted ``edges[row]``, halving panels until the relative error is in tolerance.

    A row that does not get there is returned with the error that it has.
    """
    rows = len(edges)
    row, column = np.nonzero(edges[:, 1:] > edges[:, :-1])
    half = (edges[row, column + 1] - edges[row, column]) / 2
    centre = edges[row, column] + half
    channels = integrand(row, centre[:, None] + half[:, None] * _NODES)
    summary = _summarise(channels[0], half)
    for depth in range(_MAX_DEPTH + 1):
        top, value, error, hidden = summary
        peak = np.full(rows, -1e308)
        np.maximum.at(peak, row, top)
        scale = np.exp(top - peak[row])
        total = np.maximum(np.bincount(row, value * scale, rows), 1e-300)
        error = np.maximum(error * scale, half * np.exp(np.minimum(hidden - peak[row], 10))) / total[row]
        row_error, count = np.bincount(row, error, rows).astype(float), np.bincount(row, minlength=rows)
        open_rows = (row_error > tolerance) & (count < _MAX_PANELS_PER_ROW)
        split = open_rows[row] & (error * count[row] > tolerance)
        if depth == _MAX_DEPTH or not split.any():
            break
        keep, quarter = ~split, half[split] / 2
        new_row, new_half = np.tile(row[split], 2), np.tile(quarter, 2)
        new_centre = np.concatenate([centre[split] - quarter, centre[split] + quarter])
        new = integrand(new_row, new_centre[:, None] + new_half[:, None] * _NODES)
        row = np.concatenate([row[keep], new_row])
        centre, half = np.concatenate([centre[keep], new_centre]), np.concatenate([half[keep], new_half])
        channels = np.concatenate([channels[:, keep], new], axis=1)
        summary = np.concatenate([summary[:, keep], _summarise(new[0], new_half)], axis=1)
    share = np.exp(channels[0] - peak[row, None]) * (half / total[row])[:, None] * _WEIGHTS
    log_value = np.where(peak > -1e308, peak + np.log(total), -np.inf)
    return Integrals(log_value, row_error, row, centre[:, None] + half[:, None] * _NODES, share, channels)


def _summarise(log_f: Array, half: Array) -> Array:
    """For each panel: the largest ln f; the integral and its error in that unit; and ln f of a possible hidden peak."""
    index, best = np.arange(len(log_f)), log_f.argmax(axis=1)
    top = log_f[index, best]
    finite_top = np.maximum(top, -1e308)
    sums = np.exp(log_f - finite_top[:, None]) @ _RULE
    # Where ln f falls steeply from the best node to the next, an unresolved peak may rise as far above it.
    drop = finite_top - np.minimum(
        log_f[index, np.maximum(best - 1, 0)], log_f[index, np.minimum(best + 1, _ORDER - 1)]
    )
    hidden = np.where((drop > 5) & (drop < np.inf), finite_top + drop, -np.inf)
    return np.array([top, half * sums[:, 0], 2 * half * np.abs(sums[:, 1:]).sum(axis=1), hidden])
