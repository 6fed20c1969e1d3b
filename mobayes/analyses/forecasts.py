"""What future measurements may say of the ordering, for each prior and analysis."""

from typing import Unpack

from mobayes.analyses.future import ForecastOptions, Request
from mobayes.analyses.scatter import expectations
from mobayes.analyses.sweep import Sweeper, quadrature_of, sweep_notes
from mobayes.analyses.varied_analysis import VariedAnalysis
from mobayes.core.errors import InputError
from mobayes.core.progress import counted
from mobayes.results.forecast_table import Forecast, Prospect
from mobayes.study.analysis import DataSets
from mobayes.study.executor import Progress
from mobayes.study.options import documents_options
from mobayes.study.study import Params, Study


@documents_options
def forecast(
    params: Params = None,
    data: DataSets = None,
    *,
    workers: int | None = None,
    progress: Progress | None = None,
    **options: Unpack[ForecastOptions],
) -> Forecast:
    """Centre future measurements on a truth, and compute ln B without their noise and over their joint scatter.

    >>> found = forecast("D", "nufit6.0", sum_error=0.02, true_ordering="NO")
    >>> found.prospect("D").truth.measurement
    'sum-error'

    Args:
        params: One prior or several. The default is the paper's six.
        data: One analysis or several. Whatever is not future stays as it is today.
        future: The presets among the data that are still to be measured. One with a ``start``, or of spectra
            without counts, is so by itself.
        sum_error: Adds a future measurement of Σ with this error, in eV.
        true_ordering: ``"NO"`` or ``"IO"``.
        true_lightest: In eV. The default is 0.
        true_dm21: In eV². The default is the oscillation data's best fit under the true ordering.
        true_dm31: The same for dm31.
        true_m_betabeta: In eV, for a future double-beta search. The default is the median over uniform phases.
        true_phases: The two Majorana phases in radians, in place of ``true_m_betabeta``.
        true_matrix_elements: ``"low"``, ``"middle"`` or ``"high"`` in the range of ln M. The default is the middle, or
            the end that ``matrix_elements`` fixes.
        true_delta: δCP in radians, for a future beam's spectra. The default is that of its experiment's file.
        true_s23sq: The same for sin²θ23.
        outcomes: How many Sobol points sample a joint scatter, rounded up to a power of two. The default is 1024.
        workers: A sampler's runs at a time.
        progress: Called with the number of a sampler's runs that are finished, and the number in all.
    """
    request, others = Request.taken_from(options)
    study = Study(params, [None] if data is None else data, **others)
    sources = {name: source for analysis in study.analyses for name, source in analysis.sources.items()}
    names = request.measurements(sources, axes=[])
    prospects: list[Prospect] = []
    notes: list[str] = []
    refused: list[tuple[str, InputError]] = []
    for analysis in counted([each.for_forecast() for each in study.analyses], "Analyses"):
        try:
            future = request.for_analysis(analysis, names)
            varied = VariedAnalysis(analysis, study.priors, [], future, quadrature_of(study).tolerance)
            sweeper = Sweeper(study, varied, quadrature_of(study), workers, progress)
            sweep = sweeper.by_engine([()], with_kl=True)
            if len(sweep.refusals) == len(study.priors):
                raise sweep.refusals[0, 0]
        except InputError as error:
            refused.append((analysis.label, error))
            continue
        notes += sweep_notes(sweep, len(study.analyses) > 1)
        for column, expected in enumerate(expectations(future, sweeper, ())):
            if (0, column) in sweep.refusals:
                continue
            param, result, badly = varied.prior_names[column], sweep.result(0, column), sweep.fits_badly[0, column]
            prospects.append(Prospect(param, analysis.label, future.truth, result, bool(badly), expected))
            if expected is None:
                notes.append(f"Prior {param} has no band with {analysis.label}, since some outcomes have no result.")
    if not prospects:
        raise refused[0][1]
    missing = tuple(f"No result for {label}: {error}" for label, error in refused)
    return Forecast(prospects, tuple(dict.fromkeys(notes)), missing)
