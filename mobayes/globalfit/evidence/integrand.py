"""Prior × likelihood of a general model, in coordinates that suit its integration."""

import math
from collections.abc import Mapping
from itertools import pairwise, product
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from scipy.special import gammaln, xlogy

from mobayes.experiments.parameters import Parameter
from mobayes.experiments.spectra.design import ByOscillation, Design, Pull
from mobayes.globalfit.evidence.gaussians import LOG_ROOT_TAU, times
from mobayes.physics.masses import Array

if TYPE_CHECKING:
    from mobayes.globalfit.fit import GeneralModel

PLACE = ByOscillation(*range(len(ByOscillation._fields)))  # of each oscillation parameter in a point
_REACH = 40  # standard deviations, to which a normal prior of dm32, δCP or s23² is followed
_FARTHEST = 300  # standard deviations, beyond which the counts stay as they are
_FLAT = 1e-8  # the curvature of a flat prior, which keeps a matrix invertible
_SHIFT_SCALE = 0.1  # of an energy shift, over which the counts are roughly linear in it
_MOST_KINKS = 4  # each doubles the number of cells
_NUMBERS_AT_ONCE = 2_000_000
_FEWEST_EVENTS = 1e-30


class _Prior(NamedTuple):
    """A parameter is origin + unit × its coordinate."""

    kind: str
    origin: float
    unit: float


def _prior(parameter: Parameter) -> _Prior:
    if parameter.sd:
        return _Prior("normal", parameter.centre, parameter.sd)
    return _Prior("uniform", parameter.low, parameter.high - parameter.low)


def _pull_prior(pull: Pull) -> _Prior:
    return _Prior(pull.prior, 0.0, pull.sd) if math.isfinite(pull.sd) else _Prior("uniform", 0.0, 1.0)


