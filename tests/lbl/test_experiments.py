"""Experiment files, free and nuisance parameters, and the sensitivity."""

import math
import re

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import logsumexp
from scipy.stats import gamma, norm, qmc

from direct import deviance, spectra
from helpers import ROOT
from mobayes import lbl
from mobayes.lbl import metrics
from mobayes.lbl.network import can_train
from models import tabulated

FREE, SYSTEMATICS = lbl.get_experiment("nova-free"), lbl.get_experiment("NOvA-systematics")
WINDOWS = {"NO": (2.33e-3, 2.57e-3), "IO": (-2.65e-3, -2.41e-3)}
LONGER = re.search(r'title="longer.toml"\n(.*?)```', (ROOT / "docs" / "experiments.md").read_text("utf-8"), re.S)[1]
BEAM = np.isin([name for name, _, _ in FREE.bins()], ["numubar", "nuebar"]).astype(int)
STORED = ROOT / "tests" / "stored" / "model-v1.npz"


def experiment_file(folder, old="", new=""):
    assert old in LONGER
    (folder / "longer.toml").write_text(LONGER.replace(old, new, 1), encoding="utf-8")
    return folder / "longer.toml"


@pytest.mark.parametrize("name", ["nova-free", "nova-systematics", "file"])
def test_spectra_and_their_tables_match_direct_integration(name, tmp_path):
    experiment, rng = (
        lbl.get_experiment(experiment_file(tmp_path) if name == "file" else name),
        np.random.default_rng(0),
    )
    for ordering, sign in (("NO", 1), ("IO", -1)) * 3:
        size, delta, s23sq = rng.uniform((1e-3, 0, 0.4), (5e-3, math.tau, 0.6))
        scale = rng.normal() * experiment.energy_scale
        expected = spectra(experiment, sign * size, delta, s23sq, scale, panels=100)
        found = lbl.spectrum(ordering, experiment, dm32=sign * size, delta=delta, s23sq=s23sq, energy_scale=scale)
        np.testing.assert_allclose(found, expected, rtol=1e-5)
        np.testing.assert_allclose(
            tabulated(experiment, ordering).table.expected(np.array([[size, delta, s23sq, scale]]))[0],
            expected,
            rtol=1e-4,
        )


def test_free_bayes_factors_match_monte_carlo():
    counts, ln_z = lbl.simulate(40, experiment=FREE, seed=1).counts.astype(float), []
    cube = qmc.Sobol(3, seed=0).random_base2(15)
    for low, high in WINDOWS.values():
        means = spectra(FREE, low + (high - low) * cube[:, 0], math.tau * cube[:, 1], 0.4 + 0.2 * cube[:, 2])
        ln_z.append(logsumexp(-deviance(counts, means) / 2, axis=1))
    np.testing.assert_allclose(lbl.fit(counts, FREE).ln_b, ln_z[0] - ln_z[1], rtol=0, atol=0.01)


@pytest.mark.parametrize("toys", [3, pytest.param(300, marks=pytest.mark.full)])
def test_free_fits_match_a_dense_grid_search(toys):
    counts = lbl.simulate(toys, experiment=FREE, seed=2).counts.astype(float)
    result, steps = lbl.fit(counts, FREE), np.array([4e-5, math.tau / 24, 0.01])
    axes = np.arange(1e-3, 5.001e-3, steps[0]), np.arange(24) * steps[1], np.linspace(0.4, 0.6, 21)
    nodes = np.stack(np.meshgrid(*axes), -1).reshape(-1, 3)
    around = np.stack(np.meshgrid(*[np.linspace(-1, 1, 5)] * 3), -1).reshape(-1, 3)
    for sign, found in ((1, result.chi2_no), (-1, result.chi2_io)):
        coarse = deviance(counts, spectra(FREE, sign * nodes[:, 0], nodes[:, 1], nodes[:, 2]))
        for toy, chi2 in enumerate(coarse):
            lowest = []
            for octant in (nodes[:, 2] < 0.51, nodes[:, 2] > 0.51):  # finer grids around the best node of each
                best = nodes[octant][chi2[octant].argmin()]
                for zoom in (1, 1, 0.5, 0.25, 0.12, 0.06, 0.03):
                    near = np.clip(best + zoom * steps * around, (1e-3, -9, 0.4), (5e-3, 9, 0.6))
                    fine = deviance(counts[toy : toy + 1], spectra(FREE, sign * near[:, 0], near[:, 1], near[:, 2]))[0]
                    best = near[fine.argmin()]
                lowest.append(fine.min())
            assert found[toy] < min(lowest) + 1e-4
    for side in ("no", "io"):  # and the minimum is really there
        means = spectra(FREE, *(result.best[f"{name}_{side}"] for name in ("dm32", "delta", "s23sq")))
        np.testing.assert_allclose(np.diag(deviance(counts, means)), getattr(result, f"chi2_{side}"), atol=1e-4)


