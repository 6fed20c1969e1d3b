"""The lbl commands check first, destroy nothing, and need nowhere to write."""

import os
import shutil
import subprocess
import sys

import pytest

from helpers import ROOT
from mobayes import InputError

MODEL = ROOT / "tests" / "stored" / "model-v1.npz"


@pytest.fixture
def no_work(monkeypatch, tmp_path):
    def fail(*args, **kwargs):
        pytest.fail("the work began")

    for name in ("globalfit.fit.GlobalFit.simulate", "globalfit.fit.GlobalFit.best_fit"):
        monkeypatch.setattr(f"mobayes.{name}", fail)
    monkeypatch.chdir(tmp_path)
    shutil.copy(MODEL, "model.npz")
    shutil.copy(MODEL.with_name("toys-v1.npz"), "toys.npz")
    shutil.copy(ROOT / "mobayes" / "experiments" / "presets" / "nova-paper.toml", "own.toml")


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("simulate --experiment own.toml -o own.toml", "would overwrite"),
        ("asimov --experiment own.toml -o ./own.toml", "would overwrite"),
        ("train --experiment own.toml -o own.toml", "would overwrite"),
        ("compare --model model.npz --csv model.npz", "would overwrite"),
        ("compare --toys-file toys.npz --csv toys.npz", "would overwrite"),
        ("sensitivity --experiment own.toml --latex own.toml", "would overwrite"),
        ("sensitivity --csv a.pdf -o a.pdf", "same file"),
        ("sensitivity --json --csv", "Only one"),
        ("sensitivity -o figure.pfd", "pfd"),
        ("sensitivity --train-toys 3", "training toys"),
        ("asimov -o absent/counts.csv", "Cannot write"),
        ("asimov --toys 3", "toys"),
        ("train -o new.npz --epochs 0", "epochs"),
        ("compare --train-toys 3", "training toys"),
        ("compare --model absent.npz", "absent.npz"),
        ("compare --model model.npz --experiment nova-free", "another experiment"),
        ("compare --csv -", "--csv"),
        ("two-flavour --train-toys 3", "training toys"),
    ],
)
def test_a_bad_flag_or_output_is_refused_before_the_work(cli, tmp_path, no_work, command, cause):
    before = {path.name: path.read_bytes() for path in tmp_path.iterdir()}
    assert cause in cli.refuses("lbl", *command.split())
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize(
    "command",
    [
        ("asimov", "--toys", 10, "-o"),
        ("compare", "--toys", 40, "--model", MODEL, "--csv"),
        ("sensitivity", "--toys", 10, "--points", 1, "--exposure", 1, "--method", "llh", "--csv"),
    ],
)
def test_the_result_is_printed_when_a_write_fails(cli, tmp_path, monkeypatch, command):
    def full_disk(*args):
        raise InputError("No space left on device.")

    monkeypatch.setattr("mobayes.core.files.write_text", full_disk)
    monkeypatch.setattr("mobayes.lbl.comparison.replacing", full_disk)
    done = cli("lbl", *command, tmp_path / "out.csv")
    assert (done.exit_code, "No space" in done.stderr, "Taken as known" in done.stdout) == (2, True, True)


def test_runs_where_no_cache_can_be_written(tmp_path):
    """A plain file stands where each cache folder would go, which stops the superuser too."""
    shutil.copytree(ROOT / "mobayes", tmp_path / "mobayes", ignore=shutil.ignore_patterns("__pycache__"))
    for blocked in (tmp_path / "mobayes" / "lbl" / "__pycache__", tmp_path / "home"):
        blocked.touch()
    environment = {key: value for key, value in os.environ.items() if "CACHE" not in key}
    environment |= {"HOME": str(tmp_path / "home"), "PYTHONPATH": str(tmp_path)}
    script = "from mobayes import lbl; print(lbl.probabilities(0.3, 0.02, 0.5, 1, 7e-5, 2e-3, 810, 2).sum())"
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert float(done.stdout) == pytest.approx(3)
