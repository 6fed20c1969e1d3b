"""``explain`` and ``posterior``."""

from typing import Any

import click

from mobayes.cli.base import (
    command,
    echo,
    given,
    say,
    show,
    table_formats,
    write_figure,
)
from mobayes.cli.options import engine_options, figure_options, model_options, one_case
from mobayes.core.errors import InputError, match_name


@command(doing="Splitting ln B into its parts")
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

    found = explanation.explain(param, data, **given(options))
    show(found, as_json, csv, latex)
    if output is not None:
        from mobayes.present.figures.waterfall import plot_explanation

        write_figure(output, lambda: plot_explanation(found, width=width))


@command(doing="Computing the posterior")
@click.option("--param", required=True, multiple=True, metavar="PRIOR", help="A prior; repeat to overlay several.")
@click.option("--data", multiple=True, metavar="NAMES", help="Data sets joined by +; repeat to overlay several.")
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
@click.option(
    "--kind",
    default="all",
    metavar="KIND",
    help="Of figure: all (default), marginals, betabeta, or one of lightest, sum, m_beta and m_betabeta.",
)
@click.option("--ordering", default="combined", metavar="NAME", help="To overlay: combined (default), NO or IO.")
@table_formats
def posterior(
    param: tuple[str, ...],
    data: tuple[str, ...],
    samples: str | None,
    output: str | None,
    width: str,
    kind: str,
    ordering: str,
    as_json: bool,
    csv: str | None,
    latex: str | None,
    **options: Any,
) -> None:
    """The lightest mass, Σ, m_β, m_ββ and the half-lives, for each ordering and combined."""
    from mobayes.analyses import posteriors

    match_name(kind, ("all", "marginals", "betabeta", *posteriors.QUANTITIES), "kind of plot")
    match_name(ordering, ("combined", "NO", "IO"), "ordering")
    cases = [(prior, names) for names in data or [None] for prior in param]
    if len(cases) > 1 and (samples, csv, latex) != (None, None, None):
        raise InputError("--samples, --csv and --latex write one posterior. Give --param and --data once.")
    found = [posteriors.posterior(*case, **given(options)) for case in cases]
    if len(found) == 1:
        show(found[0], as_json, csv, latex)
    else:
        _show_several(found, as_json)
    if samples is not None:
        found[0].save(samples)
        say(f"Wrote {samples}.txt, {samples}_NO.txt and {samples}_IO.txt, each with its parameter names.")
    if output is not None:
        from mobayes.present.figures.posterior import plot_posterior

        write_figure(output, lambda: plot_posterior(found, kind, ordering=ordering, width=width))


def _show_several(found: list[Any], as_json: bool) -> None:
    """One after the other, or as a list of the records that each would print alone."""
    from mobayes.core.files import to_json

    if not as_json:
        echo("\n\n".join(map(str, found)))
        return
    for note in dict.fromkeys(note for each in found for note in each.result.notes):
        say(note)
    echo(to_json([each.to_dict() for each in found]))
