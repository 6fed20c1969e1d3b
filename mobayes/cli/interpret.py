"""``explain`` and ``posterior``."""

from typing import Any

import click

from mobayes.cli.base import (
    command,
    given,
    say,
    show,
    table_formats,
    write_figure,
)
from mobayes.cli.options import engine_options, figure_options, model_options, one_case
from mobayes.cli.progress import progress_bar
from mobayes.core.errors import match_name


@command()
@one_case
@model_options
@engine_options
@figure_options
@table_formats
def explain(
    param: str,
    data: str | None,
    output: str | None,
    width: str,
    as_json: bool,
    csv: str | None,
    latex: str | None,
    **options: Any,
) -> None:
    """Where ln B comes from, its range over the priors, and a check of fit."""
    from mobayes.analyses import explanation

    with progress_bar() as progress:
        found = explanation.explain(param, data, progress=progress, **given(options))
    show(found, as_json, csv, latex)
    if output is not None:
        from mobayes.present.figures.waterfall import plot_explanation

        write_figure(output, lambda: plot_explanation(found, width=width))


@command()
@one_case
@model_options
@engine_options
@click.option(
    "--reach",
    type=(str, float),
    multiple=True,
    metavar="ISOTOPE YEARS",
    help="The chance that a search of this reach in half-life finds the decay; repeat for more.",
)
@click.option("--samples", metavar="ROOT", help="Write weighted samples for GetDist and anesthetic.")
@figure_options
@click.option("--kind", default="all", metavar="KIND", help="Of figure: all (default), marginals or betabeta.")
@table_formats
def posterior(
    param: str,
    data: str | None,
    samples: str | None,
    output: str | None,
    kind: str,
    width: str,
    as_json: bool,
    csv: str | None,
    latex: str | None,
    **options: Any,
) -> None:
    """The lightest mass, Σ, m_β, m_ββ and the half-lives, for each ordering and combined."""
    from mobayes.analyses import posteriors

    match_name(kind, ("all", "marginals", "betabeta"), "kind of plot")
    with progress_bar() as progress:
        found = posteriors.posterior(param, data, progress=progress, **given(options))
    show(found, as_json, csv, latex)
    if samples is not None:
        found.save(samples)
        say(f"Wrote {samples}.txt, {samples}_NO.txt and {samples}_IO.txt, each with its parameter names.")
    if output is not None:
        from mobayes.present.figures.posterior import plot_posterior

        write_figure(output, lambda: plot_posterior(found, kind, width=width))
