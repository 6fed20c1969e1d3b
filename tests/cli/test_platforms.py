"""Older PolyChord releases, MPI launchers, file systems without locks, and the child's standard input."""

import errno
import json
import os
import shutil
import subprocess
import sys
from importlib.util import find_spec

import pytest

import mobayes
from mobayes.core.child_process import isolated

POLYCHORD = ("evidence", "--param", "D", "--data", "osc+cosmo09", "--engine", "polychord", "--nlive", "25")

# The calling convention of 1.18: no version, no settings at the top, and derived parameters always returned.
OLD_POLYCHORD = """
import numpy as np

def run_polychord(loglikelihood, nDims, nDerived, settings, prior, dumper):
    rows = []
    for cube in np.random.default_rng(0).random((settings.nlive, nDims)):
        point = np.array(prior(cube))
        log_l, derived = loglikelihood(point)
        rows.append([*point, *derived, settings.logzero, log_l])
    dumper(np.empty((0, nDims + 2)), np.array(rows), None, 0.0, 0.0)
"""
OLD_SETTINGS = """
from types import SimpleNamespace

def PolyChordSettings(nDims, nDerived, **settings):
    return SimpleNamespace(logzero=-1e30, **settings)
"""


def in_child(function):
    return isolated(function, 60, lambda: False)


def test_polychord_with_the_interface_of_1_18(tmp_path, monkeypatch):
    (tmp_path / "pypolychord").mkdir()
    (tmp_path / "pypolychord" / "__init__.py").write_text(OLD_POLYCHORD)
    (tmp_path / "pypolychord" / "settings.py").write_text(OLD_SETTINGS)
    monkeypatch.syspath_prepend(tmp_path)
    job = {"params": "D", "data": "osc", "engine": "polychord", "nlive": 25}
    assert mobayes.run_job(job, tmp_path / "job", workers=2).failures == {}
    stored = json.loads((tmp_path / "job" / "runs" / "D_osc_NO_000.json").read_text())
    assert stored["versions"]["pypolychord"] == "unknown"


def test_polychord_that_does_not_load_gives_the_cause(cli, tmp_path, monkeypatch):
    (tmp_path / "pypolychord.py").write_text("raise ImportError('libchord.so: undefined symbol')")
    monkeypatch.syspath_prepend(tmp_path)
    assert "does not load (libchord.so" in cli.refuses(*POLYCHORD)


@pytest.mark.parametrize(
    "launcher",
    [
        {"OMPI_COMM_WORLD_RANK": "0", "OMPI_MCA_ess": "pmi", "PMIX_RANK": "0", "PMIX_NAMESPACE": "1"},
        {"PMI_RANK": "0", "PMI_FD": "5", "PMI_SIZE": "1"},
        {"SLURM_STEP_ID": "0", "SLURM_STEP_NUM_TASKS": "4"},
    ],
    ids=["Open MPI", "MPICH", "srun"],
)
def test_a_child_is_no_part_of_the_launchers_job(launcher, monkeypatch):
    for name, value in (launcher | {"SLURM_ARRAY_TASK_ID": "7"}).items():
        monkeypatch.setenv(name, value)
    seen = in_child(lambda: dict(os.environ))
    assert not set(launcher) & set(seen)
    assert seen["SLURM_ARRAY_TASK_ID"] == "7"  # a user's likelihood may depend on it


def test_several_copies_under_mpirun_are_pointed_to_workers(cli, monkeypatch):
    monkeypatch.setenv("OMPI_COMM_WORLD_SIZE", "4")
    assert "--workers" in cli("evidence", "--param", "D", "--data", "osc").stderr


@pytest.mark.skipif(not (find_spec("pypolychord") and shutil.which("mpirun")), reason="needs PolyChord and mpirun")
@pytest.mark.skipif(hasattr(os, "geteuid") and os.geteuid() == 0, reason="mpirun does not run as root")
def test_polychord_under_mpirun(cli):
    command = ["mpirun", "-n", "1", sys.executable, "-m", "mobayes", *POLYCHORD, "--workers", "2", "--json"]
    done = subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL, timeout=300)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["ln_b"] == cli.json(*POLYCHORD, "--workers", 2)["ln_b"]


def test_no_thread_of_a_child_waits_on_standard_input():
    assert in_child(lambda: os.path.samestat(os.fstat(0), os.stat(os.devnull)))


@pytest.mark.parametrize("code", [errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP])
def test_a_file_system_without_locks_is_refused(code, tmp_path, monkeypatch):
    def flock(descriptor, operation):
        raise OSError(code, os.strerror(code))

    monkeypatch.setattr(pytest.importorskip("fcntl"), "flock", flock)
    with pytest.raises(mobayes.InputError, match="no file locks"):
        mobayes.run_job({"params": "D", "data": "osc"}, tmp_path / "job")
