"""The p-value of the check of fit against toys, for Gaussian data sets and for chains drawn from them."""

import sys
from pathlib import Path

import numpy as np

import mobayes
from mobayes.inference.fit.tension import tensions

sys.path.insert(0, str(Path(__file__).parent.parent / "tests" / "support"))
import synthetic
import tension_toys as toys

TOYS = int(sys.argv[1]) if len(sys.argv) > 1 else 200_000
CHAINS = 30

print("| Data | Ordering | p | Toys | Ratio |\n|---|---|---|---|---|")
for label, measurements in toys.CASES.items():
    for ordering, check in tensions(toys.likelihood(measurements)).items():
        found = check.tests[0]  # the joint test
        expected = toys.p_value(measurements, ordering, TOYS)
        ratio = f"{found.p_value / expected:.2f}" if expected * TOYS >= 30 else "too few toys"
        print(f"| {label} | {ordering} | {found.p_value:.3g} | {expected:.3g} | {ratio} |", flush=True)

print("\n| Chain | Effective samples | Ordering | Toys | Median ratio | Within a factor 1.5 | Interval covers |")
print("|---|---|---|---|---|---|---|")
for shape, mean, sd, effective, others in [
    ("desi", -0.036, 0.043, 3000, []),
    ("desi", -0.036, 0.043, 20_000, []),
    ("desi", -0.036, 0.043, 20_000, [toys.KATRIN]),
    ("desi-w0wa", 0.024, 0.078, 3000, []),
    ("planck", -0.1, 0.16, 3000, []),
    ("planck", -0.1, 0.16, 900, []),
]:
    chains = (synthetic.chain(synthetic.SHAPES[shape], effective, seed) for seed in range(CHAINS))
    fits = [tensions(toys.likelihood(others) + mobayes.sum_samples(*each)) for each in chains]
    for ordering in ("NO", "IO"):
        expected = toys.p_value([("sum", mean, sd), *others], ordering, TOYS)
        ratios = np.array([each[ordering].tests[0].p_value for each in fits]) / expected
        intervals = [each[ordering].tests[0].p_value_interval for each in fits]
        covered = np.mean([low <= expected <= high for low, high in intervals])
        print(
            f"| {shape}{' and KATRIN' * len(others)} | {effective:,} | {ordering} | {expected:.3g} | "
            f"{np.median(ratios):.2f} | {np.mean(abs(np.log(ratios)) < np.log(1.5)):.0%} | {covered:.0%} |",
            flush=True,
        )
