"""The files that the sweep reads."""

from pathlib import Path

import numpy as np
from inputs import write_chain, write_release

import mobayes
from mobayes import lbl

PRESETS = """[wide]
type = "oscillation"
convention = "dm31"
dm21 = [7.5e-5, 0.9e-5]
splitting = [2.5e-3, 0.3e-3]

[wider]
type = "oscillation"
convention = "dm31"
dm21 = [7.5e-5, 1.5e-5]
splitting = [2.5e-3, 0.5e-3]

[xenon]
type = "double-beta"
isotope = "Xe136"
exposure = 2e5
background = 3
counts = 3
"""


def write_inputs(size: int) -> None:
    """Into the current folder, at ``size`` times their usual size."""
    rng = np.random.default_rng(size)
    write_chain(Path("chain.txt"), 10 * size)
    write_release(Path(), 5 * size)
    sums = np.linspace(0, 0.6, 2000 * size + 1)
    np.savetxt("noisy.txt", np.column_stack([sums, rng.normal((sums / 0.07) ** 2, 0.1)]), header="mnu chi2")
    scores = rng.uniform(0.01, 0.99, 10_000 * size)
    labelled = np.column_stack([scores, rng.random(len(scores)) < scores])
    np.savetxt("scores.csv", labelled, fmt="%.8f,%d", header="score,label", comments="")
    Path("own.toml").write_text(PRESETS)
    Path("counts.csv").write_text(lbl.counts_csv(lbl.spectrum("NO", "nova-free"), "nova-free"))

    limits = np.linspace(0.08, 0.3, 4 * size).round(4).tolist()
    Path("results.json").write_text(mobayes.table(data="bari2025", sum_limit=limits).to_json())
    Path("job.toml").write_text(f'data = ["bari2025"]\nsum_limit = {limits}\n')
    mobayes.run_job("job.toml", "done")
