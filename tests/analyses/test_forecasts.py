"""Joint forecasts. The toys have their own ln B: a plain sum over the lightest mass, or a closed form."""

import csv
import io
import math

import numpy as np
import pytest
from scipy.special import logsumexp, xlogy
from scipy.stats import norm, poisson

import mobayes
from mobayes.physics.masses import Masses
from mobayes.physics.truth import TrueValues
from mobayes.study.sources.double_beta import DoubleBetaSource

PRESETS = """
[narrow]
type = "oscillation"
convention = "dm31"
dm21 = [7.5e-5, 1e-8]
splitting = [2.5e-3, 1e-7]
delta_chi2 = 6.0

[tritium]
type = "beta-decay"
mean = 0.5
sd = 1.5e-3

[reactor]
based_on = "juno2026"
future_delta_chi2 = 0
NO = { splitting = [2.509e-3, 0.0075e-3] }
IO = { splitting = [-2.482e-3, 0.0075e-3] }

[beam]
based_on = "nova2025"
future_delta_chi2 = 4
NO = { splitting = [2.431e-3, 0.03e-3] }
IO = { splitting = [-2.479e-3, 0.03e-3] }

[search]
type = "double-beta"
isotope = "Ge76"
exposure = 8e4
background = 0.4
counts = 0

[one-value]
based_on = "juno2026"
splitting = [2.509e-3, 0.0075e-3]

[backwards]
based_on = "nova2025"
future_delta_chi2 = -4
"""
MIXING = {"NO": (0.308, 0.02215), "IO": (0.308, 0.02231)}


@pytest.fixture
def presets(tmp_path):
    (tmp_path / "future.toml").write_text(PRESETS, encoding="utf-8")
    return tmp_path / "future.toml"


def assert_agrees(expected, toys, ordering):
    quantiles, slack = sorted([expected.median, *expected.interval_68, *expected.interval_95]), 3 * expected.error
    assert slack < 0.25 * np.std(toys)
    for quantile, share in zip(quantiles, (0.025, 0.16, 0.5, 0.84, 0.975), strict=True):
        noise = 4 * math.sqrt(share * (1 - share) / len(toys))
        assert np.mean(toys < quantile - slack) - noise < share < np.mean(toys < quantile + slack) + noise
    odds = mobayes.convert(ln_b=toys)
    chances = [np.mean((odds.sigma >= level) & (odds.favoured == ordering)) for level in (3, 5)]
    allowed = 3 * math.hypot(expected.chance_error, 0.5 / math.sqrt(len(toys)))
    assert [expected.chance_3_sigma, expected.chance_5_sigma] == pytest.approx(chances, abs=allowed)
    assert 0.02 < chances[0] < 0.98


def test_the_sum_and_beta_decay_together_agree_with_toys(presets):
    request = {"future": "tritium", "sum_error": 0.02, "true_ordering": "NO", "true_lightest": 0.005}
    found = mobayes.forecast("D-linear", "narrow+tritium", presets=presets, **request).prospect("D-linear")
    truth, lightest = Masses.from_lightest("NO", 0.005, 7.5e-5, 2.5e-3), (np.arange(200) + 0.5) * 5e-4
    pulls = np.random.default_rng(1).normal(size=(2, 8000, 1))
    pulls[:, 0] = 0
    total, squared = truth.total + 0.02 * pulls[0], truth.beta_squared(MIXING["NO"]) + 1.5e-3 * pulls[1]
    ln_z = {}
    for ordering, mixing in MIXING.items():
        masses = Masses.from_lightest(ordering, lightest, 7.5e-5, 2.5e-3)
        chi2 = ((masses.total - total) / 0.02) ** 2 + ((masses.beta_squared(mixing) - squared) / 1.5e-3) ** 2
        ln_z[ordering] = logsumexp(-chi2 / 2, axis=1)
    toys = ln_z["NO"] - ln_z["IO"] + 3
    assert found.ln_b == pytest.approx(toys[0], abs=2e-3)
    assert_agrees(found.expected, toys, "NO")


