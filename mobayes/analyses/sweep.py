"""ln B of every prior at many points of a :class:`VariedAnalysis`, in as few calls of the engine as possible."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from mobayes.analyses.axes import FieldAxis
from mobayes.analyses.varied_analysis import Point, VariedAnalysis
from mobayes.core.errors import InputError, MobayesError
from mobayes.core.progress import counted
from mobayes.inference.engines import Engine
from mobayes.inference.engines.quadrature import Quadrature
from mobayes.inference.fit.screening import fit_badly
from mobayes.inference.solution import Solution, solve
from mobayes.likelihoods.term import Likelihood, Term
from mobayes.priors import Prior
from mobayes.results.bayes_factor import BayesFactor
from mobayes.results.paper import POOR_FIT
from mobayes.results.scan import BAD_FIT
from mobayes.study.case import Case, Inspection, is_users
from mobayes.study.executor import Progress, compute
from mobayes.study.runs import bayes_factor
from mobayes.study.study import Study

TOLERANCE = 5e-4  # of each ln Z, and so 1e-3 in ln B, unless the user sets it

Pulls = Sequence[Sequence[float]] | None


def quadrature_of(study: Study) -> Quadrature:
    """The quadrature of a study's sweeps."""
    if isinstance(study.engine, Quadrature) and "tolerance" in study.options:
        return study.engine
    return Quadrature(TOLERANCE)


@dataclass(frozen=True)
class Sweeper:
    """What all the sweeps of one analysis share."""

    study: Study
    varied: VariedAnalysis
    quadrature: Quadrature
    workers: int | None
    progress: Progress | None

    def by_engine(self, points: Sequence[Point], with_kl: bool) -> "Sweep":
        """With the engine that the user chose."""
        if self.study.engine.stochastic:
            return _ExecutedSweep(self, points, None, self.study.engine)
        return self.by_quadrature(points, with_kl=with_kl)

    def by_quadrature(self, points: Sequence[Point], pulls: Pulls = None, with_kl: bool = False) -> "Sweep":
        """``pulls`` says, for each point of a forecast, by how many errors each future number misses the truth."""
        parts: list[Prior | Term] = [*self.varied.priors, *self.varied.analysis.likelihood.terms]
        if "timeout" in self.study.options and any(map(is_users, parts)):  # only a child process can be stopped
            return _ExecutedSweep(self, points, pulls, self.quadrature)
        return _SolvedSweep(self, points, pulls, with_kl)


class Sweep:
    """Arrays over [point, prior]. Where a point is refused ``ln_b`` is NaN, and ``refusals`` says why."""

    def __init__(self, sweeper: Sweeper, points: Sequence[Point]) -> None:
        self.sweeper, self.varied, self.points = sweeper, sweeper.varied, points
        shape = len(points), len(self.varied.priors)
        self.ln_b, self.ln_b_error = np.full(shape, np.nan), np.full(shape, np.nan)
        self.input_error, self.fits_badly = np.zeros(shape), np.zeros(shape, dtype=bool)
        self.refusals: dict[tuple[int, int], MobayesError] = {}

    def _prepared(self, pulls: Pulls) -> dict[int, Likelihood]:
        """The likelihood of each row that has one. The others are refused."""
        likelihoods = {}
        for row, point in enumerate(counted(self.points, "Preparing points")):
            try:
                likelihoods[row] = self.varied.likelihood_at(point, None if pulls is None else pulls[row])
            except InputError as error:
                self.refusals |= {(row, column): error for column in range(len(self.varied.priors))}
        return likelihoods

    def result(self, row: int, column: int) -> BayesFactor:
        """The full result at one point, under one prior."""
        raise NotImplementedError


@dataclass(frozen=True)
class _Chunk:
    """One call of ``solve``: some rows of a sweep, with some of its columns."""

    rows: list[int]
    columns: list[int]
    solution: Solution


