"""The Bayes factor of Majorana over Dirac neutrinos, from double-beta searches."""

import math
from dataclasses import replace

import numpy as np

from mobayes.core.errors import MobayesError
from mobayes.core.formatting import exponential
from mobayes.inference.input_check import InputCheck
from mobayes.inference.integral import integrate
from mobayes.likelihoods.double_beta.term import double_beta_factor, with_majorana_probability, without_searches
from mobayes.likelihoods.term import Likelihood
from mobayes.physics.masses import ORDERINGS, Ordering
from mobayes.priors import Prior

_TOLERANCE = 1e-3


def with_majorana_odds(input_check: InputCheck, prior: Prior, likelihood: Likelihood) -> InputCheck:
    """Add ln B of Majorana over Dirac to the notes and to each search's record.

    It is the ratio of the evidences at P = 1 and at P = 0: within each ordering, and summed over both at equal odds.
    """
    searches = double_beta_factor(likelihood)
    if searches is None or prior.majorana_probability is not None:
        return input_check
    other_data = without_searches(likelihood)
    try:
        hypotheses = [with_majorana_probability(likelihood, 1.0), other_data]
        majorana, dirac = np.transpose([_ln_z(prior, hypotheses, ordering) for ordering in ORDERINGS])
    except MobayesError as reason:
        return replace(
            input_check, notes=(*input_check.notes, f"There is no Bayes factor of Majorana over Dirac. {reason}")
        )
    if searches.no_decay == -math.inf:
        facts: dict[str, float | None] = {"ln_b_majorana": None}
        note = "The data rule out Dirac neutrinos: their likelihood is zero if there is no decay."
    else:
        dirac = dirac + searches.no_decay
        both, (normal, inverted) = np.logaddexp(*majorana) - np.logaddexp(*dirac), (majorana - dirac).tolist()
        facts = {"ln_b_majorana": float(both), "ln_b_majorana_no": normal, "ln_b_majorana_io": inverted}
        factor = exponential(both, _TOLERANCE, most=3)
        note = (
            f"The Bayes factor of Majorana over Dirac is {factor} at equal odds of the orderings "
            f"(ln B = {normal:z.3g} within NO, and {inverted:z.3g} within IO)."
        )
    names = {term.name for term in searches.members()}
    inputs = tuple(record | facts if record["name"] in names else record for record in input_check.inputs)
    return replace(input_check, notes=(*input_check.notes, note), inputs=inputs)


def _ln_z(prior: Prior, likelihoods: list[Likelihood], ordering: Ordering) -> list[float]:
    """Without the inputs' errors, which would cost as much again."""
    found = integrate(ordering, [prior], likelihoods, _TOLERANCE, with_kl=False)
    return [found.evidence(row, 0).ln_z for row in range(len(likelihoods))]
