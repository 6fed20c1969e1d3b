"""Bayes factors: one, or a table of them."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from mobayes.core.errors import MobayesError
from mobayes.physics.masses import ORDERINGS
from mobayes.priors import Prior
from mobayes.priors.base import RANGES
from mobayes.results.bayes_factor import BayesFactor
from mobayes.results.evidence import Evidence
from mobayes.results.table import Table
from mobayes.study.grid import DataSets, Params
from mobayes.study.options import Data, Options
from mobayes.study.plan import Plan, bayes_factor
from mobayes.study.runs import Task

Progress = Callable[[int, int], None]  # runs finished, and runs in all


def evidence(
    param: str | Prior,
    data: Data | None = None,
    *,
    workers: int | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> BayesFactor:
    """The Bayes factor of NO over IO under one prior. The options are those of :func:`table`.

    >>> round(evidence("D", "osc+cosmo09").ln_b, 4)
    1.6753
    """
    return only_result(Plan([param], [data], Options.from_keywords(options)), workers, progress)


def only_result(plan: Plan, workers: int | None, progress: Progress | None) -> BayesFactor:
    """The result of a plan of one case, with a note for each range that was given but that its prior lacks."""
    (result,) = compute(plan, workers, progress)
    unused = [
        name for name in RANGES if getattr(plan.options, name) is not None and name not in result.settings["prior"]
    ]
    notes = [f"Prior {result.param} has no {name.replace('_', ' ')}, so that option has no effect." for name in unused]
    return replace(result, notes=(*result.notes, *notes))


def table(
    params: Params = None,
    data: DataSets = None,
    *,
    workers: int | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Table:
    """Bayes factors for every prior with every data set; by default the six by four of arXiv:2205.02195.

    The other options are the fields of :class:`~mobayes.study.options.Options`.
    """
    return compute(Plan(params, data, Options.from_keywords(options)), workers, progress)


def compute(plan: Plan, workers: int | None = None, progress: Progress | None = None) -> Table:
    """Do every run of a plan, stopping at the first that fails."""
    tasks, idle = plan.tasks(), plan.options.idle_notes()
    if plan.engine.stochastic:
        done = _sample(tasks, workers, progress or (lambda *_: None))
    else:
        done = {task: plan.engine.run(task.case.problem(task.ordering), 0) for task in tasks}
    results = Table()
    for case in plan.cases:
        runs = [[done[task] for task in tasks if task.case is case and task.ordering == each] for each in ORDERINGS]
        result = bayes_factor(case.data, plan.settings(case), runs[0], runs[1], case.review)
        results.append(replace(result, notes=result.notes + idle))
    return results


def _sample(tasks: list[Task], workers: int | None, progress: Progress) -> dict[Task, Evidence]:
    from mobayes.study.pool import running

    done: dict[Task, Evidence] = {}
    with running(tasks, workers) as finished:
        progress(0, len(tasks))
        for task, outcome in finished:
            if isinstance(outcome, MobayesError):
                raise outcome
            done[task] = outcome.evidence
            progress(len(done), len(tasks))
    return done
