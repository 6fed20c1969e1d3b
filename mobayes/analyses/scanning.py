"""ln B along one setting or over two, for each prior and analysis."""

import math
from collections.abc import Iterable, Sequence
from functools import partial
from itertools import product
from typing import Any, Unpack, overload

import numpy as np

from mobayes.analyses.axes import Axis, FieldAxis, PriorAxis, YearAxis, named_axis
from mobayes.analyses.crossings import find_crossings
from mobayes.analyses.future import ForecastOptions, Request
from mobayes.analyses.scatter import expectations, is_sampled
from mobayes.analyses.sweep import Sweep, Sweeper, quadrature_of, sweep_notes
from mobayes.analyses.thinning import thinned_sweep
from mobayes.analyses.varied_analysis import VariedAnalysis
from mobayes.core.errors import InputError, interval, whole
from mobayes.core.progress import counted
from mobayes.physics.masses import Array, Range
from mobayes.results.bayes_factor import BayesFactor
from mobayes.results.forecast import Expectation
from mobayes.results.scan import Scan, Trace, figure_names
from mobayes.results.scan_map import ScanMap, Sheet
from mobayes.study.analysis import DataSets
from mobayes.study.executor import Progress
from mobayes.study.options import documents_options
from mobayes.study.study import Params, Study

MOST_VALUES = 10_000  # of one setting
MOST_POINTS = 250_000  # over all analyses
MOST_RECORDS = 80_000  # points × priors of a scan, each of which is a whole result
MOST_CELLS = 2_000_000  # points × priors of a map
MOST_SLOW_POINTS = 10_000  # of a map over two edges of a prior, or by a sampler
MOST_SLOW_VALUES = 1_000  # of a forecast, or of a field that has a file read again


@overload
def scan(over: str, range: Range, params: Params = None, data: DataSets = None, **options: Any) -> Scan: ...
@overload
def scan(
    over: tuple[str, str], range: Sequence[Range], params: Params = None, data: DataSets = None, **options: Any
) -> ScanMap: ...
@documents_options  # type: ignore[misc]  # the overloads pass every keyword on
def scan(
    over: str | Sequence[str],
    range: Range | Sequence[Range],
    params: Params = None,
    data: DataSets = None,
    *,
    points: int | Sequence[int] = 21,
    workers: int | None = None,
    progress: Progress | None = None,
    **options: Unpack[ForecastOptions],
) -> Scan | ScanMap:
    """Compute ln B for each prior and analysis along one setting, or over two.

    >>> scan("desi-dr2.sd", (0.01, 0.1), "D", "nufit6.0+desi-dr2").trace("D").reaches(3)
    '0.03993 (NO)*'

    Args:
        over: A field of a preset, such as ``"desi-dr2.sd"``; ``"sum-limit"``, ``"delta-chi2"`` or ``"sum-error"``;
            ``"year"``, for future measurements with a ``start``; or an edge of a prior's range, such as
            ``"bounds-lo"``. A pair of them makes a map.
        range: The first and the last value, or a pair of those for a map.
        params: One prior or several. The default is the paper's six.
        data: One analysis or several.
        points: The number of values, or a pair of numbers for a map.
        true_ordering: Makes a forecast, which takes every keyword of :func:`forecast`. Unless ``future`` or
            ``sum_error`` names others, the future measurement is the scanned one.
        workers: A sampler's runs at a time.
        progress: Called with the number of a sampler's runs that are finished, and the number in all.
    """
    names, ranges, counts = _per_axis(over, range, points)
    request, others = Request.taken_from(options)
    study = Study(params, [None] if data is None else data, **others)
    sources = {name: source for analysis in study.analyses for name, source in analysis.sources.items()}
    axes = [named_axis(name, sources, study.priors) for name in names]
    measurements = request.measurements(sources, axes)
    values = [_values(axis, ends, count) for axis, ends, count in zip(axes, ranges, counts, strict=True)]
    _check_request(study, axes, counts, bool(measurements))

    grid = list(product(*(each.tolist() for each in values)))
    first = list(zip(axes, grid[0], strict=True))
    sweeps: list[Sweep] = []
    refused: list[tuple[str, InputError]] = []
    analyses = [each.for_forecast() for each in study.analyses]
    if axes == [YearAxis()]:  # each probe alone too
        analyses += [
            each.for_forecast(only) for each in study.analyses for only in each.upcoming if len(each.upcoming) > 1
        ]
        analyses = list({each.label: each for each in analyses}.values())
    for analysis in counted(analyses, "Analyses"):
        try:
            future = request.for_analysis(analysis, measurements, first) if measurements else None
            if (
                future is not None
                and len(axes) == 1
                and is_sampled(future)
                and counts[0] * future.outcomes > MOST_POINTS
            ):
                raise InputError(
                    f"{counts[0]:,} values with {future.outcomes:,} outcomes each are over the limit of "
                    f"{MOST_POINTS:,} points. Use fewer --points or --outcomes."
                )
            varied = VariedAnalysis(analysis, study.priors, axes, future, quadrature_of(study).tolerance)
            varied.check_ends(grid[0], grid[-1])
            sweeper = Sweeper(study, varied, quadrature_of(study), workers, progress)
            sweep = thinned_sweep(sweeper, grid, counts) or sweeper.by_engine(grid, with_kl=len(axes) == 1)
            if np.isnan(sweep.ln_b).all():
                raise sweep.refusals[min(sweep.refusals)]
            sweeps.append(sweep)
        except InputError as error:
            refused.append((analysis.label, error))
    if not sweeps:
        raise refused[0][1]

    notes = tuple(dict.fromkeys(note for sweep in sweeps for note in sweep_notes(sweep, len(analyses) > 1)))
    missing = tuple(f"No result for {label}: {error}" for label, error in refused)
    if len(axes) == 2:
        sheets = [sheet for sweep in sweeps for sheet in _sheets(sweep, counts)]
        return ScanMap((axes[0].setting, axes[1].setting), (values[0], values[1]), sheets, notes, missing)
    traces = [trace for sweep in sweeps for trace in _traces(sweep, values[0])]
    return Scan(axes[0].setting, values[0], traces, notes, missing)


