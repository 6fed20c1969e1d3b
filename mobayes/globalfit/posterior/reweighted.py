"""The posterior from samples, reweighted by any other data.

    w = (weight of the sample) / (its prior) × exp(−Σ χ²/2),    Z(ordering) ∝ Σ w over the samples of that ordering.

A parameter that the other data measure and the samples lack is drawn for each sample, from a density q that is near its
posterior, and w is divided by q. Samples have no χ², so −2 ln of a marginal density stands for a profile.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

import numpy as np

from mobayes.core.errors import InputError
from mobayes.experiments.dataset import Dataset, measured_axes
from mobayes.experiments.parameter_grid import AXES, LARGE, axis_of
from mobayes.experiments.parameters import PARAMETERS, OscillationPoints
from mobayes.experiments.samples import AT_ONCE, PosteriorSamples
from mobayes.globalfit.posterior.base import MAXIMAL_MIXING, Chi2Profile, OrderingPosterior, SplittingSurface
from mobayes.globalfit.posterior.on_grid import GridPosterior
from mobayes.physics.angle_basis import wrapped
from mobayes.physics.masses import Array, Ordering

FEWEST_EFFECTIVE = 50  # samples of an ordering
BLOCKS = 1024  # of consecutive samples, whose sums show the autocorrelation
_BINS = {1: 200, 2: 80}  # along each axis of a density in one or two parameters
_PROFILE_WIDTH, _SURFACE_WIDTH = 5.0, 9.0  # standard deviations to each side
_SURFACE_NODES = 73
_SURFACE_KERNEL = 0.35  # standard deviations
_GAUSSIAN_SHARE = 1e-3  # of the surface, which carries it on smoothly beyond the last samples
_MOST_VARIED = 100_000  # samples on which the variants of a map are tried


class ReweightedPosterior(OrderingPosterior):
    """One ordering's samples.

    Args:
        samples: Of both orderings.
        weights: Of each of them, with its prior divided out.
        datasets: The other data, without nuisance parameters.
        ordering: NO or IO.
        assumed: A value for each axis, in case no data measure it.

    Attributes:
        block_shares: The share of the weight in each block of the whole chain.
        effective: (Σ w)²/Σ w².
    """

    chi2 = None

    def __init__(
        self,
        samples: PosteriorSamples,
        weights: Array,
        datasets: Sequence[Dataset],
        ordering: Ordering,
        assumed: Mapping[str, float],
    ) -> None:
        self.ordering, self.datasets, self._samples, self._assumed = ordering, datasets, samples, assumed
        self._rows = np.flatnonzero(samples.is_normal == (ordering == "NO")).astype(np.int32)
        self._weights = weights[self._rows].astype(float)
        self._drawn = self._draw_missing()
        self.measured = tuple(axis for axis in AXES if axis in {*samples.columns, *self._drawn})
        lowest = 0.0
        if datasets:
            chi2 = np.concatenate([self._chi2(datasets, part) for part in self._parts()])
            lowest = float(chi2.min())
            self._weights *= np.exp((lowest - chi2) / 2)
        total = float(self._weights.sum())
        self.effective = total**2 / float(self._weights @ self._weights) if total else 0.0
        if not self.effective >= FEWEST_EFFECTIVE:
            raise InputError(
                f"The samples in {samples.name} are worth only {self.effective:.0f} under {ordering}, once "
                f"their priors are divided out and the other data weigh them. {FEWEST_EFFECTIVE} are needed. Use a "
                "longer chain, or check that the data agree."
            )
        self._weights /= total
        self._ln_z = math.log(total / len(samples)) - lowest / 2
        ends = np.searchsorted(self._rows, np.linspace(0, len(samples), min(BLOCKS, len(samples)) + 1))
        self.block_shares = np.diff(np.append(0, np.cumsum(self._weights))[ends])

    @property
    def ln_z(self) -> float:
        return self._ln_z

    @cached_property
    def best(self) -> dict[str, float]:
        """The mode of each marginal density."""
        found = {}
        for axis in self.measured:
            for name in ("dm31", "dm32") if axis == LARGE else (axis,):
                (nodes,), chi2 = self.profile(name)
                sign = -1 if axis == LARGE and self.ordering == "IO" else 1
                found[name] = sign * float(nodes[chi2.argmin()])
        return found

    def shift_of_ln_z(self, varied: Sequence[Dataset]) -> float:
        """With those in place of the data sets."""
        some = slice(None, None, 1 + len(self._rows) // _MOST_VARIED)
        change = np.minimum((self._chi2(self.datasets, some) - self._chi2(varied, some)) / 2, 50)
        return float(np.log(max(np.average(np.exp(change), weights=self._weights[some]), 1e-300)))

    def profile(self, *names: str) -> Chi2Profile:
        if names not in self._profiles:
            self._profiles[names] = self._smoothed_histogram(names)
        return self._profiles[names]

    def upper_octant(self) -> float:
        return float(self._weights[self._values("s23sq") > MAXIMAL_MIXING].sum()) if "s23sq" in self.measured else 0.5

    def splitting_surface(self) -> SplittingSurface:
        """A kernel density with the samples' own integral, means and variances."""
        x = np.linspace(-_SURFACE_WIDTH, _SURFACE_WIDTH, _SURFACE_NODES)
        step, nodes, places = x[1] - x[0], [], np.zeros(len(self._rows), dtype=np.int32)
        for name in ("dm31", "dm21"):
            values = self._values(name)
            mean, sd = self._moments(name, values)
            shrunk = (values - mean) * (math.sqrt(1 - _SURFACE_KERNEL**2 - step**2 / 12) / sd)
            places = places * len(x) + np.clip(np.rint((shrunk - x[0]) / step), 0, len(x) - 1).astype(np.int32)
            nodes.append(mean + sd * x)
        shares: Array = np.bincount(places, self._weights, len(x) ** 2).astype(float).reshape(len(x), len(x))
        kernel, gaussian = _kernel(x[:, None] - x, _SURFACE_KERNEL), _kernel(x, 1.0)
        shares = (1 - _GAUSSIAN_SHARE) * kernel @ shares @ kernel.T + _GAUSSIAN_SHARE * np.outer(gaussian, gaussian)
        cell = math.prod(each[1] - each[0] for each in nodes)
        return SplittingSurface(nodes[0], nodes[1], 0.0, np.log(shares / cell) + self.ln_z)

    @cached_property
    def _profiles(self) -> dict[tuple[str, ...], Chi2Profile]:
        return {}

    def _smoothed_histogram(self, names: tuple[str, ...]) -> Chi2Profile:
        """The kernel's width follows Scott's rule."""
        bins, nodes, kernels, places = _BINS[len(names)], [], [], np.zeros(len(self._rows), dtype=np.int32)
        for name in names:
            values = self._values(name)
            mean, sd = self._moments(name, values)
            low = max(float(values.min()), mean - _PROFILE_WIDTH * sd)
            high = min(float(values.max()), mean + _PROFILE_WIDTH * sd)
            if name == "delta":
                low, high, sd = -math.pi, math.pi, min(sd, _circular_sd(values, self._weights))
            step = (high - low) / bins
            place = np.clip((values - low) / step + 1, 0, bins + 1).astype(np.int32)  # with a bin beyond each end
            places = places * (bins + 2) + place
            nodes.append(low + step * (np.arange(bins) + 0.5))
            distance = nodes[-1][:, None] - nodes[-1]
            if name == "delta":
                distance = wrapped(distance)
            kernels.append(_kernel(distance, max(sd * self.effective ** (-1 / (4 + len(names))), step / 2)))
        shares: Array = (
            np.bincount(places, self._weights, (bins + 2) ** len(names)).astype(float).reshape([bins + 2] * len(names))
        )
        shares = shares[(slice(1, -1),) * len(names)]
        for kernel in kernels:
            shares = np.tensordot(shares, kernel, axes=(0, 1))
        return Chi2Profile(tuple(nodes), -2 * np.log(np.maximum(shares / shares.max(), 1e-20)))

    def _moments(self, name: str, values: Array) -> tuple[float, float]:
        mean = float(self._weights @ values)
        sd = math.sqrt(self._weights @ (values - mean) ** 2)
        if not sd > 1e-6 * abs(mean):
            raise InputError(f"{name} does not vary in {self._samples.name}. Skip it with - in `columns`.")
        return mean, sd

    def _parts(self) -> Iterator[slice]:
        return (slice(start, start + AT_ONCE) for start in range(0, len(self._rows), AT_ONCE))

    def _values(self, name: str, part: slice = slice(None)) -> Array:
        """One parameter of the samples: the size of dm31 or dm32, or δCP from −π to π, or any other axis."""
        if name in ("dm31", "dm32"):
            own, size = self._samples.splitting[self.ordering], np.abs(self._values(LARGE, part))
            if name == own:
                return size
            # |dm| = |dm31| ∓ k dm21, where k is 0 for dm31, 1 for dm32 and s12² for dmee.
            k_of_own = self._values("s12sq", part) if own == "dmee" else float(own == "dm32")
            sign = 1 if self.ordering == "NO" else -1
            return size + sign * (k_of_own - float(name == "dm32")) * self._values("dm21", part)
        if name in self._drawn:
            return self._drawn[name][part]
        if name not in self._samples.columns:
            return np.full(len(self._rows[part]), self._assumed[name])
        values = self._samples.columns[name][self._rows[part]]
        if name == "delta" and np.abs(values).max() > math.pi:
            return wrapped(values)
        return values

    def _chi2(self, datasets: Sequence[Dataset], part: slice) -> Array:
        columns = [self._values("dm32" if name == "dm32" else axis_of(name), part) for name in PARAMETERS]
        values = np.array(columns, dtype=float).T
        angles = [PARAMETERS.index("theta12"), PARAMETERS.index("theta13")]
        values[:, angles] = np.arcsin(np.sqrt(values[:, angles]))
        points = OscillationPoints(self.ordering, values, PARAMETERS, np.zeros(len(values), dtype=int))
        return np.asarray(sum(dataset.checked_chi2(points) for dataset in datasets))

    def _draw_missing(self) -> dict[str, Array]:
        """From the other data's own posterior, widened. It divides the weights by the density of the draws."""
        missing = measured_axes(self.datasets) - set(self._samples.columns)
        if not missing:
            return {}
        others, drawn = GridPosterior(self.datasets, self.ordering, self._assumed), {}
        rng = np.random.default_rng(self.ordering == "IO")
        for axis in sorted(missing):
            nodes, density = others.grid.nodes[axis], others.marginal(axis) ** 0.7
            if axis == "delta":
                nodes, density = np.append(nodes, math.pi), np.append(density, density[0])
            shares = (density[1:] + density[:-1]) / (density[1:] + density[:-1]).sum()
            cells, step = rng.choice(len(shares), len(self._rows), p=shares), nodes[1] - nodes[0]
            drawn[axis] = (nodes[cells] + step * rng.random(len(cells))).astype(np.float32)
            self._weights *= step / shares[cells]
        return drawn


