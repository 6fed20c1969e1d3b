"""Progress on standard error. The tests set the clock, so none depends on the machine's speed."""

import gzip
import io
import itertools
import sys
import threading
from contextlib import contextmanager

import click
import numpy as np
import pytest

import mobayes
from mobayes.cli import base, main
from mobayes.core import progress
from mobayes.core.files import reading
from mobayes.core.progress import counted, stage, watched_by
from mobayes.core.progress_display import Display, display_on


class Screen(io.StringIO):
    """Standard error, with a clock that moves only when a test moves it."""

    def __init__(self, terminal):
        super().__init__()
        self.terminal, self.now, self.display = terminal, 0.0, None

    def isatty(self):
        return self.terminal

    @contextmanager
    def showing(self):
        with display_on(self, "Working", lambda: self.now) as self.display, watched_by(self.display):
            yield self

    def at(self, seconds):
        self.now = seconds
        self.display.refresh()
        return self.visible()

    def visible(self):
        """What a terminal would show."""
        lines = []
        for line in self.getvalue().split("\n"):
            shown = ""
            for piece in line.split("\r"):
                shown = piece + shown[len(piece) :]
            lines.append(shown.rstrip())
        return "\n".join(lines)


def test_a_terminal_has_one_line_from_the_first_second():
    with Screen(terminal=True).showing() as screen:
        with stage("Runs", 4) as runs:
            assert screen.at(0.9) == screen.getvalue() == ""
            runs.done = 1
            assert screen.at(1) == "Runs 1/4 [#####...............] (1 s)"
            with stage("Reading"):
                assert "Reading" not in screen.at(1.2)
                assert screen.at(30) == "Runs 1/4: Reading [#####...............] (30 s, about 1 min 30 s left)"
        assert screen.at(4000) == "Working (1 h 6 min)"
    assert screen.visible() == ""


def test_a_resumed_job_is_timed_by_its_new_runs():
    with Screen(terminal=False).showing() as screen, stage("Analyses", 1), stage("Runs", 100, done=80) as runs:
        runs.done = 90
        assert screen.at(20) == "Runs 90/100 (20 s, about 20 s left)\n"


def test_a_log_has_plain_lines_ever_more_rarely():
    with Screen(terminal=False).showing() as screen, stage("Reading a\x1b[2J\r\nb"):
        assert screen.at(1.9) == ""
        for second in range(2, 100):
            screen.at(second)
    times = ["2 s", "12 s", "24 s", "48 s", "1 min 36 s"]
    assert screen.getvalue() == "".join(f"Reading a?[2J??b ({time})\n" for time in times)


@pytest.mark.parametrize(("letter", "cells"), [("x", 1), ("中", 2)])
def test_the_line_never_wraps(letter, cells):
    with Screen(terminal=True).showing() as screen, stage(letter * 200):
        line = screen.at(5)
    assert 70 < len(line) * cells < 80


@pytest.mark.parametrize("error", [mobayes.InputError, KeyboardInterrupt])
def test_the_line_is_cleared_however_the_work_ends(error):
    screen = Screen(terminal=True)
    with pytest.raises(error), screen.showing():
        for _ in counted(range(3), "Steps"):
            assert screen.at(5).startswith("Steps 0/3")
            raise error
    assert screen.visible() == "" and not screen.display.stages


def test_results_and_messages_do_not_mix_with_the_line(monkeypatch):
    screen = Screen(terminal=True)
    monkeypatch.setattr(sys, "stdout", screen)
    monkeypatch.setattr(sys, "stderr", screen)
    with screen.showing():
        for write in (base.say, base.echo, lambda text: base.print_whole([text, "\n"])):
            assert screen.at(5).endswith("Working (5 s)")
            write("ab")
    assert screen.visible() == "ab\nab\nab\n"


def test_a_stream_that_is_gone_does_not_fail_the_work():
    with Screen(terminal=False).showing() as screen:
        screen.close()
        screen.now = 5
        screen.display.refresh()
        assert list(counted("ab", "Steps")) == ["a", "b"]


@pytest.mark.parametrize(("name", "pack"), [("a.txt", bytes), ("a.txt.gz", gzip.compress)])
def test_a_file_is_counted_in_its_stored_bytes(tmp_path, name, pack):
    (tmp_path / name).write_bytes(pack(np.random.default_rng(0).bytes(500_000).hex().encode()))
    with Screen(terminal=False).showing() as screen, reading(tmp_path / name) as stream:
        stream.read(500_000)
        assert screen.display.stages[0].share() == pytest.approx(0.55, abs=0.2)
        stream.read()
        size = f"{(tmp_path / name).stat().st_size / 1e6:.1f}"
        assert screen.at(2) == f"Reading {name} {size}/{size} MB (2 s)\n"


def test_every_command_shows_progress():
    def commands(group):
        for each in group.commands.values():
            yield from commands(each) if isinstance(each, click.Group) else [each]

    assert {isinstance(each, base.Command) for each in commands(main)} == {True}


@pytest.fixture
def slow(monkeypatch):
    """``evidence`` lasts until a line has been written, on a clock that runs a second at each look."""
    from mobayes.analyses import bayes

    written, write, compute = threading.Event(), Display._write, bayes.evidence
    monkeypatch.setattr(Display, "_write", lambda self, text: (write(self, text), written.set()))
    monkeypatch.setattr(bayes, "evidence", lambda *args, **kwargs: written.wait(60) and compute(*args, **kwargs))
    monkeypatch.setattr(progress, "_TICK", 0.001)
    monkeypatch.setattr(progress, "monotonic", itertools.count().__next__)
    monkeypatch.delenv("MOBAYES_PROGRESS")


def test_a_slow_command_writes_to_its_log_and_leaves_its_result_alone(cli, slow):
    result = cli("evidence", "--param", "D", "--data", "osc", "--json")
    assert result.stderr.startswith("Computing the Bayes factor (") and "\r" not in result.stderr
    assert result.stdout == mobayes.evidence("D", "osc").to_json() + "\n"
    assert "mobayes-progress" not in [thread.name for thread in threading.enumerate()]


def test_python_shows_nothing_unless_asked(monkeypatch):
    def is_shown():
        return progress._display is not None

    with mobayes.show_progress():
        assert not is_shown()  # the tests set MOBAYES_PROGRESS=0
    monkeypatch.delenv("MOBAYES_PROGRESS")
    assert not is_shown()
    with mobayes.show_progress():
        with mobayes.show_progress():
            assert is_shown()
        assert is_shown()
    assert not is_shown()
