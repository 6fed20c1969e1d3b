"""Newton's step within bounds, for many points at once.

The step s lowers the quadratic model g·s + s·H·s/2. It goes along −H⁻¹g until a parameter meets a bound; that parameter
then stays there, and the others go on in the same way. Where H is not positive definite it is made so, so that every
step leads downhill.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from mobayes.experiments.parameters import Indices, Mask
from mobayes.physics.masses import Array

LONGEST_STEP = 8.0  # that the bounds may allow
_TOUCHING = 1e-12  # the distance from a bound that rounding can leave


def newton_step(gradient: Array, hessian: Array, low: Array, high: Array) -> Array:
    """The step [point, parameter], for bounds ``low`` ≤ 0 ≤ ``high`` on it. The parameters should be scaled alike."""
    free = np.where(gradient > 0, low < -_TOUCHING, high > _TOUCHING)
    direction = _downhill(gradient, hessian, free)
    if ((low <= direction) & (direction <= high)).all():
        return direction

    steps, going = np.zeros_like(gradient), np.arange(len(gradient))
    step = np.zeros_like(gradient)
    for _ in range(gradient.shape[1]):
        room = np.where(direction > 0, high, low) - step
        allowed = np.divide(room, direction, out=np.full_like(room, np.inf), where=direction != 0)
        share = np.clip(allowed.min(axis=1, keepdims=True), 0, 1)
        steps[going] = step = step + share * direction
        free &= allowed > share + _TOUCHING
        blocked = np.flatnonzero((share[:, 0] < 1) & free.any(axis=1))
        if not len(blocked):
            break
        going, free = going[blocked], rows(free, blocked)
        step, gradient, hessian, low, high = (rows(each, blocked) for each in (step, gradient, hessian, low, high))
        direction = _downhill(gradient + np.einsum("nij,nj->ni", hessian, step), hessian, free)
    return steps


def rows(array: NDArray[Any], places: Indices) -> NDArray[Any]:
    """``array[places]`` in Fortran's order, in which sums over a few parameters run along the points and are quick."""
    return array.T.take(places, axis=-1).T


def _downhill(gradient: Array, hessian: Array, free: Mask) -> Array:
    """−H⁻¹g in the ``free`` parameters. LAPACK takes one matrix at a time, which is slow for many small ones."""
    count, size = gradient.shape
    if not free.all():
        gradient, hessian = gradient * free, hessian * (free[:, :, None] & free[:, None])
    if size <= 4 or (size <= 16 and count >= 50):
        return _by_elimination(gradient.T.copy(), hessian.T.copy()).T
    return _by_cholesky(gradient, hessian)


def _by_elimination(gradient: Array, hessian: Array) -> Array:
    """Gaussian elimination, with the points along the last axis. A pivot that is negative or too small is raised."""
    size = len(gradient)
    for i in range(size):
        hessian[i, i] = np.maximum(np.abs(hessian[i, i]), np.abs(gradient[i]) / (2 * LONGEST_STEP) + 1e-10)
        if i + 1 < size:
            factors = hessian[i + 1 :, i] / hessian[i, i]
            gradient[i + 1 :] -= factors * gradient[i]
            hessian[i + 1 :, i + 1 :] -= factors[:, None] * hessian[i, i + 1 :]
    step = np.empty_like(gradient)
    for i in reversed(range(size)):
        step[i] = -(gradient[i] + (hessian[i, i + 1 :] * step[i + 1 :]).sum(axis=0)) / hessian[i, i]
    return step


def _by_cholesky(gradient: Array, hessian: Array) -> Array:
    """Where Cholesky's method fails, each eigenvalue is replaced by its size."""
    from scipy.linalg.lapack import dposv

    scale = (np.abs(np.einsum("nii->ni", hessian)) + 1e-6) ** -0.5
    matrices = hessian * scale[:, :, None] * scale[:, None] + 1e-7 * np.eye(gradient.shape[1])
    force, step, indefinite = -gradient * scale, np.empty_like(gradient), []
    for point, matrix in enumerate(matrices):
        _, step[point], failed = dposv(matrix, force[point])
        if failed:
            indefinite.append(point)
    if indefinite:
        values, vectors = np.linalg.eigh(matrices[indefinite])
        along = np.einsum("nij,ni->nj", vectors, force[indefinite]) / (np.abs(values) + 1e-7)
        step[indefinite] = np.einsum("nij,nj->ni", vectors, along) * (gradient[indefinite] != 0)
    return np.asarray(step * scale)
