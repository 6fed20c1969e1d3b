"""Distributions of one mass in eV: from ``scipy.stats``, or from a table."""

import hashlib
import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from mobayes.core.errors import InputError, match_name
from mobayes.physics.masses import Array, Range

_MARKED_TAILS = np.array([1e-10, 1e-5, 0.01, 0.16])  # probabilities beyond the landmarks on each side


@dataclass(frozen=True)
class Named:
    """A continuous distribution of ``scipy.stats``, with its parameters as the user gave them."""

    dist: str
    parameters: tuple[tuple[str, float], ...]

    @classmethod
    def of(cls, dist: str, parameters: Mapping[str, Any]) -> Self:
        from scipy import stats

        known = {name: each for name, each in vars(stats).items() if isinstance(each, stats.rv_continuous)}
        dist = match_name(dist, known, "continuous distribution")
        names, given = [*_shapes(known[dist]), "loc", "scale", "min", "max"], {}
        for key, value in parameters.items():
            name = match_name(key, names, f"parameter of {dist}")
            if name in given:
                raise InputError(f"The parameter '{name}' is given twice.")
            if isinstance(value, bool) or not isinstance(value, int | float) or math.isnan(value):
                raise InputError(f"The parameter '{name}' must be a number without quotation marks, not {value!r}.")
            given[name] = float(value)
        return cls(dist, tuple(sorted(given.items())))

    def __str__(self) -> str:
        return " ".join([self.dist, *(f"{name}={value:g}" for name, value in self.parameters)])

    def settings(self) -> dict[str, Any]:
        """An infinite parameter is text, since JSON has no such number."""
        return {"dist": self.dist} | {name: x if math.isfinite(x) else str(x) for name, x in self.parameters}

    def numeric_fields(self) -> list[str]:
        """The parameters that were given, and ``loc`` and ``scale`` unless ``min`` or ``max`` set them."""
        given = [name for name, _ in self.parameters]
        return list(dict.fromkeys([*given, *(("min", "max") if {"min", "max"} & {*given} else ("loc", "scale"))]))

    def with_fields(self, changes: Mapping[str, float]) -> Self:
        return replace(self, parameters=tuple(sorted((dict(self.parameters) | dict(changes)).items())))

    @cached_property
    def _frozen(self) -> Any:
        from scipy import stats

        family, given = getattr(stats, self.dist), dict(self.parameters)
        if "min" in given or "max" in given:
            given = self._without_ends(family, given)
        missing = [name for name in _shapes(family) if name not in given]
        if missing:
            raise InputError(f"The distribution {self.dist} needs a value for: {', '.join(missing)}.")
        with np.errstate(all="ignore"):
            frozen = family(**given)
            if np.isnan(frozen.support()).any() or not np.isfinite(frozen.median()):
                raise InputError(f"The density of {self} is NaN: those parameters are outside what {self.dist} allows.")
        return frozen

    def _without_ends(self, family: Any, given: dict[str, float]) -> dict[str, float]:
        """SciPy's own parameters for the distribution that runs from ``min`` to ``max``."""
        truncated = self.dist == "truncnorm"
        low, high = given.pop("min", -math.inf if truncated else 0.0), given.pop("max", math.inf if truncated else 1.0)
        if not low < high:
            raise InputError(f"`min` must be below `max`, and they are {low:g} and {high:g}.")
        if truncated:
            loc, scale = given.get("loc", 0.0), given.get("scale", 1.0) or math.nan
            ends, taken = {"a": (low - loc) / scale, "b": (high - loc) / scale}, ["a", "b"]
        elif self.dist in ("loguniform", "reciprocal"):
            ends, taken = {"a": low, "b": high}, ["a", "b", "loc", "scale"]
        elif (family.a, family.b) == (0, 1):
            ends, taken = {"loc": low, "scale": high - low}, ["loc", "scale"]
        else:
            raise InputError(
                f"`min` and `max` are the ends of a distribution on an interval, such as uniform, loguniform, beta or "
                f"truncnorm. They do not cut {self.dist}: give its own parameters, or a table."
            )
        if given.keys() & taken:
            raise InputError(f"Give {self.dist} either `min` and `max`, or {' and '.join(taken[:2])}, and not both.")
        return given | ends

    @cached_property
    def support(self) -> Range:
        low, high = self._frozen.support()
        return float(low), float(high)

    @cached_property
    def positive_share(self) -> float:
        return float(self._frozen.sf(0.0))

    @cached_property
    def landmarks(self) -> tuple[float, ...]:
        """Quantiles, which bracket a peak however narrow it is."""
        with np.errstate(all="ignore"):
            marks = np.concatenate([self._frozen.ppf([*_MARKED_TAILS, 0.5]), self._frozen.isf(_MARKED_TAILS)])
        if math.isfinite(self.support[1] - self.support[0]):
            marks = marks[[2, 3, 4, 7, 8]] if np.ptp(marks) > 0.9 * np.ptp(self.support) else marks
        return tuple(np.unique(marks[np.isfinite(marks) & (marks > 0)]).tolist())

    def log_density(self, x: Array) -> Array:
        """A pole at an end, which only rounding can reach, counts as outside."""
        with np.errstate(all="ignore"):
            values = self._frozen.logpdf(x)
        return np.where(values == np.inf, -np.inf, values)

    def with_share_above(self, share: float) -> float:
        """The value that is exceeded with that probability."""
        return float(self._frozen.isf(share))


