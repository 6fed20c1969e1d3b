"""The largest distance of the quadrature from each table of independent values in tests/reference."""

import sys
from pathlib import Path

import mobayes

sys.path.insert(0, str(Path(__file__).parent.parent / "tests" / "support"))
from helpers import reference

Row = dict[str, str | float]


def miss_of_ln_b(row: Row) -> float:
    options = {name: row[name] for name in ("matrix_elements", "majorana_probability") if name in row}
    return abs(mobayes.evidence(row["param"], row["data"], **options).ln_b - row["ln_b"])


def miss_of_ends(row: Row) -> float:
    near = [row["class"].removeprefix("near-")] if row["class"].startswith("near") else []
    low, high = mobayes.robust(row["data"], up_to=row["up_to"] or None, near=near)[row["class"]].ln_b
    return max(abs(low - row["ln_b_low"]), abs(high - row["ln_b_high"]))


TABLES = {
    "paper-evidences.csv": miss_of_ln_b,
    "current-evidences.csv": miss_of_ln_b,
    "splittings.csv": miss_of_ln_b,
    "double-beta.csv": miss_of_ln_b,
    "classes.csv": miss_of_ends,
}

print("| Table | Rows | Largest miss in ln B |\n|---|---|---|")
for name, miss in TABLES.items():
    rows = reference(name)
    print(f"| {name} | {len(rows)} | {max(map(miss, rows)):.0e} |", flush=True)
