"""The stages of the work as a line of text, on a terminal or in a log."""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TextIO

Clock = Callable[[], float]  # in seconds

_FIRST_ON_TERMINAL, _FIRST_IN_LOG = 1.0, 2.0  # seconds
_LOG_GAPS = 10.0, 600.0  # between two lines. Within these, the gap is the time so far
_BRIEF = 0.5  # a stage that is younger would only flicker
_SETTLED = 10.0  # after which a stage's pace says how long it has left


class Stage:
    """A part of the work. If ``total`` is known, ``done`` of that many steps are finished."""

    def __init__(self, label: str, total: int | None = None, done: int = 0, started: float = 0.0) -> None:
        self.label, self.total, self.done, self.started = label, total, done, started
        self._done_before = done  # as in a job that resumes
        self._position: Callable[[], int] | None = None

    def update(self, done: int, total: int) -> None:
        """This fits the ``progress`` argument of the public functions."""
        self.done, self.total = done, total

    def follow(self, position: Callable[[], int], size: int) -> None:
        """Count the bytes of a file. ``position`` is only asked when a line is written."""
        self._position, self.total = position, size

    def share(self) -> float | None:
        """The part that is done, if there is anything to count."""
        if self._position is not None:
            with suppress(OSError, ValueError):  # the file has just been closed
                self.done = self._position()
        return min(self.done / self.total, 1.0) if self.total is not None and self.total > 1 else None

    def text(self) -> str:
        if self.share() is None or self.total is None:
            return self.label
        if self._position is not None:
            return f"{self.label} {self.done / 1e6:,.1f}/{self.total / 1e6:,.1f} MB"
        return f"{self.label} {self.done:,}/{self.total:,}"

    def seconds_left(self, now: float) -> float | None:
        age, advance = now - self.started, self.done - self._done_before
        if self.total is None or age < _SETTLED or advance <= 0 or self.done >= self.total:
            return None
        return age * (self.total - self.done) / advance


class Display:
    """Plain lines for a log. Progress never fails the work: what cannot be written is dropped."""

    def __init__(self, stream: TextIO, label: str, clock: Clock) -> None:
        self.stream, self.label, self.clock = stream, label, clock
        self.stages: list[Stage] = []  # the outermost first
        self.lock = threading.RLock()  # held by whoever writes
        self._started, self._due = clock(), _FIRST_IN_LOG

    def refresh(self) -> None:
        """Write a line if one is due."""
        with self.lock:
            elapsed = self.clock() - self._started
            if elapsed >= self._due:
                self._due = elapsed + min(max(elapsed, _LOG_GAPS[0]), _LOG_GAPS[1])
                self._write(f"{self._doing()} ({self._times()})\n")

    def clear(self) -> None:
        """Make way for other output. The lines of a log stay."""

    def _shown(self) -> list[Stage]:
        """A count of one step says nothing."""
        now = self.clock()
        return [each for each in list(self.stages) if now - each.started >= _BRIEF and each.total != 1]

    def _leading(self) -> Stage | None:
        """The outermost stage that counts its steps."""
        return next((each for each in self._shown() if each.share() is not None), None)

    def _doing(self) -> str:
        text = ": ".join(each.text() for each in self._shown()) or self.label
        return "".join(character if character.isprintable() else "?" for character in text)  # of a file's name

    def _times(self) -> str:
        now, leading = self.clock(), self._leading()
        left = None if leading is None else leading.seconds_left(now)
        return _duration(now - self._started) + ("" if left is None or left < 1 else f", about {_duration(left)} left")

    def _write(self, text: str) -> None:
        with suppress(OSError, ValueError):
            self.stream.write(text)
            self.stream.flush()


class TerminalDisplay(Display):
    """One line that is written over. tqdm draws the bar, and fits the line to the terminal."""

    _print: Callable[[str], None] | None = None  # set while a line is on show

    def refresh(self) -> None:
        with self.lock, suppress(OSError, ValueError):
            if self.clock() - self._started < _FIRST_ON_TERMINAL:
                return
            from tqdm import tqdm  # only now, so that a quick command does not load it

            leading = self._leading()
            line = tqdm.format_meter(
                n=0 if leading is None else leading.share() or 0,
                total=1,
                elapsed=0,
                ncols=self._columns() - 1,
                prefix=self._doing(),
                ascii=".#",
                bar_format=("{desc}" if leading is None else "{desc} [{bar:20}]") + f" ({self._times()})",
            )
            self._print = self._print or tqdm.status_printer(self.stream)
            self._print(line)

    def clear(self) -> None:
        with self.lock, suppress(OSError, ValueError):
            if self._print is not None:
                self._print("")
                self._write("\r")
                self._print = None

    def _columns(self) -> int:
        try:
            return os.get_terminal_size(self.stream.fileno()).columns or 80
        except (OSError, ValueError):
            return 80


@contextmanager
def display_on(stream: TextIO, label: str, clock: Clock) -> Iterator[Display]:
    """The display that suits the stream. A terminal is left clear, however the block ends."""
    display = TerminalDisplay(stream, label, clock) if stream.isatty() else Display(stream, label, clock)
    try:
        yield display
    finally:
        display.clear()


def _duration(seconds: float) -> str:
    minutes, rest = divmod(int(seconds), 60)
    if minutes >= 60:
        return f"{minutes // 60} h {minutes % 60} min"
    return f"{minutes} min {rest} s" if minutes else f"{rest} s"
