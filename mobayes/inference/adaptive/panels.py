"""Many one-dimensional integrals at once, adaptively and in log space.

Each panel gets a 17-point Clenshaw-Curtis rule. The rule includes the panel's ends, so a narrow peak that straddles
two panels is seen from both. The last Chebyshev coefficients bound the panel's error.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from mobayes.inference.chebyshev import panel_rule
from mobayes.physics.masses import Array, Real

Indices = NDArray[np.intp]


class IntegrandValues(NamedTuple):
    """An integrand at its nodes, with two quantities whose means over it are wanted too."""

    log_f: Array
    log_l: Array  # the part of ln f that is likelihood, averaged over any inner integral
    error: Array  # relative, of any inner integral

    @classmethod
    def exact(cls, log_f: Array, log_l: Array) -> "IntegrandValues":
        """Values [panel, node] that come from no inner integral."""
        return cls(log_f, log_l, np.zeros((len(log_f), 1)))

    def reshape(self, shape: tuple[int, ...]) -> "IntegrandValues":
        return IntegrandValues._make(each.reshape(shape) for each in self)


class _PanelSums(NamedTuple):
    """Of each panel."""

    top: Array  # the largest ln f
    value: Array  # the integral, in units of that f
    error: Array  # likewise
    hidden: Array  # ln f of a possible peak between the nodes


_ByPanel = TypeVar("_ByPanel", IntegrandValues, _PanelSums)
Integrand = Callable[[Indices, Array], IntegrandValues]  # of the row of each panel, and nodes[panel, node]

_ORDER = 17
GAPS_PER_PANEL = 10  # the widest gap between the nodes of a panel is this many times narrower than the panel
_MAX_DEPTH = 45
_MAX_PANELS_PER_ROW = 2000
_NODES, _WEIGHTS = panel_rule(_ORDER).nodes, panel_rule(_ORDER).weights
_RULE = panel_rule(_ORDER).columns(3)


@dataclass(frozen=True)
class Integrals:
    """The integral of each row, and the final nodes with their shares of it."""

    log_value: Array  # [row]
    error: Array  # [row], relative
    row: Indices  # [panel]
    nodes: Array  # [panel, node]
    share: Array  # [panel, node]; sums to 1 over a row
    values: IntegrandValues  # [panel, node]

    def mean(self, values: Array) -> Array:
        """The average over each row of values at the nodes, weighted by the integrand."""
        terms = self.share * np.where(self.share > 0, values, 0.0)
        return np.asarray(np.bincount(self.row, terms.sum(axis=1), len(self.log_value)), dtype=float)

    def as_values(self) -> IntegrandValues:
        """Each row's integral, as the integrand of a further one."""
        return IntegrandValues(self.log_value, self.mean(self.values.log_l), self.error + self.mean(self.values.error))


def integrate(integrand: Integrand, edges: Array, tolerance: float, log_small: Real = -np.inf) -> Integrals:
    """Integrate each row between its sorted ``edges[row]``, halving panels until the relative error is in tolerance.

    A row that does not get there is returned with the error that it has. An integral below exp(``log_small[row]``) is
    refined only until its error is that share of this larger value.
    """
    rows = len(edges)
    row, column = np.nonzero(edges[:, 1:] > edges[:, :-1])
    half = (edges[row, column + 1] - edges[row, column]) / 2
    centre = edges[row, column] + half
    values = integrand(row, centre[:, None] + half[:, None] * _NODES)
    summary = _summarise(values.log_f, half)
    for depth in range(_MAX_DEPTH + 1):
        top, value, error, hidden = summary
        peak = np.full(rows, -1e308)
        np.maximum.at(peak, row, top)
        scale = np.exp(top - peak[row])
        total = np.maximum(np.bincount(row, value * scale, rows), 1e-300)
        error = np.maximum(error * scale, half * np.exp(np.minimum(hidden - peak[row], 10))) / total[row]
        row_error, count = np.bincount(row, error, rows).astype(float), np.bincount(row, minlength=rows)
        allowed = tolerance * np.exp(np.clip(log_small - (peak + np.log(total)), 0, 700))
        open_rows = (row_error > allowed) & (count < _MAX_PANELS_PER_ROW)
        split = open_rows[row] & (error * count[row] > allowed[row])
        if depth == _MAX_DEPTH or not split.any():
            break
        keep, quarter = ~split, half[split] / 2
        new_row, new_half = np.tile(row[split], 2), np.tile(quarter, 2)
        new_centre = np.concatenate([centre[split] - quarter, centre[split] + quarter])
        new = integrand(new_row, new_centre[:, None] + new_half[:, None] * _NODES)
        row = np.concatenate([row[keep], new_row])
        centre, half = np.concatenate([centre[keep], new_centre]), np.concatenate([half[keep], new_half])
        values = _extended(values, keep, new)
        summary = _extended(summary, keep, _summarise(new.log_f, new_half))
    share = np.exp(values.log_f - peak[row, None]) * (half / total[row])[:, None] * _WEIGHTS
    log_value = np.where(peak > -1e308, peak + np.log(total), -np.inf)
    return Integrals(log_value, row_error, row, centre[:, None] + half[:, None] * _NODES, share, values)


def _extended(old: _ByPanel, keep: NDArray[np.bool_], new: _ByPanel) -> _ByPanel:
    """The kept panels of ``old``, followed by those of ``new``."""
    return type(old)._make(np.concatenate([before[keep], added]) for before, added in zip(old, new, strict=True))


def _summarise(log_f: Array, half: Array) -> _PanelSums:
    index, best = np.arange(len(log_f)), log_f.argmax(axis=1)
    top = log_f[index, best]
    finite_top = np.maximum(top, -1e308)
    sums = np.exp(log_f - finite_top[:, None]) @ _RULE
    # Where ln f falls steeply from the best node to the next, an unresolved peak may rise as far above it.
    drop = finite_top - np.minimum(
        log_f[index, np.maximum(best - 1, 0)], log_f[index, np.minimum(best + 1, _ORDER - 1)]
    )
    hidden = np.where((drop > 5) & (drop < np.inf), finite_top + drop, -np.inf)
    integral, last_coefficients = sums[:, 0], sums[:, 1:]
    return _PanelSums(top, half * integral, 2 * half * np.abs(last_coefficients).sum(axis=1), hidden)
