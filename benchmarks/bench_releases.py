"""Fits of the public releases, with Daya Bay's beside the collaboration's own `dayabay-model`.

DAYABAY_PYTHON may name the Python of another environment that has that package. MOBAYES_TEST_DATA must name the folder
of the other releases.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from timing import process, report, seconds, seconds_in_python

import mobayes
from mobayes import lbl
from mobayes.experiments.spectra import Spectra

PEER = """
import time
start = time.perf_counter()
from dayabay_model import model_dayabay
storage = model_dayabay().storage
loaded = time.perf_counter()
chi2 = storage["outputs.statistic.full.pull.chi2poisson"]
angle = storage["parameters.all.survival_probability.SinSq2Theta13"]
chi2.data
warm = time.perf_counter()
for step in range(50):
    angle.value = 0.085 + 1e-5 * step
    chi2.data
print(loaded - start, (time.perf_counter() - warm) / 50)
"""


def timed(what, data, target=""):
    took, _ = process([sys.executable, "-m", "mobayes", "fit", "--presets", "presets.toml", "--data", data], 3)
    report(what, took, "s", target)
    return took


def presets(**releases):
    with open("presets.toml", "a", encoding="utf-8") as file:
        for name, (release, path) in releases.items():
            print(
                f'[{name}]\ntype = "release"\nrelease = "{release}"',
                f"path = '{path}'" if path else "",
                sep="\n",
                file=file,
            )


with tempfile.TemporaryDirectory() as folder:
    os.chdir(folder)
    presets(daya=("daya-bay-2025", None))
    whole, daya = timed("Daya Bay: the whole command", "daya"), mobayes.release("daya-bay-2025")
    spectra = Spectra(daya.experiment, daya.counts[None])
    point = mobayes.GlobalFit([spectra]).best_fit("NO").point
    one = seconds(lambda: spectra.chi2(point), 50)
    report("  one χ²", 1e3 * one, "ms")
    peer = subprocess.run(
        [os.environ.get("DAYABAY_PYTHON", sys.executable), "-c", PEER], capture_output=True, text=True, check=False
    )
    if peer.returncode:
        print("dayabay-model is skipped: it is not installed.")
    else:
        loading, chi2 = map(float, peer.stdout.split()[-2:])
        report("  dayabay-model: loading", loading, "s")
        report("  dayabay-model: one χ²", 1e3 * chi2, "ms")
        report("  its loading over our whole command", loading / whole, "", "10")
        report("  its χ² over ours", chi2 / one, "", "10")

    timed("JUNO, T2K and NOvA from presets", "juno2026+t2k2023+nova2020", "2")
    forecast = "lbl.asimov(experiment='juno').delta_chi2"
    report(
        "A JUNO forecast",
        seconds(lambda: lbl.asimov(experiment="juno", exposure=1 + np.random.default_rng().random())),
        "s",
        "0.1",
    )
    report(
        "  the first, with imports and the model",
        seconds_in_python("from mobayes import lbl; lbl.asimov", forecast),
        "s",
    )
    if "MOBAYES_TEST_DATA" not in os.environ:
        sys.exit(print("The other releases are skipped: MOBAYES_TEST_DATA is not set."))
    names = {"juno": "juno-2025", "nova": "nova-2020", "t2k": "t2k-2023"}
    paths = {name: (each, Path(os.environ["MOBAYES_TEST_DATA"]) / "releases" / each) for name, each in names.items()}
    presets(**paths)
    timed("JUNO, T2K and NOvA from the releases", "juno+t2k+nova", "10")
    nova = mobayes.release(*paths["nova"])
    term = lbl.spectra_term(nova.counts, nova.experiment)
    took = seconds(lambda: mobayes.fit(term).curves("NO", ("s23sq", "dm32"), False))
    report("NOvA's events: an ordering's whole map, and a contour from it", took / 2, "s", "0.5 for 21 × 21")
