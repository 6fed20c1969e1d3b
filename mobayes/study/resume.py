"""Fitting a job to what its directory already holds: which runs it can keep, and what must not have changed."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any, NoReturn

from mobayes.core.errors import InputError
from mobayes.inference.engines.quadrature import Quadrature
from mobayes.priors.base import RANGES
from mobayes.results.bayes_factor import prior_label
from mobayes.study.case import Case
from mobayes.study.content import Content, Settings, as_stored, without
from mobayes.study.option_sources import OF_SUM, QUALIFIERS
from mobayes.study.records import JobRow, case_name
from mobayes.study.study import TABULATED_TOLERANCE, Study

_SHARED = (*RANGES, "delta_chi2")  # options that every run of a directory has alike
_DATA_OPTIONS = (*OF_SUM, "osc_table", "spectra")  # each may be added to, but not changed
_FROM_OSCILLATION = ("mixing",)  # settings that a term takes from the oscillation term beside it
_TERM, _PRIOR, _LABEL = range(3)  # what a name can be of


def content_of(case: Case) -> Content:
    return Content.of(case.settings(), case.inspection.fingerprints)


def named_options(study: Study, case: Case) -> Settings:
    """The options that change a case's result, under the names that users give them."""
    options = {"engine": case.engine.name, **asdict(case.engine), "seed": case.seed}
    options |= {name: study.options[name] for name in _SHARED if name in study.options}
    terms = {term["name"]: term for term in case.inspection.terms}
    for added in case.analysis.added:
        if added.source.path_fields:  # a file counts by what it holds, wherever it lies
            options[added.option] = terms[added.name]["sha256"]
            for option, field in QUALIFIERS.get(added.option, {}).items():
                if field not in added.source.path_fields and getattr(added.source, field) is not None:
                    options[option] = getattr(added.source, field)
        else:
            numbers = list(added.source.numeric_fields().values())
            options[added.option] = numbers[0] if len(numbers) == 1 else numbers
    spectra = [terms[added.name]["sha256"] for added in case.analysis.added if added.option == "spectra"]
    if len(spectra) > 1:
        options["spectra"] = sorted(spectra)
    return dict(as_stored(options))


