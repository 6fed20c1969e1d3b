"""The ``lbl`` commands that draw toys, train a network and use it."""

from typing import Any

import click

from mobayes.cli.base import command, echo, given, json_option, say, show, write_figure
from mobayes.cli.lbl_options import (
    counts_argument,
    experiment_option,
    paper_experiment,
    seed_option,
    toys_option,
)
from mobayes.cli.options import figure_options, prior_odds_option, toy_workers_options
from mobayes.core.errors import InputError
from mobayes.core.progress import stage

_sample = click.option(
    "--sample", metavar="fixed|training", help="True parameters, or (default) drawn from the priors."
)
_train_toys = click.option("--train-toys", type=int, metavar="N", help="Training toys. Default: at most 1,000,000.")


@command()
@click.option("-o", "--output", required=True, metavar="TOYS.npz", help="Where to save the toys.")
@toys_option("100,000")
@_sample
@paper_experiment
@seed_option
@toy_workers_options
@json_option
def simulate(output: str, as_json: bool, **options: Any) -> None:
    """Draw Poisson toys of both orderings."""
    from mobayes.lbl.toys import simulate as simulate_toys

    with stage("Drawing toys"):
        toys = simulate_toys(**given(options))
        toys.save(output)
    _wrote(output, toys, as_json)


@command()
@click.option("-o", "--output", required=True, metavar="MODEL", help="Where to save the model.")
@toys_option("1,000,000, or less for a detailed experiment of many bins")
@click.option("--epochs", type=int, metavar="N", help="Default: 2, or 4 if more than dm32 varies.")
@click.option("--train-fraction", type=float, metavar="F", help="Share of NO among the toys. Default: 0.5.")
@paper_experiment
@seed_option
@json_option
def train(output: str, as_json: bool, **options: Any) -> None:
    """Train and calibrate the classifier (needs the extra nn)."""
    from mobayes.lbl import classifier

    with stage("Training"):
        model = classifier.train(**given(options))
    model.save(output)
    _wrote(output, model, as_json)


@command()
@counts_argument
@click.option("--model", required=True, metavar="MODEL", help="From `mobayes lbl train`.")
@experiment_option("the model's, but nova-paper must be named")
@prior_odds_option
@json_option
def score(counts: tuple[str, ...], model: str, as_json: bool, **options: Any) -> None:
    """The network's verdict on one spectrum."""
    from mobayes.lbl import classifier

    with stage("Scoring"):
        found = classifier.score(counts, model, **given(options))
    show(found, as_json)


@command()
@toys_option("100,000; 20,000 if more than dm32 varies; 500 for a detailed experiment")
@click.option("--toys-file", metavar="TOYS.npz", help="Use these toys, from `mobayes lbl simulate`.")
@_sample
@click.option("--model", metavar="MODEL", help="Default: train a new network.")
@_train_toys
@paper_experiment
@seed_option
@toy_workers_options
@prior_odds_option
@click.option("--csv", metavar="FILE", help="Write each toy's verdicts.")
@figure_options
@json_option
def compare(
    toys_file: str | None, csv: str | None, output: str | None, width: str, as_json: bool, **options: Any
) -> None:
    """All three methods on the same toys. The figure has ROC curves and a reliability diagram."""
    from mobayes.lbl import comparison
    from mobayes.lbl.toys import load_toys

    if toys_file is not None:
        if options["toys"] is not None:
            raise InputError("Give either --toys or --toys-file, not both.")
        with stage("Reading toys"):
            options["toys"] = load_toys(toys_file)
    with stage("Comparing the methods"):
        found = comparison.compare(**given(options))
    show(found, as_json)
    if csv is not None:
        with stage("Writing the verdicts"):
            found.write_csv(csv)
    if output is not None:
        from mobayes.present.figures.comparison import plot_comparison

        write_figure(output, lambda: plot_comparison(found, width=width))


@command("two-flavour")
@click.option("--toys", type=int, metavar="N", help="Test toys. Default: 10,000.")
@_train_toys
@paper_experiment
@seed_option
@json_option
def two_flavour(as_json: bool, **options: Any) -> None:
    """The two-flavour benchmark: a regressor for the splitting against the fit."""
    from mobayes.lbl import regression

    with stage("Training and fitting"):
        found = regression.two_flavour(**given(options))
    show(found, as_json)


def _wrote(path: str, what: Any, as_json: bool) -> None:
    from mobayes.core.files import to_json

    say(f"Wrote {path}: {what!r}")
    if as_json:
        echo(to_json({"output": path, "experiment": what.experiment.name}))
