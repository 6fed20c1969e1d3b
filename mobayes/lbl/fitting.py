"""The likelihood fit and the exact Bayes factor of one spectrum or many."""

import math
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
from scipy.special import chdtrc

from mobayes.core.formatting import Printable, Rows, by_row, flattened
from mobayes.core.pool import Workers
from mobayes.experiments.assumptions import known, statement
from mobayes.experiments.counts import Counts, as_counts
from mobayes.experiments.experiment import AnyExperiment
from mobayes.experiments.loading import ExperimentLike, free_by_default, get_experiment
from mobayes.experiments.parameters import PARAMETERS
from mobayes.experiments.spectra import Spectra
from mobayes.globalfit.goodness import WORST_P_VALUE, degrees_of_freedom
from mobayes.globalfit.mean_likelihood import MeanLikelihood
from mobayes.lbl.global_fit import global_fit, varied_parameters
from mobayes.physics.masses import ORDERINGS, Array
from mobayes.scale import Verdict, checked_odds, odds_remarks, plain

_OUTSIDE_PRIORS = 25.0  # the χ² that the priors may cost before they are said to miss the counts
_BLOCK, _DETAILED_BLOCK = 25_000, 100  # toys that are fitted together, with a table of the counts and without
_MAIN = ("dm32", "delta", "s23sq", "energy_scale")  # the parameters in the first table
_HEADINGS = {
    "dm32": "dm32 [eV²]",
    "dm21": "dm21 [eV²]",
    "theta12": "theta12 [rad]",
    "theta13": "theta13 [rad]",
    "density": "density [factor]",
}
_SHARING = "The experiments share the oscillation parameters. Each has its own pulls, and each path its own density."


