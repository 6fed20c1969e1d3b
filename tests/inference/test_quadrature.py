import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import ndtr

import brute_force
import mobayes
from helpers import reference
from mobayes.inference.adaptive import Adaptive
from mobayes.inference.adaptive.integrand import MassIntegrand
from mobayes.inference.adaptive.panels import IntegrandValues, integrate
from mobayes.priors import PRIORS
from mobayes.study.study import Study

DM21, DM31 = (5.9e-5, 9.1e-5), (2.26e-3, 2.74e-3)


@pytest.mark.parametrize("row", reference("paper-evidences.csv"), ids=lambda row: f"{row['param']}-{row['data']}")
def test_reference_values_lie_within_the_reported_errors(row):
    result = mobayes.evidence(row["param"], row["data"])
    for side, key in ((result.NO, "no"), (result.IO, "io")):
        assert abs(side.ln_z - row[f"ln_z_{key}"]) <= side.ln_z_error <= 1e-5
        assert abs(side.kl - row[f"kl_{key}"]) <= side.kl_error <= 1e-3
    assert abs(result.ln_b - row["ln_b"]) <= result.ln_b_error


# options, ordering, and ranges of dm21, |dm31| and the lightest mass that hold the posterior
HARD = [
    ({"sum_limit": 0.005}, "NO", DM21, (2.15e-3, 2.7e-3), (1e-6, 0.01)),
    ({"sum_limit": 0.005}, "IO", DM21, (2.0e-3, 2.5e-3), (1e-6, 0.01)),
    ({"sum_gaussian": (-0.05, 0.01)}, "IO", DM21, (2.2e-3, 2.74e-3), (1e-6, 0.05)),
    ({"sum_gaussian": (0.2, 0.001)}, "NO", DM21, DM31, (0.05, 0.07)),
    ({"sum_gaussian": (0.9, 0.001)}, "IO", DM21, DM31, (0.293, 0.301)),
    ({"sum_gaussian": (0.06, 0.001)}, "NO", DM21, DM31, (1e-5, 0.02)),
    ({"sum_gaussian": (0.06, 0.001)}, "IO", DM21, (1.65e-3, 2.15e-3), (1e-7, 0.003)),
    ({"bounds": (1e-5, 0.2), "mu_range": (1e-3, 1e3), "sum_limit": 10}, "IO", DM21, DM31, (1e-4, 300)),
    ({"bounds": (7.3e-5, 1), "sigma_range": (0.1, 3), "sum_limit": 0.3}, "NO", DM21, DM31, (1e-4, 1)),
]


@pytest.mark.parametrize("name", PRIORS)
@pytest.mark.parametrize(("options", "ordering", "dm21", "dm31", "lightest"), HARD)
def test_hard_cases_match_a_dense_fixed_grid(name, options, ordering, dm21, dm31, lightest):
    problem = Study.of_one(name, "osc", **options).only_case().problem(ordering)
    dm21 = (max(dm21[0], problem.prior.splitting_limits()[0][0]), dm21[1])
    ln_z, kl = brute_force.evidence(problem, dm21, dm31, lightest)
    result = Adaptive().run(problem)
    assert abs(result.ln_z - ln_z) <= result.ln_z_error + 1e-7  # the grid's own error
    if not problem.prior.constrained:
        assert abs(result.kl - kl) <= result.kl_error


@pytest.mark.parametrize("name", ["A", "B"])
def test_the_step_at_the_edge_of_mu_is_resolved_at_the_best_fit(name):
    problem = Study.of_one(name, "osc", sum_limit=10).only_case().problem("NO")
    edges = np.concatenate([-9 - np.geomspace(250, 0.3, 20), np.linspace(-9, 3.5, 1500)])
    exact, _ = brute_force.over_lightest(problem, 7.5e-5, np.array([2.5e-3]), edges)
    found = MassIntegrand(problem, 2e-6, (DM21, DM31)).over_lightest(np.array([7.5e-5]), np.array([2.5e-3]))
    assert abs(found.log_f - exact) <= found.error + 1e-7


@pytest.mark.full
@pytest.mark.parametrize("name", ["A", "B"])
def test_weak_limit_resolves_the_step_at_the_edge_of_mu(name):
    problem = Study.of_one(name, "osc", sum_limit=10).only_case().problem("NO")
    ln_z, _ = brute_force.evidence(problem, DM21, DM31, (1e-4, 30), panels=(2, 2, 1500), order=14)
    result = Adaptive().run(problem)
    assert abs(result.ln_z - ln_z) <= result.ln_z_error + 1e-7


