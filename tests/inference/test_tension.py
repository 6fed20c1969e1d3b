"""The check of fit: its statistic, its p-value against toys, and the inputs that allow only a limit."""

import math

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import ndtr
from scipy.stats import truncnorm

import mobayes
import tension_toys as toys
from mobayes.inference.fit.tension import tension, tension_notes, tensions
from mobayes.likelihoods.gaussian import SumGaussian
from mobayes.physics.masses import Masses
from synthetic import SHAPES, chain, write_cobaya
from tension_toys import CASES, DESI, KATRIN, OSC

TODAY = "nufit6.0+desi-dr2"


def assert_confirmed(found, expected, count, factor):
    """Within a factor, apart from three standard deviations of the toys' own noise."""
    noise = 3 * math.sqrt(max(found, 1 / count) / count)
    assert (expected - noise) / factor < found < (expected + noise) * factor


def table(log_l, low, high):
    sums = np.linspace(low, high, 61)
    return OSC + mobayes.sum_table(sums, -log_l(sums), "nll")


@pytest.mark.parametrize(("mean", "sd"), [(-0.036, 0.043), (0, 0.002), (0.08, 0.001), (0.3, 0.001), (2, 0.1)])
def test_delta_chi2_agrees_with_a_general_minimiser(mean, sd):
    likelihood = mobayes.likelihood("nufit6.0+katrin2025") + SumGaussian(name="s", mean=mean, sd=sd)
    for ordering, found in tensions(likelihood).items():

        def chi2(x, ordering=ordering):
            return -2 * likelihood.log_likelihood(Masses.from_lightest(ordering, abs(x[0]), x[1] * 1e-5, x[2] * 1e-3))

        best = minimize(chi2, [abs(mean) / 3, 7.4, 2.4], method="Nelder-Mead", options={"xatol": 1e-8, "maxiter": 5000})
        apart = (0.14 / 0.13) ** 2 + (min(mean, 0) / sd) ** 2 + 6.1 * (ordering == "IO")
        assert found.tests[0].delta_chi2 == pytest.approx(best.fun - apart, abs=2e-3, rel=1e-5)


def test_desi_dr2(cli):
    found = cli.json("explain", "--param", "D", "--data", TODAY)["tension"]["NO"]
    assert found["p_value"] == pytest.approx(0.0138, abs=1e-4)
    assert found["sigma"] == found["sigma_one_sided"] == pytest.approx((0.0588 + 0.036) / 0.043, abs=0.003)
    assert not found["lower_limit"]


@pytest.mark.parametrize("count", [2000, pytest.param(100_000, marks=pytest.mark.full)])
@pytest.mark.parametrize("case", CASES)
def test_toys_confirm_the_p_value(case, count):
    for ordering, found in tensions(toys.likelihood(CASES[case])).items():
        assert_confirmed(found.tests[0].p_value, toys.p_value(CASES[case], ordering, count), count, 1.15)


@pytest.mark.parametrize("others", [[], [KATRIN]])
def test_toys_confirm_the_p_value_of_a_chain(others):
    found = tensions(toys.likelihood(others) + mobayes.sum_samples(*chain(SHAPES["desi"], 20_000, 1)))["NO"].tests[0]
    assert not found.lower_limit
    assert found.p_value == pytest.approx(toys.p_value([DESI, *others], "NO", 20_000), rel=0.3)


@pytest.mark.parametrize(("mean", "sd"), [(-0.036, 0.043), (0.03, 0.01), (0.07, 0.01), (0.3, 0.05)])
@pytest.mark.parametrize("others", [[], [KATRIN]])
def test_a_gaussian_has_one_tension_as_a_preset_a_table_or_a_function(mean, sd, others):
    expected = tensions(toys.likelihood([*others, ("sum", mean, sd)]))
    terms = [toys.as_function("sum", mean, sd)]
    for low in (0, -0.2):
        terms.append(table(lambda s: -0.5 * ((s - mean) / sd) ** 2, low, 0.6).terms[1])
    for term in terms:
        for ordering, found in tensions(toys.likelihood(others) + term).items():
            assert not found.lower_limit
            assert found.sigma == pytest.approx(expected[ordering].sigma, abs=0.15 if others else 0.01)


