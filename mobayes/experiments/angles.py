"""Gaussian measurements of the mixing angles and δCP."""

import hashlib
from collections.abc import Mapping

import numpy as np

from mobayes.experiments.dataset import Dataset
from mobayes.experiments.parameters import OscillationPoints
from mobayes.likelihoods.splitting_product import WINDOW
from mobayes.physics.angle_basis import wrapped
from mobayes.physics.masses import Array, Ordering, Range


class MeasuredAngle(Dataset):
    """χ² = ((x − mean)/sd)². For δCP, x − mean is the shorter way round the circle.

    Args:
        name: Of the preset.
        parameter: ``s12sq``, ``s13sq``, ``s23sq`` or ``delta``.
        measured: The mean and sd under each ordering.
    """

    def __init__(self, name: str, parameter: str, measured: Mapping[Ordering, tuple[float, float]]) -> None:
        self.name, self.parameters, self.measured = name, (parameter,), dict(measured)

    def chi2(self, points: OscillationPoints) -> Array:
        (parameter,), (mean, sd) = self.parameters, self.measured[points.ordering]
        distance = points[parameter] - mean
        if parameter == "delta":
            distance = wrapped(distance)
        return np.asarray((distance / sd) ** 2)

    def support(self, ordering: Ordering) -> dict[str, Range]:
        mean, sd = self.measured[ordering]
        return {self.parameters[0]: (mean - WINDOW * sd, mean + WINDOW * sd)}

    def digest(self) -> str:
        return hashlib.sha256(repr((self.parameters, self.measured)).encode()).hexdigest()
