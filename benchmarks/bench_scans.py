"""Scans, maps and forecasts. With MOBAYES_TEST_DATA set, also a scan of a chain with NuFIT's tables."""

import os
import sys
import tempfile
from pathlib import Path

import numpy as np
from timing import process, report, seconds

import mobayes

COMMAND = [sys.executable, "-m", "mobayes", "scan"]
TODAY = "nufit6.0+desi-dr2"
MAP = ["--over", "desi-dr2.mean", "--range", -0.1, 0.1, "--over", "desi-dr2.sd", "--range", 0.015, 0.1, "--data", TODAY]

for over, ends, data in (
    ("sum-limit", (0.03, 0.3), "nufit6.0"),
    ("desi-dr2.sd", (0.015, 0.1), TODAY),
    ("bounds-hi", (0.2, 100), TODAY),
    ("sigma-hi", (1, 50), TODAY),
):
    time = seconds(lambda a=over, b=ends, c=data: mobayes.scan(a, b, data=c, points=100), 3)
    report(f"scan over {over}: 100 points, six priors, with crossings", time, "s", "0.3")
time = seconds(lambda: mobayes.scan("sum-error", (0.01, 0.1), data="nufit6.0", true_ordering="NO"), 3)
report("A forecast: 21 points, six priors, with bands", time, "s")

if folder := os.environ.get("MOBAYES_TEST_DATA"):
    tables = mobayes.read_osc_table(*(Path(folder) / f"nufit/v53.release-SKyes-{each}.txt.xz" for each in ("NO", "IO")))
    chain = mobayes.sum_samples(np.abs(np.random.default_rng(0).normal(0, 0.05, 30_000)))
    for over, ends, data in (
        ("sum-limit", (0.03, 0.3), tables),
        ("bounds-hi", (0.2, 100), tables + chain),
    ):
        time = seconds(lambda a=over, b=ends, c=data: mobayes.scan(a, b, data=c, points=100), 3)
        report(f"The same over {over}, with {'a chain and ' if data is not tables else ''}NuFIT tables", time, "s", "1")

time, memory = process([*COMMAND, *MAP, "--points", 100, "--json"], 3)
report("mobayes scan: a 100 × 100 map of six priors, as JSON", time, "s", "3")
report("Its memory", memory, "MB")
JUNO = ["--over", "juno2026.splitting.mean", "--range", 2.45e-3, 2.55e-3, "--over", "juno2026.splitting.sd"]
JUNO += ["--range", 5e-6, 3e-5, "--data", "juno2026+nova2025", "--points", 100, "--json"]
report("mobayes scan: a 100 × 100 map over JUNO's value and error", process([*COMMAND, *JUNO], 3)[0], "s", "3")
with tempfile.TemporaryDirectory() as scratch:
    figure = ["--points", 100, "-o", f"{scratch}/figure.pdf"]
    report("The same with its figure", process([*COMMAND, *MAP, *figure], 3)[0], "s")
    line = [*COMMAND, "--over", "sum-limit", "--range", 0.03, 0.3, "--data", "nufit6.0", *figure]
    report("mobayes scan: 100 points, six priors, with its figure", process(line, 3)[0], "s")
