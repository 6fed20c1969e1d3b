"""From a chain's files to ln B, through the command line and jobs."""

import gzip
import hashlib
import json
import subprocess
import sys

import numpy as np
import pytest

import mobayes
from helpers import published
from synthetic import SHAPES, chain, write_cobaya

VALUES, WEIGHTS = (np.array([float(f"{x:.8g}") for x in each]) for each in chain(SHAPES["planck"], 1000, 1))
OSC = mobayes.likelihood("osc")


def truth(log_l, priors=None):
    return np.array([r.ln_b for r in mobayes.table(priors, OSC + mobayes.Custom(lambda m: log_l(m.total), name="f"))])


def evidence(cli, source, *more, method="json"):
    return getattr(cli, method)("evidence", "--param", "D", "--data", "osc", "--sum-chain", source, *more)


def from_arrays(burn_in=0.3, files=2):
    values, weights = (
        np.concatenate([part[int(burn_in * len(part)) :] for part in np.array_split(each, files)])
        for each in (VALUES, WEIGHTS)
    )
    return pytest.approx(mobayes.evidence("D", OSC + mobayes.sum_samples(values, weights)).ln_b, abs=1e-4)


def test_cobaya_by_root_folder_or_file_without_touching_it(cli, tmp_path):
    root = write_cobaya(tmp_path / "run" / "lcdm_2", VALUES, WEIGHTS)
    before = {path: path.stat().st_mtime_ns for path in [root.parent, *root.parent.iterdir()]}
    for source in (root, root.parent, f"{root}.2.txt", f"{root}.updated.yaml", f"{root}."):
        record = evidence(cli, source)
        assert record["ln_b"] == from_arrays()
    assert before == {path: path.stat().st_mtime_ns for path in [root.parent, *root.parent.iterdir()]}
    assert record["ln_b_error"] >= record["input_error"] > 0.01
    assert evidence(cli, root, "--burn-in", 0.5)["ln_b"] == from_arrays(0.5)
    assert all(part in evidence(cli, root, method="ok") for part in ("column mnu", "30%", "at 95%", "above the floors"))


@pytest.mark.parametrize("tail", ["3 0", "3 0\n", "3 0 0.1 -", "3 0 0.1 -0.1"])
def test_a_running_chain_and_a_packed_copy(cli, tmp_path, tail):
    root = write_cobaya(tmp_path / "lcdm", VALUES, WEIGHTS)
    (tmp_path / "lcdm.2.txt.gz").write_bytes(gzip.compress((tmp_path / "lcdm.2.txt").read_bytes()))
    (tmp_path / "lcdm.3.txt").write_text("# weight minuslogpost mnu chi2\n")
    with open(f"{root}.1.txt", "a") as stream:
        stream.write(tail)
    assert evidence(cli, root)["ln_b"] == from_arrays()


def test_a_nested_run_is_sorted_and_has_no_burn_in(cli, tmp_path):
    sums = np.sort(np.random.default_rng(0).exponential(0.3, 20_000))[::-1]
    weights = np.exp(SHAPES["planck"](sums) + sums / 0.3)
    record = evidence(cli, write_cobaya(tmp_path / "run", sums, weights, extra="sampler: {polychord: }", files=1))
    assert abs(record["ln_b"] - truth(SHAPES["planck"], "D")[0]) < 3 * record["ln_b_error"]
    assert record["inputs"][1]["dropped"] == 0
    assert record["inputs"][1]["effective_samples"] > 0.7 * weights.sum() ** 2 / (weights @ weights)


def test_cosmomc(cli, tmp_path):
    np.savetxt(tmp_path / "base_10.txt.gz", np.column_stack([WEIGHTS, WEIGHTS, 1 - VALUES, VALUES]))
    assert "--sum-column" in evidence(cli, tmp_path, method="refuses")
    assert evidence(cli, tmp_path, "--sum-column", 4)["ln_b"] == from_arrays(files=1)
    (tmp_path / "base_10.paramnames").write_text("H0* H_0\nMnu \\Sigma m\n")
    (tmp_path / "base_10.ranges").write_text("Mnu 0 N\n")
    assert evidence(cli, tmp_path / "base_10")["ln_b"] == from_arrays(files=1)
    (tmp_path / "base_10.properties.ini").write_text("burn_removed=T\n")
    assert evidence(cli, tmp_path / "base_10.txt.gz")["ln_b"] == from_arrays(0, files=1)
    (tmp_path / "base_10.inputparams").write_text("prior[Mnu] = 0.1 0.05\n")
    assert "Gaussian prior" in evidence(cli, tmp_path, method="refuses")
    (tmp_path / "base_10.paramnames").write_text("H0\nw\n")
    (tmp_path / "base_10.inputparams").unlink()
    (tmp_path / "base_10.ranges").write_text("")
    assert "no neutrino mass" in evidence(cli, tmp_path, method="refuses")