class Integrand:
    """cost = χ²/2 − ln(prior density), where χ² has no penalties. Its integral exp(−cost) is the mean likelihood.

    Each *case* is one spectrum, with its own values of the ``held`` parameters. A coordinate is a free parameter in
    units of its prior's width; that of a gamma pull x is ln(1 + x), in which its prior is nearly normal. The first
    coordinates are boxed: dm32, δCP and s23², in which the posterior can have any shape; any other with a uniform
    prior; and energy shifts, at whose kink a Gaussian would fit neither side.

    Args:
        model: One ordering of an experiment.
        counts: As [case, bin].
        held: Values [case] that take the place of some priors, by the parameter's place in a point.
        fine: Whether to cut s23² finely. Few points of a wide cell reach the shoulder towards maximal mixing.
    """

    def __init__(self, model: "GeneralModel", counts: Array, held: Mapping[int, Array], fine: bool) -> None:
        self._model, design, priors = model, model.design, model.parameters
        self._compared = model.objective.compared
        self.counts = self._compared(counts)
        self._saturated = (xlogy(self.counts, self.counts) - self.counts).sum(axis=1)
        self._base = np.tile(model.true_point, (len(counts), 1))
        for place, values in held.items():
            self._base[:, place] = values

        idle = () if depends_on_angles(design) else (PLACE.delta, PLACE.s23sq)
        free = [place for place in PLACE if priors[place].free and place not in held and place not in idle]
        boxed = [place for place in free if place <= PLACE.s23sq or not priors[place].sd]
        pulls = {len(PLACE) + index: pull for index, pull in enumerate(design.pulls) if pull.sd}
        kinks = _telling_kinks(model)
        places = boxed + kinks + [place for place in (*free, *pulls) if place not in boxed + kinks]
        self._places, self.size, self.boxed = np.array(places, dtype=int), len(places), len(boxed + kinks)

        described = [_pull_prior(pulls[place]) if place in pulls else _prior(priors[place]) for place in places]
        kinds = [each.kind for each in described]
        self._origin = np.array([each.origin for each in described])
        self._unit = np.array([each.unit for each in described])
        self._normal, self._gamma = (np.flatnonzero(np.array(kinds, dtype=str) == kind) for kind in ("normal", "gamma"))
        shape = self._unit[self._gamma] ** -2
        log_gamma_norm = gammaln(shape) + shape - (shape - 0.5) * np.log(shape)
        self.log_norm = LOG_ROOT_TAU * len(self._normal) + float(log_gamma_norm.sum())  # cost less this is χ²/2

        steps = _cell_widths(design, fine)
        self.scales = (
            np.array([steps[place] for place in boxed] + [_SHIFT_SCALE] * len(kinks)) / self._unit[: self.boxed]
        )
        cuts = [_cuts(place, priors[place], steps[place], priors[PLACE.theta13].true) for place in boxed]
        cuts += [min(_REACH * pulls[place].sd, 0.9) * np.array([-1, 0, 1]) for place in kinks]
        self._kinks = slice(len(boxed), self.boxed)
        self._cuts = [(each - self._origin[axis]) / self._unit[axis] for axis, each in enumerate(cuts)]

    @property
    def cells_per_case(self) -> int:
        return math.prod(len(each) - 1 for each in self._cuts)

    def first_cells(self) -> tuple[Array, Array]:
        """The corners [cell, boxed] of boxes that fill the priors, each too small to hold two separate peaks."""
        boxes = np.array(list(product(*map(pairwise, self._cuts)))).reshape(self.cells_per_case, self.boxed, 2)
        return boxes[..., 0], boxes[..., 1]

    def start(self, low: Array, high: Array) -> Array:
        """Where a descent begins in each cell."""
        middle = (low + high) / 2
        middle[:, self._kinks] = np.clip(middle[:, self._kinks], -0.5, 0.5)
        return np.hstack([middle, np.zeros((len(low), self.size - self.boxed))])

    def cost(self, case: Any, at: Array) -> Array:
        """At coordinates [n, coordinate], each of which belongs to the ``case`` [n]."""
        costs = np.empty(len(at))
        for part in _parts(len(at), 8 * self.counts.shape[1]):
            mean = self._compared(self._model.expected(self._points(case[part], at[part])))
            costs[part] = self._cost(case[part], at[part], mean)
        return costs

    def expand(self, case: Any, at: Array) -> tuple[Array, Array, Array]:
        """The cost, its gradient and its Gauss-Newton curvature."""
        size = self._base.shape[1] * self.counts.shape[1]
        found = [self._expand(case[part], at[part]) for part in _parts(len(at), size)]
        cost, gradient, curvature = map(np.concatenate, zip(*found, strict=True))
        return cost, gradient, curvature

    def _expand(self, case: Any, at: Array) -> tuple[Array, Array, Array]:
        points = self._points(case, at)
        mean, jacobian = self._model.jacobian(points)
        mean, slopes = self._compared(mean), self._compared(jacobian[..., self._places]).mT
        factors = 1 + points[:, self._places[self._gamma]]
        stretch = np.tile(self._unit, (len(at), 1))
        stretch[:, self._gamma] *= factors
        slopes = slopes * stretch[..., None]

        counts, positive = self.counts[case], np.maximum(mean, _FEWEST_EVENTS)
        gradient = times(slopes, np.sign(mean) - counts / positive)
        # The mean of the observed and the expected information: the first vanishes in an empty bin.
        information = np.where(mean > 1e-9, (counts / positive + 1) / (2 * positive), 0.0)
        curvature = (slopes * information[:, None]) @ slopes.mT + _FLAT * np.eye(self.size)
        gradient[:, self._normal] += at[:, self._normal]
        curvature[:, self._normal, self._normal] += 1
        gradient[:, self._gamma] += (factors - 1) / self._unit[self._gamma]
        curvature[:, self._gamma, self._gamma] += factors
        return self._cost(case, at, mean), gradient, curvature

    def _points(self, case: Any, at: Array) -> Array:
        values = self._origin + self._unit * np.clip(at, -_FARTHEST, _FARTHEST)
        values[:, self._gamma] = np.expm1(values[:, self._gamma])
        # Counts that fit nothing can send a step anywhere. Beyond what is physical, only the prior goes on.
        places, objective = self._places[self.boxed :], self._model.objective
        values[:, self.boxed :] = np.clip(values[:, self.boxed :], objective.low[places], objective.high[places])
        points = self._base[case]
        points[:, self._places] = values
        return points

    def _cost(self, case: Any, at: Array, mean: Array) -> Array:
        log_mean = np.log(np.maximum(mean, _FEWEST_EVENTS))
        poisson = np.abs(mean).sum(axis=1) - np.einsum("nb,nb->n", self.counts[case], log_mean) + self._saturated[case]
        sd = self._unit[self._gamma]
        log_factor = sd * np.minimum(at[:, self._gamma], _FARTHEST)
        gamma = (np.expm1(log_factor) - log_factor) @ sd**-2
        cost = poisson + (at[:, self._normal] ** 2).sum(axis=1) / 2 + gamma + self.log_norm
        return np.where(np.isnan(cost), np.inf, cost)


