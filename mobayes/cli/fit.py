"""``fit``."""

from typing import Any

import click

from mobayes.cli.base import Command, given, show, table_formats, write_figure
from mobayes.cli.options import data_option, figure_options, presets_option, prior_odds_option
from mobayes.core.errors import InputError


class _FitCommand(Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """``--show`` takes one name or two, which click cannot say. So a second name gets a ``--show`` of its own."""
        spelt_out: list[str] = []
        for argument in args:
            if spelt_out[-2:-1] == ["--show"] and not argument.startswith("-"):
                spelt_out.append("--show")
            spelt_out.append(argument)
        return super().parse_args(ctx, spelt_out)


@click.command(cls=_FitCommand, doing="Fitting the oscillation parameters")
@data_option
@presets_option
@prior_odds_option
@click.option("--show", "shown", multiple=True, metavar="PARAMETER [PARAMETER]", help="To draw. Default: all.")
@figure_options
@table_formats
def fit(
    data: str | None,
    shown: tuple[str, ...],
    output: str | None,
    width: str,
    as_json: bool,
    csv: str | None,
    latex: str | None,
    **options: Any,
) -> None:
    """Fit oscillation data in all six parameters: best fits, and the odds of the orderings and octants."""
    from mobayes.analyses import oscillation_fit

    if shown and output is None:
        raise InputError("--show chooses what the figure shows. Name the figure with -o.")
    found = oscillation_fit.fit(data, **given(options))  # type: ignore[arg-type]
    show(found, as_json, csv, latex)
    if output is not None:
        from mobayes.present.figures.oscillation_fit import plot_fit

        write_figure(output, lambda: plot_fit(found, shown, width=width))
