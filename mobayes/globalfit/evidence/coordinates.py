"""A coordinate u for each parameter x, in which its prior is simple.

uniform          x = low + (high − low) u            −ln prior = 0 on [0, 1]
flat in sin²x    the same for sin²x
normal           x = centre + sd · u                 −ln prior = u²/2 + ln √2π
gamma            x = exp(sd · u) − 1                 −ln prior = (x − sd · u)/sd² + a constant
"""

import math
from collections.abc import Sequence

import numpy as np
from scipy.special import gammaln

from mobayes.experiments.parameter_priors import FlatInSineSquared, GammaPrior, ParameterPrior
from mobayes.physics.masses import Array

LOG_ROOT_TAU = math.log(math.tau) / 2
_FARTHEST = 300  # standard deviations, beyond which a parameter stays as it is


class Coordinates:
    """Those of some parameters. Arrays are [point, coordinate]."""

    def __init__(self, priors: Sequence[ParameterPrior]) -> None:
        self._sine = np.flatnonzero([isinstance(each, FlatInSineSquared) for each in priors])
        self._gamma = np.flatnonzero([isinstance(each, GammaPrior) for each in priors])
        self._normal = np.flatnonzero([each.sd > 0 and not isinstance(each, GammaPrior) for each in priors])
        self._origin, self.unit = np.array([_origin_and_unit(each) for each in priors], dtype=float).reshape(-1, 2).T
        shape = self.unit[self._gamma] ** -2
        of_gamma = gammaln(shape) + shape - (shape - 0.5) * np.log(shape)
        self.log_norm = LOG_ROOT_TAU * len(self._normal) + float(of_gamma.sum())  # −ln prior at the prior's centre

    def parameters(self, u: Array) -> Array:
        x = self._origin + self.unit * np.clip(u, -_FARTHEST, _FARTHEST)
        x[:, self._gamma] = np.expm1(x[:, self._gamma])
        x[:, self._sine] = np.arcsin(np.sqrt(x[:, self._sine]))
        return x

    def of_values(self, axis: int, x: Array) -> Array:
        """The coordinate at some values of one parameter, whose prior is not a gamma one."""
        return ((np.sin(x) ** 2 if axis in self._sine else x) - self._origin[axis]) / self.unit[axis]

    def slopes(self, x: Array) -> Array:
        """dx/du."""
        slopes = np.tile(self.unit, (len(x), 1))
        slopes[:, self._gamma] *= 1 + x[:, self._gamma]
        slopes[:, self._sine] /= np.sin(2 * x[:, self._sine])
        return slopes

    def minus_log_prior(self, u: Array) -> Array:
        sd = self.unit[self._gamma]
        log_factor = sd * np.minimum(u[:, self._gamma], _FARTHEST)
        return (u[:, self._normal] ** 2).sum(axis=1) / 2 + (np.expm1(log_factor) - log_factor) @ sd**-2 + self.log_norm

    def derivatives(self, u: Array, x: Array) -> tuple[Array, Array]:
        """The first and second derivatives of −ln prior along each coordinate."""
        first, second = np.zeros_like(u), np.zeros_like(u)
        first[:, self._normal], second[:, self._normal] = u[:, self._normal], 1
        first[:, self._gamma], second[:, self._gamma] = (
            x[:, self._gamma] / self.unit[self._gamma],
            1 + x[:, self._gamma],
        )
        return first, second


def _origin_and_unit(prior: ParameterPrior) -> tuple[float, float]:
    if prior.sd:
        return prior.centre, prior.sd
    if isinstance(prior, FlatInSineSquared):
        return math.sin(prior.low) ** 2, math.sin(prior.high) ** 2 - math.sin(prior.low) ** 2
    if math.isinf(prior.high):  # a free pull that moves no counted bin
        return 0.0, 1.0
    return prior.low, prior.high - prior.low
