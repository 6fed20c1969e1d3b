"""Scans, maps and forecasts."""

import csv
import json
import math
import time

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import logsumexp

import mobayes
from helpers import ROOT
from mobayes.inference.adaptive import Adaptive
from mobayes.inference.problem import Problem
from mobayes.likelihoods.gaussian import BetaDecay, SumGaussian
from mobayes.physics.masses import Masses
from mobayes.priors import get_prior
from mobayes.study.sources.oscillation import OscillationSource
from synthetic import SHAPES, chain, exact_ln_b

TODAY = "nufit6.0+desi-dr2"


@pytest.mark.parametrize(
    ("over", "ends", "options"),
    [
        ("sum-limit", (0.02, 0.2), lambda x: {"sum_limit": x}),
        ("Delta_Chi2", (-40, 40), lambda x: {"delta_chi2": x}),
        ("bounds-lo", (1e-9, 1e-5), lambda x: {"bounds": (x, 10)}),
        ("bounds-hi", (0.2, 100), lambda x: {"bounds": (1e-6, x)}),
        ("mu-lo", (1e-5, 0.1), lambda x: {"mu_range": (x, 0.3)}),
        ("mu-hi", (0.01, 10), lambda x: {"mu_range": (5e-4, x)}),
        ("sigma-lo", (1e-3, 1), lambda x: {"sigma_range": (x, 20)}),
        ("sigma-hi", (0.5, 50), lambda x: {"sigma_range": (5e-3, x)}),
    ],
)
def test_scan_matches_evidence_at_its_points_and_crossings(cli, over, ends, options):
    records = cli.json("scan", "--over", over, "--range", *ends, "--points", 3, "--data", "osc", "--param", "C")
    assert (records[0]["value"], records[2]["value"]) == ends
    for record in records:
        exact = mobayes.evidence("C", "osc", **options(record["value"]))
        assert (record["ln_b"], record["likelihood"]) == (pytest.approx(exact.ln_b, abs=1e-3), exact.likelihood)
        assert abs(record["ln_b"] - exact.ln_b) < record["ln_b_error"] + exact.ln_b_error
    assert len(records[0]["crossings"]) == {"sum-limit": 2, "Delta_Chi2": 4}.get(over, 0)
    for crossing in records[0]["crossings"]:
        exact = mobayes.evidence("C", "osc", **options(crossing["value"]))
        assert (exact.sigma, exact.favoured) == (pytest.approx(crossing["sigma"], abs=1e-3), crossing["favoured"])


def test_forecast(cli, tmp_path):
    truth = ("--true-ordering", "io", "--true-lightest", 0.01, "-o", tmp_path / "figure.pdf")
    records = cli.json("scan", "--over", "sum-error", "--range", 0.01, 0.1, "--points", 2, "--data", "osc", *truth)
    total = 0.01 + math.sqrt(1e-4 + 2.5e-3) + math.sqrt(1e-4 + 2.575e-3)
    assert len(records) == 12
    assert records[0]["ln_b"] == pytest.approx(mobayes.evidence("A", "osc", sum_gaussian=(total, 0.01)).ln_b, abs=1e-4)


@pytest.mark.parametrize(
    ("more", "cause"),
    [
        (("--over", "sum-limt", "--range", 1, 2), "Did you mean 'sum-limit'"),
        (("--over", "sum-limit", "--range", 2, 1), "reversed"),
        (("--over", "sum-limit", "--range", 0, 1), "positive"),
        (("--over", "sum-limit", "--range", 1, 2, "--sum-limit", 3), "count twice"),
        (("--over", "delta-chi2", "--range", 1, 2), "count twice"),
        (("--over", "mu-hi", "--range", 1, 2, "--param", "D"), "None of these priors"),
        (("--over", "bounds-lo", "--range", 1e-3, 1e-2, "--param", "D"), "excludes"),
        (("--over", "sum-error", "--range", 1, 2), "--true-ordering"),
    ],
)
def test_bad_scans(cli, more, cause):
    assert cause in cli.refuses("scan", "--data", "nufit6.0", *more)