@pytest.mark.parametrize(
    "species",
    [
        "data.cosmo_arguments['deg_ncdm'] = 1\ndata.cosmo_arguments.update({'N_ncdm': 1, 'deg_ncdm': '3'})",
        "data.parameters['deg_ncdm'] = [3, -1, -1, 0, 1, 'cosmo']",
    ],
)
def test_montepython_scales_and_species_without_running_its_file(cli, tmp_path, species):
    for number, rows in enumerate(np.array_split(np.column_stack([WEIGHTS, WEIGHTS, VALUES / 0.03, -VALUES]), 2), 1):
        np.savetxt(tmp_path / f"2024-0{number}-01_500__1.txt", rows, header="After 68 accepted steps: update proposal")
    (tmp_path / "log.param").write_text(
        f"open({str(tmp_path / 'ran')!r}, 'w')\ndata.parameters['H0'] = [0, None, None, 0, 1, 'derived']\n"
        f"data.parameters['m_ncdm']\t= [6/3, 0.0, -1, 0.1, 0.01,'cosmo'] # a comment\n{species}\n"
    )
    for source in (tmp_path, tmp_path / "log.param", tmp_path / "2024-01-01_500_"):
        assert evidence(cli, source)["ln_b"] == from_arrays()
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"prior": "{dist: loguniform, a: 1e-6, b: 5}"}, "loguniform"),
        ({"prior": "null\n    value: 0.06"}, "fixed at 0.06"),
        ({"prior": "null\n    value: 'lambda x: 10**x'"}, "derived"),
        ({"extra": "prior:\n  lab: 'lambda H0, mnu: -mnu'"}, "external prior 'lab'"),
        ({"extra": "prior:\n  lab: !!python/object/apply:sys.exit [7]"}, "external prior 'lab'"),
        ({"extra": "sampler: {mcmc: {temperature: 2}}"}, "temperature"),
        ({"extra": "a: ["}, "not valid YAML"),
    ],
)
def test_cobaya_settings_that_are_refused(cli, tmp_path, settings, cause):
    assert cause in evidence(cli, write_cobaya(tmp_path / "run", VALUES, WEIGHTS, **settings), method="refuses")


@pytest.mark.parametrize(
    ("samples", "cause"),
    [
        ((VALUES[:120], WEIGHTS[:120]), "too few samples"),
        ((np.sort(VALUES), WEIGHTS), "too few samples"),
        ((0 * VALUES + 0.06, WEIGHTS), "fixed at 0.06"),
        (chain(SHAPES["desi"], 500, 0), "too few samples above the IO floor"),
        ((VALUES / 10, WEIGHTS), "too few samples above the IO floor"),
        ((VALUES, -WEIGHTS), "negative weight"),
    ],
)
def test_samples_that_give_no_number(cli, tmp_path, samples, cause):
    assert cause in evidence(cli, write_cobaya(tmp_path / "run", *samples), method="refuses")


def test_a_prior_that_starts_at_the_floor_is_enough(cli, tmp_path):
    root = write_cobaya(tmp_path / "run", *chain(SHAPES["desi"], 5000, 0, start=0.059), prior="{min: 0.059, max: 5}")
    for record, exact in zip(
        cli.json("table", "--data", "osc", "--sum-chain", root), truth(SHAPES["desi"]), strict=True
    ):
        assert abs(record["ln_b"] - exact) < 3 * record["ln_b_error"]


