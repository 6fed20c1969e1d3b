"""What the benchmarks share."""

import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence

# A process's peak memory starts from that of its parent, so a command is started by this small one.
LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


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
        launch = [sys.executable, "-S", "-c", LAUNCHER, *map(str, command)]
        done = subprocess.run(launch, capture_output=True, text=True, check=False)
        if done.returncode:
            raise RuntimeError(f"{command} failed:\n{done.stderr}")
        elapsed, kilobytes = map(float, done.stdout.split())
        times.append(elapsed)
        peak = max(peak, kilobytes / 1024)
    return statistics.median(times), peak


def report(what: str, value: float, unit: str, target: str = "") -> None:
    print(f"{what:<66} {value:10.3g} {unit:<4} {f'(target {target})' if target else ''}", flush=True)


def seconds_in_python(prepare: str, call: str) -> float:
    """The wall time of a statement in a new process, so that nothing computed before can serve it."""
    code = f"import time; {prepare}; start = time.perf_counter(); {call}; print(time.perf_counter() - start)"
    output = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    return float(output.split()[-1])
