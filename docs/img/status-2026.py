"""The README's forest plot, from runs/status-2026.toml."""

import tomllib
from pathlib import Path

import mobayes

ROOT = Path(__file__).parents[2]

study = tomllib.loads((ROOT / "runs" / "status-2026.toml").read_text(encoding="utf-8"))
bands = {label: mobayes.robust(data) for label, data in study["data"].items()}
figure = mobayes.plot_forest(mobayes.table(study["params"], study["data"]), bands)
figure.savefig(ROOT / "docs" / "img" / "status-2026.png", dpi=130)
