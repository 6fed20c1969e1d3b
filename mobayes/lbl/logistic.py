"""A logistic regression on one variable."""

from typing import Any

import numpy as np
from scipy.special import expit, log_expit

from mobayes.experiments.derivatives import Quadratic
from mobayes.experiments.parameters import Indices
from mobayes.globalfit.minimiser import Box, minimise
from mobayes.physics.masses import Array


def logistic_regression(x: Array, labels: Any) -> tuple[float, float]:
    """The a and b that minimise −Σ ln p(label) + a²/2, where logit p(True) = a x + b.

    The penalty keeps the slope finite if x separates the labels completely.
    """
    features, penalty = np.array([x, np.ones_like(x)]), np.array([1.0, 0.0])

    def expand(_: Indices, points: Array) -> Quadratic:
        (coefficients,) = points
        logits = coefficients @ features
        p = expit(logits)
        value = -log_expit(np.where(labels, logits, -logits)).sum() + penalty @ coefficients**2 / 2
        gradient = features @ (p - labels) + penalty * coefficients
        hessian = (features * p * (1 - p)) @ features.T + np.diag(penalty)
        return Quadratic(np.array([value]), gradient[None], hessian[None])

    everywhere = Box(np.full(2, -np.inf), np.full(2, np.inf), scale=np.ones(2))
    _, ((slope, offset),) = minimise(
        expand, np.array([[1.0, 0.0]]), np.zeros(1, dtype=int), everywhere, 1e-6
    ).polished()
    return float(slope), float(offset)
