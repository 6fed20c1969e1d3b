"""Where the descents of a global fit start: the local minima of a scan over |dm32|, δCP and s23²."""

import math
from typing import NamedTuple

import numpy as np
from scipy.ndimage import minimum_filter

from mobayes.experiments.parameters import BEAM_ANGLES, DELTA, DM32, S23SQ, Indices
from mobayes.globalfit.linearised import LinearisedSpectra, dm32_steps, linearised
from mobayes.globalfit.objective import Objective
from mobayes.physics.angle_basis import MAXIMAL_MIXING
from mobayes.physics.masses import Array

_DELTA_NODES = 6  # for each sign of cos δ
_S23SQ_STEP = 0.035
_LONGEST_DM32_STEP = 2e-4  # eV²
_MOST_DM32_NODES = 2000
_MOST_STARTS = 24
_LARGEST_BEAM_SCALES = (0.7, 0.06)  # of a first step in δCP and s23²
_RELATIVE_SCAN_ERROR = 0.3  # of the scan's χ², beside the absolute one below
_SCAN_ERROR = 12.0  # in χ²


class Starts(NamedTuple):
    toy: Indices
    points: Array


class StartGrid:
    """The nodes of a fit between the bounds ``low`` and ``high``. The other parameters keep their first guess.

    ``scales`` is, for each parameter, a distance over which χ² is roughly quadratic.
    """

    def __init__(self, objective: Objective, low: Array, high: Array) -> None:
        self._objective, self._low, self._high = objective, low, high
        self._guess, self._spacing = np.clip(objective.guess, low, high), np.divide(objective.scales(), 2)
        self.scales = np.array([5 * each.sd or (each.high - each.low) / 4 for each in objective.priors])
        if objective.spectra is not None:  # whose pulls are relative changes
            columns = len(objective.spectra.nuisances) + len(self._spacing)
            self.scales[:columns] = np.minimum(self.scales[:columns], 1)
        self.scales[BEAM_ANGLES] = np.minimum(_LARGEST_BEAM_SCALES, self._spacing[BEAM_ANGLES])
        splittings, self.scales[DM32] = self._dm32_axis()
        deltas, s23sqs = self._delta_axis(), self._s23sq_axis()
        self._shape = (len(splittings), *deltas.shape, *s23sqs.shape)
        self.size = math.prod(self._shape)

        nodes = np.tile(self._guess, (len(splittings), deltas.size, s23sqs.size, 1))
        nodes[..., DM32] = splittings[:, None, None]
        nodes[..., DELTA], nodes[..., S23SQ] = deltas.reshape(-1, 1), s23sqs.ravel()
        self._nodes = nodes.reshape(self.size, -1)
        self._spectra: LinearisedSpectra | None = None
        if objective.spectra is not None:
            self._spectra = linearised(objective, nodes.reshape(len(splittings), -1, len(low)), high > low)

    def starts(self, toys: Indices) -> Starts:
        """For each of those toys, the nodes that could lead to its lowest χ².

        Each octant, and each sign of cos δ, has local minima of its own, since mirror solutions can lie close together.
        """
        chi2 = self._scan(toys)
        grid = chi2.reshape(-1, *self._shape)
        is_start = (grid <= minimum_filter(grid, size=(1, 3, 1, 3, 1, 3), mode="nearest")).reshape(chi2.shape)
        if self._spectra is not None and len(self._objective.datasets) == 1:  # whose scan follows χ² between the nodes
            lowest = chi2.min(axis=1, keepdims=True)
            is_start &= chi2 <= lowest + _SCAN_ERROR + _RELATIVE_SCAN_ERROR * np.abs(lowest)
        row, node = np.nonzero(is_start)
        order = np.lexsort((chi2[row, node], row))
        row, node = row[order], node[order]
        among_best = np.arange(len(row)) - np.searchsorted(row, row) < _MOST_STARTS
        return Starts(toys[row[among_best]], self._nodes[node[among_best]])

    def profile(self, column: int) -> tuple[Array, Array]:
        """The nodes along |dm32| or s23², and roughly the first toy's lowest χ² at each."""
        nodes, place = np.unique(self._nodes[:, column], return_inverse=True)
        chi2 = np.full(len(nodes), np.inf)
        np.minimum.at(chi2, place, self._scan(np.zeros(1, dtype=int))[0])
        return nodes, chi2

    def _scan(self, toys: Indices) -> Array:
        """Roughly χ², as [toy, node]."""
        objective = self._objective
        chi2 = np.tile(objective.penalty(self._nodes), (len(toys), 1))
        if objective.spectra is not None and self._spectra is not None:
            counts = objective.spectra.counts
            chi2 += self._spectra.chi2(counts[toys] if len(counts) > 1 else counts)
        if len(objective.datasets) > 1 or objective.spectra is None:
            nodes, toy = np.tile(self._nodes, (len(toys), 1)), np.repeat(toys, self.size)
            for dataset, points in objective.each_dataset(nodes, toy):
                if dataset is not objective.spectra:
                    chi2 += dataset.checked_chi2(points).reshape(chi2.shape)
        return chi2

    def _range(self, column: int) -> tuple[float, float]:
        """That of the prior, where a fit may go further."""
        low, high = np.clip(self._objective.priors[column].bounds, self._low[column], self._high[column])
        return low, high

    def _dm32_axis(self) -> tuple[Array, float]:
        """The nodes, and the scale."""
        low, high = self._range(DM32)
        step = scale = min(_LONGEST_DM32_STEP, self._spacing[DM32])
        if low == high:
            return np.array([low]), scale
        if self._objective.spectra is not None:
            linear, radian = dm32_steps(self._objective, self._guess, low, high)
            step, scale = min(step, linear), min(radian, self._spacing[DM32])
        return np.linspace(low, high, min(math.ceil((high - low) / step) + 2, _MOST_DM32_NODES)), scale

    def _delta_axis(self) -> Array:
        """[half of the range, node]"""
        if self._low[DELTA] == self._high[DELTA]:
            return self._guess[[[DELTA]]]
        low, high = (-math.pi / 2, 1.5 * math.pi) if self._objective.priors[DELTA].periodic else self._range(DELTA)
        count = max(_DELTA_NODES, math.ceil((high - low) / 2 / self._spacing[DELTA]))
        return _midpoints(low, high, 2 * count).reshape(2, -1)

    def _s23sq_axis(self) -> Array:
        """[octant, node]"""
        low, high = self._range(S23SQ)
        if low == high:
            return np.array([[low]])
        middle = MAXIMAL_MIXING if low < MAXIMAL_MIXING < high else (low + high) / 2
        count = max(math.ceil((high - low) / 2 / min(_S23SQ_STEP, self._spacing[S23SQ])), 3)
        return np.array([_midpoints(low, middle, count), _midpoints(middle, high, count)])


def _midpoints(low: float, high: float, count: int) -> Array:
    return low + (high - low) * (np.arange(count) + 0.5) / count