class Resumption:
    """Compares the cases of a job with the stored rows. It writes nothing.

    A name stands for one content throughout a directory. Names may be added, and content may get a new name.
    """

    def __init__(self, study: Study, cases: Sequence[Case], rows: Sequence[JobRow], out: object) -> None:
        self._study, self._out = study, out
        self._rows = [row for row in rows if row.runs]
        self._contents = {case: content_of(case) for case in cases}
        self._options = {case: named_options(study, case) for case in cases}

    def case_names(self) -> dict[Case, str]:
        """What the files of each case's runs are called, or a refusal if a setting has changed."""
        if self._contents:
            self._check_functions_are_known()
            self._check_options()
            self._check_names()
        names = {row.content.key(): row.case for row in self._rows}
        taken = {row.case.casefold() for row in self._rows}
        for case, content in self._contents.items():
            key = content.key()
            if key not in names:
                name = case_name(case.prior.name, case.analysis.data)
                names[key] = f"{name}-{key[:12]}" if name.casefold() in taken else name
                taken.add(names[key].casefold())
        return {case: names[content.key()] for case, content in self._contents.items()}

    def _check_functions_are_known(self) -> None:
        if any(row.content.lacks_fingerprints for row in self._rows):
            raise InputError(
                f"The runs in {self._out} are of version 0.1, which did not record enough of your function to tell "
                "whether it has changed. Nothing was changed, and `summary` still reads them. Use another directory."
            )

    def _check_options(self) -> None:
        wanted = next(iter(self._options.values()))
        shared = ["engine", *asdict(self._study.engine), "seed", *_SHARED]
        stored = [row.runs[0].options for row in self._rows]
        for options in stored:
            for name in shared:
                if options.get(name) != wanted.get(name) and not self._is_default_tolerance(name, options):
                    self._refuse(name, options.get(name), wanted.get(name))
        for name in _DATA_OPTIONS:
            before = [each for each in stored if name in each]
            after = [each for each in self._options.values() if name in each]
            lost = [old for old in before if all(old[name] != new[name] for new in after)]
            gained = [new for new in after if all(old[name] != new[name] for old in before)]
            if lost and gained:
                if name == "spectra":
                    self._check_same_experiment()
                old, new = lost[0], gained[0]
                field = next(each for each in [*QUALIFIERS.get(name, ()), name] if old.get(each) != new.get(each))
                self._refuse(field, old.get(field), new.get(field))

    def _is_default_tolerance(self, name: str, stored: Settings) -> bool:
        if name != "tolerance" or name in self._study.options:
            return False
        return stored.get(name) in (Quadrature().tolerance, TABULATED_TOLERANCE)

    def _check_same_experiment(self) -> None:
        """Name a change of experiment, which would otherwise show only as another hash of the spectra."""
        before, after = (
            [
                each["experiment"]["name"]
                for input_check in input_checks
                for each in input_check.inputs
                if "experiment" in each
            ]
            for input_checks in (
                [row.account.input_check for row in self._rows],
                [case.input_check for case in self._contents],
            )
        )
        if before and after and before[-1] != after[-1]:
            raise InputError(
                f"The runs in {self._out} read their spectra with the experiment {before[-1]}, but this job has "
                f"{after[-1]}. Nothing was changed. Use another directory for {after[-1]}. Only if the assumptions of "
                f"{before[-1]} hold for these counts, name it as the job's `experiment` to resume."
            )

    def _check_names(self) -> None:
        before = _meanings([(row.prior_label, row.label, row.content) for row in self._rows])
        labels = {case: prior_label(case.prior.name, case.prior.changed_ranges()) for case in self._contents}
        after = _meanings([(labels[case], case.analysis.label, each) for case, each in self._contents.items()])
        for kind, name in sorted(before.keys() & after.keys()):  # terms first: their messages say the most
            stored, wanted = before[kind, name], after[kind, name]
            # One name can stand for several contents in one job, such as samples of Σ under several labels.
            lost = [old for old in stored if old not in wanted]
            gained = [new for new in wanted if new not in stored]
            if lost and gained and kind == _LABEL:
                raise InputError(
                    f"In {self._out} the label '{name}' stands for other data than in this job. Nothing was changed. "
                    "Choose another label, or use another directory."
                )
            if lost and gained:
                self._refuse(*next(_differences(lost[0], gained[0], name)))

    def _refuse(self, field: str, before: Any, after: Any) -> NoReturn:
        before, after = ("no value" if value is None else value for value in (before, after))
        raise InputError(
            f"The runs in {self._out} were made with {field} = {before}, but this job has {after}. "
            "Nothing was changed. Restore the setting, or use another directory."
        )


def _meanings(rows: list[tuple[str, str, Content]]) -> dict[tuple[int, str], list[Settings]]:
    """What each name of a term, label of a prior and label of data stands for among these rows."""
    found = defaultdict[tuple[int, str], list[Settings]](list)
    for prior, label, content in rows:
        meanings = {(_TERM, name): without(term, *_FROM_OSCILLATION) for name, term in content.terms.items()}
        meanings[_PRIOR, f"prior {prior}"] = content.prior
        meanings[_LABEL, label] = {"terms": content.data_key()}
        for name, meaning in meanings.items():
            if meaning not in found[name]:
                found[name].append(meaning)
    return found


def _differences(old: Any, new: Any, field: str) -> Iterator[tuple[str, Any, Any]]:
    if isinstance(old, dict) and isinstance(new, dict):
        for key in dict.fromkeys([*old, *new]):
            yield from _differences(old.get(key), new.get(key), f"{field}.{key}")
    elif old != new:
        yield field, old, new
