"""`mobayes fit` as a whole process: three maps, a map of 2M rows, 10M samples, and a chain beside numcmctools.

The last needs numcmctools, whose wheel holds the chain. The samples need uproot.
"""

import os
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from timing import process, report

PEER = """
import sys
from numcmctools import MCMCSamples, PlotStack
stack = PlotStack(MCMCSamples(sys.argv[1], "mcmc"))
for name, ends in {"Deltam2_32": (-3e-3, 3e-3), "Deltam2_21": (6e-5, 9e-5), "Theta12": (0.5, 0.7),
                   "Theta13": (0.13, 0.17), "Theta23": (0.6, 1.0), "DeltaCP": (-3.1416, 3.1416)}.items():
    stack.add_plot([name], [], [], 200, ends, mo_option=True)
stack.fill_plots()
stack.make_intervals([0.68])
"""
UNIFORM = (
    "priors = { "
    + ", ".join(f'{name} = "Uniform"' for name in ["dm32", "dm21", "s12sq", "s13sq", "s23sq", "delta"])
    + " }"
)


def preset(name, kind, path, *fields):
    with open("presets.toml", "a", encoding="utf-8") as file:
        print(f'[{name}]\ntype = "{kind}"\ncontains = ["{name}"]\npath = "{path}"', *fields, sep="\n", file=file)


def write_map(name, sizes, phase):
    """Both orderings in one file, over as many of dm32, s23², δCP and s13² as there are sizes."""
    ends = [(2.1e-3, 2.9e-3), (0.3, 0.7), (-np.pi, np.pi), (0.01, 0.035)]
    axes = [np.linspace(*each, size) for each, size in zip(ends, sizes, strict=False)]
    axes[0] = np.append(axes[0], -axes[0])
    columns = [each.ravel() for each in np.meshgrid(*axes, indexing="ij")]
    dm32, s23sq, delta, s13sq = [*columns, 0.022][:4]
    rate = 400 * s13sq * s23sq - 4.6 + 1.5 * np.sin(delta + phase) + 0.5 * np.sign(dm32)
    chi2 = ((abs(dm32 + 4e-5) - 2.49e-3) / 5e-5) ** 2 + ((s23sq * (1 - s23sq) - 0.246) / 0.003) ** 2 + rate**2
    chi2 += ((s13sq - 0.022) / 0.002) ** 2 + (dm32 < 0)
    header = " ".join([*["dm32", "s23sq", "delta", "s13sq"][: len(sizes)], "chi2"])
    np.savetxt(f"{name}.txt", np.column_stack([*columns, chi2]), "%.6g", header=header)
    preset(name, "osc-map", f"{name}.txt")


def write_samples(size):
    import uproot

    rng = np.random.default_rng(0)
    normal = {"Deltam2_32": (2.5e-3, 4e-5), "Deltam2_21": (7.5e-5, 2e-6), "Theta12": (0.59, 0.01)}
    normal |= {"Theta13": (0.149, 0.002), "Theta23": (0.8, 0.03), "DeltaCP": (-1.5, 0.6)}
    with uproot.recreate("many.root") as file:
        tree = file.mktree("mcmc", dict.fromkeys(normal, "float32"))
        for _ in range(10):
            branches = {name: rng.normal(*each, size // 10) for name, each in normal.items()}
            branches["Deltam2_32"] *= rng.choice([-1, 1, 1], size // 10)
            tree.extend(branches)
    preset("many", "osc-samples", "many.root", UNIFORM)


def timed(what, data, target="", repeats=1):
    seconds, megabytes = process(
        [sys.executable, "-m", "mobayes", "fit", "--presets", "presets.toml", "--data", data], repeats
    )
    report(what, seconds, "s", target)
    report("  its peak memory", megabytes, "MB")
    return seconds


with tempfile.TemporaryDirectory() as folder:
    os.chdir(folder)
    for number, name in enumerate("abc"):
        write_map(name, (21, 25, 19), phase=number)
    timed("Three maps of 20,000 rows", "a+b+c", "1", repeats=3)
    write_map("large", (40, 41, 25, 25), phase=0)
    timed("A map of 2M rows in four parameters", "large", "10")
    if find_spec("uproot"):
        write_samples(10_000_000)
        timed("10M samples in a ROOT file", "many", "10")
        timed("10M samples, reweighted by juno2026", "many+juno2026")
    if peer := find_spec("numcmctools"):
        chain = Path(peer.origin).parents[1] / "examples" / "testchaindata.root"
        preset("chain", "osc-samples", chain, "empirical_priors = false")
        ours = timed("The test chain of numcmctools", "chain", repeats=3)
        theirs, _ = process([sys.executable, "-c", PEER, chain], repeats=3)
        report("  numcmctools, the six posteriors of each ordering", theirs, "s")
        report("  times as fast", theirs / ours, "", "2")
    else:
        print("numcmctools is skipped: it is not installed.")
