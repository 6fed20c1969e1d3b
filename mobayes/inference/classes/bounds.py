"""The ends of the range of ln B over each class, with their errors and the priors that attain them."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import logsumexp

from mobayes.core.errors import ComputationError
from mobayes.inference.classes.coverage import zero_likelihood
from mobayes.inference.classes.grid import LightestMassGrid
from mobayes.inference.estimate import Estimate
from mobayes.inference.input_uncertainties import InputUncertainties
from mobayes.likelihoods.assessment import PosteriorNodes
from mobayes.physics.masses import Array, Range

SIGNS = (-1, 1)  # of the low end and the high end
LARGEST_NUMERICAL_ERROR = 0.05  # of ln B
_GRID_ERROR = 1e-4  # of ln B, from the cells
_NO_GAIN = 1e-7  # a change of ln B that is rounding error, so that the prior itself is the extreme
_ZOOMS = 5  # halvings of the cells around an extreme


@dataclass(frozen=True)
class Extreme:
    """One end of a range. ``masses`` are the ranges of the lightest mass that its prior is uniform on, or raised on."""

    ln_b: float
    error: float
    masses: tuple[Range, ...]


def over_any(grid: LightestMassGrid, uncertainties: InputUncertainties) -> list[Extreme]:
    """The extremes of L_NO(m) / L_IO(m). Each is attained with all the weight at one mass."""
    _zoom(grid, lambda: grid.ln_ratio, 2)
    changes = grid.changes(uncertainties)
    ends = _ends(grid, grid.ln_ratio, grid.error.sum(axis=0), input_error(uncertainties, changes[:, 0] - changes[:, 1]))
    return [Extreme(ln_b, error, ((float(grid.x[node]),) * 2,)) for node, ln_b, error in ends]


def over_decreasing(grid: LightestMassGrid, uncertainties: InputUncertainties) -> list[Extreme]:
    """The extremes of ∫ᵃ L_NO / ∫ᵃ L_IO over a. Each is attained by the uniform prior up to a."""

    def running(log_f: Array) -> Array:
        """ln ∫ f up to each edge. At the first edge stands ln f, which gives the limit of a ratio."""
        return np.concatenate([log_f[..., :1], np.logaddexp.accumulate(grid.log_integrals(log_f), axis=-1)], axis=-1)

    def ln_b(log_f: Array) -> Array:
        integrals = running(log_f)
        return np.asarray(integrals[..., 0, :] - integrals[..., 1, :])

    grid.resolve(running=True)
    with np.errstate(invalid="ignore"):  # where both integrals are zero
        _zoom(grid, lambda: ln_b(grid.log_l), 1)
        values = ln_b(grid.log_l)
        numerical = (running(grid.log_l + grid.error) - running(grid.log_l)).sum(axis=0)
        ends = _ends(
            grid, values, numerical, input_error(uncertainties, ln_b(grid.log_l + grid.changes(uncertainties)) - values)
        )
    return [Extreme(value, error, ((float(grid.x[0]), float(grid.x[2 * edge])),)) for edge, value, error in ends]


def _zoom(grid: LightestMassGrid, values: Callable[[], Array], per_cell: int) -> None:
    """Halve the cells beside the least and the greatest of some values, of which each cell has ``per_cell``."""
    for _ in range(_ZOOMS):
        found = values()
        if np.isnan(found).all():
            raise zero_likelihood(grid)
        places = np.array([np.nanargmin(found), np.nanargmax(found)])
        grid.halve(np.concatenate([places - 1, places]) // per_cell)


def input_error(uncertainties: InputUncertainties, moves: Array) -> Array:
    """The error that the inputs give at each place, from moves[change, place] of ln B."""
    if not uncertainties:
        return np.zeros(moves.shape[1])
    return uncertainties.error(uncertainties.shifts(np.nan_to_num(moves.T, posinf=0, neginf=0)))


def _ends(grid: LightestMassGrid, ln_b: Array, numerical: Array, of_inputs: Array) -> list[tuple[int, float, float]]:
    """The place, value and error of the least and the greatest ln B.

    The true extreme may lie elsewhere, where the inputs are noisier. So the error is the smallest one for which two
    errors beyond the end hold every place's own two errors.
    """
    ends, numerical, defined = [], np.nan_to_num(numerical, posinf=0), np.flatnonzero(~np.isnan(ln_b))
    for sign in SIGNS:
        place = int(defined[np.argmax(sign * ln_b[defined])])
        value, error = float(ln_b[place]), 0.0
        if math.isfinite(value):
            inside = sign * (value - ln_b) / 2
            _check_numerical(grid, float(np.nanmax(numerical - inside)))
            error = float(np.nanmax(np.hypot(numerical + _GRID_ERROR, of_inputs) - inside))
        ends.append((place, value, error))
    return ends


def _check_numerical(grid: LightestMassGrid, error: float) -> None:
    if error > LARGEST_NUMERICAL_ERROR:
        raise ComputationError(
            f"The likelihood '{grid.curves[0].likelihood.name}' could not be integrated over the splittings where it "
            "decides a bound, so there is no result. It has a sharp edge there, or pulls the splittings far from "
            "their measured values. A lower --up-to may leave that mass out."
        )


@dataclass(frozen=True)
class Reweighted:
    """An extreme near a prior, with what the likelihood's terms need to judge it."""

    extreme: Extreme
    ln_b: Estimate
    posteriors: list[PosteriorNodes]


