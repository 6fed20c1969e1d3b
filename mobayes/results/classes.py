"""The range of ln B over each class of priors, as data and in words."""

import math
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

from mobayes.core.errors import match_name
from mobayes.core.formatting import EITHER_ERROR, Block, Printable, Tabular, exponential, with_error
from mobayes.physics.masses import Array, Ordering, Range
from mobayes.results.bayes_factor import FORMAT_VERSION
from mobayes.results.paper import VISIBLE_ERROR, rounded_ln_b, rounded_scale
from mobayes.scale import Odds, odds_remarks, odds_text

OUTSIDE = (
    "Priors A, B, C and E lie outside `any`. A, B and C draw the three masses from one distribution, so their weight\n"
    "on the lightest mass depends on the splittings, and differs between the orderings. E is uniform in Σ, which at\n"
    "one lightest mass changes faster for NO than for IO. D-linear has the form of `any`; so has D, but for being\n"
    "log-uniform in the splittings. Either belongs to the class only if its box ends within the masses of the class."
)


@dataclass(frozen=True)
class ExtremePrior:
    """A prior that attains a bound. ``masses`` are ranges of the lightest mass, in eV.

    A ``point`` has all its weight at one mass, a ``uniform`` prior spreads it over one range, and a ``reweighted``
    one is the prior ``base`` times ``factor`` within the ranges.
    """

    kind: str
    masses: tuple[Range, ...]
    base: str | None = None
    factor: float | None = None

    def __str__(self) -> str:
        if self.kind == "point":
            return f"all weight at m = {self.masses[0][0]:.3g} eV"
        if self.kind == "uniform":
            return f"uniform from {self.masses[0][0]:.3g} to {self.masses[0][1]:.3g} eV"
        if self.factor == 1 or self.masses == ((0, math.inf),):
            return f"prior {self.base} itself"
        return f"{self.base} times {self.factor:g} for m " + " and ".join(map(_stretch, self.masses))

    def to_dict(self) -> dict[str, Any]:
        record = {"kind": self.kind, "masses": [list(each) for each in self.masses], "description": str(self)}
        return record | ({"base": self.base, "factor": self.factor} if self.kind == "reweighted" else {})


def _stretch(masses: Range) -> str:
    low, high = masses
    if low == 0:
        return f"below {high:.3g} eV"
    return f"above {low:.3g} eV" if high == math.inf else f"from {low:.3g} to {high:.3g} eV"


@dataclass(frozen=True)
class Bound(Odds):
    """One end of a range, on the common scale. ln B is infinite where the data allow only one ordering."""

    ln_b: float
    ln_b_error: float
    prior: ExtremePrior
    prior_odds: float = 1.0

    def cells(self) -> dict[str, str]:
        """ln B, B and sigma as text; the last two with the few digits that a sentence needs."""
        if math.isinf(self.ln_b):
            return {"ln_b": "∞" if self.ln_b > 0 else "−∞", "b": "∞" if self.ln_b > 0 else "0", "sigma": "∞"}
        error = max(self.ln_b_error, 1e-3)
        return {
            "ln_b": with_error(self.ln_b, self.ln_b_error, 3) if error > 1e-3 else f"{self.ln_b:z.3f}",
            "b": exponential(self.ln_b, error, most=3),
            "sigma": f"{self.sigma:.2f}",
        }

    def paper_cells(self) -> list[str]:
        """ln B, B and the two-sided significance, with the digits for a paper."""
        if math.isinf(self.ln_b):
            return [self.cells()["ln_b"], self.cells()["b"], f"∞ ({self.favoured})"]
        scale = rounded_scale(self, self.ln_b_error)
        return [rounded_ln_b(self.ln_b, self.ln_b_error), scale["bayes-factor"], f"{scale['sigma']} ({self.favoured})"]

    @property
    def significance(self) -> str:
        if self.favoured == "neither":
            return "no preference"
        return f"{self.cells()['sigma']}σ for {self.favoured}"


def _span(low: str, high: str, before_one: str = "") -> str:
    """A range in words, or its one value if both ends read the same."""
    return before_one + low if low == high else f"from {low} to {high}"


