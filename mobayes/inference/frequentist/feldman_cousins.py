"""The upper limit on Σ by the construction of Feldman and Cousins (arXiv:physics/9711021)."""

from collections.abc import Sequence

import numpy as np
from scipy.special import ndtr

from mobayes.inference.fit.gaussian_form import GaussianForm
from mobayes.physics.masses import Masses

_ABOVE_FLOOR = np.append(0, np.geomspace(1e-8, 1e4, 20_000))  # eV
_MEANS = np.linspace(0, 2.5, 2501)  # errors above the larger of the floor and the measurement


def upper_limit(forms: Sequence[GaussianForm], floor: float, confidence: float = 0.95) -> float:
    """For measurements of Σ ≥ ``floor``, which are first joined into one unit Gaussian.

    A mean μ, counted from the floor, is accepted if the measurement y is not among the outcomes that it fits worst. By
    Δχ² = (y − μ)² − min(y, 0)², the share that it fits still worse is Φ(y − μ) + Φ(−√Δχ²).
    """
    sums = floor + _ABOVE_FLOOR
    masses = Masses("NO", sums / 3, sums / 3, sums / 3, 0.0, 0.0)
    residuals = np.array([form.observed - form.position(masses) for form in forms])
    steps = -np.diff(residuals)
    lengths = np.linalg.norm(steps, axis=0) + 1e-300
    position = np.append(0, np.cumsum(lengths))
    best = min(int((residuals**2).sum(axis=0).argmin()), len(lengths) - 1)
    measured = position[best] + residuals[:, best] @ steps[:, best] / lengths[best]

    means = max(measured, 0) + _MEANS
    delta_chi2 = np.maximum((measured - means) ** 2 - min(measured, 0) ** 2, 0)
    worse = ndtr(measured - means) + ndtr(-np.sqrt(delta_chi2))
    return float(np.interp(np.interp(confidence - 1, -worse, means), position, sums))
