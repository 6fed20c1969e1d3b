"""The options that several ``lbl`` commands share."""

import click

from mobayes.cli.base import Decorator

counts_argument = click.argument("counts", metavar="COUNTS.csv")
seed_option = click.option("--seed", type=int, metavar="N", help="Default: 0.")


def toys_option(default: str) -> Decorator:
    return click.option("--toys", type=int, metavar="N", help=f"Toys of each ordering. Default: {default}.")


def experiment_option(default: str) -> Decorator:
    return click.option("--experiment", metavar="NAME_OR_FILE", help=f"Default: {default}. See `mobayes list`.")


paper_experiment = experiment_option("nova-paper, which takes δCP as known")
free_experiment = experiment_option("nova-free, in which δCP is unknown")
