"""Compiled loops over toys: expected counts from a table, the Poisson χ², and its global minimum."""

import math
from typing import Any, NamedTuple

import numpy as np

from mobayes.lbl.compiling import compiled
from mobayes.physics.masses import Array

_MAX_STARTS = 24
_TWIN_DELTA = 1.0  # radians
_MAXIMAL_MIXING = 0.51  # the s23² at which disappearance is deepest
_DIFFERENCE = 0.003  # the step of finite differences, in units of a parameter's width


class Rates(NamedTuple):
    """Expected counts as a function of (|dm32|, δ, s23², energy scale), with the penalties of a fit."""

    table: Array  # [|dm32| node, energy-scale node, basis function of the angles, bin]
    axes: Array  # first node and spacing of |dm32|, then of the energy scale
    group: Any  # [bin]: its normalisation, or −1
    shape: Array  # [normalisation]: 1/sd² of its gamma prior
    pull: Array  # [2, parameter]: mean and 1/sd of a normal prior, or 0


@compiled
def angle_basis(delta: float, s23sq: float) -> tuple[float, ...]:
    """In constant matter every probability is exactly a linear combination of these seven functions."""
    mixed = math.sqrt(max(s23sq * (1 - s23sq), 0.0))
    cosine = mixed * math.cos(delta)
    return 1.0, s23sq, s23sq * s23sq, cosine, s23sq * cosine, cosine * cosine, mixed * math.sin(delta)


@compiled
def _cubic(position: float, nodes: int) -> tuple[int, tuple[float, float, float, float]]:
    """The first of four nodes around a position, and their Lagrange weights."""
    if nodes == 1:
        return 0, (1.0, 0.0, 0.0, 0.0)
    first = min(max(int(position) - 1, 0), nodes - 4)
    t = position - first
    a, b = t * (t - 1), (t - 2) * (t - 3)
    return first, (-(t - 1) * b / 6, t * b / 2, -a * (t - 3) / 2, a * (t - 2) / 6)


@compiled
def _expect(table: Array, axes: Array, point: Array, out: Array) -> None:
    splittings, scales, functions, bins = table.shape
    first_dm, by_dm = _cubic((point[0] - axes[0]) / axes[1], splittings)
    first_scale, by_scale = _cubic((point[3] - axes[2]) / axes[3], scales)
    basis = angle_basis(point[1], point[2]) if functions > 1 else (1.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0)
    for b in range(bins):
        out[b] = 0.0
    for i in range(min(4, splittings)):
        for j in range(min(4, scales)):
            for k in range(functions):
                weight = by_dm[i] * by_scale[j] * basis[k]
                for b in range(bins):
                    out[b] += weight * table[first_dm + i, first_scale + j, k, b]
    for b in range(bins):
        out[b] = max(out[b], 1e-30)


@compiled
def expected(rates: Rates, points: Array) -> Array:
    out = np.empty((len(points), rates.table.shape[3]))
    for index in range(len(points)):
        _expect(rates.table, rates.axes, points[index], out[index])
    return out


@compiled
def _cost(rates: Rates, counts: Array, point: Array, mean: Array) -> float:
    """−2 ln L with the normalisations profiled out, up to a function of the counts alone."""
    _expect(rates.table, rates.axes, point, mean)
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
        total += 0.5 * ((point[i] - rates.pull[0, i]) * rates.pull[1, i]) ** 2
    return 2 * total


@compiled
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


@compiled
def _descend(rates: Rates, counts: Array, point: Array, box: Array, mean: Array, scratch: Array, moving: Any) -> float:
    """Move ``point`` to its local minimum within ``box``, whose rows are the lower and upper limits and the widths."""
    hessian, work, gradient, above, step, trial = (
        scratch[:4],
        scratch[4:8],
        scratch[8],
        scratch[9],
        scratch[10],
        scratch[11],
    )
    value, damping, h = _cost(rates, counts, point, mean), 0.0, _DIFFERENCE
    for _ in range(200):
        for i in range(4):
            trial[i] = point[i]
        for i in range(4):
            moving[i] = box[1, i] > box[0, i]
            if moving[i]:
                trial[i] = point[i] - h * box[2, i]
                below = _cost(rates, counts, trial, mean)
                trial[i] = point[i] + h * box[2, i]
                above[i] = _cost(rates, counts, trial, mean)
                gradient[i], hessian[i, i] = (above[i] - below) / (2 * h), (above[i] + below - 2 * value) / (h * h)
                moving[i] = point[i] > box[0, i] if gradient[i] > 0 else point[i] < box[1, i]
                for j in range(i):
                    if moving[i] and moving[j]:
                        trial[j] = point[j] + h * box[2, j]
                        corner = _cost(rates, counts, trial, mean)
                        hessian[i, j] = hessian[j, i] = (corner - above[i] - above[j] + value) / (h * h)
                        trial[j] = point[j]
                trial[i] = point[i]
        while True:
            if _solve(hessian, gradient, moving, damping, work, step):
                gain = 0.0
                for i in range(4):
                    trial[i] = min(max(point[i] + step[i] * box[2, i], box[0, i]), box[1, i])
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


@compiled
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
def minimise(rates: Rates, counts: Array, log_l: Array, nodes: Array, sizes: Any, margin: float, box: Array) -> Array:
    """For each toy, the lowest cost and its parameters: a descent from each peak of ``log_l`` near the highest."""
    out = np.full((len(counts), 5), np.inf)
    mean, scratch, moving, point = np.empty(counts.shape[1]), np.zeros((12, 4)), np.zeros(4, np.bool_), np.empty(4)
    starts = np.empty(len(nodes), np.int64)
    for toy in range(len(counts)):
        row, found = log_l[toy], 0
        floor = row.max() - margin
        for node in range(len(row)):
            if row[node] >= floor and _is_peak(row, node, sizes):
                starts[found], found = node, found + 1
        if found > _MAX_STARTS:
            starts[:found] = starts[:found][np.argsort(-row[starts[:found]])]
        peaks = min(found, _MAX_STARTS)
        for start in range(peaks + 3):
            for i in range(4):
                point[i] = nodes[starts[start], i] if start < peaks else out[toy, i + 1]
            if start >= peaks:
                # δ and π − δ, like the two octants, make twin minima that can lie too close for the grid to part.
                axis = 2 if start == peaks + 2 else 1
                twin = (
                    2 * _MAXIMAL_MIXING - point[2]
                    if axis == 2
                    else point[1] + (_TWIN_DELTA if start == peaks else -_TWIN_DELTA)
                )
                if box[0, axis] == box[1, axis]:
                    continue
                point[axis] = min(max(twin, box[0, axis]), box[1, axis])
            value = _descend(rates, counts[toy], point, box, mean, scratch, moving)
            if value < out[toy, 0]:
                out[toy, 0] = value
                for i in range(4):
                    out[toy, i + 1] = point[i]
    return out


@compiled
def log_sums(log_l: Array, log_weight: Array) -> Array:
    """For each toy, ln Σ weight · L, and the largest ln L."""
    out = np.empty((len(log_l), 2))
    for toy in range(len(log_l)):
        top, total = log_l[toy].max(), 0.0
        for node in range(len(log_weight)):
            if log_l[toy, node] > top - 30:
                total += math.exp(log_l[toy, node] - top + log_weight[node])
        out[toy, 0], out[toy, 1] = top + math.log(total), top
    return out
