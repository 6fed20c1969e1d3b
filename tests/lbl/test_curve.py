"""The curve of √Δχ² and the Bayesian sigma against the true δCP."""

import csv
import math

import pytest
from matplotlib.figure import Figure
from scipy.special import erfinv, expit

import mobayes
from mobayes import lbl


@pytest.fixture(scope="module")
def curve():
    return lbl.curve(points=4, exposure=2)


def test_each_point_is_the_asimov_fit_of_its_spectrum(curve):
    assert curve.column("delta", "IO") == pytest.approx([-math.pi, -math.pi / 2, 0, math.pi / 2])
    for record in curve.records:
        alone = lbl.asimov(record["truth"], delta=record["delta"], exposure=2)
        ln_b = alone.fit.ln_b * (1 if record["truth"] == "NO" else -1)
        assert record["sqrt_delta_chi2"] ** 2 == pytest.approx(alone.delta_chi2, abs=1e-6)
        assert record["ln_b"] == pytest.approx(ln_b, abs=1e-9)
        assert record["sigma"] == pytest.approx(math.copysign(math.sqrt(2) * erfinv(expit(abs(ln_b))), ln_b), abs=1e-4)


def test_only_the_method_asked_for_is_computed(monkeypatch):
    monkeypatch.delattr("mobayes.globalfit.fit.GlobalFit.evidence")
    found = lbl.curve(points=1, methods=["llh"])
    assert "sigma" not in found.records[0]
    assert "Bayesian" not in str(found)


def test_the_figure_draws_both_curves_around_the_circle(curve):
    axes = Figure().subplots(1, 2)
    mobayes.plot_curve(curve, ax=axes)
    for panel, truth in zip(axes, ("NO", "IO"), strict=True):
        for line, key in zip(panel.lines, ("sqrt_delta_chi2", "sigma"), strict=False):
            values = curve.column(key, truth)
            assert list(line.get_xdata()) == [-1, -0.5, 0, 0.5, 1]
            assert list(line.get_ydata()) == [*values, values[0]]


def test_the_command_writes_what_the_function_gives(cli, curve, tmp_path):
    records = cli.json("lbl", "curve", "--points", 4, "--exposure", 2, "--csv", tmp_path / "curve.csv")
    rows = list(csv.DictReader((tmp_path / "curve.csv").read_text("utf-8").splitlines()))
    expected = [record["sigma"] for record in curve.records]
    assert [record["sigma"] for record in records] == [float(row["sigma"]) for row in rows] == expected


def test_an_experiment_that_takes_the_phase_as_known_has_no_curve(cli):
    assert "does not allow δCP" in cli.refuses("lbl", "curve", "--experiment", "nova-paper")
