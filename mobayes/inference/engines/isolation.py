"""Running a function in a child process with a directory of its own.

A sampler can crash the interpreter, hang, or swallow Ctrl-C. Its child process can always be killed, and it ends
itself when its parent dies. Only this module writes the pickles that it reads, in a private directory.
"""

import os
import pickle
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn, TypeVar

from mobayes.core.errors import ComputationError, InputError, MobayesError
from mobayes.inference.engines.environment import child_environment

T = TypeVar("T")

_CHILD = "from mobayes.inference.engines.isolation import _child; _child()"
_folder: Path | None = None  # set in a child


def isolated(function: Callable[[], T], timeout: float, cancelled: Callable[[], bool]) -> T:
    """Return ``function()`` from a child process, which is killed after ``timeout`` seconds or once cancelled."""
    import cloudpickle

    try:
        payload = cloudpickle.dumps(function)
    except Exception as error:
        raise InputError(f"The likelihood cannot be sent to another process: {error}.") from None
    with tempfile.TemporaryDirectory(prefix="mobayes-") as name:
        folder = Path(name)
        (folder / "task").write_bytes(payload)
        with (
            open(folder / "log", "wb") as log,
            subprocess.Popen(
                [sys.executable, "-c", _CHILD],
                cwd=folder,
                env=child_environment(folder),
                stdin=subprocess.PIPE,  # never written: the child sees it close if this process dies
                stdout=log,
                stderr=log,
                start_new_session=True,  # Ctrl-C reaches only this process
            ) as child,
        ):
            try:
                _wait(child, timeout, cancelled)
            finally:
                child.kill()
                child.wait()
        if not (folder / "result").exists():
            raise ComputationError(_crash_report(child.returncode, folder / "log"))
        result = pickle.loads((folder / "result").read_bytes())
    if isinstance(result, MobayesError):
        raise result
    return result


def abort(error: Exception) -> NoReturn:
    """In a child: hand ``error`` to the parent and exit at once, without unwinding through compiled code."""
    _finish(error if isinstance(error, MobayesError) else ComputationError(f"The run raised {error!r}."))


def _wait(child: subprocess.Popen[bytes], timeout: float, cancelled: Callable[[], bool]) -> None:
    deadline = time.monotonic() + timeout
    while child.poll() is None:
        if cancelled():
            raise ComputationError("The run was cancelled.")
        if time.monotonic() > deadline:
            raise ComputationError(
                f"The run did not finish in {timeout:g} s. If it is slow, not hung, raise the timeout."
            )
        time.sleep(0.05)


def _crash_report(status: int, log: Path) -> str:
    how = f"was killed by a signal ({signal.strsignal(-status)})" if status < 0 else f"stopped with status {status}"
    last_words = " ".join(log.read_bytes()[-300:].decode(errors="replace").split())
    return f"The run's process {how}." + (f" Its last output: {last_words}" if last_words else "")


def _child() -> None:
    global _folder
    _folder = Path.cwd()
    threading.Thread(target=_exit_with_parent, args=(_take_pipe(), _folder), daemon=True).start()
    try:
        _finish(pickle.loads((_folder / "task").read_bytes())())
    except Exception as error:
        abort(error)


def _finish(result: Any) -> NoReturn:
    if _folder is None:
        raise RuntimeError("This engine must be run through isolated().")
    (_folder / "part").write_bytes(pickle.dumps(result))
    (_folder / "part").replace(_folder / "result")
    os._exit(0)


def _take_pipe() -> int:
    """Move the parent's pipe off standard input, which is left empty, and return its new descriptor.

    On Windows, loading a library that holds Fortran (NumPy, SciPy, PolyChord) inspects standard input, and hangs
    while another thread is reading from it: https://github.com/numpy/numpy/issues/24290.
    """
    pipe = os.dup(0)
    with open(os.devnull, "rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    return pipe


def _exit_with_parent(pipe: int, folder: Path) -> None:
    os.read(pipe, 1)
    shutil.rmtree(folder, ignore_errors=True)
    os._exit(1)