@pytest.mark.parametrize(("power", "noise"), [(13, 0.2), pytest.param(15, 0.1, marks=pytest.mark.full)])
def test_nuisance_parameters_are_marginalised(power, noise):
    counts, ln_z = lbl.simulate(3, experiment=SYSTEMATICS, seed=3).counts.astype(float), []
    cube = qmc.Sobol(5, seed=0).random_base2(power).reshape(32, -1, 5)
    for low, high in WINDOWS.values():
        sums = []
        for scale, u in zip(np.linspace(-0.1, 0.1, 32), cube, strict=True):
            means = spectra(
                SYSTEMATICS, low + (high - low) * u[:, 0], math.tau * u[:, 1], 0.4 + 0.2 * u[:, 2], scale, panels=10
            )
            for factors in gamma.ppf((qmc.Sobol(2, seed=1).random(16)[:, None] + u[:, 3:]) % 1, 400, scale=1 / 400):
                sums.append(
                    logsumexp(-deviance(counts, means * factors[:, BEAM]) / 2, axis=1) + norm.logpdf(scale / 0.02)
                )
        ln_z.append(logsumexp(sums, axis=0))
    np.testing.assert_allclose(lbl.fit(counts, SYSTEMATICS).ln_b, ln_z[0] - ln_z[1], rtol=0, atol=noise)


@pytest.mark.parametrize("toys", [1, pytest.param(4, marks=pytest.mark.full)])
def test_nuisance_parameters_are_profiled(toys):
    counts = lbl.simulate(2, experiment=SYSTEMATICS, seed=4).counts[:toys].astype(float)
    result = lbl.fit(counts, SYSTEMATICS)

    def chi2(x, toy):
        means = spectra(SYSTEMATICS, 1e-3 * x[0], x[1], x[2], x[3], panels=16) * x[4:][BEAM]
        return (
            deviance(counts[toy : toy + 1], means[None])[0, 0]
            + (x[3] / 0.02) ** 2
            + 800 * (x[4:] - 1 - np.log(x[4:])).sum()
        )

    for toy in range(len(counts)):
        bounds = [(1, 5), (-9, 9), (0.4, 0.6), (-0.1, 0.1), (0.5, 2), (0.5, 2)]
        starts = [[2.45, delta, s23sq, 0, 1, 1] for delta in (0.5, 3.5) for s23sq in (0.45, 0.57)]
        best = min(minimize(chi2, start, (toy,), "SLSQP", bounds=bounds, tol=1e-8).fun for start in starts)
        assert result.chi2_no[toy] == pytest.approx(best, abs=0.01)


@pytest.mark.parametrize(
    ("name", "toys", "limit"),
    [
        ("nova-free", 5000, 0.02),
        ("nova-systematics", 300, 0.08),
        pytest.param("nova-free", 20_000, 0.01, marks=pytest.mark.full),
        pytest.param("nova-systematics", 30_000, 0.01, marks=pytest.mark.full),
    ],
)
def test_exact_probabilities_are_calibrated(name, toys, limit):
    sample = lbl.simulate(toys, experiment=name)
    normal, inverted = (tabulated(sample.experiment, each).mean_likelihood(sample.counts).ln_z for each in ("NO", "IO"))
    assert metrics.measure(normal - inverted, sample.is_no)["calibration_error"] < limit


@pytest.mark.skipif(not can_train(), reason="the extra nn is not installed")
@pytest.mark.full
def test_free_network_reaches_its_ceiling_and_serves_no_other_experiment(cli, tmp_path):
    cli.ok("lbl", "train", "-o", tmp_path / "model", "--experiment", "nova-free")
    record = cli.json("lbl", "compare", "--toys", 5000, "--model", tmp_path / "model", "--experiment", "nova-free")
    assert abs(record["nn"]["auc_gap"]) < 0.005 < record["llh"]["auc_gap"]
    assert "another experiment" in cli.refuses("lbl", "compare", "--model", tmp_path / "model")


