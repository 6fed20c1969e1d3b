"""What released versions stored still opens whole. The files in `stored/` are never regenerated."""

import json
import shutil

import anesthetic
import numpy as np
import pytest

import mobayes
from helpers import ROOT

STORED = ROOT / "tests" / "stored"


def assert_holds(found, stored, place="record"):
    """Every stored key and value is still there. New keys may stand beside them."""
    if isinstance(stored, dict):
        for key, value in stored.items():
            assert key in found, f"{place} lost {key}"
            assert_holds(found[key], value, f"{place}.{key}")
    elif isinstance(stored, list):
        assert len(found) == len(stored), place
        for index, value in enumerate(stored):
            assert_holds(found[index], value, f"{place}[{index}]")
    else:
        assert found == (pytest.approx(stored, rel=1e-12) if isinstance(stored, float) else stored), place


def runs(folder):
    return {path.name: path.read_bytes() for path in (folder / "runs").iterdir()}


@pytest.mark.parametrize("kind", ["chain", "table", "nufit", "spectra", "spectra-default"])
def test_a_job_opens_whole(cli, kind):
    folder = STORED / f"job-{kind}-v1"
    assert_holds(cli.json("summary", folder), json.loads((folder / "summary.json").read_text("utf-8")))


@pytest.mark.parametrize("kind", ["chain", "table", "nufit", "spectra"])
def test_a_job_resumes_without_redoing_a_run(cli, tmp_path, kind):
    shutil.copytree(STORED / "inputs", tmp_path / "inputs")
    folder = shutil.copytree(STORED / f"job-{kind}-v1", tmp_path / "job")
    before = runs(folder)
    done = cli("run", folder / "job.toml", "--out", folder)
    assert done.exit_code == 0, done.stderr
    assert "0 to do" in done.stderr
    assert runs(folder) == before


def test_a_job_that_left_its_experiment_to_the_default_never_mixes_two(cli, tmp_path):
    """Its runs are of nova-paper, and the same job file now means nova-free."""
    shutil.copytree(STORED / "inputs", tmp_path / "inputs")
    folder = shutil.copytree(STORED / "job-spectra-default-v1", tmp_path / "job")
    before, job, text = runs(folder), folder / "job.toml", (folder / "job.toml").read_text("utf-8")
    for params in ('["D"]', '["A"]'):
        job.write_text(text.replace('["D"]', params))
        assert "experiment nova-paper, but this job has nova-free" in cli.refuses("run", job, "--out", folder)
    job.write_text(text + 'experiment = "nova-paper"\n')
    done = cli("run", job, "--out", folder)
    assert (done.exit_code, "0 to do" in done.stderr, runs(folder)) == (0, True, before)


@pytest.mark.parametrize("command", ["evidence", "sampler", "table", "explain", "scan", "posterior"])
def test_results_open(command):
    path = STORED / "results-v1" / f"{command}.json"
    document = json.loads(path.read_text("utf-8"))
    records = document if isinstance(document, list) else [document]
    for result, record in zip(mobayes.load_results(path), records, strict=True):
        found = result.to_dict()
        kept = ("param", "data", "likelihood", "ln_b", "ln_b_error", "sigma", "settings", "inputs", "notes")
        assert_holds(found, {key: record[key] for key in kept})
        for ordering in ("NO", "IO"):
            assert_holds(found[ordering], {key: record[ordering][key] for key in ("ln_z", "ln_z_error", "kl")})


def test_exported_samples_open_and_are_known_as_our_own(tmp_path):
    folder = shutil.copytree(STORED / "samples-v1", tmp_path / "samples")
    record = json.loads((STORED / "results-v1" / "posterior.json").read_text("utf-8"))
    samples = anesthetic.read_chains(str(folder / "masses"))
    assert np.average(samples["dm31"] > 0, weights=samples.get_weights()) == pytest.approx(record["p_no"], abs=1e-6)
    mobayes.posterior("D", "osc").save(folder / "masses")
    assert len(anesthetic.read_chains(str(folder / "masses"))) > len(samples)


def test_toys_and_a_model_of_nova_free_open():
    toys = mobayes.lbl.load_toys(STORED / "toys-free-v1.npz")
    mobayes.lbl.get_experiment("nova-free").require_same(toys.experiment, "The sample")
    assert (toys.counts.shape, list(toys.parameters)) == ((40, 22), ["dm32", "delta", "s23sq"])
    score = mobayes.lbl.score(STORED / "inputs" / "counts.csv", STORED / "model-free-v1.npz")
    assert score.ln_b == pytest.approx(0.1919549948780273, abs=1e-9)


def test_toys_and_a_model_of_a_globes_file_open():
    toys = mobayes.lbl.load_toys(STORED / "toys-globes-v2.npz")
    assert (toys.counts.shape, len(toys.parameters)) == ((20, 12), 15)
    counts, experiment = [2, 3, 5, 7, 8, 6, 60, 66, 39, 15, 5, 2], STORED / "inputs" / "globes" / "small.glb"
    score = mobayes.lbl.score(counts, STORED / "model-globes-v2.npz", experiment)
    assert score.ln_b == pytest.approx(2.620503229658456, abs=1e-9)


def test_a_map_opens_whole(cli, tmp_path):
    path = STORED / "results-v1" / "map.json"
    stored = json.loads(path.read_text("utf-8"))
    del stored["mobayes_version"]
    assert_holds(json.loads(mobayes.load_results(path).to_json()), stored)
    cli.ok("plot", path, "-o", tmp_path / "map.png")
    assert "2503.14744" in cli.ok("cite", path)


def test_any_changed_byte_of_an_archives_directory_is_named(tmp_path):
    content, refused = (ROOT / "tests" / "stored" / "toys-v1.npz").read_bytes(), 0
    for place in range(len(content) - 350, len(content)):
        (tmp_path / "toys.npz").write_bytes(content[:place] + bytes([content[place] ^ 0x41]) + content[place + 1 :])
        try:
            mobayes.lbl.load_toys(tmp_path / "toys.npz")
        except mobayes.InputError:
            refused += 1
    assert refused > 100
