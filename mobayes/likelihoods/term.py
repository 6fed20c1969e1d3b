"""Likelihood terms, and the rules for combining them."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property, partial
from itertools import combinations, product
from typing import Any, ClassVar, NamedTuple

import numpy as np

from mobayes.core.errors import InputError
from mobayes.likelihoods.assessment import Assessment, Usage, Variation
from mobayes.likelihoods.experiment_names import PROBES, depends_on_delta, shared_experiments
from mobayes.likelihoods.splitting_product import WINDOW, GaussianFactor, Peak, gaussian_peak, searched_peak
from mobayes.physics.masses import DEFAULT_MIXING, Array, Masses, Mixing, Ordering, Real, Window


class Agreement(NamedTuple):
    """Of several data sets: their joint χ² less each one's own lowest, and its p-value."""

    delta_chi2: float
    p_value: float


@dataclass(frozen=True, kw_only=True)
class Term(ABC):
    """A named, citable function of the masses and the ordering. Terms combine with ``+``.

    Two terms of one non-empty ``kind`` combine only if both list the experiments that they hold in ``contains``, and
    share none. A term without that list holds everything of its kind.
    """

    name: str
    kind: str = ""
    contains: tuple[str, ...] = field(default=(), compare=False)  # names of experiments, in any letter case
    label: str = field(default="", compare=False)  # to show in place of the name, as plain text
    tex: str = field(default="", compare=False)  # the same as markup
    description: str = field(default="", compare=False)
    source: str = field(default="", compare=False)
    files: dict[str, str] = field(default_factory=dict, compare=False)  # that it was read from: name and SHA-256
    ln_b_error: float | None = None  # by how much its model may miss ln B, as its author states
    expected_delta_chi2: tuple[float, float] | None = field(default=None, compare=False)  # if NO or IO is true

    tabulated: ClassVar[bool] = False  # true if it is interpolated or fitted, and so has an error of its own
    splittings_only: ClassVar[bool] = False  # true if only ordering, dm21 and dm31 are read
    marginalises: ClassVar[tuple[str, ...]] = ()  # names of the nuisance parameters that it integrates out by itself

    @abstractmethod
    def log_likelihood(self, masses: Masses) -> Real:
        """ln L, with no normalising constant."""

    @property
    def measures_large_splitting(self) -> bool:
        return self.splittings_only

    def sum_landmarks(self) -> tuple[float, ...]:
        """Values of Σ at which the term has a peak or an edge."""
        return ()

    def best_log_likelihood(self, ordering: Ordering) -> float | None:
        """The largest ln L at any Σ ≥ 0, if it is known without a search."""
        return None

    def covers(self, ordering: Ordering, dm21: float, abs_dm31: float) -> bool:
        """Whether a term that is tabulated in the splittings reaches these with room to spare."""
        return True

    def check_beside(self, other: "Term") -> None:  # noqa: B027
        """Refuse an earlier term of the same likelihood, if their product is not their joint likelihood."""

    def joint(self, others: "Sequence[Term]") -> "Term":
        """One term for the product of this one and ``others``, with the parameters they share integrated once."""
        shared = [name for name in self.marginalises if any(name in other.marginalises for other in others)]
        raise InputError(
            f"'{self.name}' and '{others[0].name}' each average over {' and '.join(shared)} by themselves. "
            "Their product would let the two take different values, and give a wrong ln B. Keep one."
        )

    @property
    def provenance(self) -> dict[str, Any]:
        """What a result records of every input."""
        return {"name": self.name, "source": self.source, "files": self.files}

    def members(self) -> "tuple[Term, ...]":
        """The terms that :meth:`joint` made it from, each of which gets a record in a result. Or else itself."""
        return (self,)

    def given(self, oscillation: "Oscillation") -> "Term":
        """The term as it stands beside that oscillation term."""
        return self

    def gaussian_factors(self, ordering: Ordering) -> "tuple[GaussianFactor, ...] | None":
        """For a term of the splittings alone: the Gaussians that it is a product of, or None if it is not one."""
        return None

    def variations(self) -> tuple[Variation, ...]:
        """What is uncertain about a term that was fitted, interpolated or extrapolated."""
        return ()

    @property
    def uncertainty_key(self) -> str:
        """Terms that agree in this have the same uncertainties, which therefore cancel in a difference of results."""
        return self.name

    def assess(self, usage: Usage) -> Assessment:
        """What to say under a result. It refuses posteriors that the term cannot support."""
        return Assessment()

    def settings(self) -> dict[str, Any]:
        """What fixes the term's value."""
        values = {each.name: getattr(self, each.name) for each in fields(self) if each.compare}
        return {name: value for name, value in values.items() if value is not None}

    def __add__(self, other: "Term | Likelihood") -> "Likelihood":
        return Likelihood((self,)) + other


