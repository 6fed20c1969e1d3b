"""A tabulated likelihood of Σ: its interpolation, its ends and its failed points, against the exact likelihood."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mobayes
from synthetic import SHAPES, exact_ln_b

OSC = mobayes.likelihood("osc")
SUMS = np.linspace(0, 0.4, 41)
CHI2 = -2 * SHAPES["desi-w0wa"](SUMS)


def evidence(sums, values, kind="chi2", prior="D"):
    return mobayes.evidence(prior, OSC + mobayes.sum_table(sums, values, kind))


@settings(max_examples=15)
@given(st.floats(0.01, 0.06), st.floats(0.004, 0.02), st.sampled_from("ADE"), st.integers(0, 99))
def test_error_of_a_table_covers_its_interpolation(scale, step, prior, seed):
    def log_l(total):
        return -np.sqrt(1 + (total / scale) ** 2) + 0.3 * np.sin(total / 0.03)

    sums = np.append(0, np.cumsum(np.random.default_rng(seed).uniform(0.5, 1.5, 200) * step))
    exact = mobayes.evidence(prior, OSC + mobayes.Custom(lambda m: log_l(m.total), name="f"))
    found = evidence(sums, -log_l(sums), "nll", prior)
    assert abs(found.ln_b - exact.ln_b) < 2 * found.ln_b_error < 0.1


@pytest.mark.parametrize("shape", ["desi-w0wa", "planck", "exponential", "flat-top"])
@pytest.mark.parametrize("start", [0.0, 0.06])
def test_a_profile_that_stops_at_a_delta_chi2_of_six(shape, start):
    sums = np.arange(start, 1, 0.01)
    chi2 = -2 * SHAPES[shape](sums)
    kept = chi2 - chi2.min() <= 6
    for prior, exact in zip("ADE", exact_ln_b(shape, *"ADE"), strict=True):
        found = evidence(sums[kept], chi2[kept], prior=prior)
        assert abs(found.ln_b - exact) < 2 * found.ln_b_error
        if sums[kept].max() > 0.15:  # well past the IO floor
            assert found.ln_b_error < 0.05


def test_a_table_that_stops_before_it_falls_is_refused():
    with pytest.raises(mobayes.InputError, match=r"does not cover the posterior: it ends at Σ = 0\.15 eV"):
        evidence(SUMS[:16], CHI2[:16] / 50, prior="B")


@pytest.mark.parametrize(("values", "kind"), [(-CHI2 / 2, "nll"), (np.exp(-CHI2 / 2), "chi2"), (CHI2, "density")])
def test_a_table_of_the_wrong_kind_or_sign_is_refused(values, kind):
    with pytest.raises(mobayes.InputError, match="Check its kind, and its sign"):
        mobayes.sum_table(SUMS, values, kind)


def test_a_table_that_starts_far_above_the_floor_is_refused():
    with pytest.raises(mobayes.InputError, match="above the NO floor"):
        evidence(SUMS[10:], -2 * SHAPES["desi"](SUMS[10:]))


@pytest.mark.parametrize("placeholder", [1e30, np.inf, -np.inf, np.nan, 99999.0, -1e30])
@pytest.mark.parametrize("rows", [[6], [0], [40], [9, 10, 11], [5, 7]], ids=str)
def test_failed_points_are_named_and_left_out(placeholder, rows):
    chi2 = CHI2.copy()
    chi2[rows] = placeholder
    term = mobayes.sum_table(SUMS, chi2, "chi2")
    assert [each.split(" at ")[1] for each in term.failed] == [f"index {row}" for row in rows]
    assert term.curve(SUMS[1:-1]) == pytest.approx(-(CHI2[1:-1] - CHI2.min()) / 2, abs=1e-6)


def test_a_failed_point_written_as_zero_among_large_values():
    chi2 = CHI2 + 2800
    chi2[6] = 0.0
    found = evidence(SUMS, chi2)
    assert found.ln_b == pytest.approx(exact_ln_b("desi-w0wa", "D")[0], abs=1e-4)
    assert "Σ = 0.06 eV at index 6" in str(found)


@given(st.floats(0, 0.3), st.floats(0.003, 0.3), st.integers(6, 60))
def test_no_row_of_a_steep_or_coarse_gaussian_counts_as_failed(mean, width, rows):
    sums = np.linspace(0, 0.6, rows)
    assert not mobayes.sum_table(sums, ((sums - mean) / width) ** 2, "chi2").failed


def test_the_result_states_the_kind_and_the_bound():
    found = evidence(SUMS, (SUMS / 0.05) ** 2 / 2, "nll")
    assert (found.inputs[1]["kind"], found.inputs[1]["upper_95"]) == ("nll", pytest.approx(0.098, abs=1e-4))
    assert "read as −ln L" in str(found)


@pytest.mark.parametrize(("shape", "rows", "noise"), [("flat-top", 2001, 0.05), ("step", 20_001, 0.02)])
def test_the_noise_of_a_long_table_counts_as_error(shape, rows, noise):
    sums, pulls = np.linspace(0, 0.8, rows), []
    for seed in range(5):
        values = -SHAPES[shape](sums) + np.random.default_rng(seed).normal(0, noise, rows)
        found = mobayes.table(["D", "E"], OSC + mobayes.sum_table(sums, values, "nll"))
        assert max(each.ln_b_error for each in found) < noise
        pulls.append(([each.ln_b for each in found] - exact_ln_b(shape, "D", "E")) / [r.ln_b_error for r in found])
    assert np.abs(pulls).max() < 3
    assert 0.2 < np.sqrt(np.mean(np.square(pulls))) < 1.5


def test_a_narrow_peak_in_a_noisy_table_is_kept():
    sums = np.linspace(0, 0.5, 5001)
    log_l = SHAPES["planck"](sums) + 3 * np.exp(-0.5 * ((sums - 0.2) / 5e-4) ** 2)
    curve = mobayes.sum_table(sums, np.random.default_rng(0).normal(-log_l, 0.03), "nll").curve
    assert curve(0.2) - curve(0.203) == pytest.approx(3.04, abs=0.1)


@pytest.mark.parametrize(("mean", "sd", "rows"), [(0.06, 0.004, 31), (0.06, 0.01, 16), (0.08, 0.003, 31)])
def test_an_exact_narrow_gaussian_has_a_small_error(mean, sd, rows):
    sums = np.linspace(0, 0.3, rows)
    found = evidence(sums, ((sums - mean) / sd) ** 2)
    assert abs(found.ln_b - mobayes.evidence("D", "osc", sum_gaussian=(mean, sd)).ln_b) < found.ln_b_error < 2e-3


@pytest.mark.parametrize("noise", [1e-16, 1e-8, 1e-3])
@pytest.mark.parametrize("seed", range(3))
def test_a_density_whose_tail_is_noise_about_zero(noise, seed):
    sums = np.linspace(0, 0.8, 81)
    density = np.exp(-0.5 * (sums / 0.06) ** 2) + np.random.default_rng(seed).normal(0, noise, 81)
    assert density.min() < 0
    found = evidence(sums, density, "density")
    assert found.ln_b == pytest.approx(mobayes.evidence("D", "osc+cosmo12").ln_b, abs=0.01)
    assert found.ln_b_error < 0.03


def test_a_faint_second_peak_is_not_noise():
    sums = np.linspace(0, 0.4, 201)
    density = np.exp(-0.5 * (sums / 0.015) ** 2) + 0.01 * np.exp(-0.5 * ((sums - 0.2) / 0.01) ** 2)
    assert np.exp(mobayes.sum_table(sums, density.round(6), "density").curve(0.2)) == pytest.approx(0.01)
