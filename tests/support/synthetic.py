"""Chains of known likelihood, and files that hold them."""

import functools

import numpy as np
from scipy.signal import lfilter
from scipy.special import ndtr

import mobayes

SUMS = np.linspace(0, 2, 20_001)
SHAPES = {
    "desi": lambda s: -0.5 * ((s + 0.036) / 0.043) ** 2,
    "desi-w0wa": lambda s: -0.5 * ((s - 0.024) / 0.078) ** 2,
    "planck": lambda s: -0.5 * ((s + 0.1) / 0.16) ** 2,
    "exponential": lambda s: -s / 0.035,
    "flat-top": lambda s: -np.sqrt(1 + (s / 0.06) ** 2) - 0.5 * (s / 0.4) ** 2,
    "bump": lambda s: np.logaddexp(-0.5 * (s / 0.06) ** 2, -1 - 0.5 * ((s - 0.15) / 0.05) ** 2),
    "bound-0.12": lambda s: -0.5 * (s / 0.0612) ** 2,
    "wide": lambda s: -0.5 * ((s - 0.1) / 0.3) ** 2,
    "step": lambda s: -0.5 * (s / 0.08) ** 2 - 2.0 * (s > 0.09),
    "detection": lambda s: -0.5 * ((s - 0.3) / 0.03) ** 2,
}


@functools.cache
def exact_ln_b(shape, *priors):
    """ln B with `osc` under each prior, from the likelihood itself."""
    term = mobayes.Custom(lambda masses: SHAPES[shape](masses.total), name=shape)
    return np.array([each.ln_b for each in mobayes.table(priors, mobayes.likelihood("osc") + term)])


def chain(log_l, effective, seed, memory=0.6, start=0.0, stop=2.0):
    """Σ and weights. The rows are correlated, drawn from a tempered likelihood, and weighted back."""
    rng, sums = np.random.default_rng(seed), SUMS[(start <= SUMS) & (stop >= SUMS)]
    rows = int(effective * (1 + memory) / (1 - memory) * 1.15)
    latent = lfilter([np.sqrt(1 - memory**2)], [1, -memory], rng.normal(size=rows + 200))[200:]
    density = np.exp(0.9 * log_l(sums))
    below = np.append(0, np.cumsum(density[1:] + density[:-1]))
    values = np.interp(ndtr(latent), below / below[-1], sums)
    return values, rng.geometric(0.4, rows) * np.exp(0.1 * log_l(values))


@functools.cache
def _contours(log_l, others):
    """Points of the prior in order of falling likelihood: the prior mass that each contour encloses, Σ and ln L.

    Beside Σ there are ``others`` parameters with a unit Gaussian likelihood, and a flat prior within a radius of 10.
    """
    rng, size = np.random.default_rng(0), 1_000_000
    sums, radius = 2 * rng.random(size) ** 3, 10 * rng.random(size)
    total = log_l(sums) - radius**2 / 2
    order = np.argsort(-total)
    mass = np.cumsum((sums ** (2 / 3) * radius ** (others - 1))[order])
    return mass / mass[-1], sums[order], total[order]


def nested(log_l, live, seed, others=5):
    """Σ, weights and ln L of a perfect nested run's dead points. As ever, the weights assume the mean shrinkage."""
    mass, sums, total = _contours(log_l, others)
    steps = np.arange(1, 20 * live)
    place = np.searchsorted(mass, np.exp(-np.cumsum(np.random.default_rng(seed).exponential(1 / live, len(steps)))))
    return sums[place], np.exp(total[place] - total[0] - steps / live), total[place]


def write_cobaya(root, values, weights, prior="{min: 0, max: 5}", extra="", files=2):
    root.parent.mkdir(exist_ok=True)
    for number, rows in enumerate(np.array_split(np.column_stack([weights, 0 * values, values, -values]), files), 1):
        np.savetxt(f"{root}.{number}.txt", rows, fmt="%.8g", header="weight minuslogpost mnu chi2")
    root.with_name(f"{root.name}.updated.yaml").write_text(f"params:\n  mnu:\n    prior: {prior}\n{extra}")
    return root
