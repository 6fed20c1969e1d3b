"""``scan``."""

from typing import Any

import click

from mobayes.cli.base import command, given, show_table, table_formats, write_figure
from mobayes.cli.forecast import forecast_options
from mobayes.cli.options import engine_options, figure_options, many_cases, model_options
from mobayes.core.errors import InputError


@command(doing="Scanning")
@click.option(
    "--over",
    required=True,
    multiple=True,
    metavar="NAME",
    help="PRESET.FIELD, such as desi-dr2.sd; sum-limit, delta-chi2, bounds-lo, bounds-hi, mu-lo, mu-hi, sigma-lo, "
    "sigma-hi; or sum-error or year for a forecast. Twice for a map.",
)
@click.option(
    "--range",
    required=True,
    multiple=True,
    type=(float, float),
    metavar="LO HI",
    help="The first and the last value, once for each --over.",
)
@click.option("--points", type=int, multiple=True, metavar="N", help="For both settings, or each. Default: 21.")
@forecast_options
@many_cases
@model_options
@engine_options
@figure_options
@table_formats
def scan(
    param: tuple[str, ...],
    output: str | None,
    width: str,
    as_json: bool,
    csv: str | None,
    latex: str | None,
    **options: Any,
) -> None:
    """ln B along one setting or over two, for each prior, and where it reaches 3σ and 5σ."""
    from mobayes.analyses import scanning

    found = scanning.scan(params=param or None, **given(options))
    show_table(found, as_json, csv, latex)
    if output is not None:
        from mobayes.present.figures.scan import plot_scan

        write_figure(output, lambda: plot_scan(found, width=width))
    if found.missing:
        raise InputError("Some analyses were refused, as said above.")
