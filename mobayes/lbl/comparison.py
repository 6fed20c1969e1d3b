"""The likelihood fit, the exact Bayes factor and the network on the same toys."""

from collections.abc import Container
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import expit, logit

from mobayes.core.errors import InputError, checked_seed, whole
from mobayes.core.files import PathLike, replacing
from mobayes.core.formatting import Printable, Rows, csv_table, with_error
from mobayes.core.pool import Workers
from mobayes.core.threads import one_thread
from mobayes.experiments.assumptions import known, statement
from mobayes.experiments.experiment import AnyExperiment
from mobayes.experiments.loading import ExperimentLike, get_experiment
from mobayes.globalfit.mean_likelihood import WORST_ERROR
from mobayes.lbl import metrics
from mobayes.lbl.archive import require_made_for
from mobayes.lbl.checks import require_priors
from mobayes.lbl.classifier import Classifier, as_classifier, train, training_size
from mobayes.lbl.fitting import Fit, fit
from mobayes.lbl.global_fit import global_fit, only_dm32_varies
from mobayes.lbl.keras_process import end_idle_processes
from mobayes.lbl.network import NO_TENSORFLOW, can_train
from mobayes.lbl.toys import Toys, simulate
from mobayes.physics.masses import Array
from mobayes.scale import Verdict, checked_odds, odds_text

