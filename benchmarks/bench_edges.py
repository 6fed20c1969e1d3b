"""A seeded sweep of priors whose edges cut the posterior, and of fits with wide errors. The slowest come last.

Usage: bench_edges.py [CASES [SEED]]. Times are the CPU time of one Bayes factor, which is two evidences.
NuFIT's tables join in if MOBAYES_TEST_DATA names a folder that holds them.
"""

import os
import statistics
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from timing import report

import mobayes
from mobayes.study.study import Study

PRIORS = ("A", "B", "B", "C", "C", "D", "D-linear", "E", "E", "anarchy-dirac", "anarchy-majorana", "sum", "lightest")
OTHER_DATA = ("", "", "cosmo09", "desi-dr2", "katrin2025", "legend2025", "katrin2025+desi-dr1", "chain", "measured")
ERRORS = {"wide12": 0.12, "wide20": 0.2}
NUFIT = [Path(os.environ.get("MOBAYES_TEST_DATA", "."), f"nufit/v53.release-SKyes-{o}.txt.xz") for o in ("NO", "IO")]
HEAVIEST, FLOOR = 0.0510, 0.1011  # eV: just above the least that IO needs, at the best fit of any of these data


@dataclass
class Case:
    prior: str
    data: list[str]
    ranges: dict[str, tuple[float, float]]
    presets: dict[str, Any]

    def __str__(self) -> str:
        settings = self.ranges | self.presets.get(self.prior, {})
        shown = [
            f"{key}={np.round(value, 6).tolist()}" for key, value in settings.items() if not isinstance(value, str)
        ]
        return " ".join([self.prior, "+".join(self.data), *shown])


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def draw(rng: np.random.Generator) -> Case:
    """An edge lies anywhere from the bulk of the splittings to far in their tail."""
    prior = str(rng.choice(PRIORS))
    fit = str(rng.choice(["osc", "nufit6.0", "bari2025", *ERRORS, *(["tables"] if NUFIT[0].exists() else [])]))
    other = str(rng.choice(OTHER_DATA))
    presets: dict[str, Any] = {}
    if fit in ERRORS:
        widths = {"dm21": [7.5e-5, 7.5e-5 * ERRORS[fit]], "splitting": [2.5e-3, 2.5e-3 * ERRORS[fit]]}
        presets[fit] = {"type": "oscillation", "convention": "dm31", **widths}
    if other == "measured":
        presets[other] = {"type": "sum-gaussian", "mean": rng.uniform(0.06, 0.12), "sd": log_uniform(rng, 0.002, 0.02)}
    above = 1 + log_uniform(rng, 1e-3, 0.1 + 4 * ERRORS.get(fit, 0.0))
    lowest = float(rng.choice([1e-6, log_uniform(rng, 1e-9, 5e-5), rng.uniform(6.8e-5, 7.3e-5)]))
    ranges = {}
    if prior in ("B", "C"):
        lightest = float(rng.choice([lowest, log_uniform(rng, 1e-3, 0.03)]))
        ranges["bounds"] = lightest, float(np.hypot(lightest, HEAVIEST * above))
    elif prior in ("D", "D-linear"):
        ranges["bounds"] = lowest, float(rng.choice([(HEAVIEST * above) ** 2, log_uniform(rng, 0.003, 0.1)]))
    elif prior == "E":
        ranges["bounds"] = lowest, FLOOR * above
    elif prior in ("sum", "lightest"):
        ends = log_uniform(rng, 1e-4, 0.01), log_uniform(rng, 0.012, 0.1)
        if prior == "sum":
            ends = float(rng.choice([0.01, 0.059, 0.1])), float(rng.choice([FLOOR * above, 1.0]))
        shape = str(rng.choice(["uniform", "loguniform"]))
        presets[prior] = {"type": "prior", "variable": prior, "dist": shape, "min": ends[0], "max": ends[1]}
        ranges["bounds"] = lowest, 10.0
    if prior in ("A", "B", "C", "anarchy-dirac", "anarchy-majorana") and ("bounds" not in ranges or rng.random() < 0.3):
        ranges["mu_range"] = log_uniform(rng, 1e-4, 0.01), log_uniform(rng, 0.015, 0.3)
        if len(prior) == 1:
            ranges["sigma_range"] = log_uniform(rng, 0.005, 0.3), log_uniform(rng, 0.5, 20)
    return Case(prior, [each for each in (fit, other) if each], ranges, presets)


def tabulated_terms() -> dict[str, Any]:
    """They are read once, since reading is not what is timed."""
    terms = {"chain": mobayes.sum_samples(np.abs(np.random.default_rng(0).normal(0, 0.08, 20_000)))}
    if NUFIT[0].exists():
        terms["tables"] = mobayes.read_osc_table(*NUFIT)
    return terms


def run(case: Case, terms: dict[str, Any], **options: Any) -> tuple[float, Any]:
    """The seconds that it took, and the Bayes factor."""
    named = "+".join(name for name in case.data if name not in terms)
    data = Study("D", named, presets=case.presets).analyses[0].likelihood.terms if named else ()
    likelihood = mobayes.Likelihood((*data, *(terms[name] for name in case.data if name in terms)))
    start = time.process_time()
    result = mobayes.evidence(case.prior, likelihood, presets=case.presets, **case.ranges, **options)
    return time.process_time() - start, result


def main(count: int = 200, seed: int = 0) -> None:
    terms, times = tabulated_terms(), []
    run(Case("B", ["osc", "legend2025"], {}, {}), terms)  # pays for the imports
    for index in range(count):
        case = draw(np.random.default_rng([seed, index]))
        times.append((run(case, terms)[0], str(case)))
    times.sort()
    for seconds, name in times[-5:]:
        report(name, seconds, "s")
    report(f"One Bayes factor, median of {count}", statistics.median(each for each, _ in times), "s")
    report(f"One Bayes factor, 95% of {count} are below", times[int(0.95 * count)][0], "s")
    report(f"One Bayes factor, worst of {count}", times[-1][0], "s", "0.2 for each evidence")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
