"""The quadrature, and the main command beside the imports that it cannot avoid."""

import sys
import tempfile
from functools import partial

import numpy as np
from timing import process, report, seconds

import mobayes

COMMAND = [sys.executable, "-m", "mobayes"]

baseline, _ = process([sys.executable, "-c", "import numpy, scipy.special"], 11)
main_job, memory = process([*COMMAND, "evidence", "--param", "D", "--data", "osc+cosmo09"], 11)
report("import numpy, scipy.special", baseline, "s")
report("mobayes evidence, over that import", main_job / baseline, "x", "2")
report("mobayes evidence, memory", memory, "MB", "300")
report("mobayes table", process([*COMMAND, "table"])[0], "s", "2")
with tempfile.TemporaryDirectory() as folder:
    today, figure = ("--data", "nufit6.0+katrin2025+desi-dr2"), ("-o", f"{folder}/figure.pdf")
    report(
        "mobayes explain, with its figure", process([*COMMAND, "explain", "--param", "B", *today, *figure])[0], "s", "2"
    )
    report("mobayes posterior", process([*COMMAND, "posterior", "--param", "B", *today])[0], "s")
for prior in ("A", "B", "C", "D", "D-linear", "E"):
    data = ("osc", "osc+katrin", "osc+cosmo12", "osc+cosmo09")
    slowest = max(seconds(partial(mobayes.evidence, prior, each)) for each in data)
    report(f"One Bayes factor, prior {prior}, slowest of the paper's data", 1e3 * slowest, "ms", "50")
for label, function in {
    "smooth": lambda m: -0.5 * (m.total / 0.06) ** 2,
    "with a narrow peak": lambda m: np.logaddexp(-0.5 * (m.total / 0.06) ** 2, 5 - 0.5 * ((m.total - 0.3) / 1e-3) ** 2),
}.items():
    own = mobayes.likelihood("osc") + mobayes.Custom(function, name="own")
    report(f"One Bayes factor, prior D, a function {label}", 1e3 * seconds(partial(mobayes.evidence, "D", own)), "ms")
at_floor = mobayes.Custom(lambda m: np.logaddexp(0, 5 - 0.5 * ((m.total - 0.1) / 2e-4) ** 2), name="own")
time = seconds(partial(mobayes.evidence, "B", mobayes.likelihood("osc+cosmo12") + at_floor), 3)
report("One Bayes factor, prior B, a function with a narrow peak at a floor", time, "s")
own_prior = mobayes.CustomPrior(lambda light, middle, heavy: -np.log(light * middle * heavy))
own_term = mobayes.likelihood("osc") + mobayes.Custom(lambda m: -0.5 * (m.lightest / 0.06) ** 2, name="own")
for label, options in {
    "six priors and a smooth function": {"data": own_term},
    "a function as the prior": {"data": "osc", "params": [own_prior]},
    "B and C in a box that cuts": {"data": "osc", "params": ["B", "C"], "bounds": (1e-6, 0.051)},
}.items():
    scan = partial(mobayes.scan, "sum-limit", (0.05, 0.5), points=100, **options)
    report(f"A scan of 100 points, {label}", seconds(scan, 3), "s")
