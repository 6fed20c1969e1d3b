"""A chain's noise in what is derived from ln B, against the scatter among chains of a known likelihood."""

import numpy as np
import pytest

import mobayes
from mobayes.inference.estimate import Cause, Estimate
from mobayes.likelihoods.gaussian import BetaDecay, SumGaussian
from synthetic import SHAPES, chain

OSC = mobayes.likelihood("osc")
EXACT = SumGaussian(name="exact", mean=0.0, sd=0.0612)  # the shape "bound-0.12"
BETA = BetaDecay(name="beta", mean=0.0, sd=0.003)
SIZES = [8, pytest.param(100, marks=pytest.mark.full)]


def chains(count):
    return (mobayes.sum_samples(*chain(SHAPES["bound-0.12"], 3000, seed)) for seed in range(count))


def assert_standard(pulls):
    """Each column is one number's distance from the truth, in its errors."""
    many = len(pulls) > 50
    assert (np.abs(pulls) < 2).mean(axis=0).min() >= (0.9 if many else 0.7)
    assert 0.6 < np.sqrt(np.mean(np.square(pulls))) < (1.15 if many else 1.4)


@pytest.mark.parametrize("count", SIZES)
def test_errors_of_the_limits_on_the_masses_cover_the_truth(count):
    def limits(term, key):
        found = mobayes.posterior("D-linear", OSC + term)
        summaries = [found.summary(which) for which in ("NO", "IO", "combined")]
        return np.array([[each[name][k] for each in summaries for name in ("sum", "lightest")] for k in key])

    (truth,) = limits(EXACT, ["upper_95"])
    found = np.array([limits(term, ["upper_95", "upper_95_error"]) for term in chains(count)])
    assert_standard((found[:, 0] - truth) / found[:, 1])


@pytest.mark.parametrize("count", SIZES)
def test_errors_of_the_parts_cover_the_truth_and_shared_noise_cancels(count):
    truth = [part.ln_b for part in mobayes.explain("E", OSC + EXACT + BETA).parts[2:]]
    parts = [mobayes.explain("E", OSC + term + BETA).parts[2:] for term in chains(count)]
    values, errors = np.moveaxis([[(part.ln_b, part.ln_b_error) for part in each] for each in parts], 2, 0)
    assert_standard((values - truth) / errors)
    assert errors[:, 1].mean() < errors[:, 0].mean() / 2


def test_the_error_of_a_limit_is_printed_with_a_chain():
    assert " ± " in str(mobayes.posterior("E", OSC + next(chains(1))))


def test_alternatives_count_once_and_doubts_add_in_quadrature():
    shifts = {Cause("a", "end", 0): 3.0, Cause("a", "end", 1): -2.0, Cause("b", "end", 0): 4.0}
    estimate = Estimate(1.0, 12.0, shifts)
    assert (estimate.input_error, estimate.error) == (5.0, 13.0)
    assert (2 * estimate - estimate - estimate).input_error == 0.0
