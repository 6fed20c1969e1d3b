"""Interpolation as a matrix, for values that are known only later."""

import numpy as np
from scipy.interpolate import make_interp_spline

from mobayes.physics.masses import Array


def spline_matrix(nodes: Array, points: Array, degree: int) -> Array:
    """[point, node]: what turns values at the nodes into those of their spline at the points."""
    return make_interp_spline(nodes, np.eye(len(nodes)), k=min(degree, len(nodes) - 1))(points)