def test_a_chain_from_the_floor_gives_a_lower_limit(cli, tmp_path):
    root = write_cobaya(tmp_path / "run", *chain(SHAPES["desi"], 5000, 2, start=0.059), prior="{min: 0.059, max: 5}")
    options = ("explain", "--param", "D", "--data", "nufit6.0", "--sum-chain", root)
    found = cli.json(*options)["tension"]
    assert found["NO"]["lower_limit"]
    assert found["IO"]["sigma"] == pytest.approx(math.sqrt(9.14 - 4.16), abs=0.15)
    text = cli.ok(*options)
    assert "≥ 0.0σ" in text
    assert "The tension of NO and IO is a lower limit: 'sum-chain(run)' starts at Σ = 0.059 eV" in text


@pytest.mark.parametrize(
    ("likelihood", "ordering", "reason", "truth"),
    [
        (lambda: table(SHAPES["desi"], 0.03, 0.3), "NO", "starts at Σ = 0.03 eV", 2.2),
        (lambda: table(SHAPES["desi"], 0, 0.08), "IO", "does not reach the best fit", 3.13),
        (lambda: table(lambda s: -0.5 * ((s + 0.3) / 0.07) ** 2, 0, 0.3), "NO", "too straight", 5.12),
        (lambda: OSC + mobayes.Custom(lambda m: -m.lightest / 0.01 - m.m3 / 0.002, name="f"), "NO", "still rises", 99),
        (lambda: OSC + toys.as_function("dm31", 2.9e-3, 4e-5), "NO", "far from the measured", 8.6),
    ],
)
def test_an_input_that_stops_too_soon_gives_a_true_limit(likelihood, ordering, reason, truth):
    found = tensions(likelihood())[ordering]
    assert reason in " ".join(found.limited_by)
    assert 1 < found.sigma < truth


def test_a_function_that_peaks_at_one_floor_and_above_the_other_is_no_limit():
    found = tensions(OSC + mobayes.Custom(lambda m: -0.5 * ((m.m1 - 0.049) / 0.005) ** 2, name="m1"))
    assert [(each.lower_limit, each.sigma) for each in found.values()] == [(False, 0), (False, 0)]


def test_a_table_that_shows_its_peak_need_not_start_at_zero():
    found = tensions(table(lambda s: -0.5 * ((s - 0.07) / 0.01) ** 2, 0.05, 0.15))["IO"]
    assert not found.lower_limit
    assert found.sigma == pytest.approx(2.89, abs=0.01)


@pytest.mark.parametrize(("quantity", "centre", "width"), [("sum", 0.31, 7e-4), ("dm31", 2.554e-3, 1.5e-6)])
def test_the_best_fit_is_found_on_a_narrow_peak(quantity, centre, width):
    def peak(m):
        return np.logaddexp(0, 8 - 0.5 * ((toys.QUANTITIES[quantity](m) - centre) / width) ** 2)

    found = tensions(OSC + mobayes.Custom(peak, name="peak"))["NO"]
    assert toys.QUANTITIES[quantity](found.best) == pytest.approx(centre, abs=width / 2)
    assert found.delta_chi2 == pytest.approx(0 if quantity == "sum" else 41**2 / (20**2 + 1.5**2), abs=0.01)


def test_data_that_cannot_disagree_have_no_tension():
    for likelihood in (OSC, toys.likelihood([("sum", 0.3, 1e-5)])):
        assert [(each.p_value, each.sigma) for each in tensions(likelihood).values()] == [(1, 0), (1, 0)]


def test_a_huge_tension_has_a_finite_sigma():
    found = tensions(toys.likelihood([("sum", 0, 0.001), KATRIN]))["IO"]
    assert found.sigma == pytest.approx(math.sqrt(found.delta_chi2), rel=1e-3)
    assert found.cells()["p"] == "< 1e-300"


