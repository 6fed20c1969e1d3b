"""ln B from synthetic chains against the truth: how often the reported error covers it, and the bias."""

import sys
from pathlib import Path

import numpy as np

import mobayes

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
import synthetic

CHAINS = int(sys.argv[1]) if len(sys.argv) > 1 else 100
CASES = [("planck", 500), ("planck", 5000), ("flat-top", 2000), ("bump", 3000), ("desi-w0wa", 2000)]
CASES += [("exponential", 3000), ("desi", 6000), ("desi", 20_000)]

print("| Likelihood | Effective samples | Refused | Error of ln B | Within two errors | Largest bias over error |")
print("|---|---|---|---|---|---|")
for number, (shape, effective) in enumerate(CASES):
    log_l = synthetic.SHAPES[shape]
    exact = mobayes.likelihood("osc") + mobayes.Custom(lambda m, f=log_l: f(m.total), name="truth")
    truth, found = np.array([each.ln_b for each in mobayes.table(data=exact)]), []
    for seed in range(CHAINS):
        try:
            term = mobayes.sum_samples(*synthetic.chain(log_l, effective, [number, seed]))
            found.append(
                [(each.ln_b, each.ln_b_error) for each in mobayes.table(data=mobayes.likelihood("osc") + term)]
            )
        except mobayes.InputError as error:
            print(error, file=sys.stderr)
    ln_b, error = np.moveaxis(found, 2, 0)
    covered, typical = (abs(ln_b - truth) < 2 * error).mean(axis=0), error.mean(axis=0)
    print(
        f"| {shape} | {effective:,} | {CHAINS - len(found)} | {typical.min():.3f}-{typical.max():.3f} | "
        f"{covered.min():.0%}-{covered.max():.0%} | {(abs((ln_b - truth).mean(axis=0)) / typical).max():.2f} |",
        flush=True,
    )
