"""Prior odds move probabilities, sigmas and verdicts in every command, and never ln B."""

import csv
import io
import json
import math
import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm

import mobayes
from helpers import ROOT

ODDS = 0.02
OPTION = ("--prior-odds", ODDS)
STATED = "0.02:1"
CASE = ("--param", "D", "--data", "osc+cosmo09")
SCAN = ("scan", "--param", "D", "--data", "osc", "--over", "delta-chi2", "--range", -40, 40, "--points", 5)
MAP = (*SCAN, "--over", "sum-limit", "--range", 0.2, 0.3)
COMMANDS = [
    ("evidence", *CASE),
    ("table", *CASE),
    ("explain", *CASE),
    ("posterior", *CASE),
    SCAN,
    ("forecast", "--param", "D", "--data", "osc", "--sum-error", 0.02, "--true-ordering", "NO"),
    ("run", "job.toml", "--out", "runs"),
    ("summary", "done"),
    ("convert", "--delta-chi2", 4),
    ("convert", "--probability", 0.9),
    ("convert", "--score", 0.9, "--train-fraction", 0.8),
    ("convert", "--score", 0.7, "--calibration", "scores.csv"),
    ("convert", "--file", "scores.csv", "--column", "score", "--as", "score"),
    ("convert", "--file", "scores.csv", "--column", "score", "--as", "score", "--calibration", "scores.csv"),
    ("lbl", "fit", "counts.csv", "--experiment", "nova-paper"),
    ("lbl", "score", "counts.csv", "--model", "model.npz", "--experiment", "nova-paper"),
]


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "job.toml").write_text('params = "D"\ndata = "osc+cosmo09"\n')
    rows = [f"{(k + 1) / 42},{'NO' if k + 9 * (k % 2) > 24 else 'IO'}\n" for k in range(40)]
    (tmp_path / "scores.csv").write_text("score,label\n" + "".join(rows))
    shutil.copy(ROOT / "tests" / "stored" / "model-v1.npz", "model.npz")


def verdicts(document):
    """Every record that holds a probability, however deep."""
    if isinstance(document, list):
        return [found for each in document for found in verdicts(each)]
    if not isinstance(document, dict):
        return []
    return [document] if "p_no" in document else verdicts(list(document.values()))


def check(record, odds):
    posterior = odds * math.exp(float(record["ln_b"]))
    assert float(record.get("prior_odds", 1)) == odds
    assert float(record["p_no"]) == pytest.approx(posterior / (1 + posterior))
    assert float(record["sigma"]) == pytest.approx(norm.isf(0.5 / (1 + max(posterior, 1 / posterior))))
    if abs(math.log(posterior)) > 0.01:
        assert record["favoured"] == ("NO" if posterior > 1 else "IO")
        assert (float(record["sigma_one_sided"]) > 0) == (posterior > 1)


@pytest.mark.parametrize("command", COMMANDS, ids=lambda command: " ".join(map(str, command[:2])))
def test_every_command_with_and_without_odds(cli, command):
    if command[0] == "summary":
        cli.ok("run", "job.toml", "--out", "done")
    if command[0] == "lbl":
        cli.ok("lbl", "asimov", "--toys", 10, "-o", "counts.csv")
    before, after = verdicts(cli.json(*command)), verdicts(cli.json(*command, *OPTION))
    assert before
    for old, new in zip(before, after, strict=True):
        assert (old["ln_b"], old["bayes_factor"]) == (new["ln_b"], new["bayes_factor"])
        check(old, 1)
        check(new, ODDS)
    text = cli.ok(*command, *OPTION)
    assert ("prior_odds" if "--file" in command else STATED) in text
    assert "equal prior odds" not in text
    for bad in (0, -1, "nan", "inf"):
        assert "prior odds" in cli.refuses(*command, "--prior-odds", bad)


@given(st.floats(-20, 20), st.floats(1e-6, 1e6))
def test_the_scale_is_that_of_the_posterior_odds(ln_b, odds):
    check(mobayes.convert(ln_b=ln_b, prior_odds=odds).to_dict(), odds)


def test_crossings_lie_where_the_posterior_odds_reach_the_level(cli, tmp_path):
    """With oscillations alone under D, ln B = Δχ²/2."""
    (tmp_path / "scan.json").write_text(cli.ok(*SCAN, *OPTION, "--json"))
    scan = mobayes.load_results("scan.json").scan
    assert scan.prior_odds == ODDS
    assert len(scan.trace("D").crossings) == 4
    for each in scan.trace("D").crossings:
        ln_odds = math.log(1 / (2 * norm.sf(each.sigma)) - 1) * (1 if each.favoured == "NO" else -1)
        assert each.value == pytest.approx(2 * (ln_odds - math.log(ODDS)), abs=0.01)
        assert each.ln_b == pytest.approx(each.value / 2, abs=0.01)
    assert mobayes.scan("delta-chi2", (0, 1), "D", "osc", prior_odds=1e-4).trace("D").reaches(3) == "throughout (IO)"


def test_the_check_of_fit_follows_the_favoured_ordering():
    def marked(odds):
        return mobayes.scan("sum-limit", (0.07, 0.08), "D", "osc", points=2, prior_odds=odds).trace("D").fits_badly

    assert not marked(1).any()
    assert marked(1e-6).all()


