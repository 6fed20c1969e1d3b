"""Running what a job's directory still lacks."""

from collections.abc import Callable, Mapping
from typing import Any

from mobayes.analyses.summary import Summary, summary
from mobayes.core.errors import ComputationError, InputError, MobayesError
from mobayes.core.files import PathLike
from mobayes.core.pool import Workers
from mobayes.core.progress import stage
from mobayes.physics.masses import ORDERINGS
from mobayes.results.refusal import Refusal
from mobayes.scale import checked_odds
from mobayes.study.case import Case
from mobayes.study.executor import Progress, running, tasks_of
from mobayes.study.jobfile import read_job
from mobayes.study.records import Expected, JobRow, case_name, expected_of, run_name
from mobayes.study.resume import Resumption, named_options
from mobayes.study.runs import Task
from mobayes.study.store import Store
from mobayes.study.study import Study, refusal


def run_job(
    job: PathLike | Mapping[str, Any],
    out: PathLike,
    *,
    prior_odds: float | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
    report: Callable[[str], None] = lambda message: None,
) -> Summary:
    """Do the runs of a job that ``out`` does not hold yet, and return the summary of ``out``.

    A run that fails goes into the summary's ``failures``, and a row that is refused into its ``refused``. The others
    go on.

    Args:
        job: A TOML file, or a dict of the same fields: ``params``, ``data`` and the options of :func:`table`.
        out: The directory that keeps the runs.
        prior_odds: Of NO over IO, in place of the job's own. No run depends on them.
        workers: How many runs to do at a time on this machine. Default: 1.
        scheduler: The address of a Dask scheduler, whose workers then do the runs.
        progress: Called with the number of runs that are finished, and the number in all.
        report: Called with each message for the user.
    """
    Workers.of(workers, scheduler)  # a mistake here must not leave a directory behind, or wait for another job
    study = read_job(job)
    if prior_odds is not None:
        study.prior_odds = checked_odds(prior_odds)
    return run_study(study, out, workers=workers, scheduler=scheduler, progress=progress, report=report)


def run_study(
    study: Study,
    out: PathLike,
    *,
    workers: int | None,
    scheduler: str | None = None,
    progress: Progress | None,
    report: Callable[[str], None],
) -> Summary:
    """:func:`run_job` for a job that has been read."""
    cases, refused, broken = _prepared(study)
    for note in study.idle_notes():
        report(note)
    store, failures = Store(out), dict[str, str]()

    def fail(run: str, reason: str) -> None:
        failures[run] = reason
        store.add_failure(run, reason)
        report(f"Run {run} failed. {reason}")

    with store.locked(lambda: report(f"Another job is using {out}. Waiting for it to finish.")):
        rows = store.rows()
        names = Resumption(study, cases, rows, out).case_names()
        for path in store.damaged:
            report(f"{path} is damaged or out of place, so it counts as missing.")
        runs: dict[str, tuple[Task, Case]] = {}  # cases of the same content share theirs
        for task, case in tasks_of(cases, study.repeats).items():
            runs.setdefault(run_name(names[case], task.problem.ordering, task.repeat), (task, case))
        stored = {run.name for row in rows for run in row.runs}
        missing = {task: (name, case) for name, (task, case) in runs.items() if name not in stored}
        kept = len(runs) - len(missing)
        unchecked = [(_unchecked(each, study.repeats, rows), each.reason) for each in broken]

        with running(list(missing), workers, scheduler) as finished, stage("Runs", len(runs), kept) as shown:
            expected = [expected_of(case, names[case], study.repeats, rows) for case in cases]
            store.expect([*expected, *(each for each, _ in unchecked)], rows, refused, study.prior_odds)
            report(f"{kept} of {len(runs)} runs are stored; {len(missing)} to do.")
            for each, reason in unchecked:
                for repeat in range(study.repeats):
                    for ordering in ORDERINGS:
                        fail(run_name(each.case, ordering, repeat), reason)
            if progress:
                progress(kept, len(runs))
            for done, (task, outcome) in enumerate(finished, kept + 1):
                name, case = missing[task]
                if isinstance(outcome, MobayesError):
                    fail(name, str(outcome))
                else:
                    store.add(names[case], case, task, outcome, named_options(study, case))
                shown.done = done
                if progress:
                    progress(done, len(runs))
        result = summary(out)
    result.failures = failures
    return result


def _prepared(study: Study) -> tuple[list[Case], list[Refusal], list[Refusal]]:
    """The cases that can run, those that are refused, and those whose check failed, as when a function hangs."""
    cases, refused, broken = [], [], []
    for prior, analysis in study.pairs():
        try:
            cases.append(study.case(prior, analysis, stored=True))
        except InputError as error:
            refused.append(refusal(prior, analysis, error))
        except ComputationError as error:
            broken.append(refusal(prior, analysis, error))
    if not cases and not broken:
        raise InputError(refused[0].reason)
    return cases, refused, broken


def _unchecked(broken: Refusal, repeats: int, rows: list[JobRow]) -> Expected:
    """The manifest's entry for a case whose content is not known. A stored row under its labels is left as it is."""
    for row in rows:
        if row.runs and (row.prior_label, row.label) == (broken.param, broken.label):
            return row.expected
    name = case_name(broken.param, broken.label) + "-unchecked"
    return Expected(param=broken.param, data=broken.label, repeats=repeats, case=name, label=broken.label)