@pytest.mark.parametrize("ordering", ["NO", "IO"])
def test_a_reactor_and_a_beam_agree_with_toys(presets, ordering):
    """They agree under the true ordering. Under the wrong one they differ by 2 dm21 less the presets' two offsets."""
    truth = {"true_ordering": ordering, "true_dm21": 7.4e-5, "true_dm31": 2.52e-3}
    found = mobayes.forecast("D-linear", "reactor+beam", future=["reactor", "beam"], presets=presets, **truth)
    found, sign = found.prospect("D-linear"), 1 if ordering == "NO" else -1
    gap = 2 * 7.4e-5 - (2.479e-3 - 2.431e-3) + (2.482e-3 - 2.509e-3)
    pulls = np.random.default_rng(2).normal(size=(4, 20_000))
    pulls[:, 0] = 0
    miss, solar = 0.0075e-3 * pulls[0] - 0.03e-3 * pulls[1], 0.078e-5 * pulls[2]
    variance = 0.0075e-3**2 + 0.03e-3**2 + 0.078e-5**2
    wrong, right = (miss + sign * (gap + solar)) ** 2 / variance, (miss - sign * solar) ** 2 / variance
    toys = sign * (wrong - right + 4 + 4 * pulls[3]) / 2
    assert found.ln_b == pytest.approx(toys[0], abs=5e-3)
    assert_agrees(found.expected, toys, ordering)


def signal(m_bb, quantile):
    """The decays that the search above expects."""
    element = 2.35 * (6.34 / 2.35) ** quantile
    return math.log(2) * 6.02214076e23 * 8e4 * 2.363e-15 * 1.27**4 * (element * m_bb / 510998.95) ** 2


def test_a_counting_search_with_the_sum_agrees_with_poisson_toys(presets):
    request = {"future": "search", "sum_error": 0.03, "true_ordering": "NO", "true_lightest": 0.008}
    request |= {"true_phases": (0, 0), "true_matrix_elements": "high", "presets": presets}
    found = mobayes.forecast("D-linear", "narrow+search", **request).prospect("D-linear")
    truth, rng = Masses.from_lightest("NO", 0.008, 7.5e-5, 2.5e-3), np.random.default_rng(3)
    assert found.truth.m_betabeta == pytest.approx(truth.beta_beta_range(MIXING["NO"])[1])
    mean = 0.4 + signal(found.truth.m_betabeta, 1)
    counts, total = rng.poisson(mean, 8000).astype(float), rng.normal(truth.total, 0.03, (8000, 1))
    counts[0], total[0] = mean, truth.total
    distinct, which = np.unique(counts, return_inverse=True)
    lightest, grid, ln_z = (np.arange(100) + 0.5) * 1e-3, (np.arange(12) + 0.5) / 12, {}
    for ordering, mixing in MIXING.items():
        masses = Masses.from_lightest(ordering, lightest[:, None, None, None], 7.5e-5, 2.5e-3)
        m_bb = masses.beta_beta(mixing, np.linspace(0, np.pi, 49)[1::2, None, None], 2 * np.pi * grid[:, None])
        events = 0.4 + signal(m_bb, grid).reshape(len(lightest), -1)
        of_counts = np.array([logsumexp(xlogy(each, events) - events, axis=1) for each in distinct])
        ln_z[ordering] = logsumexp(of_counts[which] - 0.5 * ((masses.total.ravel() - total) / 0.03) ** 2, axis=1)
    toys = ln_z["NO"] - ln_z["IO"] + 3
    assert found.ln_b == pytest.approx(toys[0], abs=0.01)
    assert_agrees(found.expected, toys, "NO")


def test_the_default_truth_of_a_search_is_typical(presets):
    request = {"future": "search", "true_ordering": "IO", "presets": presets, "outcomes": 256}
    found = mobayes.forecast("D", "osc+search", matrix_elements="low", **request).prospect("D")
    masses = Masses.from_lightest("IO", 0, 7.5e-5, 2.5e-3)
    assert found.truth.m_betabeta == pytest.approx(masses.beta_beta(MIXING["IO"], np.pi / 2, 0), rel=1e-3)
    assert found.truth.matrix_elements == "low"
    median = poisson.median(0.4 + signal(found.truth.m_betabeta, 0))
    seen = {"seen": DoubleBetaSource(isotope="Ge76", exposure=8e4, background=0.4, counts=median)}
    exact = mobayes.evidence("D", "osc+seen", presets=seen, matrix_elements="low")
    assert found.expected.median == pytest.approx(exact.ln_b, abs=2e-3)


@pytest.mark.parametrize("background", [0.0, 0.4, 30.0, 1e6])
def test_a_count_is_the_poisson_quantile_of_its_pull(background):
    truth = TrueValues(Masses.from_lightest("IO", 0, 7.5e-5, 2.5e-3), MIXING["IO"], 0.02, 0.5)
    search = DoubleBetaSource(isotope="Ge76", exposure=8e4, background=background, counts=0)
    pulls, mean = np.random.default_rng(5).normal(0, 1.5, 200), background + signal(0.02, 0.5)
    assert [search.centred_on(truth, [pull]).counts for pull in pulls] == poisson.ppf(norm.cdf(pulls), mean).tolist()
    assert search.centred_on(truth, None).counts == pytest.approx(mean)


