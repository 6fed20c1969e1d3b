"""Numerical derivatives at many points at once.

With steps h and k along two parameters,

    f′ = (f(h) − f(0))/h  or  (f(h) − f(−h))/2h,    f″ = (f(h) − 2f(0) + f(−h))/h²,
    ∂²f/∂x∂y = (f(h, k) − f(h, 0) − f(0, k) + f(0, 0))/hk.
"""

from itertools import combinations
from typing import NamedTuple

import numpy as np

from mobayes.experiments.parameters import ByParameter, Indices
from mobayes.physics.masses import Array

STEPS = ByParameter(dm32=2e-8, delta=1e-4, s23sq=2e-5, theta12=2e-5, theta13=1e-5, dm21=2e-9)
_ONE_SIDED = 0.02  # a one-sided difference takes this much of the step of a central one


class Quadratic(NamedTuple):
    """A function around each of some points, in the parameters that vary."""

    value: Array  # [point]
    gradient: Array  # [point, parameter]
    hessian: Array  # [point, parameter, parameter]


class Differences:
    """The ``offsets`` from a point, and the matrices ``first`` and ``second`` from values there to derivatives.

    Args:
        steps: For every parameter of a point. One with a step of 0 is left out, for its derivative has a closed form.
        varied: The columns of the parameters that are wanted.
        central: How many of the first of those get central differences and second derivatives. The others get
            one-sided differences.
    """

    def __init__(self, steps: Array, varied: Indices, central: int) -> None:
        self.varied = varied
        self.differenced = np.flatnonzero(steps[varied])  # places in ``varied``
        count = len(self.differenced)
        central = min(central, count)
        step = steps[varied[self.differenced]] * np.where(np.arange(count) < central, 1, _ONE_SIDED)
        forward = step[:, None] * np.eye(len(steps))[varied[self.differenced]]
        mixed = list(combinations(range(central), 2))
        corners = [forward[i] + forward[j] for i, j in mixed]
        self.offsets = np.array([np.zeros(len(steps)), *forward, *-forward[:central], *corners])

        unit = np.eye(len(self.offsets))
        here, ahead, behind, corner = np.split(unit, [1, 1 + count, 1 + count + central])
        self.first = (ahead - here) / step[:, None]  # [parameter, offset]
        self.first[:central] = (ahead[:central] - behind) / (2 * step[:central, None])
        second = [(ahead[i] - 2 * here[0] + behind[i]) / step[i] ** 2 for i in range(central)]
        second += [(corner[k] - ahead[i] - ahead[j] + here[0]) / (step[i] * step[j]) for k, (i, j) in enumerate(mixed)]
        self.second = np.reshape(second, (-1, len(unit)))  # [pair, offset]
        self.to_derivatives = np.concatenate([here, self.first, self.second]).T  # [offset, value or derivative]
        pairs = np.array([(i, i) for i in range(central)] + mixed, dtype=int).reshape(-1, 2)
        self.pairs = self.differenced[pairs]  # [pair, 2]: places in ``varied``

    def around(self, points: Array) -> Array:
        """Every offset from every point, as [point × offset, parameter]."""
        return (points[:, None] + self.offsets).reshape(-1, points.shape[1])
