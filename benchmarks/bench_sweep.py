"""Every analysis at its usual size and at ten times that, through the command line and Python. The slowest comes last.

The commands that train a network are in bench_lbl.py. Usage: bench_sweep.py [NAME]..., to time only those rows.
"""

import os
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from inputs import write_chain
from timing import process

import mobayes
from mobayes import lbl

DATA = "bari2025+desi-dr1"
WIDE_FIT = """[wide]
type = "oscillation"
convention = "dm31"
dm21 = [7.5e-5, 0.9e-5]
splitting = [2.5e-3, 0.3e-3]
"""


@dataclass
class Work:
    name: str
    arguments: str
    in_python: Callable[[], object]


def write_inputs(size: int) -> None:
    rng = np.random.default_rng(size)
    write_chain(Path("chain.txt"), 10 * size)
    sums = np.linspace(0, 0.6, 2000 * size + 1)
    np.savetxt("noisy.txt", np.column_stack([sums, rng.normal((sums / 0.07) ** 2, 0.1)]), header="mnu chi2")
    np.savetxt("scores.csv", rng.uniform(0.01, 0.99, 10_000 * size), header="score", comments="")
    Path("wide.toml").write_text(WIDE_FIT)
    Path("counts.csv").write_text(lbl.counts_csv(lbl.spectrum("NO", "nova-free"), "nova-free"))


def on_files() -> list[Work]:
    """Work whose size is that of its file."""
    chain = {"data": "bari2025", "sum_chain": "chain.txt"}
    chain_flags = "--data bari2025 --sum-chain chain.txt"
    return [
        Work("table, chain", f"table {chain_flags}", lambda: mobayes.table(**chain)),
        Work("explain, chain", f"explain --param E {chain_flags}", lambda: mobayes.explain("E", **chain)),
        Work("posterior, chain", f"posterior --param E {chain_flags}", lambda: str(mobayes.posterior("E", **chain))),
        Work("robust, chain", f"robust {chain_flags}", lambda: mobayes.robust(**chain)),
        Work("report, chain", f"report {chain_flags} -o report", lambda: mobayes.report(**chain, output="report")),
        Work(
            "table, noisy table",
            "table --data bari2025 --sum-table noisy.txt --table-kind chi2",
            lambda: mobayes.table(data="bari2025", sum_table="noisy.txt", table_kind="chi2"),
        ),
        Work(
            "convert",
            "convert --file scores.csv --column score --as score",
            lambda: mobayes.convert_file("scores.csv", "score", "score").to_csv(),
        ),
    ]


def of_size(size: int) -> list[Work]:
    """Work whose size is a number of points or toys."""
    points, toys = 21 * size, 100_000 * size
    return [
        Work(
            "scan",
            f"scan --data {DATA} --over desi-dr1.sd --range 0.02 0.2 --points {points}",
            lambda: mobayes.scan("desi-dr1.sd", (0.02, 0.2), data=DATA, points=points),
        ),
        Work(
            "scan, double-beta limit",
            f"scan --data bari2025+legend2025 --over legend2025.limit --range 1e26 1e28 --points {points}",
            lambda: mobayes.scan("legend2025.limit", (1e26, 1e28), data="bari2025+legend2025", points=points),
        ),
        Work("lbl simulate", f"lbl simulate --toys {toys} -o toys.npz", lambda: lbl.simulate(toys)),
    ]


def of_one_size() -> list[Work]:
    return [
        Work("list", "list", mobayes.catalogue),
        Work("cite", f"cite --data {DATA}", lambda: mobayes.cite(data=DATA)),
        Work("evidence", f"evidence --param B --data {DATA}", lambda: mobayes.evidence("B", DATA)),
        Work(
            "evidence, 12% errors",
            "evidence --param B --data wide+cosmo09 --presets wide.toml",
            lambda: mobayes.evidence("B", "wide+cosmo09", presets="wide.toml"),
        ),
        Work(
            "evidence, cutting box",
            "evidence --param C --data osc --bounds 1e-6 0.051",
            lambda: mobayes.evidence("C", "osc", bounds=(1e-6, 0.051)),
        ),
        Work(
            "evidence, spectra",
            "evidence --param D --data bari2025 --spectra counts.csv",
            lambda: mobayes.evidence("D", "bari2025", spectra="counts.csv"),
        ),
        Work("lbl fit", "lbl fit counts.csv", lambda: lbl.fit("counts.csv").ln_b),
        Work("lbl asimov", "lbl asimov --delta 0", lambda: lbl.asimov(delta=0.0).error_rate),
        Work("lbl curve", "lbl curve", lbl.curve),
    ]


def timed(work: Work, size: int) -> tuple[float, str]:
    command, _ = process([sys.executable, "-m", "mobayes", *work.arguments.split()], repeats=1)
    start = time.perf_counter()
    work.in_python()
    python = time.perf_counter() - start
    return command, f"| {work.name} | {size} | {command:.2f} | {python:.2f} |"


rows = []
with tempfile.TemporaryDirectory() as folder:
    os.chdir(folder)
    for times_usual in (1, 10):
        write_inputs(times_usual)
        works = on_files() + of_size(times_usual)
        if times_usual == 1:
            works += of_one_size()
        rows += [timed(work, times_usual) for work in works if work.name in sys.argv[1:] or not sys.argv[1:]]
print("| Work | Size | Command line [s] | Python [s] |\n|---|---|---|---|")
print(*(line for _, line in sorted(rows)), sep="\n")
