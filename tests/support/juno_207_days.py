"""JUNO's 207 days (arXiv:2609.37895) as an ordinary experiment file, from a folder of the paper's digitised figures."""

import numpy as np

from mobayes.experiments.series import PRESETS

DAYS = 207.2
# Events a day and the error of that rate, in the order of the spectrum's columns. The geoneutrinos' is all but free.
BACKGROUNDS = {"lithium": (1.05, 0.27), "geo": None, "world": (0.92, 0.09), "bipo": (0.42, 0.31), "other": (0.33, 0.11)}


def write(digitised, folder):
    """Write ``juno207.toml`` and ``juno207.csv`` into ``folder``, and return a preset of them."""
    low, high, counts, _, *templates = np.loadtxt(digitised / "spectrum.txt").T
    deposits, ratios = np.loadtxt(digitised / "nonlinearity.txt").T
    energy, percent = np.loadtxt(digitised / "resolution.txt").T
    terms = np.linalg.lstsq(np.column_stack([1 / energy, energy**0, energy**-2]), (percent / 100) ** 2)[0]
    a, b, c = np.sqrt(np.maximum(terms, 0))
    design = (PRESETS / "juno.toml").read_text(encoding="utf-8")
    text = f"""load = 0.79
rate_error = 0.022
s12sq = {{ uniform = [0.24, 0.37] }}
dm21 = {{ uniform = [6.7e-5, 8.2e-5] }}
{design[design.index("cores = ") : design.index("[[detectors]]")]}
[[detectors]]
name = "juno"
protons = 1.442e33
efficiency = 0.740
days = {DAYS}
edges = {[*low.tolist(), high[-1].item()]}
resolution = {{ a = {a}, b = {b}, c = {c} }}
resolution_error = 0.05
energy_scale = 0.005
nonlinearity = {{ energies = {deposits.tolist()}, values = {ratios.tolist()} }}
"""
    for (name, rate), template in zip(BACKGROUNDS.items(), templates, strict=True):
        error = 1.0 if rate is None else rate[1] / rate[0]
        expected = template if rate is None else template * rate[0] * DAYS / template.sum()
        text += f'\n[[detectors.backgrounds]]\nname = "{name}"\nerror = {error}\ncounts = {expected.tolist()}\n'
    (folder / "juno207.toml").write_text(text, encoding="utf-8")
    rows = [f"juno,{a},{b},{n:.0f}\n" for a, b, n in zip(low, high, counts, strict=True)]
    (folder / "juno207.csv").write_text("".join(["channel,e_lo,e_hi,count\n", *rows]), encoding="utf-8")
    return {"type": "spectra", "path": str(folder / "juno207.csv"), "experiment": str(folder / "juno207.toml")}
