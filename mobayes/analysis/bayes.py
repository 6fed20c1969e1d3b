"""Bayes factors: one, or a table of them."""

from dataclasses import asdict, replace
from typing import Any

from mobayes.analysis.grid import Case, DataSets, Params, cases
from mobayes.analysis.options import Data, Options
from mobayes.engines import Engine, get_engine
from mobayes.model.masses import ORDERINGS
from mobayes.model.priors import Prior
from mobayes.model.priors.base import RANGES
from mobayes.results import BayesFactor, Table


def evidence(param: str | Prior, data: Data | None = None, **options: Any) -> BayesFactor:
    """The Bayes factor of NO over IO under one prior. The options are those of :func:`table`.

    >>> round(evidence("D", "osc+cosmo09").ln_b, 4)
    1.6753
    """
    (result,) = table([param], [data], **options)
    unused = [name for name in RANGES if options.get(name) is not None and name not in result.settings["prior"]]
    notes = tuple(
        f"Prior {result.param} has no {name.replace('_', ' ')}, so that option has no effect." for name in unused
    )
    return replace(result, notes=result.notes + notes)


def table(
    params: Params = None,
    data: DataSets = None,
    *,
    engine: str = "quadrature",
    tolerance: float | None = None,
    **options: Any,
) -> Table:
    """Bayes factors for every prior with every data set; by default the six by four of arXiv:2205.02195.

    The other options are the fields of :class:`~mobayes.analysis.options.Options`.
    """
    chosen = get_engine(engine, tolerance=tolerance)
    return Table(_compute(case, chosen) for case in cases(params, data, Options.from_keywords(options)))


def _compute(case: Case, engine: Engine) -> BayesFactor:
    normal, inverted = (engine.run(case.problem(ordering), 0) for ordering in ORDERINGS)
    settings = case.settings() | {"engine": asdict(engine)}  # type: ignore[call-overload]
    error = normal.ln_z_error + inverted.ln_z_error
    return BayesFactor(case.prior.name, case.data, engine.name, normal, inverted, error, case.likelihood.name, settings)