@dataclass(frozen=True)
class PriorClass:
    """A class of priors with its least and greatest ln B. ``members`` says which priors it holds."""

    name: str
    members: str
    low: Bound
    high: Bound
    data: str
    masses: Range | None = None  # of the lightest state; a class near a prior has those of the prior

    @property
    def ln_b(self) -> Range:
        return self.low.ln_b, self.high.ln_b

    @property
    def ln_b_error(self) -> Range:
        return self.low.ln_b_error, self.high.ln_b_error

    @property
    def sigma(self) -> Range:
        """Two-sided, at the low and the high end of ln B. Each is for the ordering that its end favours."""
        return self.low.sigma, self.high.sigma

    @property
    def sentence(self) -> str:
        """The result in a form that a paper can quote."""
        low, high = self.low.cells(), self.high.cells()
        errors = f" ({self.ln_b_span})" if max(self.ln_b_error) > 0.005 else ""
        size = f"equal to {low['b']}" if low["b"] == high["b"] else f"between {low['b']} and {high['b']}"
        return (
            f"With {self.data}, {self.members} gives a Bayes factor of NO over IO {size}{errors}: "
            f"{_span(self.low.significance, self.high.significance)}, two-sided and {odds_text(self.low.prior_odds)}."
        )

    @property
    def ln_b_span(self) -> str:
        """The range of ln B in words."""
        return "ln B " + _span(self.low.cells()["ln_b"], self.high.cells()["ln_b"], "= ")

    def to_dict(self) -> dict[str, Any]:
        keys = ("ln_b", "ln_b_error", "bayes_factor", "p_no", "favoured", "sigma", "sigma_one_sided")
        ends = {key: [getattr(self.low, key), getattr(self.high, key)] for key in keys}
        priors = [self.low.prior.to_dict(), self.high.prior.to_dict()]
        return {
            "name": self.name,
            **ends,
            "masses": self.masses,
            "extreme_priors": priors,
            "members": self.members,
            "sentence": self.sentence,
        }


@dataclass(frozen=True)
class NamedPrior:
    """A prior beside the classes, with the median lightest mass of its posterior under NO."""

    param: str
    ln_b: float
    ln_b_error: float
    median_lightest: float
    label: str = ""  # of a user's own prior, with any range that was changed
    tex: str = ""

    @property
    def shown(self) -> str:
        """Its name in text and figures."""
        return self.label or self.param


@dataclass(frozen=True)
class LightestMassCurves:
    """ln L(m) of each ordering, counted from the best of both, and the error of their difference."""

    lightest: Array
    log_l: dict[Ordering, Array]
    ln_ratio: Array
    error: Array

    def to_dict(self) -> dict[str, Any]:
        record = {name: getattr(self, name).tolist() for name in ("lightest", "ln_ratio", "error")}
        return record | {"log_l": {ordering: each.tolist() for ordering, each in self.log_l.items()}}


