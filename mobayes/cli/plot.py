"""``plot``."""

import click

import mobayes
from mobayes.cli.base import command, say


@command()
@click.argument("source", metavar="RESULTS.json")
@click.option("-o", "--output", required=True, metavar="FIGURE", help="A .pdf, .png, .svg, .eps or .jpg file.")
@click.option("--kind", default="bayes", metavar="bayes|kl", help="Bayes factors (default) or KL divergences.")
def plot(source: str, output: str, kind: str) -> None:
    """Draw results that were saved with --json."""
    from mobayes.plots.style import save

    save(mobayes.plot(mobayes.load_results(source), kind), output)
    say(f"Wrote {output}")
