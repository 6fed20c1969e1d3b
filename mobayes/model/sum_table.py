"""A tabulated likelihood of Σ: a profile likelihood or a density."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import logsumexp

from mobayes.errors import InputError, match_name
from mobayes.model.assessment import Assessment, SumPosteriors
from mobayes.model.curve import Curve, SumCurve, digest
from mobayes.model.masses import Array

KINDS = ("chi2", "nll", "density")
FEWEST_ROWS, MOST_ROWS = 5, 1_000_000
_BELOW_SMALLEST = 5.0  # a likelihood of zero is put this far below the smallest ln L in the table


@dataclass(frozen=True, kw_only=True)
class SumTable(SumCurve):
    halves: tuple[Curve, ...] = field(compare=False, repr=False)  # through every other row

    what = "table"

    def assess(self, sum_posteriors: SumPosteriors, prior: str) -> Assessment:
        """The interpolation's error is the change in ln B when every other row is left out."""
        posteriors = sum_posteriors()
        beyond, notes = self.extrapolation(posteriors, prior)
        changes = [
            [logsumexp(half(each.sums) - self.curve(each.sums) + np.log(each.shares)) for each in posteriors]
            for half in self.halves
        ]
        low, high = self.covered
        read = f"Table {self.name}: Σ from {low:.4g} to {high:.4g} eV; beyond that, ln L continues in a straight line."
        error = math.hypot(beyond, float(np.abs(np.diff(changes)).max()))
        return Assessment(error, (read, *notes), {"covered": [low, high]})


def sum_table(
    sums: ArrayLike,
    values: ArrayLike,
    kind: str,
    name: str = "sum-table",
    locate: Callable[[int], str] = "index {}".format,
) -> SumTable:
    """A likelihood from values of Σ in eV, in any order, and of χ² (``chi2``), −ln L (``nll``) or a ``density``."""
    kind = match_name(kind, KINDS, "kind of table")
    x, y = np.asarray(sums, dtype=float), np.asarray(values, dtype=float)
    if x.ndim != 1 or x.shape != y.shape or len(x) > MOST_ROWS:
        raise InputError(f"A table in Σ needs one value for each Σ, and at most {MOST_ROWS:,} rows.")
    allowed = (y >= 0) & (y < np.inf) if kind == "density" else y > -np.inf
    for good, fault in ((np.isfinite(x), "Σ is not finite"), (allowed, f"the value cannot be a {kind}")):
        if not good.all():
            raise InputError(f"At {locate(int(np.argmin(good)))}, {fault}.")
    x, first, place = np.unique(x, return_index=True, return_inverse=True)
    if (y != y[first][place]).any():
        raise InputError(f"The Σ at {locate(int(np.argmax(y != y[first][place])))} is repeated with another value.")
    with np.errstate(divide="ignore"):
        log_l = np.log(y[first]) if kind == "density" else -y[first] / (2 if kind == "chi2" else 1)
    known = np.flatnonzero(np.isfinite(log_l))
    if len(known) < FEWEST_ROWS:
        raise InputError(f"The table '{name}' has {len(known)} usable rows, and needs at least {FEWEST_ROWS}.")
    covered, kept = (float(x[known[0]]), float(x[known[-1]])), slice(max(known[0] - 1, 0), known[-1] + 2)
    peak = log_l[x >= 0].max(initial=np.interp(0, x[known], log_l[known]))  # over physical values of Σ
    x, log_l = x[kept], (np.maximum(log_l, log_l[known].min() - _BELOW_SMALLEST) - peak)[kept]
    halves = (np.unique([0, *range(start, len(x), 2), len(x) - 1]) for start in (0, 1))
    return SumTable(
        name=name,
        sha256=digest(x, y[first], KINDS.index(kind)),
        curve=_interpolant(x, log_l),
        covered=covered,
        halves=tuple(_interpolant(x[rows], log_l[rows]) for rows in halves),
    )


def _interpolant(x: Array, log_l: Array) -> Curve:
    """Slopes from the parabola through each row and its neighbours, which is exact for a Gaussian."""
    step = np.pad(np.diff(x), 1, mode="edge")
    secant = np.pad(np.diff(log_l) / np.diff(x), 1, mode="edge")
    slopes = np.gradient(log_l, x, edge_order=2)
    # Beside a wall the parabola would overshoot, so a slope may not far exceed the gentler of its two secants.
    limit = 3 * np.minimum(abs(secant[:-1]), abs(secant[1:])) + 1 / np.maximum(step[:-1], step[1:])
    slopes = np.clip(slopes, -limit, limit)
    slopes[-1] = min(slopes[-1], 0.0)
    return Curve(x, log_l, slopes)
