"""ln B as a sum: the prior's preference, the oscillation Δχ², comparing the splittings, and each further data set."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations

from mobayes.core.errors import InputError
from mobayes.inference.estimate import Estimate
from mobayes.inference.solution import solve
from mobayes.likelihoods.term import DeltaChi2, Likelihood, Oscillation, Term
from mobayes.physics.masses import Ordering
from mobayes.priors import Prior
from mobayes.results.bayes_factor import BayesFactor

MOST_TERMS = 6  # beside the oscillation data; every subset of them is computed
_TOLERANCE = 1e-3  # for the other orders
_LABELS = {
    "prior": "Prior, given the splittings",
    "delta_chi2": "Oscillation Δχ²",
    "splittings": "Comparing the splittings",
}


@dataclass(frozen=True)
class Part:
    name: str
    ln_b: float
    ln_b_error: float
    ln_b_range: tuple[float, float]  # over every order of the further data sets

    @property
    def label(self) -> str:
        return _LABELS.get(self.name, self.name)


@dataclass(frozen=True)
class Split:
    """A likelihood as its oscillation data, and the further data sets in the order given."""

    base: Likelihood
    further: tuple[Term, ...]

    @classmethod
    def of(cls, likelihood: Likelihood) -> "Split":
        base, further = [], []
        for term in likelihood.terms:
            if isinstance(term, Oscillation | DeltaChi2):
                base.append(term)
            else:
                further.append(term)
        if len(further) > MOST_TERMS:
            raise InputError(f"At most {MOST_TERMS} data sets beside the oscillation data can be explained.")
        return cls(Likelihood(tuple(base)), tuple(further))

    def with_terms(self, places: Sequence[int]) -> Likelihood:
        return self.base + Likelihood(tuple(self.further[place] for place in places))

    def earlier_steps(self) -> list[Likelihood]:
        """The oscillation data alone, and then with one more data set each time, short of the last."""
        return [self.with_terms(range(count)) for count in range(len(self.further))]

    def parts(self, prior: Prior, steps: Sequence[BayesFactor | None]) -> list[Part]:
        """From the results of ``earlier_steps`` and of the whole likelihood.

        Each part is the difference of two steps, in which the noise of an earlier chain or table largely cancels.
        A step that is ``None`` is computed here, to 1e-3.
        """
        places = range(len(self.further))
        subsets = [each for size in range(len(places) + 1) for each in combinations(places, size)]
        solution = solve([prior], [self.with_terms(subset) for subset in subsets], _TOLERANCE, with_kl=False)
        estimates = {subset: solution.estimate(row, 0) for row, subset in enumerate(subsets)}
        totals = []
        for count, step in enumerate(steps):
            subset = tuple(range(count))
            if step is not None:
                totals.append(replace(estimates[subset], value=step.ln_b, numerical_error=_engine_error(step)))
            elif refusal := solution.refusals.get((subsets.index(subset), 0)):
                raise refusal
            else:
                totals.append(estimates[subset])
        half = self._delta_chi2 / 2
        compared = (self._disagreement("IO") - self._disagreement("NO")) / 2
        own = totals[0] - Estimate(half + compared)
        parts = [
            Part("prior", own.value, own.error, (own.value, own.value)),
            Part("delta_chi2", half, 0.0, (half, half)),
        ]
        if self.base.oscillation.redundant:
            parts.append(Part("splittings", compared, 0.0, (compared, compared)))
        refused = {subsets[row] for row, _ in solution.refusals}
        for place, term in enumerate(self.further):
            change, changes = totals[place + 1] - totals[place], []
            for before in subsets:
                after = tuple(sorted({*before, place}))
                if place not in before and before != tuple(range(place)) and not refused & {before, after}:
                    changes.append(estimates[after].value - estimates[before].value)
            span = min([change.value, *changes]), max([change.value, *changes])
            parts.append(Part(term.name, change.value, change.error, span))
        return parts

    def _disagreement(self, ordering: Ordering) -> float:
        """The χ² by which the joint best fit of the oscillation terms is worse than the best fit of each alone."""
        joint = self.base.oscillation
        apart = sum(term.best_log_likelihood(ordering) for term in joint.measurements)
        return 2 * (apart - joint.best_log_likelihood(ordering))

    @property
    def _delta_chi2(self) -> float:
        added = sum(term.value for term in self.base.terms if isinstance(term, DeltaChi2))
        return (self.base.oscillation.delta_chi2 or 0.0) + added


def _engine_error(result: BayesFactor) -> float:
    return float(max(result.ln_b_error**2 - result.input_error**2, 0.0) ** 0.5)