def _per_axis(over: Any, ranges: Any, points: Any) -> tuple[list[Any], list[Any], list[int]]:
    """The arguments as lists with an item for each axis."""
    names, counts = _listed(over), _listed(points)
    ranges = _listed(ranges)
    if not any(isinstance(each, Iterable) and not isinstance(each, str) for each in ranges):
        ranges = [ranges]
    if len(names) not in (1, 2):
        raise InputError(f"A scan has one setting and a map two, not {len(names)}. Give --over once or twice.")
    if len(ranges) != len(names):
        raise InputError(f"Give one --range for each --over: there are {len(ranges)} and {len(names)}.")
    if len(counts) not in (1, len(names)):
        raise InputError(f"Give --points once, or once for each --over: there are {len(counts)} and {len(names)}.")
    counts = [whole(count, "The number of points", 2, MOST_VALUES) for count in counts]
    return names, ranges, counts if len(counts) == len(names) else counts * 2


def _listed(value: Any) -> list[Any]:
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]


def _values(axis: Axis, ends: Any, count: int) -> Array:
    logarithmic = axis.setting.logarithmic
    low, high = interval(ends, f"the range of {axis.setting.name}", 1e-300 if logarithmic else -1e100, 1e100)
    if logarithmic:
        values = np.geomspace(low, high, count)
    else:
        values = np.linspace(low, high, count)
        values[1:-1][abs(values[1:-1]) < 1e-14 * (high - low)] = 0.0
    values = np.array([float(f"{value:.12g}") for value in values])
    if (np.diff(values) <= 0).any():
        raise InputError(f"The range of {axis.setting.name} is too narrow for {count} different values. Widen it.")
    return values


