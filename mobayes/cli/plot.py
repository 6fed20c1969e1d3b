"""``plot``."""

import click

from mobayes.cli.base import command, say, stored_results, write_figure
from mobayes.core.errors import InputError, match_name


@command()
@click.argument("source", metavar="(DIR | RESULTS.json)")
@click.option("-o", "--output", required=True, metavar="FIGURE", help="A .pdf, .png, .svg, .eps or .jpg file.")
@click.option("--kind", default="bayes", metavar="KIND", help="bayes (default), kl, or corner for one case of a job.")
@click.option("--param", metavar="PRIOR", help="Only this prior.")
@click.option("--data", metavar="NAMES", help="Only this data set.")
def plot(source: str, output: str, kind: str, param: str | None, data: str | None) -> None:
    """Draw a job's results, or results that were saved with --json."""
    from mobayes.present.figures import summary
    from mobayes.present.figures.corner import corner

    kind = match_name(kind, ("bayes", "kl", "corner"), "kind of plot")
    results = stored_results(source)
    for remark in results.remarks():
        say(remark)
    results = results.select(param, data)
    if kind == "corner" and len(results) != 1:
        raise InputError(f"A corner plot shows one case, and there are {len(results)}. Choose with --param and --data.")
    write_figure(output, lambda: corner(results[0]) if kind == "corner" else summary.plot(results, kind))
