"""Bayes factors: one, or a table of them."""

from __future__ import annotations  # so that help() shows the types by their short names

from typing import Unpack

from mobayes.priors import Prior
from mobayes.results.bayes_factor import BayesFactor
from mobayes.results.table import Table
from mobayes.study.analysis import Data, DataSets
from mobayes.study.executor import Progress, compute, only_result
from mobayes.study.options import Options, documents_options
from mobayes.study.study import Params, Study


@documents_options
def evidence(
    param: str | Prior,
    data: Data | None = None,
    *,
    workers: int | None = None,
    progress: Progress | None = None,
    **options: Unpack[Options],
) -> BayesFactor:
    """The Bayes factor of NO over IO under one prior: B = Z(NO)/Z(IO), with Z the mean of L over the prior.

    >>> round(evidence("D", "osc+cosmo09").ln_b, 4)
    1.6753

    Args:
        param: The prior: ``"A"``, ``"B"``, ``"C"``, ``"D"``, ``"D-linear"``, ``"E"``, or a :class:`Prior`.
        data: Presets joined by ``+``, a likelihood, a list of those to multiply, or an :class:`Analysis`.
        workers: How many of a sampler's runs to do at a time. Default: 1.
        progress: Called with the number of a sampler's runs that are finished, and the number in all.
    """
    return only_result(Study.of_one(param, data, **options), workers, progress)


@documents_options
def table(
    params: Params = None,
    data: DataSets = None,
    *,
    workers: int | None = None,
    progress: Progress | None = None,
    **options: Unpack[Options],
) -> Table:
    """Bayes factors for every prior with every analysis; by default the six by four of arXiv:2205.02195.

    ``sum_chain``, ``sum_table`` and ``sum_limit`` may be lists, and each item gives an analysis of its own. An option
    that says how to read the files, such as ``table_kind``, is one value for all or a list with one for each.

    A row that is refused is left out, and named in the table's ``refused``. If all are, :class:`InputError` is raised.

    >>> [row.label for row in table("D", {"2022": "osc+cosmo09", "2025": "nufit6.0+desi-dr2"})]
    ['2022', '2025']

    Args:
        params: A prior as for :func:`evidence`, or a list of them.
        data: Data as for :func:`evidence`, a list of them, or a dict of them by label.
        workers: How many of a sampler's runs to do at a time. Default: 1.
        progress: Called with the number of a sampler's runs that are finished, and the number in all.
    """
    return compute(Study(params, data, **options), workers, progress)
