"""Running Keras in a process of its own.

TensorFlow maps 1.5 GB, writes to standard error before it reads its own logging level, and aborts when it is short of
memory. Apart, it fits under a 2 GB cap, its lines reach no terminal, a crash becomes an error, and it trains while the
next toys are drawn. It takes seconds to load, so the process is kept for the next network.
"""

import atexit
import os
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

from mobayes.core.child_process import ChildError, ChildProcess
from mobayes.core.errors import ComputationError, InputError, MobayesError
from mobayes.core.memory import memory_cap
from mobayes.lbl.keras_worker import train_networks

ADDRESS_SPACE = 2e9  # bytes that are enough for the process
_ENVIRONMENT = {
    "KERAS_BACKEND": "tensorflow",
    "TF_CPP_MIN_LOG_LEVEL": "2",
    # The network is too small to gain from a GPU or from threads, and each thread and arena costs address space.
    "CUDA_VISIBLE_DEVICES": "-1",
    "TF_NUM_INTEROP_THREADS": "1",
    "TF_NUM_INTRAOP_THREADS": "1",
    "MALLOC_ARENA_MAX": "1",
}

_idle: dict[int, list[ChildProcess]] = defaultdict(list)  # by the owner's process id, since a fork inherits them


@contextmanager
def keras_process() -> Iterator[ChildProcess]:
    """A process for one network; ``keras_worker`` has the messages. It is ended if the block fails, and else kept."""
    idle = _idle[os.getpid()]
    try:
        process = idle.pop()
    except IndexError:
        process = ChildProcess(train_networks, _ENVIRONMENT)
    if not process.running():
        process.close()
        process = ChildProcess(train_networks, _ENVIRONMENT)
    try:
        yield process
    except BaseException as error:
        process.close()
        if isinstance(error, ChildError):
            raise _explained(error) from None
        raise
    idle.append(process)


def _explained(error: ChildError) -> MobayesError:
    cap = memory_cap()
    if cap < 2 * ADDRESS_SPACE:  # other builds of TensorFlow may need more than ours
        return InputError(
            f"TensorFlow stopped. It needs about {ADDRESS_SPACE / 1e9:g} GB of address space, and a process may use "
            f"{cap / 1e9:.1f} GB. Raise that limit (ulimit -v), or give a model that was trained elsewhere. {error}"
        )
    return ComputationError(f"TensorFlow stopped before the network was trained. {error}")


@atexit.register
def end_idle_processes() -> None:
    for process in _idle.pop(os.getpid(), []):
        process.close()
