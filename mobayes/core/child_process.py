"""Running a function in a child process with a directory of its own: a sampler, a user's code, or TensorFlow.

Such code can crash the interpreter, hang, print, or swallow Ctrl-C. Its process can always be killed, writes only to a
log, and ends itself when its parent dies. Messages to the child go through a pipe. Its answers are files in its private
directory, so that the parent can wait for them with a timeout. Only this module writes the pickles that it reads.
"""

import math
import os
import pickle
import queue
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, BinaryIO, NoReturn, TypeVar

from mobayes.core.child_environment import child_environment
from mobayes.core.errors import ComputationError, InputError, MobayesError

T = TypeVar("T")

_POLL = 0.02  # seconds between two looks for an answer


class ChildError(ComputationError):
    """The child crashed, or its function raised an error that is not one of ours."""


def isolated(function: Callable[[], T], timeout: float, cancelled: Callable[[], bool]) -> T:
    """Return ``function()`` from a child process, which is killed after ``timeout`` seconds or once cancelled."""
    with closing(ChildProcess(function)) as child:
        return child.receive(timeout, cancelled)


class ChildProcess:
    """The parent's side.

    Args:
        function: Runs in the child. It may call :func:`receive` and :func:`answer`; its result is the last answer.
        variables: Added to the child's environment.
    """

    def __init__(self, function: Callable[[], object], variables: Mapping[str, str] | None = None) -> None:
        first_message = _packed(function)
        self._folder, self._answers = Path(tempfile.mkdtemp(prefix="mobayes-")), 0
        with open(self._folder / "log", "wb") as log:
            self._process = subprocess.Popen(
                [sys.executable, "-c", f"from {__name__} import _serve; _serve()"],
                cwd=self._folder,
                env={**child_environment(self._folder), **(variables or {})},
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                start_new_session=True,  # Ctrl-C reaches only the parent
            )
        assert self._process.stdin is not None
        self._pipe = self._process.stdin
        self._write(first_message)

    def running(self) -> bool:
        return self._process.poll() is None

    def send(self, message: object) -> None:
        """For the child's :func:`receive`. If the child has stopped, this raises the reason."""
        self._write(_packed(message))
        if not self.running():
            self.receive()

    def receive(self, timeout: float = math.inf, cancelled: Callable[[], bool] = lambda: False) -> Any:
        """The child's next answer. One that is an error is raised."""
        path, deadline = self._folder / f"answer-{self._answers}", time.monotonic() + timeout
        while self.running() and not path.exists():
            if cancelled():
                raise ComputationError("The run was cancelled.")
            if time.monotonic() > deadline:
                raise ComputationError(
                    f"The run did not finish in {timeout:g} s. If it is slow, not hung, raise the timeout."
                )
            time.sleep(_POLL)
        if not path.exists():
            raise ChildError(self._crash_report())
        self._answers += 1
        result = pickle.loads(path.read_bytes())
        if isinstance(result, MobayesError):
            raise result
        return result

    def close(self) -> None:
        """Kill the child, and remove its directory."""
        self._process.kill()
        self._process.wait()
        with suppress(OSError):  # a message that was cut short can no longer be flushed
            self._pipe.close()
        shutil.rmtree(self._folder, ignore_errors=True)

    def _write(self, message: bytes) -> None:
        try:
            pickle.dump(message, self._pipe)
            self._pipe.flush()
        except OSError:  # the child has stopped, and ``receive`` will say why
            self._process.wait()

    def _crash_report(self) -> str:
        status = self._process.returncode
        how = f"was killed by a signal ({signal.strsignal(-status)})" if status < 0 else f"stopped with status {status}"
        last_words = " ".join((self._folder / "log").read_bytes()[-300:].decode(errors="replace").split())
        return f"The run's process {how}." + (f" Its last output: {last_words}" if last_words else "")


def _packed(message: object) -> bytes:
    import cloudpickle

    try:
        return bytes(cloudpickle.dumps(message))
    except Exception as error:
        raise InputError(f"The likelihood cannot be sent to another process: {error}.") from None


# The rest runs in the child.

_inbox = queue.Queue[bytes](maxsize=1)
_folder: Path | None = None
_answers = 0


def receive() -> Any:
    """In a child: the parent's next message."""
    return pickle.loads(_inbox.get())


def answer(message: object) -> None:
    """In a child: for the parent's next ``receive``."""
    global _answers
    if _folder is None:
        raise RuntimeError("This must be run in a child process.")
    (_folder / "part").write_bytes(pickle.dumps(message))
    (_folder / "part").replace(_folder / f"answer-{_answers}")
    _answers += 1


def abort(error: Exception) -> NoReturn:
    """In a child: hand ``error`` to the parent and exit at once, without unwinding through compiled code."""
    answer(error if isinstance(error, MobayesError) else ChildError(f"The run raised {error!r}."))
    os._exit(0)


def _serve() -> None:
    global _folder
    _folder = Path.cwd()
    threading.Thread(target=_listen, args=(_take_pipe(), _folder), daemon=True).start()
    try:
        function = receive()
        answer(function())
    except Exception as error:
        abort(error)
    os._exit(0)


def _take_pipe() -> BinaryIO:
    """Move the parent's pipe off standard input, which is left empty.

    On Windows, loading a library that holds Fortran (NumPy, SciPy, PolyChord) inspects standard input, and hangs
    while another thread is reading from it: https://github.com/numpy/numpy/issues/24290.
    """
    pipe = os.fdopen(os.dup(0), "rb")
    with open(os.devnull, "rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    return pipe


def _listen(pipe: BinaryIO, folder: Path) -> None:
    """Pass the parent's messages on. The pipe closes if the parent dies, and the child then ends too."""
    try:
        with suppress(EOFError, pickle.UnpicklingError):
            while True:
                _inbox.put(pickle.load(pipe))
        shutil.rmtree(folder, ignore_errors=True)
    finally:
        os._exit(1)
