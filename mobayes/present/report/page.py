"""The page of a report: the cells of its tables, and the template that they fill."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from mobayes.analyses.parts import Part
from mobayes.analyses.posteriors import QUANTITIES
from mobayes.analyses.report_data import AnalysisData, ReportData
from mobayes.core.formatting import Rows, fixed
from mobayes.core.version import __version__
from mobayes.present.figures.style import CLASS_NAMES
from mobayes.present.report import account
from mobayes.present.report.conclusion import conclusion, sigma_span
from mobayes.present.report.pictures import Picture
from mobayes.results.bayes_factor import BayesFactor
from mobayes.results.classes import OUTSIDE
from mobayes.results.paper import BAD_FIT, POOR_FIT, VISIBLE_ERROR, rounded_ln_b, rounded_scale
from mobayes.results.significance import short_p
from mobayes.results.tension import limit_notes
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
        conclusion=conclusion(report_data),
        ln_b=_by_prior(report_data),
        measures=_measures(report_data),
        fits=_fits(report_data),
        marks_bad_fits=any(result.fits_badly for result in report_data.results),
        shows_errors=any(result.ln_b_error >= VISIBLE_ERROR for result in report_data.results),
        part_rows=partial(_part_rows, report_data),
        order_notes=_order_notes,
        class_rows=_class_rows,
        mass_rows=_mass_rows,
        notes=_notes,
        shared_notes=_shared_notes(report_data),
        outside_classes=OUTSIDE.replace("`any`", "the first class"),
        inputs=account.inputs(report_data),
        priors=account.priors(report_data),
        assumptions=account.assumptions(report_data),
    )


def _number(value: float, error: float = 0.0) -> str:
    """With the digits of a paper's table, and a real minus sign."""
    return rounded_ln_b(value, error).replace("-", "−").replace("± ", "±\N{NO-BREAK SPACE}")


def _measures(report_data: ReportData) -> Rows:
    """Each way to state the preference, under its own name."""
    rows = [
        ["Analysis", "Bayesian sigma, over the priors", "Δχ²", "√|Δχ²|", "p-value of NO", "p-value of IO", "CLs of IO"]
    ]
    for section in report_data.sections:
        found, cells = section.significance, ["–"] * 5
        if found is not None:
            cls = "–" if found.cls is None else _rounded_p(found.cls, found.cls_is_bound)
            p_values = [_rounded_p(each.p_value, each.is_bound) for each in (found.NO, found.IO)]
            cells = [_number(found.delta_chi2), f"{abs(found.delta_chi2) ** 0.5:.1f}", *p_values, cls]
        rows.append([section.label, sigma_span(section.results), *cells])
    return rows


def _rounded_p(value: float, is_bound: bool) -> str:
    return ("≤\N{NO-BREAK SPACE}" if is_bound else "") + short_p(value, is_bound)


def _fits(report_data: ReportData) -> Rows:
    """Of the analyses in which anything could disagree."""
    rows = [["Analysis", "Under NO", "Under IO"]]
    for section in report_data.sections:
        if section.fit is not None and section.can_disagree:
            rows.append([section.label, *(_p_value(each.cells()["p"]) for each in section.fit.values())])
    return rows


def _p_value(cell: str) -> str:
    return (f"p = {cell}" if cell[0].isdigit() else f"p {cell}").replace(" ", "\N{NO-BREAK SPACE}")


def _prior_name(report_data: ReportData, result: BayesFactor) -> str:
    """The prior's label, with its name too if another prior has that label."""
    shared = len(report_data.params_by_label[result.prior_label]) > 1
    return f"{result.prior_label} ({result.param})" if shared else result.prior_label


def _by_prior(report_data: ReportData) -> Rows:
    priors = list(dict.fromkeys(_prior_name(report_data, result) for result in report_data.results))
    rows = [["Analysis", *priors]]
    for section in report_data.sections:
        cells = {
            _prior_name(report_data, result): _number(result.ln_b, result.ln_b_error) + "*" * result.fits_badly
            for result in section.results
        }
        rows.append([section.label, *(cells.get(prior, "–") for prior in priors)])
    return rows


def _part_label(section: AnalysisData, part: Part) -> str:
    if part.name == "delta_chi2":
        return "The oscillation fit's own preference"
    return next((term.label for term in section.analysis.likelihood.terms if term.name == part.name), "") or part.label


def _part_rows(report_data: ReportData, section: AnalysisData) -> Rows:
    """A row for each part, and a column for each prior."""
    rows = [["Part", *(_prior_name(report_data, result) for result, _ in section.parts)]]
    for alike in zip(*(parts for _, parts in section.parts), strict=True):
        rows.append([_part_label(section, alike[0]), *(_number(part.ln_b, part.ln_b_error) for part in alike)])
    scales = [rounded_scale(result, result.ln_b_error) for result, _ in section.parts]
    rows.append(["Together, as B", *(each["bayes-factor"] for each in scales)])
    return [*rows, ["p(NO)", *(each["p-no"].replace(" - ", " − ") for each in scales)]]


def _order_notes(section: AnalysisData) -> list[str]:
    spans = [part.ln_b_range[1] - part.ln_b_range[0] for _, parts in section.parts for part in parts]
    if max(spans) <= _ORDER_MATTERS:
        return []
    return [f"In another order of the data sets a part changes by up to {max(spans):.2f}. The total does not."]


def _class_rows(section: AnalysisData) -> Rows:
    rows = [["Priors on the lightest mass", "ln B", "Two-sided", "Attained by"]]
    for each in section.classes.classes if section.classes else ():
        for end, bound in (("least", each.low), ("greatest", each.high)):
            ln_b = _number(bound.ln_b, bound.ln_b_error) if abs(bound.ln_b) < float("inf") else bound.cells()["ln_b"]
            rows.append([f"{CLASS_NAMES[each.name]}: {end}", ln_b, bound.significance, str(bound.prior)])
    return rows


def _mass_rows(section: AnalysisData) -> Rows:
    rows = [["In meV", "Median", "Central 68%", "95% below"]]
    if section.masses is not None:
        for name, symbol in QUANTITIES.items():
            for which, summary in section.masses.summaries.items():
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


def _shared_notes(report_data: ReportData) -> list[str]:
    """Those that hold for every analysis, and so are said once for all."""
    first, *others = map(_notes, report_data.sections)
    return [note for note in first if others and all(note in each for each in others)]


def _notes(section: AnalysisData) -> list[str]:
    """Each remark once, with the priors that it concerns unless that is all of them. The tables show a poor fit."""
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
    further += [note for note in (section.significance.notes if section.significance else ()) if note not in priors]
    return [
        note
        for note in (*notes, *further, *limit_notes(section.fit or {}))
        if POOR_FIT not in note and BAD_FIT not in note
    ]