def exact(prior, data, **options):
    """From the adaptive engine, which a scan does not use."""
    likelihood = mobayes.likelihood(data)
    if options:
        likelihood += SumGaussian(name="own", **options)
    no, io = (Adaptive().run(Problem(get_prior(prior), likelihood, each)).ln_z for each in ("NO", "IO"))
    return no - io


def test_a_field_of_a_preset_for_several_analyses(cli, tmp_path):
    data = ("--data", TODAY, "--data", "osc+desi-dr2", "--data", "osc", "--param", "A", "--param", "E")
    line = ("scan", "--over", "DESI-dr2.SD", "--range", 0.02, 0.08, "--points", 3, *data)
    records = cli.json(*line, "-o", tmp_path / "figure.png")
    assert [record["label"] for record in records[::6]] == [TODAY, "osc+desi-dr2", "osc"]
    for record in records:
        base, _, cosmology = record["label"].partition("+")
        term = {"mean": -0.036, "sd": record["value"]} if cosmology else {}
        assert record["over"] == "desi-dr2.sd"
        assert record["ln_b"] == pytest.approx(exact(record["param"], base, **term), abs=1e-3)
    assert "osc lacks desi-dr2" in cli(*line).stderr
    assert len(list(csv.DictReader(cli.ok(*line, "--csv").splitlines()))) == 18


def test_fields_of_an_oscillation_preset_and_of_ones_own(tmp_path):
    found = mobayes.scan("nufit6.0.delta_chi2", (-30, 30), "D", TODAY, points=3).trace("D")
    assert found.ln_b == pytest.approx(exact("D", TODAY) - 3.05 + np.array([-15, 0, 15]), abs=1e-3)
    assert [(each.sigma, each.favoured) for each in found.crossings] == [(3, "NO"), (3, "IO"), (5, "NO")]
    (tmp_path / "own.toml").write_text('[mine]\ntype = "sum-limit"\nlimit = 0.1\n')
    own = mobayes.scan("mine.limit", (0.05, 0.1), "D", "osc+mine", points=2, presets=tmp_path / "own.toml")
    assert own.trace("D").ln_b[0] == pytest.approx(exact("D", "osc", mean=0, sd=0.05 / 1.959964), abs=1e-3)


def test_a_refused_analysis_does_not_cost_the_others(cli):
    done = cli("scan", "--over", "sum-limit", "--range", 0.1, 0.2, "--data", TODAY, "--data", "osc", "--param", "D")
    assert (done.exit_code, "ln B with osc," in done.stdout, "count twice" in done.stderr) == (2, True, True)


def test_bad_fits_are_marked_as_explain_finds_them(cli):
    line = ("scan", "--over", "sum-limit", "--range", 0.03, 0.12, "--points", 4, "--data", "nufit6.0", "--param", "A")
    records = cli.json(*line)
    # One Gaussian at zero: p = Φ(−floor/sd), so NO fits badly below 0.0588 × 1.96/1.645 = 0.070 eV.
    assert [record["fits_badly"] for record in records] == [True, True, False, False]
    (crossing,) = records[0]["crossings"]
    assert (crossing["sigma"], crossing["fits_badly"]) == (5, True)
    assert mobayes.explain("A", "nufit6.0", sum_limit=crossing["value"]).tension["NO"].p_value < 0.05
    assert "(NO)*" in cli.ok(*line)
    assert "fits badly" in cli.ok(*line, "--latex")


def test_the_warning_of_a_bad_fit_follows_the_prior_odds():
    # At this limit NO has p = 0.10 and IO p = 0.016, so it matters which of them the odds favour.
    assert not mobayes.evidence("D", "osc", sum_limit=0.09).fits_badly
    assert mobayes.evidence("D", "osc", sum_limit=0.09, prior_odds=1e-3).fits_badly


@settings(max_examples=10)
@given(st.sampled_from("ABCDE"), st.integers(2, 9), st.floats(0.015, 0.03))
def test_crossings_do_not_depend_on_the_points(prior, points, low):
    found = mobayes.scan("sum-limit", (low, 0.4), prior, "nufit6.0", points=points).trace(prior)
    assert found.crossings
    for each in found.crossings:
        assert exact(prior, "nufit6.0", mean=0, sd=each.value / 1.959964) == pytest.approx(each.ln_b, abs=1e-3)
        assert each.error < 2e-3 * each.value