def _shapes(family: Any) -> list[str]:
    return family.shapes.replace(",", " ").split() if family.shapes else []


@dataclass(frozen=True)
class Tabulated:
    """A density that is linear between its rows, and zero outside them. It need not be normalised."""

    masses: tuple[float, ...]  # rising, and not negative
    densities: tuple[float, ...]

    positive_share = 1.0

    def __str__(self) -> str:
        return f"a table of {len(self.masses)} rows"

    def settings(self) -> dict[str, Any]:
        return {"table_sha256": hashlib.sha256(np.array([self.masses, self.densities], "<f8").tobytes()).hexdigest()}

    def numeric_fields(self) -> list[str]:
        return []

    def with_fields(self, changes: Mapping[str, float]) -> Self:
        return self

    @cached_property
    def _rows(self) -> tuple[Array, Array, Array]:
        """The masses, the normalised density, and the probability below each."""
        x, y = np.array(self.masses), np.array(self.densities) / max(self.densities)
        below = np.append(0, np.cumsum(np.diff(x) * (y[1:] + y[:-1]) / 2))
        return x, y / below[-1], below / below[-1]

    @cached_property
    def support(self) -> Range:
        positive = np.flatnonzero(self.densities)
        return self.masses[max(positive[0] - 1, 0)], self.masses[min(positive[-1] + 1, len(self.masses) - 1)]

    @cached_property
    def landmarks(self) -> tuple[float, ...]:
        """Every row at which the slope changes, so that no rule of integration meets a kink."""
        x, y, _ = self._rows
        slopes = np.diff(y) / np.diff(x)
        return tuple(x[1:-1][np.abs(np.diff(slopes)) > 1e-10 * np.abs(slopes[1:])].tolist())

    def log_density(self, x: Array) -> Array:
        with np.errstate(divide="ignore"):
            return np.asarray(np.log(np.interp(x, *self._rows[:2], left=0.0, right=0.0)))

    def with_share_above(self, share: float) -> float:
        """The value that is exceeded with that probability. Between two rows the probability is quadratic."""
        x, y, below = self._rows
        wanted = max(1 - share, 1e-100)
        row = int(np.searchsorted(below, wanted)) - 1
        rest, slope = wanted - below[row], (y[row + 1] - y[row]) / (x[row + 1] - x[row])
        return float(x[row] + 2 * rest / (y[row] + math.sqrt(max(y[row] ** 2 + 2 * slope * rest, 0.0))))


Distribution = Named | Tabulated
