"""The evidences of one ordering, for each likelihood under each prior."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mobayes.core.errors import MobayesError
from mobayes.inference.shared_nodes.nodes import Nodes
from mobayes.likelihoods.assessment import PosteriorNodes
from mobayes.likelihoods.term import Likelihood
from mobayes.physics.masses import Array, Ordering
from mobayes.priors import Prior
from mobayes.results.evidence import Evidence

Cell = tuple[int, int]  # the places of a likelihood and of a prior


@dataclass(frozen=True)
class Centre:
    """One likelihood along the middle row of the nodes on which it was integrated."""

    nodes: Nodes
    places: list[int]  # of the priors of those nodes, among all
    likelihood: Array

    def posterior(self) -> PosteriorNodes:
        """With a row of shares for each of those priors."""
        shares = self.likelihood * self.nodes.weights.of_integral[self.nodes.rows // 2].T
        return PosteriorNodes(self.nodes.centre, shares / shares.sum(axis=1, keepdims=True))


class Evidences:
    """``ln_z``, its ``error`` and the posterior's ``mean_log_l``, as [likelihood, prior]. Unsolved entries are NaN.

    ``best_log_l`` is, for each likelihood, about its largest ln L at any masses.
    """

    def __init__(
        self,
        ordering: Ordering,
        priors: Sequence[Prior],
        likelihoods: Sequence[Likelihood],
        tolerance: float,
        with_kl: bool,
    ) -> None:
        self.ordering, self.priors, self.likelihoods = ordering, priors, likelihoods
        self.tolerance, self.with_kl = tolerance, with_kl
        self.ln_z, self.error, self.mean_log_l = np.full((3, len(likelihoods), len(priors)), np.nan)
        self.best_log_l = np.full(len(likelihoods), np.nan)
        self.centres: list[list[Centre]] = [[] for _ in likelihoods]
        self.cut = np.zeros(self.ln_z.shape, dtype=bool)  # whether the prior's box cuts into the splittings
        self.refusals: dict[Cell, MobayesError] = {}
        self._solved_alone: dict[Cell, Evidence] = {}

    def store(self, cell: Cell, evidence: Evidence) -> None:
        """Fill in a pair that the shared nodes left open."""
        self._solved_alone[cell] = evidence
        self.ln_z[cell], self.error[cell] = evidence.ln_z, evidence.ln_z_error

    def evidence(self, row: int, column: int) -> Evidence:
        """Of one pair. If that was refused, the refusal is raised."""
        cell = row, column
        if cell in self.refusals:
            raise self.refusals[cell]
        if cell in self._solved_alone:
            return self._solved_alone[cell]
        ln_z, error, mean_log_l = float(self.ln_z[cell]), float(self.error[cell]), float(self.mean_log_l[cell])
        return Evidence.by_quadrature(ln_z, error, mean_log_l, self.tolerance)
