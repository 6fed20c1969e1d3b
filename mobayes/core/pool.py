"""The executor of samplers' runs and of toys: child processes on this machine, or on a Dask cluster."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, TypeVar

from mobayes.core.errors import ComputationError, InputError, MobayesError, whole
from mobayes.core.progress import counted

Block = TypeVar("Block")
T = TypeVar("T")


class Pool(NamedTuple):
    executor: Executor  # of threads, each of which only waits for a child process
    cancelled: Callable[[], bool]  # tells such a thread that its work is no longer wanted
    size: int


@dataclass(frozen=True)
class Workers:
    """Where work is done: by ``count`` local processes, or by the workers of a Dask ``scheduler``."""

    count: int = 1
    scheduler: str | None = None

    @classmethod
    def of(cls, workers: int | None, scheduler: str | None) -> "Workers":
        """From the two options."""
        if workers is not None and scheduler is not None:
            raise InputError("Give either a number of local workers or a scheduler, not both.")
        return cls(1 if workers is None else whole(workers, "The number of workers", 1, 1024), scheduler)

    @contextmanager
    def pool(self) -> Iterator[Pool]:
        """Leaving the block stops all the work that is left."""
        with _local(self.count) if self.scheduler is None else _cluster(self.scheduler) as pool:
            yield pool

    def map(self, function: Callable[[Block], T], blocks: Sequence[Block], label: str) -> Iterator[T]:
        """``function`` of each block, in order. One local worker is this process itself.

        The results do not depend on the workers if each block carries its own seed.
        """
        if self.scheduler is None and min(self.count, len(blocks)) <= 1:
            return map(function, counted(blocks, label) if len(blocks) > 1 else blocks)
        from mobayes.core.child_process import isolated

        with self.pool() as pool:
            size = min(pool.size, len(blocks))
            shares = [partial(_each, function, blocks[first::size]) for first in range(size)]
            futures = [pool.executor.submit(isolated, share, float("inf"), pool.cancelled) for share in shares]
            done = [result_of(future) for future in counted(futures, label)]
        return (done[place % size][place // size] for place in range(len(blocks)))


def _each(function: Callable[[Block], T], blocks: Sequence[Block]) -> list[T]:
    return [function(block) for block in blocks]


def result_of(future: "Future[T]") -> T:
    """Any failure is raised as one of our errors."""
    try:
        return future.result()
    except MobayesError:
        raise
    except CancelledError:
        raise ComputationError("The run was cancelled, or the connection to the scheduler was lost.") from None
    except Exception as error:
        raise ComputationError(f"The run was lost to {error!r}.") from None


@contextmanager
def _local(workers: int) -> Iterator[Pool]:
    stop, executor = threading.Event(), ThreadPoolExecutor(workers)
    try:
        yield Pool(executor, stop.is_set, workers)
    finally:
        stop.set()
        executor.shutdown(cancel_futures=True)


@contextmanager
def _cluster(address: str) -> Iterator[Pool]:
    try:
        from distributed import Client
    except ImportError:
        raise InputError(
            "A scheduler needs Dask. Install it by `pip install distributed`, or mobayes with its extra 'cluster'."
        ) from None
    try:
        client = Client(address, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach a Dask scheduler at {address}: {error}") from None
    with client:
        yield Pool(client.get_executor(pure=False), _abandoned, max(sum(client.nthreads().values()), 1))


def _abandoned() -> bool:
    """On a Dask worker: whether the client has let go of the task that this thread is running."""
    from distributed import get_worker

    worker = get_worker()
    task = worker.state.tasks.get(worker.get_current_task())
    return task is None or task.state == "cancelled"
