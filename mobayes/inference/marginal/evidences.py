"""What the shared nodes give for one ordering."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mobayes.inference.marginal.nodes import Nodes
from mobayes.likelihoods.assessment import Posterior
from mobayes.likelihoods.term import Likelihood
from mobayes.physics.masses import Array, Ordering
from mobayes.priors import Prior
from mobayes.results.evidence import Evidence


@dataclass(frozen=True)
class Centre:
    """One likelihood along the middle row of the nodes on which it was integrated."""

    nodes: Nodes
    places: list[int]  # of the priors of those nodes, among all
    likelihood: Array

    def posterior(self) -> Posterior:
        """With a row of shares for each of those priors."""
        shares = self.likelihood * self.nodes.weights.of_integral[self.nodes.rows // 2].T
        return Posterior(self.nodes.centre, shares / shares.sum(axis=1, keepdims=True))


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

    def evidence(self, likelihood: int, prior: int) -> Evidence:
        ln_z, error = float(self.ln_z[likelihood, prior]), float(self.error[likelihood, prior])
        return Evidence.by_quadrature(ln_z, error, float(self.mean_log_l[likelihood, prior]), self.tolerance)
