"""A Gaussian for each cell, exp(−g·d − d·H·d/2), and random points that follow it.

A cell bounds the boxed coordinates b. For given b, the open ones are normal, with the covariance H_oo⁻¹ and a mean that
moves by −H_oo⁻¹ H_ob per unit of b. Integrating them out leaves the curvature H_bb − H_bo H_oo⁻¹ H_ob.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy.special import log_ndtr, ndtri, ndtri_exp

from mobayes.globalfit.evidence.coordinates import LOG_ROOT_TAU
from mobayes.globalfit.newton import LONGEST_STEP, newton_step
from mobayes.physics.masses import Array

_FLATTEST = 0.01  # the least curvature along a boxed coordinate, for a cell of unit width
_WIDE_SHARE = 1 / 16  # of the points have wider boxed coordinates, and as many have wider open ones
_WIDER_BOXED = 2.5
_WIDER_OPEN = 1.6


class CellModels(NamedTuple):
    """gradient · d + d · curvature · d / 2 in each cell, where d is the distance from ``centre``."""

    low: Array  # [cell, boxed]
    high: Array
    centre: Array  # [cell, coordinate]
    gradient: Array
    curvature: Array  # [cell, coordinate, coordinate]


class Gaussians(NamedTuple):
    """exp(−quadratic) in each cell, as the boxed coordinates and then the open ones for given boxed ones."""

    low: Array  # [cell, boxed]
    high: Array
    mode: Array  # [cell, coordinate]: the quadratic's lowest point in the cell
    gradient: Array  # [cell, boxed]: at the mode, so it is zero unless the mode is on that face
    curvature: Array  # [cell, boxed, boxed], with the open coordinates integrated out
    drift: Array  # [cell, open, boxed]: how the open coordinates' mean follows the boxed ones
    spread: Array  # [cell, open, open]: a triangular root of their covariance


def rows(table: Any, index: Any) -> Any:
    """Some rows of every array in a named tuple."""
    return table._make(each[index] for each in table)


def times(matrices: Array, vectors: Array) -> Array:
    return (matrices @ vectors[..., None])[..., 0]


def gaussians(model: CellModels) -> Gaussians:
    boxed = model.low.shape[1]
    centre, gradient, curvature = model.centre, model.gradient, model.curvature
    covariance = np.asarray(np.linalg.inv(curvature[:, boxed:, boxed:]), dtype=float)
    drift = -covariance @ curvature[:, boxed:, :boxed]
    least = _FLATTEST / (model.high - model.low) ** 2
    reduced = curvature[:, :boxed, :boxed] + curvature[:, :boxed, boxed:] @ drift + least[:, None] * np.eye(boxed)
    slope = gradient[:, :boxed] + times(drift.mT, gradient[:, boxed:])
    step = _lowest_in_box(slope, reduced, model.low - centre[:, :boxed], model.high - centre[:, :boxed])
    mode = centre + np.hstack([step, times(drift, step) - times(covariance, gradient[:, boxed:])])
    spread = np.asarray(np.linalg.cholesky((covariance + covariance.mT) / 2), dtype=float)
    return Gaussians(model.low, model.high, mode, slope + times(reduced, step), reduced, drift, spread)


def _lowest_in_box(gradient: Array, curvature: Array, low: Array, high: Array) -> Array:
    """The step that minimises a convex quadratic within bounds. A second step frees what the first has pinned."""
    width = (high - low) / LONGEST_STEP
    gradient, curvature = gradient * width, curvature * width[:, :, None] * width[:, None]
    step = np.zeros_like(gradient)
    for _ in range(2 if gradient.shape[1] else 0):
        step += newton_step(gradient + times(curvature, step), curvature, low / width - step, high / width - step)
    return np.clip(step * width, low, high)


def open_mean(cells: Gaussians, boxed: Array) -> Array:
    """The mean of the open coordinates, for boxed ones [cell, point, boxed]."""
    size = boxed.shape[-1]
    return cells.mode[:, None, size:] + (boxed - cells.mode[:, None, :size]) @ cells.drift.mT


def draw(cells: Gaussians, uniforms: Array) -> tuple[Array, Array]:
    """Points [cell, point, coordinate] and ln of their density, from numbers in (0, 1), of which each takes two more.

    A small share of them is spread wider, which tames the weights where the model is too narrow.
    """
    size = cells.low.shape[1]
    boxed, log_boxed = _draw_boxed(cells, uniforms[..., :size], is_wide=uniforms[..., size] < _WIDE_SHARE)
    normal = ndtri(uniforms[..., size + 2 :])
    normal[uniforms[..., size + 1] < _WIDE_SHARE] *= _WIDER_OPEN
    half_square, count = (normal**2).sum(axis=-1) / 2, normal.shape[-1]
    log_open = np.logaddexp(
        math.log1p(-_WIDE_SHARE) - half_square,
        math.log(_WIDE_SHARE / _WIDER_OPEN**count) - half_square / _WIDER_OPEN**2,
    )
    log_open -= (np.log(np.diagonal(cells.spread, axis1=1, axis2=2)) + LOG_ROOT_TAU).sum(axis=1)[:, None]
    return np.concatenate([boxed, open_mean(cells, boxed) + normal @ cells.spread.mT], axis=-1), log_boxed + log_open


def _draw_boxed(cells: Gaussians, uniforms: Array, is_wide: Any) -> tuple[Array, Array]:
    """Each coordinate in turn from a truncated normal, given those before it.

    The faces that bound the later ones are stood in for by Gaussians of the same variance.
    """
    size, widths = cells.low.shape[1], cells.high - cells.low
    faces = 12 / widths**2 + cells.gradient**2
    reduced, conditionals = cells.curvature, list[Array]()
    for axis in reversed(range(size)):
        row = reduced[:, axis]
        conditionals.insert(0, row)
        precision = row[:, axis] + faces[:, axis]
        reduced = reduced[:, :axis, :axis] - row[:, :axis, None] * row[:, None, :axis] / precision[:, None, None]

    steps, log_densities = np.zeros_like(uniforms), np.zeros((2, *uniforms.shape[:2]))  # narrow and wide
    low, high = cells.low - cells.mode[:, :size], cells.high - cells.mode[:, :size]
    for axis, row in enumerate(conditionals):
        variance = 1 / row[:, axis, None]
        mean = -(cells.gradient[:, axis, None] + times(steps[..., :axis], row[:, :axis])) * variance
        sd = np.multiply.outer((1, _WIDER_BOXED), np.sqrt(variance))
        normals = _Truncated.between((low[:, axis, None] - mean) / sd, (high[:, axis, None] - mean) / sd)
        chosen = _Truncated._make(np.where(is_wide, wide, narrow) for narrow, wide in normals)
        distance = np.where(is_wide, sd[1], sd[0]) * chosen.quantile(uniforms[..., axis])
        steps[..., axis] = np.clip(mean + distance, low[:, axis, None], high[:, axis, None])
        log_densities -= (distance / sd) ** 2 / 2 + LOG_ROOT_TAU + np.log(sd * normals.inside) + normals.log_below
    log_density = np.logaddexp(math.log1p(-_WIDE_SHARE) + log_densities[0], math.log(_WIDE_SHARE) + log_densities[1])
    return cells.mode[:, None, :size] + steps, log_density


class _Truncated(NamedTuple):
    """The unit normal between two bounds. One in the upper tail is mirrored, so that neither tail loses digits."""

    mirrored: Any
    log_below: Array  # ln of the mass below the upper bound
    inside: Array  # the share of that which is above the lower one

    @classmethod
    def between(cls, low: Array, high: Array) -> "_Truncated":
        mirrored = low > 0
        log_low, log_high = log_ndtr(np.where(mirrored, -high, low)), log_ndtr(np.where(mirrored, -low, high))
        return cls(mirrored, log_high, -np.expm1(log_low - log_high))

    def quantile(self, share: Array) -> Array:
        value = ndtri_exp(self.log_below + np.log1p(-self.inside * np.where(self.mirrored, share, 1 - share)))
        return np.where(self.mirrored, -value, value)
