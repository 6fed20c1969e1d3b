"""The likelihood term of one or more searches."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache, partial
from typing import Any, Self

import numpy as np

from mobayes.core.errors import InputError, match_name, within
from mobayes.likelihoods.assessment import LARGEST_INPUT_ERROR, Assessment, Usage, Variation
from mobayes.likelihoods.double_beta.interpolant import COARSE, FINE, MEDIUM, Precision, interpolant_of
from mobayes.likelihoods.double_beta.phases import LAST_TERM, Average, at_one_point, over_phases
from mobayes.likelihoods.double_beta.profile import INVERTED_FLOOR, DecaySearch, Profile, excludes_inverted, log_product
from mobayes.likelihoods.double_beta.profile_cache import CachedProfile, cached_profile
from mobayes.likelihoods.double_beta.shapes import BROAD, END_OF_TABLE, FORBIDDEN, INTERPOLATION, SHAPE_OF_LIMITS
from mobayes.likelihoods.term import Likelihood, Oscillation, Term
from mobayes.physics.double_beta import ISOTOPES, MATRIX_ELEMENTS_IN_WORDS, Isotope
from mobayes.physics.masses import (
    DEFAULT_MIXING,
    ORDERINGS,
    Array,
    Masses,
    Mixing,
    Ordering,
    Range,
    Real,
)

QUANTILES = {"range": None, "low": 0.0, "high": 1.0}  # of the matrix elements, for each choice
_DEEPEST = 1000.0  # fall of ln L for all of IO, beyond which it drags the splittings too far from their measurement
_MEDIUM_TOLERANCE = 4e-4  # of ln Z, of which the quadrature keeps an eighth in reserve
_PHASES = "average over the phases"
_TYPICAL_SPLITTINGS = (7.5e-5, 2.5e-3)  # eV²


@dataclass(frozen=True)
class Assumptions:
    """What a study assumes of all searches alike."""

    matrix_elements: str = "range"
    majorana_probability: float = 1.0

    @classmethod
    def of(cls, matrix_elements: Any = None, majorana_probability: Any = None) -> Self:
        """From options, of which None is the default."""
        choice = "range" if matrix_elements is None else matrix_elements
        probability = 1.0 if majorana_probability is None else majorana_probability
        return cls(
            match_name(choice, QUANTILES, "choice of matrix elements"),
            within(probability, "The probability that neutrinos are Majorana particles", 0, 1),
        )

    @property
    def quantile(self) -> float | None:
        """At which the matrix elements are fixed. None if it is uniform on [0, 1]."""
        return QUANTILES[self.matrix_elements]


@dataclass(frozen=True, kw_only=True)
class DoubleBeta(Term):
    """P ⟨L⟩ + (1 − P) L(no decay), where P is the probability that neutrinos are Majorana particles.

    L is the product of the searches, and the average is over both phases and the matrix elements.
    """

    searches: tuple[DecaySearch, ...]
    assumptions: Assumptions = Assumptions()
    mixing: tuple[Mixing, Mixing] = (DEFAULT_MIXING["NO"], DEFAULT_MIXING["IO"])
    kind: str = "double-beta"
    precision: Precision = field(default=FINE, repr=False)
    parts: tuple["DoubleBeta", ...] = field(default=(), compare=False, repr=False)  # that were joined into this one

    marginalises = ("the Majorana phases", "the matrix elements")

    @cached_property
    def tabulated(self) -> bool:  # type: ignore[override]
        """A narrow peak or a far tail counts too: its average over the phases is good to 1e-4, and no further."""
        if any(search.shape.tabulated or search.shape.width < BROAD for search in self.searches):
            return True
        return excludes_inverted(self.searches, self.assumptions.quantile)

    @cached_property
    def _precision(self) -> Precision:
        """Only for a broad likelihood are the errors far smaller than the last terms that a precision accepts."""
        is_broad = all(not each.shape.tabulated and each.shape.width >= BROAD for each in self.searches)
        return self.precision if is_broad else FINE

    @property
    def isotopes(self) -> dict[str, Isotope]:
        """The built-in ones and those of the searches, each with the range of matrix elements in use."""
        return ISOTOPES | {search.isotope.name: search.isotope for search in self.searches}

    @cached_property
    def no_decay(self) -> float:
        """ln L of Dirac neutrinos."""
        return float(self.at_mass(np.zeros(1), 0.0)[0])

    def at_mass(self, m_bb: Real, quantile: Real) -> Array:
        """ln L of Majorana neutrinos, at that m_ββ in eV and that quantile of the matrix elements."""
        return _exact_zero(log_product(self.searches, m_bb, quantile))

    def mass_limits(self) -> dict[str, Range]:
        """By name, the 90% upper limit on m_ββ of each search that has one: at its highest and its lowest M in use."""
        fixed, limits = self.assumptions.quantile, {}
        for part in self.members():
            for search in part.searches:
                if half_life := search.shape.half_life_limit:
                    low, high = (search.isotope.mass(half_life, end if fixed is None else fixed) for end in (1, 0))
                    limits[part.name] = (low, high)
        return limits

    @property
    def profile(self) -> Profile:
        return self._cached.get()

    @cached_property
    def _cached(self) -> CachedProfile:
        return cached_profile(self.searches, self.assumptions.quantile, self._precision.steps_per_width)

    def log_likelihood(self, masses: Masses) -> Real:
        if self.assumptions.majorana_probability == 0:
            return self.no_decay + 0 * masses.total
        if isinstance(masses.m1, float) and isinstance(masses.total, float):
            log_l = at_one_point(self.profile, *masses.decay_terms(self.mixing[masses.ordering == "IO"]))
            if self.assumptions.majorana_probability == 1 and log_l > FORBIDDEN / 2:
                return log_l
            return float(self._with_dirac(log_l))
        return self._with_dirac(self._average(masses).log_value)

    def _average(self, masses: Masses) -> Average:
        mixing = self.mixing[masses.ordering == "IO"]
        lengths = np.array(np.broadcast_arrays(*masses.decay_terms(mixing)))
        found = Average(np.full(lengths.shape[1:], np.nan), np.zeros(lengths.shape[1:]))
        if not self.tabulated and lengths.size:
            found.log_value[...] = interpolant_of(self.profile, masses.ordering, mixing, self._precision)(masses)
        left = np.isnan(found.log_value)
        if left.any():
            found.log_value[left], found.unresolved[left] = over_phases(
                self.profile, lengths[:, left], self._precision.phases
            )
        return found

    def _with_dirac(self, majorana: Real) -> Array:
        probability = self.assumptions.majorana_probability
        if probability == 1:
            return _exact_zero(majorana)
        return _exact_zero(np.logaddexp(math.log(probability) + majorana, math.log1p(-probability) + self.no_decay))

    @cached_property
    def only_limits(self) -> bool:
        """Whether no m_ββ fits noticeably better than no decay."""
        return self.assumptions.majorana_probability == 0 or self.profile.top < self.no_decay + 0.01

    def best_log_likelihood(self, ordering: Ordering) -> float:
        return self._best

    @cached_property
    def _best(self) -> float:
        """In either ordering. The splittings only shift the lightest mass at which it is reached."""
        best = self.no_decay
        for ordering in () if self.only_limits else ORDERINGS:
            lightest = np.append(0, np.geomspace(1e-4, 100, 200))
            for _ in range(3):
                log_l = self.log_likelihood(Masses.from_lightest(ordering, lightest, *_TYPICAL_SPLITTINGS))
                top = int(log_l.argmax())
                lightest = np.linspace(lightest[max(top - 1, 0)], lightest[min(top + 1, len(lightest) - 1)], 13)
                best = max(best, float(log_l[top]))
        return best

    def sum_landmarks(self) -> tuple[float, ...]:
        return self._landmarks

    @cached_property
    def _landmarks(self) -> tuple[float, ...]:
        """The sums at which the least or the most m_ββ that the phases allow meets either end of a narrow peak."""
        if self.only_limits or not self.tabulated:
            return ()
        near_top = np.sqrt(self.profile.squares[self.profile.values > self.profile.top - 4.5])
        sums = set()
        for ordering, mixing in zip(ORDERINGS, self.mixing, strict=True):
            line = Masses.from_lightest(ordering, np.geomspace(1e-5, 100, 2000), *_TYPICAL_SPLITTINGS)
            for edge in line.beta_beta_range(mixing):
                for m_bb in near_top[[0, -1]]:
                    sums.update(line.total[np.flatnonzero(np.diff(edge > m_bb))].tolist())
        return tuple(sorted(sums))

    def assuming(self, assumptions: Assumptions) -> "DoubleBeta":
        return self if assumptions == self.assumptions else _changed(self, id(self), assumptions=assumptions)

    def to_tolerance(self, tolerance: float) -> "DoubleBeta":
        """With smaller tables, if they will do for that error of ln Z."""
        return replace(self, precision=MEDIUM) if tolerance >= _MEDIUM_TOLERANCE else self

    def given(self, oscillation: Oscillation) -> Term:
        if self.tabulated and self.assumptions.majorana_probability == 1 and self._depth_of_inverted > _DEEPEST:
            raise InputError(
                f"'{self.name}' excludes IO by a Δχ² above {2 * _DEEPEST:g}, which is beyond what can be integrated. "
                "Check its numbers."
            )
        mixing = (oscillation.mixing("NO"), oscillation.mixing("IO"))
        return self if mixing == self.mixing else _changed(self, id(self), mixing=mixing)

    @cached_property
    def _depth_of_inverted(self) -> float:
        return self.profile.top - float(self.profile.values[self.profile.squares >= INVERTED_FLOOR**2].max())

    def check_beside(self, other: Term) -> None:
        if not isinstance(other, DoubleBeta):
            return
        theirs = {search.isotope.name: search.isotope for search in other.searches}
        for own in (search.isotope for search in self.searches):
            rival = theirs.get(own.name, own)
            if rival.matrix_elements != own.matrix_elements:
                first, second = ("{:g} to {:g}".format(*each.matrix_elements) for each in (rival, own))
                raise InputError(
                    f"'{other.name}' and '{self.name}' have two ranges of matrix elements for {own.name}: {first}, and "
                    f"{second}. One nucleus has one matrix element, so give both the same `matrix_elements`."
                )
            if not math.isclose(rival.phase_space, own.phase_space):
                raise InputError(
                    f"'{other.name}' and '{self.name}' have two phase-space factors for {own.name}. "
                    "Give both the same `phase_space`."
                )

    def joint(self, others: Sequence[Term]) -> Term:
        if not all(isinstance(other, DoubleBeta) for other in others):
            return super().joint(others)
        terms = (self, *others)
        return _joint(terms, tuple(map(id, terms)))

    def members(self) -> tuple["DoubleBeta", ...]:
        return self.parts or (self,)

    def varied(self, uncertainty: str) -> list["DoubleBeta"]:
        """The term with each search changed at once, for each way in which that uncertainty can change them."""
        ways = [search.shape.varied(uncertainty) for search in self.searches]
        terms = []
        for way in range(max(map(len, ways))):
            pairs = zip(self.searches, ways, strict=True)
            searches = tuple(replace(search, shape=shapes[way]) if shapes else search for search, shapes in pairs)
            terms.append(replace(self, searches=searches, precision=COARSE))
        return terms

    def variations(self) -> tuple[Variation, ...]:
        return self._variations

    @property
    def uncertainty_key(self) -> str:
        """The shape of all limits is varied at once, whichever searches are joined."""
        return "double-beta decay"

    @cached_property
    def _variations(self) -> tuple[Variation, ...]:
        if self.assumptions.majorana_probability == 0:
            return ()
        found = self.shape_variations(self._change_to)
        if self.tabulated:  # a step, a kink or a very narrow peak can defeat the rule
            found.append(Variation(_PHASES, self._unresolved))
        return tuple(found)

    def shape_variations(self, change_to: Callable[["DoubleBeta", Masses], Real]) -> list[Variation]:
        """Those of the searches' own likelihoods. ``change_to`` gives the change of ln L to a varied term."""
        found = []
        if limits := self.varied(SHAPE_OF_LIMITS):
            linear, quadratic = (partial(change_to, each) for each in limits)
            found.append(Variation(SHAPE_OF_LIMITS, linear, factor=0.5, baseline=quadratic))
        for uncertainty in (INTERPOLATION, END_OF_TABLE):
            found += [Variation(uncertainty, partial(change_to, each)) for each in self.varied(uncertainty)]
        return found

    def _change_to(self, other: "DoubleBeta", masses: Masses) -> Real:
        return np.maximum(other.log_likelihood(masses), FORBIDDEN) - np.maximum(self.log_likelihood(masses), FORBIDDEN)

    def _unresolved(self, masses: Masses) -> Real:
        """With opposite signs, so that the errors of the two orderings add."""
        return (LAST_TERM + self._average(masses).unresolved) * (1 if masses.ordering == "NO" else -1)

    def assess(self, usage: Usage) -> Assessment:
        if usage.errors.get(END_OF_TABLE, 0) > LARGEST_INPUT_ERROR:
            raise InputError(
                f"The table of '{self.name}' ends too early for prior {usage.prior}: how Δχ² goes on there decides "
                f"ln B by more than {LARGEST_INPUT_ERROR:g}. Use one that reaches a larger S."
            )
        choice, probability = self.assumptions.matrix_elements, self.assumptions.majorana_probability
        in_words = MATRIX_ELEMENTS_IN_WORDS[choice]
        notes = [f"Double-beta decay: P(Majorana) = {probability:g}, with the matrix elements {in_words}."]
        facts: dict[str, Any] = {"majorana_probability": probability, "matrix_elements": choice}
        if SHAPE_OF_LIMITS in usage.errors:
            facts["shape_error"] = error = usage.errors[SHAPE_OF_LIMITS]
            notes.append(f"A half-life limit does not fix the likelihood's shape, which gives ln B ± {error:.3f}.")
        return Assessment(tuple(notes), facts)

    def settings(self) -> dict[str, Any]:
        """The mixing angles are left out, since the oscillation term's own settings fix them."""
        searches = [
            {
                "isotope": each.isotope.name,
                "phase_space": each.isotope.phase_space,
                "matrix_elements": list(each.isotope.matrix_elements),
                **each.shape.settings(),
            }
            for each in self.searches
        ]
        own = searches[0] if len(searches) == 1 else {"searches": searches}
        return {"name": self.name, "kind": self.kind, **own, "assumptions": vars(self.assumptions).copy()}


