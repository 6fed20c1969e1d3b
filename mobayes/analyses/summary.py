"""The results of a job, whole or partial."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

from mobayes.core.errors import InputError
from mobayes.core.files import PathLike
from mobayes.core.protection import note_input_hashes
from mobayes.physics.masses import ORDERINGS
from mobayes.results.bayes_factor import BayesFactor
from mobayes.results.table import Table
from mobayes.study.plan import bayes_factor
from mobayes.study.store import Run, Store, run_name


class Summary(Table):
    """A table of every case with a run of each ordering. ``missing`` has a line for each gap."""

    def __init__(self, results: Iterable[BayesFactor] = (), missing: Iterable[str] = ()) -> None:
        super().__init__(results)
        self.missing = list(missing)
        self.failures: dict[str, str] = {}  # run name: reason, for the call that returned this summary

    def remarks(self) -> list[str]:
        return list(dict.fromkeys([*self.missing, *super().remarks()]))


def summary(directory: PathLike) -> Summary:
    """Average the runs stored in a job's directory."""
    store = Store(directory)
    if not (store.path / "runs").is_dir():
        raise InputError(f"{directory} is not a job's directory. Make one with `mobayes run JOB.toml --out DIR`.")
    expected = {(case.param, case.data): case.repeats for case in store.expected()}
    stored, by_case = store.runs(), defaultdict[tuple[str, str], list[Run]](list)
    for run in stored.values():
        by_case[run.param, run.data].append(run)
    result = Summary(missing=[f"{path} is damaged or out of place, and was left out." for path in store.damaged])
    for param, data in dict.fromkeys([*expected, *by_case]):
        runs = sorted(by_case[param, data], key=lambda run: run.repeat)
        if any(run.settings != runs[0].settings for run in runs):
            raise InputError(f"The runs of {param} with {data} in {directory} differ in their settings. Separate them.")
        gaps = _gaps(store, stored, param, data, expected.get((param, data), 1))
        result.missing += gaps
        normal, inverted = (
            [store.with_chain(run) for run in runs if run.ordering == ordering] for ordering in ORDERINGS
        )
        if normal and inverted:
            combined = bayes_factor(data, runs[0].settings, normal, inverted, runs[0].review)
            note_input_hashes(combined.input_hashes)
            result.append(replace(combined, notes=(*combined.notes, *gaps)))
    return result


def _gaps(store: Store, stored: dict[str, Run], param: str, data: str, repeats: int) -> list[str]:
    lines = []
    for ordering in ORDERINGS:
        absent = [name for k in range(repeats) if (name := run_name(param, data, ordering, k)) not in stored]
        if absent:
            reason = next(filter(None, map(store.failure, absent)), "")
            line = f"Prior {param} with {data} is missing {len(absent)} of {repeats} {ordering} runs."
            lines.append(f"{line} One failed: {reason}" if reason else line)
    return lines
