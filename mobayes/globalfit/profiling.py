"""The map of one data set: its χ² over the parameters that it measures, minimised over all the others.

1. The global fit gives the best point and its covariance, and its scan shows any other minima.
2. The grid spans all that comes within Δχ² = 64. At each node the nuisance parameters descend from where that
   covariance expects them.
3. Where a cubic and a quintic spline through the nodes differ, the interval is halved.
"""

import math
from dataclasses import replace

import numpy as np

from mobayes.core.errors import InputError
from mobayes.core.progress import stage
from mobayes.core.threads import one_thread
from mobayes.experiments.dataset import Dataset
from mobayes.experiments.derivatives import Quadratic
from mobayes.experiments.parameter_grid import axis_of
from mobayes.experiments.parameter_priors import BORROWED, FIT_RANGE, OscillationPriors, ParameterPrior
from mobayes.experiments.parameters import DELTA, DM32, FROM_OTHER_DATA, PARAMETERS, S23SQ, THETA12, THETA13, Indices
from mobayes.experiments.profiled import ProfiledMap
from mobayes.experiments.spectra import Spectra
from mobayes.formats.map_grid import MapGrid
from mobayes.globalfit.best_fit import best_fits
from mobayes.globalfit.goodness import check_fit
from mobayes.globalfit.minimiser import Box, minimise
from mobayes.globalfit.objective import Objective
from mobayes.globalfit.priors import FLAT, default_priors
from mobayes.globalfit.splines import spline_matrix
from mobayes.globalfit.starts import StartGrid
from mobayes.likelihoods.splitting_product import WINDOW, range_around
from mobayes.physics.masses import ORDERINGS, Array, Ordering, Range

_TOLERANCE = 0.01  # of χ² near the best fit, from the interpolation. It grows in proportion to Δχ² beyond the next
_NEAR_BEST = 2.0
_LAST_STEP = 0.05  # in χ²: a smaller decrease is taken from the quadratic model, which misses by a tenth of it
_FAR = 8.0  # the Δχ² beyond which that step grows in proportion, up to as many times
_FEWEST_NODES, _DELTA_NODES = 7, 17
_S23SQ_STEP = 0.025
_MOST_NODES = 400_000
_NUMBERS_AT_ONCE = 500_000  # in the Hessians of the nodes that descend together


@one_thread()
def profiled_map(dataset: Dataset, keeps_beam_angles: bool = False) -> ProfiledMap:
    """Its axes are the parameters with flat priors. ``keeps_beam_angles`` is as for :func:`profile_priors`."""
    priors = profile_priors(dataset, keeps_beam_angles)
    acting = dataset.depends_on()
    axes = [
        column
        for column, name in enumerate(PARAMETERS)
        if name in acting and all(is_map_axis(column, each[column]) for each in priors)
    ]
    with stage(f"Fitting {dataset.name}"):
        normal, inverted = tables = [
            ProfileTable(Objective([dataset], priors.under(each), each), axes) for each in ORDERINGS
        ]
        if isinstance(dataset, Spectra):
            check_fit([dataset], priors, min(table.lowest for table in tables))
        grids: dict[Ordering, MapGrid] = {"NO": normal.grid(), "IO": inverted.grid()}
    limits = {_name(column): normal.limits(column) for column in axes}
    held = [name for name in FROM_OTHER_DATA if name in acting and PARAMETERS.index(name) not in axes]
    described = ", ".join(_described(name, getattr(priors.NO, name)) for name in held)
    return ProfiledMap(dataset.name, grids, limits, normal.log_volume() - inverted.log_volume(), described, dataset)


def _described(name: str, prior: ParameterPrior) -> str:
    axis, (value,) = axis_of(name), _in_map(PARAMETERS.index(name), np.array([prior.centre]))
    origin = "its experiment's file"
    if math.isclose(value, BORROWED[axis][0]):
        origin = "daya-bay2022" if axis == "s13sq" else "solar2023"
    return f"{axis} ({'near' if prior.sd else 'fixed at'} {value:.5g}, from {origin})"


def is_map_axis(column: int, prior: ParameterPrior) -> bool:
    """Whether a parameter with that prior has nodes, and is not minimised over."""
    return prior.periodic if column == DELTA else prior.is_flat


