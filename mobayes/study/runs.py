"""One run of an engine: its seed, doing it safely, and averaging repeats."""

import hashlib
import math
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

from mobayes.core.errors import ComputationError, MobayesError
from mobayes.core.version import __version__
from mobayes.inference.adaptive import Adaptive
from mobayes.inference.engines import Engine
from mobayes.inference.engines.quadrature import Quadrature
from mobayes.inference.input_check import InputCheck
from mobayes.inference.problem import Problem
from mobayes.likelihoods.custom import Custom
from mobayes.physics.masses import Ordering
from mobayes.results.bayes_factor import BayesFactor
from mobayes.results.evidence import IF_NARROW, Evidence, ZeroEvidenceError
from mobayes.results.paper import BAD_FIT
from mobayes.scale import ln_posterior_odds
from mobayes.study.case import Case

_PACKAGES = ("numpy", "scipy", "anesthetic", "dynesty", "pypolychord")
_LARGEST_PULL = 3.0  # in standard errors
_FEW_REPEATS = "With fewer than 3 repeats the error rests on the sampler's own estimate, which can be too small."


@dataclass(frozen=True, eq=False)
class Task:
    """One run: all that a child process or a worker on another machine needs for it."""

    problem: Problem
    repeat: int
    engine: Engine
    seed: int
    timeout: float
    isolated: bool

    @classmethod
    def of(cls, case: Case, ordering: Ordering, repeat: int) -> Self:
        """The seed is fixed by what the run is, not by when or where it happens. PolyChord needs it below 2³¹."""
        identity = (case.seed, case.prior.name, case.analysis.data, ordering, repeat)
        seed = int.from_bytes(hashlib.sha256(repr(identity).encode()).digest()[:4]) >> 1
        return cls(case.problem(ordering), repeat, case.engine, seed, case.timeout, case.isolated)


@dataclass(frozen=True)
class Outcome:
    evidence: Evidence
    versions: dict[str, str]  # where the run happened


Finished = Iterator[tuple[Task, Outcome | MobayesError]]


def execute(task: Task, cancelled: Callable[[], bool]) -> Outcome:
    """Do a run; in a child process if a sampler or the user's own code could crash or hang."""
    if task.isolated:
        from mobayes.core.child_process import isolated

        return isolated(partial(_run, task), task.timeout, cancelled)
    return _run(task)


def _run(task: Task) -> Outcome:
    problem, start = task.problem, time.process_time()
    try:
        if task.engine.stochastic and any(isinstance(term, Custom) for term in problem.likelihood.factors):
            Adaptive(tolerance=0.1).locate(problem)  # a sampler would search for ever where there is no likelihood
        evidence = task.engine.run(problem, task.seed)
    except ZeroEvidenceError:
        evidence = Evidence.zero()
    if task.engine.stochastic and not evidence.is_zero:
        evidence = replace(evidence, runs=1, cpu_seconds=time.process_time() - start)
        with suppress(ComputationError):  # the sampler's result stands without its cross-check
            evidence = replace(evidence, quadrature_ln_z=Quadrature(tolerance=1e-4).run(problem).ln_z)
    versions = {name: _version(name) for name in _PACKAGES if name in sys.modules}
    return Outcome(evidence, {"mobayes": __version__, "python": sys.version.split()[0]} | versions)


def _version(package: str) -> str:
    """PolyChord before 1.20.1 does not state its version."""
    return getattr(sys.modules[package], "__version__", "unknown")


