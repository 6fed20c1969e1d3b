"""ln B along one setting: a curve for each prior and analysis, and the places where it reaches 3σ and 5σ."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any, Protocol, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from mobayes.core.errors import InputError, match_name
from mobayes.core.formatting import EITHER_ERROR, NUMERICAL_ERROR, Block, Printable, Rows, Tabular, decimals, with_error
from mobayes.physics.masses import Array, Ordering
from mobayes.results.bayes_factor import BayesFactor
from mobayes.results.forecast import Expectation, Truth
from mobayes.results.paper import BAD_FIT, VISIBLE_ERROR, rounded_error_note, rounded_ln_b
from mobayes.scale import LEVELS, ln_b_at_sigma, ln_b_from_sigma, ln_posterior_odds, odds_remarks

MARK = "*"
MARK_MEANS = f"{MARK} {BAD_FIT}, so these odds do not show that it is right."


@dataclass(frozen=True)
class Setting:
    """What is varied: its name in ``--over``, its words on a figure, and how its values are spaced."""

    name: str
    label: str
    logarithmic: bool = False


_EDGES = {"bounds": "the box", "mu": "the range of μ [eV]", "sigma": "the range of σ"}
_NAMED = [
    Setting("sum-limit", "95% upper limit on Σ [eV]"),
    Setting("delta-chi2", "Oscillation Δχ²"),
    *(Setting(f"{name}-lo", f"Lower edge of {what}", logarithmic=True) for name, what in _EDGES.items()),
    *(Setting(f"{name}-hi", f"Upper edge of {what}", logarithmic=True) for name, what in _EDGES.items()),
    Setting("sum-error", "Error of a future measurement of Σ [eV]", logarithmic=True),
    Setting("year", "Year"),
]
SETTINGS = {setting.name: setting for setting in _NAMED}  # all but the fields of presets


@dataclass(frozen=True)
class Crossing:
    """The ``value`` of the setting at which ``favoured`` is preferred by exactly ``sigma``."""

    sigma: int
    favoured: str
    value: float
    error: float = 0.0
    fits_badly: bool = False
    prior_odds: float = 1.0

    @property
    def ln_b(self) -> float:
        return float(ln_b_at_sigma(self.sigma if self.favoured == "NO" else -self.sigma, self.prior_odds))

    def __str__(self) -> str:
        """Four digits, or one decimal for a number as large as a year; with the error if that is over 0.2%."""
        text = f"{self.value:.1f}" if 1e3 <= self.value < 1e4 else f"{self.value:.4g}"
        if self.error > 2e-3 * max(abs(self.value), 1e-300):
            text = with_error(self.value, self.error, decimals(self.error, 30))
        return f"{text} ({self.favoured}){MARK if self.fits_badly else ''}"


def figure_names(param: str, result: BayesFactor) -> dict[str, Any]:
    """The fields of the :class:`Series` of ``param`` that only figures use, from one of its results."""
    own = next((each for each in result.inputs if each.get("kind") == "prior" and param == result.param), {})
    return {"tex": result.tex, "prior_label": str(own.get("label", "")), "prior_tex": str(own.get("tex", ""))}


@dataclass(frozen=True, eq=False, kw_only=True)
class Series:
    """ln B of one prior with the analysis ``label``, over a scan's or a map's values. It is NaN where refused."""

    param: str
    label: str
    ln_b: Array
    ln_b_error: Array
    fits_badly: NDArray[np.bool_]
    truth: Truth | None = None
    prior_odds: float = 1.0
    tex: str = ""  # the analysis as markup, if the user gave any
    prior_label: str = ""  # of a user's own prior
    prior_tex: str = ""

    @property
    def title(self) -> str:
        return self.label if self.truth is None else f"{self.label}; {self.truth}"

    def cell(self, index: int | tuple[int, int], for_paper: bool = False) -> str:
        ln_b, error = self.ln_b[index], self.ln_b_error[index]
        if np.isnan(ln_b):
            return "-"
        return (rounded_ln_b(ln_b, error) if for_paper else with_error(ln_b, error, 3)) + self.mark(index)

    def mark(self, index: int | tuple[int, int]) -> str:
        """The mark of a bad fit, or the space that keeps a column with such marks aligned."""
        if self.fits_badly[index]:
            return MARK
        return " " if self.fits_badly.any() else ""


@dataclass(frozen=True, eq=False, kw_only=True)
class Trace(Series):
    """One curve of a scan. ``result`` builds the full result at a value's index, which is done only on demand."""

    crossings: list[Crossing]
    result: Callable[[int], BayesFactor] = field(repr=False)
    expected: dict[int, Expectation] = field(default_factory=dict)  # of a forecast, by the value's index

    @property
    def computed(self) -> list[int]:
        """The indices of the values that have a result."""
        return [int(index) for index in np.flatnonzero(~np.isnan(self.ln_b))]

    def reaches(self, level: int) -> str:
        """Where the curve crosses ``level`` sigma, in words."""
        found = [str(each) for each in self.crossings if each.sigma == level]
        if found:
            return ", ".join(found)
        ln_odds = ln_posterior_odds(self.ln_b[self.computed], self.prior_odds)
        beyond = np.abs(ln_odds) >= ln_b_from_sigma(level)
        if not beyond.any():
            return "nowhere"
        if not beyond.all() or ln_odds.min() < 0 < ln_odds.max():
            return "where there is no result"
        mark = MARK if self.fits_badly[self.computed].all() else ""
        return f"throughout ({'NO' if ln_odds[0] > 0 else 'IO'}){mark}"


