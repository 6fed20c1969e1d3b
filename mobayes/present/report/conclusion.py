"""The two sentences with which a report opens: what is favoured, and how far to trust that."""

from mobayes.analyses.report_data import AnalysisData, ReportData
from mobayes.results.bayes_factor import BayesFactor
from mobayes.results.tension import POOR


def conclusion(report_data: ReportData) -> str:
    sections = report_data.sections
    return f"{_of_one(sections[0]) if len(sections) == 1 else _of_several(report_data)} {_caution(sections)}"


def sigma_span(results: list[BayesFactor]) -> str:
    """The range of the two-sided sigmas, as in "2.9σ to 3.8σ for NO"."""
    low, high = (pick(results, key=lambda each: each.ln_b) for pick in (min, max))
    if low.favoured != high.favoured:
        return f"{_verdict(low)} to {_verdict(high)}"
    if low.favoured == "neither":
        return _verdict(low)
    sigmas = dict.fromkeys(f"{sigma:.1f}σ" for sigma in sorted((low.sigma, high.sigma)))
    return f"{' to '.join(sigmas)} for {low.favoured}"


def _verdict(result: BayesFactor) -> str:
    return "no preference" if result.favoured == "neither" else f"{result.sigma:.1f}σ for {result.favoured}"


def _favoured(section: AnalysisData) -> str:
    """The ordering that every prior favours, or else nothing."""
    first, *others = {result.favoured for result in section.results}
    return "" if others or first == "neither" else first


def _of_one(section: AnalysisData) -> str:
    results = section.results
    priors = (
        f"under prior {results[0].prior_label}" if len(results) == 1 else f"over {len(results)} priors on the masses"
    )
    if not _favoured(section):
        return f"With {section.label}, neither ordering is favoured throughout: {sigma_span(results)} {priors}."
    name = "normal" if _favoured(section) == "NO" else "inverted"
    return f"With {section.label}, the {name} ordering is favoured: {sigma_span(results)} {priors}."


def _of_several(report_data: ReportData) -> str:
    verdicts = [_favoured(section) for section in report_data.sections]
    normal, inverted, total = verdicts.count("NO"), verdicts.count("IO"), len(verdicts)
    if total in (normal, inverted):
        every = "Both" if total == 2 else f"All {total}"
        found = f"{every} analyses favour the {'normal' if normal else 'inverted'} ordering under every prior"
    else:
        found = f"Of {total} analyses, every prior favours NO in {normal} and IO in {inverted}"
    return f"{found}: {sigma_span(report_data.results)}."


def _caution(sections: list[AnalysisData]) -> str:
    bad = [each for each in sections if any(result.fits_badly for result in each.results)]
    if bad:
        even = "Even" if len(bad) == len(sections) else f"In {len(bad)} of them even"
        return f"{even} the favoured ordering fits the data badly (p < {POOR}), so the odds do not show it to be right."
    if all(each.fit is not None for each in sections) and any(each.can_disagree for each in sections):
        return "The check of fit finds no conflict among the data under the favoured ordering."
    return "These odds compare the two orderings, and do not test whether either describes the data."