@pytest.mark.parametrize(
    ("over", "ends"), [("bounds-lo", (1e-9, 1e-2)), ("bounds-hi", (0.03, 10)), ("sigma-hi", (0.1, 50))]
)
def test_a_fine_scan_over_a_prior_is_interpolated_within_its_error(over, ends):
    found = mobayes.scan(over, ends, ["C", "E"], TODAY, points=60)
    for trace in found.traces:
        for index in trace.computed:
            solved = trace.result(index)
            assert abs(trace.ln_b[index] - solved.ln_b) < min(1e-3, trace.ln_b_error[index] + solved.ln_b_error)


@pytest.mark.parametrize("points", [60, (19, 3)])
def test_a_fine_scan_over_a_search_is_within_its_error_of_single_results(points):
    over, ends = ("legend2025.limit", "desi-dr2.sd"), ((1e25, 2e28), (0.05, 0.5))
    if points == 60:
        over, ends = over[0], ends[0]
    found = mobayes.scan(over, ends, ["A", "E"], "nufit6.1+legend2025+desi-dr2", points=points)
    limits, series = (found.values, found.traces) if points == 60 else (found.values[0], found.sheets)
    for row in (1, 4, 10, 17, len(limits) - 2):
        presets = {"mine": {"type": "double-beta", "isotope": "Ge76", "limit": float(limits[row])}}
        cosmology = {} if points == 60 else {"sum_gaussian": (-0.036, 0.5)}
        data = "nufit6.1+mine" + ("+desi-dr2" if points == 60 else "")
        for each, exact in zip(series, mobayes.table(["A", "E"], data, presets=presets, **cosmology), strict=True):
            at = row if points == 60 else (row, -1)
            assert each.ln_b[at] == pytest.approx(exact.ln_b, abs=1e-3)
            assert each.ln_b_error[at] == pytest.approx(exact.ln_b_error, rel=0.03, abs=2e-3)


def crossing_pulls(shape, effective, seeds):
    """Of the Δχ² that gives 3σ and 5σ under A and D. Its true value follows from the exact ln B."""
    pulls = []
    for seed in seeds:
        term = mobayes.sum_samples(*chain(SHAPES[shape], effective, seed))
        found = mobayes.scan("delta-chi2", (-8, 40), ["A", "D"], mobayes.likelihood("osc") + term, points=5)
        for trace, ln_b in zip(found.traces, exact_ln_b(shape, "A", "D"), strict=True):
            pulls += [(each.value - 2 * (each.ln_b - ln_b)) / each.error for each in trace.crossings]
    return np.array(pulls)


def test_errors_of_crossings_cover_the_truth():
    pulls = crossing_pulls("bound-0.12", 3000, range(8))
    assert len(pulls) == 32
    assert 0.3 < np.sqrt(np.mean(pulls**2)) < 1.6


@pytest.mark.full
@pytest.mark.parametrize("shape", ["desi", "bound-0.12", "exponential", "planck"])
def test_errors_of_crossings_cover_the_truth_over_many_chains(shape):
    pulls = crossing_pulls(shape, 10_000, range(60))
    print(f"{shape}: {np.mean(abs(pulls) < 2):.0%} within two errors")
    assert np.mean(abs(pulls) < 2) > 0.88
    assert np.sqrt(np.mean(pulls**2)) > 0.3


class Unhashable:
    __hash__ = None

    def __call__(self, masses):
        return -0.5 * (masses.total / 0.06) ** 2


def test_an_unhashable_function():
    own = mobayes.likelihood("osc") + mobayes.Custom(Unhashable(), name="own")
    found = mobayes.scan("delta-chi2", (0, 20), "D", own, points=2)
    assert [record["ln_b"] for record in found.records()] == pytest.approx(
        exact("D", "osc+cosmo12") + np.array([0, 10]), abs=1e-3
    )


def test_a_timeout_stops_a_function_that_hangs():
    own = mobayes.likelihood("osc") + mobayes.Custom(lambda masses: time.sleep(60), name="own")
    with pytest.raises(mobayes.ComputationError):
        mobayes.scan("delta-chi2", (0, 20), "D", own, points=2, timeout=0.5)


