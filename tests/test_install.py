"""Installed outside the checkout, in a new environment. Needs a package index."""

import json
import os
import re
import shlex
import subprocess
import sys

import pytest

from helpers import ROOT


def readme_commands():
    """Each `mobayes ...` in the README: on a line of its own, after a prompt, or in backticks with its options."""
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    in_blocks = re.findall(r"^(?:\$ )?(mobayes (?:lbl )?[a-z-]+ -.*)$", readme, flags=re.MULTILINE)
    return in_blocks + re.findall(r"`(mobayes [^`]+)`", readme)


def test_the_readmes_commands_are_found():
    assert {command.split()[1] for command in readme_commands()} >= {"table", "explain", "report", "list"}


@pytest.mark.full
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_installed_package_runs_every_command_of_the_readme(source, tmp_path):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}

    def run(*command):
        done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, f"{command}: {done.stderr}"
        return done.stdout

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
    for command in readme_commands():
        assert run(*shlex.split(f"env/bin/{command}", comments=True)).strip(), command
