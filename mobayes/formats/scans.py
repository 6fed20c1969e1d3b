"""Scans and maps that were saved with ``--json``."""

from dataclasses import replace
from typing import Annotated, Any

import msgspec
import numpy as np

from mobayes.core.errors import InputError
from mobayes.formats.results import InputRecord, decoded
from mobayes.results.bayes_factor import BayesFactor
from mobayes.results.forecast import Expectation, Truth
from mobayes.results.scan import SETTINGS, Crossing, Scan, Setting, Trace, figure_names
from mobayes.results.scan_map import MAP_FORMAT_VERSION, ScanMap, Sheet
from mobayes.results.table import SavedTable, Table


class SavedScan(SavedTable[Scan]):
    """The results at the points of a saved scan, which is ``scan``."""

    @property
    def scan(self) -> Scan:
        return self.whole


class _Whole(msgspec.Struct):
    """What the first record says of the whole scan."""

    values: list[float] = []
    notes: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()


class _SavedPoint(msgspec.Struct):
    """What a scan adds to the record of a result."""

    over: str
    value: float
    crossings: list[Crossing] = []
    label: str | None = None
    curve: str | None = None
    fits_badly: bool | None = None
    axis: Setting | None = None
    truth: Truth | None = None
    expected: Expectation | None = None
    whole: _Whole = msgspec.field(default_factory=_Whole)


class _Map(msgspec.Struct):
    over: tuple[str, str]
    values: tuple[list[float], list[float]]
    ln_b: dict[str, list[list[float | None]]]
    ln_b_error: dict[str, list[list[float | None]]]
    fits_badly: dict[str, list[list[bool]]] = {}
    label: str = ""
    tex: str = ""
    priors: dict[str, str] = {}
    prior_labels: dict[str, str] = {}
    prior_tex: dict[str, str] = {}
    engine: str = "quadrature"
    axes: tuple[Setting, Setting] | None = None
    inputs: tuple[dict[str, Any], ...] = ()
    notes: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()
    truth: Truth | None = None
    prior_odds: Annotated[float, msgspec.Meta(gt=0)] = 1.0
    format_version: int = MAP_FORMAT_VERSION


def is_map(entries: list[Any]) -> bool:
    return bool(entries) and isinstance(entries[0], dict) and isinstance(entries[0].get("over"), list)


def with_scan(results: Table, entries: list[Any], place: str) -> Table:
    """``results``, which were read from ``entries``, with their scan if they are all points of the same one."""
    if not entries or not all("over" in entry and entry["over"] == entries[0]["over"] for entry in entries):
        return results
    points = decoded(entries, list[_SavedPoint], place, "scan")
    whole = points[0].whole
    values = np.unique([*whole.values, *(point.value for point in points)])
    if not np.isfinite(values).all():
        raise InputError(f"{place} is not a mobayes scan: each value must be a finite number.")
    _check_same_odds({result.prior_odds for result in results}, place)
    curves: dict[tuple[str, str], dict[int, tuple[_SavedPoint, BayesFactor]]] = {}
    for point, result in zip(points, results, strict=True):
        curve = curves.setdefault((point.curve or result.param, point.label or result.data), {})
        index = int(np.searchsorted(values, point.value))
        if index in curve:
            raise InputError(f"{place} has two results of prior {result.param} at {point.value:g}. Keep one scan.")
        curve[index] = point, result
    traces = [_trace(param, label, found, len(values)) for (param, label), found in curves.items()]
    axis = points[0].axis or _named(points[0].over)
    return SavedScan(results, Scan(axis, values, traces, whole.notes, whole.missing))


def _trace(param: str, label: str, found: dict[int, tuple[_SavedPoint, BayesFactor]], count: int) -> Trace:
    ln_b, error, fits_badly = np.full(count, np.nan), np.full(count, np.nan), np.zeros(count, dtype=bool)
    for index, (point, result) in found.items():
        ln_b[index], error[index] = result.ln_b, result.ln_b_error
        fits_badly[index] = result.fits_badly if point.fits_badly is None else point.fits_badly
    first, first_result = next(iter(found.values()))
    return Trace(
        param=param,
        label=label,
        ln_b=ln_b,
        ln_b_error=error,
        fits_badly=fits_badly,
        truth=first.truth,
        **figure_names(param, first_result),
        prior_odds=first_result.prior_odds,
        crossings=[replace(each, prior_odds=first_result.prior_odds) for each in first.crossings],
        result={index: result for index, (_, result) in found.items()}.__getitem__,
        expected={index: point.expected for index, (point, _) in sorted(found.items()) if point.expected},
    )


def read_map(entries: list[Any], place: str) -> ScanMap:
    """The map whose analyses are ``entries``."""
    for entry in entries:
        if isinstance(entry, dict) and entry.get("format_version", MAP_FORMAT_VERSION) != MAP_FORMAT_VERSION:
            raise InputError(f"{place} has a format version that this mobayes does not know. Upgrade mobayes.")
    documents = decoded(entries, list[_Map], place, "map")
    decoded([each.inputs for each in documents], list[list[InputRecord]], place, "map")
    first = documents[0]
    if any((each.over, each.values) != (first.over, first.values) for each in documents):
        raise InputError(f"{place} holds maps over different settings or values. Keep one.")
    _check_same_odds({each.prior_odds for each in documents}, place)
    across, up = np.array(first.values[0]), np.array(first.values[1])
    if not all(len(each) > 1 and np.isfinite(each).all() and (np.diff(each) > 0).all() for each in (across, up)):
        raise InputError(f"{place} is not a mobayes map: each setting needs two or more rising values.")
    sheets = [_sheet(document, param, place) for document in documents for param in document.ln_b]
    if not sheets:
        raise InputError(f"{place} is not a mobayes map: `ln_b` names no prior.")
    axes = first.axes or (_named(first.over[0]), _named(first.over[1]))
    return ScanMap(axes, (across, up), sheets, first.notes, first.missing)


def _sheet(document: _Map, param: str, place: str) -> Sheet:
    shape = len(document.values[0]), len(document.values[1])

    def array(key: str) -> Any:
        rows = getattr(document, key).get(param, [])
        if [len(row) for row in rows] != [shape[1]] * shape[0]:
            raise InputError(f"{place} is not a mobayes map: `{key}` of {param} must be {shape[0]} × {shape[1]}.")
        return np.array(rows, dtype=float)

    ln_b = array("ln_b")
    if np.isnan(ln_b).all():
        raise InputError(f"{place} is not a mobayes map: `ln_b` of {param} holds no number.")
    if (np.isnan(array("ln_b_error")) & ~np.isnan(ln_b)).any():
        raise InputError(f"{place} is not a mobayes map: `ln_b_error` of {param} lacks a number.")
    return Sheet(
        param=param,
        label=document.label,
        tex=document.tex,
        prior_label=document.prior_labels.get(param, ""),
        prior_tex=document.prior_tex.get(param, ""),
        ln_b=ln_b,
        ln_b_error=array("ln_b_error"),
        fits_badly=array("fits_badly") > 0 if document.fits_badly else np.zeros(shape, dtype=bool),
        truth=document.truth,
        prior_odds=document.prior_odds,
        prior=document.priors.get(param, param),
        engine=document.engine,
        inputs=document.inputs,
    )


def _check_same_odds(prior_odds: set[float], place: str) -> None:
    if len(prior_odds) > 1:
        raise InputError(f"{place} holds scans or maps at different prior odds. Keep those of one.")


def _named(name: str) -> Setting:
    return SETTINGS.get(name, Setting(name, name))
