"""Toys, networks and studies of GLoBES and joint experiments."""

import math
import shutil
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from helpers import ROOT
from mobayes import lbl
from mobayes.globalfit.evidence import sampling as average
from mobayes.lbl.metrics import measure
from models import General

STORED = ROOT / "tests" / "stored"
MODEL = STORED / "model-globes-v2.npz"
SMALL = ("--experiment", "small.glb")
TOTAL_OF_THE_SAME_EVENTS = """
rule(#again)< @signal = 1@#appear @background = 0.01@#survive @signalerror = 0.05 : 0.01 @backgrounderror = 0.1 : 0.01
    @sys_on_function = "chiTotalRatesTilt" @sys_off_function = "chiNoSysTotalRates" >
"""


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    shutil.copytree(STORED / "inputs" / "globes", tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


def edited(old="", new="", more=""):
    Path("edited.glb").write_text(Path("small.glb").read_text().replace(old, new) + more)
    return "edited.glb"


def test_every_parameter_and_pull_follows_its_prior_and_the_counts_follow_them():
    toys = lbl.simulate(3000, experiment="small.glb")
    model = General(toys.experiment, "IO")
    points = np.column_stack([toys.parameters[name][~toys.is_no] for name in model.names])
    assert points[:, 0].max() < 0
    points[:, 0] *= -1
    for prior, values in zip(model.priors, points.T, strict=True):
        expected = stats.norm(prior.centre, prior.sd) if prior.sd else stats.uniform(prior.low, prior.high - prior.low)
        assert stats.kstest(values, expected.cdf).pvalue > 1e-4
    mean = model.expected(points)
    residuals = (toys.counts[~toys.is_no] - mean) / np.sqrt(mean)
    assert (residuals.mean(), residuals.var()) == pytest.approx((0, 1), abs=0.04)


def test_joint_toys_of_tabulated_experiments_keep_their_gamma_normalisations():
    toys = lbl.simulate(2000, experiment=["nova-systematics", "nova-free"])
    (name, *_) = (name for name in toys.parameters if "normalisation" in name)
    assert stats.kstest(1 + toys.parameters[name], stats.gamma(400, scale=1 / 400).cdf).pvalue > 1e-4
    alone = lbl.simulate(2000, experiment="nova-systematics", seed=1).counts
    for in_joint, tabulated in zip(toys.counts.T, alone.T, strict=False):
        assert abs(stats.ttest_ind(in_joint, tabulated).statistic) < 4.5


def test_a_wide_pull_never_gives_a_negative_rate():
    toys = lbl.simulate(2000, experiment=edited("0.2 : 0.01", "0.9 : 0.01"))
    model = General(toys.experiment, "NO")
    assert model.expected(np.column_stack([toys.parameters[name][toys.is_no] for name in model.names])).min() > -1e-6


@pytest.mark.parametrize("name", ["toys-v1.npz", "toys-free-v1.npz", "toys-globes-v2.npz", "toys-reactor-v3.npz"])
def test_a_seed_still_gives_the_stored_toys(name):
    stored = lbl.load_toys(STORED / name)
    again = lbl.simulate(len(stored) // 2, stored.sample, stored.experiment, stored.seed)
    assert np.array_equal(again.counts, stored.counts)


@pytest.mark.parametrize("experiment", ["small.glb", ["small.glb", "far.glb"]])
def test_toys_open_without_the_files(experiment):
    Path(edited("1300", "810")).rename("far.glb")
    toys = lbl.simulate(2, experiment=experiment)
    toys.save("toys.npz")
    for path in [*Path().glob("*.glb"), *Path().glob("*.dat")]:
        path.unlink()
    loaded = lbl.load_toys("toys.npz")
    assert loaded.experiment.digest() == toys.experiment.digest()
    assert {k: list(v) for k, v in loaded.parameters.items()} == {k: list(v) for k, v in toys.parameters.items()}
    assert np.array_equal(lbl.spectrum("IO", loaded.experiment), lbl.spectrum("IO", toys.experiment))


def test_a_damaged_design_is_refused(cli):
    arrays = dict(np.load(MODEL))
    name = next(name for name, values in arrays.items() if name.startswith("design") and values.ndim == 2)
    np.savez("model.npz", **arrays | {name: arrays[name][:, 1:]})
    assert "damaged" in cli.refuses("lbl", "compare", *SMALL, "--model", "model.npz")


def test_a_model_is_matched_by_content(cli):
    cli.ok("lbl", "asimov", *SMALL, "-o", "counts.csv")
    score = ("lbl", "score", "counts.csv", "--model", MODEL)
    assert cli.json(*score, "--experiment", edited(more="// A comment\n"))["ln_b"] == cli.json(*score)["ln_b"]
    assert "another experiment" in cli.refuses(*score, "--experiment", edited("0.2 : 0.01", "0.21 : 0.01"))
    Path("flux.dat").write_text(Path("flux.dat").read_text().replace("4 1 1", "4 1 1.001"))
    assert "another experiment" in cli.refuses(*score, *SMALL)


def test_the_network_sees_only_the_total_of_a_rule_that_counts_so():
    model, counts = lbl.load_model(MODEL), lbl.spectrum("NO", "small.glb")
    assert model.ln_b(np.r_[counts[:6], counts[:5:-1]]) == pytest.approx(model.ln_b(counts), abs=1e-9)


def test_the_exact_probability_is_calibrated_and_the_network_comes_near_it():
    found = lbl.compare(60, experiment="small.glb", model=MODEL)
    p_no = 1 / (1 + np.exp(-found.ln_b["bayes"]))
    p_wrong = np.minimum(p_no, 1 - p_no)
    wrong = np.sum((p_no > 0.5) != found.toys.is_no)
    assert abs(wrong - p_wrong.sum()) < 3.5 * math.sqrt(np.sum(p_wrong * (1 - p_wrong)))
    assert np.abs(1 / (1 + np.exp(-found.ln_b["nn"])) - p_no).mean() < 0.04


@pytest.mark.parametrize(
    "command",
    ["simulate -o t.npz", "simulate --sample fixed -o t.npz", "train -o m.npz", "compare", "sensitivity --method llh"],
)
def test_rules_that_count_events_twice_have_no_toys(cli, command):
    twice = edited(more=TOTAL_OF_THE_SAME_EVENTS)
    assert "'again' counts the events of 'nue'" in cli.refuses("lbl", *command.split(), "--experiment", twice)


def test_such_rules_keep_their_asimov_curve(cli):
    twice = ("--experiment", edited(more=TOTAL_OF_THE_SAME_EVENTS))
    assert "again" in cli.refuses("lbl", "asimov", *twice, "--toys", 10)
    assert "again" in cli.refuses("lbl", "curve", *twice, "--method", "bayes")
    record, _ = cli.json("lbl", "curve", *twice, "--points", 1)
    assert "sigma" not in record
    assert record["delta_chi2"] == pytest.approx(cli.json("lbl", "asimov", *twice, "--delta", math.pi)["delta_chi2"])


def test_a_free_rate_has_toys_only_at_its_true_value(cli):
    free = ("--experiment", edited('"chiSpectrumTilt"', '"chiSpectrumOnly"'))
    assert "free" in cli.refuses("lbl", "simulate", *free, "-o", "t.npz")
    cli.ok("lbl", "simulate", *free, "-o", "t.npz", "--sample", "fixed", "--toys", 2)


def test_the_error_rate_of_a_detailed_experiment_is_computed_only_when_asked_for(cli):
    asimov = ("lbl", "asimov", *SMALL, "--truth", "IO", "--delta", -1.5, "--exposure", 0.5)
    plain, with_toys = cli.json(*asimov), cli.json(*asimov, "--toys", 20)
    assert (plain["toys"], plain["error_rate"], plain["delta_chi2"]) == (0, None, with_toys["delta_chi2"])
    assert 0 <= with_toys["error_rate"] < 1
    assert "toys" not in cli.ok(*asimov)


def test_a_sensitivity_of_the_fit_alone_computes_no_bayes_factor(cli, monkeypatch):
    monkeypatch.delattr("mobayes.globalfit.fit.GlobalFit.evidence")
    records = cli.json("lbl", "sensitivity", *SMALL, "--method", "llh", "--points", 1, "--toys", 10)
    assert [(each["truth"], each["exposure"]) for each in records] == [("NO", 1), ("IO", 1)]


def test_the_calibration_floor_is_the_error_of_right_probabilities():
    rng = np.random.default_rng(0)
    ln_b = rng.normal(0, 1, 1000)
    found = [measure(ln_b, rng.random(1000) < 1 / (1 + np.exp(-ln_b))) for _ in range(100)]
    mean_error = np.mean([each["calibration_error"] for each in found])
    assert found[0]["calibration_floor"] == pytest.approx(mean_error, rel=0.1)


def test_a_toy_that_is_hard_to_average_is_counted_and_does_not_stop_the_comparison(monkeypatch):
    sample = average._sample

    def with_one_large_error(*arguments):
        log_l, error = sample(*arguments)
        return log_l, np.r_[0.3, error[1:]]

    monkeypatch.setattr(average, "_sample", with_one_large_error)
    assert "sampling error above 0.2, and at most 0.42" in str(lbl.compare(5, experiment="small.glb", model=MODEL))
