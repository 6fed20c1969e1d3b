"""A fit to the log density of weighted, autocorrelated samples, with its error.

The log density is a cubic spline, fitted by maximum likelihood between the smallest and the largest sample. It is a
straight line where only a few samples are left. Steps and narrow bumps are added where the samples call for them.
The statistical error comes from sums over consecutive blocks of the samples. Rival fits show what is left open.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mobayes.core.errors import ComputationError
from mobayes.likelihoods.curves.curve import HermiteCurve
from mobayes.likelihoods.curves.histogram import Histogram, variance_of_sum
from mobayes.likelihoods.curves.sharp import CandidateEdges, SharpEdge
from mobayes.physics.masses import Array

NOISE_STEP = 0.01  # small, so that what is derived from the curve responds linearly
_IN_TAIL = 3.0  # effective samples beyond the outer knots
_INNER_KNOTS = (0, 1, 2, 3, 4, 6, 9, 13, 19)  # of the splines that are tried
_SEARCH_PENALTY = 5.0  # in ln L for each feature, since its place and width were picked from about e⁵ different ones
_WORTH_FITTING = 4.0  # a gain in ln L, as estimated before the fit
_MOST_FEATURES, _TRIED = 4, 4


class Rival(NamedTuple):
    weight: float  # how probable it is beside the chosen fit
    curve: HermiteCurve


@dataclass(frozen=True)
class LogDensity:
    curve: HermiteCurve  # which peaks at 0, and whose outer knots are the smallest and the largest sample
    noise: tuple[HermiteCurve, ...]  # independent changes of the curve, each by NOISE_STEP of a standard error
    rivals: tuple[Rival, ...]
    sharp_at: tuple[float, ...]  # the knots of any steps and bumps


@dataclass(frozen=True)
class _SplineFit:
    shape: int  # its place among the splines that were tried
    features: tuple[SharpEdge, ...]
    basis: list[HermiteCurve]
    design: Array  # [node, basis function], less each function's mean over the samples
    coefficients: Array
    inverse_hessian: Array
    shares: Array  # of each node, as fitted
    score: float  # Akaike's: the log likelihood of the effective samples, less the number of coefficients


def fit_log_density(histogram: Histogram) -> LogDensity:
    """The spline is more flexible than the samples demand, so that what bias is left stays below the error."""
    fitter = _Fitter(histogram)
    smooth = fitter.with_every_spline(())
    if not smooth:
        raise ComputationError("No smooth density fits these samples. Check that the chain has converged.")
    best_smooth = max(smooth, key=_score)
    families = [smooth]
    # A flexible spline hides a step by bending around it, so the search starts from stiff ones too.
    starts = [fit for fit in smooth if fit.shape in (1, 3, best_smooth.shape) and fit.shape <= best_smooth.shape]
    sharp = max((fitter.sharpened(fit) for fit in starts), key=lambda fit: (bool(fit.features), fit.score))
    if sharp.features and sharp.score > best_smooth.score - _SEARCH_PENALTY:
        families.append(fitter.with_every_spline(sharp.features) or [sharp])
    families.sort(key=lambda fits: -max(map(_score, fits)))
    chosen = _two_steps_on(families[0])
    rivals = [
        (_chance(max(map(_score, fits)) - max(map(_score, families[0]))), _two_steps_on(fits)) for fits in families[1:]
    ]
    rivals += fitter.with_features_moved(chosen)
    return LogDensity(
        fitter.curve(chosen),
        tuple(fitter.combined(chosen, NOISE_STEP * mode) for mode in _noise_modes(histogram, chosen)),
        tuple(Rival(weight, fitter.curve(fit)) for weight, fit in rivals),
        tuple(float(knot) for function in chosen.basis[::-1][: len(chosen.features)] for knot in function.knots),
    )


def _noise_modes(histogram: Histogram, fit: _SplineFit) -> Array:
    """[mode, coefficient]: independent changes of the coefficients, each of one standard error.

    Each block of samples has moved the coefficients a little. The directions in which neighbouring blocks are
    uncorrelated with one another are found first, and each then gets its own allowance for autocorrelation.
    """
    influence = histogram.blocks @ fit.design @ fit.inverse_hessian
    series, sizes, directions = np.linalg.svd(influence, full_matrices=False)
    next_block = series[:-1].T @ series[1:]
    _, rotation = np.linalg.eigh(next_block + next_block.T)
    return np.asarray(np.sqrt(variance_of_sum(series @ rotation))[:, None] * (rotation.T * sizes) @ directions)


def _score(fit: _SplineFit) -> float:
    return fit.score


def _chance(lead: float) -> float:
    """The probability of a fit whose score leads that of the only other one by this much."""
    return float(0.5 + 0.5 * np.tanh(lead / 2))


def _two_steps_on(fits: list[_SplineFit]) -> _SplineFit:
    """Two steps beyond the best spline. That is picked with twice Akaike's penalty, so that noise seldom wins."""
    best = int(np.argmax([fit.score - len(fit.basis) for fit in fits]))
    return fits[min(best + 2, len(fits) - 1)]


