"""The χ² of a design: Poisson terms, plus the penalties of pulls and normal priors."""

import math
from typing import NamedTuple

import numpy as np

from mobayes.experiments.parameters import Parameter
from mobayes.experiments.spectra.beams import OSCILLATION
from mobayes.experiments.spectra.design import ByOscillation, Design, Pull
from mobayes.experiments.spectra.rates import Differences, Rates
from mobayes.physics.masses import Array, Ordering

IMPOSSIBLE = 2e100  # the χ² of a count where nothing is expected
_EDGE = 1e-3  # keeps the steps of a derivative inside the physical range
_PHYSICAL = ByOscillation(
    dm32=(2e-4, 0.02),
    delta=(-math.inf, math.inf),
    s23sq=(_EDGE, 1 - _EDGE),
    theta12=(0.0, math.pi / 2),
    theta13=(0.0, math.pi / 2),
    dm21=(0.0, 1.9e-4),
    density=(0.0, math.inf),
)
_NEAR_ZERO = 0.1  # expected counts


class Quadratic(NamedTuple):
    """χ² around each of some points, in the parameters that vary."""

    chi2: Array
    gradient: Array
    hessian: Array


class Objective:
    """χ² under one ordering. ``low`` and ``high`` bound a fit, which a normal prior penalises but does not cut."""

    def __init__(self, design: Design, ordering: Ordering) -> None:
        self.rates = Rates(design, ordering)
        priors = design.priors[ordering]
        self.parameters = (*priors, *(_as_parameter(pull) for pull in design.pulls))
        self.centre = np.array([each.centre for each in priors] + [0.0] * len(design.pulls))
        self.inverse_sd = np.array([1 / each.sd if each.sd and each.free else 0.0 for each in self.parameters])
        self._gamma = OSCILLATION + np.flatnonzero([pull.prior == "gamma" for pull in design.pulls])

        self.low, self.high = np.array([each.bounds for each in self.parameters], dtype=float).T.copy()
        for index, (parameter, physical) in enumerate(zip(priors, _PHYSICAL, strict=True)):
            if parameter.periodic or (parameter.sd and parameter.free and not parameter.fit_range):
                self.low[index], self.high[index] = physical
        for index, pull in enumerate(design.pulls, OSCILLATION):
            if pull.sd:
                positive = pull.prior == "gamma" or self.rates.steps[index] or self.rates.kinked[index]
                self.low[index], self.high[index] = -1 + _EDGE if positive else -math.inf, math.inf

        self._used: list[tuple[slice, bool]] = []  # the bins of each sample in χ², and whether only their total counts
        self._term_of = np.full(self.rates.bins, -1)  # the term of χ² that each bin goes into, if any
        first, terms = 0, 0
        for sample in design.samples:
            size, is_total = int(sample.kept.sum()), sample.use == "total"
            if sample.use != "none" and size:
                self._used.append((slice(first, first + size), is_total))
                self._term_of[first : first + size] = terms if is_total else terms + np.arange(size)
                terms += 1 if is_total else size
            first += size
        self._terms = terms

    def compared(self, by_bin: Array) -> Array:
        """[point, bin, ...] as the terms of χ² see it: some samples count only by their total, and some not at all."""
        if self._terms == self.rates.bins:
            return by_bin
        parts = [by_bin[:, bins].sum(axis=1, keepdims=True) if total else by_bin[:, bins] for bins, total in self._used]
        return np.concatenate([by_bin[:, :0], *parts], axis=1)

    def chi2(self, counts: Array, points: Array) -> Array:
        """For counts [1 or point, bin]."""
        return poisson(self.compared(counts), self.compared(self.rates.expected(points))) + self.penalty(points)

    def penalty(self, points: Array) -> Array:
        squares = (points - self.centre) ** 2
        if len(self._gamma):
            x = points[:, self._gamma]
            squares[:, self._gamma] = np.where(x > -1, 2 * (x - np.log1p(np.where(x > -1, x, 0))), IMPOSSIBLE)
        return squares @ self.inverse_sd**2

    def quadratic(self, seen: Array, points: Array, differences: Differences) -> Quadratic:
        """For ``compared`` counts, a row for each point. Without second differences, the Hessian is Fisher's."""
        varied = differences.varied
        size = len(varied)
        chi2, gradient, hessian = (
            np.empty(len(points)),
            np.empty((len(points), size)),
            np.empty((len(points), size, size)),
        )
        for batch in self.rates.batches(len(points), len(differences.offsets)):
            found, n = self.rates.derivatives(points[batch], differences), seen[batch]
            mean, jacobian = self.compared(found.expected), self.compared(found.jacobian)
            chi2[batch] = poisson(n, mean)
            inverse = 1 / np.maximum(np.abs(mean), 1e-9)
            slope = 2 * np.where(n > 0, 1 - n * inverse, np.sign(mean))
            gradient[batch] = (slope[:, None] @ jacobian)[:, 0]
            weight = 2 * inverse
            if len(differences.pairs):
                # An empty bin adds 2|m|. Near that corner Fisher's weight stays, whose parabola does not step over it.
                weight *= np.where(n > 0, n * inverse, mean < _NEAR_ZERO)
            hessian[batch] = (jacobian * weight[..., None]).swapaxes(1, 2) @ jacobian
            if len(differences.pairs):
                by_bin = np.column_stack([slope, np.zeros(len(slope))])[:, self._term_of]
                hessian[batch] += self.rates.curvature(found, differences, by_bin)
        stiffness = np.tile(2 * self.inverse_sd**2, (len(points), 1))
        force = stiffness * (points - self.centre)
        if len(self._gamma):
            force[:, self._gamma] /= 1 + points[:, self._gamma]
            stiffness[:, self._gamma] /= (1 + points[:, self._gamma]) ** 2
        hessian[:, np.arange(size), np.arange(size)] += stiffness[:, varied]
        return Quadratic(chi2 + self.penalty(points), gradient + force[:, varied], hessian)


def poisson(counts: Array, mean: Array) -> Array:
    """2 Σ [m − n + n ln(n/m)] over the last axis. An empty bin adds 2|m|."""
    ratio = np.maximum(mean, 1e-300) / np.where(counts > 0, counts, 1)
    terms = np.where(counts > 0, counts * (ratio - 1 - np.log(ratio)), np.abs(mean))
    return 2 * terms.sum(axis=-1) + IMPOSSIBLE * ((mean <= 0) & (counts > 0)).sum(axis=-1)


def _as_parameter(pull: Pull) -> Parameter:
    return Parameter(0.0, -math.inf, math.inf) if math.isinf(pull.sd) else Parameter.normal(0.0, pull.sd, 0.0)
