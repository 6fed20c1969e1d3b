"""The tests that make up the check of fit.

A joint test of all data has a degree of freedom for each data set, so one that measures nothing would hide a tension
among the others. So each part of the data is also tested by itself.
"""

from dataclasses import dataclass
from itertools import combinations

from mobayes.likelihoods.term import DeltaChi2, Likelihood, Oscillation, Term


@dataclass(frozen=True)
class ProbeComparison:
    """Some probes of the masses against the oscillation data, and against each other."""

    likelihood: Likelihood
    tests_oscillation: bool  # whether the oscillation terms may disagree among themselves, or count as one

    @property
    def data_sets(self) -> tuple[Term, ...]:
        """Those that are each fitted alone."""
        if self.tests_oscillation:
            return self.likelihood.factors
        return (self.likelihood.oscillation, *probes_of(self.likelihood))

    @property
    def between(self) -> tuple[str, ...]:
        return tuple(term.name for term in self.data_sets if not isinstance(term, DeltaChi2))

    @property
    def redundant(self) -> int:
        return self.likelihood.oscillation.redundant if self.tests_oscillation else 0


def probes_of(likelihood: Likelihood) -> list[Term]:
    """The factors other than the oscillation data."""
    return [term for term in likelihood.factors if not isinstance(term, Oscillation | DeltaChi2)]


def partial_comparisons(likelihood: Likelihood) -> list[ProbeComparison]:
    """Beside the joint test: each probe and each pair of probes with the oscillation data, and those data alone."""
    oscillation, probes = likelihood.oscillation, probes_of(likelihood)
    is_redundant = oscillation.redundant > 0
    groups = [group for size in (1, 2) for group in combinations(probes, size) if size < len(probes) or is_redundant]
    found = [
        ProbeComparison(Likelihood((*oscillation.measurements, *group)), tests_oscillation=False) for group in groups
    ]
    if probes and is_redundant:
        found.append(ProbeComparison(Likelihood(oscillation.measurements), tests_oscillation=True))
    return found


def oscillation_pairs(likelihood: Likelihood) -> list[tuple[Oscillation, Oscillation]]:
    """Among three or more oscillation terms, each pair that measures the same splitting."""
    terms = likelihood.oscillation.measurements
    return [pair for pair in combinations(terms, 2) if len(terms) > 2 and shared_splittings(*pair)]


def shared_splittings(first: Oscillation, second: Oscillation) -> int:
    return sum(map(min, first.times_measured, second.times_measured))