class _SolvedSweep(Sweep):
    """The points that share their priors are solved together."""

    def __init__(self, sweeper: Sweeper, points: Sequence[Point], pulls: Pulls, with_kl: bool) -> None:
        super().__init__(sweeper, points)
        self._likelihoods, self._with_kl = self._prepared(pulls), with_kl
        self._checks_fit = pulls is None  # a band does not show it, and it can cost far more than ln B
        self._chunks: list[_Chunk] = []
        self._chunk_of = np.zeros(self.ln_b.shape, dtype=int)
        varied = self.varied
        fixed = {column: prior for column, prior in enumerate(varied.priors) if not varied.changes(prior)}
        self._solve(list(self._likelihoods), fixed)
        if len(fixed) == len(varied.priors):
            return
        groups: dict[Point, list[int]] = {}
        for row in self._likelihoods:
            groups.setdefault(varied.edges_at(points[row]), []).append(row)
        for rows in counted(groups.values(), "Values of the prior's range"):
            changed = {}
            for column, prior in enumerate(varied.priors_at(points[rows[0]])):
                if isinstance(prior, InputError):
                    self.refusals |= {(row, column): prior for row in rows}
                elif column not in fixed:
                    changed[column] = prior
            self._solve(rows, changed)

    def _solve(self, rows: list[int], priors: dict[int, Prior]) -> None:
        """Priors that differ in the nature of the neutrino see different likelihoods, and so are solved apart."""
        for nature in dict.fromkeys(prior.majorana_probability for prior in priors.values()) if rows else ():
            self._solve_alike(rows, {k: prior for k, prior in priors.items() if prior.majorana_probability == nature})

    def _solve_alike(self, rows: list[int], priors: dict[int, Prior]) -> None:
        likelihoods = [self._likelihoods[row] for row in rows]
        tolerance, prior_odds = self.sweeper.quadrature.tolerance, self.sweeper.study.prior_odds
        solution = solve(list(priors.values()), likelihoods, tolerance, self._with_kl, prior_odds)
        chunk = _Chunk(rows, list(priors), solution)
        block = np.ix_(rows, chunk.columns)
        self.ln_b[block], self.ln_b_error[block] = solution.ln_b, solution.ln_b_error
        self.input_error[block] = solution.input_error
        if self._checks_fit:
            self.fits_badly[block] = solution.fits_badly & ~np.isnan(solution.ln_b)
        self.refusals |= {(rows[i], chunk.columns[j]): error for (i, j), error in solution.refusals.items()}
        self._chunk_of[block] = len(self._chunks)
        self._chunks.append(chunk)

    def result(self, row: int, column: int) -> BayesFactor:
        chunk, study = self._chunks[self._chunk_of[row, column]], self.sweeper.study
        solution, i, j = chunk.solution, chunk.rows.index(row), chunk.columns.index(column)
        input_check = solution.input_check(i, j)
        analysis = self.varied.analysis.with_likelihood(self._likelihoods[row])
        if self.fits_badly[row, column]:
            input_check = replace(input_check, notes=(*input_check.notes, f"{BAD_FIT}."))
        inspection = Inspection(input_check, [term.settings() for term in analysis.likelihood.terms], [])
        case = Case(solution.priors[j], analysis, self.sweeper.quadrature, study.seed, inspection, study.timeout, False)
        return bayes_factor(
            [solution.evidence(i, j, "NO")],
            [solution.evidence(i, j, "IO")],
            data=analysis.data,
            label=analysis.label,
            tex=analysis.tex,
            settings=case.settings(),
            input_check=input_check,
            prior_odds=study.prior_odds,
        )


class _ExecutedSweep(Sweep):
    """Each point has runs of its own, which the executor does."""

    def __init__(self, sweeper: Sweeper, points: Sequence[Point], pulls: Pulls, engine: Engine):
        super().__init__(sweeper, points)
        cases: dict[tuple[int, int], Case] = {}
        for row, likelihood in self._prepared(pulls).items():
            analysis = self.varied.analysis.with_likelihood(likelihood)
            for column, prior in enumerate(self.varied.priors_at(points[row])):
                if isinstance(prior, InputError):
                    self.refusals[row, column] = prior
                    continue
                try:
                    cases[row, column] = sweeper.study.case(prior, analysis, engine)
                except InputError as error:
                    self.refusals[row, column] = error
        results = compute(sweeper.study, sweeper.workers, sweeper.progress, list(cases.values())) if cases else []
        self._results = dict(zip(cases, results, strict=True))
        for at, result in self._results.items():
            self.ln_b[at], self.ln_b_error[at] = result.ln_b, result.ln_b_error
            self.input_error[at] = result.input_error
            best_is_unknown = np.array([math.nan])
            (badly,) = fit_badly("NO" if result.ln_odds >= 0 else "IO", [cases[at].likelihood], best_is_unknown)
            self.fits_badly[at] = badly

    def result(self, row: int, column: int) -> BayesFactor:
        return self._results[row, column]


def sweep_notes(sweep: Sweep, several: bool) -> list[str]:
    """Why points are missing, and each prior's notes where its inputs matter most; or all notes, from a sampler."""
    study, varied = sweep.sweeper.study, sweep.varied
    notes, sampled, of_fit = list(study.idle_notes()), study.engine.stochastic, (POOR_FIT, BAD_FIT)
    notes += [] if varied.future is None else varied.future.notes()
    within = f" with {varied.analysis.label}" if several else ""
    for axis in varied.axes:
        if isinstance(axis, FieldAxis) and axis.added is None and axis.name not in varied.analysis.sources:
            notes.append(f"{varied.analysis.label} lacks {axis.name}, so {axis.setting.name} does not change it.")
        elif isinstance(axis, FieldAxis) and varied.future and axis.name not in varied.future.sources:
            notes.append(f"{axis.name} is scanned, but is not future: it keeps its other values, and does not scatter.")
    for column, name in enumerate(varied.prior_names):
        missing = np.isnan(sweep.ln_b[:, column])
        if missing.any():
            reason = sweep.refusals[int(missing.argmax()), column]
            where = f" at {missing.sum()} of the values" if varied.axes else ""
            notes.append(f"Prior {name}{within} has no result{where}. {reason}")
        rows = np.flatnonzero(~missing)
        if len(rows) and not sampled:
            rows = rows[[sweep.input_error[rows, column].argmax()]]
        notes += [
            note for row in rows.tolist() for note in sweep.result(row, column).notes if not note.startswith(of_fit)
        ]
    bad = sweep.fits_badly.any(axis=1)
    if bad.any() and len(varied.axes) == 1:
        edges = np.flatnonzero(np.diff(bad, prepend=False, append=False)).reshape(-1, 2)
        stretches = [f"from {sweep.points[i][0]:.4g} to {sweep.points[j - 1][0]:.4g}" for i, j in edges]
        notes.append(f"{BAD_FIT}{within} {', and '.join(stretches)}.")
    elif bad.any() and varied.axes:
        notes.append(f"{BAD_FIT}{within} at {bad.sum():,} of the {bad.size:,} points.")
    if varied.truth is not None and sampled and len(varied.axes) < 2:
        notes.append("The expected band and the chances come from quadrature.")
    return notes