@pytest.mark.full
def test_a_sampler():
    found = mobayes.scan("delta-chi2", (0, 20), "D", "osc", points=2, engine="dynesty", nlive=30, seed=1)
    trace, ln_b = found.trace("D"), exact("D", "osc")
    assert {record["engine"] for record in found.records()} == {"dynesty"}
    assert (abs(trace.ln_b - ln_b - np.array([0, 10])) < 4 * trace.ln_b_error).all()
    (crossing,) = trace.crossings
    assert abs(crossing.value - 2 * (crossing.ln_b - ln_b)) < 4 * crossing.error
    assert "dynesty" in mobayes.cite(found).lower()


MAP = ("scan", "--over", "desi-dr2.mean", "--range", -0.06, 0.1, "--over", "desi-dr2.sd", "--range", 0.02, 0.06)


def test_a_map(cli):
    line = (*MAP, "--points", 3, "--points", 2, "--data", TODAY, "--param", "B", "--param", "D")
    found = cli.json(*line)
    assert (found["over"], found["values"]) == (["desi-dr2.mean", "desi-dr2.sd"], [[-0.06, 0.02, 0.1], [0.02, 0.06]])
    assert found["fits_badly"]["D"] == [[True, True], [True, False], [False, False]]
    rows = list(csv.DictReader(cli.ok(*line, "--csv").splitlines()))
    assert len(rows) == 12
    for row in rows:
        mean, sd, prior = float(row["desi-dr2.mean"]), float(row["desi-dr2.sd"]), row["param"]
        i, j = found["values"][0].index(mean), found["values"][1].index(sd)
        assert float(row["ln_b"]) == found["ln_b"][prior][i][j]
        assert abs(float(row["ln_b"]) - exact(prior, "nufit6.0", mean=mean, sd=sd)) < 1e-3
        assert found["ln_b_error"][prior][i][j] < 2e-3
    assert "Prior B" in cli.ok(*line)
    assert cli.ok(*line, "--latex").count(r"\begin{tabular}") == 2


def test_a_map_over_a_prior_with_gaps_and_several_analyses():
    over, ranges = ("bounds-lo", "sum-limit"), [(1e-7, 1e-3), (0.1, 0.2)]
    found = mobayes.scan(over, ranges, ["A", "D"], ["osc", "nufit6.0"], points=(3, 2))
    assert [each["label"] for each in json.loads(found.to_json())] == ["osc", "nufit6.0"]
    assert json.loads(found.to_json())[0]["ln_b"]["D"][2] == [None, None]
    assert "excludes" in found.notes[0]
    for prior in "AD":
        single = mobayes.evidence(prior, "nufit6.0", bounds=(1e-5, 10), sum_limit=0.2)
        assert found.sheet(prior, "nufit6.0").ln_b[1, 1] == pytest.approx(single.ln_b, abs=1e-3)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("--over desi-dr2.sdd --range 1 2", "Did you mean 'desi-dr2.sd'"),
        ("--over cosmo09.sd --range 1 2", "name that preset in --data"),
        ("--over desi-dr2.sd --range -1 2", "positive"),
        ("--over desi-dr2.sd --over desi-dr2.mean --range 1 2", "one --range for each"),
        ("--over desi-dr2.sd --over desi-dr2.sd --range 1 2 --range 1 2", "repeated"),
        ("--over desi-dr2.sd --range 1 2 --points 2 --points 3", "--points once"),
        ("--over desi-dr2.sd --over desi-dr2.mean --range 1 2 --range 1 2 --points 501", "limit of 250,000"),
        ("--over desi-dr2.sd --range 1 2 --points 1001 --true-ordering NO", "limit of 1,000"),
        ("--over desi-dr2.mean --range 1 2 --true-ordering NO", "truth of a forecast fixes"),
        ("--over bounds-hi --range 1 2 --true-ordering NO", "belong to a forecast"),
        ("--over nufit6.0.s12sq --over nufit6.0.NO.s12sq --range 0.2 0.4 --range 0.2 0.4", "same number"),
    ],
)
def test_bad_fields_and_maps(cli, line, cause):
    assert cause in cli.refuses("scan", "--data", TODAY, *line.split())


