"""The network as a calibrated classifier of the ordering: training, saving and scoring."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.special import expit, logit

from mobayes.core.errors import InputError, checked_seed, finite, whole, within
from mobayes.core.files import PathLike
from mobayes.core.formatting import Block
from mobayes.core.progress import stage
from mobayes.core.threads import one_thread
from mobayes.experiments.assumptions import known, statement
from mobayes.experiments.counts import Counts
from mobayes.experiments.experiment import AnyExperiment
from mobayes.experiments.loading import FREE, PAPER, ExperimentLike, get_experiment
from mobayes.lbl.archive import read_archive, require_made_for, write_archive
from mobayes.lbl.checks import require_priors
from mobayes.lbl.fitting import Fit, fit
from mobayes.lbl.global_fit import only_dm32_varies
from mobayes.lbl.logistic import logistic_regression
from mobayes.lbl.network import NO_TENSORFLOW, Network, can_train
from mobayes.lbl.paired_toys import CALIBRATION_PART, PILOT_PART, TRAINING_PART, PairedToys, expected_spectra
from mobayes.lbl.training import CLASSIFIER, PILOT, input_scaling, train_network, with_newton_step
from mobayes.physics.masses import Array
from mobayes.scale import Verdict, checked_odds, plain

_HELD_OUT = 10  # one toy in this many calibrates, and does not train
_TRAINING_COUNTS = 66_000_000  # toys of each ordering times bins, which set the time that training takes


@dataclass(frozen=True, eq=False, repr=False)
class Classifier:
    """A trained network, with the calibration that turns its output into ln B."""

    network: Network
    experiment: AnyExperiment
    train_fraction: float  # the share of NO in the training set
    slope: float  # the calibrated logit is slope · output + offset
    offset: float
    largest_ln_b: float  # that the calibration sample supports

    def ln_b(self, counts: Any) -> Array:
        """For checked counts [..., bin], whether or not they are like those that the network was trained on."""
        ln_b = self.slope * self.network(counts) + self.offset - logit(self.train_fraction)
        return np.clip(ln_b, -self.largest_ln_b, self.largest_ln_b)

    def save(self, path: PathLike) -> None:
        """Write the file that ``load_model`` reads."""
        header = {name: getattr(self, name) for name in _NUMBERS}
        write_archive(path, "model", self.experiment, header, self.network.arrays())

    def __repr__(self) -> str:
        return f"A classifier for {self.experiment.name}, calibrated up to |ln B| = {self.largest_ln_b:.1f}"


_NUMBERS = ("train_fraction", "slope", "offset", "largest_ln_b")


def load_model(path: PathLike) -> Classifier:
    """Read the classifier saved at ``path``. The file holds only numbers and text."""
    experiment, header, arrays = read_archive(path, "model", max_megabytes=1000)
    try:
        within(header["train_fraction"], "train_fraction", 0.01, 0.99)
        numbers = {name: finite(header[name], name) for name in _NUMBERS}
        return Classifier(Network.from_arrays(arrays, len(experiment.bins())), experiment, **numbers)
    except (KeyError, ValueError, TypeError) as error:
        raise InputError(f"The model {path} is damaged: {error}") from None


def as_classifier(model: Classifier | PathLike, experiment: AnyExperiment) -> Classifier:
    """The classifier itself or from its file, if it was trained for that experiment."""
    classifier = model if isinstance(model, Classifier) else load_model(model)
    require_made_for(experiment, classifier.experiment, "The model")
    return classifier


def training_size(toys: int | None, experiment: AnyExperiment, default: int = 1_000_000) -> int:
    """The checked number of training toys of each ordering. A detailed experiment's default shrinks with its bins."""
    if toys is None:
        return default if experiment.is_plain() else min(default, _TRAINING_COUNTS // len(experiment.bins()))
    return whole(toys, "The number of training toys", 1000, 20_000_000)


@one_thread()
def train(
    toys: int | None = None,
    experiment: ExperimentLike = None,
    *,
    seed: int = 0,
    epochs: int | None = None,
    train_fraction: float = 0.5,
) -> Classifier:
    """Train on twice ``toys`` toys drawn from the priors, and calibrate on a tenth of them that is held out.

    Args:
        toys: Half the size of the sample. The default is 1,000,000, or less for a detailed experiment of many bins.
        experiment: Anything that ``get_experiment`` takes. The default is ``nova-paper``.
        seed: Of the toys and the training.
        epochs: The number of passes over the sample. The default is 2, or 4 if more than dm32 varies.
        train_fraction: The share of NO in the sample.
    """
    experiment = get_experiment(experiment)
    total = 2 * training_size(toys, experiment)
    normal = round(total * within(train_fraction, "The training fraction", 0.01, 0.99))
    usual_epochs = CLASSIFIER.epochs * (1 if only_dm32_varies(experiment) else 2)
    epochs = whole(usual_epochs if epochs is None else epochs, "The number of epochs", 1, 1000)
    seed = checked_seed(seed)
    require_priors(experiment)
    if not can_train():
        raise InputError(NO_TENSORFLOW)

    pilot = expected_spectra(experiment, (PILOT // 2, PILOT // 2), (PILOT_PART, 0, seed))
    scaling = input_scaling(np.concatenate(pilot), CLASSIFIER, _terms(experiment))
    held_out = normal // _HELD_OUT, (total - normal) // _HELD_OUT
    taught = normal - held_out[0], total - normal - held_out[1]
    sample = PairedToys(experiment, taught, scaling.matrix[:, 0], TRAINING_PART, seed)
    network = train_network(sample.blocks, len(sample), scaling, CLASSIFIER._replace(epochs=epochs), seed)
    network = with_newton_step(network, sample.blocks())
    slope, offset = _calibration(
        network, PairedToys(experiment, held_out, scaling.matrix[:, 0], CALIBRATION_PART, seed)
    )
    return Classifier(network, experiment, normal / total, slope, offset, math.log(min(held_out)))


def _calibration(network: Network, sample: PairedToys) -> tuple[float, float]:
    """Platt's scaling: the slope and offset of a logistic regression of the ordering on the network's output."""
    with stage("Calibrating the network"):
        outputs, labels = zip(*((network(counts), is_no) for counts, is_no in sample.blocks()), strict=True)
        return logistic_regression(np.concatenate(outputs), np.concatenate(labels))


def _terms(experiment: AnyExperiment) -> Any:
    """The matrix [bin, term] that sums counts as χ² does, or ``None`` if χ² compares every bin.

    The network may see no more than the likelihood: of some samples that is only the total, or nothing.
    """
    terms = experiment.design().term_of_each_bin()
    if np.array_equal(terms, np.arange(len(terms))):
        return None
    return (terms[:, None] == np.arange(terms.max() + 1)).astype(np.float32)


@dataclass(frozen=True, eq=False, repr=False)
class Score(Verdict):
    """The network's verdict. It is NaN for counts unlike any that the network was trained on."""

    score: Any = None  # the calibrated output: p(NO) at the class balance of the training set
    fits_neither: Any = False
    experiment: str = ""
    known: dict[str, Any] = field(default_factory=dict)  # the parameters that the network takes as known
    fit: Fit | None = None  # of the same counts

    def to_dict(self) -> dict[str, Any]:
        about = {"experiment": self.experiment, "fits_neither": self.fits_neither, "known": self.known}
        if self.fit is not None:
            others = self.fit.to_dict()
            about |= {
                "ln_b_error": self.fit.experiment.ln_b_error() or None,
                "llh": others["llh"],
                "bayes": others["bayes"],
            }
        return {"score": self.score, **self.scale_dict(), **about, "notes": self.note.splitlines()}

    def rows(self) -> list[list[str]]:
        if np.ndim(self.ln_b):
            return super().rows()
        if math.isnan(self.ln_b):
            return [["Score", "none"]]
        of_model = 0.0 if self.fit is None else self.fit.experiment.ln_b_error()
        rounded = {} if of_model else {"ln B (NO over IO)": f"{self.ln_b:z.2f}"}  # the network's own error is not known
        rows = [[label, rounded.get(label, text)] for label, text in self.scale_rows(of_model or 0.01)]
        return [["Experiment", self.experiment], ["Score", f"{self.score:.3f}"], *rows]

    def blocks(self) -> list[Block]:
        """For one spectrum, with the fit and the exact Bayes factor beside the network."""
        first, *notes = super().blocks()
        if self.fit is None or np.ndim(self.ln_b) or math.isnan(self.ln_b):
            return [first, *notes]
        return [first, self.fit.verdict_rows(("Network", self)), *notes]


@one_thread()
def score(
    counts: Counts,
    model: Classifier | PathLike,
    experiment: ExperimentLike = None,
    *,
    prior_odds: float = 1.0,
) -> Score:
    """The network's verdict: ln B = logit(score) − logit(share of NO in its training set).

    Args:
        counts: A counts file, one for each experiment of a joint analysis, or an array [..., bin].
        model: A classifier, or its file.
        experiment: By default the model's own. ``nova-paper`` must be named, because it takes δCP as known.
        prior_odds: Of NO over IO. They move p(NO) and the sigmas, and neither ln B nor the score.
    """
    prior_odds = checked_odds(prior_odds)
    classifier = model if isinstance(model, Classifier) else load_model(model)
    if experiment is None and not classifier.experiment.differences(get_experiment(PAPER)):
        raise InputError(
            f"The model was trained for {PAPER}, which takes δCP as known, and it names the wrong ordering at most "
            f"other values. Train one with --experiment {FREE}. Give --experiment {PAPER} only for counts that were "
            "simulated with the paper's δCP."
        )
    experiment = classifier.experiment if experiment is None else get_experiment(experiment)
    as_classifier(classifier, experiment)
    fitted = fit(counts, experiment, prior_odds=prior_odds)
    ln_b = np.where(fitted.has_no_bayes_verdict, np.nan, classifier.ln_b(fitted.counts))
    return Score(
        ln_b=plain(ln_b),
        note=f"{_remark(fitted, ln_b, classifier)}\n{statement(experiment)}".strip(),
        score=plain(expit(ln_b + logit(classifier.train_fraction))),
        fits_neither=fitted.fits_neither,
        experiment=experiment.name,
        known=known(experiment),
        prior_odds=prior_odds,
        fit=fitted,
    )


def _remark(fitted: Fit, ln_b: Array, classifier: Classifier) -> str:
    if np.any(fitted.fits_neither):
        return fitted.notes()[0]
    if np.any(fitted.outside_priors):
        return "The best fit is far outside the priors on which the network was trained, so it gives no verdict."
    if np.any(np.abs(ln_b) >= classifier.largest_ln_b):
        return f"|ln B| is capped at {classifier.largest_ln_b:.1f}, the most that the network's calibration supports."
    return ""