def average(runs: Sequence[Evidence]) -> Evidence:
    """The mean of repeats. Each standard error is from their scatter, or from their own errors if those are larger."""
    if len(runs) == 1 or runs[0].is_zero:
        return runs[0]
    import statistics  # only samplers repeat, and it is slow to import

    def moments(values: list[float], errors: list[float]) -> tuple[float, float, float]:
        std, own = statistics.stdev(values), math.sqrt(statistics.fmean(error**2 for error in errors))
        return statistics.fmean(values), max(std, own) / math.sqrt(len(values)), std

    ln_z, ln_z_error, ln_z_std = moments([run.ln_z for run in runs], [run.ln_z_error for run in runs])
    # Every run's ln Z is high by KL/(2 nlive), which is half its own variance. Repeats do not average that away.
    ln_z_error = max(ln_z_error, statistics.fmean(run.ln_z_error**2 for run in runs) / 2)
    kl, kl_error, kl_std = moments([run.kl for run in runs], [run.kl_error for run in runs])
    return Evidence(
        ln_z,
        ln_z_error,
        kl,
        kl_error,
        "standard error of the mean",
        runs=len(runs),
        ln_z_std=ln_z_std,
        kl_std=kl_std,
        quadrature_ln_z=runs[0].quadrature_ln_z,
        cpu_seconds=statistics.fmean(run.cpu_seconds or 0.0 for run in runs),
        nested_runs=tuple(chain for run in runs for chain in run.nested_runs),
    )


def error_of_ln_b(normal: Evidence, inverted: Evidence) -> tuple[float, list[str]]:
    """The engine's error in ln Z(NO) − ln Z(IO), with any remarks on it.

    The quadrature's errors are bounds, which add. A sampler's are independent, and can be too small: one that misses
    the quadrature's ln B by more than three standard errors gets that distance as its error.
    """
    if not normal.runs or not inverted.runs:
        return normal.ln_z_error + inverted.ln_z_error, []
    error = math.hypot(normal.ln_z_error, inverted.ln_z_error)
    if normal.quadrature_ln_z is not None and inverted.quadrature_ln_z is not None:
        quadrature = normal.quadrature_ln_z - inverted.quadrature_ln_z
        distance = abs(normal.ln_z - inverted.ln_z - quadrature)
        if distance > _LARGEST_PULL * error:
            return distance, [f"The sampler misses the quadrature's ln B = {quadrature:z.3f}. The error spans both."]
    if min(normal.runs, inverted.runs) < 3:
        return error, [_FEW_REPEATS]
    return error, []


def bayes_factor(
    normal: Sequence[Evidence],
    inverted: Sequence[Evidence],
    *,
    data: str,
    label: str,
    tex: str,
    settings: dict[str, Any],
    input_check: InputCheck,
    version: str = __version__,
    prior_odds: float = 1.0,
) -> BayesFactor:
    """Combine the runs of both orderings. ``version`` is that of the mobayes that did them."""
    no, io = average(normal), average(inverted)
    error, remarks = error_of_ln_b(no, io)
    if no.is_zero and io.is_zero:
        raise ComputationError(f"The likelihood of {label} is zero wherever the quadrature looked. {IF_NARROW}")
    if no.is_zero or io.is_zero:
        allowed, other = ("IO", "NO") if no.is_zero else ("NO", "IO")
        remarks = [
            f"Only {allowed} is allowed: the likelihood of {other} is zero wherever it was searched. {IF_NARROW}"
        ]
        error, input_check = 0.0, replace(input_check, error=0.0)
    favoured = "NO" if ln_posterior_odds(no.ln_z - io.ln_z, prior_odds) >= 0 else "IO"
    if input_check.poor_fits == (favoured,):  # where both fit badly, the check has said so
        remarks.append(f"{BAD_FIT}.")
    return BayesFactor(
        param=settings["prior"]["name"],
        data=data,
        engine=settings["engine"]["name"],
        NO=no,
        IO=io,
        ln_b_error=math.hypot(error, input_check.error),
        likelihood="+".join(term["name"] for term in settings["terms"]),
        settings=settings,
        notes=(*input_check.notes, *remarks),
        input_error=input_check.error,
        inputs=input_check.inputs,
        label=label,
        tex=tex,
        mobayes_version=version,
        prior_odds=prior_odds,
    )
