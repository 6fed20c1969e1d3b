import csv
import json
import sys

import numpy as np
import pytest
from sklearn import metrics as sk

from helpers import ROOT
from mobayes import lbl
from mobayes.lbl import metrics
from mobayes.lbl.network import can_train

STORED = ROOT / "tests" / "stored" / "model-v1.npz"
PAPER = ("--experiment", "nova-paper")
needs_tensorflow = pytest.mark.skipif(not can_train(), reason="the extra nn is not installed")


def counts_file(folder, counts):
    (folder / "counts.csv").write_text(lbl.counts_csv(counts))
    return folder / "counts.csv"


def assert_reaches_the_ceiling(model, gap):
    training, fixed = (lbl.compare(20_000, sample, model=model).metrics["nn"] for sample in ("training", "fixed"))
    assert abs(training["auc_gap"]) < gap
    assert training["calibration_error"] < training["calibration_floor"] + 0.005
    assert abs(fixed["auc_gap"]) < 0.015


def test_model_stored_in_format_1_reaches_the_ceiling():
    assert_reaches_the_ceiling(STORED, 0.002)


@needs_tensorflow
def test_training_reaches_the_ceiling_even_with_unbalanced_classes(cli, tmp_path):
    cli.ok("lbl", "train", "-o", tmp_path / "model", "--train-fraction", 0.7, "--toys", 100_000)
    assert_reaches_the_ceiling(tmp_path / "model", 0.002)
    record = cli.json("lbl", "score", counts_file(tmp_path, lbl.spectrum("NO")), "--model", tmp_path / "model", *PAPER)
    converted = cli.json("convert", "--score", record["score"], "--train-fraction", 0.7)
    assert record["ln_b"] == pytest.approx(converted["ln_b"])
    assert record["ln_b"] == pytest.approx(lbl.fit(lbl.spectrum("NO"), "nova-paper").ln_b, abs=0.1)


@needs_tensorflow
@pytest.mark.full
@pytest.mark.parametrize(("seed", "fraction"), [(0, 0.5), (11, 0.5), (12, 0.5), (0, 0.7)])
def test_the_default_network_is_within_0_003_of_the_exact_auc_on_the_fixed_sample(seed, fraction):
    model = lbl.train(seed=seed, train_fraction=fraction)
    training, fixed = (lbl.compare(sample=each, model=model, seed=seed).metrics["nn"] for each in ("training", "fixed"))
    assert abs(fixed["auc_gap"]) < 0.003
    assert abs(training["auc_gap"]) < 0.0005
    assert training["calibration_error"] < 0.006


@pytest.mark.full
def test_model_stored_in_format_1_is_calibrated_on_many_toys():
    assert lbl.compare(model=STORED).metrics["nn"]["calibration_error"] < 0.01


@needs_tensorflow
def test_a_briefly_trained_regressor_follows_the_fit():
    record = lbl.two_flavour(500, train_toys=100_000).to_dict()
    assert record["nn"]["mean"] == pytest.approx(2.45e-3, abs=1e-5)
    assert record["correlation"] > 0.9


@needs_tensorflow
def test_training_is_seeded():
    first, again, other = (lbl.train(1000, seed=seed, epochs=1).network.weights[0] for seed in (1, 1, 2))
    np.testing.assert_allclose(first, again, atol=1e-4)
    assert np.abs(first - other).max() > 0.1


@needs_tensorflow
@pytest.mark.full
def test_two_flavour_regressor_matches_the_fit(cli):
    record = cli.json("lbl", "two-flavour")
    assert (record["llh"]["mean"], record["llh"]["std"]) == pytest.approx((2.4503e-3, 0.0269e-3), abs=1e-6)
    assert record["nn"]["std"] == pytest.approx(record["llh"]["std"], rel=0.05)
    assert record["correlation"] >= 0.99
    single = record["one_experiment"]
    assert single["bootstrap_nn"]["interval"] == pytest.approx(single["delta_chi2_interval"], abs=8e-6)


def test_without_tensorflow_only_training_stops(cli, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "tensorflow", None)
    assert "extra 'nn'" in cli.refuses("lbl", "train", "-o", tmp_path / "model")
    assert "extra 'nn'" in cli.ok("lbl", "two-flavour", "--toys", 10)
    assert (
        0.4
        < cli.json("lbl", "score", counts_file(tmp_path, lbl.spectrum("NO")), "--model", STORED, *PAPER)["score"]
        < 0.6
    )


