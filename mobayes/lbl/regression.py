"""The paper's two-flavour benchmark: a regressor for the splitting against the likelihood fit."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np

from mobayes.core.errors import checked_seed, whole
from mobayes.core.formatting import Printable, Rows
from mobayes.core.threads import one_thread
from mobayes.experiments.loading import ExperimentLike
from mobayes.lbl.disappearance import TRUE_DM2, Disappearance, disappearance
from mobayes.lbl.network import NO_TENSORFLOW, Network, can_train
from mobayes.lbl.toys import TWO_FLAVOUR, draw_expected
from mobayes.lbl.training import PILOT, REGRESSOR, input_scaling, train_network
from mobayes.physics.masses import Array

_RESAMPLES = 1000
_CENTRE = 2.5  # the regressor gives the splitting in 1e-3 eV², less this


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
    toys, seed = whole(toys, "The number of toys", 2, 10_000_000), checked_seed(seed)
    train_toys = whole(train_toys, "The number of training toys", 1000, 10_000_000)
    setup = disappearance(experiment)
    testing, resampling, training = (np.random.default_rng([TWO_FLAVOUR, part, 0, seed]) for part in range(3))
    methods: dict[str, Callable[[Any], Array]] = {"llh": setup.best_splittings}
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
    scaling = input_scaling(draw_expected(setup.experiment, "NO", PILOT, rng), REGRESSOR)
    blocks = [(counts, 1e3 * dm2 - _CENTRE) for counts, dm2 in setup.toys(rng, toys, vary=True)]
    return train_network(lambda: iter(blocks), toys, scaling, REGRESSOR, seed)
