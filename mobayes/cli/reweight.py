"""``reweight``."""

from typing import Any

import click

from mobayes.cli.base import command, given, say, show, table_formats
from mobayes.cli.options import model_options, one_case


@command(doing="Reweighting the chain")
@one_case
@model_options
@click.option("-o", "--output", metavar="ROOT", help="Write ROOT, ROOT_NO and ROOT_IO for GetDist.")
@table_formats
def reweight(
    param: str, data: str | None, output: str | None, as_json: bool, csv: str | None, latex: str | None, **options: Any
) -> None:
    """A chain with all its parameters, under the density of Σ that a prior and the other data imply."""
    from mobayes.analyses import chain_reweighting
    from mobayes.results.getdist_files import posterior_roots

    found = chain_reweighting.reweight(param, data, **given(options))
    show(found, as_json, csv, latex)
    if output is not None:
        found.save(output)
        say(f"Wrote the roots {', '.join(posterior_roots(output)[which] for which in found.sets)}.")
