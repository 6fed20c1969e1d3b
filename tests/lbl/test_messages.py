"""What the long-baseline commands say besides their results."""

import subprocess
import sys

import pytest

from mobayes import InputError, lbl
from mobayes.cli.progress import COMPILING, computing
from mobayes.lbl.assumptions import statement
from mobayes.lbl.experiment import get_experiment
from test_reactor import REACTOR


@pytest.mark.parametrize("on_terminal", [True, False])
def test_compiling_is_announced_once_and_only_on_a_terminal(monkeypatch, capsys, on_terminal):
    from numba import njit

    monkeypatch.setattr(sys.stderr, "isatty", lambda: on_terminal)
    with computing("Fitting toys") as update:
        update(njit(lambda: 1)(), njit(lambda: 2)())
    assert capsys.readouterr().err == (COMPILING + "\n" if on_terminal else "")


def test_a_misspelt_header_is_named_as_the_mistake(tmp_path):
    (tmp_path / "counts.csv").write_text("channel,e_low,e_hi,count\nnue,1,2,3\n")
    with pytest.raises(InputError, match=r"has no column 'e_lo'\. The nearest in its header is 'e_low'"):
        lbl.read_counts(tmp_path / "counts.csv")


def test_a_reactor_states_only_the_priors_that_move_its_counts(tmp_path):
    (tmp_path / "reactor.toml").write_text(REACTOR.replace("s23sq = 0.5", "s23sq = { uniform = [0.4, 0.6] }"))
    priors = statement(get_experiment(tmp_path / "reactor.toml")).splitlines()[1]
    assert "|dm32|" in priors and "δCP" not in priors and "s23²" not in priors


@pytest.mark.parametrize("ending", ["pass", "os._exit(1)"])
def test_start_up_lines_are_dropped_and_errors_kept_even_in_a_crash(ending):
    lines = (
        b"WARNING: All log messages before absl::InitializeLog() is called are written to STDERR\n"
        b"I0000 00:00:1.035073   28023 port.cc:153] oneDNN custom operations are on.\n"
        b"F0000 00:00:1.035080   28023 guard.cc:1] This machine lacks AVX.\n"
    )
    code = "import os; from mobayes.lbl.startup import quiet_startup\n"
    code += f"with quiet_startup(): os.write(2, {lines!r}); {ending}"
    said = subprocess.run([sys.executable, "-c", code], capture_output=True, check=False).stderr
    assert said.splitlines() == lines.splitlines()[2:]
