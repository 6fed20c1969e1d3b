"""``lbl``: the long-baseline study, and the fit of one spectrum."""

from typing import Any

import click

from mobayes.cli import lbl_sensitivity, lbl_toys
from mobayes.cli.base import Group, given, json_option, show
from mobayes.cli.lbl_options import (
    counts_argument,
    free_experiment,
)
from mobayes.cli.options import prior_odds_option
from mobayes.core.progress import stage


@click.group(cls=Group)
def lbl() -> None:
    """Long-baseline spectra: a network, a likelihood fit and the exact Bayes factor."""


@lbl.command()
@counts_argument
@free_experiment
@prior_odds_option
@json_option
def fit(counts: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """The likelihood fit and the exact Bayes factor of one spectrum, or of one from each experiment together."""
    from mobayes.lbl import fitting

    with stage("Fitting"):
        found = fitting.fit(counts, **given(options))
        found.to_dict()  # the Bayes factor is computed when it is first read
    show(found, as_json)


for _command in (
    lbl_sensitivity.asimov,
    lbl_sensitivity.curve,
    lbl_sensitivity.sensitivity,
    lbl_toys.simulate,
    lbl_toys.train,
    lbl_toys.score,
    lbl_toys.compare,
    lbl_toys.two_flavour,
):
    lbl.add_command(_command)