@dataclass(frozen=True, eq=False, repr=False)
class Fit(Printable):
    """Each attribute is a number for one spectrum, and an array for many."""

    experiment: AnyExperiment
    counts: Any
    chi2_no: Any
    chi2_io: Any
    best: dict[str, Any]  # dm32_no, dm32_io, and likewise for every other free parameter
    prior_odds: float = 1.0  # of NO over IO, in both verdicts
    workers: Workers = Workers()  # noqa: RUF009, since it is frozen

    @property
    def dm32_no(self) -> Any:
        return self.best["dm32_no"]

    @property
    def dm32_io(self) -> Any:
        return self.best["dm32_io"]

    @property
    def delta_chi2(self) -> Any:
        return self.chi2_io - self.chi2_no

    @property
    def ln_b(self) -> Any:
        """The exact ln B, whether or not the counts fit."""
        return plain(self._by_toy(self._evidences["NO"].ln_z - self._evidences["IO"].ln_z))

    @property
    def ln_b_error(self) -> Any:
        """Its standard error, with any that the experiment states for its model of real events."""
        return plain(np.hypot(self.numerical_error, self.experiment.ln_b_error()))

    @property
    def numerical_error(self) -> Any:
        """Of ln B: zero from a quadrature, which is good to 0.003."""
        return plain(self._by_toy(np.hypot(self._evidences["NO"].error, self._evidences["IO"].error)))

    @property
    def degrees_of_freedom(self) -> int:
        return degrees_of_freedom([Spectra(self.experiment)], self.experiment.priors())

    @property
    def p_value(self) -> Any:
        """Of the better ordering's χ², by the χ² distribution."""
        return plain(chdtrc(self.degrees_of_freedom, np.minimum(self.chi2_no, self.chi2_io)))

    @property
    def fits_neither(self) -> Any:
        return self.p_value < WORST_P_VALUE

    @property
    def outside_priors(self) -> Any:
        """Whether the counts fit only where neither ordering's priors reach."""
        within_priors = np.minimum(self._evidences["NO"].lowest_chi2, self._evidences["IO"].lowest_chi2)
        return plain(self._by_toy(within_priors) - np.minimum(self.chi2_no, self.chi2_io) > _OUTSIDE_PRIORS)

    @property
    def has_no_bayes_verdict(self) -> Any:
        return self.fits_neither | self.outside_priors

    @property
    def llh(self) -> Verdict:
        """Δχ² on the common scale; NaN for counts that fit neither ordering."""
        delta_chi2 = plain(np.where(self.fits_neither, np.nan, self.delta_chi2))
        return Verdict(delta_chi2 / 2, delta_chi2, prior_odds=self.prior_odds)

    @property
    def bayes(self) -> Verdict:
        """The exact Bayes factor on the common scale; NaN for counts that fit neither ordering within its priors.

        Far outside the priors, ln B says only whose prior ends nearer to the counts, and can be large for either.
        """
        return Verdict(plain(np.where(self.has_no_bayes_verdict, np.nan, self.ln_b)), prior_odds=self.prior_odds)

    @property
    def known(self) -> dict[str, Any]:
        """The parameters that both verdicts take as known."""
        return known(self.experiment)

    @cached_property
    def _evidences(self) -> dict[str, MeanLikelihood]:
        """Each ordering's likelihood over its priors. Computed when first needed."""
        blocks = _blocks(self.experiment, self.counts)
        found = np.concatenate(
            list(self.workers.map(partial(_evidences, self.experiment), blocks, "Bayes factors")), axis=-1
        )
        return {ordering: MeanLikelihood(*each) for ordering, each in zip(ORDERINGS, found, strict=True)}

    def _by_toy(self, flat: Any) -> Any:
        return flat.reshape(self.counts.shape[:-1])

    def notes(self) -> list[str]:
        """Why a verdict is missing, if one is, any unequal prior odds, and what was taken as known."""
        sharing = [_SHARING] if len(self.experiment.members()) > 1 else []
        no_evidence = self.experiment.design().why_no_likelihood()
        reasons = [*self._why_no_verdict(), *([no_evidence] if no_evidence else [])]
        if error := self.experiment.ln_b_error():
            reasons.append(f"For real events, this model of {self.experiment.name} may miss any ln B by ±{error:g}.")
        return [*reasons, *odds_remarks(self.prior_odds), *sharing, statement(self.experiment)]

    def _why_no_verdict(self) -> list[str]:
        if np.ndim(self.chi2_no):
            misfits = np.sum(self.fits_neither)
            return [f"{misfits:,} of the spectra fit neither ordering."] if misfits else []
        if self.fits_neither:
            return [
                f"These counts fit neither ordering: χ² = {min(self.chi2_no, self.chi2_io):.1f} for "
                f"{self.degrees_of_freedom} degrees of freedom. There is no verdict. Check the experiment."
            ]
        if self.outside_priors:
            return [
                "The best fit is far outside the experiment's priors, so the Bayes factor gives no verdict. Check the "
                "counts, or widen the priors in an experiment file."
            ]
        return []

    def to_dict(self) -> dict[str, Any]:
        keys = ("chi2_no", "chi2_io", "delta_chi2", "degrees_of_freedom", "p_value", "fits_neither", "outside_priors")
        record = {"experiment": self.experiment.name, **{key: getattr(self, key) for key in keys}, "known": self.known}
        bayes = self.bayes.to_dict() | {"ln_b_error": self.ln_b_error}
        return record | self.best | {"llh": self.llh.to_dict(), "bayes": bayes, "notes": self.notes()}

    def flat_records(self) -> list[dict[str, Any]]:
        """A row for each spectrum."""
        return by_row(flattened(self.to_dict()))

    def blocks(self) -> list[str | Rows]:
        if np.ndim(self.chi2_no):
            return [f"Fits of {self.chi2_no.size:,} spectra of {self.experiment.name}", self.llh.rows(), *self.notes()]
        fits = self._best_fit_tables()
        title = f"Experiment {self.experiment.name}: Δχ² = χ²(IO) − χ²(NO) = {self.delta_chi2:z.3f}"
        if self.fits_neither:
            return [title, *fits, *self.notes()]
        return [title, *fits, self.verdict_rows(), *self.notes()]

    def verdict_rows(self, *others: tuple[str, Verdict]) -> Rows:
        """A row on the common scale for each of the others, for the fit, and for the exact Bayes factor."""
        verdicts = [["", "Favoured", "ln B", "B", "p(NO)", "σ two-sided", "σ one-sided"]]
        of_model = self.experiment.ln_b_error()
        methods = [
            (label, verdict, of_model) for label, verdict in (*others, ("Fit, ln B = Δχ²/2 (profiled)", self.llh))
        ]
        methods.append(("Exact Bayes factor", self.bayes, self.ln_b_error))
        for label, verdict, error in methods:
            cells = verdict.scale_cells(error or 0.003)
            if not (error or np.isnan(verdict.ln_b)):
                cells["ln_b"] = f"{verdict.ln_b:z.3f}"
            verdicts.append([label, "-" if np.isnan(verdict.ln_b) else verdict.favoured, *cells.values()])
        return verdicts

    def _best_fit_tables(self) -> list[Rows]:
        """The parameters that a long baseline measures, with χ², and then a row for each of the others."""
        names = [key.removesuffix("_no") for key in self.best if key.endswith("_no")]
        main = [name for name in names if name in _MAIN]
        fits = [["", "χ²", *(_HEADINGS.get(name, name) for name in main)]]
        for side in ("no", "io"):
            fits.append([side.upper(), f"{getattr(self, f'chi2_{side}'):.3f}", *(self._cell(n, side) for n in main)])
        others = [
            [_HEADINGS.get(name, name), self._cell(name, "no"), self._cell(name, "io")]
            for name in names
            if name not in main
        ]
        return [fits, [["Also fitted", "NO", "IO"], *others]] if others else [fits]

    def _cell(self, name: str, side: str) -> str:
        layout = ".4e" if name in ("dm32", "dm21") else "z.3f" if name in _MAIN else "z.4f"
        return format(self.best[f"{name}_{side}"], layout)


