"""Compiled loops over toys: expected counts from a table, the Poisson χ², and its global minimum.

Arrays are allocated and sorted outside the compiled code: each NumPy function inside it adds to the first run's wait.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from mobayes.lbl.compiling import compiled, internal
from mobayes.lbl.parameters import DELTA, DM32, ENERGY_SCALE, S23SQ
from mobayes.physics.masses import Array

_MAX_STARTS = 24
_TWIN_DELTA = 1.0  # radians
_MAXIMAL_MIXING = 0.51  # the s23² at which disappearance is deepest
_DIFFERENCE = 0.003  # the step of finite differences, in units of a parameter's width
_NEGLIGIBLE = -30.0  # ln L below the largest
_EXP_SERIES = tuple(1 / math.factorial(k) for k in range(11, -1, -1))


class Axis(NamedTuple):
    """Evenly spaced nodes."""

    first: float
    step: float


class Box(NamedTuple):
    """Where a fit may go, and the scale on which χ² changes. Each field is [parameter]."""

    low: Array
    high: Array
    width: Array


class Rates(NamedTuple):
    """Expected counts as a function of (|dm32|, δ, s23², energy scale), with the penalties of a fit."""

    table: Array  # [|dm32| node, energy-scale node, basis function of the angles, bin]
    dm32_axis: Axis
    scale_axis: Axis
    group: Any  # [bin]: its normalisation, or −1
    shape: Array  # [normalisation]: 1/sd² of its gamma prior
    prior_mean: Array  # [parameter]
    prior_inverse_sd: Array  # [parameter]: 0 unless the prior is normal


class _Scratch(NamedTuple):
    """The arrays of a descent, which are allocated once for all toys."""

    point: Array
    mean: Array  # the counts expected at the last point tried
    hessian: Array
    work: Array
    gradient: Array
    above: Array  # the cost one small step up each parameter
    step: Array
    trial: Array
    moving: Any  # whether each parameter is free and not pressed against the box


def angle_basis(delta: float, s23sq: float) -> tuple[float, ...]:
    """In constant matter every probability is exactly a linear combination of these seven functions."""
    mixed = math.sqrt(max(s23sq * (1 - s23sq), 0.0))
    cosine = mixed * math.cos(delta)
    return 1.0, s23sq, s23sq * s23sq, cosine, s23sq * cosine, cosine * cosine, mixed * math.sin(delta)


_angle_basis = internal(angle_basis)


@internal
def _cubic(position: float, nodes: int) -> tuple[int, tuple[float, float, float, float]]:
    """The first of four nodes around a position, and their Lagrange weights."""
    if nodes == 1:
        return 0, (1.0, 0.0, 0.0, 0.0)
    first = min(max(int(position) - 1, 0), nodes - 4)
    t = position - first
    a, b = t * (t - 1), (t - 2) * (t - 3)
    return first, (-(t - 1) * b / 6, t * b / 2, -a * (t - 3) / 2, a * (t - 2) / 6)


@internal
def _expect(table: Array, dm32_axis: Axis, scale_axis: Axis, point: Array, out: Array) -> None:
    """Write the counts at ``point`` to ``out``."""
    splittings, scales, functions, bins = table.shape
    first_dm, by_dm = _cubic((point[DM32] - dm32_axis.first) / dm32_axis.step, splittings)
    first_scale, by_scale = _cubic((point[ENERGY_SCALE] - scale_axis.first) / scale_axis.step, scales)
    basis = _angle_basis(point[DELTA], point[S23SQ]) if functions > 1 else (1.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0)
    for b in range(bins):
        out[b] = 0.0
    for i in range(min(4, splittings)):
        for j in range(min(4, scales)):
            weight, cell = by_dm[i] * by_scale[j], table[first_dm + i, first_scale + j]
            if functions == 1:
                for b in range(bins):
                    out[b] += weight * cell[0, b]
                continue
            for b in range(bins):
                total = 0.0
                for k in range(7):  # a constant, so that the compiler unrolls it
                    total += basis[k] * cell[k, b]
                out[b] += weight * total
    for b in range(bins):
        out[b] = max(out[b], 1e-30)


@compiled
def _expect_each(table: Array, dm32_axis: Axis, scale_axis: Axis, points: Array, out: Array) -> None:
    for index in range(len(points)):
        _expect(table, dm32_axis, scale_axis, points[index], out[index])


def expected(rates: Rates, points: Array) -> Array:
    """Counts [point, bin]."""
    out = np.empty((len(points), rates.table.shape[3]))
    _expect_each(rates.table, rates.dm32_axis, rates.scale_axis, points, out)
    return out


@internal
def _cost(rates: Rates, counts: Array, point: Array, mean: Array) -> float:
    """−2 ln L with the normalisations profiled out, up to a function of the counts alone."""
    _expect(rates.table, rates.dm32_axis, rates.scale_axis, point, mean)
    total = 0.0
    for b in range(len(counts)):
        total += (mean[b] if rates.group[b] < 0 else 0.0) - counts[b] * math.log(mean[b])
    for g in range(len(rates.shape)):
        seen, due = 0.0, 0.0
        for b in range(len(counts)):
            if rates.group[b] == g:
                seen, due = seen + counts[b], due + mean[b]
        total += (seen + rates.shape[g]) * math.log1p(due / rates.shape[g])
    for i in range(4):
        pull = (point[i] - rates.prior_mean[i]) * rates.prior_inverse_sd[i]
        total += 0.5 * pull * pull
    return 2 * total


@internal
def _solve(hessian: Array, gradient: Array, moving: Any, damping: float, work: Array, step: Array) -> bool:
    """The damped Newton step of the moving parameters, by elimination; false if the matrix is not positive."""
    for i in range(4):
        for j in range(4):
            work[i, j] = hessian[i, j] if moving[i] and moving[j] else 0.0
        work[i, i] += damping if moving[i] else 1.0
        step[i] = -gradient[i] if moving[i] else 0.0
    for i in range(4):
        if not work[i, i] > 0:
            return False
        for j in range(4):
            if j != i and work[j, i] != 0:
                factor = work[j, i] / work[i, i]
                step[j] -= factor * step[i]
                for k in range(4):
                    work[j, k] -= factor * work[i, k]
    for i in range(4):
        step[i] /= work[i, i]
    return True


@internal
def _descend(rates: Rates, counts: Array, box: Box, scratch: _Scratch) -> float:
    """Move ``scratch.point`` to its local minimum within ``box``, by damped Newton steps, and return the cost there."""
    point, mean, hessian, work, gradient, above, step, trial, moving = scratch
    value, damping, h = _cost(rates, counts, point, mean), 0.0, _DIFFERENCE
    for _ in range(200):
        for i in range(4):
            trial[i] = point[i]
        for i in range(4):
            moving[i] = box.high[i] > box.low[i]
            if moving[i]:
                trial[i] = point[i] - h * box.width[i]
                below = _cost(rates, counts, trial, mean)
                trial[i] = point[i] + h * box.width[i]
                above[i] = _cost(rates, counts, trial, mean)
                gradient[i], hessian[i, i] = (above[i] - below) / (2 * h), (above[i] + below - 2 * value) / (h * h)
                moving[i] = point[i] > box.low[i] if gradient[i] > 0 else point[i] < box.high[i]
                for j in range(i):
                    if moving[i] and moving[j]:
                        trial[j] = point[j] + h * box.width[j]
                        corner = _cost(rates, counts, trial, mean)
                        hessian[i, j] = hessian[j, i] = (corner - above[i] - above[j] + value) / (h * h)
                        trial[j] = point[j]
                trial[i] = point[i]
        while True:
            if _solve(hessian, gradient, moving, damping, work, step):
                gain = 0.0
                for i in range(4):
                    trial[i] = min(max(point[i] + step[i] * box.width[i], box.low[i]), box.high[i])
                    gain -= gradient[i] * step[i] / 2 if moving[i] else 0.0
                if gain < 1e-12:
                    return value
                new = _cost(rates, counts, trial, mean)
                if new < value:
                    break
            damping = max(4 * damping, 1e-4)
            if damping > 1e15:
                return value
        for i in range(4):
            point[i] = trial[i]
        if damping == 0 and gain < 1e-6:  # the next Newton step would gain its square
            return new
        value, damping = new, damping / 8 if damping > 1e-4 else 0.0
    return value


@internal
def _is_peak(log_l: Array, node: int, sizes: Any) -> bool:
    stride = 1
    for axis in range(3, -1, -1):
        place = node // stride % sizes[axis]
        if place > 0 and log_l[node - stride] >= log_l[node]:
            return False
        if place < sizes[axis] - 1 and log_l[node + stride] > log_l[node]:
            return False
        stride *= sizes[axis]
    return True


@compiled
def _find_peaks(log_l: Array, floor: Array, sizes: Any, starts: Any, peaks: Any) -> None:
    """Write each toy's peaks above its ``floor`` to ``starts``, and their number to ``peaks``. The highest are kept."""
    for toy in range(len(log_l)):
        row, kept, least, found = log_l[toy], starts[toy], floor[toy], 0
        for node in range(len(row)):
            if row[node] < least or not _is_peak(row, node, sizes):
                continue
            if found < _MAX_STARTS:
                kept[found] = node
                found += 1
                continue
            worst = 0
            for other in range(found):
                if row[kept[other]] < row[kept[worst]]:
                    worst = other
            if row[node] > row[kept[worst]]:
                kept[worst] = node
        peaks[toy] = found


