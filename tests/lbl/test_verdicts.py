"""The defaults are safe, and a verdict reads the same in every form."""

import csv
import io
import math

import numpy as np
import pytest

import mobayes
from direct import deviance, spectra
from helpers import ROOT
from mobayes import lbl

STORED = ROOT / "tests" / "stored"


def counts_file(folder, counts):
    (folder / "counts.csv").write_text(lbl.counts_csv(counts))
    return folder / "counts.csv"


@pytest.mark.parametrize("quarter", range(4))
@pytest.mark.parametrize(("truth", "sign"), [("NO", 1), ("IO", -1)])
def test_the_default_fit_never_favours_the_wrong_ordering(cli, tmp_path, truth, sign, quarter):
    counts = lbl.spectrum(truth, delta=quarter * math.pi / 2)
    record = cli.json("lbl", "fit", counts_file(tmp_path, counts))
    assert min(sign * record[method]["ln_b"] for method in ("llh", "bayes")) > -0.2
    assert lbl.fit(counts).ln_b == pytest.approx(record["bayes"]["ln_b"])


def test_counts_at_another_delta_favour_their_ordering(cli, tmp_path):
    path = counts_file(tmp_path, lbl.spectrum("NO", delta=1.5 * math.pi))
    assert cli.json("lbl", "fit", path)["bayes"]["ln_b"] == pytest.approx(12.88, abs=0.01)
    assert cli.json("evidence", "--param", "D", "--data", "osc", "--spectra", path)["ln_b"] > 10
    assert lbl.spectra_term(path).datasets[0].experiment.name == "nova-free"


def test_a_model_that_takes_delta_as_known_needs_its_experiment_named(cli, tmp_path):
    path = counts_file(tmp_path, lbl.spectrum("NO"))
    assert "--experiment nova-free" in cli.refuses("lbl", "score", path, "--model", STORED / "model-v1.npz")
    assert "delta" in lbl.score(path, STORED / "model-v1.npz", "nova-paper").known
    assert "delta" not in lbl.score(path, STORED / "model-free-v1.npz").known


@pytest.mark.parametrize(("name", "model"), [("nova-paper", "model-v1.npz"), ("nova-free", "model-free-v1.npz")])
def test_every_verdict_says_what_was_taken_as_known(cli, tmp_path, name, model):
    path, network = counts_file(tmp_path, lbl.spectrum("NO")), ("--model", STORED / model)
    for command in (
        ("lbl", "fit", path),
        ("lbl", "asimov", "--toys", 10),
        ("lbl", "score", path, *network),
        ("lbl", "compare", "--toys", 40, *network),
        ("lbl", "sensitivity", "--toys", 10, "--points", 1, "--exposure", 1, *network),
        ("evidence", "--param", "D", "--data", "osc", "--spectra", path),
    ):
        sentence = cli.ok(*command, "--experiment", name).partition("Taken as known: ")[2].partition("\n")[0]
        assert "s13² = 0.0216" in sentence
        record = cli.json(*command, "--experiment", name)
        if command[0] == "evidence":
            record = record["inputs"][1]
        known = (record[0] if isinstance(record, list) else record)["known"]
        assert ("δCP" in sentence) == ("delta" in known) == (name == "nova-paper")


def test_counts_beyond_the_priors_get_no_bayes_verdict(cli, tmp_path):
    record = cli.json("lbl", "fit", counts_file(tmp_path, lbl.spectrum("NO", dm32=3.2e-3)))
    assert (record["outside_priors"], record["bayes"]["ln_b"], record["bayes"]["favoured"]) == (True, None, "neither")


def test_the_asimov_rate_is_that_of_independent_toys():
    """With δCP free, Φ(−√Δχ²/2) would be 20% where toys give 5%. These toys are fitted on a plain grid."""
    free, result = lbl.get_experiment("nova-free"), lbl.asimov("IO", "nova-free", delta=0.0, toys=1500)
    counts = np.random.default_rng(0).poisson(spectra(free, -2.527e-3, 0.0, 0.535), (1500, 22)).astype(float)
    axes = np.linspace(2.3e-3, 2.65e-3, 36), np.arange(24) * math.tau / 24, np.linspace(0.4, 0.6, 21)
    size, delta, s23sq = (each.ravel() for each in np.meshgrid(*axes))
    normal, inverted = (deviance(counts, spectra(free, sign * size, delta, s23sq)).min(axis=1) for sign in (1, -1))
    assert result.error_rate == pytest.approx(np.mean(normal < inverted), abs=3 * 2**0.5 * result.error_rate_error)


def test_asimov_at_another_delta_or_exposure(cli):
    options = ("lbl", "asimov", "--toys", 10, "--delta", 1.5 * math.pi)
    record = cli.json(*options)
    assert record["experiment"] == "nova-free"
    assert record["delta_chi2"] == pytest.approx(lbl.fit(lbl.spectrum("NO", delta=1.5 * math.pi)).delta_chi2)
    assert cli.json(*options, "--exposure", 2)["delta_chi2"] == pytest.approx(2 * record["delta_chi2"], rel=1e-4)
    assert "does not allow" in cli.refuses(*options, "--experiment", "nova-paper")
    assert "radians" in cli.refuses("lbl", "asimov", "--delta", 270)


def test_sensitivity_tabulates_and_draws_the_same_sigma():
    found = lbl.sensitivity(exposures=[1], points=4, toys=20, methods=["bayes"])
    sigmas = [record["median_sigma"] for record in found.records]
    drawn = [y for axes in mobayes.plot_sensitivity(found).axes[:2] for y in axes.lines[0].get_ydata()[:-1]]
    assert (found.experiment.name, drawn) == ("nova-free", sigmas)
    assert [float(row["median_sigma"]) for row in csv.DictReader(io.StringIO(found.to_csv()))] == sigmas
    for text in (str(found), found.to_latex()):
        assert all(f"{sigma:.2f}" in text for sigma in sigmas)
        assert "Taken as known" in text
