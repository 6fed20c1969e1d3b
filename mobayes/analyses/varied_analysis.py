"""One analysis as a function of the scanned settings: its likelihood and priors at each point."""

import math
from collections.abc import Sequence
from dataclasses import replace

from mobayes.analyses.axes import Axis, FieldAxis, PriorAxis, with_edges
from mobayes.analyses.future import Future
from mobayes.core.errors import InputError
from mobayes.likelihoods.term import Likelihood, Term
from mobayes.priors import Prior
from mobayes.results.forecast import Truth
from mobayes.study.analysis import Analysis
from mobayes.study.sources import Source

Point = tuple[float, ...]  # a value for each axis


class VariedAnalysis:
    """Each distinct term is loaded once, so that the likelihoods of many points share it."""

    def __init__(
        self, analysis: Analysis, priors: Sequence[Prior], axes: Sequence[Axis], future: Future | None
    ) -> None:
        self.analysis, self.priors, self.axes = analysis, list(priors), list(axes)
        self.future = future
        self.truth: Truth | None = None if future is None else future.truth
        self._base = {term.name: term for term in analysis.likelihood.terms}
        self._edges = [(index, axis) for index, axis in enumerate(axes) if isinstance(axis, PriorAxis)]
        self._sources: dict[str, Source] = {}  # those that vary
        self._fields: dict[str, list[tuple[int, str]]] = {}  # for each of them: the axes' indices, and their paths
        for index, axis in enumerate(axes):
            if isinstance(axis, FieldAxis) and (source := axis.added or analysis.sources.get(axis.name)) is not None:
                self._sources[axis.name] = source
                self._fields.setdefault(axis.name, []).append((index, axis.path))
        for name, source in ({} if future is None else future.sources).items():
            self._sources[name] = source
            self._fields.setdefault(name, [])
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
        for name, fields in self._fields.items():
            values, source, outcome = tuple([point[index] for index, _ in fields]), None, ""
            if self.future is not None and name in self.future.sources:
                source = self._source_at(name, values).centred_on(self.future.values, own_pulls.get(name))
                outcome = repr(source)  # many pulls give the same count, and so share a term
            key = name, values, outcome
            if key not in self._terms:
                term = self._load(name, values, source or self._source_at(name, values))
                self._terms[key] = self.analysis.as_assumed(term)
            terms[name] = self._terms[key]
        return Likelihood(tuple(terms.values()))

    def counts_at(self, point: Point, pulls: Sequence[float]) -> tuple[str, ...]:
        """What tells apart the outcomes of the future counting searches."""
        if self.future is None:
            return ()
        outcomes = []
        for name, own in self.future.split(pulls).items():
            if self._sources[name].counts_decays:
                source = self._source_at(name, tuple([point[index] for index, _ in self._fields[name]]))
                outcomes.append(repr(source.centred_on(self.future.values, own)))
        return tuple(outcomes)

    def _source_at(self, name: str, values: Point) -> Source:
        source = self._sources[name]
        for (_, path), value in zip(self._fields[name], values, strict=True):
            source = source.with_field(path, value)
        return source

    def _load(self, name: str, values: Point, source: Source) -> Term:
        if name not in self._base:
            return source.load(source.default_name())
        # A preset's numbers never change under its name, so the name says what was changed.
        changes = [f"{path}={value:.12g}" for (_, path), value in zip(self._fields[name], values, strict=True)]
        if self.future is not None and name in self.future.sources:
            changes.append("forecast")
        term, original = source.load(f"{name}({', '.join(changes)})"), self._base[name]
        return replace(term, source=original.source, contains=original.contains, files=original.files | term.files)
