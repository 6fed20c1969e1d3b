"""What a forecast assumes, and what it expects."""

from dataclasses import dataclass
from typing import Any

from mobayes.physics.masses import Ordering, Range
from mobayes.scale import LEVELS

YEARS = (1900, 2300)  # that a forecast can name
MATRIX_ELEMENTS = {"low": 0.0, "middle": 0.5, "high": 1.0}  # the place of the true ln M in its range


@dataclass(frozen=True)
class Truth:
    """What a forecast takes to be true, in eV and eV². ``measurement`` joins the future ones by ``+``.

    ``m_betabeta`` and ``matrix_elements`` are given only if one of them is a double-beta search; and ``delta``, in
    radians, and ``s23sq`` only if one is a beam's spectra.
    """

    ordering: Ordering
    lightest: float
    sum: float
    measurement: str
    dm21: float | None = None
    dm31: float | None = None
    m_betabeta: float | None = None
    matrix_elements: str | None = None
    delta: float | None = None
    s23sq: float | None = None

    def __str__(self) -> str:
        return f"true {self.ordering}, lightest mass {self.lightest:g} eV, Σ = {self.sum:.4f} eV"

    def details(self) -> str:
        """The rest of it, as sentences."""
        text = f"Future: {self.measurement}."
        if self.dm21 is not None and self.dm31 is not None:
            text += f" True dm21 = {self.dm21 * 1e5:.3f}e-5 and dm31 = {self.dm31 * 1e3:.4f}e-3 eV²."
        if self.m_betabeta is not None:
            text += f"\nTrue m_ββ = {self.m_betabeta:.3g} eV, with matrix elements at: {self.matrix_elements}."
        if self.delta is not None:
            text += f"\nTrue δCP = {self.delta:.3f} rad and s23² = {self.s23sq:.3f}."
        return text

    def columns(self) -> dict[str, Any]:
        """One level of names, for CSV."""
        names = ("ordering", "lightest", "dm21", "dm31", "m_betabeta", "matrix_elements", "delta", "s23sq")
        known = {f"true_{name}": getattr(self, name) for name in names if getattr(self, name) is not None}
        return known | {"future": self.measurement}


@dataclass(frozen=True)
class Expectation:
    """ln B over the scatter of the future measurements about the truth.

    The intervals are central, and ``error`` is the error of their ends and of the median. The chances are those of
    favouring the *true* ordering by at least 3σ and 5σ, two-sided, and ``chance_error`` is their error.
    """

    median: float
    interval_68: Range
    interval_95: Range
    chance_3_sigma: float
    chance_5_sigma: float
    error: float
    chance_error: float = 0.0

    @staticmethod
    def header(ordering: Ordering) -> list[str]:
        """The names of :meth:`cells`, when ``ordering`` is true."""
        return ["Median ln B", "Central 68%", "Central 95%", *(f"Chance of {n}σ for {ordering}" for n in LEVELS)]

    @staticmethod
    def accuracy(bands: "list[Expectation]") -> str:
        """A sentence with the largest errors among some."""
        of_ln_b, of_chance = max(each.error for each in bands), max(each.chance_error for each in bands)
        sizes = f"up to {max(of_ln_b, 0.01):.2f} in a band's ends, and {max(of_chance, 1e-3):.1%} in a chance"
        return f"Errors of the calculation: {sizes}."

    def columns(self) -> dict[str, Any]:
        """One level of names, for CSV."""
        return {
            "median": self.median,
            "low_68": self.interval_68[0],
            "high_68": self.interval_68[1],
            "low_95": self.interval_95[0],
            "high_95": self.interval_95[1],
            "chance_3_sigma": self.chance_3_sigma,
            "chance_5_sigma": self.chance_5_sigma,
        }

    def cells(self) -> list[str]:
        intervals = [f"{low:z.2f} to {high:z.2f}" for low, high in (self.interval_68, self.interval_95)]
        return [f"{self.median:z.2f}", *intervals, f"{self.chance_3_sigma:.1%}", f"{self.chance_5_sigma:.1%}"]
