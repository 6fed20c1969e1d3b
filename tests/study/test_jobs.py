import json
import math
import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

import psutil
import pytest

import mobayes
from helpers import ROOT
from mobayes.lbl.keras_process import end_idle_processes
from mobayes.study.jobfile import read_job

SAMPLED = 'engine = "dynesty"\nparams = ["D"]\ndata = ["osc"]\nrepeats = 2\nnlive = 25\nseed = 3\n'
SLOW = SAMPLED.replace("25", "20000")
EXACT = 'params = ["D"]\ndata = ["osc"]\nsum_limit = 0.1\n'


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "tmp"))


def job(text, name="job.toml"):
    with open(name, "w") as stream:
        stream.write(text)
    return name


def numbers(results):
    return [(r.param, r.data, r.ln_b, r.ln_b_error, r.NO.kl, r.IO.ln_z_std) for r in results]


@pytest.fixture(scope="module")
def uninterrupted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("whole")
    return numbers(mobayes.run_job(job(SAMPLED, folder / "job.toml"), folder / "out", workers=2))


@pytest.fixture
def spawn():
    started = []

    def start(*args):
        # A shell ignores Ctrl-C in what it starts in the background, and children inherit that.
        heed_ctrl_c = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        started.append(psutil.Popen([sys.executable, "-m", *args], preexec_fn=heed_ctrl_c, **quiet))
        return started[-1]

    yield start
    for process in started:
        with suppress(psutil.NoSuchProcess):
            process.kill()
        process.wait()


def until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)
    return value


def gone(processes):
    def alive(process):
        with suppress(psutil.NoSuchProcess):
            return process.status() != psutil.STATUS_ZOMBIE

    return not any(map(alive, processes))


def stored(folder):
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in folder.glob("runs/[!.]*.json")}


def test_running_again_does_only_what_is_missing(cli, tmp_path):
    first = cli.json("run", job(EXACT), "--out", "out")
    before = stored(tmp_path / "out")
    assert first[0]["ln_b"] == mobayes.evidence("D", "osc", sum_limit=0.1).ln_b
    extended = cli("run", job('Param = ["e", "D"]\ndata = "OSC"\nsum-limit = 0.1\n'), "--out", "out")
    assert "2 of 4 runs are stored" in extended.stderr
    assert before.items() < stored(tmp_path / "out").items()
    assert [record["param"] for record in cli.json("summary", "out")] == ["D", "E"]
    assert cli.ok("summary", "--csv", "out").startswith("param,data")
    record = json.loads(next(iter(before.values()))[0])
    assert (record["format_version"], record["versions"]["mobayes"]) == (1, mobayes.__version__)


@pytest.mark.parametrize(
    ("text", "field"),
    [
        (EXACT.replace("0.1", "0.2"), "sum_limit = 0.1"),
        (EXACT + "bounds = [1e-5, 1]", "bounds"),
        (EXACT.replace("D", "E") + "delta_chi2 = 3", "delta_chi2"),
        (EXACT + 'engine = "dynesty"', "engine"),
    ],
)
def test_changed_settings_are_refused_by_name(cli, tmp_path, text, field):
    cli.ok("run", job(EXACT), "--out", "out")
    before = stored(tmp_path / "out")
    assert field in cli.refuses("run", job(text), "--out", "out")
    assert stored(tmp_path / "out") == before


def custom_job(*functions, **options):
    data = [mobayes.likelihood("osc") + mobayes.Custom(f, name=f"../Mine {k}") for k, f in enumerate(functions)]
    return {"params": "D", "data": data, **options}


def test_edited_function_is_a_changed_setting():
    mobayes.run_job(custom_job(lambda m: -m.total), "out")
    assert len(mobayes.run_job(custom_job(lambda m: -1 * m.total), "out")) == 1
    with pytest.raises(mobayes.InputError, match=r"Mine 0\.values_sha256"):
        mobayes.run_job(custom_job(lambda m: -2 * m.total), "out")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("repeat = 3", "Did you mean 'repeats'"),
        ('nlive = "many"', "nlive"),
        ("repeats = 0", "repeats"),
        ("repeats = 99999\nengine = 'dynesty'", "limit"),
        ("params = []", "empty"),
        ("params = ['D', 'd']", "repeated"),
        ("sum_limit = nan", "NaN"),
        ("params = [D]", "not valid TOML"),
    ],
)
def test_bad_job_file_names_the_cause(cli, text, cause):
    assert cause in cli.refuses("run", job(text), "--out", "out")
    assert not os.path.exists("out")