def _telling_kinks(model: "GeneralModel") -> list[int]:
    """The places of the energy shifts about which the counts say much more than the prior does."""
    places = [int(place) for place in np.flatnonzero(model.objective.rates.kinked) if model.parameters[place].sd]
    if not places:
        return []
    mean, jacobian = (model.objective.compared(each)[0] for each in model.jacobian(model.true_point[None]))
    information = (jacobian**2 / np.maximum(mean, 1e-9)[:, None]).sum(axis=0)
    ratios = {place: information[place] * model.parameters[place].sd ** 2 for place in places}
    return sorted((place for place in places if ratios[place] > 2), key=lambda place: -ratios[place])[:_MOST_KINKS]


def _parts(length: int, numbers_each: int) -> list[slice]:
    step = max(1, _NUMBERS_AT_ONCE // numbers_each)
    return [slice(start, start + step) for start in range(0, length, step)]


def depends_on_angles(design: Design) -> bool:
    """The survival of electron neutrinos, as at a reactor, depends on neither δCP nor θ23."""
    contributions = [each for sample in design.samples for each in sample.contributions]
    return any(component.initial or component.final for each in contributions for component in each.components)


def fastest_phase(design: Design) -> float:
    """2.534 L/E, in radians per eV², leaving out the twentieth of each sample's events for which it is largest."""
    fastest = 1.0
    for sample in design.samples:
        rates, events = [], []
        for component in (component for each in sample.contributions for component in each.components):
            beam = design.beams[component.beam]
            rates.append(2.534 * beam.lengths.sum() / beam.energies)
            spectrum = beam.scale.spectrum(beam.energies) if beam.scale else 1.0
            events.append(np.abs(component.response[sample.kept]).sum(axis=0) * spectrum)
        if any(each.any() for each in events):
            rate = np.quantile(np.concatenate(rates), 0.95, weights=np.concatenate(events), method="inverted_cdf")
            fastest = max(fastest, float(rate))
    return fastest


def _cell_widths(design: Design, fine: bool) -> ByOscillation[float]:
    """The range of each parameter over which the counts are roughly linear in it."""
    splitting = 1.5 / fastest_phase(design)
    s23sq = 0.03 if fine else 0.12
    return ByOscillation(splitting, math.pi / 2, s23sq, theta12=0.2, theta13=0.1, dm21=splitting, density=1.0)


def _cuts(place: int, prior: Parameter, width: float, theta13: float) -> Array:
    """The edges of the first cells along one parameter, from one end of its prior to the other."""
    low, high = prior.low, prior.high
    if prior.periodic:
        low, high = 0.0, math.tau
    if prior.sd:  # under the wrong ordering the posterior can lie far out in a normal prior
        limits = {PLACE.dm32: (0.7 * prior.centre, 1.3 * prior.centre), PLACE.s23sq: (1e-3, 0.999)}
        first, last = limits.get(place, (prior.centre - math.pi, prior.centre + math.pi))
        low = min(low, max(first, prior.centre - _REACH * prior.sd))
        high = max(high, min(last, prior.centre + _REACH * prior.sd))
    # Mirror images lie on either side of maximal mixing, and of δCP = ±π/2.
    mirrors = {PLACE.s23sq: 0.5 / math.cos(theta13) ** 2, PLACE.theta12: math.pi / 4, PLACE.delta: 0.0}
    if place not in mirrors:
        return np.linspace(low, high, math.ceil((high - low) / width) + 1)
    mirror = mirrors[place]
    inner = mirror + width * np.arange(math.floor((low - mirror) / width), math.ceil((high - mirror) / width))
    return np.array([low, *inner[(inner > low + width / 100) & (inner < high - width / 100)], high])
