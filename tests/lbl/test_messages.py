"""What the long-baseline commands say besides their results."""

import json
import subprocess
import sys

import pytest

from helpers import ROOT
from mobayes import InputError, lbl
from mobayes.cli.compiling import COMPILING
from mobayes.core.compiling import compiled
from mobayes.experiments.assumptions import statement
from mobayes.experiments.loading import get_experiment
from mobayes.lbl.fitting import fit


def test_compiling_is_announced_once_and_only_when_it_happens(cli, monkeypatch, tmp_path):
    def fit_after_compiling(*arguments, **options):
        assert [each() for each in kernels] == [1, 2]
        return fit(*arguments, **options)

    kernels = [compiled(eval(f"lambda: {value}")) for value in (1, 2)]  # without a file, they cannot be kept on disk
    (tmp_path / "counts.csv").write_text(lbl.counts_csv(lbl.spectrum("NO", "nova-paper")))
    command = ("lbl", "fit", tmp_path / "counts.csv", "--experiment", "nova-paper", "--json")
    monkeypatch.setattr("mobayes.lbl.fitting.fit", fit_after_compiling)
    monkeypatch.delenv("MOBAYES_PROGRESS")
    first, second = cli(*command), cli(*command)
    assert (first.stderr.splitlines().count(COMPILING), COMPILING in second.stderr) == (1, False)
    assert json.loads(first.stdout) == json.loads(second.stdout)


def test_the_presets_need_no_compiled_code():
    code = "import sys; from mobayes import lbl; lbl.fit(lbl.simulate(1, experiment='nova-free').counts).ln_b"
    assert not subprocess.run([sys.executable, "-c", f"{code}; sys.exit('numba' in sys.modules)"]).returncode


def test_a_misspelt_header_is_named_as_the_mistake(tmp_path):
    (tmp_path / "counts.csv").write_text("channel,e_low,e_hi,count\nnue,1,2,3\n")
    with pytest.raises(InputError, match=r"has no column 'e_lo'\. The nearest in its header is 'e_low'"):
        lbl.read_counts(tmp_path / "counts.csv")


def test_a_reactor_states_only_the_priors_that_move_its_counts():
    priors = statement(get_experiment(ROOT / "tests" / "support" / "reactor.toml")).splitlines()[1]
    assert "|dm32|" in priors and "δCP" not in priors and "s23²" not in priors
