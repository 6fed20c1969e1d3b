"""Doing runs, for one Bayes factor, a table or a job alike."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import as_completed
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

from mobayes.core.errors import InputError, MobayesError
from mobayes.core.memory import check_room
from mobayes.core.pool import Workers, result_of
from mobayes.core.progress import stage
from mobayes.inference.engines.nested import NestedSampler
from mobayes.physics.masses import ORDERINGS, Ordering
from mobayes.priors.base import RANGES
from mobayes.results.bayes_factor import BayesFactor
from mobayes.results.evidence import Evidence
from mobayes.results.refusal import Refusal
from mobayes.results.table import Table
from mobayes.study.case import Case
from mobayes.study.runs import Finished, Outcome, Task, bayes_factor, execute
from mobayes.study.study import ASSUMPTIONS, Study, refusal

Progress = Callable[[int, int], None]  # runs finished, and runs in all
_CHAIN_BYTES_PER_LIVE_POINT = 2000  # under prior A, whose chains are the longest


def tasks_of(cases: Sequence[Case], repeats: int) -> dict[Task, Case]:
    """Repeat by repeat, so that a job cut short has something for every case. Only a sampler repeats."""
    return {
        Task.of(case, ordering, repeat): case
        for repeat in range(repeats)
        for case in cases
        for ordering in ORDERINGS
        if repeat == 0 or case.engine.stochastic
    }


@contextmanager
def running(tasks: Sequence[Task], workers: int | None = None, scheduler: str | None = None) -> Iterator[Finished]:
    """Yield each task with its outcome or error as it finishes. Leaving the block stops every run that is left."""
    where = Workers.of(workers, scheduler)
    if scheduler is None:
        for engine in {task.engine for task in tasks}:
            engine.check_available()
    if scheduler is None and not any(task.isolated for task in tasks):
        yield ((task, _attempt(partial(execute, task, lambda: False))) for task in tasks)
        return
    with where.pool() as pool:
        pending = {pool.executor.submit(execute, task, pool.cancelled): task for task in tasks}
        yield ((pending.pop(future), _attempt(partial(result_of, future))) for future in as_completed(pending))


def _attempt(run: Callable[[], Outcome]) -> Outcome | MobayesError:
    try:
        return run()
    except MobayesError as error:
        return error


def compute(
    study: Study, workers: int | None = None, progress: Progress | None = None, cases: Sequence[Case] | None = None
) -> Table:
    """The rows of a study, or else those ``cases``. A computation that fails stops the rest.

    A row of the study that is refused goes into ``refused``, unless all are. A refusal of one of ``cases`` is raised.
    """
    all_or_none = cases is not None
    refused: list[Refusal] = []
    if cases is None:
        cases, refused = study.cases()
    if isinstance(study.engine, NestedSampler):
        runs = len(ORDERINGS) * study.repeats * sum(case.engine.stochastic for case in cases)
        advice = "make it a job, which keeps its runs on disk"
        check_room(runs, study.engine.nlive * _CHAIN_BYTES_PER_LIVE_POINT, "runs", advice)
    tasks = tasks_of(cases, study.repeats)
    if progress is None or not any(task.isolated for task in tasks):  # runs in this process are over at once
        progress = _no_progress
    done: dict[tuple[Case, Ordering], dict[int, Evidence]] = {(case, each): {} for case in cases for each in ORDERINGS}
    errors: dict[Case, InputError] = {}
    with running(list(tasks), workers) as finished, stage("Runs", len(tasks)) as shown:
        progress(0, len(tasks))
        for count, (task, outcome) in enumerate(finished, 1):
            if isinstance(outcome, InputError) and not all_or_none:
                errors.setdefault(tasks[task], outcome)
            elif isinstance(outcome, MobayesError):
                raise outcome
            else:
                done[tasks[task], task.problem.ordering][task.repeat] = outcome.evidence
            shown.done = count
            progress(count, len(tasks))
    if errors and len(errors) == len(cases):
        raise errors[cases[0]]
    results = Table(refused=refused + [refusal(case.prior, case.analysis, error) for case, error in errors.items()])
    for case in cases:
        if case not in errors:
            result = _result(case, done[case, "NO"], done[case, "IO"], study.prior_odds)
            results.append(replace(result, notes=result.notes + study.idle_notes()))
    return results


def only_result(study: Study, workers: int | None = None, progress: Progress | None = None) -> BayesFactor:
    """The result of a study of one case, with a note for each range that was given but that its prior lacks."""
    (result,) = compute(study, workers, progress, [study.only_case()])
    unused = [name for name in RANGES if name in study.options and name not in result.settings["prior"]]
    notes = [f"Prior {result.param} has no {name.replace('_', ' ')}, so that option has no effect." for name in unused]
    if result.majorana_probability is None:
        idle = study.given(*ASSUMPTIONS)
        notes += [f"The data hold no double-beta search, so the option {name} does not change ln B." for name in idle]
    return replace(result, notes=(*result.notes, *notes))


def _result(case: Case, normal: dict[int, Evidence], inverted: dict[int, Evidence], prior_odds: float) -> BayesFactor:
    """From the runs of each ordering, by the number of their repeat."""
    return bayes_factor(
        [normal[repeat] for repeat in sorted(normal)],
        [inverted[repeat] for repeat in sorted(inverted)],
        data=case.analysis.data,
        label=case.analysis.label,
        tex=case.analysis.tex,
        settings=case.settings(),
        input_check=case.input_check,
        prior_odds=prior_odds,
    )


def _no_progress(done: int, total: int) -> None:
    pass