@dataclass(frozen=True, kw_only=True)
class Oscillation(Term):
    """A measurement of dm21, of the large splitting, or of both. Those of a likelihood must together fix both."""

    kind: str = "oscillation"
    delta_chi2: float | None = None  # the χ²(IO) − χ²(NO) that ln L already holds
    probe: str = field(default="", compare=False)  # one of PROBES, where ``contains`` does not tell
    has_one_splitting_for_both: bool = field(default=False, compare=False)  # as opposed to a fit under each ordering

    splittings_only = True
    reads_angles: ClassVar[bool] = False  # if so, its ``joint`` takes in the other oscillation terms of a likelihood

    @property
    def measures_large_splitting(self) -> bool:
        return self.times_measured[1] > 0

    def fitted_delta_chi2(self) -> float:
        """The χ²(IO) − χ²(NO) that stands for its own preference."""
        return self.delta_chi2 or 0.0

    @property
    def agreement(self) -> dict[Ordering, Agreement]:
        """Among data sets that it joins in more than the splittings, which the check of fit cannot see from ln L."""
        return {}

    def volume_in_chi2(self) -> float:
        """What the Δχ² between the peaks of its ln L owes to averaging over angles, and not to the best fits."""
        return 0.0

    @property
    def keeps_delta(self) -> bool:
        """Whether it is a function of δCP."""
        return False

    @property
    def holds_preference(self) -> bool:
        """Whether it prefers an ordering by itself, in a way that may depend on δCP."""
        return bool(self.delta_chi2) and self.measures_large_splitting

    @abstractmethod
    def best_fit(self, ordering: Ordering) -> tuple[float, float]:
        """dm21 and |dm31|."""

    @abstractmethod
    def window(self, ordering: Ordering) -> Window:
        """The splittings within about eight standard deviations of the best fit."""

    def errors(self, ordering: Ordering) -> Array:
        """Roughly the standard deviations of dm21 and |dm31|."""
        return np.asarray(np.ptp(self.window(ordering), axis=1) / (2 * WINDOW))

    def best_log_likelihood(self, ordering: Ordering) -> float:
        return float(self.log_likelihood(Masses.from_lightest(ordering, 0.0, *self.best_fit(ordering))))

    @abstractmethod
    def angles(self, ordering: Ordering) -> tuple[float | None, float | None]:
        """s12² and s13², where it gives them."""

    def mixing(self, ordering: Ordering) -> Mixing:
        """s12² and s13². One that it does not give is that of NuFIT 6.0."""
        (s12sq, s13sq), default = self.angles(ordering), DEFAULT_MIXING[ordering]
        return default[0] if s12sq is None else s12sq, default[1] if s13sq is None else s13sq

    def outline(self, ordering: Ordering) -> tuple[GaussianFactor, ...]:
        """For each splitting that it measures, a Gaussian with the same window."""
        (dm21, abs_dm31), (sd21, sd31) = np.mean(self.window(ordering), axis=1), self.errors(ordering)
        return GaussianFactor(1.0, 0.0, dm21, sd21), GaussianFactor(0.0, 1.0, abs_dm31, sd31)

    @property
    def measurements(self) -> "tuple[Oscillation, ...]":
        """The terms that it stands for."""
        return (self,)

    @cached_property
    def times_measured(self) -> tuple[int, int]:
        """How many measurements it holds of dm21, and how many of the large splitting."""
        of_large = [factor.of_dm31 != 0 for factor in self.outline("NO")]
        return of_large.count(False), of_large.count(True)

    @property
    def redundant(self) -> int:
        """The degrees of freedom in which its measurements can disagree."""
        return sum(self.times_measured) - 2

    def unmeasured(self) -> InputError:
        """The refusal of data that leave one splitting free."""
        missing = "the large splitting" if self.times_measured[0] else "the solar splitting dm21"
        return InputError(
            f"The oscillation data '{self.name}' leave {missing} unmeasured, and ln B needs both splittings. Add a "
            "term that measures it, such as 'juno2026'."
        )


