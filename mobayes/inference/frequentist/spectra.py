"""Toys of spectra, fitted through a table that is made once.

The Poisson χ² is linear in the counts n, and a pull's penalty in its centre c. So with f = (n − n₀, (c − c₀)/sd), the
distance of a toy from the spectrum without noise,

    χ²(θ; f) = χ²(θ; 0) − 2 f · w(θ) + a constant,    where w = (ln μ, (θ − c₀)/sd).

The table has nodes in |dm32|, δCP and s23². At each, the other parameters θ sit at the minimum of χ²(θ; 0), whose
Hessian is H. One Newton step from there gains 2 (f · ∂w) H⁻¹ (f · ∂w). A toy's χ² at all nodes is then two matrix
products, and splines give its minimum between them.
"""

import numpy as np

from mobayes.core.errors import InputError
from mobayes.experiments.derivatives import Differences
from mobayes.experiments.parameter_priors import OscillationPriors
from mobayes.experiments.parameters import DELTA, DM32, S23SQ
from mobayes.experiments.spectra import Spectra
from mobayes.globalfit.best_fit import best_fits
from mobayes.globalfit.objective import Objective
from mobayes.globalfit.profiling import ProfileTable, is_map_axis
from mobayes.globalfit.splines import spline_matrix
from mobayes.inference.frequentist.minima import lowest
from mobayes.likelihoods.outcomes import counts_at, smooth_counts
from mobayes.physics.masses import ORDERINGS, Array, Ordering, Range

_FINER = 3  # the steps at which the splines are read, in each step of the table
_FEWEST_EVENTS = 1e-9
_MOST_NUMBERS = 150_000_000  # of one table
_NUMBERS_AT_ONCE = 2_000_000


class SpectraToys:
    """Counts about the best fit to the observed ones, with the centres of the pulls' penalties drawn again too.

    Args:
        spectra: The observed counts.
        priors: Of its fit.
        truth: The true ordering.
        true_values: Of |dm32|, and of δCP and s23² where all the data together have fitted them, by column.
        windows: The range of |dm32| in a fit of each ordering.
    """

    def __init__(
        self,
        spectra: Spectra,
        priors: OscillationPriors,
        truth: Ordering,
        true_values: dict[int, float],
        windows: dict[Ordering, Range],
    ) -> None:
        observed = Objective([spectra], priors.under(truth), truth)
        point = best_fits(observed, 1, {each: true_values[each] for each in _axes(observed) if each in true_values})[1]
        poisson, errors = spectra.poisson(truth), spectra.design.bin_errors()
        expected = np.maximum(poisson.rates.expected(point), 0)
        self._means = np.maximum(poisson.by_term(expected)[0], _FEWEST_EVENTS)
        self._errors = np.zeros_like(self._means) if errors is None else poisson.by_term(errors[None])[0]

        objectives = {each: Objective([spectra.with_data(expected)], priors.under(each), each) for each in ORDERINGS}
        widths = np.array([[prior.sd for prior in each.priors] for each in objectives.values()])
        is_free = observed.high > observed.low
        penalised = np.flatnonzero(is_free & widths.all(axis=0))
        self._fitted_pulls = (point[0] - observed.guess)[penalised] / widths[ORDERINGS.index(truth), penalised]
        self.pull_count = len(self._means) + len(penalised)
        self._tables = {
            each: _Table(objectives[each], windows[each], self._means, self._errors, penalised) for each in ORDERINGS
        }

    def data(self, pulls: Array, smooth: bool) -> Array:
        """f, as [toy, pull]."""
        of_counts, of_centres = np.split(pulls, [len(self._means)], axis=1)
        if smooth:
            counts = smooth_counts(of_counts, self._means, self._errors)
        else:
            counts = np.column_stack(list(map(counts_at, of_counts.T, self._means, self._errors)))
        return np.hstack([counts - self._means, self._fitted_pulls + of_centres])

    def chi2(self, data: Array, ordering: Ordering, abs_dm32: Array) -> Array:
        """As [toy, value], up to a constant that the orderings share."""
        return self._tables[ordering].chi2(data, abs_dm32)

    def finest_step(self, ordering: Ordering) -> float:
        """Between the table's values of |dm32|."""
        return float(np.diff(self._tables[ordering].finer[0]).min())


def _axes(objective: Objective) -> list[int]:
    angles = [each for each in (DELTA, S23SQ) if objective.high[each] > objective.low[each]]
    return [DM32, *(each for each in angles if is_map_axis(each, objective.priors[each]))]


