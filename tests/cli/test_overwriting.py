"""No output destroys anything, bad ones are refused before the work, and a failed write loses no result."""

import errno
import json
import os
import shutil
import stat
from pathlib import Path

import click
import pytest

import mobayes
from helpers import ROOT
from mobayes.cli import main
from mobayes.inference.engines.quadrature import Quadrature

STORED = ROOT / "tests" / "stored"
CASE = "--param D --data osc"
TABLE = "--sum-table profile.txt --table-kind chi2"
SCAN = f"scan {CASE} --over delta-chi2 --range 0 1 --points 2"

# For every option that writes a file: a command that ends in that option, and a suffix that it takes.
WRITERS = {
    f"table {CASE} --csv": ".csv",
    f"table {CASE} --latex": ".tex",
    f"explain {CASE} --latex": ".tex",
    f"explain {CASE} --output": ".png",
    f"{SCAN} --csv": ".csv",
    f"{SCAN} --latex": ".tex",
    f"{SCAN} --output": ".png",
    f"posterior {CASE} --output": ".png",
    "run job.toml --out new --csv": ".csv",
    "run job.toml --out new --latex": ".tex",
    "summary job --csv": ".csv",
    "summary job --latex": ".tex",
    "plot job --output": ".png",
    "lbl simulate --output": ".npz",
    "lbl asimov --output": ".csv",
    "lbl train --output": ".npz",
    "lbl compare --csv": ".csv",
    "lbl compare --output": ".png",
    "lbl curve --csv": ".csv",
    "lbl curve --latex": ".tex",
    "lbl curve --output": ".png",
    "lbl sensitivity --csv": ".csv",
    "lbl sensitivity --latex": ".tex",
    "lbl sensitivity --output": ".png",
}


@pytest.fixture(autouse=True)
def inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(STORED / "inputs", tmp_path, dirs_exist_ok=True)
    shutil.copytree(STORED / "job-table-v1", "job")
    shutil.copy(STORED / "toys-v1.npz", "toys.npz")
    shutil.copy(STORED / "model-v1.npz", "model.npz")
    shutil.copy(STORED / "results-v1" / "table.json", "results.json")
    Path("lcdm.covmat").write_text("# mnu\n0.01\n")
    Path("job.toml").write_text('params = ["D"]\ndata = ["osc"]\nsum_table = "profile.txt"\ntable_kind = "chi2"\n')
    Path("presets.txt").write_text('[mine]\ntype = "sum-gaussian"\nmean = 0\nsd = 0.05\n')


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.fixture
def refused(cli, monkeypatch):
    """The message of a command that must stop before it computes, and leave every file as it was."""

    def too_late(*args, **kwargs):
        pytest.fail("The work began.")

    monkeypatch.setattr(Quadrature, "run", too_late)
    monkeypatch.setattr("mobayes.analyses.job.running", too_late)
    for name in ("simulate", "asimov", "train", "compare", "curve", "sensitivity"):
        monkeypatch.setitem(vars(mobayes.lbl), name, too_late)

    def run(line):
        before = contents()
        message = cli.refuses(*line.split())
        assert contents() == before
        return message

    return run


def commands(group=main, prefix=""):
    for name, command in group.commands.items():
        if isinstance(command, click.Group):
            yield from commands(command, f"{name} ")
        else:
            yield prefix + name, command


def test_every_command_passes_through_the_checks():
    assert [name for name, command in commands() if not isinstance(command, mobayes.cli.base.Command)] == []