def _check_request(study: Study, axes: list[Axis], counts: list[int], forecast: bool) -> None:
    """Refuse axes that change nothing or undo each other, and more points than the limits."""
    if len(axes) == 2 and axes[0].setting.name == axes[1].setting.name:
        raise InputError(f"The setting {axes[0].setting.name} is repeated. A map needs two different ones.")
    for axis, count in zip(axes, counts, strict=True):
        if isinstance(axis, PriorAxis):
            if not any(axis.changes(prior) for prior in study.priors):
                raise InputError(f"None of these priors has the setting {axis.setting.name}. Choose one that has.")
            continue
        sources = [each.sources.get(axis.name) for each in study.analyses] if isinstance(axis, FieldAxis) else []
        reads_files = any(source is not None and source.files() for source in sources)
        if count > MOST_SLOW_VALUES and (reads_files or (forecast and len(axes) == 1)):
            what = "a field of a file's preset" if reads_files else "a forecast"
            raise InputError(f"{count:,} values are over the limit of {MOST_SLOW_VALUES:,} for {what}. Use fewer.")
    total = math.prod(counts) * len(study.analyses)
    slow = study.engine.stochastic or (len(axes) == 2 and all(isinstance(axis, PriorAxis) for axis in axes))
    limit = MOST_SLOW_POINTS if slow else MOST_POINTS
    if total > limit:
        raise InputError(f"{total:,} points, over all analyses, are over the limit of {limit:,}. Use fewer --points.")
    results, limit = total * len(study.priors), MOST_RECORDS if len(axes) == 1 else MOST_CELLS
    if results > limit:
        raise InputError(f"{results:,} points × priors are over the limit of {limit:,}. Use fewer --points or --param.")


def _first_result(sweep: Sweep, column: int) -> BayesFactor:
    return sweep.result(int(np.argmax(~np.isnan(sweep.ln_b[:, column]))), column)


def _columns(sweep: Sweep) -> dict[int, dict[str, Any]]:
    """What a trace and a sheet share, for each prior that has any result."""
    varied, prior_odds = sweep.varied, sweep.sweeper.study.prior_odds
    shared = {"label": varied.analysis.label, "truth": varied.truth, "prior_odds": prior_odds}
    return {
        column: shared | {"param": name} | figure_names(name, _first_result(sweep, column))
        for column, name in enumerate(varied.prior_names)
        if not np.isnan(sweep.ln_b[:, column]).all()
    }


def _sheets(sweep: Sweep, shape: list[int]) -> list[Sheet]:
    sheets = []
    for column, shared in _columns(sweep).items():
        first = _first_result(sweep, column)
        sheet = Sheet(
            **shared,
            ln_b=sweep.ln_b[:, column].reshape(shape),
            ln_b_error=sweep.ln_b_error[:, column].reshape(shape),
            fits_badly=sweep.fits_badly[:, column].reshape(shape),
            prior=first.param,
            engine=first.engine,
            inputs=first.inputs,
        )
        sheets.append(sheet)
    return sheets


def _traces(sweep: Sweep, values: Array) -> list[Trace]:
    sweeper, varied = sweep.sweeper, sweep.varied

    def at_values(more: Array) -> Sweep:
        return sweeper.by_quadrature([(value,) for value in more.tolist()])

    logarithmic = varied.axes[0].setting.logarithmic
    evaluate = None if sweeper.study.engine.stochastic else at_values
    crossings = find_crossings(values, sweep, logarithmic, evaluate, sweeper.study.prior_odds)
    expected: list[dict[int, Expectation]] = [{} for _ in varied.priors]
    if varied.future is not None:
        for row, point in enumerate(counted(sweep.points, "Bands")):
            for column, each in enumerate(expectations(varied.future, sweeper, point)):
                if each is not None:
                    expected[column][row] = each
    return [
        Trace(
            **shared,
            ln_b=sweep.ln_b[:, column],
            ln_b_error=sweep.ln_b_error[:, column],
            fits_badly=sweep.fits_badly[:, column],
            crossings=crossings[column],
            result=partial(sweep.result, column=column),
            expected=expected[column],
        )
        for column, shared in _columns(sweep).items()
    ]
