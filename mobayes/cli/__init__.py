"""The command line: parse, call, print. Heavy imports happen inside the commands."""

import click

from mobayes.cli import (
    convert,
    evidence,
    fit,
    forecast,
    interpret,
    jobs,
    lbl,
    plot,
    report,
    reweight,
    robust,
    scan,
    significance,
)
from mobayes.cli.base import Group
from mobayes.core.version import __version__


@click.group(cls=Group, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__)
def main() -> None:
    """How strongly the data favour the normal neutrino mass ordering (NO) over the inverted one (IO)."""


for _command in (
    evidence.evidence,
    evidence.table,
    report.report,
    evidence.list_names,
    evidence.cite,
    fit.fit,
    fit.release,
    significance.significance,
    interpret.explain,
    robust.robust,
    scan.scan,
    forecast.forecast,
    interpret.posterior,
    reweight.reweight,
    convert.convert,
    jobs.run,
    jobs.summary,
    lbl.lbl,
    plot.plot,
):
    main.add_command(_command)
