"""The options that several ``lbl`` commands share."""

import click

from mobayes.cli.base import Decorator

counts_argument = click.argument("counts", nargs=-1, required=True, metavar="COUNTS.csv...")
seed_option = click.option("--seed", type=int, metavar="N", help="Default: 0.")


def toys_option(default: str) -> Decorator:
    return click.option("--toys", type=int, metavar="N", help=f"Toys of each ordering. Default: {default}.")


def experiment_option(default: str) -> Decorator:
    return click.option(
        "--experiment",
        multiple=True,
        metavar="NAME_OR_FILE",
        help=f"A preset, TOML or .glb file; repeat for a joint analysis. Default: {default}. See `mobayes list`.",
    )


paper_experiment = experiment_option("nova-paper, which takes δCP as known")
free_experiment = experiment_option("nova-free, in which δCP is unknown")