MAX_TOYS = 2_000_000  # of each ordering
_MANY_TOYS = 2_000_000  # in all. Beyond this, their verdicts need the memory that TensorFlow holds
METHODS = {"llh": "Fit (Δχ²/2)", "bayes": "Exact Bayes", "nn": "Network"}
_LABELS = {
    "auc": "AUC",
    "auc_gap": "AUC below exact Bayes",
    "accuracy": "Accuracy",
    "tpr": "True positive rate",
    "fpr": "False positive rate",
    "f1": "F1",
    "best_f1": "Best F1",
    "best_f1_threshold": "  at p(NO) above",
    "log_loss": "Log-loss",
    "log_loss_gap": "  above exact Bayes",
    "calibration_error": "Calibration error",
}


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Printable):
    """Each method's verdicts on one sample of toys, and how good they are."""

    toys: Toys
    fit: Fit
    classifier: Classifier | None

    @cached_property
    @one_thread()
    def ln_b(self) -> dict[str, Array]:
        """Each method's ln B for every toy."""
        return ln_b_by_method(self.fit, self.classifier)

    @cached_property
    def metrics(self) -> dict[str, dict[str, Any]]:
        """Each method's metrics, with their statistical errors under ``errors``."""
        whole_sample = {method: metrics.measure(ln_b, self.toys.is_no) for method, ln_b in self.ln_b.items()}
        batches = {method: metrics.by_batch(ln_b, self.toys.is_no) for method, ln_b in self.ln_b.items()}
        for table in (whole_sample, batches):
            for values in table.values():  # a gap is paired, so its error is far below that of either value
                values["auc_gap"] = table["bayes"]["auc"] - values["auc"]  # type: ignore[assignment]
                values["log_loss_gap"] = values["log_loss"] - table["bayes"]["log_loss"]  # type: ignore[assignment]
        return {
            method: {**values, "errors": {name: metrics.standard_error(each) for name, each in batches[method].items()}}
            for method, values in whole_sample.items()
        }

    def notes(self) -> list[str]:
        notes = [statement(self.toys.experiment)]
        if self.toys.sample == "fixed":
            notes.append(
                "The probabilities are calibrated for toys drawn from the priors, and need not be at fixed parameters."
            )
        if self.fit.prior_odds != 1:
            notes.append(
                f"Each toy's p(NO) and sigma in the CSV are {odds_text(self.fit.prior_odds)}. The metrics and the "
                "figure are at equal odds, since half of the toys are NO."
            )
        if rough := int(np.sum(self.fit.numerical_error > WORST_ERROR)):
            notes.append(
                f"The exact ln B of {rough:,} of the toys has a sampling error above {WORST_ERROR:g}, and at most "
                f"{np.max(self.fit.numerical_error):.2f}."
            )
        if self.classifier is None:
            notes.append(NO_TENSORFLOW)
        return notes

    def to_dict(self) -> dict[str, Any]:
        toys = self.toys
        about = {"experiment": toys.experiment.name, "sample": toys.sample, "toys": len(toys) // 2, "seed": toys.seed}
        about["prior_odds"] = self.fit.prior_odds
        methods = {method: self.metrics.get(method) for method in METHODS}
        return about | methods | {"known": known(toys.experiment), "notes": self.notes()}

    def blocks(self) -> list[str | Rows]:
        rows = [["", *(METHODS[method] for method in self.metrics)]]
        for name, label in _LABELS.items():
            cells = {method: with_error(each[name], each["errors"][name], 4) for method, each in self.metrics.items()}
            if name.endswith("_gap"):
                cells["bayes"] = "-"
            rows.append([label, *cells.values()])
        rows.append(["  from noise alone", *(f"{each['calibration_floor']:.4f}" for each in self.metrics.values())])
        return [f"{self.toys!r}. NO is the positive class, and rates are at p(NO) > 0.5.", rows, *self.notes()]

    def write_csv(self, path: PathLike) -> None:
        """A row for each toy: its truth, its Δχ² and score, and each method's ln B, p(NO) and sigma."""
        columns = {**self.toys.parameters, "delta_chi2": self.fit.delta_chi2}
        if self.classifier is not None:
            columns["score"] = expit(self.ln_b["nn"] + logit(self.classifier.train_fraction))
        for method, ln_b in self.ln_b.items():
            verdict = Verdict(ln_b, prior_odds=self.fit.prior_odds)
            columns |= {f"{key}_{method}": getattr(verdict, key) for key in ("ln_b", "p_no", "sigma")}
        columns["prior_odds"] = np.full(len(self.toys), self.fit.prior_odds)
        line = "%s" + ",%.10g" * len(columns) + "\n"
        with replacing(path) as scratch, open(scratch, "w", encoding="utf-8") as stream:
            stream.write(csv_table([["label", *columns]]).rstrip("\n") + "\n")
            for start in range(0, len(self.toys), 50_000):
                block = slice(start, start + 50_000)
                labels = np.where(self.toys.is_no[block], "NO", "IO").tolist()
                rows = zip(labels, *(values[block].tolist() for values in columns.values()), strict=True)
                stream.writelines(line % row for row in rows)


def ln_b_by_method(fitted: Fit, classifier: Classifier | None, methods: Container[str] = METHODS) -> dict[str, Array]:
    """Of the methods asked for, without the network if there is none."""
    ln_b = {}
    if "llh" in methods:
        ln_b["llh"] = fitted.delta_chi2 / 2
    if "bayes" in methods:
        ln_b["bayes"] = fitted.ln_b
    if "nn" in methods and classifier is not None:
        ln_b["nn"] = classifier.ln_b(fitted.counts)
    return ln_b


def network_for(
    experiment: AnyExperiment, model: Classifier | PathLike | None, toys: int, seed: int
) -> Classifier | None:
    """The model given, or a new one, or none without TensorFlow."""
    if model is not None:
        return as_classifier(model, experiment)
    return train(toys, experiment, seed=seed) if can_train() else None


def _default_toys(experiment: AnyExperiment) -> int:
    if not global_fit(experiment).fits_quickly():
        return 500
    return 100_000 if only_dm32_varies(experiment) else 20_000


@one_thread()
def compare(
    toys: int | Toys | None = None,
    sample: str | None = None,
    experiment: ExperimentLike = None,
    *,
    model: Classifier | PathLike | None = None,
    seed: int = 0,
    train_toys: int | None = None,
    prior_odds: float = 1.0,
    workers: int | None = None,
    scheduler: str | None = None,
) -> Comparison:
    """Compare the methods on ``toys`` fresh toys of each ordering (by default a training sample), or on those given.

    Args:
        toys: A number, or toys from ``simulate``. The default is 100,000, or 20,000 if more than dm32 varies, or
            500 for an experiment that is too detailed for a table.
        sample: ``"training"`` or ``"fixed"``, as for ``simulate``.
        experiment: Anything that ``get_experiment`` takes. The default is ``nova-paper``.
        model: A classifier or its file. By default one is trained, if TensorFlow is installed.
        seed: Of the toys and the training.
        train_toys: The number of each ordering for that training, by default as for ``train``.
        prior_odds: Of NO over IO, for each toy's p(NO) and sigma. The metrics stay at the toys' own equal odds.
        workers, scheduler: Where the toys are fitted, as for ``fit``.
    """
    prior_odds = checked_odds(prior_odds)
    Workers.of(workers, scheduler)  # a mistake must not wait for the training
    seed = checked_seed(seed)
    if isinstance(toys, Toys):
        if sample is not None or toys.is_no.sum() * 2 != len(toys) or len(toys) < 4:
            raise InputError(
                "Saved toys fix the sample, and must hold two or more toys of each ordering in equal numbers."
            )
        whole(len(toys) // 2, "The number of toys of each ordering", 2, MAX_TOYS)
        if experiment is not None:
            require_made_for(get_experiment(experiment), toys.experiment, "The toy sample")
        experiment = toys.experiment
    experiment = get_experiment(experiment)
    train_toys = training_size(train_toys, experiment)
    require_priors(experiment)
    if model is not None:
        model = as_classifier(model, experiment)
    if toys is None:
        toys = _default_toys(experiment)
    if not isinstance(toys, Toys):
        toys = simulate(whole(toys, "The number of toys", 2, MAX_TOYS), sample or "training", experiment, seed)
    classifier = network_for(toys.experiment, model, train_toys, seed)
    if len(toys) > _MANY_TOYS:
        end_idle_processes()
    return Comparison(
        toys, fit(toys.counts, toys.experiment, prior_odds=prior_odds, workers=workers, scheduler=scheduler), classifier
    )
