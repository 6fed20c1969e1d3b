"""Running what a job's directory still lacks."""

from collections.abc import Callable, Iterator
from typing import Any

import msgspec

from mobayes.analyses.bayes import Progress
from mobayes.analyses.summary import Summary, summary
from mobayes.core.errors import InputError, MobayesError
from mobayes.core.files import PathLike
from mobayes.study.jobfile import read_job
from mobayes.study.options import Options
from mobayes.study.plan import Plan
from mobayes.study.pool import local_workers, running
from mobayes.study.store import Run, Store, task_name


def run_job(
    job: PathLike | dict[str, Any],
    out: PathLike,
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
    report: Callable[[str], None] = lambda message: None,
) -> Summary:
    """Do the runs of a job that ``out`` does not hold yet, and return the summary of ``out``.

    ``job`` is a TOML file, or a dict of the same fields, in which ``data`` may hold likelihoods. A run that fails goes
    to ``report`` and into the summary's ``failures``, and the others go on.
    """
    local_workers(workers, scheduler)  # a mistake here must not leave a directory behind, or wait for another job
    if isinstance(job, dict):
        options = Options.from_keywords({key: value for key, value in job.items() if key not in ("params", "data")})
        plan = Plan(job.get("params"), job.get("data"), options)
    else:
        plan = read_job(job)
    for note in plan.options.idle_notes():
        report(note)
    store, failures = Store(out), {}
    with store.locked(lambda: report(f"Another job is using {out}. Waiting for it to finish.")):
        stored = store.runs()
        _check_unchanged(plan, stored, out)
        for path in store.damaged:
            report(f"{path} is damaged or out of place, so it counts as missing.")
        tasks = plan.tasks()
        missing = [task for task in tasks if task_name(task) not in stored]
        with running(missing, workers, scheduler) as finished:
            store.expect(plan, stored)
            report(f"{len(tasks) - len(missing)} of {len(tasks)} runs are stored; {len(missing)} to do.")
            if progress:
                progress(len(tasks) - len(missing), len(tasks))
            for done, (task, outcome) in enumerate(finished, len(tasks) - len(missing) + 1):
                if isinstance(outcome, MobayesError):
                    failures[task_name(task)] = str(outcome)
                    store.add_failure(task, str(outcome))
                    report(f"Run {task_name(task)} failed. {outcome}")
                else:
                    store.add(plan, task, outcome)
                if progress:
                    progress(done, len(tasks))
        result = summary(out)
    result.failures = failures
    return result


def _check_unchanged(plan: Plan, stored: dict[str, Run], out: PathLike) -> None:
    """One directory holds one set of settings: only priors, data sets and repeats may be added to it."""
    options = plan.named_options()
    settings = {(case.prior.name, case.data): plan.settings(case) for case in plan.cases}
    for run in stored.values():
        _check_same_experiment(plan, run, out)
        wanted = settings.get((run.param, run.data), run.settings)
        for old, new in ((run.options, options), (run.settings, wanted)):
            for field, before, after in _differences(old, msgspec.json.decode(msgspec.json.encode(new))):
                raise InputError(
                    f"The runs in {out} were made with {field} = {before}, but this job has {after}. "
                    "Nothing was changed. Restore the setting, or use another directory."
                )


def _check_same_experiment(plan: Plan, run: Run, out: PathLike) -> None:
    """Name a change of experiment, which would otherwise show only as another hash of the spectra."""
    if "spectra" not in run.options or run.options["spectra"] == plan.named_options().get("spectra"):
        return
    before, after = (
        [each["experiment"]["name"] for each in review.inputs if "experiment" in each]
        for review in (run.review, plan.cases[0].review)
    )
    if before and after and before[-1] != after[-1]:
        raise InputError(
            f"The runs in {out} read their spectra with the experiment {before[-1]}, but this job has {after[-1]}. "
            f"Nothing was changed. Use another directory for {after[-1]}. Only if the assumptions of {before[-1]} "
            "hold for these counts, name it as the job's `experiment` to resume."
        )


def _differences(old: Any, new: Any, field: str = "") -> Iterator[tuple[str, Any, Any]]:
    if old == new:
        return
    if isinstance(old, dict) and isinstance(new, dict):
        for key in dict.fromkeys([*old, *new]):
            yield from _differences(old.get(key), new.get(key), f"{field}.{key}".lstrip("."))
    elif field == "terms" and len(old) == len(new):
        for before, after in zip(old, new, strict=True):
            yield from _differences(before, after, after["name"])
    else:
        yield field, *("no value" if value is None else value for value in (old, new))  # type: ignore[misc]
