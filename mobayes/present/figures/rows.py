"""Results sorted into analyses, so that no two that differ share a name or a place on a figure."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field

from mobayes.core.errors import InputError
from mobayes.results.bayes_factor import BayesFactor


@dataclass
class FigureRow:
    """One analysis: its name on the figure, as plain text and as markup, and its result under each prior's label."""

    label: str
    tex: str
    results: dict[str, BayesFactor] = field(default_factory=dict)


def analysis_rows(results: Iterable[BayesFactor]) -> list[FigureRow]:
    """A repeated result counts once. One that differs from another of its name and prior starts a numbered row."""
    results = list(results)
    for each in results:
        if not isinstance(each, BayesFactor):
            raise InputError(f"This figure draws Bayes factors, as from `table`, and not a {type(each).__name__}.")
    several_engines = len({each.engine for each in results}) > 1
    groups: dict[tuple[str, str], list[FigureRow]] = {}
    for result in results:
        group = groups.setdefault((result.label, result.engine), [])
        row = next((each for each in group if _belongs(result, each)), None)
        if row is None:
            suffix = (f" ({result.engine})" if several_engines else "") + (f" ({len(group) + 1})" if group else "")
            row = FigureRow(result.label + suffix, result.tex and result.tex + suffix)
            group.append(row)
        row.results[result.prior_label] = result
    return [row for group in groups.values() for row in group]


def _belongs(result: BayesFactor, row: FigureRow) -> bool:
    first, rival = next(iter(row.results.values())), row.results.get(result.prior_label, result)
    return first.likelihood == result.likelihood and math.isclose(rival.ln_b, result.ln_b, abs_tol=1e-4)
