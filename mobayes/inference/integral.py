"""The one way into the integral over the masses.

    Z = ∫∫∫ π(m_lightest, dm21, |dm31|) L(m_lightest, dm21, |dm31|) d ln m_lightest d dm21 d|dm31|

for one ordering, with the prior π and the likelihood L. Every evidence by quadrature comes from :func:`integrate`:

1. All priors and likelihoods are summed on nodes that they share (``shared_nodes``).
2. A pair that is still out of tolerance gets nodes of its own, since another's kinks may have held it up.
3. What even those cannot resolve goes to the adaptive integral (``adaptive``): splittings with wide errors, a prior
   whose edge cuts through them, or a narrow feature in a user's function.
"""

from collections.abc import Container, Sequence

import numpy as np

from mobayes.core.errors import MobayesError
from mobayes.core.progress import counted
from mobayes.inference.adaptive import Adaptive
from mobayes.inference.problem import Problem
from mobayes.inference.shared_nodes import on_shared_nodes
from mobayes.inference.shared_nodes.evidences import Cell, Evidences
from mobayes.likelihoods.term import Likelihood
from mobayes.physics.masses import Ordering
from mobayes.priors import Prior
from mobayes.results.evidence import Evidence


def integrate(
    ordering: Ordering,
    priors: Sequence[Prior],
    likelihoods: Sequence[Likelihood],
    tolerance: float,
    with_kl: bool = True,
    unwanted: Container[Cell] = (),
) -> Evidences:
    """ln Z of every likelihood under every prior. A pair that has none has the reason among the ``refusals``.

    Args:
        ordering: NO or IO.
        priors: Of the masses.
        likelihoods: Those that share their term objects share the work.
        tolerance: The largest error of each ln Z.
        with_kl: Whether the posterior's mean of ln L is needed, which gives the KL divergence.
        unwanted: Pairs that are not worth an integral of their own, as when the other ordering has been refused.
    """
    found = on_shared_nodes(ordering, priors, likelihoods, tolerance, with_kl)
    unsolved = np.isnan(found.ln_z)
    for row, column in counted(np.argwhere(unsolved | found.cut).tolist(), f"Evidences of {ordering}"):
        if (row, column) in unwanted:
            continue
        try:
            problem = Problem(priors[column], likelihoods[row], ordering)  # refuses a box that excludes the best fit
            if unsolved[row, column] and unsolved.size > 1:
                found.store((row, column), integrate_one(problem, tolerance))
            elif unsolved[row, column]:
                found.store((row, column), Adaptive(tolerance).run(problem))
        except MobayesError as refusal:
            found.refusals[row, column] = refusal
    return found


def integrate_one(problem: Problem, tolerance: float) -> Evidence:
    """The evidence of one prior with one likelihood. It raises if there is none."""
    return integrate(problem.ordering, [problem.prior], [problem.likelihood], tolerance).evidence(0, 0)
