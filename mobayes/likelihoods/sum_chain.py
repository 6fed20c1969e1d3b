"""The marginal likelihood of Σ from samples that were drawn under a flat prior on it."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mobayes.core.errors import InputError
from mobayes.likelihoods.assessment import Assessment, Usage, Variation
from mobayes.likelihoods.curves.curve import HermiteCurve, digest
from mobayes.likelihoods.curves.density import NOISE_STEP, LogDensity, fit_log_density
from mobayes.likelihoods.curves.ends import continued, open_end
from mobayes.likelihoods.curves.histogram import Histogram
from mobayes.likelihoods.sum_curve import SumCurve
from mobayes.physics.masses import Array

FEWEST = 100  # effective samples
FEWEST_ABOVE_FLOOR = 10
# A nested run's weights assume the mean shrinkage of the prior volume. Its scatter adds noise that the rows do not
# show: up to a fifth more, in simulated runs of three to six parameters.
_NESTED_NOISE = 1.2


@dataclass(frozen=True, kw_only=True)
class SumChain(SumCurve):
    density: LogDensity = field(compare=False, repr=False)
    effective_above: tuple[Array, Array] = field(compare=False, repr=False)  # values of Σ, and the number above each
    facts: dict[str, Any] = field(compare=False)
    noise_factor: float = field(compare=False)

    what = "chain"

    def sum_landmarks(self) -> tuple[float, ...]:
        return (*super().sum_landmarks(), *self.density.sharp_at)

    def noise_modes(self) -> tuple[Callable[[Array], Array], ...]:
        return tuple(partial(_scaled, mode, self.noise_factor / NOISE_STEP) for mode in self.density.noise)

    def variations(self) -> tuple[Variation, ...]:
        """Each independent way in which noise moves the fit, and each rival fit by how probable it is."""
        found = list(super().variations())
        for number, mode in enumerate(self.density.noise):
            found.append(self.within_range(f"noise {number}", mode, self.noise_factor / NOISE_STEP))
        for number, rival in enumerate(self.density.rivals):
            change = rival.curve.minus(self.density.curve)
            found.append(self.within_range(f"rival {number}", change, math.sqrt(rival.weight)))
        return tuple(found)

    def assess(self, usage: Usage) -> Assessment:
        floors = {each.masses.ordering: each.masses.floor for each in usage.posteriors}
        above = {name: float(np.interp(floor, *self.effective_above, right=0)) for name, floor in floors.items()}
        if above["IO"] < FEWEST_ABOVE_FLOOR:
            raise InputError(
                f"The chain '{self.name}' has too few samples above the IO floor of {floors['IO']:.4f} eV: "
                f"{math.floor(above['IO'])} effective, and {FEWEST_ABOVE_FLOOR} are needed. It disfavours IO but "
                "cannot say by how much. Run it for longer, or give a profile likelihood as a table."
            )
        notes = self.notes_on_ends(usage)
        facts = self.facts | {"effective_above_floor": above, "covered": list(self.covered)}
        read = (
            f"Chain {self.name}: {self.description + '; ' if self.description else ''}{facts['samples']:,} samples, "
            f"worth {facts['effective_samples']:,.0f} independent ones.\n"
            f"Σ < {facts['upper_95']:.3f} eV at 95%. Effective samples above the floors: {above['NO']:,.0f} (NO) and "
            f"{above['IO']:,.0f} (IO). The error of ln B includes their noise."
        )
        if self.density.sharp_at:
            notes += ("The samples show a step or a narrow peak in the likelihood, which the fit follows.",)
        return Assessment((read, *notes), facts)


def _scaled(curve: HermiteCurve, factor: float, sums: Array) -> Array:
    return np.asarray(factor * curve(sums))


def sum_samples(
    samples: ArrayLike, weights: ArrayLike | None = None, name: str = "sum-chain", *, nested: bool = False
) -> SumChain:
    """A likelihood from samples of Σ in eV, in the order in which they were drawn and without their burn-in.

    ``nested`` says that they are the weighted points of a nested sampler.
    """
    try:
        values = np.asarray(samples, dtype=float)
        weight = np.ones_like(values) if weights is None else np.asarray(weights, dtype=float)
    except (TypeError, ValueError):
        raise InputError("The samples and their weights must be arrays of numbers.") from None
    if values.ndim != 1 or weight.shape != values.shape:
        raise InputError("The samples must be a flat array, with one weight for each. Put several chains end to end.")
    if not (np.isfinite(values).all() and np.isfinite(weight).all() and (weight >= 0).all()):
        raise InputError(f"The chain '{name}' has a sample or a weight that is NaN or infinite, or a negative weight.")
    if nested:  # the rows are independent, but their sorting would pass for autocorrelation
        order = np.random.default_rng(0).permutation(len(values))
        values, weight = values[order], weight[order]
    sha256, kept = digest(values, weight), weight > 1e-12 * weight.max(initial=0)
    values, weight = values[kept], weight[kept] / weight.max(initial=1e-300)
    if len(values) > 1 and values.min() == values.max():
        raise InputError(f"In the chain '{name}' the mass is fixed at {values[0]:g} eV. Use a run that varies it.")
    histogram = Histogram(values, weight) if len(values) >= FEWEST else None
    if histogram is None or histogram.effective < FEWEST:
        worth = f", worth {histogram.effective:.0f} independent ones" if histogram else ""
        raise InputError(
            f"The chain '{name}' has too few samples: {len(values):,} after burn-in{worth}. At least {FEWEST} "
            "independent ones are needed. Run it for longer, and check that it has converged."
        )
    density = fit_log_density(histogram)
    ends = open_end(density.curve, "starts", noisy=True), open_end(density.curve, "ends", noisy=True)
    return SumChain(
        name=name,
        sha256=sha256,
        curve=continued(density.curve, *ends),
        ends=ends,
        density=density,
        noise_factor=_NESTED_NOISE if nested else 1.0,
        effective_above=(histogram.grid, histogram.effective_above()),
        facts={
            "samples": len(values),
            "effective_samples": histogram.effective,
            "upper_95": histogram.upper_bound(0.95),
        },
    )