@dataclass(frozen=True, kw_only=True)
class JointOscillation(Oscillation):
    """What several oscillation terms say together. It summarises them, and they stay the likelihood's factors."""

    parts: tuple[Oscillation, ...]
    _peaks: dict[Ordering, Peak] = field(default_factory=dict, compare=False, repr=False)

    @classmethod
    def of(cls, parts: Sequence[Oscillation]) -> "JointOscillation":
        own = [part.delta_chi2 for part in parts if part.delta_chi2 is not None]
        name = "+".join([part.name for part in parts])
        return cls(name=name, parts=tuple(parts), delta_chi2=sum(own) if own else None)

    @property
    def measurements(self) -> tuple[Oscillation, ...]:
        return self.parts

    @property
    def times_measured(self) -> tuple[int, int]:
        small = large = 0
        for part in self.parts:
            small, large = small + part.times_measured[0], large + part.times_measured[1]
        return small, large

    def log_likelihood(self, masses: Masses) -> Real:
        return sum(part.log_likelihood(masses) for part in self.parts)

    def outline(self, ordering: Ordering) -> tuple[GaussianFactor, ...]:
        return tuple([factor for part in self.parts for factor in part.outline(ordering)])

    def best_fit(self, ordering: Ordering) -> tuple[float, float]:
        return self._peak(ordering).best_fit

    def window(self, ordering: Ordering) -> Window:
        return self._peak(ordering).window

    def angles(self, ordering: Ordering) -> tuple[float | None, float | None]:
        """Each angle is that of the term with the narrowest dm21 among those that give it."""

        def rank(part: Oscillation) -> tuple[float, float]:
            """Terms without dm21 come last, the most precise first."""
            outline = part.outline(ordering)
            return min((each.sd for each in outline if not each.of_dm31), default=np.inf), outline[-1].sd

        s12sq = s13sq = None
        for part in sorted(self.parts, key=lambda part: (rank(part), part.name)):
            own12, own13 = part.angles(ordering)
            s12sq, s13sq = own12 if s12sq is None else s12sq, own13 if s13sq is None else s13sq
        return s12sq, s13sq

    def _peak(self, ordering: Ordering) -> Peak:
        if ordering not in self._peaks:
            if None in [part.gaussian_factors(ordering) for part in self.parts]:
                log_l = partial(log_l_of_splittings, self.parts, ordering)
                self._peaks[ordering] = searched_peak(log_l, self.outline(ordering))
            else:
                self._peaks[ordering] = gaussian_peak(self.outline(ordering))
        return self._peaks[ordering]


def log_l_of_splittings(terms: Sequence[Term], ordering: Ordering, dm21: Real, abs_dm31: Real) -> Array:
    """ln L of a product of terms that read only the splittings."""
    masses = Masses(ordering, None, None, None, dm21, abs_dm31 if ordering == "NO" else -abs_dm31)
    return np.asarray(sum([term.log_likelihood(masses) for term in terms]))


@dataclass(frozen=True, kw_only=True)
class DeltaChi2(Term):
    """The oscillation χ²(IO) − χ²(NO), for an oscillation term that holds none."""

    value: float
    kind: str = "Δχ²"
    probe: str = field(default="", compare=False)

    splittings_only = True

    @property
    def measures_large_splitting(self) -> bool:
        return False

    @property
    def holds_preference(self) -> bool:
        """One without ``contains`` is the Δχ² of all oscillation data, which :meth:`given` checks."""
        return bool(self.value and self.contains)

    def log_likelihood(self, masses: Masses) -> Real:
        return self.best_log_likelihood(masses.ordering)

    def best_log_likelihood(self, ordering: Ordering) -> float:
        return 0.0 if ordering == "NO" else -self.value / 2

    def gaussian_factors(self, ordering: Ordering) -> tuple[GaussianFactor, ...]:
        return ()

    def given(self, oscillation: Oscillation) -> Term:
        for term in oscillation.measurements:
            independent = self.contains and term.contains and not shared_experiments(self.contains, term.contains)
            if term.delta_chi2 is not None and not independent:
                raise InputError(
                    f"'{term.name}' already holds the oscillation Δχ² = {term.delta_chi2:.4g}, so another "
                    "would count twice. Drop the Δχ², or use an oscillation term without one, such as 'osc'."
                )
        if oscillation.times_measured[1] > 1 and not self.contains:
            raise InputError(
                f"Comparing the splittings of '{oscillation.name}' already gives a Δχ² between the orderings, so that "
                "of a joint fit would count twice. Give an experiment's own Δχ² as `delta_chi2` in its preset."
            )
        return self