class Labelled(Protocol):
    """Something of one prior and one analysis."""

    @property
    def param(self) -> str: ...
    @property
    def label(self) -> str: ...


T = TypeVar("T", bound=Labelled)


def chosen(series: Iterable[T], param: str | None, data: str | None) -> list[T]:
    """Those with that prior and that analysis's label."""
    kept = list(series)
    if param is not None:
        param = match_name(param, (each.param for each in kept), "prior")
        kept = [each for each in kept if each.param == param]
    if data is not None:
        data = match_name(data, (each.label for each in kept), "analysis")
        kept = [each for each in kept if each.label == data]
    return kept


def only(series: list[T]) -> T:
    if len(series) > 1:
        raise InputError(f"There are several analyses. Name one of: {', '.join(each.label for each in series)}.")
    return series[0]


def by_analysis(series: Iterable[T]) -> dict[str, list[T]]:
    groups: dict[str, list[T]] = {}
    for each in series:
        groups.setdefault(each.label, []).append(each)
    return groups


def paper_error_note(series: Iterable[Series]) -> str:
    """What a reader must know of the errors in a table of cells for a paper."""
    largest = max(float(np.nanmax(each.ln_b_error)) for each in series)
    return EITHER_ERROR if largest >= VISIBLE_ERROR else rounded_error_note(largest, 0.0)


def _error_note(traces: list[Trace]) -> str:
    """What ± means. An input that is inexact is so all along a curve."""
    inexact = any(trace.result(index).input_error for trace in traces for index in trace.computed[:1])
    return EITHER_ERROR if inexact else NUMERICAL_ERROR


