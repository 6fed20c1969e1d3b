"""``significance``."""

from typing import Any

import click

from mobayes.cli.base import command, given, show, table_formats, write_figure
from mobayes.cli.options import added_data_options, data_option, figure_options, toy_workers_options


@command(doing="Drawing toys")
@data_option
@click.option("--toys", type=int, metavar="N", help="Of each ordering. Default: 40,000, or 5,000 with spectra.")
@click.option("--seed", type=int, metavar="N", help="Of the toys. Default: 0.")
@toy_workers_options
@added_data_options
@figure_options
@table_formats
def significance(
    output: str | None, width: str, as_json: bool, csv: str | None, latex: str | None, **options: Any
) -> None:
    """The p-value of each ordering and CLs, by toys; and the limit on Σ by Feldman and Cousins."""
    from mobayes.analyses import p_values

    found = p_values.significance(**given(options))
    show(found, as_json, csv, latex)
    if output is not None:
        from mobayes.present.figures.significance import plot_significance

        write_figure(output, lambda: plot_significance(found, width=width))
