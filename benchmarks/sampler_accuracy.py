"""Both samplers against quadrature: the distance in standard errors, and the CPU time. Exits 1 on a miss.

The seed is fixed. A miss at 5 repeats is followed up with 20, which include those 5.
"""

import sys
import time
from functools import partial
from importlib.util import find_spec

from timing import seconds

import mobayes

CASES = [(prior, "osc+cosmo09") for prior in ("A", "B", "C", "D", "D-linear", "E")] + [("A", "osc"), ("E", "osc")]
ENGINES = ["polychord", "dynesty"] if find_spec("pypolychord") else ["dynesty"]

print("| Engine | Prior | Data | Runs | Pull NO | Pull IO | sd(ln Z) NO, IO | CPU s a pair | Over quadrature |")
print("|---|---|---|---|---|---|---|---|---|")
missed = False
for engine in ENGINES:
    for prior, data in CASES:
        quadrature = seconds(partial(mobayes.evidence, prior, data), clock=time.process_time)
        for repeats in (5, 20):
            result = mobayes.evidence(prior, data, engine=engine, nlive=250, repeats=repeats, seed=1, workers=2)
            no, io = result.NO, result.IO
            cpu = no.cpu_seconds + io.cpu_seconds
            print(
                f"| {engine} | {prior} | {data} | {repeats} | {no.pull:+.1f} | {io.pull:+.1f} "
                f"| {no.ln_z_std:.2f}, {io.ln_z_std:.2f} | {cpu:.0f} | {round(cpu / quadrature, -1):.0f} |",
                flush=True,
            )
            if max(abs(no.pull), abs(io.pull)) <= 3:
                break
        else:
            missed = True
sys.exit(missed)
