"""``plot``."""

import click

from mobayes.cli.base import command, say, stored_results, write_figure
from mobayes.cli.options import stored_odds_option
from mobayes.core.errors import InputError, match_name


@command()
@click.argument("source", metavar="(DIR | RESULTS.json)")
@click.option("-o", "--output", required=True, metavar="FIGURE", help="A .pdf, .png, .svg, .eps or .jpg file.")
@click.option("--kind", default="bayes", metavar="KIND", help="bayes (default), kl, or corner for one case of a job.")
@click.option("--param", metavar="PRIOR", help="Only this prior.")
@click.option("--data", metavar="NAMES", help="Only this data set.")
@stored_odds_option
def plot(source: str, output: str, kind: str, param: str | None, data: str | None, prior_odds: float | None) -> None:
    """Draw a job's results, or the results, scan or map that were saved with --json."""
    from mobayes.formats.scans import SavedScan
    from mobayes.present.figures import summary
    from mobayes.present.figures.corner import corner
    from mobayes.results.scan import Scan
    from mobayes.results.scan_map import ScanMap
    from mobayes.scale import checked_odds

    kind = match_name(kind, ("bayes", "kl", "corner"), "kind of plot")
    checked_odds(prior_odds)
    results = stored_results(source)
    for remark in results.remarks():
        say(remark)
    if isinstance(results, SavedScan):
        results = results.scan
    results = results.select(param, data)
    if isinstance(results, Scan | ScanMap) and kind != "bayes":
        raise InputError(f"{source} is a scan or a map, which is drawn as ln B. Leave out --kind.")
    if kind == "corner" and len(results) != 1:
        raise InputError(f"A corner plot shows one case, and there are {len(results)}. Choose with --param and --data.")
    write_figure(
        output, lambda: corner(results[0]) if kind == "corner" else summary.plot(results, kind, prior_odds=prior_odds)
    )
