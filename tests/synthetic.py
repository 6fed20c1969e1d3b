"""Chains of known likelihood, and files that hold them."""

import numpy as np
from scipy.signal import lfilter
from scipy.special import ndtr

SUMS = np.linspace(0, 2, 20_001)
SHAPES = {
    "desi": lambda s: -0.5 * ((s + 0.036) / 0.043) ** 2,
    "desi-w0wa": lambda s: -0.5 * ((s - 0.024) / 0.078) ** 2,
    "planck": lambda s: -0.5 * ((s + 0.1) / 0.16) ** 2,
    "exponential": lambda s: -s / 0.035,
    "flat-top": lambda s: -np.sqrt(1 + (s / 0.06) ** 2) - 0.5 * (s / 0.4) ** 2,
    "bump": lambda s: np.logaddexp(-0.5 * (s / 0.06) ** 2, -1 - 0.5 * ((s - 0.15) / 0.05) ** 2),
}


def chain(log_l, effective, seed, memory=0.6, start=0.0):
    """Σ and weights. The rows are correlated, drawn from a tempered likelihood, and weighted back."""
    rng, sums = np.random.default_rng(seed), SUMS[start <= SUMS]
    rows = int(effective * (1 + memory) / (1 - memory) * 1.15)
    latent = lfilter([np.sqrt(1 - memory**2)], [1, -memory], rng.normal(size=rows + 200))[200:]
    density = np.exp(0.9 * log_l(sums))
    below = np.append(0, np.cumsum(density[1:] + density[:-1]))
    values = np.interp(ndtr(latent), below / below[-1], sums)
    return values, rng.geometric(0.4, rows) * np.exp(0.1 * log_l(values))


def write_cobaya(root, values, weights, prior="{min: 0, max: 5}", extra="", files=2):
    root.parent.mkdir(exist_ok=True)
    for number, rows in enumerate(np.array_split(np.column_stack([weights, 0 * values, values, -values]), files), 1):
        np.savetxt(f"{root}.{number}.txt", rows, fmt="%.8g", header="weight minuslogpost mnu chi2")
    root.with_name(f"{root.name}.updated.yaml").write_text(f"params:\n  mnu:\n    prior: {prior}\n{extra}")
    return root
