"""A fit of oscillation data in all six parameters."""

import math
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple

from mobayes.core.formatting import Block, Printable, Tabular, error_size, fixed, readable
from mobayes.physics.masses import ORDERINGS, Array, Ordering
from mobayes.scale import Odds

FORMAT_VERSION = 1


class Shown(NamedTuple):
    """How a parameter is printed."""

    label: str
    unit: float


SHOWN = {
    "s12sq": Shown("s12²", 1.0),
    "s13sq": Shown("s13²", 1.0),
    "s23sq": Shown("s23²", 1.0),
    "delta": Shown("δCP [rad]", 1.0),
    "dm21": Shown("dm21 [1e-5 eV²]", 1e-5),
    "dm31": Shown("dm31 [1e-3 eV²]", 1e-3),
    "dm32": Shown("dm32 [1e-3 eV²]", 1e-3),
}


@dataclass(frozen=True)
class OrderingFit:
    """Splittings are signed and in eV². δCP is in radians from −π to π, so an interval across ±π ends below its start.

    ``interval`` is the stretch around the best fit with Δχ² ≤ 1. ``intervals`` lists every such stretch.
    """

    chi2: float | None
    best: dict[str, float]
    interval: dict[str, tuple[float, float]]
    intervals: dict[str, list[tuple[float, float]]]


@dataclass(frozen=True)
class TermPart:
    """What is lost when one term is left out. It is None where the rest give no such number."""

    name: str
    label: str
    ln_b: float | None
    delta_chi2: float | None


class ProfileCurve(NamedTuple):
    """Δχ² over one or two parameters, for some data under one ordering. A splitting is its size."""

    label: str
    nodes: tuple[Array, ...]
    chi2: Array  # from that ordering's own best fit
    above_best: float  # by how much that lies above the better ordering's


@dataclass(frozen=True, repr=False, eq=False)
class OscillationFit(Odds, Printable):
    """The best fit under each ordering, the odds of the orderings and octants, and what each term adds.

    ``ln_b`` is None for data without a large splitting, and ``delta_chi2`` also for samples.
    """

    data: str
    label: str
    NO: OrderingFit
    IO: OrderingFit
    delta_chi2: float | None
    ln_b: float | None
    errors: dict[str, float]  # of ln B, by cause
    upper_octant: dict[Ordering, float]  # its probability within each ordering
    parts: tuple[TermPart, ...]
    p_values: dict[Ordering, float]  # of the agreement among the data sets
    notes: tuple[str, ...]
    inputs: tuple[dict[str, Any], ...]
    mobayes_version: str
    prior_odds: float = 1.0
    # For figures: the curve of all data over some parameters, and then, if asked for, that of each term.
    curves: Callable[[Ordering, tuple[str, ...], bool], list[ProfileCurve]] | None = field(default=None)

    @property
    def ln_b_error(self) -> float | None:
        return None if self.ln_b is None else math.hypot(*self.errors.values())

    @property
    def octants(self) -> dict[Ordering, dict[str, float]]:
        """The probability of each ordering with each octant of θ23."""
        p_no = self.prior_odds / (1 + self.prior_odds) if self.ln_b is None else self.p_no
        shares = zip(ORDERINGS, (p_no, 1 - p_no), strict=True)
        return {
            each: {"lower": p * (1 - self.upper_octant[each]), "upper": p * self.upper_octant[each]}
            for each, p in shares
        }

    def to_dict(self) -> dict[str, Any]:
        scale: dict[str, Any] = dict.fromkeys(("ln_b", "bayes_factor", "p_no", "favoured", "sigma", "sigma_one_sided"))
        return {
            "data": self.data,
            "label": self.label,
            "delta_chi2": self.delta_chi2,
            **(scale | {"prior_odds": self.prior_odds} if self.ln_b is None else self.scale_dict()),
            "ln_b_error": self.ln_b_error,
            "errors": self.errors,
            "NO": asdict(self.NO),
            "IO": asdict(self.IO),
            "octants": self.octants,
            "parts": [asdict(part) for part in self.parts],
            "p_values": self.p_values,
            "inputs": list(self.inputs),
            "notes": list(self.notes),
            "mobayes_version": self.mobayes_version,
            "format_version": FORMAT_VERSION,
        }

    def flat_records(self) -> list[dict[str, Any]]:
        """A row for each ordering and parameter."""
        shared = {"delta_chi2": self.delta_chi2, "ln_b": self.ln_b, "ln_b_error": self.ln_b_error}
        return [
            {"data": self.data, "ordering": ordering, "parameter": name, "best": best}
            | dict(zip(("low", "high"), fit.interval[name], strict=True))
            | {"chi2": fit.chi2, **shared}
            for ordering, fit in (("NO", self.NO), ("IO", self.IO))
            for name, best in fit.best.items()
        ]

    def remarks(self) -> list[str]:
        return list(self.notes)

    def blocks(self) -> list[Block]:
        blocks: list[Block] = [f"Fit of {readable(self.label)}, with flat priors", self.parameter_table()]
        if self.ln_b is not None:
            rows = self.scale_rows(self.ln_b_error or 0.0)
            causes = [f"{error_size(error)} from {cause}" for cause, error in self.errors.items() if error > 5e-4]
            if causes:
                rows.insert(2, ["Its error", "; ".join(causes)])
            if self.delta_chi2 is not None:
                rows.insert(0, ["χ²(IO) − χ²(NO)", f"{self.delta_chi2:z.2f}"])
            blocks.append(Tabular(rows, left=2, header=False))
        if "s23sq" in self.NO.best:
            rows = [[each, *(f"{p:.3f}" for p in octants.values())] for each, octants in self.octants.items()]
            blocks.append([["Probability", "Lower octant", "Upper octant"], *rows])
        if self.parts:
            rows = [[readable(part.label), _or_dash(part.ln_b), _or_dash(part.delta_chi2)] for part in self.parts]
            blocks.append([["Lost without", "ln B", "Δχ²"], *rows])
        return [*blocks, "\n".join(map(readable, self.notes))]

    def parameter_table(self, within: str = "Δχ² ≤ 1") -> Tabular:
        """Each parameter's best fit and intervals, which have the heading ``within``."""
        rows = [["Parameter", "NO: best", within, "IO: best", within]]
        for name in self.NO.best:
            (label, unit), row = SHOWN[name], []
            width = min(abs(fit.interval[name][1] - fit.interval[name][0]) for fit in (self.NO, self.IO)) / unit / 2
            for fit in (self.NO, self.IO):
                ends = [[fixed(end / unit, width / 3, most=6) for end in each] for each in fit.intervals[name]]
                row += [fixed(fit.best[name] / unit, width / 3, most=6), ", ".join(" to ".join(each) for each in ends)]
            rows.append([label, *row])
        return Tabular(rows)


def _or_dash(value: float | None) -> str:
    return "-" if value is None else f"{value:z.2f}"
