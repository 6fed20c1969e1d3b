"""The user's own function as a likelihood."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from mobayes.core.errors import ComputationError, InputError, finite
from mobayes.likelihoods.term import Term
from mobayes.physics.masses import ORDERINGS, Array, Masses, Ordering, Real


@dataclass(frozen=True)
class Custom(Term):
    """The user's own ln L: ``Custom(function, name="...")``.

    ``function`` takes :class:`~mobayes.Masses` and may return −inf, but not NaN or +inf. One that cannot take arrays
    is called point by point, which is much slower. Quadrature searches it for peaks, dips and steps down to 0.2% of the
    mass scale and 1/20 of a splitting's error. ``landmarks`` lists values of Σ that bracket anything narrower.
    """

    function: Callable[[Masses], Real]
    landmarks: tuple[float, ...] = ()

    def __post_init__(self) -> None:
        if not callable(self.function):
            raise InputError(f"The likelihood '{self.name}' needs a function of the masses, not {self.function!r}.")
        object.__setattr__(self, "landmarks", tuple(finite(each, "A landmark") for each in self.landmarks))

    def log_likelihood(self, masses: Masses) -> Real:
        try:
            value = self._on_arrays(masses) if np.ndim(masses.m1) else np.asarray(self.function(masses), dtype=float)
        except Exception as error:
            raise ComputationError(f"The likelihood '{self.name}' raised {error!r}.") from error
        if value.ndim and value.shape not in (np.shape(masses.m1), np.shape(masses.dm21)):
            raise ComputationError(f"The likelihood '{self.name}' must return one value for each set of masses.")
        bad = ~(value < np.inf)
        if bad.any():
            total = np.asarray(masses.total)[np.broadcast_to(bad, np.shape(masses.m1))].flat[0]
            raise ComputationError(
                f"The likelihood '{self.name}' returned NaN or +inf at Σ = {total:.4g} eV. "
                "Return -inf where the likelihood is zero."
            )
        return value if value.ndim else float(value)

    def _on_arrays(self, masses: Masses) -> Array:
        """In one call if the function takes arrays, and otherwise point by point."""
        try:
            value = np.asarray(self.function(masses), dtype=float)
        except (TypeError, ValueError):  # what `math` and `if` raise for an array
            return self._point_by_point(masses)
        # One number for many points is a constant, or else a sum or a maximum that took in the whole array.
        if not value.ndim and self._reads_masses(masses.ordering):
            return self._point_by_point(masses)
        return value

    def _reads_masses(self, ordering: Ordering) -> bool:
        """False for a function of the ordering alone, which works without any masses."""
        try:
            float(self.function(Masses(ordering, None, None, None, None, None)))
        except Exception:
            return True
        return False

    def _point_by_point(self, masses: Masses) -> Array:
        arrays = np.broadcast_arrays(masses.m1, masses.m2, masses.m3, masses.dm21, masses.dm31)
        points = zip(*(each.ravel().tolist() for each in arrays), strict=True)
        values = [self.function(Masses(masses.ordering, *point)) for point in points]
        return np.array(values, dtype=float).reshape(arrays[0].shape)

    def sum_landmarks(self) -> tuple[float, ...]:
        return self.landmarks

    def settings(self) -> dict[str, Any]:
        """A function has no settings to compare, so a hash of its values at fixed masses stands for them.

        Stored runs hold this hash, so its points must not change. A job adds a denser one: ``study/fingerprints.py``.
        """
        lightest = np.geomspace(1e-5, 10, 200)
        dm21, abs_dm31 = 7.5e-5 + 4e-6 * np.sin(np.arange(200)), 2.5e-3 + 6e-5 * np.cos(2 * np.arange(200))
        digest = hashlib.sha256()
        for ordering in ORDERINGS:
            with suppress(ComputationError):  # an engine will report it
                values = self.log_likelihood(Masses.from_lightest(ordering, lightest, dm21, abs_dm31))
                digest.update(" ".join(f"{value:.8e}" for value in np.ravel(values)).encode())
        return {"name": self.name, "kind": self.kind, "values_sha256": digest.hexdigest()}
