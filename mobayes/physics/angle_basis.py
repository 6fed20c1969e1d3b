"""The dependence of an oscillation probability on δCP and θ23.

In constant matter, at fixed splittings, θ12 and θ13, every probability is a linear combination of seven functions:

    1,  s23²,  s23⁴,  m cos δ,  s23² m cos δ,  m² cos² δ,  m sin δ,    where m = s23 c23.

So the counts at seven pairs of δ and s23² give those at every other pair. Each function is f(δ) · g(s23²).
"""

import math

import numpy as np

from mobayes.physics.masses import Array

# Pairs of δCP and s23² at which the seven functions are independent.
PROBE_ANGLES = np.array([(0, 0.1), (0, 0.5), (0, 0.9), (math.pi, 0.3), (math.pi, 0.7), (1.5, 0.5), (-1.5, 0.5)])
MAXIMAL_MIXING = 0.511  # the s23² at which νμ disappear most, 1 / (2 c13²). The octants mirror each other about it


def delta_factors(delta: Array, with_derivatives: bool = False) -> Array:
    """f as [derivative, function, point]: the values alone, or with the first and second derivatives."""
    one, cos, sin = np.ones_like(delta), np.cos(delta), np.sin(delta)
    rows = [[one, one, one, cos, cos, cos * cos, sin]]
    if with_derivatives:
        zero = np.zeros_like(delta)
        rows.append([zero, zero, zero, -sin, -sin, -2 * sin * cos, cos])
        rows.append([zero, zero, zero, -cos, -cos, 2 - 4 * cos * cos, -sin])
    return np.array(rows)


def s23sq_factors(s23sq: Array, with_derivatives: bool = False) -> Array:
    """g, likewise."""
    one, m = np.ones_like(s23sq), np.sqrt(np.maximum(s23sq * (1 - s23sq), 0))
    rows = [[one, s23sq, s23sq * s23sq, m, s23sq * m, m * m, m]]
    if with_derivatives:
        zero, inverse = np.zeros_like(s23sq), 1 / m
        first, second = (0.5 - s23sq) * inverse, -0.25 * inverse * inverse * inverse  # of m
        rows.append([zero, one, 2 * s23sq, first, m + s23sq * first, 1 - 2 * s23sq, first])
        rows.append([zero, zero, 2 * one, second, 2 * first + s23sq * second, -2 * one, second])
    return np.array(rows)


def angle_basis(angles: Array) -> Array:
    """The seven functions as [pair, function], for rows of δ and s23²."""
    return (delta_factors(angles[:, 0]) * s23sq_factors(angles[:, 1]))[0].T


def probes_to_basis() -> Array:
    """The matrix [function, probe] that turns values at ``PROBE_ANGLES`` into the coefficients of the functions."""
    return np.asarray(np.linalg.inv(angle_basis(PROBE_ANGLES)), dtype=float)


def wrapped(angle: Array) -> Array:
    """The same angle between −π and π."""
    return (angle + math.pi) % math.tau - math.pi
