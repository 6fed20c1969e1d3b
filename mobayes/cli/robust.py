"""``robust``."""

from typing import Any

import click

from mobayes.cli.base import command, given, show, table_formats, write_figure
from mobayes.cli.options import data_option, figure_options, model_options


@command(doing="Bounding ln B")
@data_option
@click.option("--up-to", type=float, metavar="EV", help="The largest lightest mass. Default: where the data end it.")
@click.option("--near", multiple=True, metavar="PRIOR", help="Adds the class of priors near this one; repeat for more.")
@click.option("--factor", type=float, metavar="K", help="By which those may differ from it. Default: 10.")
@model_options
@figure_options
@table_formats
def robust(
    data: str | None, output: str | None, width: str, as_json: bool, csv: str | None, latex: str | None, **options: Any
) -> None:
    """The range of ln B over whole classes of priors, and the prior-free Δχ²."""
    from mobayes.analyses import robustness

    found = robustness.robust(data, **given(options))
    show(found, as_json, csv, latex)
    if output is not None:
        from mobayes.present.figures.classes import plot_robustness

        write_figure(output, lambda: plot_robustness(found, width=width))