@pytest.mark.parametrize("counts", [lambda: 3 * lbl.spectrum("NO"), lambda: lbl.spectrum("NO", dm32=3.2e-3)])
def test_counts_unlike_the_training_set_get_no_score(cli, tmp_path, counts):
    record = cli.json("lbl", "score", counts_file(tmp_path, counts()), "--model", STORED, *PAPER)
    assert (record["score"], record["sigma"], record["favoured"]) == (None, None, "neither")
    assert "no verdict" in record["notes"][0]


class Trap:
    def __reduce__(self):
        return pytest.fail, ("a model file was unpickled",)


def other_binning(arrays):
    header = json.loads(str(arrays["header"]))
    header["experiment"]["channels"][0]["range"] = [0.7, 3.0]
    return {"header": json.dumps(header)}


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda arrays: {"mean": np.array([Trap()])}, "damaged"),
        (lambda arrays: {"weights_0": arrays["weights_0"] * np.nan}, "damaged"),
        (lambda arrays: {"weights_2": arrays["weights_2"][:3]}, "damaged"),
        (lambda arrays: {"format_version": 4}, "version 4"),
        (lambda arrays: {"kind": "toys"}, "not a model"),
        (other_binning, "binning"),
    ],
)
def test_bad_model_files_are_refused(cli, tmp_path, change, cause):
    arrays = dict(np.load(STORED))
    np.savez(tmp_path / "model.npz", **arrays | change(arrays))
    assert cause in cli.refuses("lbl", "compare", "--toys", 10, "--model", tmp_path / "model.npz")


def test_truncated_model_is_refused(cli, tmp_path):
    (tmp_path / "model").write_bytes(STORED.read_bytes()[:9000])
    assert "damaged" in cli.refuses("lbl", "compare", "--toys", 10, "--model", tmp_path / "model")


def test_compare_writes_toys_whose_metrics_match_scikit_learn(cli, tmp_path, drawn):
    lbl.simulate(2000).save(tmp_path / "toys.npz")
    files = ("--toys-file", tmp_path / "toys.npz", "--csv", tmp_path / "toys.csv", "-o", tmp_path / "figure.png")
    record = cli.json("lbl", "compare", "--model", STORED, *files)
    with open(tmp_path / "toys.csv") as stream:
        rows = list(csv.DictReader(stream))
    truth = [row["label"] == "NO" for row in rows]
    for method in ("llh", "bayes", "nn"):
        p = np.array([float(row[f"p_no_{method}"]) for row in rows])
        precision, recall, _ = sk.precision_recall_curve(truth, p)
        expected = {
            "auc": sk.roc_auc_score(truth, p),
            "accuracy": sk.accuracy_score(truth, p > 0.5),
            "f1": sk.f1_score(truth, p > 0.5),
            "log_loss": sk.log_loss(truth, p),
            "best_f1": np.max(2 * precision * recall / (precision + recall + 1e-300)),
        }
        assert {name: record[method][name] for name in expected} == pytest.approx(expected, abs=1e-6)
    curves = [line for line in drawn[0].axes[0].lines if "AUC" in line.get_label()]
    areas = [np.trapezoid(line.get_ydata(), line.get_xdata()) for line in curves]
    assert len(areas) == 3
    assert areas == pytest.approx([float(line.get_label().split()[-1]) for line in curves], abs=2e-3)
    assert "Cannot write" in cli.refuses("lbl", "compare", "--csv", tmp_path / "absent" / "toys.csv")


@pytest.mark.parametrize("decimals", [-1, 0, 8])
def test_the_roc_curve_is_scikit_learns_with_and_without_ties(decimals):
    rng = np.random.default_rng(0)
    is_no = rng.random(300) < 0.3
    ln_b = rng.normal(is_no, 1).round(decimals)
    np.testing.assert_allclose(metrics.roc(ln_b, is_no), sk.roc_curve(is_no, ln_b, drop_intermediate=False))


def test_calibration_error_notices_overconfidence():
    rng = np.random.default_rng(0)
    is_no = np.arange(100_000) % 2 == 0
    ln_b = rng.normal(np.where(is_no, 0.5, -0.5), 1)  # exactly the likelihood ratio
    assert (
        metrics.measure(ln_b, is_no)["calibration_error"]
        < 0.01
        < 0.08
        < metrics.measure(2 * ln_b, is_no)["calibration_error"]
    )
