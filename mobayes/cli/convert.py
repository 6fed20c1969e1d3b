"""``convert``."""

from itertools import chain
from typing import Any

import click

from mobayes.cli.base import command, given, json_option, print_whole, say, show
from mobayes.cli.options import prior_odds_option
from mobayes.core.errors import InputError


@command(doing="Converting")
@click.option("--delta-chi2", type=float, metavar="X", help="χ²(IO) − χ²(NO).")
@click.option("--score", type=float, metavar="S", help="A classifier's score for NO, between 0 and 1.")
@click.option("--ln-b", type=float, metavar="X", help="ln Z(NO) − ln Z(IO).")
@click.option("--bayes-factor", type=float, metavar="B", help="Z(NO)/Z(IO).")
@click.option("--probability", type=float, metavar="P", help="The probability of NO at equal prior odds.")
@click.option("--train-fraction", type=float, metavar="F", help="Share of NO in the training set. Default: 0.5.")
@prior_odds_option
@click.option("--file", "path", metavar="FILE", help="Convert a column of this file, and print CSV.")
@click.option("--column", metavar="NAME", help="The column of --file, and of --calibration.")
@click.option("--as", "kind", metavar="KIND", help="score, delta-chi2, ln-b, bayes-factor or probability.")
@click.option("--calibration", "sample", metavar="FILE", help="Calibrate on this labelled sample.")
@click.option("--label-column", metavar="NAME", help="Its column of NO/IO or 1/0. Default: label.")
@json_option
def convert(
    path: str | None,
    column: str | None,
    kind: str | None,
    train_fraction: float | None,
    prior_odds: float | None,
    sample: str | None,
    label_column: str | None,
    as_json: bool,
    **values: Any,
) -> None:
    """Put a value or a column on the common scale of probability and sigma."""
    from mobayes.analyses.calibration import read_calibration
    from mobayes.analyses.conversion import convert_blocks
    from mobayes.formats.column_text import csv_pieces, json_pieces
    from mobayes.scale import checked_odds
    from mobayes.scale import convert as convert_value

    values, prior_odds = given(values), checked_odds(prior_odds)
    if sample is None and label_column is not None:
        raise InputError("--label-column names a column of --calibration, which was not given.")
    if path is None and kind is None and sample is not None and len(values) == 1:
        ((name, value),) = values.items()
        calibrated = read_calibration(sample, column or name, label_column or "label")
        show(calibrated.convert(name, value, train_fraction, prior_odds=prior_odds), as_json)
        return
    if path is None and column is None and kind is None:
        show(convert_value(**values, train_fraction=train_fraction, prior_odds=prior_odds), as_json)
        return
    if path is None or column is None or kind is None or values:
        raise InputError("Give either one value, or all of --file, --column and --as.")
    calibration = read_calibration(sample, column, label_column or "label") if sample else None
    blocks = convert_blocks(path, column, kind, train_fraction, calibration, prior_odds)
    first = next(blocks)
    columns = (block.columns() for block in chain([first], blocks))
    print_whole(json_pieces(columns) if as_json else csv_pieces(columns))
    if first.verdict.note:
        say(first.verdict.note)
