"""The paper's two-flavour benchmark: a regressor for the splitting against the likelihood fit."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
from msgspec.structs import replace
from scipy.optimize import brentq

from mobayes.core.errors import InputError, whole
from mobayes.core.formatting import Printable, Rows
from mobayes.core.progress import counted
from mobayes.core.threads import one_thread
from mobayes.experiments.loading import PAPER, Experiment, ExperimentLike, get_experiment
from mobayes.experiments.parameters import DM32, ByParameter, Parameter
from mobayes.globalfit.shortcut.count_table import Axis, Table
from mobayes.globalfit.shortcut.model import Model, table_axis
from mobayes.globalfit.shortcut.poisson import Poisson
from mobayes.globalfit.toys import draw, draw_expected
from mobayes.lbl.network import NO_TENSORFLOW, Network, can_train
from mobayes.lbl.spectra import spectrum
from mobayes.lbl.toys import TWO_FLAVOUR
from mobayes.lbl.training import PILOT, REGRESSOR, input_scaling, train_network
from mobayes.physics.masses import Array

TRUE_DM2 = 2.45e-3
_RANGE = (1e-3, 4e-3)
_RESAMPLES = 1000
_BLOCK = 1_000_000  # counts at a time
_CENTRE = 2.5  # the regressor gives the splitting in 1e-3 eV², less this


class Disappearance:
    """Muon-neutrino counts, with the two-flavour probability taken at the centre of each bin."""

    def __init__(self, edges: Array, unoscillated: Array, baseline: float) -> None:
        self.edges, self.unoscillated = edges, unoscillated
        self._phases = 2 * 1.27 * baseline / (edges[1:] + edges[:-1])
        step = min(2e-6, 0.002 / self._phases.max())
        nodes = table_axis(*_RANGE, step)
        table = Table(self.oscillated(nodes)[:, None, None, :], Axis(nodes[0], step, len(nodes)), Axis(0.0, 1.0, 1))
        poisson = Poisson(group=np.full(len(unoscillated), -1), shape=np.zeros(0))
        unused = Parameter.fixed(0.0)
        parameters = ByParameter(dm32=Parameter(TRUE_DM2, *_RANGE), delta=unused, s23sq=unused, energy_scale=unused)
        self.model = Model(table, poisson, parameters, 2 * self._phases.max())

    def oscillated(self, dm2: Any) -> Array:
        return self.unoscillated * (1 - 0.9951 * np.sin(np.multiply.outer(dm2, self._phases)) ** 2)

    def toys(self, rng: np.random.Generator, size: int, vary: bool) -> Iterator[tuple[Any, Array]]:
        """Blocks of counts with their true splittings, which are all ``TRUE_DM2`` unless they ``vary``."""
        block = _BLOCK // len(self.unoscillated)
        for start in counted(range(0, size, block), "Drawing toys" if vary else "Fitting toys"):
            points, counts = draw(self.model, rng, min(block, size - start), vary)
            yield counts.astype(np.min_scalar_type(counts.max())), points[:, DM32]

    def interval(self, counts: Array) -> tuple[float, float]:
        """Where χ² first rises by 1 on each side of its minimum, or the end of the range."""
        found = self.model.fit(counts[None])
        lowest, best = found.chi2[0], found.point[0, DM32]

        def excess(dm2: float) -> float:
            return self.model.fit(counts[None], dm2).chi2[0] - lowest - 1

        def end(limit: float) -> float:
            outside = next((x for x in np.linspace(best, limit, 100)[1:] if excess(x) > 0), None)
            return limit if outside is None else brentq(excess, best, outside, xtol=1e-12)

        return end(_RANGE[0]), end(_RANGE[1])


def disappearance(experiment: ExperimentLike = None) -> Disappearance:
    """The paper's own set-up for its experiment. For another, the signal of its first μ → μ channel."""
    experiment = get_experiment(experiment)
    if not (isinstance(experiment, Experiment) and experiment.fits_a_table()):
        raise InputError(
            f"The two-flavour benchmark needs one plain experiment, and {experiment.name} is not: give a preset, or a "
            "TOML file without components, migration matrices, pulls or further priors."
        )
    if not experiment.differences(get_experiment(PAPER)):
        # As in the authors' code, the density is taken at each bin's centre, with no bin width.
        density = np.exp(-0.5 * ((np.linspace(1.1, 2.9, 10) - 1.95) / 0.35) ** 2) / (0.35 * math.sqrt(math.tau))
        return Disappearance(np.linspace(1.0, 3.0, 11), 304.749 * density, experiment.baseline)
    for channel in experiment.channels:
        if channel.initial == channel.final == "mu":
            alone = replace(experiment, channels=(replace(channel, background=()),), normalisations=(), baseline=1e-6)
            return Disappearance(np.array(channel.bin_edges()), spectrum("NO", alone), experiment.baseline)
    raise InputError(f"The two-flavour benchmark needs a μ → μ channel, and {experiment.name} has none.")


