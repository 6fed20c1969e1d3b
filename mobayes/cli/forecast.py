"""``forecast``, and the options that it shares with ``scan``."""

from typing import Any

import click

from mobayes.cli.base import combine, command, given, show_table, table_formats
from mobayes.cli.options import engine_options, many_cases, model_options
from mobayes.core.errors import InputError

forecast_options = combine(
    click.option("--future", multiple=True, metavar="NAME", help="A preset in --data that is still to be measured."),
    click.option("--sum-error", type=float, metavar="EV", help="Adds a future measurement of Σ with this error."),
    click.option("--true-ordering", metavar="NO|IO", help="Of a forecast."),
    click.option("--true-lightest", type=float, metavar="EV", help="The lightest mass in a forecast. Default: 0."),
    click.option("--true-dm21", type=float, metavar="EV2", help="Default: the oscillation data's best fit."),
    click.option("--true-dm31", type=float, metavar="EV2", help="Default: the oscillation data's best fit."),
    click.option("--true-m-betabeta", type=float, metavar="EV", help="Default: the median over the phases."),
    click.option("--true-phases", type=(float, float), metavar="A B", help="The Majorana phases, in radians."),
    click.option("--true-matrix-elements", metavar="low|middle|high", help="Within their range. Default: middle."),
    click.option("--true-delta", type=float, metavar="RADIANS", help="δCP, for a beam's spectra. Default: its file's."),
    click.option("--true-s23sq", type=float, metavar="X", help="sin²θ23, likewise."),
    click.option("--outcomes", type=int, metavar="N", help="That sample a joint scatter. Default: 1024; 512 by year."),
)


@command(doing="Forecasting")
@forecast_options
@many_cases
@model_options
@engine_options
@table_formats
def forecast(param: tuple[str, ...], as_json: bool, csv: str | None, latex: str | None, **options: Any) -> None:
    """What future measurements may show: ln B, its band, and the chances of 3σ and 5σ."""
    from mobayes.analyses import forecasts

    found = forecasts.forecast(params=param or None, **given(options))
    show_table(found, as_json, csv, latex)
    if found.missing:
        raise InputError("Some analyses were refused, as said above.")
