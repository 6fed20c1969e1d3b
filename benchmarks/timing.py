"""What the benchmarks share."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence


def seconds(function: Callable[[], object], repeats: int = 5, clock: Callable[[], float] = time.perf_counter) -> float:
    """The median time, by default on the wall's clock, after one call to warm up."""
    function()
    times = []
    for _ in range(repeats):
        start = clock()
        function()
        times.append(clock() - start)
    return statistics.median(times)


def process(command: Sequence[object], repeats: int = 5) -> tuple[float, float]:
    """The median wall time of a command, and its peak memory in MB."""
    times, peak = [], 0.0
    for _ in range(repeats):
        start = time.perf_counter()
        child = subprocess.Popen([str(part) for part in command], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = status
        times.append(time.perf_counter() - start)
        if status:
            raise RuntimeError(f"{command} failed")
        peak = max(peak, usage.ru_maxrss / 1024)
    return statistics.median(times), peak


def report(what: str, value: float, unit: str, target: str = "") -> None:
    print(f"{what:<66} {value:10.3g} {unit:<4} {f'(target {target})' if target else ''}", flush=True)


def seconds_in_python(prepare: str, call: str) -> float:
    """The wall time of a statement in a new process, so that nothing computed before can serve it."""
    code = f"import time; {prepare}; start = time.perf_counter(); {call}; print(time.perf_counter() - start)"
    output = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    return float(output.split()[-1])
