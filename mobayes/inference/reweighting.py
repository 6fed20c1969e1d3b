"""New weights for samples of Σ that were drawn under a flat prior, so that they follow another density.

That density may be a spike at the floor, far narrower than the distance between samples, so it cannot simply multiply
the weights. The samples are sorted into bins of equal size. Each bin gets its exact probability, from the density
times the chain's fitted likelihood, and shares it among its samples.
"""

import math

import numpy as np

from mobayes.inference.marginals import Density
from mobayes.likelihoods.curves.histogram import variance_of_sum
from mobayes.likelihoods.sum_chain import SumChain
from mobayes.physics.masses import Array

_FEWEST_IN_BIN = 20
_BLOCKS = 1024


def new_weights(sums: Array, weights: Array, chain: SumChain, prior: Density) -> Array:
    """They sum to 1. ``chain`` is the likelihood that those samples give."""
    posterior = _times_likelihood(prior, chain)
    order = np.argsort(sums)
    order = order[weights[order] > 1e-12 * weights.max()]
    values, own = sums[order], weights[order]
    in_use = values >= posterior.quantile(0.01)  # under IO, these may be few
    effective = max(chain.facts["effective_samples"] * own[in_use].sum() / own.sum(), 1.0)
    size = min(max(round(3 * in_use.sum() / math.sqrt(effective)), _FEWEST_IN_BIN), len(values))
    first = _start_of_first_bin(values, own, size, posterior)
    first = int(np.searchsorted(values, values[first]))  # equal values belong together
    values, own = values[first:], own[first:]
    starts = np.unique(np.append(0, np.searchsorted(values, values[size : len(values) - size // 2 : size])))
    bin_of = np.repeat(np.arange(len(starts)), np.diff(starts, append=len(values)))
    edges = (values[starts[1:]] + values[starts[1:] - 1]) / 2
    probabilities = np.diff(posterior.cdf(edges), prepend=0, append=1)

    tilted = own * np.where(bin_of == 0, 1.0, prior.pdf(values))  # beyond the first bin, the density is smooth
    is_empty = np.bincount(bin_of, tilted) == 0
    tilted = np.where(is_empty[bin_of], own, tilted)
    found = np.zeros(len(sums))
    found[order[first:]] = tilted / np.bincount(bin_of, tilted)[bin_of] * probabilities[bin_of]
    return found


def _times_likelihood(prior: Density, chain: SumChain) -> Density:
    edges = np.union1d(prior.edges, np.clip(np.linspace(*chain.covered, 2000), *prior.edges[[0, -1]]))
    shares = np.diff(prior.cdf(edges)) * np.exp(chain.curve((edges[1:] + edges[:-1]) / 2))
    return Density(edges, shares / shares.sum())


def _start_of_first_bin(values: Array, weights: Array, size: int, posterior: Density) -> int:
    """The first bin takes all the probability below its end. It lies where its samples have the same mean as that."""
    totals, moments = (np.append(0, np.cumsum(each)) for each in (weights, weights * values))
    of_samples = (moments[size:] - moments[:-size]) / np.maximum(totals[size:] - totals[:-size], 1e-300)
    middles, ends = (posterior.edges[1:] + posterior.edges[:-1]) / 2, values[size - 1 :]
    below, moment = (
        posterior.cdf(ends),
        np.interp(ends, posterior.edges, np.append(0, np.cumsum(posterior.shares * middles))),
    )
    has_reached = (below > 1e-3) & (of_samples * below >= moment)
    return int(has_reached.argmax()) if has_reached.any() else len(ends) - 1


def moments(values: Array, weights: Array) -> tuple[float, float, float]:
    """The mean, the standard deviation, and the error of the mean for rows in the order of a Markov chain."""
    mean = weights @ values
    residuals = weights * (values - mean)
    starts = np.linspace(0, len(values), min(_BLOCKS, len(values)), endpoint=False).astype(int)
    variance = variance_of_sum(np.add.reduceat(residuals, starts))
    return float(mean), math.sqrt(residuals @ (values - mean)), math.sqrt(variance)