def in_child(action):
    parent = os.getpid()
    return lambda m: action() if os.getpid() != parent else 0.0


def runs_left():
    end_idle_processes()  # of TensorFlow, which another test may have left waiting
    return [child for child in psutil.Process().children() if "child_process" in " ".join(child.cmdline())]


def test_a_hung_run_is_stopped_and_the_next_is_started(cli):
    result = mobayes.run_job(custom_job(in_child(lambda: time.sleep(999)), timeout=0.7), "out", workers=1)
    assert ["did not finish" in reason for reason in result.failures.values()] == [True, True]
    assert not runs_left()
    assert "did not finish" in cli("summary", "out").stderr


def test_failed_and_crashed_runs_do_not_stop_the_rest(cli, tmp_path):
    broken = (lambda: 1 / 0, lambda: math.nan, lambda: os.kill(os.getpid(), signal.SIGKILL))
    result = mobayes.run_job(custom_job(*map(in_child, broken), lambda m: 0.0), "out", workers=2)
    assert [each.data for each in result] == ["osc+../Mine 3"]
    assert len(result.failures) == 6
    assert not runs_left()
    report = cli("summary", "out").stderr
    assert all(cause in report for cause in ("ZeroDivisionError", "NaN", "killed by a signal"))
    assert "missing 1 of 1 IO runs" in cli("plot", "out", "-o", "partial.png").stderr
    assert (tmp_path / "partial.png").exists()


def test_failed_runs_exit_1(cli):
    result = cli("run", job(SLOW + "timeout = 0.2"), "--out", "out")
    assert (result.exit_code, "4 runs failed" in result.stderr) == (1, True)


@pytest.mark.parametrize("how", [pytest.param(signal.SIGINT, marks=pytest.mark.full), signal.SIGKILL])
def test_interrupted_job_resumes_to_the_same_summary(how, spawn, tmp_path, uninterrupted):
    process = spawn("mobayes", "run", job(SAMPLED), "--out", "out")
    until(lambda: stored(tmp_path / "out"))
    children = until(process.children)
    before = stored(tmp_path / "out")
    process.send_signal(how)
    assert process.wait(30) != 0
    until(lambda: gone(children), 20)
    assert os.listdir("tmp") == []
    assert mobayes.summary("out").missing
    assert numbers(mobayes.run_job("job.toml", "out", workers=2)) == uninterrupted
    assert before.items() < stored(tmp_path / "out").items()


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_long_runs_end_with_their_job(how, spawn):
    process = spawn("mobayes", "run", job(SLOW), "--out", "out", "--workers", "2")
    until(lambda: len(process.children()) == 2 and process.children()[0].cpu_times().user > 1)
    children = process.children()
    process.send_signal(how)
    until(lambda: gone([process, *children]), 20)
    assert os.listdir("tmp") == []


def test_truncated_files_are_redone(cli):
    whole = numbers(mobayes.run_job(job(EXACT), "out"))
    for path in (min(Path("out/runs").iterdir()), "out/job.json"):
        os.truncate(path, 10)
    assert cli("summary", "out").stderr.count("damaged") == 2
    assert numbers(mobayes.run_job("job.toml", "out")) == whole


@pytest.mark.full
def test_more_repeats_extend_a_job_and_truncated_files_are_redone(cli, tmp_path, uninterrupted):
    mobayes.run_job(job(SAMPLED.replace("repeats = 2", "repeats = 1")), "out", workers=2)
    os.truncate("out/runs/D_osc_NO_000.json", 100)
    os.truncate("out/chains/D_osc_IO_000_dead-birth.txt", 5000)
    os.truncate("out/job.json", 10)
    assert cli("summary", "out").stderr.count("damaged") == 3
    assert numbers(mobayes.run_job(job(SAMPLED), "out", workers=2)) == uninterrupted
    assert "seed = 3" in cli.refuses("run", job(SAMPLED.replace("seed = 3", "seed = 4")), "--out", "out")


@pytest.mark.full
def test_two_jobs_in_one_directory(spawn, uninterrupted):
    processes = [spawn("mobayes", "run", job(SAMPLED), "--out", "out") for _ in range(2)]
    assert [process.wait(200) for process in processes] == [0, 0]
    assert numbers(mobayes.summary("out")) == uninterrupted