def test_a_scan_takes_any_axis_and_gives_what_a_forecast_gives(presets):
    request = {"sum_error": 0.03, "true_ordering": "IO", "outcomes": 64, "presets": presets}
    one = mobayes.forecast("D", "reactor+nova2025", future="reactor", true_dm31=-2.48e-3, true_dm21=7.4e-5, **request)
    request |= {"future": "reactor", "true_dm31": 2.48e-3, "true_dm21": 7.4e-5, "points": 2}
    trace = mobayes.scan("reactor.splitting.sd", (0.0075e-3, 0.02e-3), "D", "reactor+nova2025", **request).trace("D")
    assert trace.ln_b[0] == pytest.approx(one.prospect("D").ln_b, abs=2e-3)
    assert trace.expected[0].interval_68 == pytest.approx(one.prospect("D").expected.interval_68, abs=2e-3)
    boxes = mobayes.scan("bounds-hi", (1, 10), "D", "osc", sum_error=0.02, true_ordering="NO", points=2).trace("D")
    alone = mobayes.forecast("D", "osc", sum_error=0.02, true_ordering="NO").prospect("D")
    assert boxes.expected[1].median == pytest.approx(alone.expected.median, abs=2e-3)


def test_a_scan_over_the_expected_delta_chi2_scatters_it_by_itself(presets):
    request = {"true_ordering": "NO", "outcomes": 64, "presets": presets, "points": 2}
    scans = [
        mobayes.scan(f"{name}.future_delta_chi2", (0, 4), "D", f"juno2026+{name}", **request).trace("D")
        for name in ("nova2025", "backwards")  # one leaves the field out, and one has it
    ]
    assert scans[0].ln_b[1] - scans[0].ln_b[0] == pytest.approx(2, abs=1e-3)
    assert scans[0].expected[1].interval_68 == pytest.approx(scans[1].expected[1].interval_68)


def test_the_command_states_its_truth_in_every_format(cli):
    line = ("forecast", "--data", "nufit6.0", "--sum-error", 0.02, "--true-ordering", "io", "--param", "D")
    (record,) = cli.json(*line)
    assert record["truth"]["dm31"] == pytest.approx(-2.484e-3 + 7.49e-5)
    exact = mobayes.evidence("D", "nufit6.0", sum_gaussian=(record["truth"]["sum"], 0.02))
    assert record["ln_b"] == pytest.approx(exact.ln_b, abs=1e-3)
    (row,) = csv.DictReader(io.StringIO(cli.ok(*line, "--csv")))
    assert (row["true_ordering"], float(row["median"])) == ("IO", record["expected"]["median"])
    assert "dm31 = -2.4091e-3" in cli.ok(*line)
    assert "% A forecast with nufit6.0, for true IO" in cli.ok(*line, "--latex")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("--data osc", "--future"),
        ("--data osc --future katrin2025", "among the data"),
        ("--data osc --sum-error 0", "positive"),
        ("--data nufit6.1 --future nufit6.1", "`future_delta_chi2`"),
        ("--data juno2026+nova2025 --future nova2025", "`bayes_factor` is today's"),
        ("--data juno2026+nova2025 --future juno2026", "may tell the orderings apart by itself"),
        ("--data juno2026+backwards --future backwards", "against the wrong ordering"),
        ("--data one-value+nova2025 --future one-value", "under `NO` and under `IO`"),
        ("--data osc --sum-limit 0.1 --future sum-limit(0.1)", "--sum-error"),
        ("--data osc+desi-dr2 --sum-error 0.02", "count twice"),
        ("--data osc --sum-error 0.02 --true-dm31 -2.5e-3", "positive"),
        ("--data osc --sum-error 0.02 --true-phases 0 0", "double-beta search"),
        ("--data osc+legend2025 --future legend2025", "`exposure` and `background`"),
        ("--data osc+search --future search --true-m-betabeta 0.02", "No phases give"),
        ("--data osc+search --future search --true-m-betabeta 0.002 --true-phases 0 1", "not both"),
        ("--data osc --sum-error 0.02 --outcomes 100000", "65,536"),
    ],
)
def test_bad_forecasts(cli, presets, line, cause):
    assert cause in cli.refuses("forecast", "--true-ordering", "NO", "--presets", presets, *line.split())
