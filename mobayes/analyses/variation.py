"""One analysis as a function of the scanned settings: its likelihood and priors at each point."""

from collections.abc import Sequence
from dataclasses import replace

from mobayes.analyses.axes import FUTURE_SUM, Axis, FieldAxis, PriorAxis, with_edges
from mobayes.core.errors import InputError, within
from mobayes.likelihoods.term import Likelihood, Term
from mobayes.physics.masses import Masses, match_ordering
from mobayes.priors import Prior
from mobayes.results.forecast import Truth
from mobayes.study.analysis import Analysis
from mobayes.study.sources import Source

Point = tuple[float, ...]  # a value for each axis


def future_axis(axes: Sequence[Axis], true_ordering: str | None, true_lightest: float | None) -> FieldAxis | None:
    """The axis of the measurement that a forecast centres on the truth: ``sum-error``, or else the first."""
    future = next((axis for axis in axes if axis.setting.name == FUTURE_SUM), axes[0])
    if true_ordering is None and true_lightest is None and future.setting.name != FUTURE_SUM:
        return None
    if isinstance(future, PriorAxis) or (future.added is not None and future.name != FUTURE_SUM):
        raise InputError(
            "A true ordering and lightest mass belong to a forecast: scan over sum-error, or over the error of a "
            "preset, such as katrin2025.sd."
        )
    if true_ordering is None:
        raise InputError("A forecast needs --true-ordering NO or IO, and takes --true-lightest (default 0).")
    return future


class Variation:
    """Each distinct term is loaded once, so that the likelihoods of many points share it."""

    def __init__(self, analysis: Analysis, priors: Sequence[Prior], axes: Sequence[Axis]) -> None:
        self.analysis, self.priors, self.axes = analysis, list(priors), list(axes)
        self.truth: Truth | None = None
        self._base = {term.name: term for term in analysis.likelihood.terms}
        self._edges = [(index, axis) for index, axis in enumerate(axes) if isinstance(axis, PriorAxis)]
        self._sources: dict[str, Source] = {}  # those that vary
        self._fields: dict[str, list[tuple[int, str]]] = {}  # for each of them: the axes' indices, and their paths
        for index, axis in enumerate(axes):
            if isinstance(axis, FieldAxis) and (source := axis.added or analysis.sources.get(axis.name)) is not None:
                self._sources[axis.name] = source
                self._fields.setdefault(axis.name, []).append((index, axis.path))
        self._terms: dict[tuple[str, Point, float], Term] = {}

    def centre(self, future: FieldAxis, true_ordering: str, true_lightest: float) -> None:
        """Make this a forecast, whose true splittings and angles are the best fit of the oscillation data."""
        if future.name not in self._sources:
            raise InputError(f"'{self.analysis.label}' lacks {future.name}, the measurement of this forecast. Add it.")
        ordering, oscillation = match_ordering(true_ordering), self.analysis.likelihood.oscillation
        lightest = within(true_lightest, "The true lightest mass", 0, 100)
        self._masses = Masses.from_lightest(ordering, lightest, *oscillation.best_fit(ordering))
        self._mixing = oscillation.mixing(ordering)
        self.truth = Truth(ordering, lightest, float(self._masses.total), future.name)
        source = self._sources[future.name]
        low, high = (source.centred_on(self._masses, self._mixing, pull).numeric_fields() for pull in (0, 1))
        for _, path in self._fields[future.name]:
            if low[path] != high[path]:
                raise InputError(f"The truth of a forecast fixes {future.name}.{path}. Scan the measurement's error.")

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

    def likelihood_at(self, point: Point, pull: float = 0.0) -> Likelihood:
        """``pull`` is the number of standard deviations by which a future measurement misses the truth."""
        if not self._fields:
            return self.analysis.likelihood
        terms = dict(self._base)
        for name, fields in self._fields.items():
            is_future = self.truth is not None and name == self.truth.measurement
            key = name, tuple([point[index] for index, _ in fields]), pull if is_future else 0.0
            if key not in self._terms:
                self._terms[key] = self._load(name, key[1], pull if is_future else None)
            terms[name] = self._terms[key]
        return Likelihood(tuple(terms.values()))

    def _load(self, name: str, values: Point, pull: float | None) -> Term:
        source, changes = self._sources[name], []
        for (_, path), value in zip(self._fields[name], values, strict=True):
            source = source.with_field(path, value)
            changes.append(f"{path}={value:.12g}")
        if pull is not None:
            source = source.centred_on(self._masses, self._mixing, pull)
            changes.append("forecast")
        if name not in self._base:
            return source.load(source.default_name())
        # A preset's numbers never change under its name, so the name says what was changed.
        term, original = source.load(f"{name}({', '.join(changes)})"), self._base[name]
        return replace(term, source=original.source, contains=original.contains, files=original.files | term.files)
