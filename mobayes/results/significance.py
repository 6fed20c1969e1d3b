"""The p-values of the orderings."""

import decimal
import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from scipy.special import ndtri

from mobayes.core.formatting import Block, Printable, Tabular, decimals, readable
from mobayes.physics.masses import ORDERINGS, Array, Ordering, Range
from mobayes.results.oscillation_fit import SHOWN, Shown

FORMAT_VERSION = 1
_OF_MASSES = {
    "lightest": Shown("Lightest mass [eV]", 1.0),
    "sum": Shown("Σ [eV]", 1.0),
    "m_betabeta": Shown("m_ββ [eV]", 1.0),
    "matrix_elements": Shown("Matrix elements, from low (0) to high (1)", 1.0),
}
_DEFINITION = (
    "p(NO) is the share of NO's toys with T at most the observed one, and p(IO) that of IO's toys with T at least\n"
    "as large. CLs = p(IO)/(1 − p(NO)). Neither is the probability of an ordering."
)


@dataclass(frozen=True)
class OrderingTest:
    """One ordering, by toys drawn at its best fit, ``point``. With ``is_bound``, p is at most ``p_value``."""

    p_value: float
    rest: float  # 1 − p, without the rounding
    p_value_error: float  # from the number of toys
    is_bound: bool
    p_value_range: Range | None  # from the errors that terms state for their models
    expected_delta_chi2: float  # of the terms with a Δχ² of their own: as stated, or the least favourable
    point: dict[str, float]
    density: Callable[[Array, float], Array] = field(compare=False, repr=False)  # of T, between edges and at that Δχ²

    @property
    def sigma_one_sided(self) -> float | None:
        """Φ⁻¹(1 − p); None if p is 0 or 1."""
        sigma = float(-ndtri(self.p_value) if self.p_value < self.rest else ndtri(self.rest))
        return sigma if math.isfinite(sigma) else None

    def p_text(self) -> str:
        if self.is_bound:
            return f"≤ {self.p_value:.3g}"
        return _with_error(self.p_value, self.p_value_error)

    def sigma_text(self) -> str:
        if self.sigma_one_sided is None or (self.is_bound and self.sigma_one_sided < 0):
            return "-"
        return f"{'≥ ' * self.is_bound}{self.sigma_one_sided:z.2f}σ"

    def to_dict(self) -> dict[str, Any]:
        keys = (
            "p_value",
            "p_value_error",
            "sigma_one_sided",
            "is_bound",
            "p_value_range",
            "expected_delta_chi2",
            "point",
        )
        return {key: getattr(self, key) for key in keys}


@dataclass(frozen=True, repr=False, eq=False)
class Significance(Printable):
    """``delta_chi2`` is the observed T = χ²(IO) − χ²(NO). ``sum_upper_95`` is empty without data on Σ."""

    data: str
    label: str
    delta_chi2: float
    NO: OrderingTest
    IO: OrderingTest
    toys: int  # of each ordering
    seed: int
    sum_upper_95: dict[str, float]  # in eV: above 0 ("any"), and above each ordering's floor
    gaussian_delta_chi2: tuple[str, ...]  # the terms whose own Δχ² is taken as Gaussian
    notes: tuple[str, ...]
    inputs: tuple[dict[str, Any], ...]
    mobayes_version: str

    def test(self, ordering: Ordering) -> OrderingTest:
        return self.NO if ordering == "NO" else self.IO

    @property
    def cls(self) -> float | None:
        """p(IO)/(1 − p(NO)), which is a bound if either is. None if no toy of NO lies beyond the data."""
        if not self.NO.rest or (self.cls_is_bound and self.IO.p_value >= self.NO.rest):
            return None
        return self.IO.p_value / self.NO.rest

    @property
    def cls_is_bound(self) -> bool:
        return self.NO.is_bound or self.IO.is_bound

    @property
    def cls_error(self) -> float | None:
        if self.cls is None:
            return None
        return math.hypot(self.IO.p_value_error, self.cls * self.NO.p_value_error) / self.NO.rest

    def cls_text(self) -> str:
        if self.cls is None or self.cls_error is None:
            return "not determined"
        return f"≤ {self.cls:.3g}" if self.cls_is_bound else _with_error(self.cls, self.cls_error)

    def to_dict(self) -> dict[str, Any]:
        return {
            "data": self.data,
            "label": self.label,
            "delta_chi2": self.delta_chi2,
            "NO": self.NO.to_dict(),
            "IO": self.IO.to_dict(),
            "cls": self.cls,
            "cls_error": self.cls_error,
            "cls_is_bound": self.cls_is_bound,
            **({"sum_upper_95": self.sum_upper_95} if self.sum_upper_95 else {}),
            "toys": self.toys,
            "seed": self.seed,
            "gaussian_delta_chi2": list(self.gaussian_delta_chi2),
            "inputs": list(self.inputs),
            "notes": list(self.notes),
            "mobayes_version": self.mobayes_version,
            "format_version": FORMAT_VERSION,
        }

    def remarks(self) -> list[str]:
        return list(self.notes)

    def blocks(self) -> list[Block]:
        tests = [self.test(each) for each in ORDERINGS]
        rows = [["", *ORDERINGS], ["p-value", *(each.p_text() for each in tests)]]
        if self.NO.p_value_range and self.IO.p_value_range:
            ranges = self.NO.p_value_range, self.IO.p_value_range
            rows.append(["  with the models' errors", *(f"{low:.2g} to {high:.2g}" for low, high in ranges)])
        rows.append(["Rejected at, one-sided", *(each.sigma_text() for each in tests)])
        totals = [["T = χ²(IO) − χ²(NO)", f"{self.delta_chi2:z.2f}"], ["CLs of IO", self.cls_text()]]
        blocks: list[Block] = [
            f"Significance of {readable(self.label)}, from {self.toys:,} toys of each ordering",
            Tabular(totals, left=2, header=False),
            rows,
        ]
        if self.NO.point:
            shown = {name: each for name, each in (SHOWN | _OF_MASSES).items() if name in self.NO.point}
            points = [
                [label, *(f"{each.point[name] / unit:z.4g}" for each in tests)] for name, (label, unit) in shown.items()
            ]
            blocks.append([["Toys drawn at", *ORDERINGS], *points])
        if self.sum_upper_95:
            limits = ["Feldman and Cousins", *(f"{limit:.4f}" for limit in self.sum_upper_95.values())]
            blocks.append([["95% limit on Σ [eV]", "Above 0", "Above NO's floor", "Above IO's floor"], limits])
        return [*blocks, "\n".join([_DEFINITION, *map(readable, self.notes)])]


def _with_error(value: float, error: float) -> str:
    if value < 1e-4:
        return f"{value:.2e}" + (f" ± {error:.0e}" if error > 1e-3 * value else "")
    if error < 1e-4 * min(value, 1 - value) or not error:
        return f"{value:.4g}"
    places = decimals(error, 8)
    return f"{value:.{places}f} ± {error:.{places}f}"


def short_p(value: float, is_bound: bool) -> str:
    """Two digits, or three near 1. A bound is rounded up.

    >>> short_p(0.0504, False), short_p(0.0504, True), short_p(0.996, False)
    ('0.05', '0.051', '0.996')
    """
    digits = 2 if value < 0.9 else 3
    rounding = decimal.Context(digits, decimal.ROUND_CEILING if is_bound else decimal.ROUND_HALF_EVEN)
    return f"{float(rounding.create_decimal(f'{value:.12g}')):.{digits}g}"
