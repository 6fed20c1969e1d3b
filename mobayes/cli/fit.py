"""``fit`` and ``release``."""

from typing import Any

import click

from mobayes.cli.base import Command, command, given, json_option, show, table_formats, write_figure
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


@command(doing="Reading the release")
@click.argument("name")
@click.argument("folder", required=False)
@click.option("--altered", is_flag=True, help="Read files whose numbers differ from the published ones.")
@click.option("--counts", metavar="COUNTS.csv", help="Write its events, for the lbl commands.")
@click.option("--series", metavar="FILE.json", help="Compute again what mobayes ships of it.")
@json_option
def release(
    name: str, folder: str | None, altered: bool, counts: str | None, series: str | None, as_json: bool
) -> None:
    """Check a public release: daya-bay-2025, juno-2025, nova-2020 or t2k-2023."""
    from mobayes.analyses import releases
    from mobayes.core.files import write_text

    found = releases.release(name, folder, altered=altered)
    outputs = [
        (path, make()) for path, make in ((counts, found.counts_csv), (series, found.series)) if path is not None
    ]
    show(found, as_json)
    for path, text in outputs:
        write_text(path, text)
