"""The prior and likelihood as a nested sampler calls them, one point at a time.

A sampler must never see a zero likelihood. PolyChord drops such points, which renormalises the prior, and a flat floor
breaks the ranking on which every nested sampler relies. So each kind of hopeless point gets its own sloping band of
ln L, far below any that carries weight and above PolyChord's zero of −1e30.
"""

from collections.abc import Callable
from math import inf, log, log1p

from mobayes.core.errors import ComputationError
from mobayes.inference.problem import Problem
from mobayes.physics.masses import Array, Masses

COMPRESSED_BELOW = -1e20
_ZERO_LIKELIHOOD = -1e23
_UNPHYSICAL = -1e26


def callbacks(problem: Problem, patience: int) -> tuple[Callable[[Array], list[float]], Callable[[Array], float]]:
    """The map from the unit cube, and ln L. After ``patience`` points that all have zero likelihood, ln L raises."""
    prior, ordering = problem.prior, problem.ordering
    from_cube, to_masses = prior.from_cube, prior.masses
    constraint = prior.log_constraint if prior.constrained else None
    weight = prior.log_weight if prior.weighted else None
    terms = [term.log_likelihood for term in problem.likelihood.factors]
    oscillation = problem.likelihood.oscillation.log_likelihood
    zeros_left: float = patience

    def transform(cube: Array) -> list[float]:
        return from_cube(cube.tolist())

    def log_likelihood(parameters: Array) -> float:
        nonlocal zeros_left
        values = parameters.tolist()
        masses = to_masses(values, ordering)
        if not isinstance(masses, Masses):
            return _UNPHYSICAL * (1 + log1p(masses))
        total = constraint(values) if constraint else 0.0
        if weight:
            total += weight(values)
        for term in terms:
            total += term(masses)
        if COMPRESSED_BELOW < total < inf:
            zeros_left = inf
            return total
        if -inf < total < 0:
            return COMPRESSED_BELOW * (1 + log(total / COMPRESSED_BELOW))
        zeros_left -= 1
        if total != -inf or zeros_left < 0:
            what = "zero wherever the sampler looked" if total == -inf else "NaN or infinite"
            raise ComputationError(f"The likelihood is {what}, for {problem}.")
        return _ZERO_LIKELIHOOD * (1 + log1p(min(abs(oscillation(masses)), 1e300)))

    return transform, log_likelihood
