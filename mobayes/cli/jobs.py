"""``run`` and ``summary``."""

import os
from typing import Any

import click

from mobayes.cli.base import Command, check_style, command, fail_if_refused, paper_formats, say, show_table
from mobayes.cli.options import scheduler_option, stored_odds_option, workers_option
from mobayes.cli.outputs import PRINTED
from mobayes.core.errors import ComputationError, InputError


@command(doing="Running the job")
@click.argument("job", metavar="JOB.toml")
@click.option("--out", required=True, metavar="DIR", help="Where the runs are stored.")
@workers_option
@scheduler_option
@stored_odds_option
@paper_formats
def run(
    job: str, out: str, workers: int | None, scheduler: str | None, prior_odds: float | None, **formats: Any
) -> None:
    """Do the runs of a job that DIR does not hold yet."""
    from mobayes.analyses.job import run_job

    check_style(**formats)
    try:
        result = run_job(job, out, prior_odds=prior_odds, workers=workers, scheduler=scheduler, report=say)
    except KeyboardInterrupt:
        say(f"Interrupted. The finished runs are in {out}; the same command does the rest.")
        raise
    show_table(result, **formats)
    if result.failures and result.refused:
        say(f"{len(result.failures)} runs failed. The same command tries them again.")
    fail_if_refused(result)
    if result.failures:
        raise ComputationError(f"{len(result.failures)} runs failed. The same command tries them again.")


class _SummaryCommand(Command):
    """In ``summary --csv DIR`` the option has taken DIR for its file, and has to give it back."""

    def invoke(self, ctx: click.Context) -> Any:
        values = ctx.params
        for name in ("csv", "latex"):
            if values["directory"] is None and os.path.isdir(values[name] or ""):
                values["directory"], values[name] = values[name], PRINTED
        return super().invoke(ctx)


@click.command(cls=_SummaryCommand)
@click.argument("directory", metavar="DIR", required=False)
@stored_odds_option
@paper_formats
def summary(directory: str | None, prior_odds: float | None, **formats: Any) -> None:
    """The results stored in DIR, and what is still missing."""
    from mobayes.analyses.summary import summary as read_summary

    if directory is None:
        raise InputError("Name the job's directory: mobayes summary DIR.")
    check_style(**formats)
    show_table(read_summary(directory, prior_odds=prior_odds), **formats)
