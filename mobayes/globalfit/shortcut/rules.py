"""Quadrature rules over the priors of the table's four parameters."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import roots_legendre

from mobayes.experiments.parameter_priors import ParameterPrior
from mobayes.physics.masses import Array


class PriorRule(NamedTuple):
    """Σ weight · f(node) is the mean of f over a prior."""

    nodes: Array
    weights: Array


def prior_rule(prior: ParameterPrior, width: float, fewest: int) -> PriorRule:
    """The rule for a likelihood whose peaks are at least ``width`` wide."""
    if not prior.free:
        return PriorRule(np.array([prior.low]), np.ones(1))
    span = prior.high - prior.low
    if prior.sd or prior.periodic:  # the trapezoid rule, whose error here is exp(−2π² (width/step)²)
        step = 1.25 / math.hypot(1 / width, 1 / prior.sd if prior.sd else 0)
        count = max(fewest, math.ceil(span / step))
        nodes = prior.low + span * (np.arange(count) + 0.5) / count
        weights = np.exp(-0.5 * ((nodes - prior.centre) / prior.sd) ** 2) if prior.sd else np.ones(count)
    else:  # Gauss-Legendre, whose error is exp(−8 (count · width/span)²)
        nodes, weights = roots_legendre(max(fewest, math.ceil(1.1 * span / width) + 3))
        nodes = prior.centre + span / 2 * nodes
    return PriorRule(nodes, weights / weights.sum())
