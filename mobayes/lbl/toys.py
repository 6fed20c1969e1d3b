"""Seeded Poisson pseudo-experiments."""

import math
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from mobayes.core.errors import InputError, checked_seed, match_name, whole
from mobayes.core.files import PathLike
from mobayes.core.pool import Workers
from mobayes.core.threads import one_thread
from mobayes.experiments.experiment import AnyExperiment
from mobayes.experiments.loading import ExperimentLike, get_experiment
from mobayes.experiments.parameters import PARAMETERS, OscillationPoints
from mobayes.experiments.spectra import Spectra
from mobayes.lbl.archive import read_archive, write_archive
from mobayes.lbl.checks import require_independent, require_priors
from mobayes.lbl.global_fit import global_fit, varied_parameters
from mobayes.physics.masses import ORDERINGS, Array, Ordering

SAMPLES = ("fixed", "training")
MAX_MEGABYTES = 1100  # of the toys drawn at once: 2 bytes for each count, 8 for each parameter and 1 for the label
_BLOCK = 50_000  # toys at a time,
_DETAILED_BLOCK = 10_000  # or this many of an experiment that is not plain. Each block has a seed of its own
# Streams keep apart the toys that one seed gives for each purpose.
TESTING, TRAINING, TWO_FLAVOUR, SENSITIVITY, ASIMOV = range(5)


@dataclass(frozen=True, eq=False, repr=False)
class Toys:
    """The NO toys, then the IO toys. ``parameters`` has the true dm32 of each, and every other that is free."""

    counts: Any  # [toy, bin]
    is_no: Any
    parameters: dict[str, Array]
    experiment: AnyExperiment
    sample: str
    seed: int

    def __len__(self) -> int:
        return len(self.counts)

    def __repr__(self) -> str:
        normal = int(self.is_no.sum())
        return f"{normal:,} NO and {len(self) - normal:,} IO toys of {self.experiment.name}, {self.sample} sample"

    def save(self, path: PathLike) -> None:
        """Write the file that ``load_toys`` reads."""
        parameters = {_array_names(self.experiment)[name]: values for name, values in self.parameters.items()}
        arrays = {"counts": self.counts, "is_no": self.is_no, **parameters}
        write_archive(path, "toys", self.experiment, {"sample": self.sample, "seed": self.seed}, arrays)


def _array_names(experiment: AnyExperiment) -> dict[str, str]:
    """What a file calls each parameter. Pulls go by number, since their names are the user's."""
    pulls = {
        name: f"pull_{number}" for number, name in enumerate((pull.name for pull in experiment.design().pulls), start=1)
    }
    return {
        name: name if name in (*PARAMETERS, "density", "energy_scale") else pulls[name]
        for name in varied_parameters(experiment)
    }


def load_toys(path: PathLike) -> Toys:
    """Read the toys saved at ``path``."""
    experiment, header, arrays = read_archive(path, "toys", max_megabytes=15_000)
    counts, is_no = arrays.get("counts", np.zeros(0)), arrays.get("is_no", np.zeros(0))
    fitting = is_no.dtype == bool and is_no.ndim == 1 and counts.shape == (len(is_no), len(experiment.bins()))
    if not (
        fitting and counts.dtype.kind in "iu" and counts.size and counts.min() >= 0 and header.get("sample") in SAMPLES
    ):
        raise InputError(f"The counts and labels in {path} do not match its experiment, so the file is damaged.")
    parameters = {name: arrays[key] for name, key in _array_names(experiment).items() if key in arrays}
    return Toys(counts, is_no, parameters, experiment, header["sample"], header.get("seed", 0))


@one_thread()
def simulate(
    toys: int = 100_000,
    sample: str = "training",
    experiment: ExperimentLike = None,
    seed: int = 0,
    *,
    workers: int | None = None,
    scheduler: str | None = None,
) -> Toys:
    """Draw Poisson toys of both orderings.

    Args:
        toys: The number of each ordering.
        sample: ``"training"`` draws every parameter and pull from its prior. ``"fixed"`` holds their true values.
        experiment: Anything that ``get_experiment`` takes. The default is ``nova-paper``.
        seed: The same seed gives the same toys.
        workers, scheduler: Where the toys are drawn, as for ``fit``.
    """
    count = whole(toys, "The number of toys", 1, 50_000_000)
    return draw_toys(get_experiment(experiment), (count, count), sample, seed, TESTING, Workers.of(workers, scheduler))


def draw_toys(
    experiment: AnyExperiment,
    sizes: tuple[int, int],
    sample: str,
    seed: int,
    stream: int,
    workers: Workers | None = None,
) -> Toys:
    sample, seed = match_name(sample, SAMPLES, "sample"), checked_seed(seed)
    bins, total = len(experiment.bins()), sum(sizes)
    most = MAX_MEGABYTES * 10**6 // (2 * bins + 8 * len(varied_parameters(experiment)) + 1)
    if total > most:
        raise InputError(
            f"{total:,} toys of {bins} bins are more than the limit of {MAX_MEGABYTES} MB, "
            f"which holds {most // 2:,} of each ordering."
        )
    if sample == "training":
        require_priors(experiment)
    else:
        require_independent(experiment)
    counts, block = np.empty((total, bins), np.int16), _BLOCK if experiment.is_plain() else _DETAILED_BLOCK
    parameters = {name: np.empty(total) for name in varied_parameters(experiment)}
    blocks = [
        (side, start, min(block, size - start)) for side, size in enumerate(sizes) for start in range(0, size, block)
    ]
    draw = partial(_draw_block, experiment, sample == "training", stream, seed)
    drawn_blocks = (workers or Workers()).map(draw, blocks, "Drawing toys")
    for (side, start, size), (truth, drawn) in zip(blocks, drawn_blocks, strict=True):
        place = slice(side * sizes[0] + start, side * sizes[0] + start + size)
        if (largest := drawn.max()) > np.iinfo(counts.dtype).max:
            counts = counts.astype(np.int32 if largest < 2**31 else np.int64)
        counts[place] = drawn
        for name, values in parameters.items():
            values[place] = truth[name]
    return Toys(counts, np.repeat([True, False], sizes), parameters, experiment, sample, seed)


def _draw_block(
    experiment: AnyExperiment, from_priors: bool, stream: int, seed: int, block: tuple[int, int, int]
) -> tuple[OscillationPoints, Any]:
    side, start, size = block
    truth, counts = draw_counts(
        experiment, ORDERINGS[side], size, np.random.default_rng([stream, side, start, seed]), from_priors
    )
    return truth, counts.astype(np.min_scalar_type(counts.max()))


def draw_counts(
    experiment: AnyExperiment, ordering: Ordering, size: int, rng: np.random.Generator, from_priors: bool
) -> tuple[OscillationPoints, Any]:
    """The true parameters of some toys, and their counts [toy, bin]."""
    truth, toys = global_fit(experiment).simulate(ordering, size, rng, from_priors)
    (spectra,) = toys.datasets
    assert isinstance(spectra, Spectra)
    return truth, spectra.counts


def draw_expected(experiment: AnyExperiment, ordering: Ordering, size: int, rng: np.random.Generator) -> Array:
    """The expected counts [toy, bin] at points from the priors."""
    (counts,) = global_fit(experiment).expectation(ordering, size, rng).data
    return np.maximum(counts, 0, out=counts)


def rate_error(rate: float, toys: int) -> float:
    """The binomial error of a share of ``toys`` toys, and never less than one toy."""
    return math.sqrt(max(rate * (1 - rate), 1 / toys) / toys)
