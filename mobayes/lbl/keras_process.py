"""Running Keras in a process of its own.

TensorFlow maps 1.5 GB, writes to standard error before it reads its own logging level, and aborts when it is short of
memory. Apart, it fits under a 2 GB cap, its lines reach no terminal, a crash becomes an error, and it trains while the
next toys are drawn. It takes seconds to load, so the process is kept for the next network.
"""

import atexit
import os
import pickle
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from mobayes.core.errors import ComputationError, InputError, MobayesError
from mobayes.core.memory import memory_cap

ADDRESS_SPACE = 2e9  # bytes that are enough for the process
_ENVIRONMENT = {
    "KERAS_BACKEND": "tensorflow",
    "TF_CPP_MIN_LOG_LEVEL": "2",
    # The network is too small to gain from a GPU or from threads, and each thread and arena costs address space.
    "CUDA_VISIBLE_DEVICES": "-1",
    "TF_NUM_INTEROP_THREADS": "1",
    "TF_NUM_INTRAOP_THREADS": "1",
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MALLOC_ARENA_MAX": "1",
}
_WORKER = Path(__file__).with_name("keras_worker.py")


class KerasProcess:
    """A running ``keras_worker``, whose docstring has the messages."""

    def __init__(self) -> None:
        self._log = tempfile.TemporaryFile()  # noqa: SIM115, since it lasts as long as the process
        environment = os.environ | _ENVIRONMENT | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
        self._process = subprocess.Popen(
            [sys.executable, "-P", str(_WORKER)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            env=environment,
        )
        assert self._process.stdin is not None
        assert self._process.stdout is not None
        self._requests, self._answers = self._process.stdin, self._process.stdout

    def running(self) -> bool:
        return self._process.poll() is None

    def send(self, message: Any) -> None:
        try:
            pickle.dump(message, self._requests, pickle.HIGHEST_PROTOCOL)
            self._requests.flush()
        except OSError:
            raise self._failure() from None

    def receive(self) -> Any:
        try:
            return pickle.load(self._answers)
        except (EOFError, pickle.UnpicklingError):
            raise self._failure() from None

    def end(self) -> None:
        self._process.kill()
        self._process.wait()
        for stream in (self._requests, self._answers, self._log):
            with suppress(OSError):  # a message that was cut short can no longer be flushed
                stream.close()

    def _failure(self) -> MobayesError:
        """Why the process has stopped."""
        status = self._process.wait()
        self._log.seek(0)
        lines = self._log.read().decode(errors="replace").strip().splitlines()
        last_words = lines[-1].strip() if lines else f"exit status {status}"
        if (cap := memory_cap()) < 2 * ADDRESS_SPACE:  # other builds of TensorFlow may need more than ours
            return InputError(
                f"TensorFlow stopped ({last_words}). It needs about {ADDRESS_SPACE / 1e9:g} GB of address space, and "
                f"a process may use {cap / 1e9:.1f} GB. Raise that limit (ulimit -v), or give a model that was "
                "trained elsewhere."
            )
        return ComputationError(f"TensorFlow stopped before the network was trained: {last_words}")


_idle: dict[int, list[KerasProcess]] = defaultdict(list)  # by the owner's process id, since a fork inherits them


@contextmanager
def keras_process() -> Iterator[KerasProcess]:
    """A process for one network. It is ended if the block fails, and otherwise kept."""
    idle = _idle[os.getpid()]
    try:
        process = idle.pop()
    except IndexError:
        process = KerasProcess()
    if not process.running():
        process.end()
        process = KerasProcess()
    try:
        yield process
    except BaseException:
        process.end()
        raise
    idle.append(process)


@atexit.register
def end_idle_processes() -> None:
    for process in _idle.pop(os.getpid(), []):
        process.end()
