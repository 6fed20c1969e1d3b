"""The χ² of counts n against a design's expected counts m, and its derivatives.

    χ² = 2 Σ [m − n + n ln(n/m)],    ∂χ² = 2 Σ (1 − n/m) ∂m,    ∂²χ² = 2 Σ [(n/m²) ∂m ∂m + (1 − n/m) ∂²m].

The sum is over *terms*: the bins of most samples, and the total of a sample that counts only by that. An empty bin adds
2|m|, since a wide pull can make m negative.

A bin may have a relative error ε of its own: a factor on m with a gamma prior of shape k = 1/ε². Minimising over that,
or integrating, gives the negative binomial

    χ² = 2 [n ln(n/m) − (n + k) ln((n + k)/(m + k))],

whose slope and information are the Poisson ones times k/(m + k).
"""

import numpy as np

from mobayes.experiments.derivatives import Differences, Quadratic
from mobayes.experiments.parameters import S23SQ, Indices
from mobayes.experiments.rates.design import Design
from mobayes.experiments.rates.expected import ExpectedCounts
from mobayes.physics.masses import Array, Ordering

IMPOSSIBLE = 2e100  # the χ² of a count where nothing is expected
FLOOR = 0.25  # added to counts under a root, whose slope is otherwise infinite in an empty bin
_FEWEST_EVENTS = 1e-9
_NEAR_ZERO = 0.1  # expected counts


class PoissonChi2:
    """Under one ordering. Its methods take counts [toy, bin], and the ``toy`` that each of the points is for."""

    def __init__(self, design: Design, ordering: Ordering) -> None:
        self.rates = ExpectedCounts(design, ordering)
        self._term_of_bin = design.term_of_each_bin()
        self._bins_are_terms = np.array_equal(self._term_of_bin, np.arange(design.bins))
        terms, first_bins, sizes = np.unique(self._term_of_bin, return_index=True, return_counts=True)
        self._first_bins, self._totals = first_bins[terms >= 0], terms[(terms >= 0) & (sizes > 1)]
        self._to_totals = (self._term_of_bin[:, None] == self._totals).astype(float)  # [bin, total]
        errors = design.bin_errors()  # which only samples that compare every bin have
        self._variances = None if errors is None else self.by_term(errors[None] ** 2)[0]  # 1/k
        self._differences: dict[tuple[bytes, bool], Differences] = {}

    def by_term(self, by_bin: Array) -> Array:
        """[..., bin] summed into [..., term]."""
        if self._bins_are_terms:
            return by_bin
        by_term = by_bin.take(self._first_bins, axis=-1)
        by_term[..., self._totals] = by_bin @ self._to_totals
        return by_term

    def chi2(self, counts: Array, toy: Indices, points: Array) -> Array:
        chi2 = np.empty(len(points))
        for batch in self.rates.batches(len(points)):
            seen, mean = self._seen(counts, toy[batch]), self.by_term(self.rates.expected(points[batch]))
            chi2[batch] = self._chi2(seen, mean)
        return chi2

    def expand(self, counts: Array, toy: Indices, points: Array, varied: Indices, convex: bool) -> Quadratic:
        """χ² with its derivatives by the columns ``varied``.

        If ``convex``, the Hessian lacks ∂²m, and has the mean of the observed information n/m² and the expected 1/m.
        """
        differences, size = self._differences_for(varied, convex), len(varied)
        found = Quadratic(np.empty(len(points)), np.empty((len(points), size)), np.empty((len(points), size, size)))
        for batch in self.rates.batches(len(points), differences):
            derivatives, seen = self.rates.derivatives(points[batch], differences), self._seen(counts, toy[batch])
            mean, jacobian = self.by_term(derivatives.expected), self.by_term(derivatives.jacobian)
            inverse = 1 / np.maximum(np.abs(mean), _FEWEST_EVENTS)
            slope = 2 * np.where(seen > 0, 1 - seen * inverse, np.sign(mean))
            if convex:
                weight = (seen * inverse + 1) * inverse
            else:  # near the corner of an empty bin's 2|m|, the parabola of 1/m keeps a step from passing it
                weight = 2 * inverse * np.where(seen > 0, seen * inverse, mean < _NEAR_ZERO)
            if self._variances is not None:
                share_of_noise = 1 / (1 + self._variances * np.abs(mean))
                slope, weight = slope * share_of_noise, weight * share_of_noise
            found.value[batch] = self._chi2(seen, mean)
            found.gradient[batch] = (jacobian @ slope[..., None])[..., 0]
            jacobian *= np.sqrt(weight)[:, None]
            found.hessian[batch] = jacobian @ jacobian.mT  # of one array with itself, which takes half the time
            if len(differences.pairs):
                by_bin = np.column_stack([slope, np.zeros(len(slope))])[:, self._term_of_bin]
                found.hessian[batch] += self.rates.curvature(derivatives, differences, by_bin)
        return found

    def stabilised(self, counts: Array) -> Array:
        """A function y of counts [..., term] whose scatter is 1: y = 2√m, or 2 asinh(ε√m)/ε for a bin's own error ε."""
        roots = np.abs(counts)  # the rest is in place, since a scan's array is large
        roots += FLOOR
        np.sqrt(roots, out=roots)
        if self._variances is not None:
            errors = np.sqrt(self._variances + 1e-30)
            roots = np.arcsinh(roots * errors) / errors
        roots *= 2
        return roots

    def scatter(self, counts: Array) -> Array:
        """dm/dy, for y of :meth:`stabilised`."""
        mean = np.abs(counts) + FLOOR
        return np.sqrt(mean if self._variances is None else mean * (1 + self._variances * mean))

    def _chi2(self, seen: Array, mean: Array) -> Array:
        """The negative binomial's is the Poisson χ² of n against m, less that of n + k against m + k."""
        chi2 = poisson_chi2(seen, mean)
        if self._variances is None:
            return chi2
        own = self._variances > 0
        shape = 1 / self._variances[own]
        ratio = (np.abs(mean[:, own]) - seen[:, own]) / (seen[:, own] + shape)
        return chi2 - 2 * ((seen[:, own] + shape) * (ratio - np.log1p(ratio))).sum(axis=1)

    def _seen(self, counts: Array, toy: Indices) -> Array:
        return self.by_term(np.asarray(counts[toy], dtype=float))

    def _differences_for(self, varied: Indices, convex: bool) -> Differences:
        """The counts turn around along |dm32|, δ and s23², so ∂²m is needed there, and hardly matters elsewhere."""
        key = varied.tobytes(), convex
        if key not in self._differences:
            central = 0 if convex else max(int((varied <= S23SQ).sum()), 1)
            self._differences[key] = Differences(self.rates.steps, varied, central)
        return self._differences[key]


def poisson_chi2(counts: Array, mean: Array) -> Array:
    """The module's χ², for arrays [point, term]."""
    log_ratio = np.log(np.maximum(mean, 1e-300) / (counts + (counts == 0)))
    chi2 = 2 * ((np.abs(mean) - counts).sum(axis=1) - np.einsum("nt,nt->n", counts, log_ratio))
    if not mean.min(initial=1) > 0:
        chi2 += IMPOSSIBLE * ((mean <= 0) & (counts > 0)).sum(axis=1)
    return np.asarray(chi2)
