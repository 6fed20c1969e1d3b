"""The burn-in of a Markov chain's parts, and whether they agree with each other."""

from dataclasses import dataclass

import numpy as np

from mobayes.core.errors import InputError
from mobayes.formats.chains.parts import ChainPart, pooled
from mobayes.likelihoods.curves.density import variance_of_sum
from mobayes.physics.masses import Array

BURN_IN = 0.3
_NEAR = 3.0  # in ln L: MontePython's distance from the best fit, within which a chain has arrived
_FAR = 5.0  # standard errors between a part and the others...
_MATTERS = 0.25  # ...and standard deviations of the samples, for it to disagree
_BLOCKS = 512
_MANY = 8  # parts
_SD_PER_MAD = 1.4826  # a Gaussian's standard deviation over its median absolute deviation


@dataclass(frozen=True)
class ConvergedLevel:
    """How well the converged rows of a chain fit, in −ln L."""

    arrived: float  # a part has burnt in once it is below this
    stuck: float  # and is stuck if nine of its rows in ten are above this

    @classmethod
    def of(cls, parts: list[ChainPart]) -> "ConvergedLevel | None":
        """From the second halves of the parts that fit best, up to half of all rows."""
        halves = [part.misfit[len(part) // 2 :] for part in parts if part.misfit is not None and len(part)]
        if len(halves) < len(parts):
            return None
        halves.sort(key=np.median)
        ends = np.cumsum([len(half) for half in halves])
        typical = np.concatenate(halves[: 1 + int(np.searchsorted(ends, ends[-1] / 2))])
        arrived = max(float(typical.min()) + _NEAR, float(np.quantile(typical, 0.9)))
        return cls(arrived, max(arrived, float(np.quantile(typical, 0.99))) + _NEAR)

    def arrival(self, part: ChainPart) -> int:
        """The first row that fits as well as the converged ones, or 0 if there is none."""
        return 0 if part.misfit is None else int(np.argmax(part.misfit <= self.arrived))

    def is_stuck(self, part: ChainPart) -> bool:
        return part.misfit is not None and len(part) > 0 and bool(np.quantile(part.misfit, 0.1) > self.stuck)


def automatic_burn_in(part: ChainPart, fit: ConvergedLevel | None) -> int:
    """The first 30% of the rows; or more, until the proposal stopped changing and the chain neared the best fit."""
    arrival = 0 if fit is None else fit.arrival(part.rows(slice(part.adapting, None)))
    return max(int(BURN_IN * len(part)), part.adapting + arrival)


def check_agreement(chain: str, parts: list[ChainPart], independent: bool = False) -> None:
    """Refuse a chain if one part's samples of the mass lie elsewhere, or spread otherwise, than the others'.

    The statistics are the weighted means of a sample's rank, and of the rank's distance from the middle. A part's
    variance allows for autocorrelation. It is at least what the typical part would have at its length, since one that
    hardly moves looks precise. A nested run's rows are ``independent``: their sorting is no autocorrelation.
    """
    parts = [part for part in parts if len(part) > 1 and part.weights.sum() > 0]
    if len(parts) < 2:
        return
    some = pooled(parts).rows(slice(None, None, 1 + sum(map(len, parts)) // 50_000))
    some = some.rows(np.argsort(some.mass))
    below = np.cumsum(some.weights) / max(some.weights.sum(), 1e-300)
    estimates = [_means(np.interp(part.mass, some.mass, below), part.weights, independent) for part in parts]
    means, variances = np.array(estimates).transpose(1, 0, 2)  # each [part, statistic]
    rows = np.array([[len(part)] for part in parts])
    variances = np.maximum(variances, np.median(variances * rows, axis=0) / rows)
    if len(parts) >= _MANY:  # their scatter shows a memory that is too long to be seen within one
        deviations = np.abs(means - np.median(means, axis=0)) * np.sqrt(rows)
        variances = np.maximum(variances, (_SD_PER_MAD * np.median(deviations, axis=0)) ** 2 / rows)
    others_rows = rows.sum() - rows
    others_means = ((rows * means).sum(axis=0) - rows * means) / others_rows
    others_variances = ((rows**2 * variances).sum(axis=0) - rows**2 * variances) / others_rows**2
    gaps = np.abs(means - others_means)
    pulls = np.where(gaps > _MATTERS / np.sqrt(12), gaps / np.sqrt(variances + others_variances + 1e-12), 0).max(axis=1)
    worst = parts[int(np.argmax(pulls))]
    if pulls.max() > _FAR:
        others = [part for part in parts if part is not worst]
        rest = others[0].label if len(others) == 1 else f"the other {len(others)}"
        raise InputError(
            f"In the chain '{chain}', {worst.label} disagrees with {rest}: its mass is {_summary([worst])}, against "
            f"{_summary(others)}. The run has not converged, or these are different analyses. Run it for longer; or, "
            "if that part is stuck or belongs elsewhere, take it out."
        )


def _means(ranks: Array, weights: Array, independent: bool) -> tuple[Array, Array]:
    """The two statistics, both uniform from 0 to 1 over all samples, and their variances."""
    values = np.column_stack([ranks, np.abs(2 * ranks - 1)])
    shares = weights / weights.sum()
    means = shares @ values
    if independent:
        return means, shares**2 @ (values - means) ** 2
    starts = np.linspace(0, len(ranks), min(_BLOCKS, len(ranks)), endpoint=False).astype(int)
    return means, variance_of_sum(np.add.reduceat(shares[:, None] * (values - means), starts))


def _summary(parts: list[ChainPart]) -> str:
    rows = pooled(parts)
    mean = np.average(rows.mass, weights=rows.weights)
    return f"{mean:.3g} ± {np.sqrt(np.average((rows.mass - mean) ** 2, weights=rows.weights)):.2g}"
