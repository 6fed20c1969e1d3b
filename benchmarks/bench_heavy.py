"""The heaviest kinds of work, as processor times of whole commands with their child processes.

MOBAYES_BASELINE may name a checkout of another version, which is then timed beside this one.
MOBAYES_TEST_DATA names a folder that holds globes/dune-tdr/DUNE_GLoBES.glb.
"""

import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from timing import report

SEARCH = '[xenon]\ntype = "double-beta"\nisotope = "Xe136"\nexposure = 2e4\nbackground = 3\ncounts = 3\n'
SCAN = "scan --presets search.toml --data nufit6.1+xenon --over xenon.exposure --range 1e3 1e5"
COMMANDS = {
    "`lbl sensitivity` of nova-systematics": "lbl sensitivity --experiment nova-systematics",
    "`lbl compare` of nova-systematics": "lbl compare --experiment nova-systematics",
    "A scan of 21 exposures of a search": SCAN,
    "A scan of 500": f"{SCAN} --points 500",
    "A map of 41 × 41 exposures and backgrounds": f"{SCAN} --over xenon.background --range 0.5 3 --points 41",
    "A report of 40 analyses": "report study.toml -o report",
}
TOYS = "from mobayes import lbl; lbl.fit(lbl.simulate(500, experiment={0!r}).counts, {0!r}).ln_b"


def processor_seconds(arguments: list[str], checkout: str) -> float:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "search.toml").write_text(SEARCH)
        limits = np.linspace(0.08, 0.3, 40).round(4).tolist()
        Path(folder, "study.toml").write_text(f'data = ["nufit6.1"]\nsum_limit = {limits}\n')
        before, environment = resource.getrusage(resource.RUSAGE_CHILDREN), os.environ | {"PYTHONPATH": checkout}
        subprocess.run([sys.executable, *arguments], cwd=folder, env=environment, capture_output=True, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main():
    works = {name: ["-m", "mobayes", *command.split()] for name, command in COMMANDS.items()}
    if data := os.environ.get("MOBAYES_TEST_DATA"):
        dune = str(Path(data, "globes", "dune-tdr", "DUNE_GLoBES.glb").resolve())
        works["1,000 toys of DUNE with their Bayes factors"] = ["-c", TOYS.format(dune)]
    for name, arguments in works.items():
        took = processor_seconds(arguments, str(Path(__file__).resolve().parents[1]))
        report(name, took, "s")
        if baseline := os.environ.get("MOBAYES_BASELINE"):
            report(
                "  times as fast as the baseline", processor_seconds(arguments, os.path.abspath(baseline)) / took, ""
            )


if __name__ == "__main__":
    main()