@compiled
def _descend_from(
    rates: Rates, counts: Array, starts: Array, peaks: Any, box: Box, scratch: _Scratch, lowest: Array, best: Array
) -> None:
    """Write each toy's ``lowest`` cost and ``best`` point, from ``starts`` [toy, peak, parameter] and their twins."""
    point = scratch.point
    for toy in range(len(counts)):
        found = peaks[toy]
        for start in range(found + 3):
            for i in range(4):
                point[i] = starts[toy, start, i] if start < found else best[toy, i]
            if start >= found:
                # δ and π − δ, like the two octants, make twin minima that can lie too close for the grid to part.
                if start == found:
                    axis, twin = DELTA, point[DELTA] + _TWIN_DELTA
                elif start == found + 1:
                    axis, twin = DELTA, point[DELTA] - _TWIN_DELTA
                else:
                    axis, twin = S23SQ, 2 * _MAXIMAL_MIXING - point[S23SQ]
                if box.low[axis] == box.high[axis]:
                    continue
                point[axis] = min(max(twin, box.low[axis]), box.high[axis])
            value = _descend(rates, counts[toy], box, scratch)
            if value < lowest[toy]:
                lowest[toy] = value
                for i in range(4):
                    best[toy, i] = point[i]


def minimise(
    rates: Rates, counts: Array, log_l: Array, nodes: Array, sizes: Any, margin: float, box: Box
) -> tuple[Array, Array]:
    """For each toy, the lowest cost and its parameters: a descent from each peak of ``log_l`` near the highest."""
    toys, bins = counts.shape
    starts, peaks = np.zeros((toys, _MAX_STARTS), np.int64), np.zeros(toys, np.int64)
    _find_peaks(log_l, log_l.max(axis=1) - margin, sizes, starts, peaks)
    hessian, work = np.zeros((2, 4, 4))
    point, gradient, above, step, trial = np.zeros((5, 4))
    scratch = _Scratch(point, np.zeros(bins), hessian, work, gradient, above, step, trial, np.zeros(4, bool))
    lowest, best = np.full(toys, np.inf), np.full((toys, 4), np.inf)
    _descend_from(rates, counts, nodes[starts[:, : peaks.max()]], peaks, box, scratch, lowest, best)
    return lowest, best


@compiled
def _exponentiate(log_l: Array, largest: Array) -> None:
    """Replace ln L by L over the toy's largest, as exp(x/64)⁶⁴. The series is good to 1e-10, and vectorises."""
    for toy in range(len(log_l)):
        row, top = log_l[toy], largest[toy]
        for node in range(len(row)):
            x, value = row[node] - top, 0.0
            for coefficient in _EXP_SERIES:
                value = value * (x / 64) + coefficient
            for _ in range(6):
                value *= value
            row[node] = value if x > _NEGLIGIBLE else 0.0


def log_sums(log_l: Array, weights: Array) -> tuple[Array, Array]:
    """For each toy, ln Σ weight · L, and the largest ln L. It overwrites ``log_l``."""
    largest = log_l.max(axis=1)
    _exponentiate(log_l, largest)
    return largest + np.log(np.einsum("tn,n->t", log_l, weights)), largest
