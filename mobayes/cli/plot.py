"""``plot``."""

from typing import Any

import click

from mobayes.cli.base import command, say, stored_results, write_figure
from mobayes.cli.options import stored_odds_option, width_option
from mobayes.core.errors import InputError, match_name


@command(doing="Drawing")
@click.argument("sources", nargs=-1, required=True, metavar="(DIR | RESULTS.json)...")
@click.option("-o", "--output", required=True, metavar="FIGURE", help="A .pdf, .png, .svg, .eps or .jpg file.")
@click.option(
    "--kind",
    metavar="KIND",
    help="bayes, forest, kl, or corner for one case of a job. Default: bayes; forest with bands or over six analyses.",
)
@width_option
@click.option("--param", metavar="PRIOR", help="Only this prior.")
@click.option("--data", metavar="NAMES", help="Only this data set.")
@stored_odds_option
def plot(
    sources: tuple[str, ...],
    output: str,
    kind: str | None,
    width: str,
    param: str | None,
    data: str | None,
    prior_odds: float | None,
) -> None:
    """Draw jobs' results, or what was saved with --json: results, the bands of `robust`, or one scan or map."""
    from mobayes.present.figures import summary
    from mobayes.present.figures.corner import corner
    from mobayes.results.bayes_factor import BayesFactor
    from mobayes.scale import checked_odds

    kind = None if kind is None else match_name(kind, (*summary.KINDS, "corner"), "kind of plot")
    checked_odds(prior_odds)
    loaded = [stored_results(source) for source in sources]
    for remark in dict.fromkeys(remark for each in loaded for remark in _remarks(each)):
        say(remark)
    results = _only_scan(sources, loaded, kind)
    results = _selected(loaded, param, data) if results is None else results.select(param, data)
    if kind != "corner":
        write_figure(output, lambda: summary.plot(results, kind, prior_odds=prior_odds, width=width))
    elif len(results) != 1:
        raise InputError(f"A corner plot shows one case, and there are {len(results)}. Choose with --param and --data.")
    elif not isinstance(results[0], BayesFactor):
        raise InputError("A corner plot needs the chains of a sampler's job, and `robust` has none.")
    else:
        write_figure(output, lambda: corner(results[0], width=width))


def _remarks(loaded: Any) -> list[str]:
    from mobayes.results.classes import Robustness

    return list(loaded.notes if isinstance(loaded, Robustness) else loaded.remarks())


def _only_scan(sources: tuple[str, ...], loaded: list[Any], kind: str | None) -> Any:
    """The scan or map among the sources, if there is one. It cannot share a figure."""
    from mobayes.formats.scans import SavedScan
    from mobayes.results.scan_map import ScanMap

    for source, each in zip(sources, loaded, strict=True):
        if not isinstance(each, SavedScan | ScanMap):
            continue
        if len(sources) > 1:
            raise InputError(f"{source} is a scan or a map, which needs a figure of its own. Give it alone.")
        if kind not in (None, "bayes"):
            raise InputError(f"{source} is a scan or a map, which is drawn as ln B. Leave out --kind.")
        return each.scan if isinstance(each, SavedScan) else each
    return None


def _selected(loaded: list[Any], param: str | None, data: str | None) -> list[Any]:
    """The Bayes factors of all sources with that prior and those data, and then the bands of those data."""

    from mobayes.results.classes import Robustness
    from mobayes.results.table import Table

    bands = [each for each in loaded if isinstance(each, Robustness)]
    table = Table(result for each in loaded if not isinstance(each, Robustness) for result in each)
    if data is not None:
        known = [name for each in table for name in (each.label, each.likelihood, each.data)]
        if data not in known:
            data = match_name(data, [*known, *(band.label for band in bands)], "data set")
        table = table.select(data=data) if data in known else Table()
        labels = {data, *(name for each in table for name in (each.label, each.likelihood))}
        bands = [band for band in bands if band.label in labels]
    if param is not None:
        if table or not bands:
            table = table.select(param)
            priors = {each.prior_label for each in table}
        else:
            shown = {name: each.shown for band in bands for each in band.priors for name in (each.param, each.shown)}
            priors = {shown[match_name(param, shown, "prior")]}
        bands = [band.with_only(priors) for band in bands]
    return [*table, *bands]