@pytest.mark.parametrize("seed", range(10))
def test_the_line_about_a_poor_fit_follows_the_p_value(seed):
    rng = np.random.default_rng(seed)
    mean, sd = rng.uniform(-0.05, 0.02), rng.uniform(0.03, 0.06)
    likelihood = toys.likelihood([("sum", mean, sd)])
    found = tensions(likelihood)["NO"]
    assert found.p_value == pytest.approx(ndtr((mean - 0.05878) / sd), rel=0.01)
    assert bool(tension_notes(likelihood)) == (found.p_value < 0.05)


def test_evidence_mentions_only_a_poor_fit(cli):
    line = f"one-sided tension in {TODAY} is 2.2σ for NO (p = 0.014)"
    assert line in cli.ok("evidence", "--param", "D", "--data", TODAY)
    assert "tension" not in cli.ok("evidence", "--param", "D", "--data", "osc+cosmo09")


def test_explain_counts_a_users_function_in_that_line():
    (note,) = mobayes.explain("D", OSC + toys.as_function(*DESI)).notes
    assert "2.2σ for NO (p = 0.014)" in note


NOTHING = {
    "blunt": {"type": "beta-decay", "mean": 0, "sd": 1000},
    "beam": {"based_on": "nova2025", "contains": ["Beam"], "delta_chi2": 0},
    "vague": {"type": "oscillation", "contains": ["Vague"], "dm21": [7.5e-5, 7e-5]},
}


@pytest.mark.parametrize(
    ("more", "count"),
    [
        ("", 1),
        ("+blunt", 3),
        ("+katrin2025+kamland-zen2024+legend2025+cuore2025", 7),
        ("+vague", 3),
        ("+beam+blunt", 5),
    ],
)
def test_no_other_data_hide_the_tension_of_desi(more, count):
    data = f"nufit6.1+desi-dr2{more}"
    found = mobayes.explain("D", data, presets=NOTHING).to_dict()["tension"]["NO"]
    assert found["p_value"] == pytest.approx(0.014, abs=5e-4)
    assert (found["between"][1:], len(found["tests"])) == (["desi-dr2"], count)
    result = mobayes.evidence("D", data, presets=NOTHING)
    assert result.fits_badly and (count == 1 or f"lowest of {count} tests" in str(result))


def test_no_third_measurement_hides_the_tension_of_two():
    own = NOTHING | {"far": {"based_on": "nova2025", "NO": {"splitting": [2.33e-3, 3.5e-5]}}}
    two, three = (
        mobayes.explain("D", each, presets=own).tension["NO"] for each in ("juno2026+far", "juno2026+far+vague")
    )
    assert (three.p_value, three.between) == (pytest.approx(two.p_value, rel=0.02), ("juno2026", "far"))


def test_a_scan_marks_a_tension_that_the_joint_test_would_miss():
    trace = mobayes.scan("desi-dr2.sd", (0.04, 0.08), "D", "nufit6.1+desi-dr2+katrin2025", points=21).trace("D")
    assert trace.fits_badly.tolist() == (ndtr(-(0.036 + 0.0588) / np.linspace(0.04, 0.08, 21)) < 0.05).tolist()


@pytest.mark.parametrize("chains", [20, pytest.param(200, marks=pytest.mark.full)])
@pytest.mark.parametrize(("mean", "sd"), [(-0.10, 0.165), (0.0, 0.06)])
def test_the_interval_of_a_short_chain_covers_and_raises_no_false_alarm(mean, sd, chains):
    truth, covered = ndtr((mean - 0.0588) / sd), []
    for seed in range(chains):
        sums = truncnorm.rvs(-mean / sd, np.inf, mean, sd, size=900, random_state=seed)
        found = tension(OSC + mobayes.sum_samples(sums), "NO")
        covered.append(found.p_value_interval[0] <= truth <= found.p_value_interval[1])
        assert not found.is_poor
    assert np.mean(covered) >= 0.9


def test_a_long_chain_still_raises_a_true_alarm():
    (note,) = tension_notes(OSC + mobayes.sum_samples(*chain(SHAPES["desi"], 20_000, 1)))
    assert "Both orderings fit poorly" in note and ", from 0.0" in note
