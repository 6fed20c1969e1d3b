"""Any result, from what ``--json`` or ``to_json()`` wrote."""

import math
from typing import Any

import numpy as np

from mobayes.analyses.explanation import Explanation
from mobayes.analyses.parts import Part
from mobayes.core.errors import InputError
from mobayes.core.files import PathLike
from mobayes.formats import saved_records as records
from mobayes.formats.results import check_version, decoded, read_entries, read_table
from mobayes.formats.scans import is_map, read_map, with_scan
from mobayes.physics.masses import ORDERINGS, Masses, Ordering
from mobayes.results.classes import Bound, ExtremePrior, LightestMassCurves, PriorClass, Robustness
from mobayes.results.forecast_table import Forecast, Prospect
from mobayes.results.posterior_summary import PosteriorSummary
from mobayes.results.scan_map import ScanMap
from mobayes.results.table import SavedTable, Table
from mobayes.results.tension import Tension


def load_results(path: PathLike) -> Table | ScanMap | Robustness:
    """Read what a command printed with ``--json``, or what ``to_json()`` gave. It equals the result that was saved.

    A map and a range over classes come back as such. Anything else comes back as the table of its Bayes factors, which
    has the whole result as ``scan``, ``forecast``, ``explanation`` or ``posterior``.

    Args:
        path: The saved output.
    """
    entries, place = read_entries(path), str(path)
    if any(isinstance(entry, dict) and "octants" in entry for entry in entries):
        raise InputError(f"{path} is the result of `fit`, which has no profiles to draw. Run `fit` again with -o.")
    if is_map(entries):
        return read_map(entries, place)
    if len(entries) == 1 and isinstance(entries[0], dict) and "classes" in entries[0]:
        return _robustness(entries[0], place)
    table = read_table(entries, place)
    if len(table) == len(entries) == 1:
        if "assumed" in entries[0]:
            return SavedPosterior(table, _posterior(entries[0], table, place))
        if "best_fits" in entries[0]:
            return SavedExplanation(table, _explanation(entries[0], table, place))
    if table and all("analysis" in entry and "truth" in entry for entry in entries):
        return SavedForecast(table, _forecast(entries, table, place))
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


def _number(value: float | None, overflow: float = math.inf) -> float:
    """JSON has ``null`` for an infinite number."""
    return overflow if value is None else value


def _posterior(entry: dict[str, Any], table: Table, place: str) -> PosteriorSummary:
    entry = {key: value for key, value in entry.items() if key not in ORDERINGS or key in table[0].orderings}
    saved = decoded(entry, records.PosteriorRecord, place)
    keys = records.MassesRecord.__struct_fields__
    masses = {which: {key: entry[which][key] for key in keys} for which in (*table[0].orderings, "combined")}
    return PosteriorSummary(table[0], masses, saved.assumed.matrix_elements, saved.assumed.may_be_dirac)


def _forecast(entries: list[dict[str, Any]], table: Table, place: str) -> Forecast:
    saved = decoded(entries, list[records.ProspectRecord], place)
    prospects = [
        Prospect(each.curve, each.analysis, each.truth, result, each.fits_badly, each.expected)
        for each, result in zip(saved, table, strict=True)
    ]
    return Forecast(prospects, saved[0].whole.notes, saved[0].whole.missing)


def _explanation(entry: dict[str, Any], table: Table, place: str) -> Explanation:
    saved, result = decoded(entry, records.ExplanationRecord, place), table[0]
    return Explanation(
        result=result,
        parts=decoded(saved.parts, list[Part], place),
        priors=read_table(saved.priors, place),
        tension={
            "NO": _tension("NO", saved.tension.NO, saved.best_fits.NO),
            "IO": _tension("IO", saved.tension.IO, saved.best_fits.IO),
        },
        notes=result.notes,
        any_prior=None if saved.any_prior is None else _prior_class(saved.any_prior, result.label, result.prior_odds),
    )


def _tension(ordering: Ordering, saved: records.TensionRecord, fit: records.BestFitRecord) -> Tension:
    best = Masses(ordering, fit.m1, fit.m2, fit.m3, fit.dm21, fit.dm31)

    def rebuilt(test: records.TensionRecord, ln_p_value: float | None) -> Tension:
        is_noisy = test.p_value_interval is not None and test.p_value_interval[0] < test.p_value_interval[1]
        return Tension(
            delta_chi2=_number(test.delta_chi2),
            ln_p_value=_number(ln_p_value, -math.inf),
            best=best,
            limited_by=test.limited_by,
            between=test.between,
            noise_interval=test.p_value_interval if is_noisy else None,
            tests=tuple(rebuilt(each, each.ln_p_value) for each in test.tests),
        )

    return rebuilt(saved, fit.ln_p_value)


def _prior_class(saved: records.ClassRecord, data: str, prior_odds: float) -> PriorClass:
    bounds = []
    for end, prior in enumerate(saved.extreme_priors):
        masses = tuple((low, _number(high)) for low, high in prior.masses)
        extreme = ExtremePrior(prior.kind, masses)
        if prior.kind == "reweighted":
            extreme = ExtremePrior(prior.kind, masses, prior.base, prior.factor)
        ln_b = _number(saved.ln_b[end], math.inf if saved.p_no[end] else -math.inf)
        bounds.append(Bound(ln_b, _number(saved.ln_b_error[end]), extreme, prior_odds))
    return PriorClass(saved.name, saved.members, bounds[0], bounds[1], data, saved.masses)


def _curves(saved: records.CurvesRecord) -> LightestMassCurves:
    log_l = {each: np.array([_number(x, -math.inf) for x in getattr(saved.log_l, each)]) for each in ORDERINGS}
    ln_ratio = np.array(saved.ln_ratio, dtype=float)
    with np.errstate(invalid="ignore"):
        ln_ratio = np.where(np.isnan(ln_ratio), log_l["NO"] - log_l["IO"], ln_ratio)  # the sign of an infinity
    return LightestMassCurves(np.array(saved.lightest), log_l, ln_ratio, np.array(saved.error, dtype=float))


def _robustness(entry: dict[str, Any], place: str) -> Robustness:
    check_version(entry, place)
    saved = decoded(entry, records.RobustnessRecord, place)
    curves = _curves(saved.curves)
    best = {each: log_l.max() for each, log_l in curves.log_l.items()}
    return Robustness(
        label=saved.data,
        down_to=saved.down_to,
        up_to=saved.up_to,
        up_to_reason=saved.up_to_reason,
        classes=[_prior_class(each, saved.data, saved.prior_odds) for each in saved.classes],
        delta_chi2=_number(saved.delta_chi2, math.inf if best["NO"] > best["IO"] else -math.inf),
        delta_chi2_error=_number(saved.delta_chi2_error),
        best_sums={"NO": saved.best_sum.NO, "IO": saved.best_sum.IO},
        priors=saved.priors,
        curves=curves,
        prior_odds=saved.prior_odds,
        notes=saved.notes,
        inputs=tuple(entry["inputs"]),
    )
