"""The marginal likelihood of Σ from samples that were drawn under a flat prior on it."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mobayes.errors import InputError
from mobayes.model.assessment import Assessment, SumPosteriors
from mobayes.model.curve import FLOOR_SLACK, SumCurve, digest
from mobayes.model.density import Histogram, LogDensity, fit_log_density
from mobayes.model.masses import Array

FEWEST = 100  # effective samples
FEWEST_ABOVE_FLOOR = 10


@dataclass(frozen=True, kw_only=True)
class SumChain(SumCurve):
    density: LogDensity = field(compare=False, repr=False)
    effective_above: tuple[Array, Array] = field(compare=False, repr=False)  # values of Σ, and the number above each
    facts: dict[str, Any] = field(compare=False)
    prior_start: float = field(default=0.0, compare=False)  # of the chain's own prior on Σ

    what = "chain"

    def assess(self, sum_posteriors: SumPosteriors, prior: str) -> Assessment:
        normal, inverted = posteriors = sum_posteriors()
        if self.prior_start > normal.floor + FLOOR_SLACK:
            raise InputError(
                f"The prior of the chain '{self.name}' starts at Σ = {self.prior_start:.4g} eV, above the NO floor of "
                f"{normal.floor:.4f} eV, so it cannot compare the orderings. Use a chain whose prior starts at 0."
            )
        above = {each.ordering: float(np.interp(each.floor, *self.effective_above, right=0)) for each in posteriors}
        if above["IO"] < FEWEST_ABOVE_FLOOR:
            raise InputError(
                f"The chain '{self.name}' has too few samples above the IO floor of {inverted.floor:.4f} eV: "
                f"{math.floor(above['IO'])} effective, and {FEWEST_ABOVE_FLOOR} are needed. It disfavours IO but "
                "cannot say by how much. Run it for longer, or give a profile likelihood as a table."
            )
        beyond, notes = self.extrapolation(posteriors, prior)
        noise = self.density.error(np.append(normal.sums, inverted.sums), np.append(normal.shares, -inverted.shares))
        facts = self.facts | {"effective_above_floor": above, "covered": list(self.covered)}
        read = (
            f"Chain {self.name}: {self.description + '; ' if self.description else ''}{facts['samples']:,} samples, "
            f"worth {facts['effective_samples']:,.0f} independent ones.\n"
            f"Σ < {facts['upper_95']:.3f} eV at 95%. Effective samples above the floors: {above['NO']:,.0f} (NO) and "
            f"{above['IO']:,.0f} (IO). The error of ln B includes their noise."
        )
        return Assessment(math.hypot(noise, beyond), (read, *notes), facts)


def sum_samples(samples: ArrayLike, weights: ArrayLike | None = None, name: str = "sum-chain") -> SumChain:
    """A likelihood from samples of Σ in eV, in the order in which they were drawn and without their burn-in."""
    try:
        values = np.asarray(samples, dtype=float)
        weight = np.ones_like(values) if weights is None else np.asarray(weights, dtype=float)
    except (TypeError, ValueError):
        raise InputError("The samples and their weights must be arrays of numbers.") from None
    if values.ndim != 1 or weight.shape != values.shape:
        raise InputError("The samples must be a flat array, with one weight for each. Put several chains end to end.")
    if not (np.isfinite(values).all() and np.isfinite(weight).all() and (weight >= 0).all()):
        raise InputError(f"The chain '{name}' has a sample or a weight that is NaN or infinite, or a negative weight.")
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
    return SumChain(
        name=name,
        sha256=sha256,
        curve=density.curve,
        covered=(float(values.min()), float(values.max())),
        density=density,
        effective_above=(histogram.grid, histogram.effective_above()),
        facts={"samples": len(values), "effective_samples": histogram.effective, "upper_95": histogram.quantile(0.95)},
    )
