"""The page of a report: the cells of its tables, and the template that they fill."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from mobayes.analyses.parts import Part
from mobayes.analyses.posteriors import QUANTITIES
from mobayes.analyses.report_data import AnalysisData, ReportData
from mobayes.core.formatting import Rows, fixed
from mobayes.core.version import __version__
from mobayes.present.report import account
from mobayes.present.report.pictures import Picture
from mobayes.results.bayes_factor import BayesFactor
from mobayes.results.classes import OUTSIDE
from mobayes.results.paper import VISIBLE_ERROR, rounded_ln_b, rounded_scale
from mobayes.results.tension import DEFINITION, POOR, limit_notes
from mobayes.scale import odds_text

_ORDER_MATTERS = 0.01  # of ln B


def page(report_data: ReportData, pictures: dict[str, Picture], problems: Sequence[str]) -> str:
    """One HTML file that needs no other. Every value is escaped."""
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template("page.html").render(
        report_data=report_data,
        pictures=pictures,
        problems=problems,
        version=__version__,
        odds=odds_text(report_data.study.prior_odds),
        overview=_overview(report_data),
        ln_b=_by_prior(report_data, _ln_b),
        sigma=_by_prior(report_data, _significance),
        poor_fits=[section.label for section in report_data.sections if _fits_poorly(section)],
        poor=POOR,
        shows_errors=any(result.ln_b_error >= VISIBLE_ERROR for result in report_data.results),
        factor_rows=partial(_factor_rows, report_data),
        part_rows=partial(_part_rows, report_data),
        order_notes=_order_notes,
        class_rows=_class_rows,
        fit_rows=_fit_rows,
        mass_rows=_mass_rows,
        notes=_notes,
        number=_number,
        fit_definition=DEFINITION,
        outside_classes=OUTSIDE.replace("`any`", "the class “any”"),
        inputs=account.inputs(report_data),
        priors=account.priors(report_data),
        assumptions=account.assumptions(report_data),
    )


def _number(value: float, error: float = 0.0) -> str:
    """With the digits of a paper's table, and a real minus sign."""
    return rounded_ln_b(value, error).replace("-", "−").replace("± ", "±\N{NO-BREAK SPACE}")


def _ln_b(result: BayesFactor) -> str:
    return _number(result.ln_b, result.ln_b_error)


def _significance(result: BayesFactor) -> str:
    return "neither" if result.favoured == "neither" else f"{result.sigma:.1f}σ {result.favoured}"


def _fits_poorly(section: AnalysisData) -> bool:
    return section.fit is not None and all(each.is_poor for each in section.fit.values())


def _overview(report_data: ReportData) -> Rows:
    rows = [["Analysis", "Over the priors", "Fit of NO", "Fit of IO"]]
    for section in report_data.sections:
        ends = [_significance(pick(section.results, key=lambda each: each.ln_b)) for pick in (min, max)]
        fit = ["–", "–"]
        if section.fit is not None and section.can_disagree:
            fit = [_p_value(each.cells()["p"]) for each in section.fit.values()]
        rows.append([section.label, " to ".join(dict.fromkeys(ends)), *fit])
    return rows


def _p_value(cell: str) -> str:
    return (f"p = {cell}" if cell[0].isdigit() else f"p {cell}").replace(" ", "\N{NO-BREAK SPACE}")


def _prior_name(report_data: ReportData, result: BayesFactor) -> str:
    """The prior's label, with its name too if another prior has that label."""
    shared = any(each.prior_label == result.prior_label and each.param != result.param for each in report_data.results)
    return f"{result.prior_label} ({result.param})" if shared else result.prior_label


def _by_prior(report_data: ReportData, cell: Callable[[BayesFactor], str]) -> Rows:
    priors = list(dict.fromkeys(_prior_name(report_data, result) for result in report_data.results))
    rows = [["Analysis", *priors]]
    for section in report_data.sections:
        cells = {_prior_name(report_data, result): cell(result) for result in section.results}
        rows.append([section.label, *(cells.get(prior, "–") for prior in priors)])
    return rows


