"""The χ² of spectra at the nodes of a scan, already minimised over every other parameter.

In a variable such as y = 2√m, the Poisson χ² is nearly |r|² with r = y − y(counts). At each |dm32| of the scan, y is
taken as linear in the other parameters, and in |dm32| between the nodes. With A their derivatives in units of the
priors' widths,

    min χ² = |r|² − |Qᵀr|²,    where Q Qᵀ = A (1 + AᵀA)⁻¹ Aᵀ.
"""

import math
from functools import lru_cache

import numpy as np

from mobayes.experiments.derivatives import Differences
from mobayes.experiments.parameters import BEAM_ANGLES, DM32, Mask
from mobayes.experiments.rates.poisson import FLOOR, PoissonChi2
from mobayes.globalfit.objective import Objective
from mobayes.physics.angle_basis import PROBE_ANGLES, angle_basis, probes_to_basis
from mobayes.physics.masses import Array

_WIDEST = 10.0  # stands in for the width of a free pull


class LinearisedSpectra:
    """It serves any counts of one design.

    Args:
        poisson: The design's χ² under one ordering.
        guess: A point, whose parameters all the nodes have but for these three:
        splittings, angles: The nodes' |dm32|, and their rows of δCP and s23².
        widths: Of each parameter's prior, or 0 if it is not to move.
    """

    def __init__(self, poisson: PoissonChi2, guess: Array, splittings: Array, angles: Array, widths: Array) -> None:
        self._poisson = poisson
        centres = np.tile(guess, (len(splittings), 1))
        centres[:, DM32] = splittings
        expected, self._directions = self._projections(centres, widths)  # Q as [dm32, term, direction]
        self._roots = poisson.stabilised(self._at_all_angles(centres, angles) if len(angles) > 1 else expected[:, None])
        self._projected = self._roots @ self._directions  # [dm32, angles, direction]
        self._offsets = _squares(self._roots) - _squares(self._projected)

    def chi2(self, counts: Array) -> Array:
        """As [toy, node], for counts [toy, bin]. The squares are multiplied out, which leaves two matrix products."""
        roots = self._poisson.stabilised(self._poisson.by_term(np.asarray(counts, dtype=float)))
        projected = roots @ self._directions  # [dm32, toy, direction]
        products = (self._roots.reshape(self._offsets.size, -1) @ roots.T).reshape(*self._offsets.shape, -1)
        chi2 = self._offsets[..., None] - 2 * (products - self._projected @ projected.mT)
        chi2 += (_squares(roots) - _squares(projected))[:, None]
        return np.asarray(chi2.reshape(self._offsets.size, -1).T)

    def _at_all_angles(self, centres: Array, angles: Array) -> Array:
        """Counts [dm32, angles, term], from those at the seven probes."""
        probes = np.repeat(centres[:, None], len(PROBE_ANGLES), axis=1)
        probes[..., BEAM_ANGLES] = PROBE_ANGLES
        counts = self._poisson.by_term(self._poisson.rates.expected(probes.reshape(-1, centres.shape[1])))
        return angle_basis(angles) @ probes_to_basis() @ counts.reshape(len(centres), len(PROBE_ANGLES), -1)

    def _projections(self, centres: Array, widths: Array) -> tuple[Array, Array]:
        """The counts at each of the centres, and Q."""
        rates, moving = self._poisson.rates, np.flatnonzero(widths)
        differences, identity = Differences(rates.steps, moving, central=0), np.eye(len(moving))
        expected, directions = [], []
        for batch in rates.batches(len(centres), differences):
            found = rates.derivatives(centres[batch], differences)
            expected.append(self._poisson.by_term(found.expected))
            jacobian = self._poisson.by_term(found.jacobian).mT
            a = jacobian * widths[moving] / self._poisson.scatter(expected[-1])[..., None]
            root = np.linalg.cholesky(identity + (1 + 1e-12 * identity) * (a.mT @ a))
            directions.append(a @ np.linalg.inv(root).mT)
        return np.concatenate(expected), np.concatenate(directions)


def linearised(objective: Objective, nodes: Array, varies: Mask) -> LinearisedSpectra:
    """For the objective's spectra at nodes [dm32, angles, parameter]. It is kept for the next fit of that design."""
    poisson, columns = _poisson_and_columns(objective)
    widths = np.array([each.sd or min(each.high - each.low, _WIDEST) for each in objective.priors]) * varies
    widths[DM32], widths[BEAM_ANGLES] = np.ptp(nodes[:2, 0, DM32]) / 2, 0
    guess = nodes[0, 0].copy()
    if nodes.shape[1] > 1:
        guess[BEAM_ANGLES] = np.where(varies, objective.guess, guess)[BEAM_ANGLES]
    arrays = guess[columns], nodes[:, 0, DM32], nodes[0][:, BEAM_ANGLES], widths[columns]
    return _linearised(poisson, *(each.tobytes() for each in arrays))


@lru_cache(maxsize=8)
def _linearised(poisson: PoissonChi2, *arrays: bytes) -> LinearisedSpectra:
    guess, splittings, angles, widths = map(np.frombuffer, arrays)
    return LinearisedSpectra(poisson, guess, splittings, angles.reshape(-1, 2), widths)


def dm32_steps(objective: Objective, guess: Array, low: float, high: float) -> tuple[float, float]:
    """The step in |dm32| over which the counts are nearly linear, and the one that turns their phase by a radian."""
    poisson, columns = _poisson_and_columns(objective)
    return _dm32_steps(poisson, tuple(guess[columns]), low, high)


@lru_cache(maxsize=8)
def _dm32_steps(poisson: PoissonChi2, guess: tuple[float, ...], low: float, high: float) -> tuple[float, float]:
    probes = np.tile(guess, (3, 1))
    probes[:, DM32] = np.linspace(low, high, 3)
    found = poisson.rates.derivatives(probes, Differences(poisson.rates.steps, np.array([DM32]), central=1))
    variance = np.abs(found.expected) + FLOOR
    first, second = (math.sqrt((each**2 / variance).sum() / 3) for each in (found.jacobian[:, 0], found.second[:, 0]))
    radian = min(first / second, 1e-3) if first > 1e-3 and second else 1e-3
    return min(0.7 * radian, math.sqrt(8 / max(second, 1.0))), radian


def _poisson_and_columns(objective: Objective) -> tuple[PoissonChi2, slice]:
    assert objective.spectra is not None
    poisson = objective.spectra.poisson(objective.ordering)
    return poisson, slice(len(poisson.rates.steps))


def _squares(vectors: Array) -> Array:
    return np.einsum("...i,...i->...", vectors, vectors)