@pytest.mark.parametrize(
    "line",
    [
        ("scan", "--over", "desi-dr2.sd", "--range", 0.02, 0.06),
        ("scan", "--over", "desi-dr2.sd", "--range", 0.02, 0.06, "--true-ordering", "NO"),
        MAP,
    ],
)
def test_saved_scans_are_drawn_and_cited_as_what_they_are(cli, tmp_path, line):
    line, path = (*line, "--points", 3, "--data", TODAY, "--param", "D"), tmp_path / "saved.json"
    path.write_text(cli.ok(*line, "--json", "-o", tmp_path / "live.png"), encoding="utf-8")
    cli.ok("plot", path, "-o", tmp_path / "saved.png")
    assert (tmp_path / "saved.png").read_bytes() == (tmp_path / "live.png").read_bytes()
    assert cli.ok("cite", path) == cli.ok("cite", "--data", TODAY, "--param", "D")
    assert "Leave out --kind" in cli.refuses("plot", path, "-o", tmp_path / "kl.png", "--kind", "kl")


def test_a_released_scan_is_drawn_as_a_scan():
    saved = mobayes.load_results(ROOT / "tests" / "stored" / "results-v1" / "scan.json")
    assert mobayes.plot(saved).axes[0].get_xlabel() == "95% upper limit on Σ [eV]"
    assert saved.scan.traces[0].fits_badly[0]


@pytest.mark.parametrize(("ordering", "sd"), [("NO", 0.012), ("IO", 0.012)])
def test_the_band_and_the_chances_agree_with_toys(ordering, sd):
    """Each toy's ln B is a plain sum over a flat prior on the lightest mass, with fixed splittings and a Δχ²."""
    splitting = {"convention": "dm31", "dm21": (7.5e-5, 1e-8), "splitting": (2.5e-3, 1e-7)}
    delta_chi2 = 6.0 if ordering == "NO" else -12.0
    data = OscillationSource(**splitting, delta_chi2=delta_chi2).load("narrow")
    found = mobayes.scan("sum-error", (sd, 0.05), "D-linear", data, points=2, true_ordering=ordering)
    expected, truth = found.trace("D-linear").expected[0], found.records()[0]["truth"]
    lightest = (np.arange(600) + 0.5) * 1e-4
    sums = {each: Masses.from_lightest(each, lightest, 7.5e-5, 2.5e-3).total for each in ("NO", "IO")}
    assert (truth["ordering"], truth["sum"]) == (ordering, pytest.approx(sums[ordering][0], abs=1e-4))
    measured = np.random.default_rng(1).normal(truth["sum"], sd, (10_000, 1))
    no, io = (logsumexp(-0.5 * ((each - measured) / sd) ** 2, axis=1) for each in sums.values())
    toys = no - io + delta_chi2 / 2
    quantiles = sorted([expected.median, *expected.interval_68, *expected.interval_95])
    for quantile, share in zip(quantiles, (0.025, 0.16, 0.5, 0.84, 0.975), strict=True):
        noise = 4 * math.sqrt(share * (1 - share) / len(toys))
        assert np.mean(toys < quantile - 0.01) - noise < share < np.mean(toys < quantile + 0.01) + noise
    sigmas = mobayes.convert(ln_b=toys)
    chances = [np.mean((sigmas.sigma >= level) & (sigmas.favoured == ordering)) for level in (3, 5)]
    assert [expected.chance_3_sigma, expected.chance_5_sigma] == pytest.approx(chances, abs=0.02)
    assert 0.01 < chances[0] < 0.99


def test_a_forecast_centres_a_preset_on_the_truth():
    truth = {"true_ordering": "IO", "true_lightest": 0.02}
    found = mobayes.scan("katrin2025.sd", (1e-3, 1e-2), "D", "nufit6.0+katrin2025", points=2, **truth)
    m_beta_squared = Masses.from_lightest("IO", 0.02, 7.49e-5, 2.484e-3 - 7.49e-5).beta_squared((0.308, 0.02231))
    data = mobayes.likelihood("nufit6.0") + BetaDecay(name="future", mean=m_beta_squared, sd=1e-3)
    assert found.trace("D").ln_b[0] == pytest.approx(exact("D", data), abs=1e-3)
    assert "true IO, lightest mass 0.02 eV" in repr(found)
