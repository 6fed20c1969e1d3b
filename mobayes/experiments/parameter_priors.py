"""The prior of one oscillation or nuisance parameter, and those of all six under both orderings."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mobayes.experiments.parameters import ByParameter
from mobayes.physics.masses import Array, Ordering, Range

NORMAL_WIDTHS = 5.0  # standard deviations from the mean to ``low`` and ``high``
FIT_RANGE = (1e-3, 5e-3)  # of |dm32| in eV², unless an experiment gives its own
# A mean and a width for what no data measure, from solar2023 (arXiv:2312.12907) and daya-bay2022 (arXiv:2211.14988).
BORROWED = {"dm21": (7.50e-5, 0.185e-5), "s12sq": (0.307, 0.013), "s13sq": (0.021748, 0.00063)}


@dataclass(frozen=True)
class ParameterPrior:
    """Fixed if ``low`` equals ``high``; normal if it has an ``sd``; and otherwise uniform.

    In a fit, a normal prior is the penalty ((x − centre)/sd)². Stored toys and models hold these fields by name.
    """

    true: float  # the value in toys that do not vary it
    low: float
    high: float
    sd: float = 0.0
    periodic: bool = False  # uniform around the whole circle
    fit_range: Range | None = None  # where a fit may go, if that is not from ``low`` to ``high``

    @classmethod
    def fixed(cls, value: float) -> "ParameterPrior":
        return cls(value, value, value)

    @classmethod
    def normal(cls, mean: float, sd: float, true: float | None = None) -> "ParameterPrior":
        return cls(mean if true is None else true, mean - NORMAL_WIDTHS * sd, mean + NORMAL_WIDTHS * sd, sd)

    @property
    def free(self) -> bool:
        return self.high > self.low

    @property
    def is_flat(self) -> bool:
        return self.free and not self.sd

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


class GammaPrior(ParameterPrior):
    """Of a relative change x, where 1 + x has a gamma distribution of mean 1. Its penalty is 2 (x − ln(1 + x))/sd²."""

    def draw(self, rng: np.random.Generator, size: int) -> Array:
        return rng.gamma(self.sd**-2, self.sd**2, size) - 1


class FlatInSineSquared(ParameterPrior):
    """Of an angle θ from ``low`` to ``high``, where sin²θ is uniform."""

    def draw(self, rng: np.random.Generator, size: int) -> Array:
        return np.arcsin(np.sqrt(rng.uniform(math.sin(self.low) ** 2, math.sin(self.high) ** 2, size)))


class OscillationPriors(NamedTuple):
    NO: ByParameter[ParameterPrior]
    IO: ByParameter[ParameterPrior]

    def under(self, ordering: Ordering) -> ByParameter[ParameterPrior]:
        return self.NO if ordering == "NO" else self.IO

    def with_priors(self, **priors: ParameterPrior) -> "OscillationPriors":
        """With these in place of some, under both orderings."""
        return OscillationPriors(self.NO._replace(**priors), self.IO._replace(**priors))


def usual_priors() -> OscillationPriors:
    """What a beam experiment takes from other data, where its files do not say."""
    theta12, theta13 = math.asin(math.sqrt(0.307)), math.asin(math.sqrt(0.0216))
    normal = ByParameter(
        dm32=ParameterPrior(2.45e-3, 2.33e-3, 2.57e-3, fit_range=FIT_RANGE),
        delta=ParameterPrior(1.5 * math.pi, 0.0, 2 * math.pi, periodic=True),
        s23sq=ParameterPrior(0.55, 0.4, 0.6),
        theta12=ParameterPrior.normal(theta12, 0.023 * theta12),
        theta13=ParameterPrior.normal(theta13, 0.015 * theta13),
        dm21=ParameterPrior.normal(7.53e-5, 0.028 * 7.53e-5),
    )
    inverted = normal._replace(dm32=ParameterPrior(2.53e-3, 2.41e-3, 2.65e-3, fit_range=FIT_RANGE))
    return OscillationPriors(normal, inverted)
