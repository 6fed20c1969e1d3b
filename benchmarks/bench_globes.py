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

from mobayes import lbl  # noqa: E402
from mobayes.experiments import spectra  # noqa: E402
from mobayes.experiments.rates.expected import ExpectedCounts  # noqa: E402
from mobayes.lbl.global_fit import global_fit  # noqa: E402

seconds = partial(timing.seconds, clock=time.process_time)  # which other programs on the core disturb little


def fit(experiment, counts, ordering, fixed=None):
    return global_fit(experiment, counts).best_fit(ordering, fixed).chi2[0]


def fit_from_scratch(experiment, counts):
    spectra._poisson.cache_clear()
    return fit(experiment, counts, "IO")


def report_agreement(experiment, peer):
    """The largest differences from GLoBES, with each ordering true at four values of δCP and the other one fitted."""
    design, without_data = experiment.design(), global_fit(experiment)
    rates, chi2, excess = [], [], []
    for (true, fitted), delta in product([("NO", "IO"), ("IO", "NO")], np.radians([-90, 0, 90, 180])):
        truth, tested = without_data.expectation(true).points, without_data.expectation(fitted).points
        truth.delta[:] = tested.delta[:] = delta
        peer.set_truth(truth.values[0], true)
        ours = np.array(ExpectedCounts(design, true, every_bin=True).signal_and_background(truth.values[0]))
        theirs = np.hstack([peer.rates(rule) for rule in range(len(design.samples))])
        rates.append(np.max(abs(ours - theirs)[theirs > 0] / theirs[theirs > 0]))
        counts = spectra.Spectra(experiment).expected(truth)
        fixed = dict(zip(tested.names[:7], tested.values[0, :7], strict=True))
        chi2.append(abs(fit(experiment, counts, fitted, fixed) - peer.chi2(tested.values[0], fitted)))
        excess.append(fit(experiment, counts, fitted) - peer.global_fit(experiment, fitted))
    report("  largest relative difference of a rate", max(rates), "", "1e-6")
    report("  largest difference of χ² with systematics", max(chi2), "", "1e-3")
    report("  our lowest χ² minus that of GLoBES, at most", max(excess), "", "below 0.01")
    report("  and at least", min(excess), "")


def compare(name, path, peer):
    """NO is true, at the default values, and IO is fitted."""
    report(f"{name}: read and compile", 1e3 * seconds(lambda: lbl.get_experiment(path).design()), "ms")
    experiment = lbl.get_experiment(path)
    truth, (counts,) = global_fit(experiment).expectation("NO")
    first = seconds(partial(fit_from_scratch, experiment, counts), 9)
    ours = seconds(partial(fit, experiment, counts, "IO"), 9)
    report("  global Asimov fit, with the model's set-up", 1e3 * first, "ms")
    report("  each further fit", 1e3 * ours, "ms")
    if peer is None:
        return
    peer.load(path)
    peer.set_truth(truth.values[0], "NO")
    theirs = seconds(partial(peer.global_fit, experiment, "IO"), 3)
    report("  GLoBES, eight descents", 1e3 * theirs, "ms")
    report("  times as fast, with the set-up", theirs / first, "", "20")
    report("  times as fast, each further fit", theirs / ours, "", "10")
    report_agreement(experiment, peer)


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