class _Table:
    """Of one fitted ordering. ``objective`` has the counts without noise, ``means``."""

    def __init__(self, objective: Objective, window: Range, means: Array, errors: Array, penalised: np.ndarray) -> None:
        self._objective, self._means, self._errors, self._penalised = objective, means, errors, penalised
        profile = ProfileTable(objective, _axes(objective), abs_dm32=window)
        self.nodes, self._others = profile.refined()[0], profile.others
        places = np.stack(np.meshgrid(*self.nodes, indexing="ij"), axis=-1).reshape(-1, len(self.nodes))
        shape = (1 + len(self._others), len(places), len(means) + len(penalised))
        if np.prod(shape) > _MOST_NUMBERS:
            raise InputError(
                f"Toys of {objective.datasets[0].name} need a table of more than the limit of {_MOST_NUMBERS:,} "
                "numbers. Use fewer bins or pulls, or give `expected_delta_chi2` to treat it as a map."
            )
        self._weights, self._offsets = np.empty(shape, np.float32), np.empty(len(places), np.float32)
        at_once = max(_NUMBERS_AT_ONCE // (shape[0] * shape[2]), 1)
        for start in range(0, len(places), at_once):
            some = slice(start, start + at_once)
            self._offsets[some], points = profile.descended(places[some])
            self._weights[:, some] = self._weights_at(points)
        self.finer = [np.linspace(each[0], each[-1], _FINER * (len(each) - 1) + 1) for each in self.nodes]
        self._to_finer = [
            spline_matrix(*pair, 3).T.astype(np.float32) for pair in zip(self.nodes, self.finer, strict=True)
        ]

    def chi2(self, data: Array, abs_dm32: Array) -> Array:
        at_once = max(_NUMBERS_AT_ONCE // (_FINER**2 * len(self._offsets)), 16)
        parts = [self._profiled(data[start : start + at_once]) for start in range(0, len(data), at_once)]
        return np.asarray(np.concatenate(parts) @ spline_matrix(self.finer[0], abs_dm32, 3).T)

    def _profiled(self, data: Array) -> Array:
        """[toy, finer |dm32|]. That axis is made finer first, since a minimum over the others can have kinks."""
        products = data.astype(np.float32) @ self._weights.reshape(-1, data.shape[1]).T
        products = products.reshape(len(data), -1, len(self._offsets))
        chi2 = self._offsets - 2 * products[:, 0] - np.einsum("trn,trn->tn", products[:, 1:], products[:, 1:])
        chi2 = self._to_finer[0].T @ chi2.reshape(len(data), len(self.nodes[0]), -1)
        for to_finer in reversed(self._to_finer[1:]):
            chi2 = lowest(chi2.reshape(-1, len(to_finer)) @ to_finer).value.astype(np.float32)
        return np.reshape(chi2, (len(data), -1))

    def _weights_at(self, points: Array) -> Array:
        """w, and then the rows of √(2/H) ∂w, as [row, point, pull]."""
        objective, others, penalised = self._objective, self._others, self._penalised
        assert objective.spectra is not None
        poisson = objective.spectra.poisson(objective.ordering)
        differences = Differences(poisson.rates.steps, others, central=0)
        batches = [
            poisson.rates.derivatives(points[each], differences)
            for each in poisson.rates.batches(len(points), differences)
        ]
        means = np.maximum(np.concatenate([poisson.by_term(each.expected) for each in batches]), _FEWEST_EVENTS)
        slopes = np.concatenate([poisson.by_term(each.jacobian).mT for each in batches])

        # A bin's own error ε turns ln μ into ln μ/(1 + ε²μ).
        dilution, true_dilution = 1 + self._errors**2 * means, 1 + self._errors**2 * self._means
        widths = np.array([objective.priors[column].sd for column in penalised])
        of_counts = np.log(means / dilution / (self._means / true_dilution))
        weights = np.hstack([of_counts, (points - objective.guess)[:, penalised] / widths])
        if not len(others):
            return weights[None]
        of_centres = np.broadcast_to(
            (penalised[:, None] == others) / widths[:, None], (len(points), len(penalised), len(others))
        )
        derivatives = np.concatenate([slopes / (means * dilution)[..., None], of_centres], axis=1)

        hessian = objective.expand(points, np.zeros(len(points), dtype=int), others, convex=True).hessian
        is_flat = np.array([not objective.priors[column].sd for column in others])
        half_ranges = np.minimum((objective.high - objective.low)[others] / 2, 1e3)
        hessian += np.diag(np.where(is_flat, 2 / half_ranges**2, 0))  # which keeps the step near a flat prior's range
        steps = np.linalg.inv(np.linalg.cholesky(hessian / 2)) @ derivatives.mT
        return np.concatenate([weights[None], steps.swapaxes(0, 1)])