@dataclass(frozen=True, repr=False, eq=False)
class Robustness(Printable):
    """What every prior of a class gives. ``result["any"]`` is the class of that name."""

    label: str
    down_to: float  # 0, unless a chain or table starts above the floor of NO
    up_to: float
    up_to_reason: str
    classes: list[PriorClass]
    delta_chi2: float  # χ²(IO) − χ²(NO) at the best joint fits
    delta_chi2_error: float
    best_sums: dict[Ordering, float]
    priors: list[NamedPrior]
    curves: LightestMassCurves
    prior_odds: float = 1.0
    notes: tuple[str, ...] = ()
    inputs: tuple[dict[str, Any], ...] = ()

    def __getitem__(self, name: str) -> PriorClass:
        by_name = {each.name: each for each in self.classes}
        return by_name[match_name(name, by_name, "class of priors")]

    def centre(self, near: PriorClass) -> NamedPrior:
        """The prior that a class ``near-P`` surrounds."""
        return next(each for each in self.priors if each.param == near.low.prior.base)

    def with_only(self, labels: Collection[str]) -> "Robustness":
        """The same without the other named priors, and without the classes near those."""
        near = [each for each in self.classes[2:] if self.centre(each).shown in labels]
        priors = [each for each in self.priors if each.shown in labels]
        return replace(self, classes=[*self.classes[:2], *near], priors=priors)

    @property
    def title(self) -> str:
        return f"Classes of priors with {self.label}"

    def to_dict(self) -> dict[str, Any]:
        return {
            "data": self.label,
            "down_to": self.down_to,
            "up_to": self.up_to,
            "classes": [each.to_dict() for each in self.classes],
            "delta_chi2": self.delta_chi2,
            "delta_chi2_error": self.delta_chi2_error,
            "best_sum": self.best_sums,
            "priors": [vars(each) for each in self.priors],
            "prior_odds": self.prior_odds,
            "notes": list(self.notes),
            "inputs": list(self.inputs),
            "up_to_reason": self.up_to_reason,
            "curves": self.curves.to_dict(),
            "format_version": FORMAT_VERSION,
        }

    def analyses_used(self) -> list[tuple[str, str, tuple[dict[str, Any], ...]]]:
        """The prior, engine and inputs behind each named prior and each class, for :func:`mobayes.cite`."""
        names = [each.param for each in self.priors] + [each.name.removeprefix("near-") for each in self.classes]
        return [(name, "quadrature", self.inputs) for name in names]

    def flat_records(self) -> list[dict[str, Any]]:
        """A row for each class, with ``_low`` and ``_high`` for the ends of its range of ln B."""
        rows = []
        for each in self.classes:
            row = {"data": self.label, "class": each.name, "down_to": self.down_to, "up_to": self.up_to}
            for end, bound in (("low", each.low), ("high", each.high)):
                values = bound.scale_dict() | {"ln_b_error": bound.ln_b_error, "prior": str(bound.prior)}
                row |= {f"{key}_{end}": value for key, value in values.items() if key != "prior_odds"}
            rows.append(row | {"prior_odds": self.prior_odds})
        return rows

    def latex_blocks(self) -> list[Block]:
        """A row for each class. The paragraphs become comments."""
        rows = [["Class of priors", "ln B (NO over IO)", "B", "Two-sided σ"]]
        for each in self.classes:
            ends = zip(each.low.paper_cells(), each.high.paper_cells(), strict=True)
            rows.append([each.name, *(f"{low} to {high}" for low, high in ends)])
        error = max(max(each.ln_b_error) for each in self.classes)
        errors = EITHER_ERROR if error >= VISIBLE_ERROR else f"Numerical errors are below {VISIBLE_ERROR} in ln B."
        masses = f"The lightest mass runs from {self.down_to:.3g} to {self.up_to:.3g} eV."
        title, _, *rest = self.blocks()
        return [title, Tabular(rows, footnote="\n".join([masses, errors, *odds_remarks(self.prior_odds)])), *rest]

    def blocks(self) -> list[Block]:
        rows = [["Class", "End", "Attained by", "ln B", "B", "Two-sided"]]
        for each in self.classes:
            for end, bound in (("low", each.low), ("high", each.high)):
                cells = bound.cells()
                rows.append([each.name, end, str(bound.prior), cells["ln_b"], cells["b"], bound.significance])
        error = self.delta_chi2_error
        delta_chi2 = with_error(self.delta_chi2, error, 2) if error > 0.005 else f"{self.delta_chi2:z.2f}"
        sums = " and ".join(f"{total:.4f} eV ({name})" for name, total in self.best_sums.items())
        named = ", ".join(f"{each.ln_b:z.2f} ({each.shown})" for each in self.priors)
        return [
            f"{self.title}\nThe lightest mass m runs up to {self.up_to:.3g} eV, since {self.up_to_reason}.",
            Tabular(rows, left=3, footnote=EITHER_ERROR if any("±" in row[3] for row in rows) else ""),
            f"With no prior, the best joint fits give χ²(IO) − χ²(NO) = {delta_chi2}, at Σ = {sums}.",
            "\n".join(each.sentence for each in self.classes),
            f"The named priors give ln B = {named}.\n{OUTSIDE}" if named else OUTSIDE,
            "\n".join([*odds_remarks(self.prior_odds), *self.notes]),
        ]