class _Fitter:
    def __init__(self, histogram: Histogram) -> None:
        self.histogram, self.features = histogram, CandidateEdges(histogram)
        splines = (_spline(histogram, inner) for inner in _INNER_KNOTS if 15 * inner < histogram.effective)
        self.splines = [basis for basis in splines if basis]

    def fit(self, shape: int, features: Sequence[SharpEdge]) -> _SplineFit | None:
        histogram = self.histogram
        basis = self.splines[shape] + [self.features.curve(feature) for feature in features]
        design = np.array([function(histogram.grid) for function in basis]).T
        design -= histogram.shares @ design
        found = _maximise(design, np.log(histogram.widths))
        if found is None:
            return None
        coefficients, inverse_hessian, shares, mean_log_l = found
        score = histogram.effective * mean_log_l - len(basis) - _SEARCH_PENALTY * len(features)
        return _SplineFit(shape, tuple(features), basis, design, coefficients, inverse_hessian, shares, score)

    def with_every_spline(self, features: Sequence[SharpEdge]) -> list[_SplineFit]:
        fits = (self.fit(shape, features) for shape in range(len(self.splines)))
        return [fit for fit in fits if fit is not None]

    def sharpened(self, fit: _SplineFit) -> _SplineFit:
        """Add the feature that gains most, while one is worth its penalty. The first may fall a little short."""
        while len(fit.features) < _MOST_FEATURES:
            gains = self.features.gains(fit.design, fit.inverse_hessian, fit.shares)
            promising = [self.features.all[i] for i in np.argsort(-gains)[:_TRIED] if gains[i] > _WORTH_FITTING]
            trials = [self.fit(fit.shape, (*fit.features, feature)) for feature in promising]
            best = max((trial for trial in trials if trial is not None), key=_score, default=None)
            if best is None:
                break
            best = self._refined(best)
            if best.score < fit.score:
                return fit if fit.features else best
            fit = best
        return fit

    def _refined(self, fit: _SplineFit) -> _SplineFit:
        """Move and resize the last feature for as long as that helps."""
        while True:
            better = max(self._moved(fit, len(fit.features) - 1), key=_score, default=fit)
            if better.score < fit.score + 0.1:
                return fit
            fit = better

    def _moved(self, fit: _SplineFit, place: int) -> list[_SplineFit]:
        before, after = fit.features[:place], fit.features[place + 1 :]
        trials = (self.fit(fit.shape, (*before, each, *after)) for each in self.features.near(fit.features[place]))
        return [trial for trial in trials if trial is not None]

    def with_features_moved(self, fit: _SplineFit) -> list[tuple[float, _SplineFit]]:
        """Rivals for the place and width of each feature. Those come in steps, so no neighbour is ever ruled out."""
        moved = [other for place in range(len(fit.features)) for other in self._moved(fit, place)]
        return [(max(_chance(other.score - fit.score), 0.05), other) for other in moved]

    def combined(self, fit: _SplineFit, coefficients: Array) -> HermiteCurve:
        """A sum of the fit's basis functions, as one curve over the range of the samples."""
        knots = np.unique(np.concatenate([self.histogram.grid[[0, -1]], *(function.knots for function in fit.basis)]))
        values = coefficients @ [function(knots) for function in fit.basis]
        return HermiteCurve(knots, values, coefficients @ [function.derivative(knots) for function in fit.basis])

    def curve(self, fit: _SplineFit) -> HermiteCurve:
        """The fit, scaled to peak at 0 over Σ ≥ 0."""
        grid, curve = self.histogram.grid, self.combined(fit, fit.coefficients)
        peak = curve(grid[grid >= min(0.0, grid[-1])]).max()
        return HermiteCurve(curve.knots, curve.values - peak, curve.slopes)


def _spline(histogram: Histogram, inner: int) -> list[HermiteCurve]:
    """The basis of a parabola that gains a cubic term at each of ``inner`` knots; none if the samples have no spread.

    A cubic term in the first piece too would add much noise at the start, where a chain's prior often meets a floor.
    """
    grid, tail = histogram.grid, _IN_TAIL / histogram.effective
    low, high = histogram.quantile(tail), histogram.quantile(1 - tail)
    if not high > low:
        return []
    # Knots are spaced halfway between evenly in Σ and evenly in weight.
    place = histogram.below + (grid - low) / (high - low)
    knots = np.interp(np.linspace(tail, 2 - tail, inner + 2), place, grid)
    t = (knots - low) / (high - low)
    powers = [(t, 1), (t, 2)] + [(np.maximum(t - at, 0), 3) for at in t[1:-1]]
    return [HermiteCurve(knots, x**power, power * x ** (power - 1) / (high - low)) for x, power in powers]


def _maximise(design: Array, log_widths: Array) -> tuple[Array, Array, Array, float] | None:
    """Newton's method. The design is centred on the samples, so their mean ln L is minus the log of the norm.

    Returns the coefficients, the inverse Hessian, each node's fitted share and that mean.
    """
    coefficients = np.zeros(design.shape[1])
    log_norm = np.logaddexp.reduce(log_widths)
    for _ in range(200):
        shares = np.exp(design @ coefficients + log_widths - log_norm)
        mean = shares @ design
        root = np.linalg.pinv((design - mean) * np.sqrt(shares)[:, None], rcond=1e-10)
        inverse_hessian = root @ root.T
        step = -inverse_hessian @ mean
        if -step @ mean < 1e-12:
            return coefficients, inverse_hessian, shares, -float(log_norm)
        for _ in range(40):
            trial = np.logaddexp.reduce(design @ (coefficients + step) + log_widths)
            if trial < log_norm:
                break
            step /= 2
        else:
            return None
        coefficients, log_norm = coefficients + step, trial
    return None