def test_unwritable_directory(cli, tmp_path, monkeypatch):
    assert "Cannot write" in cli.refuses("run", job(EXACT), "--out", "job.toml/out")
    cli.ok("run", "job.toml", "--out", "out")
    before = stored(tmp_path / "out")

    def refuse(descriptor):  # permissions do not stop root, so fail the write itself
        raise PermissionError(13, "Permission denied")

    monkeypatch.setattr(os, "fsync", refuse)
    assert "Permission denied" in cli.refuses("run", job(EXACT.replace("D", "E")), "--out", "out")
    assert stored(tmp_path / "out") == before
    assert len(os.listdir("out/runs")) == 2


def test_other_peoples_files_and_newer_formats_are_left_alone(cli, tmp_path):
    (tmp_path / "job.json").write_text("{}")
    assert "not from mobayes" in cli.refuses("run", job(EXACT), "--out", ".")
    assert "not a job" in cli.refuses("summary", ".")
    cli.ok("run", "job.toml", "--out", "out")
    (tmp_path / "out/runs/D_osc_NO_000.json").write_text('{"format_version": 2}')
    assert "version 2" in cli.refuses("run", "job.toml", "--out", "out")


def test_job_stored_in_format_1_opens_and_is_complete(tmp_path):
    shutil.copytree(ROOT / "tests" / "stored" / "job-v1", "out")
    before = stored(tmp_path / "out")
    (result,) = mobayes.run_job("out/job.toml", "out")
    assert stored(tmp_path / "out") == before
    assert result.IO.samples().logZ() == pytest.approx(result.IO.ln_z)
    assert mobayes.load_results("out/summary.json")[0].ln_b == result.ln_b


def test_shipped_jobs_and_figures_from_a_job(tmp_path):
    studies = {path.stem: read_job(path) for path in (ROOT / "runs").glob("*.toml") if path.stem != "timeline"}
    runs = {name: 2 * len(list(study.pairs())) * study.repeats for name, study in studies.items()}
    assert runs == {"paper-polychord": 480, "paper-quadrature": 48, "quick-dynesty": 12, "status-2026": 216}
    mobayes.run_job(ROOT / "runs" / "paper-quadrature.toml", "out")
    subprocess.run([sys.executable, ROOT / "paper_figures" / "bayes_figure2.py", "out", "--out", "."], check=True)
    assert (tmp_path / "bayes_figure2.pdf").exists()


@pytest.fixture
def cluster(spawn, tmp_path):
    """A real scheduler on loopback, and a function that starts a worker."""
    loopback = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
    spawn("distributed.cli.dask_scheduler", *loopback, "--port", "0", "--scheduler-file", "scheduler.json")
    path = tmp_path / "scheduler.json"
    until(lambda: path.exists() and path.read_text().endswith("}"))
    address = json.loads(path.read_text())["address"]
    return address, lambda: spawn("distributed.cli.dask_worker", address, *loopback, "--nthreads", "1", "--no-nanny")


def test_toys_are_the_same_on_one_worker_on_two_and_on_a_cluster(cluster):
    address, start_worker = cluster
    start_worker()
    places = [{}, {"workers": 2}, {"scheduler": address}]
    first, *others = (mobayes.significance("juno2026+nova2025+desi-dr2", toys=3000, **each) for each in places)
    assert others == [first, first]
    first, *others = (mobayes.lbl.asimov(toys=50_000, **each).error_rate for each in places)
    assert others == [first, first]


@pytest.mark.full
def test_killed_dask_worker_loses_nothing(cluster, spawn, uninterrupted):
    address, start_worker = cluster
    victim = start_worker()
    process = spawn("mobayes", "run", job(SAMPLED), "--out", "out", "--scheduler", address)
    children = until(victim.children)
    victim.kill()
    start_worker()
    assert process.wait(200) == 0
    assert gone(children)
    assert numbers(mobayes.summary("out")) == uninterrupted


@pytest.mark.full
def test_ctrl_c_stops_the_runs_on_dask_workers(cluster, spawn):
    address, start_worker = cluster
    worker = start_worker()
    process = spawn("mobayes", "run", job(SLOW), "--out", "out", "--scheduler", address)
    until(worker.children)
    process.send_signal(signal.SIGINT)
    until(lambda: gone([process]) and not worker.children(), 30)
    assert worker.is_running()


def test_missing_dask_names_the_extra(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert "'cluster'" in cli.refuses("run", job(EXACT), "--out", "out", "--scheduler", "tcp://127.0.0.1:1")