@pytest.mark.parametrize(("line", "suffix"), WRITERS.items())
def test_unwritable_outputs(refused, line, suffix):
    Path(f"kept{suffix}").write_text("published")
    Path(f"kept{suffix}").chmod(0o444)
    Path(f"link{suffix}").symlink_to(f"kept{suffix}")
    Path(f"loop{suffix}").symlink_to(f"loop{suffix}")
    Path(f"folder{suffix}").mkdir()
    Path("closed").mkdir(mode=0o555)
    for name, cause in (
        ("kept", "read-only"),
        ("link", "read-only"),
        ("loop", "Cannot write"),
        ("closed/new", "read-only"),
        ("absent/new", "missing"),
        ("profile.txt/new", "missing"),
        ("folder", "a folder"),
        ("x" * 300, "too long"),
        ("job/runs/new", "files of the job"),
    ):
        assert cause in refused(f"{line} {name}{suffix}")


@pytest.mark.parametrize(
    ("line", "victim"),
    [
        (f"table {CASE} {TABLE} --csv", "profile.txt"),
        (f"{SCAN} {TABLE} --latex", "profile.txt"),
        (f"table {CASE} --sum-chain lcdm --csv", "lcdm.2.txt"),
        (f"table {CASE} --sum-chain lcdm.1.txt --csv", "lcdm.2.txt"),
        (f"table {CASE} --sum-chain lcdm --csv", "lcdm.updated.yaml"),
        (f"table {CASE} --sum-chain lcdm --csv", "lcdm.covmat"),
        ("table --param D --osc-table fit-no.txt fit-io.txt --csv", "fit-io.txt"),
        (f"table {CASE}+mine --presets presets.txt --csv", "presets.txt"),
        (f"table {CASE} --spectra counts.csv --csv", "counts.csv"),
        ("run job.toml --out new --csv", "job.toml"),
        ("run job.toml --out new --csv", "profile.txt"),
        ("summary job --csv", "profile.txt"),
        ("summary job --csv", "job.toml"),
        ("summary job --csv", "job/job.json"),
        ("summary job --latex", "job/runs/D_osc_NO_000.json"),
        ("lbl compare --toys-file toys.npz --csv", "toys.npz"),
        ("lbl compare --model model.npz --csv", "model.npz"),
        ("lbl sensitivity --model model.npz --latex", "model.npz"),
    ],
)
def test_inputs_are_kept_under_any_name(refused, line, victim):
    os.symlink(victim, "soft")
    os.symlink(".", "here")
    for name in (victim, f"job/../{victim}", f"here/{victim}", "soft"):
        assert "overwrite" in refused(f"{line} {name}")


def test_a_hard_link_is_the_input_too(refused):
    os.link("profile.txt", "hard.csv")
    assert "overwrite" in refused(f"table {CASE} {TABLE} --csv hard.csv")


@pytest.mark.parametrize(
    ("line", "victim"),
    [
        (f"explain {CASE} {TABLE}", "profile.txt"),
        (f"posterior {CASE} --sum-chain lcdm", "lcdm.1.txt"),
        ("plot results.json", "results.json"),
    ],
)
def test_a_figure_keeps_an_input(refused, line, victim):
    os.symlink(victim, "figure.png")
    assert "overwrite" in refused(f"{line} -o figure.png")


def test_an_output_does_not_become_part_of_a_chain(refused):
    assert "join the chain" in refused(f"table {CASE} --sum-chain lcdm --csv lcdm.3.txt")


def test_outputs_keep_apart(refused):
    os.symlink("a.png", "b.png")
    for line in (
        f"table {CASE} --csv a --latex ./a",
        f"{SCAN} --csv a.png -o b.png",
        "lbl compare --csv a.png -o a.png",
        "run job.toml --out new --csv a --latex a",
    ):
        assert "same file" in refused(line)
    assert "files of the job" in refused("run job.toml --out new --csv new/job.json")
    assert "folder of the job" in refused("run job.toml --out new --csv new")


def test_samples_replace_only_earlier_samples(refused):
    for root in ("lcdm", "profile"):
        assert "not from mobayes" in refused(f"posterior {CASE} --samples {root}")
    assert "folder" in refused(f"posterior {CASE} --samples job/")
    for path in (STORED / "samples-v1").iterdir():
        shutil.copy(path, ".")
    Path("masses_IO.ranges").chmod(0o444)
    assert "read-only" in refused(f"posterior {CASE} --samples masses")