def _factor_rows(report_data: ReportData, section: AnalysisData) -> Rows:
    rows = [["Prior", "ln B", "B", "p(NO)", "Two-sided"]]
    for result in section.results:
        cells = rounded_scale(result, result.ln_b_error)
        p_no = cells["p-no"].replace(" - ", " − ")
        name = _prior_name(report_data, result)
        rows.append([name, _ln_b(result), cells["bayes-factor"], p_no, _significance(result)])
    return rows


def _part_label(section: AnalysisData, part: Part) -> str:
    return next((term.label for term in section.analysis.likelihood.terms if term.name == part.name), "") or part.label


def _part_rows(report_data: ReportData, section: AnalysisData) -> Rows:
    """A row for each part, and a column for each prior."""
    rows = [["Part", *(_prior_name(report_data, result) for result, _ in section.parts)]]
    for alike in zip(*(parts for _, parts in section.parts), strict=True):
        rows.append([_part_label(section, alike[0]), *(_number(part.ln_b, part.ln_b_error) for part in alike)])
    totals = [_number(sum(part.ln_b for part in parts), result.input_error) for result, parts in section.parts]
    return [*rows, ["Total", *totals]]


def _order_notes(section: AnalysisData) -> list[str]:
    spans = [part.ln_b_range[1] - part.ln_b_range[0] for _, parts in section.parts for part in parts]
    if max(spans) <= _ORDER_MATTERS:
        return []
    return [f"In another order of the data sets a part changes by up to {max(spans):.2f}. The total does not."]


def _class_rows(section: AnalysisData) -> Rows:
    rows = [["Class and end", "ln B", "Two-sided", "Attained by"]]
    for each in section.classes.classes if section.classes else ():
        for end, bound in (("least", each.low), ("greatest", each.high)):
            ln_b = _number(bound.ln_b, bound.ln_b_error) if abs(bound.ln_b) < float("inf") else bound.cells()["ln_b"]
            rows.append([f"{each.name}, {end}", ln_b, bound.significance, str(bound.prior)])
    return rows


def _fit_rows(section: AnalysisData) -> Rows:
    rows = [["Ordering", "p", "Tension, one-sided", "Δχ²", "Best Σ [eV]"]]
    for name, each in (section.fit or {}).items():
        rows.append([name, *each.cells().values(), f"{each.best.total:.4f}"])
    return rows


def _mass_rows(section: AnalysisData) -> Rows:
    rows = [["In meV", "Median", "Central 68%", "95% below"]]
    if section.masses is not None:
        summaries = {which: section.masses.summary(which) for which in section.masses.records}
        for name, symbol in QUANTITIES.items():
            for which, summary in summaries.items():
                found = summary[name]
                span = " to ".join(map(_mev, found["interval_68"], found["interval_68_error"]))
                median, limit = (_mev(found[key], found[f"{key}_error"]) for key in ("median", "upper_95"))
                rows.append([f"{symbol}, {which}", median, span, limit])
    return rows


def _mev(mass: float, error: float) -> str:
    """From eV, with no digit that the error does not support."""
    if mass >= 1:
        return f"{1e3 * float(f'{mass:.3g}'):.0f}"
    return f"{1e3 * mass:.2g}" if mass < 1e-3 else fixed(1e3 * mass, 1e3 * error, most=1 if mass < 0.1 else 0)


def _notes(section: AnalysisData) -> list[str]:
    """Each remark once, with the priors that it concerns unless that is all of them."""
    priors: dict[str, list[str]] = {}
    for result in section.results:
        for note in dict.fromkeys(result.notes):
            priors.setdefault(note, []).append(result.prior_label)
    notes = [
        note if len(names) == len(section.results) else f"Under {', '.join(names)}: {note}"
        for note, names in priors.items()
    ]
    further = [
        f"Classes of priors: {note}"
        for note in (section.classes.notes if section.classes else ())
        if note not in priors
    ]
    return [*notes, *further, *limit_notes(section.fit or {})]
