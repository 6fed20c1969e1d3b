"""Each release's adapter: on made-up files in its layout, and on the real ones where those are at hand."""

import json
import math
import shutil

import numpy as np
import pytest

import made_up_releases as made_up
import mobayes
from helpers import published
from mobayes import lbl
from mobayes.experiments.series import series_file
from mobayes.experiments.spectra import Spectra


def fit(name, path=None, **fields):
    preset = {"type": "release", "release": name, **({"path": str(path)} if path else {}), **fields}
    return mobayes.fit("own", presets={"own": preset})


def width(result, name):
    return np.ptp(result.NO.interval[name]) / 2


def assert_is_shipped(release):
    """To the map's own accuracy, since another machine may stop a descent one step sooner."""

    def numbers(value):
        if isinstance(value, dict | list):
            return [x for each in (value.values() if isinstance(value, dict) else value) for x in numbers(each)]
        return [] if isinstance(value, str) else [value]

    again, shipped = (
        json.loads(release.series()),
        json.loads(series_file(release.content.name).read_text(encoding="utf-8")),
    )
    assert numbers(again) == pytest.approx(numbers(shipped), rel=1e-3, abs=1e-7 if "w" in again else 2e-3)


# Made-up files


def test_daya_bays_layout(tmp_path):
    found = fit("daya-bay-2025", made_up.daya_bay(tmp_path), altered=True)
    assert found.NO.best["s13sq"] == pytest.approx(0.0218, abs=0.2 * width(found, "s13sq"))
    assert found.NO.best["dm31"] == pytest.approx(2.4817e-3, abs=0.2 * width(found, "dm31"))
    assert "baselines.yaml" in " ".join(found.notes)


def test_junos_layout(tmp_path):
    experiment = mobayes.release("juno-2025", made_up.juno(tmp_path), altered=True).experiment
    counts = lbl.spectrum("NO", experiment, parameters={"dm21": 7.2e-5})
    assert 1500 < counts.sum() < 2500
    found = fit("juno-2025", made_up.juno(tmp_path, counts), altered=True)
    assert found.NO.best["dm21"] == pytest.approx(7.2e-5, abs=0.2 * width(found, "dm21"))
    assert 0 < found.NO.chi2 < 0.5  # from rounding the counts
    assert "daya-bay2022" in " ".join(found.notes)


def test_t2ks_layout(tmp_path):
    found = fit("t2k-2023", made_up.t2k(tmp_path), altered=True)
    assert found.bayes_factor == pytest.approx(3, rel=0.005)
    assert (found.IO.best["dm32"], width(found, "dm32")) == pytest.approx((-2.53e-3, 5e-5), rel=0.005)
    assert (found.NO.best["delta"], found.NO.best["s23sq"]) == pytest.approx((-math.pi / 2, 0.53), rel=0.005)
    assert width(found, "delta") == pytest.approx(math.acos(0.75), rel=0.01)
    assert found.ln_b_error == pytest.approx(0.5, abs=0.001)


@pytest.fixture(scope="module")
def nova(tmp_path_factory):
    folder = made_up.nova(tmp_path_factory.mktemp("nova"))
    (folder / "nova.toml").write_text('release = "nova-2020"\npath = "."\naltered = true\n')
    return folder


def test_novas_layout(nova):
    found = fit("nova-2020", nova, altered=True)
    assert found.NO.chi2 == pytest.approx(0, abs=0.02)
    assert (found.NO.best["dm32"], found.NO.best["s23sq"]) == pytest.approx((2.4064e-3, 0.5682), rel=2e-3)
    release = mobayes.release("nova-2020", nova, altered=True)
    elsewhere = made_up.TRUE | {"dm31": 2.7e-3}
    energies = np.linspace(0.3, 7, 1000)
    weights = np.exp(-0.5 * ((1.9 / energies - 1) / 0.1) ** 2 - 0.5 * ((energies - 2) / 0.5) ** 2) / energies
    moved, before = (
        weights @ lbl.probabilities(**each, baseline=810, energy=energies, density=2.84)[:, 1, 1]
        for each in (elsewhere, made_up.TRUE)
    )
    counts = lbl.spectrum("NO", release.experiment, dm32=2.7e-3 - 7.53e-5)
    assert (counts[3] - 0.2) / (release.counts[3] - 0.2) == pytest.approx(moved / before, rel=0.08)


def test_the_map_of_spectra_agrees_with_their_direct_fit_and_integral(nova):
    release = mobayes.release("nova-2020", nova, altered=True)
    counts = np.random.default_rng(0).poisson(release.counts / 3)
    experiment = release.experiment.with_exposure(1 / 3)
    mapped, direct = mobayes.fit(lbl.spectra_term(counts, experiment)), lbl.fit(counts, experiment)
    assert (mapped.NO.chi2, mapped.IO.chi2) == pytest.approx((direct.chi2_no, direct.chi2_io), abs=0.02)
    assert mapped.ln_b == pytest.approx(direct.ln_b, abs=0.03)
    at_end = mobayes.GlobalFit([Spectra(experiment, counts[None])]).profile("NO", "dm32", mapped.NO.interval["dm32"])
    assert at_end[:, 0] - direct.chi2_no == pytest.approx([1, 1], abs=0.03)


