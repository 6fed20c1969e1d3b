"""Sampler callbacks beside hand-written ones, throughput on two workers, and reading a large job."""

import json
import math
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
from timing import process, report, seconds

import mobayes
from mobayes.inference.engines.callbacks import callbacks
from mobayes.inference.problem import Problem
from mobayes.priors import PRIORS
from mobayes.study.records import run_name


def by_hand_prior(cube):
    return [math.exp(math.log(1e-6) + u * math.log(1e7)) for u in cube]


def by_hand_likelihood(theta):
    lightest, dm21, dm31 = theta
    total = lightest + math.sqrt(lightest**2 + dm31) + math.sqrt(lightest**2 + dm31 + dm21)
    return -0.5 * (((dm21 - 7.5e-5) / 0.2e-5) ** 2 + ((dm31 - 2.5e-3) / 0.03e-3) ** 2 + (total / 0.045) ** 2)


def microseconds(transform, log_likelihood, dimensions):
    cubes = list(np.random.default_rng(0).random((20_000, dimensions)))
    points = [(cube, np.array(transform(cube))) for cube in cubes]
    return 1e6 * seconds(lambda: [(transform(cube), log_likelihood(point)) for cube, point in points]) / len(cubes)


report("Callbacks, prior D written by hand with math", microseconds(by_hand_prior, by_hand_likelihood, 3), "µs")
for name, prior in PRIORS.items():
    pair = callbacks(Problem(prior, mobayes.likelihood("osc+cosmo09"), "IO"), 10**9)
    report(f"Callbacks, prior {name}", microseconds(*pair, len(prior.parameters)), "µs", "10")

with tempfile.TemporaryDirectory() as folder:
    job = {"engine": "dynesty", "params": "D", "data": "osc+cosmo09", "nlive": 100, "repeats": 4}
    times = []
    for workers in (1, 2):
        start = time.perf_counter()
        mobayes.run_job(job, f"{folder}/{workers}", workers=workers)
        times.append(time.perf_counter() - start)
    report("Throughput of two workers over one", times[0] / times[1], "x", "1.7")

    runs = Path(folder, "1", "runs")
    for ordering in ("NO", "IO"):
        name = partial(run_name, "D_osc+cosmo09", ordering)
        record = json.loads((runs / f"{name(0)}.json").read_text())
        for repeat in range(4, 5000):
            (runs / f"{name(repeat)}.json").write_text(json.dumps(record | {"repeat": repeat}))
    report(
        "mobayes summary, 10,000 runs", process([sys.executable, "-m", "mobayes", "summary", runs.parent])[0], "s", "5"
    )
