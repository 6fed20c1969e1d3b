import math
from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logsumexp

from brute_force import rule
from mobayes.inference.engines.quadrature import Quadrature
from mobayes.inference.problem import Problem
from mobayes.likelihoods.gaussian import SumGaussian
from mobayes.likelihoods.oscillation import GaussianOscillation, Measurement
from mobayes.physics.masses import ORDERINGS, Masses, Points, ln_lightest_at_sum, sum_floor
from mobayes.priors import PRIORS, get_prior
from mobayes.priors.hyperprior import Hyperprior

# Broad enough for plain Monte Carlo to hit.
WIDE = Measurement(dm21=(0.02, 0.02), large=(0.06, 0.03), shift=0, mixing=(0.3, 0.02))
BROAD = GaussianOscillation(name="broad", NO=WIDE, IO=WIDE) + SumGaussian(name="s", mean=0.5, sd=0.2)
QUICK = ("A", "C", "D", "D-linear", "E")  # the Monte Carlo of the others takes long
RANGES = {"bounds": (2e-3, 0.6), "mu_range": (0.03, 0.3), "sigma_range": (0.3, 2.0)}


def plain_draws(name, rng, size):
    """Each prior written out from its definition: sorted masses or (scale, dm21, |dm31|), and the constraint."""

    def log_uniform(span, *shape):
        return np.exp(rng.uniform(*np.log(span), (*shape, size)))

    if name.startswith("anarchy"):
        matrices = rng.normal(size=(size // 10, 3, 3, 2)) @ [1, 1j]
        if name == "anarchy-majorana":
            matrices = (matrices + matrices.transpose(0, 2, 1)) / 2
        return np.linalg.svd(matrices, compute_uv=False).T[::-1] * log_uniform(RANGES["mu_range"])[: size // 10], 0.0
    box = log_uniform(RANGES["bounds"], 3) if name in ("C", "D") else rng.uniform(*RANGES["bounds"], (3, size))
    if name not in "ABC":
        return box, 0.0
    mu, sigma = log_uniform(RANGES["mu_range"]), log_uniform(RANGES["sigma_range"])
    if name == "A":
        return np.sort(rng.lognormal(np.log(mu), sigma, (3, size)), axis=0), 0.0
    return np.sort(box, axis=0), (-0.5 * (np.log(box / mu) / sigma) ** 2 - np.log(sigma * math.sqrt(math.tau))).sum(0)


def plain_log_likelihood(name, ordering, size):
    (a, b, c), constraint = plain_draws(name, np.random.default_rng(1), size)
    if name in "ABC" or name.startswith("anarchy"):
        m1, m2, m3 = (a, b, c) if ordering == "NO" else (b, c, a)
        return BROAD.log_likelihood(Masses(ordering, m1, m2, m3, m2**2 - m1**2, m3**2 - m1**2)) + constraint
    physical = (b < c) | (ordering == "IO")
    if name == "E":
        physical &= a > sum_floor(ordering, b, c)
        masses = Masses(ordering, a, 0.0, 0.0, b, c)  # only Σ and the splittings are read
    else:
        masses = Masses.from_lightest(ordering, a, b, c)
    return np.where(physical, BROAD.log_likelihood(masses), -1e4)


def assert_matches(log_l, exact):
    like = np.exp(log_l)
    error = like.std() / like.mean() / math.sqrt(like.size)
    assert error < 0.05
    assert math.log(like.mean()) == pytest.approx(exact.ln_z, abs=4 * error)
    mean = np.average(log_l, weights=like)
    kl_error = np.std(like * (log_l - mean - 1)) / like.mean() / math.sqrt(like.size)
    assert mean - math.log(like.mean()) == pytest.approx(exact.kl, abs=4 * kl_error)


@pytest.mark.parametrize("ordering", ORDERINGS)
@pytest.mark.parametrize(
    "name", [each if each in QUICK else pytest.param(each, marks=pytest.mark.full) for each in PRIORS]
)
def test_density_matches_plain_monte_carlo_in_own_parameters(name, ordering):
    prior = get_prior(name, **RANGES)
    exact = Quadrature(tolerance=1e-3).run(Problem(prior, BROAD, ordering))
    assert_matches(plain_log_likelihood(name, ordering, 1_000_000), exact)

    def through_the_cube(cube):
        values = prior.from_cube(cube)
        masses = prior.masses(values, ordering)
        return BROAD.log_likelihood(masses) + prior.log_constraint(values) if isinstance(masses, Masses) else -1e4

    count = 25_000 if name.startswith("anarchy") else 250_000  # their map is slower, and their posteriors broader
    cubes = np.random.default_rng(2).random((count, len(prior.parameters))).tolist()
    assert_matches(np.array([through_the_cube(cube) for cube in cubes]), exact)


def test_monte_carlo_check_notices_a_wrong_range():
    wrong = replace(get_prior("A", **RANGES), sigma_range=(0.3, 2.3))
    with pytest.raises(AssertionError):
        assert_matches(plain_log_likelihood("A", "NO", 1_000_000), Quadrature(1e-3).run(Problem(wrong, BROAD, "NO")))


HYPERPRIOR_RANGES = [((5e-4, 0.3), (5e-3, 20)), ((1e-3, 0.01), (0.02, 0.1)), ((1, 10), (5, 20))]


@pytest.mark.parametrize("ranges", HYPERPRIOR_RANGES)
@pytest.mark.parametrize("lightest", [1e-9, 1e-3, 0.05, 0.299, 0.302, 3.0, 200.0])
@pytest.mark.parametrize("ordering", ORDERINGS)
def test_closed_form_hyperprior_matches_a_double_integral(ranges, lightest, ordering):
    points = Points(ordering, np.log([lightest]), np.array([7.5e-5]), np.array([2.5e-3]))
    assert_hyperprior_matches_a_double_integral(ranges, points)


@pytest.mark.parametrize("ranges", HYPERPRIOR_RANGES)
@pytest.mark.parametrize("end", [0, 1])
def test_hyperprior_holds_for_nearly_equal_masses_at_an_end_of_the_range_of_mu(ranges, end):
    for offset, splitting in product([0, 1e-13, -1e-8, 1e-5, -1e-3], [1e-28, 1e-10, 1e-5]):
        lightest = ranges[0][end] * (1 + offset)
        abs_dm31 = np.array([splitting * lightest**2])
        assert_hyperprior_matches_a_double_integral(ranges, Points("NO", np.log([lightest]), abs_dm31 / 30, abs_dm31))


def assert_hyperprior_matches_a_double_integral(ranges, points):
    ln_m = points.ln_lightest[0] + np.array([0, *np.ravel(points.ln_ratios)])
    (mu_low, mu_high), (sigma_low, sigma_high) = np.log(ranges)
    steps = np.geomspace(1e-7, 20, 90)
    nearest = np.clip(ln_m.mean(), mu_low, mu_high)
    ln_mu, w_mu = rule(np.unique(np.clip([*(nearest - steps), *(nearest + steps)], mu_low, mu_high)), 6)
    ln_sigma, w_sigma = rule(
        np.union1d(np.linspace(sigma_low, sigma_high, 60), np.maximum(sigma_high - steps, sigma_low)), 6
    )
    squares = ((ln_m[:, None] - ln_mu) ** 2).sum(0)[:, None]
    log_n = -squares / 2 * np.exp(-2 * ln_sigma) - 3 * ln_sigma - 1.5 * math.log(math.tau)
    log_f = log_n + np.log(np.outer(w_mu, w_sigma) / (mu_high - mu_low) / (sigma_high - sigma_low))
    hyperprior = Hyperprior(*ranges)
    assert hyperprior.log_density(points)[0] == pytest.approx(logsumexp(log_f), abs=1e-7)
    mean = np.sum(np.exp(log_f - logsumexp(log_f)) * log_n)
    assert hyperprior.mean_log_gaussian(points)[0] == pytest.approx(mean, abs=1e-4)


@given(st.floats(-12, 5), st.floats(-14, -3), st.floats(0.01, 8), st.sampled_from(ORDERINGS))
def test_sum_inverts_to_the_lightest_mass(ln_lightest, ln_dm21, ln_ratio, ordering):
    dm21, dm31 = np.exp([ln_dm21, ln_dm21 + ln_ratio])
    total = Masses.from_lightest(ordering, math.exp(ln_lightest), dm21, dm31).total
    assert ln_lightest_at_sum(ordering, total, dm21, dm31) == pytest.approx(ln_lightest, abs=1e-8)
    assert PRIORS["E"].masses([total, dm21, dm31], ordering).total == pytest.approx(total, rel=1e-11)


@given(st.sampled_from(list(PRIORS)), st.lists(st.floats(0, 1), min_size=5, max_size=5), st.sampled_from(ORDERINGS))
def test_every_point_of_the_closed_cube_gives_ordered_masses_or_a_distance(name, cube, ordering):
    prior = PRIORS[name]
    masses = prior.masses(prior.from_cube(cube[: len(prior.parameters)]), ordering)
    if isinstance(masses, Masses):
        order = [masses.m1, masses.m2, masses.m3] if ordering == "NO" else [masses.m3, masses.m1, masses.m2]
        assert 0 <= order[0] <= order[1] * (1 + 1e-12) <= order[2] * (1 + 1e-11) < math.inf
    else:
        assert masses > 0
