"""Seeded Poisson pseudo-experiments."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from mobayes.core.errors import InputError, match_name, whole
from mobayes.core.files import PathLike
from mobayes.formats.toml import decode
from mobayes.lbl.archive import read_archive, write_archive
from mobayes.lbl.experiment import Experiment, ExperimentLike, get_experiment
from mobayes.lbl.model import Model, tabulated_model
from mobayes.lbl.parameters import NAMES
from mobayes.physics.masses import ORDERINGS, Array

SAMPLES = ("fixed", "training")
MAX_COUNTS = 2_500_000_000  # toys times bins
_BLOCK = 50_000
# Streams keep apart the toys that one seed gives for each purpose.
TESTING, TRAINING, TWO_FLAVOUR, SENSITIVITY, ASIMOV = range(5)


@dataclass(frozen=True, eq=False, repr=False)
class Toys:
    """The NO toys, then the IO toys. ``parameters`` has the true dm32 of each, and any other that the toys vary."""

    counts: Any  # [toy, bin]
    is_no: Any
    parameters: dict[str, Array]
    experiment: Experiment
    sample: str
    seed: int

    def __len__(self) -> int:
        return len(self.counts)

    def __repr__(self) -> str:
        normal = int(self.is_no.sum())
        return f"{normal:,} NO and {len(self) - normal:,} IO toys of {self.experiment.name}, {self.sample} sample"

    def save(self, path: PathLike) -> None:
        """Write the file that ``load_toys`` reads."""
        header = {"experiment": self.experiment.to_dict(), "sample": self.sample, "seed": self.seed}
        write_archive(path, "toys", header, {"counts": self.counts, "is_no": self.is_no, **self.parameters})


def load_toys(path: PathLike) -> Toys:
    """Read the toys saved at ``path``."""
    header, arrays = read_archive(path, "toys", max_megabytes=15_000)
    experiment = decode(header.get("experiment"), Experiment, path)
    counts, is_no = arrays.get("counts", np.zeros(0)), arrays.get("is_no", np.zeros(0))
    fitting = is_no.dtype == bool and is_no.ndim == 1 and counts.shape == (len(is_no), len(experiment.bins()))
    if not (
        fitting and counts.dtype.kind in "iu" and counts.size and counts.min() >= 0 and header.get("sample") in SAMPLES
    ):
        raise InputError(f"The counts and labels in {path} do not match its experiment, so the file is damaged.")
    parameters = {name: arrays[name] for name in NAMES if name in arrays}
    return Toys(counts, is_no, parameters, experiment, header["sample"], header.get("seed", 0))


def simulate(toys: int = 100_000, sample: str = "training", experiment: ExperimentLike = None, seed: int = 0) -> Toys:
    """Draw Poisson toys of both orderings.

    Args:
        toys: The number of each ordering.
        sample: ``"training"`` draws the parameters from their priors, and ``"fixed"`` holds them at their true values.
        experiment: A preset's name, a TOML file or an ``Experiment``. The default is ``nova-paper``.
        seed: The same seed gives the same toys.
    """
    count = whole(toys, "The number of toys", 1, 50_000_000)
    return draw_toys(get_experiment(experiment), (count, count), sample, seed, TESTING)


def draw_toys(experiment: Experiment, sizes: tuple[int, int], sample: str, seed: int, stream: int) -> Toys:
    sample, seed = match_name(sample, SAMPLES, "sample"), whole(seed, "The seed", 0, 2**64 - 1)
    bins, total = len(experiment.bins()), sum(sizes)
    if total * bins > MAX_COUNTS:
        raise InputError(f"{total:,} toys of {bins} bins are more than the limit of {MAX_COUNTS:,} counts.")
    models = [tabulated_model(experiment, ordering) for ordering in ORDERINGS]
    largest = 30 * max(float(np.abs(model.rates.table).sum(axis=2).max()) for model in models) + 1000
    counts = np.empty((total, bins), np.int16 if largest < 2**15 else np.int32 if largest < 2**31 else np.int64)
    kept = {name: NAMES.index(name) for name in experiment.varied()}
    parameters = {name: np.empty(total) for name in kept}
    for side, model in enumerate(models):
        first = side * sizes[0]
        for start in range(0, sizes[side], _BLOCK):
            size = min(_BLOCK, sizes[side] - start)
            rng, place = np.random.default_rng([stream, side, start, seed]), slice(first + start, first + start + size)
            points, counts[place] = draw(model, rng, size, sample == "training")
            for name, index in kept.items():
                parameters[name][place] = points[:, index]
    parameters["dm32"][sizes[0] :] *= -1
    return Toys(counts, np.repeat([True, False], sizes), parameters, experiment, sample, seed)


def draw(model: Model, rng: np.random.Generator, size: int, vary: bool) -> tuple[Array, Any]:
    """Parameters and counts. Without ``vary``, every parameter and normalisation has its true value."""
    points = np.column_stack([p.draw(rng, size) if vary else np.full(size, p.true) for p in model.parameters])
    mean = model.expected(points)
    if vary:
        for group, shape in enumerate(model.rates.shape):
            mean[:, model.rates.group == group] *= rng.gamma(shape, 1 / shape, (size, 1))
    return points, rng.poisson(mean)


def rate_error(rate: float, toys: int) -> float:
    """The binomial error of a share of ``toys`` toys, and never less than one toy."""
    return math.sqrt(max(rate * (1 - rate), 1 / toys) / toys)