def fit(
    counts: Counts,
    experiment: ExperimentLike = None,
    *,
    prior_odds: float = 1.0,
    workers: int | None = None,
    scheduler: str | None = None,
) -> Fit:
    """Find the global minimum of χ² = 2 Σ [μ − n + n ln(n/μ)], plus any penalties, under each ordering.

    The result also gives the exact Bayes factor: the ratio of the means of exp(−χ²/2) over the two orderings' priors.

    Args:
        counts: A counts file, one for each experiment of a joint analysis, or an array [..., bin] of spectra.
        experiment: Anything that ``get_experiment`` takes. The default is ``nova-free``.
        prior_odds: Of NO over IO. They move the verdicts' p(NO) and sigmas, and not ln B.
        workers: Local processes that share many spectra. The numbers are the same however they are shared.
        scheduler: The address of a Dask scheduler, whose workers then do so.
    """
    prior_odds, where = checked_odds(prior_odds), Workers.of(workers, scheduler)
    experiment = get_experiment(free_by_default(experiment))
    array = as_counts(counts, experiment)
    idle = {*PARAMETERS, "density"} - {"dm32"} - experiment.design().depends_on()
    names = [name for name in varied_parameters(experiment) if name not in idle]
    found = where.map(partial(_best_fits, experiment, names), _blocks(experiment, array), "Fits")
    normal, inverted = np.concatenate(list(found), axis=-1).reshape(2, -1, *array.shape[:-1])
    best = {
        f"{name}_{side}": plain(values)
        for side, columns in (("no", normal), ("io", inverted))
        for name, values in zip(names, columns[1:], strict=True)
    }
    return Fit(experiment, array, plain(normal[0]), plain(inverted[0]), best, prior_odds, where)


def _blocks(experiment: AnyExperiment, counts: Any) -> list[Any]:
    """Of counts [toy, bin]. They do not depend on the workers."""
    flat = counts.reshape(-1, counts.shape[-1])
    if len(flat) <= _DETAILED_BLOCK:
        return [flat]
    size = _BLOCK if global_fit(experiment).fits_quickly() else _DETAILED_BLOCK
    return np.array_split(flat, math.ceil(len(flat) / size))


def _best_fits(experiment: AnyExperiment, names: list[str], counts: Any) -> Array:
    """χ² and then those parameters, as [ordering, quantity, toy]."""
    fits = map(global_fit(experiment, counts).best_fit, ORDERINGS)
    return np.array([[np.maximum(each.chi2, 0), *(each.point[name] for name in names)] for each in fits])


def _evidences(experiment: AnyExperiment, counts: Any) -> Array:
    """The fields of a ``MeanLikelihood``, as [ordering, field, toy]."""
    return np.array(list(map(global_fit(experiment, counts).evidence, ORDERINGS)))
