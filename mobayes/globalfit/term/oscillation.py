"""Oscillation data that read the angles too, as a term in the splittings.

    L(dm21, dm31) = ∫ Π L_k d s12² d s13² d s23² dδCP/2π

In a likelihood such a term takes in every other oscillation term, so that all share the parameters that they measure.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any, Self

from mobayes.core.errors import InputError
from mobayes.experiments.dataset import Dataset, measured_axes
from mobayes.experiments.parameter_grid import LARGE
from mobayes.experiments.samples import PosteriorSamples
from mobayes.experiments.splittings import MeasuredSplittings
from mobayes.globalfit.posterior.both_orderings import BothOrderings
from mobayes.likelihoods.assessment import Assessment, Usage, Variation, offset
from mobayes.likelihoods.curves.curve import digest
from mobayes.likelihoods.experiment_names import is_beam
from mobayes.likelihoods.term import Agreement, DeltaChi2, JointOscillation, Oscillation, Term
from mobayes.physics.masses import ORDERINGS, Masses, Ordering, Real, Window
from mobayes.results.paper import POOR_FIT
from mobayes.results.tension import POOR

if TYPE_CHECKING:
    from mobayes.experiments.maps import Chi2Map
    from mobayes.globalfit.term.splitting_spline import SplittingSpline


@dataclass(frozen=True, kw_only=True)
class OscillationData(Oscillation):
    """A map, samples or measured angles; or several oscillation terms, of which at least one is such.

    Nothing is computed until ln L or the best fit is asked for.
    """

    sha256: str
    datasets: tuple[Dataset, ...] = field(default=(), compare=False, repr=False)
    samples: PosteriorSamples | None = field(default=None, compare=False, repr=False)
    assumed: dict[Ordering, dict[str, float]] = field(default_factory=dict, compare=False)  # s12² and s13²
    parts: tuple[Oscillation, ...] = field(default=(), compare=False, repr=False)  # the terms that it has taken in
    remarks: tuple[str, ...] = field(default=(), compare=False)  # on how its files were read

    tabulated = True
    reads_angles = True

    @classmethod
    def of(
        cls,
        datasets: Sequence[Dataset] = (),
        samples: PosteriorSamples | None = None,
        assumed: dict[Ordering, dict[str, float]] | None = None,
        **fields: Any,
    ) -> Self:
        digests = sorted(each.digest() for each in datasets), None if samples is None else samples.digest()
        sha256 = digest(list(repr((digests, assumed)).encode()))
        return cls(sha256=sha256, datasets=tuple(datasets), samples=samples, assumed=assumed or {}, **fields)

    @classmethod
    def of_maps(cls, maps: "Sequence[Chi2Map]", remarks: tuple[str, ...] = (), **fields: Any) -> Self:
        """One experiment, whose χ² is the sum of the maps'."""
        remarks += tuple(remark for each in maps for remark in each.remarks())
        return cls.of(maps, delta_chi2=sum(each.delta_chi2 for each in maps), remarks=remarks, **fields)

    @classmethod
    def joining(cls, terms: Sequence[Oscillation]) -> Self:
        """All those terms as one."""
        terms = [part for term in terms for part in (isinstance(term, cls) and term.parts) or (term,)]
        fitted = [term for term in terms if isinstance(term, cls)]
        sampled = [term for term in fitted if term.samples is not None]
        if len(sampled) > 1:
            raise InputError(
                f"'{sampled[0].name}' and '{sampled[1].name}' are both samples, which cannot reweight each other. Keep "
                "one, and give the other experiment as a map."
            )
        assumed: dict[Ordering, dict[str, float]] = {ordering: {} for ordering in ORDERINGS}
        for ordering in ORDERINGS:
            for term in sorted(fitted, key=lambda each: each.name, reverse=True):
                assumed[ordering] |= term.assumed.get(ordering, {})
            assumed[ordering] |= _assumed_by([term for term in terms if not isinstance(term, cls)], ordering)
        own = [term.delta_chi2 for term in terms if term.delta_chi2 is not None]
        content = [term.sha256 if isinstance(term, cls) else MeasuredSplittings(term).digest() for term in terms]
        return cls(
            name="+".join(term.name for term in terms),
            contains=tuple(experiment for term in terms for experiment in term.contains),
            delta_chi2=sum(own) if own else None,
            sha256=digest(list(repr(content).encode())),
            datasets=tuple(dataset for term in terms for dataset in datasets_of(term)),
            samples=sampled[0].samples if sampled else None,
            assumed=assumed,
            parts=tuple(terms),
        )

    def joint(self, others: Sequence[Term]) -> Term:
        return self.joining([self, *(term for term in others if isinstance(term, Oscillation))])

    def named_datasets(self) -> list[Dataset]:
        """For a fit that needs χ²: each term's data sets, under its name, and the first with its experiments."""
        if self.samples is not None:
            raise InputError(f"'{self.name}' holds samples, which have no χ² to fit beside spectra or in a GlobalFit.")
        found = []
        for term in self.parts or (self,):
            first, *others = datasets_of(term)
            found += [first.renamed(term.name, term.contains), *others]
        return found

    def members(self) -> tuple[Term, ...]:
        return self.parts or (self,)

    @cached_property
    def measured(self) -> set[str]:
        """The axes that its data measure."""
        axes = measured_axes(self.datasets)
        return axes | set(() if self.samples is None else self.samples.columns)

    @property
    def times_measured(self) -> tuple[int, int]:  # type: ignore[override]
        return int("dm21" in self.measured), int(LARGE in self.measured)

    @property
    def keeps_delta(self) -> bool:
        return "delta" in self.measured

    @property
    def holds_preference(self) -> bool:
        """Whether it has a preference that was found at a δCP which it does not show.

        A map or samples in θ23 are taken as flat in δCP. That suits atmospheric data, and not a beam.
        """
        if self.parts:
            return any(part.holds_preference for part in self.parts)
        if self.keeps_delta:
            return False
        is_tabulated = self.samples is not None or any(dataset.variants for dataset in self.datasets)
        if is_tabulated and "s23sq" in self.measured and not is_beam(self.contains, self.probe):
            return False
        return bool(self.delta_chi2) and bool(self.measured & {LARGE, "s23sq"})

    def fitted_delta_chi2(self) -> float:
        """That of the combined fit, since the terms' own do not add up. For samples, 2 ln B stands for it."""
        return 2 * self.posteriors.ln_b if self.posteriors.delta_chi2 is None else self.posteriors.delta_chi2

    @cached_property
    def posteriors(self) -> BothOrderings:
        return _solved(self)

    def log_likelihood(self, masses: Masses) -> Real:
        return self._splines[masses.ordering](masses.dm21, abs(masses.dm31))

    def best_fit(self, ordering: Ordering) -> tuple[float, float]:
        return self._splines[ordering].best_fit

    def window(self, ordering: Ordering) -> Window:
        return self._splines[ordering].window

    def covers(self, ordering: Ordering, dm21: float, abs_dm31: float) -> bool:
        return self._splines[ordering].covers(dm21, abs_dm31)

    def angles(self, ordering: Ordering) -> tuple[float | None, float | None]:
        """Those of the combined fit, or else the values that a preset assumes."""
        values = self.assumed.get(ordering, {})
        if self.measured & {"s12sq", "s13sq"}:
            values = values | self.posteriors.under[ordering].best
        return values.get("s12sq"), values.get("s13sq")

    def variations(self) -> tuple[Variation, ...]:
        return tuple(offset(cause, error) for cause, error in self.posteriors.errors.items())

    def assess(self, usage: Usage) -> Assessment:
        notes = list(self.notes())
        for term in self.parts:
            if not isinstance(term, OscillationData):
                notes += term.assess(usage).notes
        return Assessment(tuple(notes))

    def notes(self) -> tuple[str, ...]:
        """How each file was read, what became of the priors of samples, and whether the data agree."""
        notes = [
            f"{term.name}: {remark}"
            for term in self.members()
            if isinstance(term, OscillationData)
            for remark in term.remarks
        ]
        if self.samples is not None:
            elsewhere = measured_axes(self.datasets)
            for axis in self.samples.measurements_in_priors():
                fate = (
                    "is divided out, since other data measure that" if axis in elsewhere else "counts as a measurement"
                )
                notes.append(f"The samples' Gaussian prior on {'the splitting' if axis == LARGE else axis} {fate}.")
        if self.p_values and min(self.p_values.values()) < POOR:
            both = " and ".join(f"p = {p:.2g} under {ordering}" for ordering, p in self.p_values.items())
            start = POOR_FIT if max(self.p_values.values()) < POOR else "One ordering fits poorly"
            notes.append(f"{start}: the oscillation data agree with each other at {both}.")
        return tuple(notes)

    @cached_property
    def agreement(self) -> dict[Ordering, Agreement]:
        return self.posteriors.agreement()

    @property
    def p_values(self) -> dict[Ordering, float]:
        return {ordering: each.p_value for ordering, each in self.agreement.items()}

    def volume_in_chi2(self) -> float:
        if self.posteriors.delta_chi2 is None:  # samples have no best fit
            return 0.0
        normal, inverted = (float(self._splines[each](*self.best_fit(each))) for each in ORDERINGS)
        return 2 * (normal - inverted) - self.posteriors.delta_chi2

    @cached_property
    def _splines(self) -> "dict[Ordering, SplittingSpline]":
        from mobayes.globalfit.term.splitting_spline import SplittingSpline

        if not all(self.times_measured):
            raise self.unmeasured()
        return {each: SplittingSpline(self.posteriors.under[each].splitting_surface()) for each in ORDERINGS}


def datasets_of(term: Oscillation | DeltaChi2) -> tuple[Dataset, ...]:
    return term.datasets if isinstance(term, OscillationData) else (MeasuredSplittings(term),)


def _assumed_by(terms: Sequence[Oscillation], ordering: Ordering) -> dict[str, float]:
    """The angles that terms of the splittings alone come with."""
    values = zip(("s12sq", "s13sq"), JointOscillation.of(terms).angles(ordering), strict=True)
    return {name: value for name, value in values if value is not None}


@lru_cache(maxsize=4)  # every prior and every part of ln B joins the same terms again
def _solved(term: OscillationData) -> BothOrderings:
    return BothOrderings(term.datasets, term.samples, term.assumed)
