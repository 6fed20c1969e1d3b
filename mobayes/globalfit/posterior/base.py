"""What is known of one ordering, however it was found."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

from mobayes.physics.masses import Array, Ordering

MAXIMAL_MIXING = 0.5  # s23² between the octants


class Chi2Profile(NamedTuple):
    """Δχ² over one or two parameters, counted from the ordering's own best fit. A splitting is its size."""

    nodes: tuple[Array, ...]
    chi2: Array


class SplittingSurface(NamedTuple):
    """ln L [large splitting, dm21], with the angles and δCP averaged over. The large one is |dm31| + shift · dm21."""

    large: Array
    dm21: Array
    shift: float
    log_l: Array


class OrderingPosterior(ABC):
    """The priors are flat in the squared sines, δCP and the splittings, with the same constant for both orderings.

    Attributes:
        measured: The axes that the data measure.
        ln_z: ln ∫ L over those.
        chi2: At the best fit; None for samples, which have no χ².
        best: The value of each measured parameter there. The large splitting is there as dm31 and dm32, with its sign.
    """

    ordering: Ordering
    measured: tuple[str, ...]

    @property
    @abstractmethod
    def ln_z(self) -> float: ...

    @property
    @abstractmethod
    def chi2(self) -> float | None: ...

    @property
    @abstractmethod
    def best(self) -> dict[str, float]: ...

    @abstractmethod
    def profile(self, *names: str) -> Chi2Profile:
        """Over one or two of the parameters in ``best``. δCP runs from −π to π."""

    @abstractmethod
    def upper_octant(self) -> float:
        """The probability that s23² > 1/2."""

    @abstractmethod
    def splitting_surface(self) -> SplittingSurface: ...


def cubic_spline(nodes: Array, values: Array, is_periodic: bool = False) -> Any:
    """SciPy's, which is imported only now: a fit of samples does without it, and starts sooner."""
    from scipy.interpolate import CubicSpline

    return CubicSpline(nodes, values, bc_type="periodic" if is_periodic else "not-a-knot")
