"""Bounds over classes of priors."""

import sys
from functools import partial

from timing import process, report, seconds

import mobayes
from mobayes.analyses.robustness import range_over_any

DATA = "nufit6.0+desi-dr2"
SEARCHES = f"{DATA}+kamland-zen2024+legend2025+cuore2025"

report("robust", seconds(partial(mobayes.robust, DATA)), "s", "0.2")
report("robust, near A and D", seconds(partial(mobayes.robust, DATA, near=["A", "D"])), "s", "0.2")
report("robust, with three searches for double-beta decay", seconds(partial(mobayes.robust, SEARCHES)), "s", "0.2")
for name, data in (("cosmology", DATA), ("three searches", SEARCHES)):
    report(f"explain, with {name}", seconds(partial(mobayes.explain, "D", data)), "s")
    report(
        "  of which the range over any prior", seconds(partial(range_over_any, mobayes.likelihood(data), "", 1)), "s"
    )
report("mobayes robust", process([sys.executable, "-m", "mobayes", "robust", "--data", DATA])[0], "s")