def test_a_job_keeps_a_users_own_job_json(refused):
    Path("job.json").write_text('{"queue": "long"}')
    Path("runs").mkdir()
    assert "not from mobayes" in refused("run job.toml --out .")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (f"table {CASE} --csv --latex", "Only one"),
        ("run job.toml --out new --json --csv", "Only one"),
        (f"{SCAN} --json --latex", "Only one"),
        ("lbl sensitivity --json --csv", "Only one"),
        (f"explain {CASE} -o figure.doc", "format"),
        ("lbl compare -o figure", "format"),
        ("lbl asimov -o -", "file's name"),
        (f"posterior {CASE} --kind marginal -o figure.png", "marginals"),
        (f"table {CASE} --param F", "Unknown prior"),
        (f"table {CASE} --data osc+cosmo9", "cosmo09"),
    ],
)
def test_bad_flags_come_before_the_work(refused, line, cause):
    assert cause in refused(line)


def test_a_refused_job_leaves_no_directory(cli):
    Path("closed").mkdir(mode=0o555)
    before = set(Path().rglob("*"))
    assert "workers" in cli.refuses("run", "job.toml", "--out", "new", "--workers", 0)
    assert "empty" in cli.refuses("run", "job.toml", "--out", "")
    assert "read-only" in cli.refuses("run", "job.toml", "--out", "closed")
    assert set(Path().rglob("*")) == before


def test_a_replaced_file_keeps_its_mode_and_its_link(cli):
    for name, mode in (("private.csv", 0o600), ("shared.tex", 0o664)):
        Path(name).write_text("old")
        Path(name).chmod(mode)
    os.symlink("shared.tex", "link.tex")
    cli.ok(*f"table {CASE} {TABLE} --csv private.csv --latex link.tex".split())
    assert [stat.S_IMODE(os.stat(name).st_mode) for name in ("private.csv", "shared.tex")] == [0o600, 0o664]
    assert Path("link.tex").is_symlink()
    assert "tabular" in Path("shared.tex").read_text()


def test_harmless_outputs_are_written_and_written_again(cli):
    for _ in range(2):
        cli.ok(*f"table {CASE} --sum-chain lcdm --csv lcdm-odds.csv --latex lcdm.tex".split())
        cli.ok(*f"table {CASE} {TABLE} --csv profile_2.txt --latex {os.devnull}".split())
        cli.ok("run", "job.toml", "--out", "new", "--csv", "new/summary.csv")
        cli.ok(*f"posterior {CASE} --samples masses".split())
    for name in ("lcdm-odds.csv", "profile_2.txt", "new/summary.csv"):
        assert "ln_b" in Path(name).read_text().splitlines()[0]


@pytest.mark.parametrize(
    "line",
    [
        f"table {CASE} --csv old.png",
        f"{SCAN} --latex old.png",
        f"explain {CASE} -o old.png",
        f"posterior {CASE} --samples masses",
        "summary job --csv old.png",
    ],
)
def test_a_full_disk_loses_neither_the_result_nor_the_old_file(cli, monkeypatch, line):
    def full(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    Path("old.png").write_text("old")
    before = contents()
    monkeypatch.setattr(os, "fsync", full)
    result = cli(*line.split(), "--json")
    assert result.exit_code == 2
    assert "No space" in result.stderr
    assert json.loads(result.stdout)
    assert contents() == before


def test_python_keeps_a_posteriors_input():
    mobayes.posterior("D", "osc").save("masses")
    shutil.copy("profile.txt", "masses_NO.txt")
    found = mobayes.posterior("D", "osc", sum_table="masses_NO.txt", table_kind="chi2")
    with pytest.raises(mobayes.InputError, match="overwrite"):
        found.save("masses")
    assert Path("masses_NO.txt").read_bytes() == Path("profile.txt").read_bytes()
