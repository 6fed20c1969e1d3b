"""The Asimov √Δχ² and the Bayesian sigma of spectra without fluctuations, against the true δCP.

An experiment that δCP does not affect, such as a reactor, has its curve against the exposure.
"""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from mobayes.core.errors import InputError, match_name, whole, within
from mobayes.core.formatting import Printable, Rows, with_error
from mobayes.core.threads import one_thread
from mobayes.experiments.assumptions import known, statement
from mobayes.experiments.experiment import AnyExperiment
from mobayes.experiments.loading import ExperimentLike, free_by_default, get_experiment
from mobayes.lbl.checks import require_allowed_delta
from mobayes.lbl.fitting import Fit, fit
from mobayes.lbl.spectra import spectrum
from mobayes.physics.masses import ORDERINGS, Ordering
from mobayes.scale import Verdict, checked_odds, odds_remarks

METHODS = ("llh", "bayes")
_COLUMNS = {"delta_chi2": "Δχ²", "sqrt_delta_chi2": "√Δχ²", "ln_b": "ln B", "sigma": "Bayesian σ"}


@dataclass(frozen=True, repr=False)
class Curve(Printable):
    """``records`` has an entry for each true ordering and true δCP. Its values are in favour of the truth."""

    experiment: AnyExperiment
    exposure: float  # the factor that was asked for
    records: list[dict[str, Any]]
    prior_odds: float = 1.0
    notes: tuple[str, ...] = ()

    def column(self, key: str, truth: str) -> list[Any]:
        """The values of a key along one true ordering's curve."""
        return [record[key] for record in self.records if record["truth"] == truth]

    @property
    def is_over_exposure(self) -> bool:
        return not _sees_delta(self.experiment)

    def remarks(self) -> list[str]:
        return list(self.notes)

    def rows(self) -> Rows:
        keys = [key for key in _COLUMNS if key in self.records[0]]
        rows = [["Truth", "Exposure" if self.is_over_exposure else "δCP/π", *(_COLUMNS[key] for key in keys)]]
        for record in self.records:
            cells = ["-" if math.isnan(record[key]) else f"{record[key]:z.2f}" for key in keys]
            if record.get("ln_b_error") and not math.isnan(record["ln_b"]):
                cells[keys.index("ln_b")] = with_error(record["ln_b"], record["ln_b_error"], 3)
            place = record["exposure"] if self.is_over_exposure else record["delta"] / math.pi
            rows.append([record["truth"], f"{place:z.3f}", *cells])
        return rows

    def blocks(self) -> list[str | Rows]:
        how_far = "up to" if self.is_over_exposure else "at"
        title = (
            f"Spectra of {self.experiment.name} without fluctuations, {how_far} {self.exposure:g} times its exposure."
        )
        if "sigma" in self.records[0]:
            title += "\nln B and its two-sided σ are negative where they favour the wrong ordering."
        return [title, self.rows(), *odds_remarks(self.prior_odds), statement(self.experiment)]

    def document(self) -> list[dict[str, Any]]:
        return self.records

    def flat_records(self) -> list[dict[str, Any]]:
        return [record | {"known": " ".join(record["known"])} for record in self.records]

    def latex_blocks(self) -> list[str | Rows]:
        caption = f"Spectra without fluctuations. Taken as known: {', '.join(known(self.experiment)) or 'nothing'}"
        return [self.rows(), caption, *odds_remarks(self.prior_odds)]


@one_thread()
def curve(
    experiment: ExperimentLike = None,
    *,
    exposure: float = 1.0,
    points: int = 24,
    methods: Iterable[str] = METHODS,
    prior_odds: float = 1.0,
    progress: Callable[[int, int], None] | None = None,
) -> Curve:
    """Fit each ordering's expected spectrum at ``points`` true values of δCP, in equal steps from −π.

    The other parameters have their true values. Δχ² is that of :func:`asimov`, and ln B that of :func:`fit`. If δCP
    plays no part, the steps are of the exposure, from 0 to ``exposure``.

    Args:
        experiment: Anything that ``get_experiment`` takes. The default is ``nova-free``.
        exposure: A factor on the experiment's own.
        points: The number of steps.
        methods: ``"llh"`` for Δχ², ``"bayes"`` for the exact Bayes factor, or both.
        prior_odds: Of NO over IO. They move the Bayesian sigmas, and neither Δχ² nor ln B.
        progress: Called with the number of fits done, and the number in all.
    """
    exposure, prior_odds = within(exposure, "The exposure", 1e-4, 1e4), checked_odds(prior_odds)
    points = whole(points, "The number of values of δCP", 1, 1000)
    chosen = {match_name(each, METHODS, "method") for each in ([methods] if isinstance(methods, str) else methods)}
    if not chosen:
        raise InputError("Give at least one method: llh or bayes.")
    base = get_experiment(free_by_default(experiment))
    experiment = base.with_exposure(exposure)
    no_evidence = experiment.design().why_no_likelihood()
    if no_evidence and chosen == {"bayes"}:
        raise InputError(no_evidence)
    notes = (no_evidence,) if no_evidence and "bayes" in chosen else ()
    if no_evidence:
        chosen = {"llh"}
    assumed = {"experiment": experiment.name, "known": known(experiment), "prior_odds": prior_odds}
    cases = [case for truth in ORDERINGS for case in _cases(base, truth, exposure, points)]
    records = []
    for done, (truth, factor, deltas) in enumerate(cases, start=1):
        scaled = experiment if factor == exposure else base.with_exposure(factor)
        fitted = fit(np.array([spectrum(truth, scaled, delta=delta) for delta in deltas]), scaled)
        columns = _columns(fitted, truth, chosen, prior_odds)
        for k, delta in enumerate(deltas):
            values = {key: float(column[k]) for key, column in columns.items()}
            records.append({"exposure": factor, "truth": truth, "delta": delta} | values | assumed)
        if progress:
            progress(done, len(cases))
    return Curve(experiment, exposure, records, prior_odds, notes)


def _sees_delta(experiment: AnyExperiment) -> bool:
    return "delta" in experiment.design().depends_on()


def _cases(
    experiment: AnyExperiment, truth: Ordering, exposure: float, points: int
) -> list[tuple[Ordering, float, list[float]]]:
    """Each factor on the exposure, with the true values of δCP that are fitted together there."""
    if not _sees_delta(experiment):
        return [
            (truth, exposure * (k + 1) / points, [experiment.priors().under(truth).delta.true]) for k in range(points)
        ]
    deltas = [math.pi * (2 * k / points - 1) for k in range(points)]
    for delta in deltas:
        require_allowed_delta(experiment, truth, delta)
    return [(truth, exposure, deltas)]


def _columns(fitted: Fit, truth: Ordering, methods: set[str], prior_odds: float) -> dict[str, Any]:
    """What each method says in favour of the truth, for every spectrum."""
    sign = 1 if truth == "NO" else -1
    columns: dict[str, Any] = {}
    if "llh" in methods:
        delta_chi2 = np.maximum(sign * fitted.delta_chi2, 0)
        columns |= {"delta_chi2": delta_chi2, "sqrt_delta_chi2": np.sqrt(delta_chi2)}
    if "bayes" in methods:
        verdict = Verdict(fitted.bayes.ln_b, prior_odds=prior_odds)
        columns["ln_b"], columns["ln_b_error"] = sign * verdict.ln_b, fitted.numerical_error
        columns["sigma"] = np.where(sign * verdict.ln_odds < 0, -verdict.sigma, verdict.sigma)
        columns["sigma_one_sided"] = sign * verdict.sigma_one_sided
    return columns