def double_beta_factor(likelihood: Likelihood) -> DoubleBeta | None:
    """The one term that stands for all searches of a likelihood."""
    return next((term for term in likelihood.factors if isinstance(term, DoubleBeta)), None)


def without_searches(likelihood: Likelihood) -> Likelihood:
    return Likelihood(tuple(term for term in likelihood.terms if not isinstance(term, DoubleBeta)))


def with_majorana_probability(likelihood: Likelihood, probability: float) -> Likelihood:
    """The same data under another P. With 0 there is no decay."""
    terms = list(likelihood.terms)
    for place, term in enumerate(terms):
        if isinstance(term, DoubleBeta):
            terms[place] = term.assuming(replace(term.assumptions, majorana_probability=probability))
    return Likelihood(tuple(terms))


def _exact_zero(log_l: Real) -> Array:
    return np.where(log_l > 1e-50 * FORBIDDEN, log_l, -np.inf)


# A scan evaluates a term once for all likelihoods that hold the same object, so these two return the same one again.
# Equal terms may differ in label or source, so their identities are part of the key.


@lru_cache(maxsize=256)
def _changed(term: DoubleBeta, identity: int, **changes: Any) -> DoubleBeta:
    return replace(term, **changes)


@lru_cache(maxsize=256)
def _joint(terms: tuple[DoubleBeta, ...], identities: tuple[int, ...]) -> DoubleBeta:
    first = terms[0]
    if any(term.assumptions != first.assumptions for term in terms):
        raise InputError("All double-beta searches must share one Majorana probability and choice of matrix elements.")
    return DoubleBeta(
        name="+".join(term.name for term in terms),
        contains=tuple(experiment for term in terms for experiment in term.contains),
        searches=tuple(search for term in terms for search in term.searches),
        assumptions=first.assumptions,
        mixing=first.mixing,
        precision=max((term.precision for term in terms), key=lambda each: each.last_term),
        parts=tuple(part for term in terms for part in term.members()),
    )
