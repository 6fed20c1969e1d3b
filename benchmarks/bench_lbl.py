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
REACTOR = Path(__file__).parents[1] / "tests" / "support" / "reactor.toml"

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
    code = f"from mobayes import lbl; lbl.fit(lbl.simulate({toys}).counts, 'nova-paper').ln_b"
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


def each_toy(experiment: str | Path, toys: int) -> float:
    """The seconds of a fit and Bayes factor, among that many toys of each ordering."""
    sample = lbl.simulate(toys, experiment=experiment).counts
    return seconds(lambda: lbl.fit(sample, experiment).ln_b, 3) / len(sample)


for name, target in (("nova-free", "2"), ("nova-systematics", "")):
    report(f"Fit and Bayes factor of {name}, each toy", 1e3 * each_toy(name, 1000), "ms", target)


def first_fit(path: Path) -> float:
    """Reading the experiment, building its models, the fit and the Bayes factor. A new exposure defeats every cache."""
    spectrum, exposures = lbl.spectrum("NO", path), itertools.count(1, 1e-9)
    return seconds(lambda: lbl.fit(spectrum, lbl.get_experiment(path).with_exposure(next(exposures))).ln_b)


report("Fit and Bayes factor of a 200-bin reactor", first_fit(REACTOR), "s", "2")
if dune := os.environ.get("DUNE_GLB"):
    report("Fit and Bayes factor of DUNE, from reading its files on", first_fit(Path(dune)), "s", "0.5")
    report("Fit and Bayes factor of DUNE, each of many toys", each_toy(Path(dune), 25), "s")


def first_seconds(*arguments: str) -> float:
    """A whole ``lbl`` command, with no compiled code on disk."""
    with tempfile.TemporaryDirectory() as cache:
        command, start = [sys.executable, "-m", "mobayes", "lbl", *arguments], time.perf_counter()
        subprocess.run(command, env=os.environ | {"NUMBA_CACHE_DIR": cache}, capture_output=True, check=True)
        return time.perf_counter() - start


report("The first command: asimov of nova-free", first_seconds("asimov", "--experiment", "nova-free"), "s", "3")
if dune:
    report("The first command: asimov of DUNE, which compiles", first_seconds("asimov", "--experiment", dune), "s", "3")
elapsed = first_seconds("sensitivity", "--exposure", "1", "--method", "llh", "--method", "bayes")
report("Sensitivity of nova-free at one exposure, without a network", elapsed, "s", "4")
