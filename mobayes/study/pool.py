"""Doing many runs: on local processes, or on a Dask cluster."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, Executor, ThreadPoolExecutor, as_completed
from contextlib import contextmanager

from mobayes.core.errors import ComputationError, InputError, MobayesError
from mobayes.study.runs import Finished, Outcome, Task, execute


@contextmanager
def in_parallel(tasks: Sequence[Task], workers: int, scheduler: str | None) -> Iterator[Finished]:
    """Yield each task with its outcome or error as it finishes. Leaving the block stops every run that is left."""
    with _local(workers) if scheduler is None else _cluster(scheduler) as (executor, cancelled):
        yield _finished(executor, tasks, cancelled)


def _finished(executor: Executor, tasks: Sequence[Task], cancelled: Callable[[], bool]) -> Finished:
    pending = {executor.submit(execute, task, cancelled): task for task in tasks}
    for future in as_completed(pending):
        result: Outcome | MobayesError
        try:
            result = future.result()
        except MobayesError as error:
            result = error
        except CancelledError:
            result = ComputationError("The run was cancelled, or the connection to the scheduler was lost.")
        except Exception as error:
            result = ComputationError(f"The run was lost to {error!r}.")
        yield pending.pop(future), result


@contextmanager
def _local(workers: int) -> Iterator[tuple[Executor, Callable[[], bool]]]:
    """Threads, each of which only waits for the child process of one run."""
    stop, executor = threading.Event(), ThreadPoolExecutor(workers)
    try:
        yield executor, stop.is_set
    finally:
        stop.set()
        executor.shutdown(cancel_futures=True)


@contextmanager
def _cluster(address: str) -> Iterator[tuple[Executor, Callable[[], bool]]]:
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
        yield client.get_executor(pure=False), _abandoned


def _abandoned() -> bool:
    """On a Dask worker: whether the client has let go of the task that this thread is running."""
    from distributed import get_worker

    worker = get_worker()
    task = worker.state.tasks.get(worker.get_current_task())
    return task is None or task.state == "cancelled"
