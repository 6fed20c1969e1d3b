"""How the uncertainties of the inputs, such as a chain's sampling noise, become an error of any derived number.

A term lists variations: other curves ln L + δ that it could as well have had. Reweighting the posterior gives

    shift of ln Z = factor × ln ⟨exp δ⟩.

Variations that name the same uncertainty are alternatives, so the largest shift counts. Different uncertainties add in
quadrature: error² = Σ_uncertainties max_variations shift².
"""

from functools import cached_property

import numpy as np

from mobayes.inference.estimate import Cause
from mobayes.likelihoods.assessment import MODEL, PosteriorNodes, offset
from mobayes.likelihoods.term import Likelihood, Term
from mobayes.physics.masses import Array, Masses

_LARGEST_CHANGE = 600.0  # of ln L, which keeps its exponential finite


class InputUncertainties:
    """The variations of a likelihood. It remembers their values at each set of nodes that it has seen.

    ``factors`` may stand in for the likelihood's own.
    """

    def __init__(self, likelihood: Likelihood, factors: tuple[Term, ...] | None = None) -> None:
        listed = [
            (term.uncertainty_key, number, each)
            for term in factors or likelihood.factors
            for number, each in enumerate(term.variations())
        ]
        listed += [(name, 0, offset(MODEL, error)) for name, error in likelihood.model_errors().items()]
        self.causes = [Cause(name, variation.uncertainty, number) for name, number, variation in listed]
        self.variations = [variation for _, _, variation in listed]
        self.factors = np.array([variation.factor for variation in self.variations])
        baselines = {place: each.baseline for place, each in enumerate(self.variations) if each.baseline}
        self._changes = [*(variation.change for variation in self.variations), *baselines.values()]
        self._with_baseline = list(baselines)
        self._seen: dict[int, tuple[Masses, Array]] = {}

    def __bool__(self) -> bool:
        return bool(self.causes)

    def ratios(self, masses: Masses) -> Array:
        """[node, change]: the varied likelihood over the likelihood, for each variation and then each baseline."""
        if id(masses) not in self._seen:
            changes = np.empty((len(masses.m1), len(self._changes)))
            for column, change in enumerate(self._changes):
                changes[:, column] = change(masses)
            self._seen[id(masses)] = masses, np.exp(np.clip(changes, -_LARGEST_CHANGE, _LARGEST_CHANGE))
        return self._seen[id(masses)][1]

    def shifts_of_ln_z(self, posterior: PosteriorNodes) -> Array:
        """factor × ln⟨exp(change)⟩ for each variation, along a new last axis."""
        return self.shifts(np.log(posterior.shares @ self.ratios(posterior.masses)))

    def shifts(self, moves: Array) -> Array:
        """The shift of some number under each variation: factor × (its move − the move under its baseline, if any).

        Args:
            moves: How far each column of :meth:`ratios` moves that number, along the last axis.
        """
        shifts = moves[..., : len(self.variations)].copy()
        shifts[..., self._with_baseline] -= moves[..., len(self.variations) :]
        return np.asarray(self.factors * shifts)

    def by_cause(self, shifts: Array) -> dict[Cause, float]:
        return dict(zip(self.causes, shifts.tolist(), strict=True))

    def error(self, shifts: Array) -> Array:
        """√(Σ_uncertainties max shift²). The last axis of ``shifts`` has one entry for each variation."""
        order, starts = self._by_uncertainty
        return np.asarray(np.sqrt(np.maximum.reduceat(shifts[..., order] ** 2, starts, axis=-1).sum(axis=-1)))

    @cached_property
    def _by_uncertainty(self) -> tuple[list[int], list[int]]:
        """An order in which the variations of each uncertainty stand together, and where each group starts."""
        order = sorted(range(len(self.causes)), key=self.causes.__getitem__)
        uncertainties = [(self.causes[place].term, self.causes[place].uncertainty) for place in order]
        return order, [uncertainties.index(uncertainty) for uncertainty in dict.fromkeys(uncertainties)]
