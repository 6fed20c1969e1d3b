"""Samples of a known likelihood, and what the tests of chain files ask of a reader."""

import numpy as np
import pytest
from scipy.signal import lfilter
from scipy.special import ndtr, ndtri

import mobayes
from mobayes.likelihoods.curves.curve import digest

WIDTH = 0.1  # of the likelihood, a Gaussian in Σ at zero
BOUND = 1.96 * WIDTH


def markov(rows=3000, seed=0, memory=0.5):
    """Σ, multiplicities and −ln L of a chain with three more parameters, rounded so that files hold them exactly."""
    rng = np.random.default_rng(seed)
    latent = lfilter([np.sqrt(1 - memory**2)], [1, -memory], rng.normal(size=(4, rows + 1000)))[:, 1000:]
    sums = WIDTH * ndtri((1 + ndtr(latent[0])) / 2)
    misfit = 1000 + 0.5 * (sums / WIDTH) ** 2 + 0.5 * (latent[1:] ** 2).sum(axis=0)
    return sums.round(6), rng.geometric(0.4, rows).astype(float), misfit.round(3)


def nested(live=400, seed=0, top=1.0):
    """An exact nested run under a flat prior up to ``top``: Σ, weights that add up to 1, ln L and its births."""
    rng = np.random.default_rng(seed)
    threads = top * np.cumprod(rng.uniform(size=(live, 30)), axis=1)  # each live point is replaced below itself
    births = np.column_stack([np.full(live, -1e30), -0.5 * (threads[:, :-1] / WIDTH) ** 2])
    kept = np.column_stack([np.full(live, top), threads[:, :-1]]) > 1e-4
    order = np.argsort(-threads[kept])
    sums, births = threads[kept][order], births[kept][order]
    log_l = -0.5 * (sums / WIDTH) ** 2
    weights = np.exp(log_l - np.arange(len(sums)) / live)
    return sums, weights / weights.sum(), log_l, births


def save(path, *columns, header="", **more):
    np.savetxt(path, np.column_stack(columns), fmt="%.17g", header=header, **more)
    return path


def holds(term, sums, weights=None, burn_in=0.3):
    """Whether a term was made of exactly these rows, less their burn-in."""
    cut, weights = int(burn_in * len(sums)), np.ones_like(sums) if weights is None else weights
    return term.sha256 == digest(sums[cut:], weights[cut:])


def is_whole_nested_run(term):
    facts = term.facts
    bound = facts["upper_95"] == pytest.approx(BOUND, rel=0.08)
    return bound and facts["sampler"] == "nested" and facts["dropped"] == 0 and facts["effective_samples"] > 500


def refusal(source, **options):
    with pytest.raises(mobayes.InputError) as caught:
        mobayes.read_chain(source, **options)
    return str(caught.value)