def test_a_releases_events_serve_the_lbl_commands_with_its_error(cli, nova, tmp_path):
    counts, experiment = tmp_path / "events.csv", ["--experiment", nova / "nova.toml"]
    assert cli.json("release", "NOvA-2020", nova, "--altered", "--counts", counts)["bins"] == 106
    assert cli.json("lbl", "fit", counts, *experiment)["bayes"]["ln_b_error"] == pytest.approx(0.5, abs=0.001)
    cli.ok("lbl", "simulate", *experiment, "--toys", 5, "-o", tmp_path / "toys.npz")
    stored = lbl.load_toys(tmp_path / "toys.npz").experiment
    assert lbl.spectrum("IO", stored, parameters={"muon_scale": 0.02}) == pytest.approx(
        lbl.spectrum("IO", nova / "nova.toml", parameters={"muon_scale": 0.02})
    )
    twice = cli.refuses("evidence", "--param", "D", "--data", "nufit6.0", "--spectra", counts, *experiment)
    assert "both contain NOvA" in twice


def test_a_missing_renamed_or_altered_file_is_named(cli, tmp_path):
    made_up.juno(tmp_path)
    assert "fig3_panel_a_data.csv are not those" in cli.refuses("release", "juno-2025", tmp_path)
    (tmp_path / "edfig2_positron_FullNL.csv").rename(tmp_path / "edfig2_positron_FullNL (1).csv")
    message = cli.refuses("release", "juno-2025", tmp_path, "--altered")
    assert "lacks edfig2_positron_FullNL.csv" in message
    assert "FullNL (1).csv" in message
    assert "lacks Bayesian_DataRelease.root" in cli.refuses("release", "t2k-2023", tmp_path)
    (tmp_path / "Bayesian_DataRelease.root").write_text("<html>")
    assert "Bayesian_DataRelease.root" in cli.refuses("release", "t2k-2023", tmp_path)
    assert "`path`" in cli.refuses("release", "nova-2020")
    assert "juno-2025" in cli.refuses("release", "juno2025")


# The shipped presets, and the error that they state


def test_the_beams_together():
    pair = mobayes.fit("t2k2023+nova2020")
    assert abs(pair.ln_b - math.log(0.77)) < pair.ln_b_error < 0.72  # the joint fit, arXiv:2510.19888
    assert (pair.NO.best["dm32"], pair.IO.best["dm32"]) == pytest.approx((2.43e-3, -2.48e-3), abs=1e-5)
    assert (pair.NO.best["delta"], pair.IO.best["delta"]) == pytest.approx((-0.87 * math.pi, -0.47 * math.pi), abs=0.15)
    assert mobayes.fit("t2k2023").bayes_factor == pytest.approx(4.22, abs=0.02)
    assert sum(series_file(name).stat().st_size for name in ("nova-2020", "t2k-2023")) < 1e6


def test_a_stated_error_enters_every_result():
    data = "juno2026+t2k2023+nova2020+desi-dr2"
    explained = mobayes.explain("D", data)
    errors = [mobayes.evidence("D", data).ln_b_error, *(each.ln_b_error for each in mobayes.table(["A", "E"], data))]
    errors += [explained.result.ln_b_error, mobayes.posterior("D", data).result.ln_b_error]
    errors += [each["ln_b_error"] for each in mobayes.scan("desi-dr2.sd", (0.03, 0.05), "D", data, points=2).document()]
    assert errors == pytest.approx([math.hypot(0.5, 0.5)] * len(errors), abs=0.002)
    own = {"own": {"based_on": "desi-dr2", "ln_b_error": 0.3}}
    assert mobayes.evidence("D", "nufit6.0+own", presets=own).ln_b_error == pytest.approx(0.3, abs=1e-3)


# The real files


def test_daya_bay():
    """Beside the collaboration's dayabay-model 1.7.1."""
    pytest.importorskip("dayabay_data_official")
    found, release = fit("daya-bay-2025"), mobayes.release("daya-bay-2025")
    low, best, high = (4 * x * (1 - x) for x in sorted([*found.NO.interval["s13sq"], found.NO.best["s13sq"]]))
    assert (best, (high - low) / 2) == pytest.approx((0.0854, 0.0023), abs=1e-4)
    assert (found.NO.best["dm32"], width(found, "dm32")) == pytest.approx((2.475e-3, 0.055e-3), abs=4e-6)
    assert (found.NO.chi2, found.delta_chi2) == (pytest.approx(578.1, abs=1), pytest.approx(0, abs=0.02))
    assert release.counts.sum() == 5_546_118
    assert_is_shipped(release)


def test_juno(tmp_path):
    folder = published("releases/juno-2025")
    found = fit("juno-2025", folder)
    assert (found.NO.best["s12sq"], width(found, "s12sq")) == pytest.approx((0.3092, 0.0087), abs=0.001)
    assert (found.NO.best["dm21"], width(found, "dm21")) == pytest.approx((7.50e-5, 0.12e-5), abs=0.02e-5)
    saved_again = shutil.copytree(folder, tmp_path / "copy", copy_function=shutil.copyfile) / "fig3_panel_a_data.csv"
    saved_again.write_text(saved_again.read_text().replace(",", ";").replace("\n", "\r\n"))
    assert mobayes.release("juno-2025", tmp_path / "copy").counts.sum() == 2379


def test_nova_and_t2k():
    nova = mobayes.release("nova-2020", published("releases/nova-2020"))
    assert (nova.counts.sum(), len(nova.counts)) == (431, 178)
    best = lbl.fit(nova.counts, nova.experiment).best
    assert (best["dm32_io"], best["s23sq_io"], best["delta_io"]) == pytest.approx(
        (-2.45e-3, 0.56, 1.52 * math.pi), rel=0.012
    )
    assert_is_shipped(nova)
    assert_is_shipped(mobayes.release("t2k-2023", published("releases/t2k-2023")))