@dataclass(frozen=True)
class Likelihood:
    """A product of terms that counts no measurement twice.

    ``terms`` are as they were given. In ``factors``, which is what gets evaluated, the terms that name the same
    nuisance parameter have become one.
    """

    terms: tuple[Term, ...]
    factors: tuple[Term, ...] = field(init=False, compare=False, repr=False)
    _oscillation: Oscillation | None = field(init=False, compare=False, repr=False)

    def __post_init__(self) -> None:
        for index, term in enumerate(self.terms):
            for earlier in self.terms[:index]:
                if earlier.name.casefold() == term.name.casefold():
                    raise InputError(f"The data set '{term.name}' is repeated and would count twice. Name it once.")
                if term.kind and earlier.kind == term.kind:
                    _check_independent(earlier, term)
                term.check_beside(earlier)
        _check_own_preferences(self.terms)
        _check_splittings_can_be_compared(self.terms)
        terms, factors = self.terms, _joined(_with_shared_angles(self.terms))
        oscillation = _summary([term for term in factors if isinstance(term, Oscillation)])
        if oscillation is not None and all(oscillation.times_measured):  # or else more terms may be added yet
            given = {id(term): term.given(oscillation) for term in factors}
            terms, factors = tuple(given.get(id(term), term) for term in terms), tuple(given.values())
        object.__setattr__(self, "terms", terms)
        object.__setattr__(self, "factors", factors)
        object.__setattr__(self, "_oscillation", oscillation)

    @property
    def name(self) -> str:
        return "+".join(term.name for term in self.terms)

    @property
    def oscillation(self) -> Oscillation:
        """The one oscillation term, or the summary of several. It is refused unless both splittings are measured."""
        if self._oscillation is not None:
            if not all(self._oscillation.times_measured):
                raise self._oscillation.unmeasured()
            return self._oscillation
        what = f"The data '{self.name}' have" if self.terms else "No data were given, so there is"
        raise InputError(
            f"{what} no oscillation term, and without measured splittings the orderings cannot be told apart. "
            "Add one, such as 'nufit6.1' or 'osc'."
        )

    def model_errors(self) -> dict[str, float]:
        """The ``ln_b_error`` of each term that states one, by its name."""
        return {term.name: term.ln_b_error for term in self.terms if term.ln_b_error}

    def model_notes(self) -> list[str]:
        stated = " and ".join(f"±{error:.2g} for {name}" for name, error in self.model_errors().items())
        return [f"The error of ln B includes what a simplified model may miss: {stated}."] if stated else []

    def log_likelihood(self, masses: Masses) -> Real:
        total = 0.0
        for term in self.factors:
            total = total + term.log_likelihood(masses)
        return total

    def __add__(self, other: "Term | Likelihood") -> "Likelihood":
        if not isinstance(other, Term | Likelihood):
            return NotImplemented
        return Likelihood(self.terms + (other.terms if isinstance(other, Likelihood) else (other,)))


def _summary(terms: list[Oscillation]) -> Oscillation | None:
    if len(terms) > 1:
        return JointOscillation.of(terms)
    return terms[0] if terms else None


def _check_independent(first: Term, second: Term) -> None:
    """Refuse two terms of one kind, unless their lists of experiments show that they share none."""
    both = f"'{first.name}' and '{second.name}' are two {first.kind} terms"
    for term in (first, second):
        if not term.contains:
            raise InputError(
                f"{both}, which may share measurements that would then count twice. Keep one. They can be joined only "
                f"if each lists its experiments, and '{term.name}' has no list `contains`."
            )
    shared = shared_experiments(first.contains, second.contains)
    if shared:
        raise InputError(f"{both} that both contain {', '.join(shared)}, which would count twice. Keep one.")


