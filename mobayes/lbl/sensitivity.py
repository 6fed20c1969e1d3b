"""What an experiment can expect: each method's median verdict and rate of wrong verdicts, by true δCP and exposure."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from mobayes.core.errors import InputError, checked_seed, match_name, whole, within
from mobayes.core.files import PathLike
from mobayes.core.formatting import Printable, Rows
from mobayes.core.pool import Workers
from mobayes.core.threads import one_thread
from mobayes.experiments.assumptions import known, statement
from mobayes.experiments.experiment import AnyExperiment
from mobayes.experiments.loading import ExperimentLike, free_by_default, get_experiment
from mobayes.lbl.checks import require_independent, require_priors
from mobayes.lbl.classifier import Classifier, training_size
from mobayes.lbl.comparison import METHODS, ln_b_by_method, network_for
from mobayes.lbl.fitting import fit
from mobayes.lbl.global_fit import global_fit
from mobayes.lbl.network import NO_TENSORFLOW, can_train
from mobayes.lbl.spectra import spectrum
from mobayes.lbl.toys import SENSITIVITY, rate_error
from mobayes.physics.masses import ORDERINGS, Array, Ordering
from mobayes.scale import Verdict, checked_odds, ln_posterior_odds, odds_remarks

MAX_TOYS = 20_000_000  # in all
_TOYS_AT_ONCE = 6000  # from a table, which fits many together more quickly


@dataclass(frozen=True, repr=False)
class Sensitivity(Printable):
    """``records`` has an entry for each exposure, true ordering, true δCP and method."""

    experiment: AnyExperiment
    toys: int  # behind each entry
    records: list[dict[str, Any]]
    notes: tuple[str, ...]
    prior_odds: float = 1.0

    def values(self, key: str) -> list[Any]:
        """The distinct values of a key, in order."""
        return list(dict.fromkeys(record[key] for record in self.records))

    def select(self, **wanted: Any) -> list[dict[str, Any]]:
        """The records that have all of these values."""
        return [record for record in self.records if wanted.items() <= record.items()]

    def remarks(self) -> list[str]:
        return list(self.notes)

    def rows(self) -> Rows:
        methods = self.values("method")
        rows = [["Truth", "Exposure", "δCP/π", *(f"{METHODS[m]}: {what}" for m in methods for what in ("σ", "wrong"))]]
        for start in range(0, len(self.records), len(methods)):
            group = self.records[start : start + len(methods)]
            first = group[0]
            cells = [text for each in group for text in (f"{each['median_sigma']:z.2f}", f"{each['p_wrong']:.1%}")]
            rows.append([first["truth"], f"{first['exposure']:g}", f"{first['delta'] / math.pi:.2f}", *cells])
        return rows

    def blocks(self) -> list[str | Rows]:
        return [
            f"Sensitivity of {self.experiment.name}, from {self.toys:,} toys a row; a rate is good to "
            f"{50 / math.sqrt(self.toys):.1f} points or better.\n"
            "σ is the median verdict, two-sided, and negative where it favours the wrong ordering.",
            self.rows(),
            *odds_remarks(self.prior_odds),
            statement(self.experiment),
        ]

    def document(self) -> list[dict[str, Any]]:
        return self.records

    def flat_records(self) -> list[dict[str, Any]]:
        return [record | {"known": " ".join(record["known"])} for record in self.records]

    def latex_blocks(self) -> list[str | Rows]:
        caption = f"Median two-sided sigma. Taken as known: {', '.join(known(self.experiment)) or 'nothing'}"
        return [self.rows(), caption, *odds_remarks(self.prior_odds)]


class _TrueCase(NamedTuple):
    truth: Ordering
    number: int  # of the value of δCP
    delta: float


@one_thread()
def sensitivity(
    experiment: ExperimentLike = None,
    *,
    exposures: Iterable[float] | None = None,
    points: int = 12,
    toys: int | None = None,
    methods: Iterable[str] = tuple(METHODS),
    model: Classifier | PathLike | None = None,
    train_toys: int | None = None,
    seed: int = 0,
    prior_odds: float = 1.0,
    progress: Callable[[int, int], None] | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
) -> Sensitivity:
    """Poisson toys at ``points`` values of δCP around the circle, with the other parameters at their true values.

    Args:
        experiment: Anything that ``get_experiment`` takes. The default is ``nova-free``.
        exposures: Factors on the experiment's own. The default is 1, 2 and 4, or 1 if it is too detailed for a table.
        points: The number of true values of δCP. An experiment that δCP does not affect has one.
        toys: The number for each ordering, exposure and δCP. The default is 500, or 50 in that case.
        methods: Any of ``"llh"``, ``"bayes"`` and ``"nn"``.
        model: A classifier or its file, for a single exposure. By default a network is trained for each.
        train_toys: The number of each ordering for that training. The default is 500,000, or less as for ``train``.
        seed: Of the toys and the training.
        prior_odds: Of NO over IO. They move the sigmas and the rates of wrong verdicts, and not ln B.
        progress: Called with the number of points done, and the number in all.
        workers, scheduler: Where the toys are fitted, as for ``fit``.
    """
    base, seed = get_experiment(free_by_default(experiment)), checked_seed(seed)
    prior_odds, where = checked_odds(prior_odds), Workers.of(workers, scheduler)
    quick = global_fit(base).fits_quickly()
    if exposures is None:
        exposures = (1, 2, 4) if quick else (1,)
    if toys is None:
        toys = 500 if quick else 50
    factors = sorted({within(each, "An exposure", 1e-4, 1e4) for each in exposures})
    chosen = {match_name(each, METHODS, "method") for each in ([methods] if isinstance(methods, str) else methods)}
    points, toys = whole(points, "The number of values of δCP", 1, 1000), whole(toys, "The number of toys", 10, 10**6)
    if "delta" not in base.design().depends_on():
        points = 1
    if not (factors and chosen) or 2 * len(factors) * points * toys > MAX_TOYS:
        raise InputError(f"Give at least one exposure and one method, and at most {MAX_TOYS:,} toys in all.")
    if chosen == {"nn"} and model is None and not can_train():
        raise InputError(NO_TENSORFLOW)
    if model is not None and (len(factors) > 1 or "nn" not in chosen):
        raise InputError("A model is a network for one exposure. Give that one exposure, or let each be trained.")
    train_toys = training_size(train_toys, base, 500_000)
    if chosen == {"llh"}:
        require_independent(base)
    else:
        require_priors(base)
    records, cells = [], [_TrueCase(truth, k, math.tau * k / points) for truth in ORDERINGS for k in range(points)]
    assumed = {"experiment": base.name, "known": known(base), "prior_odds": prior_odds}
    for done, factor in enumerate(factors):
        scaled = base.with_exposure(factor)
        network = network_for(scaled, model, train_toys, seed) if "nn" in chosen else None
        together = max(_TOYS_AT_ONCE // toys, 1) if quick else 1
        groups = [cells[start : start + together] for start in range(0, len(cells), together)]
        judged = where.map(partial(_verdicts, scaled, network, chosen, toys, seed), groups, "Points")
        for number, (group, verdicts) in enumerate(zip(groups, judged, strict=True)):
            for place, cell in enumerate(group):
                own = slice(place * toys, (place + 1) * toys)
                for method, (ln_b, silent) in verdicts.items():
                    about = {"exposure": factor, "truth": cell.truth, "delta": cell.delta, "method": method}
                    records.append(about | _summarise(ln_b[own], silent[own], cell.truth, prior_odds) | assumed)
            if progress:
                progress(done * len(cells) + number * together + len(group), len(factors) * len(cells))
    notes = _notes(base, records, "nn" in chosen, network.largest_ln_b if network else math.inf)
    return Sensitivity(base, toys, records, notes, prior_odds)


def _verdicts(
    experiment: AnyExperiment,
    network: Classifier | None,
    methods: set[str],
    toys: int,
    seed: int,
    cells: list[_TrueCase],
) -> dict[str, tuple[Array, Any]]:
    """By method: ln B for the toys of each cell in turn, and whether each has no verdict."""
    fitted = fit(np.concatenate([_draw(experiment, cell, toys, seed) for cell in cells]), experiment)
    return {
        method: (ln_b, fitted.fits_neither if method == "llh" else fitted.has_no_bayes_verdict)
        for method, ln_b in ln_b_by_method(fitted, network, methods).items()
    }


def _draw(experiment: AnyExperiment, cell: _TrueCase, toys: int, seed: int) -> Any:
    rng = np.random.default_rng([SENSITIVITY, cell.truth == "IO", cell.number, seed])
    mean = np.maximum(spectrum(cell.truth, experiment, delta=cell.delta), 0)
    return rng.poisson(mean, (toys, len(mean)))


def _summarise(ln_b: Array, no_verdict: Any, truth: Ordering, prior_odds: float) -> dict[str, float]:
    """From each toy's ln B. The medians are in favour of the truth. A toy without a verdict counts as ln B = 0."""
    ln_b = np.where(no_verdict, 0.0, ln_b)
    sign = 1 if truth == "NO" else -1
    median = Verdict(float(np.median(ln_b)), prior_odds=prior_odds)
    wrong = float(np.mean((sign * ln_posterior_odds(ln_b, prior_odds) < 0) & ~no_verdict))
    return {
        "median_ln_b": sign * median.ln_b,
        "median_sigma": float(np.sign(sign * median.ln_odds)) * median.sigma,
        "median_sigma_one_sided": sign * median.sigma_one_sided,
        "p_wrong": wrong,
        "p_wrong_error": rate_error(wrong, len(ln_b)),
        "no_verdict": float(np.mean(no_verdict)),
    }


def _notes(
    experiment: AnyExperiment, records: list[dict[str, Any]], wants_network: bool, largest_ln_b: float
) -> tuple[str, ...]:
    notes = []
    if not all(each.delta.periodic for each in experiment.priors()):
        notes.append(
            f"{experiment.name} assumes that δCP is known, so at other true values its methods use the wrong model. "
            "The experiment nova-free lets δCP vary."
        )
    if (most := max(record["no_verdict"] for record in records)) > 0.001:
        notes.append(f"Up to {most:.1%} of the toys have no verdict. They count as ln B = 0, and not as wrong.")
    if any(record["method"] == "nn" and record["median_ln_b"] >= largest_ln_b - 1e-9 for record in records):
        notes.append(f"The network is capped at |ln B| = {largest_ln_b:.1f}, the most that its calibration supports.")
    if wants_network and not any(record["method"] == "nn" for record in records):
        notes.append(NO_TENSORFLOW)
    return tuple(notes)