def over_near(grid: LightestMassGrid, uncertainties: InputUncertainties, factor: float) -> list[Reweighted]:
    """The extremes of ∫ g f_NO / ∫ g f_IO over 1 ≤ g(m) ≤ ``factor``, on a grid whose curves hold the prior."""
    grid.resolve(running=False)
    for _ in range(_ZOOMS):
        switches = np.concatenate([np.flatnonzero(np.diff(_raised(grid, factor, sign))) for sign in SIGNS])
        grid.halve(np.concatenate([switches, switches + 1]))
    changes, found = grid.changes(uncertainties), []
    for sign in SIGNS:
        raised = _raised(grid, factor, sign)
        log_g = math.log(factor) * raised
        cells = grid.log_integrals(grid.log_l) + log_g
        ln_z = logsumexp(cells, axis=-1)
        varied = logsumexp(grid.log_integrals(grid.log_l + changes) + log_g, axis=-1) - ln_z
        numerical = float((logsumexp(grid.log_integrals(grid.log_l + grid.error) + log_g, axis=-1) - ln_z).sum())
        _check_numerical(grid, numerical)
        shifts = uncertainties.by_cause(uncertainties.shifts(varied[:, 0] - varied[:, 1]))
        ln_b = Estimate(float(ln_z[0] - ln_z[1]), numerical + _GRID_ERROR, shifts)
        extreme = Extreme(ln_b.value, ln_b.error, _stretches(grid, raised))
        found.append(Reweighted(extreme, ln_b, posteriors(grid, cells)))
    return found


def posteriors(grid: LightestMassGrid, cells: Array) -> list[PosteriorNodes]:
    """Of NO and IO, from ln of each cell's integral."""
    shares = np.exp(cells - np.maximum(logsumexp(cells, axis=-1, keepdims=True), -1e300))
    return [
        PosteriorNodes(each.masses(grid.lightest[1::2]), own) for each, own in zip(grid.curves, shares, strict=True)
    ]


def _raised(grid: LightestMassGrid, factor: float, sign: int) -> NDArray[np.bool_]:
    """The cells with g = K. They are those whose own ratio lies beyond B, so each such threshold is tried.

    A cell with next to no weight follows its neighbour, so that the prior has no pieces that change nothing.
    """
    cells = grid.log_integrals(grid.log_l)
    shares = np.exp(cells - logsumexp(cells, axis=1, keepdims=True))
    matter = np.flatnonzero(factor * shares.max(axis=0) > 1e-12)
    order = np.argsort(-sign * (cells[0, matter] - cells[1, matter]))
    normal, inverted = 1 + (factor - 1) * np.cumsum(shares[:, matter[order]], axis=1)
    gains = sign * np.log(normal / inverted)
    if gains.max() < _NO_GAIN:
        return np.ones(grid.cells, dtype=bool)
    raised = np.zeros(len(matter), dtype=bool)
    raised[order[: gains.argmax() + 1]] = True
    return raised[np.minimum(np.searchsorted(matter, np.arange(grid.cells)), len(matter) - 1)]


def _stretches(grid: LightestMassGrid, raised: NDArray[np.bool_]) -> tuple[Range, ...]:
    """The ranges of mass that the raised cells make up. One that reaches an end of the prior runs to 0 or infinity."""
    edges = np.concatenate([[0.0], grid.lightest[2:-2:2], [math.inf]])
    switches = edges[np.flatnonzero(np.diff(raised, prepend=False, append=False))].tolist()
    return tuple(zip(switches[::2], switches[1::2], strict=True))