@dataclass(frozen=True, repr=False, eq=False)
class Scan(Printable):
    """What :func:`mobayes.scan` returns for one setting."""

    axis: Setting
    values: Array
    traces: list[Trace]
    notes: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()  # a line for each analysis that was refused

    @property
    def prior_odds(self) -> float:
        """Of NO over IO. All the curves share them."""
        return self.traces[0].prior_odds

    def trace(self, param: str, data: str | None = None) -> Trace:
        """One prior's curve. ``data`` is the label of an analysis, if there are several."""
        return only(chosen(self.traces, param, data))

    def select(self, param: str | None = None, data: str | None = None) -> Self:
        """The scan of that prior, that analysis, or both."""
        return replace(self, traces=chosen(self.traces, param, data))

    @cached_property
    def _points(self) -> list[tuple[Trace, int, BayesFactor]]:
        return [(trace, index, trace.result(index)) for trace in self.traces for index in trace.computed]

    def __iter__(self) -> Iterator[BayesFactor]:
        """The result at every point, curve by curve."""
        return (result for _, _, result in self._points)

    def analyses_used(self) -> list[tuple[str, str, tuple[dict[str, Any], ...]]]:
        """The prior, engine and inputs of each curve, for :func:`mobayes.cite`."""
        results = [trace.result(trace.computed[0]) for trace in self.traces]
        return [(each.param, each.engine, each.inputs) for each in results]

    def records(self) -> list[dict[str, Any]]:
        """What ``--json`` prints: each point's record of ``evidence``, with its value and its curve's crossings."""
        records = []
        for trace, index, result in self._points:
            record = {"over": self.axis.name, "value": float(self.values[index]), **result.to_dict()}
            record["label"], record["curve"] = trace.label, trace.param
            record["fits_badly"] = bool(trace.fits_badly[index])
            record["crossings"] = [dict(vars(each)) for each in trace.crossings]
            record["axis"] = dict(vars(self.axis))
            if trace.truth is not None:
                record["truth"] = dict(vars(trace.truth))
            if index in trace.expected:
                record["expected"] = asdict(trace.expected[index])
            records.append(record)
        if records:
            records[0]["whole"] = {
                "values": self.values.tolist(),
                "notes": list(self.notes),
                "missing": list(self.missing),
            }
        return records

    def remarks(self) -> list[str]:
        return [*self.notes, *self.missing]

    def rows(self, for_paper: bool = False) -> Rows:
        """A row for each value, and a column for each curve."""
        several = len(by_analysis(self.traces)) > 1
        return self._rows(
            self.traces, [f"{t.param}, {t.label}" if several else t.param for t in self.traces], for_paper
        )

    def _rows(self, traces: list[Trace], names: list[str], for_paper: bool = False) -> Rows:
        rows = [[self.axis.name, *names]]
        for index in sorted({index for trace in traces for index in trace.computed}):
            rows.append([f"{self.values[index]:.5g}", *(trace.cell(index, for_paper) for trace in traces)])
        return rows

    def _expected_rows(self, traces: list[Trace], ordering: Ordering) -> Rows:
        rows = [["Prior", self.axis.name, *Expectation.header(ordering)]]
        for trace in traces:
            rows += [[trace.param, f"{self.values[i]:.5g}", *each.cells()] for i, each in trace.expected.items()]
        return rows

    @property
    def marked(self) -> bool:
        """Whether any point or crossing fits badly."""
        return any(t.fits_badly.any() or any(each.fits_badly for each in t.crossings) for t in self.traces)

    def blocks(self) -> list[Block]:
        blocks: list[Block] = []
        for label, traces in by_analysis(self.traces).items():
            truth = traces[0].truth
            title = f"ln B with {label}, against: {self.axis.label}"
            if truth is not None:
                title += f"\nA forecast for {truth}.\n{truth.details()}\nFirst, without noise:"
            reached = [["Prior", *(f"{level}σ (two-sided) at" for level in LEVELS)]]
            reached += [[trace.param, *map(trace.reaches, LEVELS)] for trace in traces]
            rows = self._rows(traces, [trace.param for trace in traces])
            blocks += [title, Tabular(rows, footnote=_error_note(traces)), reached]
            if truth is not None and any(trace.expected for trace in traces):
                blocks += ["Over the scatter of what is measured:", self._expected_rows(traces, truth.ordering)]
                blocks.append(Expectation.accuracy([each for trace in traces for each in trace.expected.values()]))
        blocks += odds_remarks(self.prior_odds)
        return [*blocks, MARK_MEANS] if self.marked else blocks

    def document(self) -> list[dict[str, Any]]:
        return self.records()

    def flat_records(self) -> list[dict[str, Any]]:
        keys = ("over", "value", "param", "ln_b", "ln_b_error", "p_no", "favoured", "sigma", "sigma_one_sided")
        rows = []
        for record, (trace, index, _) in zip(self.records(), self._points, strict=True):
            row = {key: record[key] for key in (*keys, "label", "fits_badly")}
            if trace.truth is not None:
                row |= trace.truth.columns()
            if index in trace.expected:
                row |= trace.expected[index].columns()
            rows.append(row | {"prior_odds": trace.prior_odds})
        return rows

    def latex_blocks(self) -> list[Block]:
        """The table of ln B, and those of a forecast. Comments hold what their captions must say."""
        notes = [paper_error_note(self.traces), *([MARK_MEANS] if self.marked else [])]
        blocks: list[Block] = [Tabular(self.rows(for_paper=True), footnote="\n".join(notes))]
        for traces in by_analysis(self.traces).values():
            if traces[0].truth is not None:
                blocks.append(f"A forecast with {traces[0].title}.\n{traces[0].truth.details()}")
                blocks.append(self._expected_rows(traces, traces[0].truth.ordering))
        return [*blocks, *odds_remarks(self.prior_odds)]