def test_maps_keep_their_odds(cli, tmp_path):
    for row in csv.DictReader(io.StringIO(cli.ok(*MAP, *OPTION, "--csv"))):
        check(row, ODDS)
    (tmp_path / "map.json").write_text(cli.ok(*MAP, *OPTION, "--json"))
    saved = mobayes.load_results("map.json")
    assert STATED in repr(saved)
    sheet = saved.sheet("D")
    assert sheet.p_no == pytest.approx(1 / (1 + np.exp(-sheet.ln_b) / ODDS))
    assert STATED in mobayes.plot(saved).axes[-1].get_ylabel()
    assert "3:1" in mobayes.plot(saved, prior_odds=3).axes[-1].get_ylabel()


def test_a_forecast_reaches_a_level_half_the_time_if_its_median_lies_there():
    def expected(odds):
        found = mobayes.forecast("D", "osc", sum_error=0.02, true_ordering="NO", prior_odds=odds)
        return found.prospect("D").expected

    median = expected(1).median
    moved = expected((1 / (2 * norm.sf(3)) - 1) / math.exp(median))
    assert moved.median == median
    assert moved.chance_3_sigma == pytest.approx(0.5, abs=0.002)


def test_the_combined_posterior_weighs_the_orderings_by_the_posterior_odds():
    found = mobayes.posterior("D", "osc+cosmo09", prior_odds=ODDS)
    p_no = 1 / (1 + math.exp(-found.result.ln_b) / ODDS)
    means = {which: np.average(each["sum"], weights=each.weights) for which, each in found.samples.items()}
    assert means["combined"] == pytest.approx(p_no * means["NO"] + (1 - p_no) * means["IO"], rel=1e-4)
    chances = {which: found.discovery_probability("Xe136", 1e28, which) for which in means}
    assert chances["combined"] == pytest.approx(p_no * chances["NO"] + (1 - p_no) * chances["IO"], rel=1e-4)


def test_other_odds_redo_no_run(cli, tmp_path):
    cli.ok("run", "job.toml", "--out", "runs")
    with open("job.toml", "a") as stream:
        stream.write("prior_odds = 3\n")
    for option, odds in (((), 3), (OPTION, ODDS)):
        done = cli("run", "job.toml", "--out", "runs", "--json", *option)
        assert "2 of 2 runs are stored; 0 to do" in done.stderr
        check(json.loads(done.stdout)[0], odds)
        check(cli.json("summary", "runs")[0], odds)
    check(cli.json("summary", "runs", "--prior-odds", 1)[0], 1)


def test_saved_results_keep_their_odds_and_older_ones_have_equal_odds(cli, tmp_path):
    record = cli.json("evidence", *CASE, *OPTION)
    older = {key: value for key, value in record.items() if key != "prior_odds"}
    (tmp_path / "both.json").write_text(json.dumps([record, older]))
    assert [each.prior_odds for each in mobayes.load_results("both.json")] == [ODDS, 1]
    assert "--prior-odds" in cli.refuses("plot", "both.json", "-o", "both.png")
    cli.ok("plot", "both.json", "-o", "both.png", *OPTION)


def test_a_figures_scales_move():
    scan = mobayes.scan("delta-chi2", (-40, 40), "D", "osc", points=5)
    side = mobayes.plot(scan, prior_odds=ODDS).axes[1]
    ticks = {label.get_text(): at for label, at in zip(side.get_yticklabels(), side.get_yticks(), strict=True)}
    assert ticks["50%"] == pytest.approx(-math.log(ODDS))
    assert STATED in side.get_ylabel()


def test_the_bounds_of_a_class(cli):
    command = ("robust", "--data", "osc+cosmo09")
    assert cli.json(*command, *OPTION)["prior_odds"] == ODDS
    assert STATED in cli.ok(*command, *OPTION)
    old, new = (mobayes.robust("osc+cosmo09", prior_odds=odds)["any"] for odds in (1, ODDS))
    assert new.ln_b == old.ln_b
    check(new.low.scale_dict(), ODDS)
    check(new.high.scale_dict(), ODDS)


def test_toys(cli):
    command = ("lbl", "sensitivity", "--experiment", "nova-paper", "--method", "bayes", "--exposure", 1)
    command += ("--points", 1, "--toys", 20)
    for old, new in zip(cli.json(*command), cli.json(*command, *OPTION), strict=True):
        sign = 1 if new["truth"] == "NO" else -1
        assert (new["median_ln_b"], new["prior_odds"]) == (old["median_ln_b"], ODDS)
        posterior = math.exp(new["median_ln_b"]) * ODDS**sign
        assert new["median_sigma_one_sided"] == pytest.approx(norm.isf(1 / (1 + posterior)))
        assert sign * (new["p_wrong"] - old["p_wrong"]) >= 0
    cli.ok("lbl", "compare", "--toys", 20, "--model", "model.npz", "--csv", "toys.csv", *OPTION)
    toys = np.genfromtxt("toys.csv", delimiter=",", names=True)
    assert toys["p_no_bayes"] == pytest.approx(1 / (1 + np.exp(-toys["ln_b_bayes"]) / ODDS))
