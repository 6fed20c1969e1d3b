"""Any result, from what ``--json`` or ``to_json()`` wrote."""

import math
from typing import Any

import msgspec
import numpy as np

from mobayes.analyses.explanation import Explanation
from mobayes.analyses.parts import Part
from mobayes.core.errors import InputError
from mobayes.core.files import PathLike
from mobayes.formats.results import check_version, read_entries, read_table
from mobayes.formats.scans import is_map, read_map, with_scan
from mobayes.inference.fit.tension import Tension
from mobayes.physics.masses import ORDERINGS, Masses, Ordering
from mobayes.results.classes import Bound, Curves, ExtremePrior, NamedPrior, PriorClass, Robustness
from mobayes.results.forecast import Expectation, Truth
from mobayes.results.forecast_table import Forecast, Prospect
from mobayes.results.posterior_summary import QUANTITIES, PosteriorSummary
from mobayes.results.scan_map import ScanMap
from mobayes.results.table import SavedTable, Table


def load_results(path: PathLike) -> Table | ScanMap | Robustness:
    """Read what a command printed with ``--json``, or what ``to_json()`` gave. It equals the result that was saved.

    A map and a range over classes come back as such. Anything else comes back as the table of its Bayes factors, which
    has the whole result as ``scan``, ``forecast``, ``explanation`` or ``posterior``.

    Args:
        path: The saved output.
    """
    entries, place = read_entries(path), str(path)
    if is_map(entries):
        return read_map(entries, place)
    if len(entries) == 1 and isinstance(entries[0], dict) and "classes" in entries[0]:
        return _checked(_robustness, place, entries[0], place)  # type: ignore[no-any-return]
    table = read_table(entries, place)
    if len(table) == len(entries) == 1:
        if "assumed" in entries[0]:
            return SavedPosterior(table, _checked(_posterior, place, entries[0], table))
        if "best_fits" in entries[0]:
            return SavedExplanation(table, _checked(_explanation, place, entries[0], table, place))
    if table and all("analysis" in entry and "truth" in entry for entry in entries):
        return SavedForecast(table, _checked(_forecast, place, entries, table))
    return with_scan(table, entries, place)


class SavedPosterior(SavedTable[PosteriorSummary]):
    @property
    def posterior(self) -> PosteriorSummary:
        return self.whole


class SavedExplanation(SavedTable[Explanation]):
    @property
    def explanation(self) -> Explanation:
        return self.whole


class SavedForecast(SavedTable[Forecast]):
    @property
    def forecast(self) -> Forecast:
        return self.whole


def _checked(build: Any, place: str, *arguments: Any) -> Any:
    """What ``build`` makes of a file, if the file held all that printing it needs."""
    try:
        result = build(*arguments)
        result.blocks()
    except InputError:
        raise
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise InputError(f"{place} is not a whole mobayes result: it has a wrong or missing entry ({error}).") from None
    return result


def _number(value: float | None, overflow: float = math.inf) -> float:
    """JSON has ``null`` for an infinite number."""
    return overflow if value is None else float(value)


def _posterior(entry: dict[str, Any], table: Table) -> PosteriorSummary:
    keys = (*QUANTITIES, "half_life", "p_majorana", "p_majorana_error", "discovery")
    records = {which: {key: entry[which][key] for key in keys} for which in (*ORDERINGS, "combined")}
    return PosteriorSummary(table[0], records, **entry["assumed"])


def _forecast(entries: list[dict[str, Any]], table: Table) -> Forecast:
    prospects = []
    for entry, result in zip(entries, table, strict=True):
        truth = msgspec.convert(entry["truth"], Truth)
        expected = None if entry["expected"] is None else msgspec.convert(entry["expected"], Expectation)
        prospects.append(Prospect(entry["curve"], entry["analysis"], truth, result, entry["fits_badly"], expected))
    whole = entries[0]["whole"]
    return Forecast(prospects, tuple(whole["notes"]), tuple(whole["missing"]))


def _explanation(entry: dict[str, Any], table: Table, place: str) -> Explanation:
    result, any_prior = table[0], entry["any_prior"]
    return Explanation(
        result=result,
        parts=msgspec.convert(entry["parts"], list[Part]),
        priors=read_table(entry["priors"], place),
        tension={each: _tension(each, entry["tension"][each], entry["best_fits"][each]) for each in ORDERINGS},
        notes=result.notes,
        any_prior=None if any_prior is None else _prior_class(any_prior, result.label, result.prior_odds),
    )


def _tension(ordering: Ordering, record: dict[str, Any], fit: dict[str, Any]) -> Tension:
    best = Masses(ordering, fit["m1"], fit["m2"], fit["m3"], fit["dm21"], fit["dm31"])
    ln_p_value = _number(fit["ln_p_value"], -math.inf)
    return Tension(_number(record["delta_chi2"]), ln_p_value, best, tuple(record["limited_by"]))


def _prior_class(record: dict[str, Any], data: str, prior_odds: float) -> PriorClass:
    bounds = []
    for end in (0, 1):
        prior = record["extreme_priors"][end]
        masses = tuple((low, _number(high)) for low, high in prior["masses"])
        extreme = ExtremePrior(prior["kind"], masses, prior.get("base"), prior.get("factor"))
        ln_b = _number(record["ln_b"][end], math.inf if record["p_no"][end] else -math.inf)
        bounds.append(Bound(ln_b, _number(record["ln_b_error"][end]), extreme, prior_odds))
    covered = None if record["masses"] is None else (record["masses"][0], record["masses"][1])
    return PriorClass(record["name"], record["members"], bounds[0], bounds[1], data, covered)


def _curves(record: dict[str, Any]) -> Curves:
    log_l = {each: np.array([_number(value, -math.inf) for value in record["log_l"][each]]) for each in ORDERINGS}
    ln_ratio = np.array(record["ln_ratio"], dtype=float)
    with np.errstate(invalid="ignore"):
        ln_ratio = np.where(np.isnan(ln_ratio), log_l["NO"] - log_l["IO"], ln_ratio)  # the sign of an infinity
    return Curves(np.array(record["lightest"], dtype=float), log_l, ln_ratio, np.array(record["error"], dtype=float))


def _robustness(entry: dict[str, Any], place: str) -> Robustness:
    check_version(entry, place)
    classes = [_prior_class(each, entry["data"], entry["prior_odds"]) for each in entry["classes"]]
    curves = _curves(entry["curves"])
    best = {each: log_l.max() for each, log_l in curves.log_l.items()}
    return Robustness(
        label=entry["data"],
        down_to=entry["down_to"],
        up_to=entry["up_to"],
        up_to_reason=entry["up_to_reason"],
        classes=classes,
        delta_chi2=_number(entry["delta_chi2"], math.inf if best["NO"] > best["IO"] else -math.inf),
        delta_chi2_error=_number(entry["delta_chi2_error"]),
        best_sums=entry["best_sum"],
        priors=msgspec.convert(entry["priors"], list[NamedPrior]),
        curves=curves,
        prior_odds=entry["prior_odds"],
        notes=tuple(entry["notes"]),
        inputs=tuple(entry["inputs"]),
    )
