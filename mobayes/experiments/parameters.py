"""An oscillation or nuisance parameter: fixed, or with a uniform or normal prior."""

import math
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from mobayes.physics.masses import Array, Range

NAMES = ("dm32", "delta", "s23sq", "energy_scale")  # the order of a parameter vector, in which dm32 is |dm32|
DM32, DELTA, S23SQ, ENERGY_SCALE = range(4)  # the place of each in that vector
ANGLES = [DELTA, S23SQ]
# Pairs of δCP and s23² whose counts give those at every other pair.
PROBES = np.array([(0, 0.1), (0, 0.5), (0, 0.9), (math.pi, 0.3), (math.pi, 0.7), (1.5, 0.5), (-1.5, 0.5)])
NORMAL_WIDTHS = 5.0  # a normal prior is cut at this many standard deviations

T = TypeVar("T")


class ByParameter(NamedTuple, Generic[T]):
    """One thing for each parameter, in the order of a parameter vector."""

    dm32: T
    delta: T
    s23sq: T
    energy_scale: T


class Rule(NamedTuple):
    """Σ weight · f(node) is the mean of f over a prior."""

    nodes: Array
    weights: Array


@dataclass(frozen=True)
class Parameter:
    true: float  # its value in the fixed sample
    low: float  # the support of the prior
    high: float
    sd: float = 0.0  # of a normal prior, which is centred on the support
    periodic: bool = False  # uniform around the whole circle
    fit_range: Range | None = None  # where a fit may go, if that is wider than the prior

    @classmethod
    def fixed(cls, value: float) -> "Parameter":
        return cls(value, value, value)

    @classmethod
    def normal(cls, mean: float, sd: float, true: float) -> "Parameter":
        return cls(true, mean - NORMAL_WIDTHS * sd, mean + NORMAL_WIDTHS * sd, sd)

    @property
    def free(self) -> bool:
        return self.high > self.low

    @property
    def centre(self) -> float:
        return (self.low + self.high) / 2

    @property
    def bounds(self) -> Range:
        """Of a fit."""
        return self.fit_range or (self.low, self.high)

    def draw(self, rng: np.random.Generator, size: int) -> Array:
        if self.sd:
            return np.clip(rng.normal(self.centre, self.sd, size), self.low, self.high)
        return rng.uniform(self.low, self.high, size) if self.free else np.full(size, self.low)

    def rule(self, width: float, fewest: int) -> Rule:
        """Nodes and weights that average over the prior a likelihood whose peaks are at least ``width`` wide."""
        if not self.free:
            return Rule(np.array([self.low]), np.ones(1))
        span = self.high - self.low
        if self.sd or self.periodic:  # the trapezoid rule, whose error here is exp(−2π² (width/step)²)
            step = 1.25 / math.hypot(1 / width, 1 / self.sd if self.sd else 0)
            count = max(fewest, math.ceil(span / step))
            nodes = self.low + span * (np.arange(count) + 0.5) / count
            weights = np.exp(-0.5 * ((nodes - self.centre) / self.sd) ** 2) if self.sd else np.ones(count)
        else:  # Gauss-Legendre, whose error is exp(−8 (count · width/span)²)
            from scipy.special import roots_legendre

            nodes, weights = roots_legendre(max(fewest, math.ceil(1.1 * span / width) + 3))
            nodes = self.centre + span / 2 * nodes
        return Rule(nodes, weights / weights.sum())