def test_every_command_takes_an_experiment_file(cli, tmp_path, monkeypatch):
    monkeypatch.setattr("mobayes.lbl.regression.can_train", lambda: False)
    monkeypatch.setattr("mobayes.lbl.comparison.can_train", lambda: False)
    own, counts, toys = ("--experiment", experiment_file(tmp_path)), tmp_path / "counts.csv", tmp_path / "toys.npz"
    asimov = cli.json("lbl", "asimov", "--toys", 10, "-o", counts, *own)
    assert cli.json("lbl", "fit", counts, *own)["delta_chi2"] == pytest.approx(asimov["delta_chi2"])
    cli.ok("lbl", "simulate", "--toys", 20, "-o", toys, *own)
    assert cli.json("lbl", "compare", "--toys-file", toys, *own)["bayes"]["auc"] > 0.95
    assert cli.json("lbl", "two-flavour", "--toys", 200, *own)["llh"]["mean"] == pytest.approx(2.45e-3, rel=0.01)
    assert "another experiment" in cli.refuses("lbl", "compare", "--toys-file", toys, "--experiment", "nova-free")
    assert "another experiment" in cli.refuses("lbl", "score", counts, "--model", STORED, *own)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("baseline = 1300", "baseline = -1300", "baseline"),
        ("baseline = 1300", "baseline = nan", "baseline"),
        ("baseline = 1300", "", "baseline"),
        ("density", "densty", "Did you mean 'density'"),
        ("efficiency = 0.8", "efficiency = 80", "channels[0].efficiency"),
        ("background = [", "background = [1, ", "`background`"),
        ("efficiency = 0.8", "eficiency = 0.8", "Did you mean 'efficiency'"),
        ("sd = 0.05", "sd = 0.05\nmean = 2", "Unknown field 'mean'"),
        ("true = 1.57", "ture = 1.57", "Did you mean 'true'"),
        ("bins = 8", "bins = 0", "bins"),
        ("[2.3e-3, 2.6e-3]", "[2.3, 2.6]", "`NO.dm32`"),
        ("[-2.65e-3, -2.35e-3]", "[2.35e-3, 2.65e-3]", "`IO.dm32`"),
        ("[0, 6.2832]", "[0, 360]", "`NO.delta`"),
        ('channels = ["numu"', 'channels = ["nomu"', "normalisations"),
        ("values = [0,", "values = [", "`values`"),
        ("[NO]", "[NO", "not valid TOML"),
    ],
)
def test_a_wrong_experiment_file_names_the_field(cli, tmp_path, old, new, cause):
    assert cause in cli.refuses("lbl", "asimov", "--experiment", experiment_file(tmp_path, old, new))


def test_letter_case_in_an_experiment_file_does_not_matter(tmp_path):
    expected = lbl.get_experiment(experiment_file(tmp_path))
    assert lbl.get_experiment(experiment_file(tmp_path, 'final = "mu"', 'Final = "MU"')) == expected


@pytest.mark.full
def test_sensitivity_follows_the_asimov_spectrum(cli, tmp_path, drawn):
    methods = ("--method", "llh", "--method", "Bayes", "-o", tmp_path / "figure.png")
    records = cli.json("lbl", "sensitivity", "--points", 4, "--exposure", 1, "--exposure", 2, *methods)
    assert len(records) == 2 * 2 * 4 * 2
    for record in records:
        counts = record["exposure"] * lbl.spectrum(record["truth"], FREE, delta=record["delta"])
        asimov = abs(lbl.fit(counts / record["exposure"], FREE).delta_chi2) * record["exposure"]
        if record["method"] == "llh" and asimov > 9:
            assert math.sqrt(2 * record["median_ln_b"]) == pytest.approx(math.sqrt(asimov), abs=0.25)
            assert record["p_wrong"] < norm.cdf(-math.sqrt(asimov) / 2) + 3 * record["p_wrong_error"]
        if asimov < 0.5:
            assert 0.3 < record["p_wrong"] < 0.7
    assert [axes.get_title() for axes in drawn[0].axes] == ["True NO", "True IO", "", ""]
    assert all(0 <= p <= 1 for line in drawn[0].axes[2].lines for p in line.get_ydata()) and drawn[0].axes[2].lines


def test_sensitivity_with_a_stored_model_says_that_its_delta_is_fixed(cli):
    options = ("--model", STORED, "--exposure", 1, "--points", 4, "--toys", 50, "--csv")
    assert "another experiment" in cli.refuses("lbl", "sensitivity", *options)
    done = cli("lbl", "sensitivity", *options, "--experiment", "nova-paper")
    assert done.stdout.count(",nn,") == 8
    assert "assumes that δCP is known" in done.stderr
    assert "one exposure" in cli.refuses("lbl", "sensitivity", "--model", STORED)


def test_twin_minima_in_delta_are_told_apart():
    """Toys whose lower minimum has no peak of its own on the search grid."""
    counts = lbl.simulate(3000, experiment=FREE, seed=3).counts[[582, 1279, 1474, 5386]].astype(float)
    result = lbl.fit(counts, FREE)
    for side in ("no", "io"):
        for toy, size in enumerate(result.best[f"dm32_{side}"]):
            axes = size + np.linspace(-1.2e-5, 1.2e-5, 13), np.arange(0, 6.3, 0.1), result.best[f"s23sq_{side}"][toy]
            means = spectra(FREE, *(each.ravel() for each in np.meshgrid(*axes)))
            assert getattr(result, f"chi2_{side}")[toy] < deviance(counts[toy : toy + 1], means).min() + 1e-4