def test_damaged_and_ambiguous_files(cli, tmp_path):
    root = write_cobaya(tmp_path / "a", VALUES, WEIGHTS)
    write_cobaya(tmp_path / "b", VALUES, WEIGHTS)
    assert "several chains" in evidence(cli, tmp_path, method="refuses")
    assert "no chain" in evidence(cli, tmp_path / "c", method="refuses")
    (tmp_path / "a.3.txt.gz").write_bytes(gzip.compress((tmp_path / "a.1.txt").read_bytes())[:-500])
    assert "truncated" in evidence(cli, root, method="refuses")
    (tmp_path / "b.1.txt").write_text((tmp_path / "b.1.txt").read_text().replace("\n", "\n1 0 ", 1))
    assert "b.1.txt" in evidence(cli, tmp_path / "b", method="refuses")
    (tmp_path / "b.1.txt").write_text((tmp_path / "b.2.txt").read_text().replace("\n", "\n1 0\n", 1))
    assert "Line 2 of" in evidence(cli, tmp_path / "b", method="refuses")


def test_job_records_hashes_and_refuses_a_changed_chain(cli, tmp_path):
    root = write_cobaya(tmp_path / "chains" / "run", VALUES, WEIGHTS)
    (tmp_path / "job.toml").write_text('params = "D"\ndata = "osc"\nsum_chain = "chains/run"')
    (record,) = cli.json("run", tmp_path / "job.toml", "--out", tmp_path / "out")
    assert record == evidence(cli, root)
    stored = json.loads((tmp_path / "out" / "runs" / "D_osc_NO_000.json").read_text())
    hashes = {path.name: hashlib.sha256(path.read_bytes()).hexdigest() for path in root.parent.iterdir()}
    assert stored["review"]["inputs"][1]["files"] == hashes
    write_cobaya(root, VALUES[1:], WEIGHTS[1:])
    assert "sum_chain" in cli.refuses("run", tmp_path / "job.toml", "--out", tmp_path / "out")


@pytest.mark.full
def test_chain_written_by_cobaya(cli, tmp_path):
    pytest.importorskip("cobaya")
    (tmp_path / "toy.yaml").write_text(
        "likelihood: {toy: 'lambda mnu, h: -0.5 * ((mnu + h) / 0.06)**2 - 0.5 * (h / 0.08)**2'}\n"
        "params:\n  h: {prior: {min: -1, max: 1}, proposal: 0.05}\n"
        "  mnu: {prior: {min: 0, max: 5}, ref: 0.5, proposal: 0.05}\n  third: {derived: 'lambda mnu: mnu / 3'}\n"
        "sampler: {mcmc: {seed: 1, max_samples: 6000, Rminus1_stop: 1e-9}}\noutput: chains/toy\n"
    )
    subprocess.run([sys.executable, "-m", "cobaya", "run", "toy.yaml"], cwd=tmp_path, check=True, capture_output=True)
    record = evidence(cli, tmp_path / "chains")
    assert abs(record["ln_b"] - truth(lambda total: -0.5 * (total / 0.1) ** 2, "D")[0]) < 3 * record["ln_b_error"] < 0.2
    assert record["inputs"][1]["upper_95"] == pytest.approx(0.196, abs=0.02)


@pytest.mark.parametrize(
    ("folder", "bound", "expected"),
    [("planck2018-cosmomc", 0.258, [2.90, 0.39, 0.30, 0.47]), ("litebird-montepython", 0.33, [2.32, 0.06, 0.11, 0.27])],
)
def test_published_chains(folder, bound, expected):
    found = mobayes.table(["A", "D", "D-linear", "E"], "osc", sum_chain=published(f"chains/{folder}"))
    assert [each.ln_b for each in found] == pytest.approx(expected, abs=0.06)
    assert found[0].inputs[1]["upper_95"] == pytest.approx(bound, abs=0.01)


@pytest.mark.parametrize(("folder", "cause"), [("fixed-mass-cobaya", "fixed"), ("too-short-cobaya", "too few")])
def test_published_chains_that_are_refused(cli, folder, cause):
    assert cause in evidence(cli, published(f"chains/{folder}"), method="refuses")


def test_published_nested_run_of_cosmosis():
    found = mobayes.table(data="osc", sum_chain=published("chains/des-planck-cosmosis"))
    assert len(found) == 6
    assert {each.param: each.ln_b for each in found}["E"] == pytest.approx(0.32, abs=0.02)
    assert found[0].inputs[1]["upper_95"] == pytest.approx(0.423, abs=0.002)
