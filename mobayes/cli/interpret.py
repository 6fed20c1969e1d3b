"""``explain``, ``scan`` and ``posterior``."""

from typing import Any

import click

import mobayes
from mobayes.cli.base import (
    command,
    given,
    json_option,
    say,
    show,
    show_table,
    table_formats,
    write_figure,
)
from mobayes.cli.options import data_option, engine_options, figure_option, model_options, one_case, priors_option
from mobayes.cli.progress import progress_bar
from mobayes.core.errors import match_name


@command()
@one_case
@model_options
@engine_options
@figure_option
@json_option
def explain(param: str, data: str | None, output: str | None, as_json: bool, **options: Any) -> None:
    """Where ln B comes from, its range over the priors, and a check of fit."""
    with progress_bar() as progress:
        explanation = mobayes.explain(param, data, progress=progress, **given(options))
    show(explanation, as_json)
    write_figure(output, lambda: mobayes.plot_explanation(explanation))


@command()
@click.option(
    "--over",
    required=True,
    metavar="NAME",
    help="sum-limit, delta-chi2, bounds-lo, bounds-hi, mu-lo, mu-hi, sigma-lo, sigma-hi, or sum-error for a forecast.",
)
@click.option("--range", required=True, type=(float, float), metavar="LO HI", help="The first and the last value.")
@click.option("--points", type=int, metavar="N", help="Default: 21.")
@click.option("--true-ordering", metavar="NO|IO", help="Of a forecast.")
@click.option("--true-lightest", type=float, metavar="EV", help="The lightest mass in a forecast. Default: 0.")
@priors_option
@data_option
@model_options
@engine_options
@figure_option
@table_formats
def scan(
    param: tuple[str, ...], output: str | None, as_json: bool, csv: str | None, latex: str | None, **options: Any
) -> None:
    """ln B along one setting for each prior, and where it reaches 3σ and 5σ."""
    with progress_bar("Priors") as progress:
        found = mobayes.scan(params=param or None, progress=progress, **given(options))
    show_table(found, as_json, csv, latex)
    write_figure(output, lambda: mobayes.plot_scan(found))


@command()
@one_case
@model_options
@engine_options
@click.option("--samples", metavar="ROOT", help="Write weighted samples for GetDist and anesthetic.")
@figure_option
@click.option("--kind", default="all", metavar="KIND", help="Of figure: all (default), marginals or betabeta.")
@json_option
def posterior(
    param: str, data: str | None, samples: str | None, output: str | None, kind: str, as_json: bool, **options: Any
) -> None:
    """The lightest mass, Σ, m_β and m_ββ, for each ordering and combined."""
    match_name(kind, ("all", "marginals", "betabeta"), "kind of plot")
    with progress_bar() as progress:
        found = mobayes.posterior(param, data, progress=progress, **given(options))
    show(found, as_json)
    if samples is not None:
        found.save(samples)
        say(f"Wrote {samples}.txt, {samples}_NO.txt and {samples}_IO.txt, each with its parameter names.")
    write_figure(output, lambda: mobayes.plot_posterior(found, kind))