@dataclass(frozen=True, eq=False, repr=False)
class TwoFlavour(Printable):
    """Estimates in eV² by method: for each test toy, and for Poisson resamples of the first toy."""

    setup: Disappearance
    estimates: dict[str, Array]
    resampled: dict[str, Array]
    counts: Array  # of the first toy
    interval: tuple[float, float]  # its Δχ² = 1 interval

    @property
    def spectra(self) -> tuple[Array, Array, Array]:
        """The bin edges, and the expected counts without and with oscillations."""
        return self.setup.edges, self.setup.unoscillated, self.setup.oscillated(TRUE_DM2)

    def to_dict(self) -> dict[str, Any]:
        record: dict[str, Any] = {"true_dm2": TRUE_DM2, "toys": len(self.estimates["llh"])}
        record |= {"llh": None, "nn": None, "correlation": None}
        single: dict[str, Any] = {"fit": float(self.estimates["llh"][0]), "delta_chi2_interval": list(self.interval)}
        for method, values in self.estimates.items():
            record[method] = {"mean": float(values.mean()), "std": float(values.std(ddof=1))}
            low, median, high = np.quantile(self.resampled[method], [0.158655, 0.5, 0.841345]).tolist()
            single[f"bootstrap_{method}"] = {"median": median, "interval": [low, high]}
        if "nn" in self.estimates:
            record["correlation"] = float(np.corrcoef(self.estimates["llh"], self.estimates["nn"])[0, 1])
        return record | {"one_experiment": single, "notes": [] if "nn" in self.estimates else [NO_TENSORFLOW]}

    def blocks(self) -> list[str | Rows]:
        record, names = self.to_dict(), {"llh": "Fit", "nn": "Network"}
        single = record["one_experiment"]

        def row(label: str, *values: float) -> list[str]:
            return [label, *(f"{1e3 * value:.4f}" for value in values)]

        many = [[f"{record['toys']:,} toys", "Mean", "Spread"]]
        one = [["One experiment", "Value", "68% from", "to"], row("Fit, Δχ² = 1", single["fit"], *self.interval)]
        for method in self.estimates:
            many.append(row(names[method], *record[method].values()))
            bootstrap = single[f"bootstrap_{method}"]
            one.append(row(f"{names[method]}, bootstrap", bootstrap["median"], *bootstrap["interval"]))
        remark = record["notes"] or [f"The two methods' correlation is {record['correlation']:.4f}."]
        return [f"Estimates of the splitting in 1e-3 eV², whose true value is {1e3 * TRUE_DM2:g}", many, one, *remark]


@one_thread()
def two_flavour(
    toys: int = 10_000, experiment: ExperimentLike = None, *, seed: int = 0, train_toys: int = 1_000_000
) -> TwoFlavour:
    """Estimate the splitting of ``toys`` toys by both methods, and its error from one of them.

    Muon neutrinos survive with P = 1 − 0.9951 sin²(1.27 Δm² L/E).

    Args:
        toys: The number of test toys.
        experiment: A preset's name, a TOML file or an ``Experiment``. The default is ``nova-paper``.
        seed: Of the toys and the training.
        train_toys: The number on which the regressor is trained.
    """
    toys, seed = whole(toys, "The number of toys", 2, 10_000_000), whole(seed, "The seed", 0, 2**64 - 1)
    train_toys = whole(train_toys, "The number of training toys", 1000, 10_000_000)
    setup = disappearance(experiment)
    testing, resampling, training = (np.random.default_rng([TWO_FLAVOUR, part, 0, seed]) for part in range(3))
    methods = {"llh": lambda sample: setup.model.fit(sample).point[:, DM32].copy()}
    if can_train():
        network = _train_regressor(setup, training, train_toys, seed)
        methods["nn"] = lambda sample: (network(sample) + _CENTRE) / 1e3
    blocks = (counts for counts, _ in setup.toys(testing, toys, vary=False))
    first_block = next(blocks)
    first = first_block[0].astype(int)
    found = [{name: method(counts) for name, method in methods.items()} for counts in chain([first_block], blocks)]
    estimates = {name: np.concatenate([block[name] for block in found]) for name in methods}
    resamples = resampling.poisson(first, (_RESAMPLES, len(first)))
    resampled = {name: method(resamples) for name, method in methods.items()}
    return TwoFlavour(setup, estimates, resampled, first, setup.interval(first))


def _train_regressor(setup: Disappearance, rng: np.random.Generator, toys: int, seed: int) -> Network:
    scaling = input_scaling(draw_expected(setup.model, rng, PILOT)[1], REGRESSOR)
    blocks = [(counts, 1e3 * dm2 - _CENTRE) for counts, dm2 in setup.toys(rng, toys, vary=True)]
    return train_network(lambda: iter(blocks), toys, scaling, REGRESSOR, seed)
