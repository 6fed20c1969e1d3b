"""The long-baseline study, on one core unless stated.

To time NuFast's C++ in the same run, set NUFAST_TIMER to a program of your own that
prints the nanoseconds for each energy of Probability_Matter_LBL with two Newton steps, for the arguments below.
To time DUNE, set DUNE_GLB to the file DUNE_GLoBES.glb of arXiv:2103.04797.
"""

import itertools
import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
from timing import process, report, seconds

STUDY = (
    "from mobayes import lbl; model = lbl.train(); "
    "[lbl.compare(10**6, sample, model=model).metrics for sample in ('training', 'fixed')]; lbl.two_flavour()"
)
REACTOR = """
baseline = 52.5
density = 2.6
spectrum = { mean = 0.004, width = 0.0013 }
NO = { dm32 = { uniform = [2.33e-3, 2.57e-3] }, delta = 0, s23sq = 0.5 }
IO = { dm32 = { uniform = [-2.65e-3, -2.41e-3] }, delta = 0, s23sq = 0.5 }
normalisations = [{ channels = ["ibd"], sd = 0.02 }]

[[channels]]
name = "ibd"
initial = "e"
final = "e"
antineutrino = true
range = [0.0018, 0.008]
bins = 200
events = 300000
resolution = 0.015
"""

report(
    "Full study on two cores: training, 4M toys compared, two flavours",
    process([sys.executable, "-c", STUDY], 1)[0],
    "s",
    "180",
)
with tempfile.TemporaryDirectory() as folder:
    for name in ("nova-free", "nova-systematics"):
        command, own = [sys.executable, "-m", "mobayes"], ("--experiment", name)
        process([*command, "lbl", "asimov", "-o", f"{folder}/counts.csv", *own], 1)
        evidence = ["evidence", "--param", "B", "--data", "nufit6.0+desi-dr2", "--spectra", f"{folder}/counts.csv"]
        report(f"mobayes evidence --spectra, {name}", process([*command, *evidence, *own], 3)[0], "s", "5")
os.sched_setaffinity(0, {0})
os.environ["OPENBLAS_NUM_THREADS"] = "1"
for toys in (10**6, 10**7):
    code = f"from mobayes import lbl; lbl.fit(lbl.simulate({toys}).counts).ln_b"
    elapsed, memory = process([sys.executable, "-c", code], 1)
    report(f"Simulate, fit and marginalise {2 * toys:,} toys", elapsed, "s")
    report("  memory", memory, "MB", "3000")

from mobayes import lbl  # noqa: E402

energy = np.linspace(0.5, 5, 100_000)
nine = partial(lbl.probabilities, 0.307, 0.0216, 0.535, 1.57, 7.53e-5, 2.526e-3, 810, energy, 2.84)
report("Nine probabilities", 1e9 * seconds(nine, 21) / energy.size, "ns", "NuFast C++")
if timer := os.environ.get("NUFAST_TIMER"):
    report(
        "Nine probabilities, NuFast C++", float(subprocess.run([timer], capture_output=True, check=True).stdout), "ns"
    )

start = time.perf_counter()
counts = lbl.simulate(10**6).counts
report("2M training toys", time.perf_counter() - start, "s", "10")
report("Fit of both orderings, each toy", 5 * seconds(lambda: lbl.fit(counts[::10], "nova-paper"), 3), "µs", "20")
for name, target in (("nova-free", "2"), ("nova-systematics", "")):
    sample = lbl.simulate(1000, experiment=name).counts
    elapsed = seconds(lambda name=name, sample=sample: lbl.fit(sample, name).ln_b, 3)
    report(f"Fit and Bayes factor of {name}, each toy", elapsed / 2, "ms", target)


def first_fit(path: Path) -> float:
    """Reading the experiment, building its models, the fit and the Bayes factor. A new exposure defeats every cache."""
    spectrum, exposures = lbl.spectrum("NO", path), itertools.count(1, 1e-9)
    return seconds(lambda: lbl.fit(spectrum, lbl.get_experiment(path).with_exposure(next(exposures))).ln_b)


with tempfile.TemporaryDirectory() as folder:
    Path(folder, "reactor.toml").write_text(REACTOR)
    report("Fit and Bayes factor of a 200-bin reactor", first_fit(Path(folder, "reactor.toml")), "s", "2")
if dune := os.environ.get("DUNE_GLB"):
    report("Fit and Bayes factor of DUNE, from reading its files on", first_fit(Path(dune)), "s", "0.5")


def command_seconds(cache: str, arguments: str) -> float:
    """A whole ``lbl`` command, with its compiled code kept in the folder ``cache``."""
    command = [sys.executable, "-m", "mobayes", "lbl", *arguments.split()]
    start = time.perf_counter()
    subprocess.run(command, env=os.environ | {"NUMBA_CACHE_DIR": cache}, capture_output=True, check=True)
    return time.perf_counter() - start


with tempfile.TemporaryDirectory() as folder:
    first, second = (command_seconds(folder, "asimov --experiment nova-free --toys 0") for _ in range(2))
    report("Compiling for the first command", first - second, "s", "3")
    elapsed = command_seconds(folder, "sensitivity --exposure 1 --method llh --method bayes")
    report("Sensitivity of nova-free at one exposure, without a network", elapsed, "s", "4")
