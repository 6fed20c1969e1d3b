"""Reading and fitting GLoBES experiments, beside GLoBES itself, on one core.

MOBAYES_TEST_DATA names a folder that holds globes/dune-tdr, globes/nova and globes/t2k, each with one .glb file.
LIBGLOBES names the shared library, unless it is on the system's path. Without it, only mobayes is timed.
"""

import os
import sys
import time
from functools import partial
from itertools import product
from pathlib import Path

import timing
from timing import report

os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"

import libglobes  # noqa: E402
import numpy as np  # noqa: E402

from mobayes.experiments.globes.to_design import globes_design  # noqa: E402
from mobayes.formats.aedl import read_globes  # noqa: E402
from mobayes.globalfit.fit import GeneralModel  # noqa: E402

seconds = partial(timing.seconds, clock=time.process_time)  # which other programs on the core disturb little


def fit_from_scratch(design, counts):
    return GeneralModel(design, "IO").fit(counts)


def report_agreement(design, peer):
    """The largest differences from GLoBES, with each ordering true at four values of δCP and the other one fitted."""
    models = {ordering: GeneralModel(design, ordering) for ordering in ("NO", "IO")}
    rates, chi2, excess = [], [], []
    for (true, fitted), delta in product([("NO", "IO"), ("IO", "NO")], np.radians([-90, 0, 90, 180])):
        point, other = models[true].true_point, models[fitted].true_point
        point[1] = other[1] = delta
        peer.set_truth(point, true)
        for rule, ours in enumerate(models[true].rule_rates(point).values()):
            theirs = peer.rates(rule)
            rates.append(np.max(abs(np.array(ours) - theirs)[theirs > 0] / theirs[theirs > 0]))
        counts = models[true].expected(point[None])
        fixed = dict(zip(models[fitted].names[:7], other[:7], strict=True))
        chi2.append(abs(models[fitted].fit(counts, fixed=fixed).chi2[0] - peer.chi2(other, fitted)))
        excess.append(models[fitted].fit(counts).chi2[0] - peer.global_fit(design.priors[fitted], fitted))
    report("  largest relative difference of a rate", max(rates), "", "1e-6")
    report("  largest difference of χ² with systematics", max(chi2), "", "1e-3")
    report("  our lowest χ² minus that of GLoBES, at most", max(excess), "", "below 0.01")
    report("  and at least", min(excess), "")


def compare(name, path, peer):
    """NO is true, at the default values, and IO is fitted."""
    report(f"{name}: read and compile", 1e3 * seconds(lambda: globes_design(read_globes(path))), "ms")
    design = globes_design(read_globes(path))
    truth, model = GeneralModel(design, "NO"), GeneralModel(design, "IO")
    counts = truth.expected(truth.true_point[None])
    first, ours = seconds(partial(fit_from_scratch, design, counts), 9), seconds(partial(model.fit, counts), 9)
    report("  global Asimov fit, with the model's set-up", 1e3 * first, "ms")
    report("  each further fit", 1e3 * ours, "ms")
    if peer is None:
        return
    peer.load(path)
    peer.set_truth(truth.true_point, "NO")
    theirs = seconds(partial(peer.global_fit, design.priors["IO"], "IO"), 3)
    report("  GLoBES, eight descents", 1e3 * theirs, "ms")
    report("  times as fast, with the set-up", theirs / first, "", "10")
    report("  times as fast, each further fit", theirs / ours, "", "10")
    report_agreement(design, peer)


if "MOBAYES_TEST_DATA" not in os.environ:
    print("Skipped: MOBAYES_TEST_DATA does not name a folder with the GLoBES experiments.")
    sys.exit()
library = libglobes.find()
if library is None:
    print("GLoBES is skipped: libglobes is not on the system's path, and LIBGLOBES does not name it.")
globes = libglobes.Globes(library) if library else None
for title, folder in {"DUNE": "dune-tdr", "NOvA": "nova", "T2K": "t2k"}.items():
    found = sorted(Path(os.environ["MOBAYES_TEST_DATA"], "globes", folder).glob("*.glb"))
    if found:
        compare(title, found[0], globes)
    else:
        print(f"{title} is skipped: there is no globes/{folder}/*.glb in MOBAYES_TEST_DATA.")
