"""The ``lbl`` commands that say what an experiment can expect."""

from typing import Any

import click

from mobayes.cli.base import command, given, json_option, say, show, show_table, table_formats, write_figure
from mobayes.cli.lbl_options import (
    experiment_option,
    free_experiment,
    seed_option,
)
from mobayes.cli.options import figure_options, prior_odds_option, toy_workers_options
from mobayes.core.progress import stage

_exposure = click.option("--exposure", type=float, metavar="X", help="A factor on the experiment's own. Default: 1.")


@command()
@click.option("--truth", default="NO", metavar="NO|IO", help="The true ordering. Default: NO.")
@click.option("--dm32", type=float, metavar="X", help="The true splitting in eV². Default: the experiment's.")
@click.option("--delta", type=float, metavar="RADIANS", help="The true δCP. Default: the experiment's.")
@_exposure
@click.option("-o", "--output", metavar="COUNTS.csv", help="Write the expected counts.")
@click.option(
    "--toys",
    type=int,
    metavar="N",
    help="Behind the error rate. Default: 100,000; 2,000 if more than dm32 varies; 0 for a detailed experiment.",
)
@experiment_option("nova-paper, which takes δCP as known; with --delta, nova-free")
@seed_option
@toy_workers_options
@json_option
def asimov(output: str | None, as_json: bool, **options: Any) -> None:
    """The Δχ² of a spectrum without fluctuations, and how often toys of it are fitted with the wrong ordering."""
    from mobayes.core.files import write_text
    from mobayes.experiments.counts import counts_csv
    from mobayes.lbl.asimov import asimov as compute_asimov

    with stage("Fitting"):
        result = compute_asimov(**given(options))
        result.to_dict()  # the Bayes factor is computed when it is first read
    show(result, as_json)
    if output is not None:
        write_text(output, counts_csv(result.fit.counts, result.fit.experiment))
        if options["exposure"] not in (None, 1):
            for each in result.fit.experiment.members():
                exposure = each.to_dict().get("exposure", 1)
                say(f"To fit {output}, give {each.name} an experiment file with `exposure = {exposure:g}`.")


@command()
@free_experiment
@_exposure
@click.option("--points", type=int, metavar="N", help="Values of the true δCP, or a reactor's exposure. Default: 24.")
@click.option("--method", "methods", multiple=True, metavar="NAME", help="llh or bayes. Default: both.")
@prior_odds_option
@figure_options
@table_formats
def curve(output: str | None, width: str, as_json: bool, csv: str | None, latex: str | None, **options: Any) -> None:
    """√Δχ² and the Bayesian sigma of spectra without fluctuations, against the true δCP or the exposure."""
    from mobayes.lbl import curves

    with stage("Fitting spectra") as fitting:
        found = curves.curve(progress=fitting.update, **given(options))
    show_table(found, as_json, csv, latex)
    if output is not None:
        from mobayes.present.figures.curve import plot_curve

        write_figure(output, lambda: plot_curve(found, width=width))


@command()
@free_experiment
@click.option(
    "--exposure",
    "exposures",
    type=float,
    multiple=True,
    metavar="X",
    help="A factor; repeat for more. Default: 1, 2, 4; or 1 for a detailed experiment.",
)
@click.option("--points", type=int, metavar="N", help="Values of the true δCP. Default: 12.")
@click.option("--toys", type=int, metavar="N", help="Toys of each ordering at each point. Default: 500, or 50.")
@click.option(
    "--method", "methods", multiple=True, metavar="NAME", help="llh, bayes or nn; repeat for more. Default: all."
)
@click.option("--model", metavar="MODEL", help="For a single exposure. Default: train a network for each.")
@click.option("--train-toys", type=int, metavar="N", help="Training toys. Default: at most 500,000.")
@seed_option
@toy_workers_options
@prior_odds_option
@figure_options
@table_formats
def sensitivity(
    output: str | None, width: str, as_json: bool, csv: str | None, latex: str | None, **options: Any
) -> None:
    """Each method's median sigma and rate of wrong verdicts, against the true δCP and the exposure."""
    from mobayes.lbl.sensitivity import sensitivity as compute_sensitivity

    with stage("Fitting toys") as fitting:
        found = compute_sensitivity(progress=fitting.update, **given(options))
    show_table(found, as_json, csv, latex)
    if output is not None:
        from mobayes.present.figures.sensitivity import plot_sensitivity

        write_figure(output, lambda: plot_sensitivity(found, width=width))
