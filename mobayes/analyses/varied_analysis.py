"""One analysis as a function of the scanned settings: its likelihood and priors at each point."""

import math
from collections.abc import Sequence
from dataclasses import replace

from mobayes.analyses.axes import Axis, FieldAxis, PriorAxis, YearAxis, with_edges
from mobayes.analyses.future import Future
from mobayes.core.errors import InputError, within
from mobayes.likelihoods.double_beta.term import DoubleBeta
from mobayes.likelihoods.term import Likelihood, Term
from mobayes.priors import Prior
from mobayes.results.forecast import YEARS, Truth
from mobayes.study.analysis import Analysis
from mobayes.study.sources import Source
from mobayes.study.sources.spectra import FutureSpectra

Point = tuple[float, ...]  # a value for each axis

_JUST_STARTED = 1e-3  # of its `years`, before which a measurement adds nothing


class VariedAnalysis:
    """Each distinct term is loaded once, so that the likelihoods of many points share it."""

    def __init__(
        self, analysis: Analysis, priors: Sequence[Prior], axes: Sequence[Axis], future: Future | None, tolerance: float
    ) -> None:
        self.analysis, self.priors, self.axes = analysis, list(priors), list(axes)
        self.future, self._tolerance = future, tolerance
        self.truth: Truth | None = None if future is None else future.truth
        self._base = {term.name: term for term in analysis.likelihood.terms}
        self._edges = [(index, axis) for index, axis in enumerate(axes) if isinstance(axis, PriorAxis)]
        self._year = next((index for index, axis in enumerate(axes) if isinstance(axis, YearAxis)), None)
        self._sources: dict[str, Source] = {}  # those that vary
        self._fields: dict[str, list[tuple[int, str]]] = {}  # for each of them: the axes' indices, and their paths
        for index, axis in enumerate(axes):
            if isinstance(axis, FieldAxis) and (source := axis.added or analysis.sources.get(axis.name)) is not None:
                self._sources[axis.name] = source
                self._fields.setdefault(axis.name, []).append((index, axis.path))
        for name, source in ({} if future is None else future.sources).items():
            self._sources[name] = source
            self._fields.setdefault(name, [])
        self._sources_by_point: dict[Point, dict[str, Source]] = {}  # of the last point, which has many outcomes
        self._terms: dict[tuple[str, Point, str], Term] = {}

    @property
    def prior_names(self) -> list[str]:
        """Each prior's name, with its changed ranges if another has the same name."""
        names = [prior.name for prior in self.priors]
        return [prior.label if names.count(prior.name) > 1 else prior.name for prior in self.priors]

    def changes(self, prior: Prior) -> bool:
        """Whether any axis changes that prior."""
        return any(axis.changes(prior) for _, axis in self._edges)

    def check_ends(self, first: Point, last: Point) -> None:
        """Refuse a range that reaches values which mean nothing, or axes that overwrite each other."""
        for point in (first, last):
            self._check_not_fixed(point)
            self.likelihood_at(point)
            for prior in self.priors_at(point):
                if isinstance(prior, InputError):
                    raise prior
        for name, fields in self._fields.items():
            if len(fields) == 2:
                (i, one), (j, other) = fields
                source = self._sources[name]
                if source.with_field(one, first[i]).with_field(other, last[j]) != (
                    source.with_field(other, last[j]).with_field(one, first[i])
                ):
                    raise InputError(f"{name}.{one} and {name}.{other} set the same number. Choose another setting.")

    def _check_not_fixed(self, point: Point) -> None:
        """Refuse an axis whose value the truth of a forecast would overwrite."""
        if self.future is None:
            return
        for name, source in self.future.sources.items():
            for index, path in self._fields[name]:
                if isinstance(source, FutureSpectra):  # whose one number is its exposure
                    continue
                centred = source.with_field(path, point[index]).centred_on(self.future.values, None)
                kept = centred.numeric_fields().get(path)
                if kept is None or not math.isclose(kept, point[index]):
                    raise InputError(f"The truth of a forecast fixes {name}.{path}. Scan the measurement's error.")

    def priors_at(self, point: Point) -> list[Prior | InputError]:
        found: list[Prior | InputError] = []
        for prior in self.priors:
            try:
                found.append(with_edges(prior, [(axis, point[index]) for index, axis in self._edges]))
            except InputError as error:
                found.append(error)
        return found

    def edges_at(self, point: Point) -> Point:
        """The values that fix the priors."""
        return tuple([point[index] for index, _ in self._edges])

    def likelihood_at(self, point: Point, pulls: Sequence[float] | None = None) -> Likelihood:
        """``pulls`` says by how many standard deviations each future number misses the truth. ``None`` is no noise."""
        if not self._fields:
            return self.analysis.likelihood
        terms = dict(self._base)
        own_pulls = {} if self.future is None or pulls is None else self.future.split(pulls)
        for name, source in self.sources_at(point).items():
            values, outcome = tuple([point[index] for index, _ in self._fields[name]]), ""
            if self.future is not None and name in self.future.sources:
                source = source.centred_on(self.future.values, own_pulls.get(name))
                outcome = repr(source)  # many pulls give the same count, and so share a term
            key = name, values, outcome
            if key not in self._terms:
                term = self.analysis.as_assumed(self._load(name, values, source))
                self._terms[key] = term.to_tolerance(self._tolerance) if isinstance(term, DoubleBeta) else term
            terms[name] = self._terms[key]
        replaced = {each for name in terms if name in self._sources for each in self._sources[name].replaces}
        return Likelihood(tuple([term for name, term in terms.items() if name not in replaced]))

    def counts_at(self, point: Point, pulls: Sequence[float]) -> tuple[str, ...]:
        """What tells apart the outcomes of the future counting searches."""
        if self.future is None:
            return ()
        sources, own_pulls = self.sources_at(point), self.future.split(pulls)
        searches = [name for name in own_pulls if name in sources and sources[name].counts_decays]
        return tuple(repr(sources[name].centred_on(self.future.values, own_pulls[name])) for name in searches)

    def sources_at(self, point: Point) -> dict[str, Source]:
        """Those that vary, with their scanned fields and their running times. Any that has not started is left out."""
        if point not in self._sources_by_point:
            found = {}
            for name, source in self._sources.items():
                for index, path in self._fields[name]:
                    source = source.with_field(path, point[index])
                grown = source if self._year is None else _in_year(source, point[self._year])
                if grown is not None:
                    found[name] = grown
            self._sources_by_point = {point: found}
        return self._sources_by_point[point]

    def _load(self, name: str, values: Point, source: Source) -> Term:
        if name in self.analysis.upcoming:  # its events are new, and so shared with no other term
            own = self.analysis.upcoming[name]
            credit = {field: getattr(own, field) for field in ("label", "tex", "source")}
            return replace(
                source.load(f"{name}(forecast)"), kind="", contains=(), ln_b_error=source.ln_b_error, **credit
            )
        if name not in self._base:
            return source.load(source.default_name())
        # A preset's numbers never change under its name, so the name says what was changed.
        changes = [f"{path}={value:.12g}" for (_, path), value in zip(self._fields[name], values, strict=True)]
        if self.future is not None and name in self.future.sources:
            changes.append("forecast")
        term, original = source.load(f"{name}({', '.join(changes)})"), self._base[name]
        return replace(term, source=original.source, contains=original.contains, files=original.files | term.files)


def _in_year(source: Source, year: float) -> Source | None:
    """A measurement with the running time that it has by then."""
    within(year, "The year", *YEARS)
    if source.start is None:
        return source
    if source.years is None:
        return source if year >= source.start else None
    factor = (min(year, source.end or math.inf) - source.start) / source.years
    return source.with_running_time(factor) if factor > _JUST_STARTED else None
