"""The inputs, priors and assumptions of a study, in plain words."""

from dataclasses import dataclass
from typing import Any

from mobayes.analyses.report_data import ReportData
from mobayes.core.formatting import flattened
from mobayes.likelihoods.double_beta.term import DoubleBeta
from mobayes.likelihoods.oscillation import GaussianOscillation
from mobayes.likelihoods.term import Term
from mobayes.physics.double_beta import MATRIX_ELEMENTS_IN_WORDS

_RANGES = {
    "bounds": "The box runs from {:g} to {:g}, in eV for a mass and eV² for a splitting.",
    "mu_range": "The scale μ runs from {:g} to {:g} eV.",
    "sigma_range": "The width σ runs from {:g} to {:g}.",
}
_ASSERTIONS = {
    "A": "One mechanism makes all three masses. This by itself prefers NO.",
    "B": "One mechanism makes all three masses, and heavy ones have more weight than under A.",
    "C": "One mechanism makes all three masses, within a box. This by itself prefers NO.",
    "D": "Every decade of the lightest mass is as likely as any other.",
    "D-linear": "Every meV of the lightest mass is as likely as any other.",
    "E": "Every meV of Σ is as likely as any other, as most cosmological chains assume.",
}
_LARGE_SPLITTINGS = {0: "|dm31|", 1: "|dm32|", 0.5: "|dm31 + dm32|/2"}


@dataclass(frozen=True)
class AccountEntry:
    """An input or a prior. ``settings`` are the values that the computation used, and ``files`` have their SHA-256."""

    title: str
    sentences: list[str]
    settings: dict[str, str]
    files: dict[str, str]


def inputs(report_data: ReportData) -> list[AccountEntry]:
    """Each data set of an analysis that has results, once."""
    entries: list[AccountEntry] = []
    for section in report_data.sections:
        sources = section.analysis.sources
        for term in section.analysis.likelihood.terms:
            entry = _input(term, sources[term.name].known_from if term.name in sources else "")
            if entry not in entries:
                entries.append(entry)
    return entries


def _input(term: Term, known_from: str) -> AccountEntry:
    settings = {key: value for key, value in term.settings().items() if key not in ("name", "kind")}
    sentences = [_sentence(term.description or _plain_description(term, settings))]
    if term.contains:
        sentences.append(f"It contains {', '.join(term.contains)}.")
    if term.source:
        sentences.append(_sentence(f"Source: {term.source}"))
    if known_from:
        sentences.append(_sentence(f"Known from {known_from}"))
    title = f"{term.label} ({term.name})" if term.label and term.label != term.name else term.name
    values = _splittings(term) if isinstance(term, GaussianOscillation) else _as_text(settings)
    return AccountEntry(title, sentences, values, term.files)


def _splittings(term: GaussianOscillation) -> dict[str, str]:
    """The large splitting is |dm31| + k dm21, which has a name for the usual k."""
    values = {} if term.delta_chi2 is None else {"χ²(IO) − χ²(NO)": f"{term.delta_chi2:.4g}"}
    for ordering, fit, sign in (("NO", term.NO, -1), ("IO", term.IO, 1)):
        large = _LARGE_SPLITTINGS.get(sign * fit.shift, f"|dm31| + {fit.shift:g} dm21")
        for name, measured in (("dm21", fit.dm21), (large, fit.large)):
            if measured is not None:
                values[f"{ordering}: {name}"] = "{:.4e} ± {:.2e} eV²".format(*measured)
        for name, angle, given in zip(("sin²θ12", "sin²θ13"), fit.mixing, fit.gives_angles, strict=True):
            values[f"{ordering}: {name}"] = f"{angle:g}" if given else f"{angle:g} by default, not from these data"
    return values


def _plain_description(term: Term, settings: dict[str, Any]) -> str:
    if term.kind == "cosmology" and set(settings) == {"mean", "sd"}:
        return f"A Gaussian likelihood, Σ = {settings['mean']:g} ± {settings['sd']:.3g} eV"
    return f"Your own {term.kind or 'likelihood'} input"


def priors(report_data: ReportData) -> list[AccountEntry]:
    entries = []
    for prior in report_data.study.priors:
        settings, record = prior.settings(), prior.record()
        sentences = [_ASSERTIONS[prior.name]] if prior.name in _ASSERTIONS else []
        if prior.description:
            sentences.append(_sentence(f"Definition: {prior.description}"))
        sentences += [words.format(*settings[name]) for name, words in _RANGES.items() if name in settings]
        if source := record.get("source") or prior.source:
            sentences.append(_sentence(f"Source: {source}"))
        title = f"{record['label']} ({prior.label})" if record.get("label") else prior.label
        others = {key: value for key, value in settings.items() if key != "name" and key not in _RANGES}
        entries.append(AccountEntry(title, sentences, _as_text(others), record.get("files", {})))
    return entries


def assumptions(report_data: ReportData) -> list[str]:
    study = report_data.study
    terms = [term for section in report_data.sections for term in section.analysis.likelihood.terms]
    lines = [
        "There are three neutrinos, and the data sets of an analysis are independent: their likelihoods multiply.",
    ]
    if any(term.kind == "cosmology" for term in terms):
        lines.append("A cosmological likelihood holds only within the model under which it was derived.")
    for assumed in dict.fromkeys(term.assumptions for term in terms if isinstance(term, DoubleBeta)):
        lines.append(
            "For double-beta decay, neutrinos are Majorana particles with probability "
            f"{assumed.majorana_probability:g} unless the prior settles it. The nuclear matrix elements are "
            f"{MATRIX_ELEMENTS_IN_WORDS[assumed.matrix_elements]}, and the Majorana phases are averaged over."
        )
    if study.engine.stochastic:
        nlive = report_data.results[0].settings["engine"]["nlive"]
        lines.append(
            f"The Bayes factors come from nested sampling with {study.engine.name}: {nlive} live points, seed "
            f"{study.seed}, and {study.repeats} {'run' if study.repeats == 1 else 'runs'} of each ordering. The parts, "
            "the bounds and the masses come from quadrature, so the parts add up to ln B only within its error."
        )
    else:
        lines.append("The evidences come from quadrature, and have no sampling noise.")
    lines.append(
        "A ± covers the integration, the noise of a chain or table and what lies beyond its ends, and "
        "the unknown shape behind a half-life limit. It is not the uncertainty of the data. The prior, the rounding of "
        "published numbers, and a Gaussian standing in for a real likelihood can each matter more."
    )
    return lines


def _sentence(text: str) -> str:
    return text if text.endswith(".") else text + "."


def _as_text(settings: dict[str, Any]) -> dict[str, str]:
    values = {key: value for key, value in flattened(settings).items() if value is not None}
    return {key: f"{value:.6g}" if isinstance(value, float) else str(value) for key, value in values.items()}