def profile_priors(dataset: Dataset, keeps_beam_angles: bool) -> OscillationPriors:
    """Those of the experiment's file, but flat in |dm32|; and in δCP and s23², unless it ``keeps_beam_angles``."""
    own = default_priors([dataset], need_not_agree=("dm32",))
    low, high = own.NO.dm32.fit_range or FIT_RANGE
    if isinstance(dataset, Spectra):
        high = min(high, dataset.experiment.largest_dm32())
    flat = {"dm32": replace(FLAT.dm32, true=min(max(FLAT.dm32.true, low), high), low=low, high=high)}
    return own.with_priors(**flat if keeps_beam_angles else flat | {"delta": FLAT.delta, "s23sq": FLAT.s23sq})


def _name(column: int) -> str:
    return "dm32" if column == DM32 else axis_of(PARAMETERS[column])


class ProfileTable:
    """One ordering's χ² at nodes in some parameters, minimised over the ``others``.

    Args:
        objective: The χ².
        axes: The columns of those parameters. The nodes of an angle are in θ, not sin²θ.
        abs_dm32: The range of its nodes, if that is not to be where χ² is low.

    Attributes:
        lowest, best: The global minimum of χ², and its point.
        widths: The error of each axis there.
    """

    def __init__(self, objective: Objective, axes: list[int], abs_dm32: Range | None = None) -> None:
        self._objective, self._axes, self._abs_dm32 = objective, axes, abs_dm32
        free = np.flatnonzero(objective.high > objective.low)
        is_axis = np.isin(free, axes)
        self.others: Indices = free[~is_axis]
        self._scan = StartGrid(objective, objective.low, objective.high)
        (self.lowest,), (self.best,) = best_fits(objective, 1, {})
        (hessian,) = objective.expand(self.best[None], np.zeros(1, dtype=int), free, convex=True).hessian
        hessian += np.diag(self._scan.scales[free] ** -2.0) * 1e-3  # for a direction in which χ² is flat
        self.widths = dict(zip(axes, np.sqrt(2 * np.diag(np.linalg.inv(hessian))[is_axis]), strict=True))
        # How the others follow the axes. That holds far only along those in which χ² has a single minimum.
        self._drift = -np.linalg.solve(hessian[~is_axis][:, ~is_axis], hessian[~is_axis][:, is_axis])
        self._near_best = [(np.empty(0), np.empty(0))]  # χ² and ln of the others' volume, at nodes that matter

    def limits(self, column: int) -> Range:
        if column == DELTA:
            return -math.pi, math.pi
        low, high = _in_map(column, np.array(self._objective.priors[column].bounds))
        return float(low), float(high)

    def grid(self) -> MapGrid:
        nodes, chi2 = self.refined()
        in_map = tuple(_in_map(column, each) for column, each in zip(self._axes, nodes, strict=True))
        return MapGrid(tuple(map(_name, self._axes)), in_map, chi2, chi2, holes=0)

    def refined(self) -> tuple[list[Array], Array]:
        """Nodes between which a cubic spline is good enough, and χ² at them."""
        nodes = [self._first_nodes(column) for column in self._axes]
        chi2 = self._profiled(nodes)
        while True:
            misses = [_misses(_in_map(column, nodes[axis]), chi2, axis) for axis, column in enumerate(self._axes)]
            axis = int(np.argmax([each.max() for each in misses]))
            poor = np.flatnonzero(misses[axis] > _TOLERANCE)
            if not len(poor):
                return nodes, chi2
            middles = (nodes[axis][poor] + nodes[axis][poor + 1]) / 2
            self._check_size(chi2.size + chi2.size // chi2.shape[axis] * len(poor))
            added = self._profiled([middles if each == axis else own for each, own in enumerate(nodes)])
            nodes[axis], chi2 = np.insert(nodes[axis], poor + 1, middles), np.insert(chi2, poor + 1, added, axis=axis)

    def log_volume(self) -> float:
        """ln of the other parameters' volume at a node, by Laplace's method, averaged over the likelihood."""
        chi2, log_volume = map(np.concatenate, zip(*self._near_best, strict=True))
        return float(np.average(log_volume, weights=np.exp((chi2.min() - chi2) / 2))) if len(chi2) else 0.0

    def _first_nodes(self, column: int) -> Array:
        if column == DELTA:
            return np.linspace(-math.pi, math.pi, _DELTA_NODES)
        ends = self.best[column] + WINDOW * self.widths[column] * np.array([-1, 1])
        step = math.inf
        if column in (DM32, S23SQ):
            scanned, chi2 = self._scan.profile(column)
            others = np.flatnonzero(chi2 < max(chi2.min(), self.lowest) + WINDOW**2)
            if len(others) > 1:
                ends = np.append(ends, range_around(scanned, others))
            step = 0.7 * self._scan.scales[DM32] if column == DM32 else _S23SQ_STEP
        low, high = np.clip([ends.min(), ends.max()], *self._objective.priors[column].bounds)
        if column == DM32 and self._abs_dm32 is not None:
            low, high = self._abs_dm32
        return np.linspace(low, high, max(_FEWEST_NODES, math.ceil((high - low) / step) + 1))

    def _profiled(self, nodes: list[Array]) -> Array:
        shape = tuple(map(len, nodes))
        self._check_size(math.prod(shape))
        places = np.stack(np.meshgrid(*nodes, indexing="ij"), axis=-1).reshape(-1, len(nodes))
        at_once = max(_NUMBERS_AT_ONCE // max(len(self.others) ** 2, 200), 1)
        return np.concatenate(
            [self.descended(places[start : start + at_once])[0] for start in range(0, len(places), at_once)]
        ).reshape(shape)

    def descended(self, places: Array) -> tuple[Array, Array]:
        """The lowest χ² at places [place, axis], and the points [place, parameter] that give it."""
        objective, others = self._objective, self.others
        points = np.tile(self.best, (len(places), 1))
        points[:, self._axes] = places
        if not len(others):
            return objective.data_chi2(points, np.zeros(len(points), dtype=int)) + objective.penalty(points), points
        distances = places - self.best[self._axes]
        for axis, column in enumerate(self._axes):
            if column in (DM32, DELTA, S23SQ):
                reach = 2 * self._scan.scales[column]
                distances[:, axis] *= np.exp(-((distances[:, axis] / reach) ** 2))
        box = Box(objective.low[others], objective.high[others], self._scan.scales[others])
        starts = np.clip(self.best[others] + distances @ self._drift.T, box.low, box.high)

        def expand(descents: Indices, values: Array) -> Quadratic:
            trial = points[descents]
            trial[:, others] = values
            found = objective.expand(trial, np.zeros(len(trial), dtype=int), others, convex=True)
            return _scaled(found, importance[descents])

        # A descent stops at a fixed decrease of its function, so a χ² that is scaled down stops sooner.
        every, importance = np.arange(len(starts)), np.ones(len(starts))
        at_starts = expand(every, starts)
        importance = 1 / np.clip((at_starts.value - self.lowest) / _FAR, 1, _FAR)
        minima = minimise(expand, starts, every, box, _LAST_STEP, at_starts=_scaled(at_starts, importance))
        chi2, points[:, others] = minima.polished()
        chi2, hessian = chi2 / importance, _scaled(minima.around, 1 / importance).hessian
        near = np.flatnonzero(chi2 < self.lowest + 10)
        self._near_best.append((chi2[near], -np.linalg.slogdet(hessian[near]).logabsdet / 2))
        return chi2, points

    def _check_size(self, nodes: int) -> None:
        if nodes > _MOST_NODES:
            raise InputError(
                f"A map of {self._objective.datasets[0].name} needs more than the limit of {_MOST_NODES:,} nodes. "
                "In its file, narrow `fit_range`, or give a normal prior to what it does not measure."
            )


def _scaled(function: Quadratic, factors: Array) -> Quadratic:
    value, gradient, hessian = function
    return Quadratic(value * factors, gradient * factors[:, None], hessian * factors[:, None, None])


def _in_map(column: int, values: Array) -> Array:
    return np.sin(values) ** 2 if column in (THETA12, THETA13) else values


def _misses(nodes: Array, chi2: Array, axis: int) -> Array:
    """For each interval along an axis, the most that a cubic spline misses by, over 1 + Δχ² / ``_NEAR_BEST``."""
    inside = (nodes[:-1, None] + np.diff(nodes)[:, None] * (0.25, 0.5, 0.75)).ravel()
    values = np.moveaxis(chi2, axis, 0).reshape(len(nodes), -1)
    cubic, quintic = (spline_matrix(nodes, inside, degree) @ values for degree in (3, 5))
    above_best = np.maximum(quintic - chi2.min(), 0)
    misses = np.where(above_best < WINDOW**2, np.abs(cubic - quintic) / (1 + above_best / _NEAR_BEST), 0)
    return np.asarray(misses.reshape(len(nodes) - 1, -1).max(axis=1))
