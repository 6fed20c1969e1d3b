"""Named sources: the built-in ones of ``presets.toml``, with any of the user's."""

import tomllib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

import msgspec

from mobayes.core.errors import InputError, match_name, pair, within
from mobayes.likelihoods.term import Likelihood, Term
from mobayes.priors import PRIORS, Prior
from mobayes.study.sources import KINDS, Source
from mobayes.study.sources.prior import PriorSource, not_data

PresetFiles = dict[str, dict[str, str]]  # for each preset, the name and SHA-256 of the files that define it


class Presets(Mapping[str, Term]):
    """Likelihood terms by name. Each is loaded from its source when it is first asked for, and only then."""

    def __init__(self, sources: Mapping[str, Source], files: PresetFiles | None = None) -> None:
        self.sources = {name: each for name, each in sources.items() if not isinstance(each, PriorSource)}
        self.priors = {name: each for name, each in sources.items() if isinstance(each, PriorSource)}
        for name in self.priors:
            if name.casefold() in map(str.casefold, PRIORS):
                raise InputError(f"The name of the prior '{name}' is taken by a built-in one. Choose another.")
        self.files = files or {}
        self._terms: dict[str, Term] = {}
        self._read: dict[str, Term | InputError] = {}

    def __getitem__(self, name: str) -> Term:
        if self.sources[name].is_upcoming:
            raise InputError(f"'{name}' is a future measurement, which has no likelihood yet. Use it in a forecast.")
        if name not in self._terms:
            try:
                term = self.load(self.sources[name], name)
            except InputError as error:
                raise InputError(
                    f"In the preset '{name}': {error}{_fields_for_flags(self.sources[name], error)}"
                ) from None
            self._terms[name] = replace(term, files=term.files | self.files[name]) if name in self.files else term
        return self._terms[name]

    def __contains__(self, name: object) -> bool:
        return name in self.sources

    def __iter__(self) -> Iterator[str]:
        return iter(self.sources)

    def __len__(self) -> int:
        return len(self.sources)

    def __repr__(self) -> str:
        return f"Presets({', '.join(self.sources)})"

    def prior(self, name: str) -> Prior:
        """The built-in prior or the user's of that name."""
        names = [*PRIORS, *self.priors]
        if isinstance(name, str) and not _is_among(name, names) and _is_among(name.split("+")[0], self.sources):
            raise InputError(f"'{name}' is data, not a prior. Name it in --data.")
        name = match_name(name, names, "prior")
        return self.priors[name].prior(name, self.files.get(name, {})) if name in self.priors else PRIORS[name]

    def load(self, source: Source, name: str) -> Term:
        """The term of any source, with its label. Sources that differ only in their labels read their files once."""
        term = self._read_once(source, name) if source.path_fields else source.load(name)
        if not isinstance(term, Term):
            term = _term_of_dataset(term, source, name)
        return replace(
            term,
            name=name or term.name,
            label=source.label or term.label,
            tex=source.tex or term.tex,
            description=term.description or source.description,  # a reader's says what it found in the file
            source=source.source or term.source,
            contains=_experiments(source) or term.contains,
            ln_b_error=_stated_error(source, term),
            expected_delta_chi2=_expected_delta_chi2(source, term),
        )

    def remember(self, source: Source, term: Term) -> None:
        """Take note of the term of files that have been read elsewhere."""
        self._read[_content(source)] = term

    def _read_once(self, source: Source, name: str) -> Term:
        key = _content(source)
        if key not in self._read:
            try:
                self._read[key] = source.load(name if source.default_name() else "")  # the files may name it
            except InputError as error:
                self._read[key] = error
        found = self._read[key]
        if isinstance(found, InputError):
            raise found
        return found


def _content(source: Source) -> str:
    fields = [each for each in source.__struct_fields__ if each not in Source.__struct_fields__]
    return repr([source.type, *(getattr(source, each) for each in fields)])


def _term_of_dataset(dataset: object, source: Source, name: str) -> Term:
    from mobayes.experiments.dataset import Dataset
    from mobayes.globalfit.fit import GlobalFit

    if not isinstance(dataset, Dataset):
        raise InputError(f"{type(source).__name__}.load must return one likelihood term or data set, not {dataset!r}.")
    return GlobalFit([dataset.renamed(name, _experiments(source))]).term()


def _is_among(name: str, names: Iterable[str]) -> bool:
    return name.strip().casefold() in map(str.casefold, names)


def _experiments(source: Source) -> tuple[str, ...]:
    """The checked ``contains``. Several names in one entry would hide an overlap."""
    names = source.contains
    if isinstance(names, str) or not all(isinstance(name, str) and name.strip() and "," not in name for name in names):
        raise InputError(
            f'`contains` must be a list with one name in each entry, as in ["T2K", "NOvA"], not {names!r}.'
        )
    return tuple(name.strip() for name in names)


def _stated_error(source: Source, term: Term) -> float | None:
    return term.ln_b_error if source.ln_b_error is None else within(source.ln_b_error, "`ln_b_error`", 0, 100)


def _expected_delta_chi2(source: Source, term: Term) -> tuple[float, float] | None:
    if source.expected_delta_chi2 is None:
        return term.expected_delta_chi2
    if not term.splittings_only:
        raise InputError("`expected_delta_chi2` is for oscillation data. Toys show what other data expect.")
    what = "Each `expected_delta_chi2`, which is against the wrong ordering and so has no sign,"
    normal, inverted = (within(each, what, 0, 1e5) for each in pair(source.expected_delta_chi2, "expected_delta_chi2"))
    return normal, inverted


def _fields_for_flags(source: Source, error: InputError) -> str:
    """A reader's message names options, which do not reach a preset."""
    flags = {"--" + option.replace("_", "-"): field for option, field in source.options.items()}
    return "".join(f" In a preset, {flag} is the field `{flags[flag]}`." for flag in flags if flag in str(error))


@cache
def built_in() -> Presets:
    """Every built-in data set."""
    sources = {}
    for name, entry in tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8")).items():
        kind = KINDS[entry.pop("type")]
        sources[name] = msgspec.convert(entry, kind)
    return Presets(sources)


def preset_names(data: str, known: Mapping[str, object]) -> list[str]:
    """The presets that ``data`` joins by ``+``, as they are spelt in ``known``."""
    priors = [*PRIORS, *(known.priors if isinstance(known, Presets) else ())]
    for name in data.split("+"):
        if _is_among(name, priors) and not _is_among(name, known):
            raise not_data(name.strip())
    return [match_name(name, known, "data set") for name in data.split("+")]


def likelihood(
    data: str | Term | Likelihood | Sequence[str | Term | Likelihood], own: Mapping[str, Term] | None = None
) -> Likelihood:
    """The likelihood that presets joined by ``+`` name. ``own`` holds the user's presets.

    >>> likelihood("OSC + cosmo09").name
    'osc+cosmo09'
    """
    if isinstance(data, list | tuple):
        return Likelihood(tuple(term for each in data for term in likelihood(each, own).terms))
    if isinstance(data, Term | Likelihood):
        return Likelihood(()) + data
    if not isinstance(data, str):
        raise InputError(f"The data must be preset names joined by '+' or a likelihood, not {data!r}.")
    own = own or {}
    names = preset_names(data, dict.fromkeys([*built_in(), *own]))
    return Likelihood(tuple(own[name] if name in own else built_in()[name] for name in names))
