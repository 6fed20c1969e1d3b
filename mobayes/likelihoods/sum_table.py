"""A tabulated likelihood of Σ: a profile likelihood or a density."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mobayes.core.errors import InputError, match_name
from mobayes.likelihoods.assessment import Assessment, Usage, Variation
from mobayes.likelihoods.curves.curve import HermiteCurve, digest
from mobayes.likelihoods.curves.ends import End, Side, continued, open_end, wall, walled_end
from mobayes.likelihoods.curves.failed import ABSURD, failed_points
from mobayes.likelihoods.curves.thinning import thinned
from mobayes.likelihoods.sum_curve import LARGEST_SUM, SumCurve
from mobayes.physics.masses import Array

KINDS = {"chi2": "χ²", "nll": "−ln L", "density": "a density"}
FEWEST_ROWS, MOST_ROWS = 5, 1_000_000
_BELOW_SMALLEST = 5.0  # a density of zero is put this far below the smallest ln L in the table
_LARGEST_NOISE = 0.05  # of a density's peak
_LEVEL = 0.01  # a change of ln L that counts as none
_MOST_NAMED = 10


@dataclass(frozen=True, kw_only=True)
class SumTable(SumCurve):
    halves: tuple[HermiteCurve, ...] = field(compare=False, repr=False)  # through every other row
    noise: Array = field(compare=False, repr=False)  # of each knot that stands for many noisy rows
    table_kind: str = field(compare=False)
    failed: tuple[str, ...] = field(compare=False)  # where each point that was left out stands

    what = "table"

    def variations(self) -> tuple[Variation, ...]:
        """The interpolation's error is the change when every other row is left out. Each knot's noise is its own."""
        halves = (self.within_range("interpolation", half.minus(self.curve)) for half in self.halves)
        noises = (
            self.within_range(f"noise {knot}", partial(self._raised_at, int(knot)))
            for knot in np.flatnonzero(self.noise)
        )
        return (*super().variations(), *halves, *noises)

    def noise_modes(self) -> tuple[Callable[[Array], Array], ...]:
        return tuple(partial(self._raised_at, int(knot)) for knot in np.flatnonzero(self.noise))

    def _raised_at(self, knot: int, sums: Array) -> Array:
        """The change of ln L if one knot were higher by its noise."""
        change = np.zeros_like(self.noise)
        change[knot] = self.noise[knot]
        return np.asarray(np.interp(sums, self.curve.knots, change))

    def assess(self, usage: Usage) -> Assessment:
        notes, (low, high) = self.notes_on_ends(usage), self.covered
        bound = self.upper_95
        columns = f"{self.description}; " if self.description else ""
        read = (
            f"Table {self.name}: {columns}read as {KINDS[self.table_kind]} for Σ from {low:.4g} to {high:.4g} eV. "
            f"Σ < {bound:.3f} eV at 95%."
        )
        if self.noise.any():
            read += " Its rows scatter, so they were smoothed, and their noise counts as error."
        if self.failed:
            named = "; ".join(self.failed[:_MOST_NAMED])
            if len(self.failed) > _MOST_NAMED:
                named += f"; and {len(self.failed) - _MOST_NAMED:,} more"
            read += f"\nLeft out as failed points: {named}."
        facts = {"kind": self.table_kind, "covered": [low, high], "upper_95": bound, "failed": list(self.failed)}
        return Assessment((read, *notes), facts)

    @cached_property
    def upper_95(self) -> float:
        """The 95% bound on Σ under a flat prior from 0, or from the first row if that is above 0."""
        low, high = max(self.covered[0], 0.0), max(self.covered[1], 0.0)
        sums = np.concatenate([np.linspace(low, high, 4001), high + np.geomspace(1e-4, LARGEST_SUM, 400)])
        sums = np.union1d(sums, self.curve.knots[self.curve.knots > low])
        log_l = self.curve(sums)
        height = np.exp(log_l - log_l.max())
        below = np.append(0, np.cumsum((height[1:] + height[:-1]) * np.diff(sums)))
        return float(np.interp(0.95 * below[-1], below, sums))


def sum_table(
    sums: ArrayLike,
    values: ArrayLike,
    kind: str,
    name: str = "sum-table",
    locate: Callable[[int], str] = "index {}".format,
) -> SumTable:
    """A likelihood from values of Σ in eV, in any order, and of χ² (``chi2``), −ln L (``nll``) or a ``density``.

    Failed points (NaN, infinite, absurdly large, or far off the line of their neighbours) are left out, and the result
    names them. ``locate`` says where the row of a given index stands, for those notes and for errors.
    """
    kind = match_name(kind, KINDS, "kind of table")
    given_x, given_y = _checked(sums, values, kind, locate)
    with np.errstate(divide="ignore"):
        given_log_l = np.log(np.maximum(given_y, 0)) if kind == "density" else -given_y / (2 if kind == "chi2" else 1)
    failed = ~np.isfinite(given_y)
    if kind != "density":
        failed |= np.abs(given_y) >= ABSURD
    rows = _distinct_rows(given_x, given_y, np.flatnonzero(~failed), locate)
    sha256 = digest(given_x[rows], given_y[rows], list(KINDS).index(kind))
    if kind == "density":
        rows = rows[_above_noise(given_y[rows])]
    positive = rows[np.isfinite(given_log_l[rows])]
    failed[positive[failed_points(given_log_l[positive])]] = True
    rows = rows[~failed[rows]]
    named = tuple(f"Σ = {given_x[row]:.4g} eV at {locate(int(row))}" for row in np.flatnonzero(failed))

    x, log_l = given_x[rows], given_log_l[rows]
    known = np.flatnonzero(np.isfinite(log_l))
    if len(known) < FEWEST_ROWS:
        failures = f" The first failed point is {named[0]}." if named else ""
        raise InputError(
            f"The table '{name}' has {len(known)} usable rows, and needs at least {FEWEST_ROWS}.{failures}"
        )
    log_l, inner = np.maximum(log_l, log_l[known].min() - _BELOW_SMALLEST), slice(known[0], known[-1] + 1)
    kept = thinned(x[inner], log_l[inner])
    peak = kept.log_l[kept.x >= 0].max(initial=np.interp(0, kept.x, kept.log_l))  # over physical values of Σ
    log_l = log_l - peak
    if log_l[-1] > -_LEVEL and log_l.min() < -10 * _LEVEL:
        raise InputError(
            f"Read as {KINDS[kind]}, the table '{name}' is most likely at its last row, Σ = {x[-1]:.4g} eV, so it does "
            "not cover the posterior. Check its kind, and its sign: ln L must be negated to give −ln L."
        )
    curve = _interpolant(kept.x, kept.log_l - peak)

    def end(side: Side, last: int, outside: int) -> End:
        if 0 <= outside < len(x):  # a density of zero follows
            return walled_end(float(x[last]), side, abs(x[outside] - x[last]), log_l[last] - log_l[outside])
        found = open_end(curve, side, noisy=False)
        if (failed & (found.distance(given_x) > 0) & (given_log_l < log_l[last] + peak)).any():
            return replace(found, alternatives=(*found.alternatives, wall))  # a huge χ² may also mean "excluded"
        return found

    ends = end("starts", known[0], known[0] - 1), end("ends", known[-1], known[-1] + 1)
    count = len(curve.knots)
    halves = (np.unique([0, *range(start, count, 2), count - 1]) for start in (0, 1))
    return SumTable(
        name=name,
        sha256=sha256,
        curve=continued(curve, *ends),
        ends=ends,
        halves=tuple(_interpolant(curve.knots[half], curve.values[half]) for half in halves),
        noise=kept.noise,
        table_kind=kind,
        failed=named,
    )


def _checked(sums: ArrayLike, values: ArrayLike, kind: str, locate: Callable[[int], str]) -> tuple[Array, Array]:
    try:
        x, y = np.asarray(sums, dtype=float), np.asarray(values, dtype=float)
    except (TypeError, ValueError):
        raise InputError("A table in Σ needs two arrays of numbers.") from None
    if x.ndim != 1 or x.shape != y.shape or len(x) > MOST_ROWS:
        raise InputError(f"A table in Σ needs one value for each Σ, and at most {MOST_ROWS:,} rows.")
    if not (is_number := np.abs(x) < ABSURD).all():
        raise InputError(f"At {locate(int(is_number.argmin()))}, Σ is not finite, or is out of range.")
    if kind == "density" and (is_negative := y < -_LARGEST_NOISE * y[np.isfinite(y)].max(initial=0)).any():
        raise InputError(f"At {locate(int(np.argmax(is_negative)))}, the value is negative, so it cannot be a density.")
    return x, y


def _above_noise(density: Array) -> slice:
    """The rows between tails that are only noise about zero. Such a tail does not show how fast the density falls.

    The noise is the size of the negative values, and of positive ones that stand in threes or fewer between zeros.
    """
    run = np.cumsum(density <= 0)  # the rows after each zero share its number
    is_stray = (density <= 0) | ((np.bincount(run)[run] <= 4) & (run > 0))
    noise = np.abs(density[is_stray]).max(initial=0)
    if not 0 < noise <= _LARGEST_NOISE * density.max():
        return slice(None)
    significant = np.flatnonzero(density > 3 * noise)
    return slice(significant[0], significant[-1] + 1)


def _distinct_rows(x: Array, y: Array, rows: NDArray[np.intp], locate: Callable[[int], str]) -> NDArray[np.intp]:
    """Those of ``rows`` that hold each Σ for the first time, in order of Σ."""
    _, first, place = np.unique(x[rows], return_index=True, return_inverse=True)
    differs = y[rows] != y[rows][first][place]
    if differs.any():
        raise InputError(f"The Σ at {locate(int(rows[differs.argmax()]))} is repeated with another value.")
    return rows[first]


def _interpolant(x: Array, log_l: Array) -> HermiteCurve:
    """Slopes from the parabola through each row and its neighbours, which is exact for a Gaussian."""
    step = np.pad(np.diff(x), 1, mode="edge")
    secant = np.pad(np.diff(log_l) / np.diff(x), 1, mode="edge")
    slopes = np.gradient(log_l, x, edge_order=2)
    # Beside a wall the parabola would overshoot, so a slope may not far exceed the gentler of its two secants.
    limit = 3 * np.minimum(abs(secant[:-1]), abs(secant[1:])) + 1 / np.maximum(step[:-1], step[1:])
    bend = np.pad(np.abs(np.diff(secant) / (step[:-1] + step[1:]))[1:-1], 2, mode="edge")
    limit += np.minimum(bend[:-2], bend[2:]) * np.maximum(step[:-1], step[1:])  # a bend that both neighbours share
    return HermiteCurve(x, log_l, np.clip(slopes, -limit, limit))
