"""ln B as a sum: the prior's preference, the oscillation Δχ², comparing the splittings, and each further data set."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations

import numpy as np

from mobayes.core.errors import InputError
from mobayes.inference.estimate import Estimate
from mobayes.inference.solution import Solution, solve
from mobayes.likelihoods.assessment import MODEL
from mobayes.likelihoods.term import DeltaChi2, Likelihood, Oscillation, Term, log_l_of_splittings
from mobayes.physics.masses import ORDERINGS
from mobayes.priors import Prior
from mobayes.results.bayes_factor import BayesFactor

MOST_TERMS = 6  # beside the oscillation data; every subset of them is computed
_TOLERANCE = 1e-3  # for the other orders
_NEGLIGIBLE = 1e-3  # of ln B
_NODES = 201  # along each splitting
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

    def solved(self, priors: Sequence[Prior]) -> Solution:
        """Every subset of the further data sets, to 1e-3."""
        return solve(priors, [self.with_terms(subset) for subset in self._subsets], _TOLERANCE, with_kl=False)

    def parts(self, solution: Solution, column: int, steps: Sequence[BayesFactor | None]) -> list[Part]:
        """Under one prior of a solution, from the results of ``earlier_steps`` and of the whole likelihood.

        Each part is the difference of two steps, in which the noise of an earlier chain or table largely cancels.
        A step that is ``None`` is taken from the solution.
        """
        subsets = self._subsets
        estimates = {subset: solution.estimate(row, column) for row, subset in enumerate(subsets)}
        totals = []
        for count, step in enumerate(steps):
            subset = tuple(range(count))
            if step is not None:
                totals.append(replace(estimates[subset], value=step.ln_b, numerical_error=_engine_error(step)))
            elif refusal := solution.refusals.get((subsets.index(subset), column)):
                raise refusal
            else:
                totals.append(estimates[subset])
        half = self._delta_chi2 / 2
        oscillation = self.base.oscillation
        of_splittings = self._of_flat_priors - oscillation.fitted_delta_chi2() / 2
        if not oscillation.redundant and abs(of_splittings) < _NEGLIGIBLE:
            of_splittings = 0.0
        of_models = Estimate(
            0.0, shifts={key: each for key, each in totals[0].shifts.items() if key.uncertainty == MODEL}
        )
        own = totals[0] - Estimate(half + of_splittings) - of_models
        parts = [
            Part("prior", own.value, own.error, (own.value, own.value)),
            Part("delta_chi2", half, of_models.error, (half, half)),
        ]
        if oscillation.redundant or of_splittings:
            parts.append(Part("splittings", of_splittings, 0.0, (of_splittings, of_splittings)))
        refused = {subsets[row] for row, place in solution.refusals if place == column}
        for place, term in enumerate(self.further):
            change, changes = totals[place + 1] - totals[place], []
            for before in subsets:
                after = tuple(sorted({*before, place}))
                if place not in before and before != tuple(range(place)) and not refused & {before, after}:
                    changes.append(estimates[after].value - estimates[before].value)
            span = min([change.value, *changes]), max([change.value, *changes])
            parts.append(Part(term.name, change.value, change.error, span))
        return parts

    @property
    def _subsets(self) -> list[tuple[int, ...]]:
        places = range(len(self.further))
        return [each for size in range(len(places) + 1) for each in combinations(places, size)]

    @cached_property
    def _of_flat_priors(self) -> float:
        return _ln_b_under_flat_priors(self.base.oscillation)

    @property
    def _delta_chi2(self) -> float:
        added = sum(term.value for term in self.base.terms if isinstance(term, DeltaChi2))
        return self.base.oscillation.fitted_delta_chi2() + added


def _ln_b_under_flat_priors(oscillation: Oscillation) -> float:
    """ln of ∫ L d(dm21) d|dm31| for NO over that for IO: all that the oscillation data say with no prior on the masses.

    Beside Δχ²/2 it holds how much better the measurements agree under NO, and the ratio of the errors.
    """
    ln_z = []
    for ordering in ORDERINGS:
        small, large = (np.linspace(max(low, 1e-12), high, _NODES) for low, high in oscillation.window(ordering))
        log_l = log_l_of_splittings([oscillation], ordering, small[:, None], large)
        ln_z.append(log_l.max() + np.log(np.trapezoid(np.trapezoid(np.exp(log_l - log_l.max()), large), small)))
    return float(ln_z[0] - ln_z[1])


def _engine_error(result: BayesFactor) -> float:
    return float(max(result.ln_b_error**2 - result.input_error**2, 0.0) ** 0.5)
