"""``lbl``: the long-baseline study."""

from typing import Any

import click

from mobayes.cli.base import (
    Group,
    given,
    json_option,
    say,
    show,
    show_table,
    table_formats,
    write_figure,
)
from mobayes.cli.options import figure_options, prior_odds_option
from mobayes.cli.progress import progress_bar
from mobayes.core.errors import InputError

_counts = click.argument("counts", metavar="COUNTS.csv")
_seed = click.option("--seed", type=int, metavar="N", help="Default: 0.")
_sample = click.option(
    "--sample", metavar="fixed|training", help="True parameters, or (default) drawn from the priors."
)
_train_toys = click.option("--train-toys", type=int, metavar="N", help="Training toys. Default: 1,000,000.")


def _toys(default: str) -> Any:
    return click.option("--toys", type=int, metavar="N", help=f"Toys of each ordering. Default: {default}.")


def _experiment(default: str) -> Any:
    return click.option("--experiment", metavar="NAME_OR_FILE", help=f"Default: {default}. See `mobayes list`.")


_paper_experiment = _experiment("nova-paper, which takes δCP as known")
_free_experiment = _experiment("nova-free, in which δCP is unknown")


@click.group(cls=Group)
def lbl() -> None:
    """Long-baseline spectra: a network, a likelihood fit and the exact Bayes factor."""


@lbl.command()
@click.option("-o", "--output", required=True, metavar="TOYS.npz", help="Where to save the toys.")
@_toys("100,000")
@_sample
@_paper_experiment
@_seed
@json_option
def simulate(output: str, as_json: bool, **options: Any) -> None:
    """Draw Poisson toys of both orderings."""
    from mobayes.lbl.toys import simulate as simulate_toys

    toys = simulate_toys(**given(options))
    toys.save(output)
    _wrote(output, toys, as_json)


@lbl.command()
@_counts
@_free_experiment
@prior_odds_option
@json_option
def fit(counts: str, as_json: bool, **options: Any) -> None:
    """The likelihood fit and the exact Bayes factor of one spectrum."""
    from mobayes.lbl import fitting

    show(fitting.fit(counts, **given(options)), as_json)


@lbl.command()
@click.option("--truth", default="NO", metavar="NO|IO", help="The true ordering. Default: NO.")
@click.option("--dm32", type=float, metavar="X", help="The true splitting in eV². Default: the experiment's.")
@click.option("--delta", type=float, metavar="RADIANS", help="The true δCP. Default: the experiment's.")
@click.option("--exposure", type=float, metavar="X", help="A factor on the experiment's own. Default: 1.")
@click.option("-o", "--output", metavar="COUNTS.csv", help="Write the expected counts.")
@click.option(
    "--toys", type=int, metavar="N", help="Behind the error rate. Default: 100,000, or 2,000 if more than dm32 varies."
)
@_experiment("nova-paper, which takes δCP as known; with --delta, nova-free")
@_seed
@json_option
def asimov(output: str | None, as_json: bool, **options: Any) -> None:
    """The Δχ² of a spectrum without fluctuations, and how often toys of it are fitted with the wrong ordering."""
    from mobayes.core.files import write_text
    from mobayes.lbl.asimov import asimov as compute_asimov
    from mobayes.lbl.counts import counts_csv

    result = compute_asimov(**given(options))
    show(result, as_json)
    if output is not None:
        write_text(output, counts_csv(result.fit.counts, result.fit.experiment))
        if options["exposure"] not in (None, 1):
            say(f"To fit {output}, use an experiment file with `exposure = {result.fit.experiment.exposure:g}`.")


@lbl.command()
@click.option("-o", "--output", required=True, metavar="MODEL", help="Where to save the model.")
@_toys("1,000,000")
@click.option("--epochs", type=int, metavar="N", help="Default: 6.")
@click.option("--train-fraction", type=float, metavar="F", help="Share of NO among the toys. Default: 0.5.")
@_paper_experiment
@_seed
@json_option
def train(output: str, as_json: bool, **options: Any) -> None:
    """Train and calibrate the classifier (needs the extra nn)."""
    from mobayes.lbl import classifier

    model = classifier.train(**given(options))
    model.save(output)
    _wrote(output, model, as_json)


@lbl.command()
@_counts
@click.option("--model", required=True, metavar="MODEL", help="From `mobayes lbl train`.")
@_experiment("the model's, but nova-paper must be named")
@prior_odds_option
@json_option
def score(counts: str, model: str, as_json: bool, **options: Any) -> None:
    """The network's verdict on one spectrum."""
    from mobayes.lbl import classifier

    show(classifier.score(counts, model, **given(options)), as_json)


@lbl.command()
@_toys("100,000, or 20,000 if more than dm32 varies")
@click.option("--toys-file", metavar="TOYS.npz", help="Use these toys, from `mobayes lbl simulate`.")
@_sample
@click.option("--model", metavar="MODEL", help="Default: train a new network.")
@_train_toys
@_paper_experiment
@_seed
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
        options["toys"] = load_toys(toys_file)
    found = comparison.compare(**given(options))
    show(found, as_json)
    if csv is not None:
        found.write_csv(csv)
    if output is not None:
        from mobayes.present.figures.comparison import plot_comparison

        write_figure(output, lambda: plot_comparison(found, width=width))


@lbl.command()
@_free_experiment
@click.option(
    "--exposure",
    "exposures",
    type=float,
    multiple=True,
    metavar="X",
    help="A factor; repeat for more. Default: 1, 2, 4.",
)
@click.option("--points", type=int, metavar="N", help="Values of the true δCP. Default: 12.")
@click.option("--toys", type=int, metavar="N", help="Toys of each ordering at each point. Default: 500.")
@click.option(
    "--method", "methods", multiple=True, metavar="NAME", help="llh, bayes or nn; repeat for more. Default: all."
)
@click.option("--model", metavar="MODEL", help="For a single exposure. Default: train a network for each.")
@click.option("--train-toys", type=int, metavar="N", help="Training toys. Default: 500,000.")
@_seed
@prior_odds_option
@figure_options
@table_formats
def sensitivity(
    output: str | None, width: str, as_json: bool, csv: str | None, latex: str | None, **options: Any
) -> None:
    """Each method's median sigma and rate of wrong verdicts, against the true δCP and the exposure."""
    from mobayes.lbl.sensitivity import sensitivity as compute_sensitivity

    with progress_bar("Points") as progress:
        found = compute_sensitivity(progress=progress, **given(options))
    show_table(found, as_json, csv, latex)
    if output is not None:
        from mobayes.present.figures.sensitivity import plot_sensitivity

        write_figure(output, lambda: plot_sensitivity(found, width=width))


@lbl.command("two-flavour")
@click.option("--toys", type=int, metavar="N", help="Test toys. Default: 10,000.")
@_train_toys
@_paper_experiment
@_seed
@json_option
def two_flavour(as_json: bool, **options: Any) -> None:
    """The two-flavour benchmark: a regressor for the splitting against the fit."""
    from mobayes.lbl import regression

    show(regression.two_flavour(**given(options)), as_json)


def _wrote(path: str, what: Any, as_json: bool) -> None:
    from mobayes.core.files import to_json

    say(f"Wrote {path}: {what!r}")
    if as_json:
        click.echo(to_json({"output": path, "experiment": what.experiment.name}))
