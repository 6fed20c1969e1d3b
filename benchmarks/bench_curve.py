"""DUNE's Asimov Δχ², its curve against δCP and its toys, on one core.

MOBAYES_TEST_DATA names a folder that holds globes/dune-tdr/DUNE_GLoBES.glb.
"""

import os
import sys
from pathlib import Path

from timing import process, report

dune = Path(os.environ.get("MOBAYES_TEST_DATA", "absent"), "globes/dune-tdr/DUNE_GLoBES.glb")
if not dune.is_file():
    print("Skipped: MOBAYES_TEST_DATA does not name a folder with DUNE's GLoBES files.")
    sys.exit()
os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"

for arguments, target, repeats in (
    ("asimov", "", 3),
    ("curve", "10", 3),
    ("curve --method llh", "", 3),
    ("compare", "", 1),
    ("sensitivity", "", 1),
):
    command = [sys.executable, "-m", "mobayes", "lbl", *arguments.split(), "--experiment", dune]
    elapsed, memory = process(command, repeats)
    report(f"DUNE: mobayes lbl {arguments}", elapsed, "s", target)
    report("  memory", memory, "MB", "1000")
code = f"from mobayes import lbl; lbl.simulate(experiment={str(dune)!r})"
report("DUNE: 200,000 toys from the priors", process([sys.executable, "-c", code], 1)[0], "s")
