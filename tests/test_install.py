"""Installed outside the checkout, in a new environment. Needs a package index."""

import json
import subprocess
import sys

import pytest

from helpers import ROOT


@pytest.mark.full
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_installed_package_runs_the_main_job(source, tmp_path):
    def run(*command):
        return subprocess.run(command, cwd=tmp_path, check=True, capture_output=True, text=True).stdout

    run(sys.executable, "-m", "venv", "env")
    target = f"git+{ROOT.as_uri()}"
    if source == "wheel":
        run("env/bin/pip", "wheel", "--no-deps", target)
        (target,) = tmp_path.glob("*.whl")
    run("env/bin/pip", "install", target)
    record = json.loads(run("env/bin/mobayes", "evidence", "--param", "D", "--data", "osc+cosmo09", "--json"))
    assert record["ln_b"] == pytest.approx(1.675307, abs=1e-5)
    assert "2503.14744" in run("env/bin/mobayes", "cite", "--data", "osc+desi-dr2")
    assert "nova-free" in run("env/bin/mobayes", "list")
