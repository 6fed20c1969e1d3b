"""``evidence``, ``table``, ``list`` and ``cite``."""

from typing import Any

import click

from mobayes.cli.base import (
    check_style,
    command,
    echo,
    fail_if_refused,
    given,
    json_option,
    paper_formats,
    show,
    show_table,
    stored_results,
)
from mobayes.cli.options import engine_options, many_cases, model_options, one_case, presets_option
from mobayes.core.errors import InputError


@command(doing="Computing the Bayes factor")
@one_case
@model_options
@engine_options
@json_option
def evidence(param: str, data: str | None, as_json: bool, **options: Any) -> None:
    """The Bayes factor of NO over IO under one prior."""
    from mobayes.analyses import bayes

    result = bayes.evidence(param, data, **given(options))
    show(result, as_json)


@command(doing="Computing the Bayes factors")
@many_cases
@model_options
@engine_options
@paper_formats
def table(
    param: tuple[str, ...], data: tuple[str, ...], as_json: bool, csv: str | None, latex: str | None, **options: Any
) -> None:
    """Bayes factors for several priors and data sets.

    With none named, the six priors by the four data sets of arXiv:2205.02195. Each --sum-chain, --sum-table and
    --sum-limit gives rows of its own. If some rows are refused, the others are printed and the exit status is 2.
    """
    from mobayes.analyses import bayes

    style = {name: options.pop(name) for name in ("quantity", "layout")}
    check_style(latex, **style)
    results = bayes.table(param or None, data or None, **given(options))
    show_table(results, as_json, csv, latex, **style)
    fail_if_refused(results)


@command("list")
@presets_option
@json_option
def list_names(presets: str | None, as_json: bool) -> None:
    """The priors, data sets, engines and experiments, with their sources."""
    from mobayes.analyses.catalogue import catalogue, catalogue_text
    from mobayes.core.files import to_json

    groups = catalogue(presets)
    echo(to_json(groups) if as_json else catalogue_text(groups))


@command()
@click.argument("source", metavar="[DIR | RESULTS.json]", required=False)
@many_cases
@model_options
@engine_options
@json_option
def cite(source: str | None, param: tuple[str, ...], data: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """BibTeX for what an analysis used: one that is stored, or the one that the options describe."""
    from mobayes.core.files import to_json
    from mobayes.present import citations

    if source is not None and (param or data or given(options)):
        raise InputError("Give either stored results or the options of an analysis, not both.")
    results = None if source is None else stored_results(source)
    text = citations.cite(results, params=param or None, data=data or None, **given(options | {"workers": None}))
    echo(to_json({"bibtex": text}) if as_json else text)
