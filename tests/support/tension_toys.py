"""Repeated experiments, fitted by brute force: the p-value that the check of fit must reproduce."""

import numpy as np

import mobayes
from mobayes.likelihoods.gaussian import BetaDecay, SumGaussian, ThirdOfSum
from mobayes.physics.masses import Masses

OSC = mobayes.likelihood("nufit6.0")
MIXING = (0.308, 0.0222)
QUANTITIES = {
    "sum": lambda m: m.total,
    "beta": lambda m: m.beta_squared(MIXING),
    "third": lambda m: (m.total / 3) ** 2,
    "dm31": lambda m: abs(m.dm31) + 0 * m.m1,
}
TERMS = {"sum": SumGaussian, "beta": BetaDecay, "third": ThirdOfSum}
DESI, KATRIN = ("sum", -0.036, 0.043), ("beta", -0.14, 0.13)
CASES = {  # each measurement is a quantity, its value and its error
    "DESI DR2": [DESI],
    "DESI DR2, w0wa": [("sum", 0.024, 0.078)],
    "KATRIN": [KATRIN],
    "DESI DR2 and KATRIN": [DESI, KATRIN],
    "The paper's two": [("sum", 0.0, 0.045), ("third", 0.1, 0.3)],
    "A mass that cosmology denies": [("sum", 0.02, 0.05), ("beta", 0.004, 0.0015)],
    "Two that miss each other": [("sum", 0.3, 0.03), ("beta", 0.018, 0.003)],
    "Σ nearly as precise as the floor": [("sum", 0.0577, 0.0005)],
    "A second splitting": [("dm31", 2.455e-3, 2e-5)],
    "Three at once": [DESI, KATRIN, ("dm31", 2.47e-3, 2e-5)],
}


def likelihood(measurements):
    """Built-in terms where there are any, and otherwise a user's function."""
    total = OSC
    for index, (name, mean, sd) in enumerate(measurements):
        if name in TERMS:
            total += TERMS[name](name=f"{name}-{index}", mean=mean, sd=sd, kind="")
        else:
            total += as_function(name, mean, sd)
    return total


def as_function(name, mean, sd):
    return mobayes.Custom(lambda m: -0.5 * ((QUANTITIES[name](m) - mean) / sd) ** 2, name=name)


def p_value(measurements, ordering, toys, seed=0):
    """The share of toys, drawn at the best joint fit, whose Δχ² is at least that of the data.

    The oscillation term is a measurement of |dm31| like any other. dm21 stays fixed, since it hardly moves the masses.
    """
    dm21, measured = OSC.oscillation.best_fit(ordering)
    names, means, errors = zip(("dm31", measured, 2e-5), *measurements, strict=True)
    lightest, dm31 = np.meshgrid(np.linspace(0, 0.9**0.5, 250) ** 2, measured + 2e-5 * np.linspace(-5, 5, 21))
    grid = Masses.from_lightest(ordering, lightest, dm21, dm31)
    predicted = np.array([QUANTITIES[name](grid) / sd for name, sd in zip(names, errors, strict=True)])
    observed = np.divide(means, errors)
    nodes = predicted.reshape(len(names), -1).T
    truth = nodes[np.linalg.norm(nodes - observed, axis=1).argmin()]
    predicted = predicted - truth[:, None, None]  # [measurement, dm31, lightest]
    predicted = predicted[..., np.linalg.norm(predicted, axis=0).min(axis=0) < np.linalg.norm(observed - truth) + 6]

    def delta_chi2(noise):
        chi2 = ((predicted**2).sum(axis=0) - np.tensordot(2 * noise, predicted, 1)).min(axis=2)
        node = np.clip(chi2.argmin(axis=1), 1, len(dm31) - 2)[:, None]
        left, middle, right = np.take_along_axis(chi2, node + np.arange(-1, 2), axis=1).T
        joint = middle - (right - left) ** 2 / (8 * (left + right - 2 * middle))  # the foot of a parabola in dm31
        return joint + (noise**2).sum(axis=1) - (np.minimum(truth + noise, 0) ** 2).sum(axis=1)

    rng, seen = np.random.default_rng(seed), delta_chi2((observed - truth)[None])[0]
    return np.mean([delta_chi2(rng.normal(size=(500, len(names)))) >= seen - 1e-9 for _ in range(toys // 500)])