def _check_own_preferences(terms: tuple[Term, ...]) -> None:
    """Refuse two preferences for an ordering that were each found at their own δCP and θ23.

    T2K and NOvA each prefer NO, at values of δCP that the other rejects. Together they prefer IO.
    """
    holders = [term for term in terms if isinstance(term, Oscillation | DeltaChi2) and term.holds_preference]
    for holder, other in product(holders, terms):
        if (
            isinstance(other, Oscillation)
            and other.keeps_delta
            and not shared_experiments(holder.contains, other.contains)
        ):
            check_beside_delta(holder, other.name)
    for pair in combinations(holders, 2):
        verdicts = [depends_on_delta(term.contains, term.probe) for term in pair]
        if False in verdicts or shared_experiments(pair[0].contains, pair[1].contains):  # which is refused as such
            continue
        both = f"'{pair[0].name}' and '{pair[1].name}' each hold their own preference for an ordering"
        if None in verdicts:
            raise InputError(
                f"{both}, and those multiply only if one does not depend on δCP. Say what "
                f"'{pair[verdicts.index(None)].name}' is, with `probe`: one of {', '.join(PROBES)}."
            )
        raise InputError(
            f"{both}, found at their own δCP and θ23, so the two do not multiply: T2K and NOvA each prefer NO, and "
            "together IO. Use the preset of a joint fit, such as 't2k-nova2025', or maps that keep δCP. Without "
            "`delta_chi2` or `bayes_factor`, a term adds only its splitting."
        )


def check_beside_delta(holder: Oscillation | DeltaChi2, other: str) -> None:
    """Refuse a preference for an ordering that depends on δCP, beside data named ``other`` that measure δCP."""
    hides_delta = depends_on_delta(holder.contains, holder.probe)
    if hides_delta is None:
        raise InputError(
            f"'{holder.name}' holds its own preference for an ordering, which multiplies with '{other}' "
            f"only if it does not depend on δCP. Say what it is, with `probe`: one of {', '.join(PROBES)}."
        )
    if hides_delta:
        raise InputError(
            f"'{holder.name}' holds its own preference for an ordering, found at its own δCP and θ23, so it does not "
            f"multiply with '{other}', which measures δCP. Use a map that keeps δCP in its place. Without "
            "`delta_chi2` or `bayes_factor`, a term adds only its splitting."
        )


def _check_splittings_can_be_compared(terms: tuple[Term, ...]) -> None:
    """The evidence from comparing two measurements rests on how each one's best fit differs between the orderings."""
    measuring = [term for term in terms if term.measures_large_splitting]
    for term in measuring:
        if isinstance(term, Oscillation) and term.has_one_splitting_for_both and len(measuring) > 1:
            other = next(each for each in measuring if each is not term)
            raise InputError(
                f"'{term.name}' has one `splitting` for both orderings, but comparing it with '{other.name}' rests on "
                "how its best fit differs between them. Give `splitting` under `NO` and under `IO`, as one data set "
                "would give them."
            )


def _with_shared_angles(terms: tuple[Term, ...]) -> tuple[Term, ...]:
    """The terms, with all the oscillation terms as one if any of them reads the angles."""
    oscillation = [term for term in terms if isinstance(term, Oscillation)]
    first = next((term for term in oscillation if term.reads_angles), None)
    if first is None or len(oscillation) == 1:
        return terms
    joint = first.joint([term for term in oscillation if term is not first])
    return (joint, *(term for term in terms if not isinstance(term, Oscillation)))


def _joined(terms: tuple[Term, ...]) -> tuple[Term, ...]:
    """The terms, with each group that is linked by nuisance parameters replaced by its joint term."""
    if not any(term.marginalises for term in terms):
        return terms
    groups: list[list[Term]] = []
    for term in terms:
        linked = [group for group in groups if any(set(term.marginalises) & set(each.marginalises) for each in group)]
        groups = [group for group in groups if group not in linked]
        groups.append([*(each for group in linked for each in group), term])
    return tuple(first.joint(others) if others else first for first, *others in groups)
