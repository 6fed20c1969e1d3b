"""The stages of the work as a line of text, on a terminal or in a log."""

import os
import sys
import threading
import unicodedata
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TextIO

Clock = Callable[[], float]  # in seconds

_FIRST_ON_TERMINAL, _FIRST_IN_LOG = 1.0, 2.0  # seconds
_LOG_GAPS = 10.0, 600.0  # between two lines. Within these, the gap is the time so far
_BRIEF = 0.5  # a stage that is younger would only flicker
_SETTLED = 10.0  # after which a stage's pace says how long it has left
_BAR = 20  # characters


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
    """One line that is written over. It needs only the carriage return, so a kill leaves the terminal as it was."""

    _width = 0  # of the line that is on show

    def refresh(self) -> None:
        with self.lock:
            if self.clock() - self._started < _FIRST_ON_TERMINAL or self._in_background():
                return
            room, leading = self._columns() - 1, self._leading()
            end = f" ({self._times()})"
            if leading is not None and room >= 3 * _BAR:
                filled = int(_BAR * (leading.share() or 0))
                end = f" [{'#' * filled:.<{_BAR}}]{end}"
            line = _cut(_cut(self._doing(), room - len(end)) + end, room)
            width, before = _cells(line), min(self._width, room)
            self._write(f"\r{line}{' ' * (before - width)}\r")
            self._width = width

    def clear(self) -> None:
        with self.lock:
            if self._width:
                self._write(f"\r{' ' * min(self._width + 2, self._columns() - 1)}\r")
                self._width = 0

    def _columns(self) -> int:
        try:
            return os.get_terminal_size(self.stream.fileno()).columns or 80
        except (OSError, ValueError):
            return 80

    def _in_background(self) -> bool:
        """After ``&`` or ``bg``, the line would cover what the user types."""
        if sys.platform != "win32":
            with suppress(OSError, ValueError):
                return os.tcgetpgrp(self.stream.fileno()) not in (0, os.getpgrp())
        return False


@contextmanager
def display_on(stream: TextIO, label: str, clock: Clock) -> Iterator[Display]:
    """The display that suits the stream. A terminal is left clear, however the block ends."""
    if not stream.isatty():
        yield Display(stream, label, clock)
        return
    with _own_descriptor(stream) as terminal:
        display = TerminalDisplay(terminal, label, clock)
        try:
            yield display
        finally:
            display.clear()


@contextmanager
def _own_descriptor(stream: TextIO) -> Iterator[TextIO]:
    """So that the line moves on while a library's start-up lines are being filtered from standard error."""
    try:
        descriptor = os.dup(stream.fileno())
    except (OSError, ValueError):  # the console of an editor
        yield stream
        return
    own = os.fdopen(descriptor, "w", encoding=stream.encoding, errors="replace", newline="")
    try:
        yield own
    finally:
        with suppress(OSError):  # the terminal has hung up
            own.close()


def _duration(seconds: float) -> str:
    minutes, rest = divmod(int(seconds), 60)
    if minutes >= 60:
        return f"{minutes // 60} h {minutes % 60} min"
    return f"{minutes} min {rest} s" if minutes else f"{rest} s"


def _cells(text: str) -> int:
    """The columns that a terminal gives to the text."""
    return sum(2 if unicodedata.east_asian_width(character) in "WF" else 1 for character in text)


def _cut(text: str, room: int) -> str:
    """A line that wraps could not be written over."""
    while text and _cells(text) > room:
        text = text[:-1]
    return text