def test_box_that_cuts_through_the_floor_of_the_sum():
    """In E's own parameters the integral over Σ is the room between the floor and the box."""
    dm21, w21 = brute_force.rule(np.linspace(*DM21, 21), 8)
    dm31, w31 = brute_force.rule(np.linspace(*DM31, 2001), 4)
    dm21 = dm21[:, None]
    room = np.maximum(0.101 - np.sqrt(dm31) - np.sqrt(dm31 + dm21), 0)
    like = np.exp(-0.5 * ((dm21 - 7.5e-5) / 0.2e-5) ** 2 - 0.5 * ((dm31 - 2.5e-3) / 0.03e-3) ** 2)
    result = mobayes.evidence("E", "osc", bounds=(1e-6, 0.101)).IO
    assert abs(result.ln_z - math.log(w21 @ (room * like) @ w31 / (0.101 - 1e-6) ** 3)) <= result.ln_z_error


def with_custom(function, **keywords):
    return mobayes.likelihood("osc") + mobayes.Custom(function, name="mine", **keywords)


LN_Z_FLAT = math.log(math.tau * 0.2e-5 * 0.03e-3 / (10 - 1e-6) ** 3)  # prior E, for each eV of Σ


@pytest.mark.parametrize(
    ("function", "landmarks", "width"),
    [
        (lambda m: np.where((m.total > 0.2) & (m.total < 0.7), 0, -np.inf), (), 0.5),
        (lambda m: np.where(abs(m.total - 3) < 1e-4, 0, -np.inf), (2.9999, 3.0001), 2e-4),
        (lambda m: -0.5 * ((m.total - 1.234) / 1e-4) ** 2, (), 1e-4 * math.sqrt(math.tau)),
        (
            lambda m: np.logaddexp(-0.5 * ((m.total - 0.3) / 1e-3) ** 2, -0.5 * ((m.total - 2.5) / 1e-3) ** 2),
            (),
            2e-3 * math.sqrt(math.tau),
        ),
    ],
)
def test_custom_likelihoods_with_jumps_and_hidden_peaks(function, landmarks, width):
    result = mobayes.evidence("E", with_custom(function, landmarks=landmarks))
    for side in (result.NO, result.IO):
        assert abs(side.ln_z - LN_Z_FLAT - math.log(width)) <= side.ln_z_error


def test_custom_likelihood_that_moves_a_splitting_far_away():
    result = mobayes.evidence("D-linear", with_custom(lambda m: -0.5 * ((abs(m.dm31) - 5.5e-3) / 0.03e-3) ** 2))
    exact = LN_Z_FLAT + math.log((10 - 1e-6) / math.sqrt(2)) - 100**2 / 4
    assert abs(result.NO.ln_z - exact) <= result.NO.ln_z_error


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda m: np.where(m.total > 1, np.nan, 0), "NaN"),
        (lambda m: np.inf, r"\+inf"),
        (lambda m: math.log(-m.total), "raised ValueError"),
        (lambda m: np.zeros(3), "one value"),
        (lambda m: -np.inf, "zero wherever"),
        (lambda m: np.sign(np.sin(3e3 * m.total)) - m.total / 0.02, "tolerance"),
    ],
)
def test_unusable_likelihood_gives_no_number(function, message, monkeypatch):
    monkeypatch.setattr("mobayes.inference.adaptive.integrand._MAX_EVALUATIONS", 1_500_000)
    with pytest.raises(mobayes.ComputationError, match=message):
        mobayes.evidence("D", with_custom(function))


@given(st.floats(-0.9, 0.9), st.floats(-5, 0), st.floats(-2000, 2000))
def test_panels_find_a_gaussian_of_any_width_and_height(centre, log_width, height):
    width = 10**log_width

    def integrand(_, x):
        return IntegrandValues.exact(height - 0.5 * ((x - centre) / width) ** 2, np.zeros_like(x))

    result = integrate(integrand, np.array([[-1.0, 0, 1]]), 1e-6)
    exact = height + math.log(width * math.sqrt(math.tau) * (ndtr((1 - centre) / width) - ndtr((-1 - centre) / width)))
    assert result.error[0] <= 1e-6
    assert abs(result.log_value[0] - exact) <= result.error[0] + 1e-9


@settings(max_examples=15)
@given(st.sampled_from(list(PRIORS)), st.floats(-0.1, 0.4), st.floats(0.005, 0.3), st.floats(-20, 20))
def test_errors_cover_a_tighter_run_and_delta_chi2_only_shifts_io(name, mean, sd, delta_chi2):
    loose = mobayes.evidence(name, "osc", sum_gaussian=(mean, sd), delta_chi2=delta_chi2, tolerance=1e-2)
    tight = mobayes.evidence(name, "osc", sum_gaussian=(mean, sd), tolerance=1e-6)
    assert abs(loose.NO.ln_z - tight.NO.ln_z) <= loose.NO.ln_z_error
    assert abs(loose.IO.ln_z + delta_chi2 / 2 - tight.IO.ln_z) <= loose.IO.ln_z_error
    assert abs(loose.IO.kl - tight.IO.kl) <= loose.IO.kl_error