def noise_of_ln_b(normal: ReweightedPosterior, inverted: ReweightedPosterior) -> float:
    """The standard error of ln Z(NO) − ln Z(IO).

    A block moves it by its share of NO's weight less its share of IO's. The variance is the sum of the autocovariances
    of that series, in pairs of lags for as long as those are positive (Geyer's initial positive sequence).
    """
    moves = normal.block_shares - inverted.block_shares
    covariances = np.correlate(moves, moves, "full")[len(moves) - 1 :]
    pairs = covariances[: len(moves) // 2 * 2].reshape(-1, 2).sum(axis=1)
    variance = 2 * pairs[np.logical_and.accumulate(pairs > 0)].sum() - covariances[0]
    return math.sqrt(max(variance, covariances[0]))


def _kernel(distance: Array, width: float) -> Array:
    """Gaussian weights that sum to 1 along the last axis."""
    weights = np.exp(-0.5 * (distance / width) ** 2)
    return np.asarray(weights / weights.sum(axis=-1, keepdims=True))


def _circular_sd(angles: Array, weights: Array) -> float:
    """√(−2 ln R), where R is the length of the mean unit vector. A part of the samples is enough."""
    some = slice(None, None, 1 + len(angles) // _MOST_VARIED)
    length = abs(np.average(np.exp(1j * angles[some]), weights=weights[some] + 1e-300))
    return math.sqrt(-2 * math.log(np.clip(length, 1e-9, 1 - 1e-9)))
