import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

import mobayes


def test_recovers_the_likelihood_ratio_from_distorted_unbalanced_scores():
    rng = np.random.default_rng(0)
    is_no = rng.random(200_000) < 0.8
    ln_b = rng.normal(np.where(is_no, 0.5, -0.5), 1)  # exactly the likelihood ratio
    calibration = mobayes.calibrate(expit(5 * ln_b + 3), is_no)
    probes = np.linspace(-2, 2, 9)
    np.testing.assert_allclose(calibration(expit(5 * probes + 3)).p_no, expit(probes), atol=0.025)


@given(st.integers(10, 300), st.integers(10, 300), st.floats(0.5, 50), st.integers(0, 99))
def test_odds_increase_and_never_exceed_the_smaller_class(normal, inverted, separation, seed):
    labels = np.repeat(["NO", "io"], [normal, inverted])
    values = np.random.default_rng(seed).normal(np.where(labels == "NO", separation, -separation))
    ln_b = mobayes.calibrate(values, labels)(np.linspace(-1e3, 1e3, 4001)).ln_b
    assert np.all(np.diff(ln_b) >= -1e-9)
    assert np.abs(ln_b).max() <= math.log(min(normal, inverted)) + 1e-9


def sample_file(folder, rows):
    (folder / "sample.csv").write_text("Label,delta_chi2\n" + "".join(f"{label},{value}\n" for label, value in rows))
    return folder / "sample.csv"


def test_command_line(cli, tmp_path):
    path = sample_file(tmp_path, [(int(k > 0), k) for k in range(-19, 21)])
    record = cli.json("convert", "--delta-chi2", 400, "--calibration", path)
    assert (record["bayes_factor"], record["sigma_frequentist"]) == pytest.approx((20, 20))
    assert "at most 1.98σ" in cli.ok("convert", "--delta-chi2", 400, "--calibration", path)
    records = cli.json("convert", "--file", path, "--column", "delta_chi2", "--as", "delta-chi2", "--calibration", path)
    assert records[0]["bayes_factor"] == pytest.approx(1 / 20)


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ([("NO", k) for k in range(40)], "0 IO"),
        ([(int(k < 0), k) for k in range(-20, 20)], "1 must mean NO"),
        ([("NO", 1), ("maybe", 2)], "line 3"),
        ([("NO", 1), ("IO", "nan")], "line 3"),
    ],
)
def test_bad_samples_are_refused(cli, tmp_path, rows, cause):
    assert cause in cli.refuses("convert", "--delta-chi2", 1, "--calibration", sample_file(tmp_path, rows))
