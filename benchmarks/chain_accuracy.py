"""ln B from synthetic chains against the truth: how often the reported error covers it, and the bias.

Usage: chain_accuracy.py [CHAINS], the number of chains for each row. The last row has five times as many.
"""

import sys
from functools import partial
from pathlib import Path

import numpy as np

import mobayes

sys.path.insert(0, str(Path(__file__).parent.parent / "tests" / "support"))
from synthetic import SHAPES, chain, exact_ln_b, nested

CHAINS = int(sys.argv[1]) if len(sys.argv) > 1 else 100
PRIORS = ("A", "B", "C", "D", "D-linear", "E")

# The likelihood, a word on the chain, its size, how it is drawn, and how many are tried.
CASES = [
    ("planck", "500", 500, chain, CHAINS),
    ("planck", "5,000", 5000, chain, CHAINS),
    ("flat-top", "2,000", 2000, chain, CHAINS),
    ("bump", "3,000", 3000, chain, CHAINS),
    ("exponential", "3,000", 3000, chain, CHAINS),
    ("desi", "6,000", 6000, chain, CHAINS),
    ("desi", "20,000", 20_000, chain, CHAINS),
    ("planck", "nested, 300 live points", 300, nested, CHAINS),
    ("bound-0.12", "nested, 500 live points", 500, nested, CHAINS),
    ("bound-0.12", "3,000, from 0.06 eV", 3000, partial(chain, start=0.06), CHAINS),
    ("wide", "3,000, up to 0.6 eV", 3000, partial(chain, stop=0.6), CHAINS),
    ("step", "10,000", 10_000, chain, CHAINS),
    ("bound-0.12", "3,000", 3000, chain, 5 * CHAINS),
]

print("| Likelihood | Effective samples | Refused | Error of ln B | Within two errors | Largest bias over error |")
print("|---|---|---|---|---|---|")
for number, (shape, label, size, draw, count) in enumerate(CASES):
    truth, found = exact_ln_b(shape, *PRIORS), []
    for seed in range(count):
        values, weights = draw(SHAPES[shape], size, [number, seed])[:2]
        try:
            term = mobayes.sum_samples(values, weights, nested=draw is nested)
            rows = mobayes.table(PRIORS, mobayes.likelihood("osc") + term)
        except mobayes.InputError as refusal:
            print(refusal, file=sys.stderr)
            continue
        if rows.refused:
            print(rows.refused[0].reason, file=sys.stderr)
        else:
            found.append([(row.ln_b, row.ln_b_error) for row in rows])
    ln_b, error = np.moveaxis(found, 2, 0)
    covered, typical = (abs(ln_b - truth) < 2 * error).mean(axis=0), error.mean(axis=0)
    print(
        f"| {shape} | {label} | {count - len(found)} of {count} | {typical.min():.3f}-{typical.max():.3f} | "
        f"{covered.min():.0%}-{covered.max():.0%} | {(abs((ln_b - truth).mean(axis=0)) / typical).max():.2f} |",
        flush=True,
    )
