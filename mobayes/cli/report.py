"""``report``."""

from typing import Any

import click

from mobayes.cli.base import command, echo, fail_if_refused, given, json_option, say
from mobayes.cli.options import engine_options, many_cases, model_options
from mobayes.core.errors import ComputationError


@command(doing="Writing the report")
@click.argument("study", metavar="[STUDY.toml]", required=False)
@click.option("-o", "--output", required=True, metavar="DIR", help="The directory of the report.")
@click.option("--lead", metavar="PRIOR", help="The prior for the masses. Default: D-linear, or else the first.")
@many_cases
@model_options
@engine_options
@json_option
def report(
    study: str | None, output: str, param: tuple[str, ...], data: tuple[str, ...], as_json: bool, **options: Any
) -> None:
    """A page, tables, figures and references, from a job file or the options of `table`.

    A sampler's runs are stored in DIR, and the same command resumes them. If some rows are refused, the others are
    reported and the exit status is 2.
    """
    from mobayes.present.report import writing

    written = writing.report(study, output, params=param or None, data=data or None, say=say, **given(options))
    for problem in written.problems:
        say(problem)
    echo(written.to_json() if as_json else str(written))
    fail_if_refused(written.results)
    if written.failures:
        raise ComputationError("Some rows could not be computed, as said above. The report has the others.")
