"""The user's own function as a prior."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from mobayes.core.errors import InputError
from mobayes.physics.masses import Array, Masses, Ordering, Points, Range, Real, Window, gaps
from mobayes.priors.base import DEFAULT_BOX, Prior
from mobayes.priors.hierarchical import assign
from mobayes.priors.normalisation import Integral, over_sorted_masses

_SMALLEST_GAP = 1e-9  # eV²: a sampler does not look below it, since oscillation data exclude that
_LARGEST_ERROR = 0.1  # of ln of the function's integral


@dataclass(frozen=True)
class CustomPrior(Prior):
    """The user's own prior: ``CustomPrior(function, label="...", source="...")``.

    Args:
        function: ``function(light, middle, heavy)`` of the sorted masses in eV gives ln p, where the probability is
            p d(light) d(middle) d(heavy). It may be −inf, but not NaN or +inf. It is not told the ordering, so both
            orderings have the same prior. It need not be normalised: mobayes normalises it within the box.
        label: Its name in results, as plain text.
        source: The paper that :func:`mobayes.cite` names.
        tex: The label as markup, for figures and LaTeX.
        bounds: The box, in eV. The prior is zero if a mass lies outside it.
    """

    function: Callable[[Real, Real, Real], Real]
    label: str = "custom"
    source: str = field(default="", kw_only=True)  # type: ignore[misc]
    tex: str = field(default="", kw_only=True)
    bounds: Range = field(default=DEFAULT_BOX, kw_only=True)

    parameters: ClassVar = {f"m_{s}": rf"m_\mathrm{{{s}}}" for s in ("light", "mid", "heavy")}
    smooth = False
    weighted = True

    def __post_init__(self) -> None:
        from mobayes.priors import PRIORS

        super().__post_init__()
        if not all(isinstance(each, str) for each in (self.label, self.source, self.tex)) or not self.label.strip():
            raise InputError("A prior's label, source and tex must be text, and its label must not be empty.")
        if self.label.strip().casefold() in map(str.casefold, PRIORS):
            raise InputError(f"The label '{self.label}' is the name of a built-in prior. Choose another.")
        if not callable(self.function):
            raise InputError(f"The prior '{self.label}' needs a function of three masses, not {self.function!r}.")

    @property
    def name(self) -> str:  # type: ignore[override]
        return self.label

    def settings(self) -> dict[str, Any]:
        """A job adds a hash of the function's values."""
        return {"name": self.name, "bounds": list(self.bounds)}

    def changed_ranges(self) -> dict[str, Any]:
        return {} if self.bounds == DEFAULT_BOX else {"bounds": list(self.bounds)}

    def record(self) -> dict[str, Any]:
        integral = {"ln_integral": self._integral.log_value, "ln_integral_error": self._integral.error}
        return {"label": self.label, "tex": self.tex, "source": self.source, "files": {}} | integral

    def notes(self) -> tuple[str, ...]:
        return (
            f"Prior {self.name} was normalised within the box, where ln of its integral is "
            f"{self._integral.log_value:z.4f} ± {self._integral.error:.1g}. That error adds to each ln Z and KL, "
            "and cancels in ln B.",
        )

    @cached_property
    def _integral(self) -> Integral:
        found = over_sorted_masses(self._on_arrays, self.bounds)
        if found.log_value == -math.inf:
            raise InputError(f"The density of prior '{self.name}' is zero everywhere in the box {list(self.bounds)}.")
        if found.error > _LARGEST_ERROR:
            raise InputError(
                f"The density of prior '{self.name}' is too narrow or too singular to be normalised. For a narrow "
                'distribution of the lightest mass or of Σ, use a preset with type = "prior".'
            )
        return found

    def _on_arrays(self, light: Array, middle: Array, heavy: Array) -> Array:
        """In one call if the function takes arrays, and otherwise point by point."""
        try:
            with np.errstate(all="ignore"):
                try:
                    values = np.asarray(self.function(light, middle, heavy), dtype=float)
                except (TypeError, ValueError):  # what `math` and `if` raise for an array
                    values = None
                if values is None or values.shape != light.shape:  # a constant, or a sum over the whole array
                    points = zip(light.tolist(), middle.tolist(), heavy.tolist(), strict=True)
                    values = np.array([self.function(*point) for point in points], dtype=float).reshape(light.shape)
        except Exception as error:
            raise InputError(f"The prior '{self.name}', called with three masses, raised {error!r}.") from error
        if not (values < np.inf).all():
            at = int(np.argmin(values < np.inf))
            raise InputError(
                f"The log density of prior '{self.name}' is NaN or +inf at the masses {light[at]:.4g}, "
                f"{middle[at]:.4g} and {heavy[at]:.4g} eV. Return -inf where the density is zero."
            )
        return values

    def log_mass_density(self, masses: Masses) -> Array:
        """The normalised ln p of the sorted masses. The function is called only inside the box."""
        states = (masses.m1, masses.m2, masses.m3) if masses.ordering == "NO" else (masses.m3, masses.m1, masses.m2)
        light, middle, heavy = np.broadcast_arrays(*states)
        inside = (light >= self.bounds[0] * (1 - 1e-12)) & (middle <= heavy) & (heavy <= self.bounds[1] * (1 + 1e-12))
        values = np.full(light.shape, -np.inf)
        if inside.any():
            values[inside] = self._on_arrays(light[inside], middle[inside], heavy[inside]) - self._integral.log_value
        return values

    def log_density(self, points: Points) -> Array:
        """The Jacobian of (ln m_lightest, dm21, |dm31|) is m_light / (4 m_middle m_heavy)."""
        middle, heavy = points.ln_ratios
        return self.log_mass_density(points.masses) - math.log(4) - points.ln_lightest - middle - heavy

    def splitting_limits(self) -> Window:
        limits = _SMALLEST_GAP, self.bounds[1] ** 2
        return limits, limits

    def lightest_limits(self, ordering: Ordering, dm21: Array, abs_dm31: Array) -> tuple[Real, Real]:
        room = self.bounds[1] ** 2 - gaps(ordering, dm21, abs_dm31)[1]
        return math.log(self.bounds[0]), 0.5 * np.log(np.maximum(room, 1e-300))

    def largest_gap(self) -> float:
        return self.bounds[1] ** 2 - self.bounds[0] ** 2

    def from_cube(self, cube: Sequence[float]) -> list[float]:
        """The lightest mass and the two steps in m² are log-uniform. :meth:`log_weight` makes up the difference."""
        low, high = self.bounds
        light = low * (high / low) ** cube[0]
        lower, upper = (_SMALLEST_GAP * (high**2 / _SMALLEST_GAP) ** each for each in cube[1:])
        return [light, math.sqrt(light**2 + lower), math.sqrt(light**2 + lower + upper)]

    def masses(self, values: Sequence[float], ordering: Ordering) -> Masses | float:
        light, middle, heavy = values
        return heavy - self.bounds[1] if heavy > self.bounds[1] else assign(ordering, light, middle, heavy)

    def log_weight(self, values: Sequence[float]) -> float:
        (light, middle, heavy), (low, high) = values, self.bounds
        volume = math.log(high / low) * math.log(high**2 / _SMALLEST_GAP) ** 2
        steps = max((middle**2 - light**2) * (heavy**2 - middle**2), 1e-100)
        density = float(self.log_mass_density(assign("NO", light, middle, heavy)))
        return density + math.log(volume * light * steps / (4 * middle * heavy))
