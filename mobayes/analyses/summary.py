"""The results of a job, whole or partial."""

from collections.abc import Iterable
from dataclasses import replace

from mobayes.core.errors import InputError
from mobayes.core.files import PathLike
from mobayes.core.protection import note_input_hashes
from mobayes.physics.masses import ORDERINGS
from mobayes.results.bayes_factor import BayesFactor
from mobayes.results.refusal import Refusal
from mobayes.results.table import Table
from mobayes.scale import checked_odds
from mobayes.study.records import JobRow, run_name
from mobayes.study.runs import bayes_factor
from mobayes.study.store import Store


class Summary(Table):
    """A table of every case with a run of each ordering. ``missing`` has a line for each gap."""

    def __init__(
        self, results: Iterable[BayesFactor] = (), missing: Iterable[str] = (), refused: Iterable[Refusal] = ()
    ) -> None:
        super().__init__(results, refused)
        self.missing = list(missing)
        self.failures: dict[str, str] = {}  # run name: reason, for the call that returned this summary

    def remarks(self) -> list[str]:
        return list(dict.fromkeys([*self.missing, *super().remarks()]))


def summary(directory: PathLike, *, prior_odds: float | None = None) -> Summary:
    """Average the runs stored in a job's directory. ``refused`` has the rows that its last job could not start.

    Args:
        directory: Where the job stored its runs.
        prior_odds: Of NO over IO. The default is those of the last job that ran there.
    """
    store = Store(directory)
    if not (store.path / "runs").is_dir():
        raise InputError(f"{directory} is not a job's directory. Make one with `mobayes run JOB.toml --out DIR`.")
    prior_odds = store.prior_odds() if prior_odds is None else checked_odds(prior_odds)
    rows = store.rows()
    damaged = [f"{path} is damaged or out of place, and was left out." for path in store.damaged]
    result = Summary(missing=damaged, refused=store.refused())
    for row in rows:
        if row.is_mixed():
            which = f"{row.prior_label} with {row.label} in {directory}"
            raise InputError(f"The runs of {which} differ in their settings. Separate them.")
        gaps = _gaps(store, row)
        result.missing += gaps
        normal, inverted = ([store.with_chain(run) for run in row.runs if run.ordering == each] for each in ORDERINGS)
        if normal and inverted:
            combined = bayes_factor(
                normal,
                inverted,
                data=row.expected.data,
                label=row.label,
                tex=row.expected.tex,
                settings=row.account.settings,
                input_check=row.account.input_check,
                prior_odds=prior_odds,
                version=", ".join(sorted({run.versions.get("mobayes", "") for run in row.runs})),
            )
            note_input_hashes(combined.input_hashes)
            result.append(replace(combined, notes=(*combined.notes, *gaps)))
    return result


def _gaps(store: Store, row: JobRow) -> list[str]:
    lines, stored, repeats = [], {run.name for run in row.runs}, row.expected.repeats
    for ordering in ORDERINGS:
        absent = [name for k in range(repeats) if (name := run_name(row.case, ordering, k)) not in stored]
        if absent:
            reason = next(filter(None, map(store.failure, absent)), "")
            line = f"Prior {row.prior_label} with {row.label} is missing {len(absent)} of {repeats} {ordering} runs."
            lines.append(f"{line} One failed: {reason}" if reason else line)
    return lines
