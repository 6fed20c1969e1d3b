"""What every prior provides."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, fields
from typing import Any, ClassVar, Self

from mobayes.core.errors import InputError, interval
from mobayes.physics.masses import Array, Masses, Ordering, Points, Range, Real, Window, gaps, sum_floor
from mobayes.results.bayes_factor import prior_label

DEFAULT_BOX = (1e-6, 10.0)
ANY_SPLITTING = (1e-20, 1e12)  # eV²: stands for (0, ∞)
RANGES = {"bounds": (1e-20, 1e6), "mu_range": (1e-12, 1e6), "sigma_range": (1e-4, 100.0)}


def checked_range(name: str, value: Any) -> Range:
    """A valid ``bounds``, ``mu_range`` or ``sigma_range``."""
    return interval(value, f"the {name.replace('_', ' ')}", *RANGES[name])


@dataclass(frozen=True)
class Prior(ABC):
    """A prior on the masses, stated twice: in its own parameters, and as a density over the masses.

    Samplers use the first statement and quadrature the second. They share no formula, so each checks the other.
    A prior that gives only the density works with quadrature alone.

    A subclass's fields are its settings, each with a default. Those named ``bounds``, ``mu_range`` and ``sigma_range``
    are set by the options of those names.
    """

    name: ClassVar[str]
    description: ClassVar[str] = ""
    source: ClassVar[str] = ""
    parameters: ClassVar[dict[str, str]] = {}  # name: TeX label
    constrained: ClassVar[bool] = False  # whether part of the prior counts as likelihood
    majorana_probability: ClassVar[float | None] = None  # if the prior settles the nature of the neutrino
    weighted: ClassVar[bool] = False  # whether a sampler draws from another density, and needs :meth:`log_weight`
    smooth: ClassVar[bool] = True  # whether the density has no kinks between its landmarks

    def __post_init__(self) -> None:
        for field in fields(self):
            if field.name in RANGES:
                object.__setattr__(self, field.name, checked_range(field.name, getattr(self, field.name)))

    def settings(self) -> dict[str, Any]:
        values = {name: list(value) if isinstance(value, tuple) else value for name, value in asdict(self).items()}
        if self.majorana_probability is not None:
            values["majorana_probability"] = self.majorana_probability
        return {"name": self.name} | values

    def changed_ranges(self) -> dict[str, Any]:
        """The settings that differ from their defaults."""
        settings = self.settings()
        return {each.name: settings[each.name] for each in fields(self) if getattr(self, each.name) != each.default}

    @property
    def label(self) -> str:
        """The name, with any setting that the user changed."""
        return prior_label(self.name, self.changed_ranges())

    def record(self) -> dict[str, Any]:
        """The label, tex, source and files of a user's prior, which results keep among their inputs."""
        return {}

    def notes(self) -> tuple[str, ...]:
        """What every result under this prior should say."""
        return ()

    def numeric_fields(self) -> list[str]:
        """The numbers that a scan can vary as ``NAME.FIELD``."""
        return []

    def with_fields(self, changes: Mapping[str, float]) -> Self:
        """A copy with some of the :meth:`numeric_fields` changed."""
        raise NotImplementedError

    # In its own parameters, one point at a time. A prior with ``parameters`` needs both methods.

    def from_cube(self, cube: Sequence[float]) -> list[float]:
        """Map a uniform point of the unit cube to the parameters."""
        raise NotImplementedError

    def masses(self, values: Sequence[float], ordering: Ordering) -> Masses | float:
        """The masses; or, where the parameters are unphysical, how far they are from being physical."""
        raise NotImplementedError

    def log_constraint(self, values: Sequence[float]) -> float:
        """The part of the prior that counts as likelihood."""
        return 0.0

    def log_weight(self, values: Sequence[float]) -> float:
        """ln of the prior's density over the one that :meth:`from_cube` draws from. Needed only if ``weighted``."""
        raise NotImplementedError

    # As a density over (ln m_lightest, dm21, |dm31|), on arrays.

    @abstractmethod
    def log_density(self, points: Points) -> Array:
        """The density inside the limits below, times any constraint averaged over its hyperparameters."""

    def mean_log_constraint(self, points: Points) -> Array:
        """The posterior mean of :meth:`log_constraint` at fixed masses. Needed only if ``constrained``."""
        raise NotImplementedError

    def splitting_limits(self) -> Window:
        return ANY_SPLITTING, ANY_SPLITTING

    @abstractmethod
    def lightest_limits(self, ordering: Ordering, dm21: Array, abs_dm31: Array) -> tuple[Real, Real]:
        """The range of ln m_lightest, which is empty where the upper limit is not above the lower."""

    def largest_gap(self) -> float:
        """The m_heavy² − m_lightest², in eV², at which a cap on the heaviest mass leaves that range empty."""
        return math.inf

    def largest_sum(self) -> float:
        """A cap on Σ, in eV. Quadrature is right without either cap, but slow if one cuts the measured splittings."""
        return math.inf

    def caps(self, ordering: Ordering, dm21: float, abs_dm31: float) -> bool:
        """Whether either cap rules these splittings out."""
        heavy_gap, floor = gaps(ordering, dm21, abs_dm31)[1], sum_floor(ordering, dm21, abs_dm31)
        return bool(heavy_gap >= self.largest_gap() or floor >= self.largest_sum())

    def landmarks(self) -> tuple[float, ...]:
        """Values of ln m_lightest near which the density changes fast."""
        return ()

    def sum_landmarks(self) -> tuple[float, ...]:
        """Likewise, values of Σ in eV."""
        return ()

    def check_allows(self, ordering: Ordering, dm21: Array, abs_dm31: Array) -> None:
        """Refuse a box that excludes the best-fit splittings."""
        (low21, high21), (low31, high31) = self.splitting_limits()
        low, high = self.lightest_limits(ordering, dm21, abs_dm31)
        if not (low21 < dm21 < high21 and low31 < abs_dm31 < high31 and low < high):
            raise InputError(
                f"The box {self.settings().get('bounds')} of prior {self.name} excludes the measured splittings for "
                f"{ordering} (dm21 = {dm21:.3g}, |dm31| = {abs_dm31:.3g} eV²). Widen the bounds."
            )
