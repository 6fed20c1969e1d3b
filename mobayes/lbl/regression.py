"""The paper's two-flavour benchmark: a regressor for the splitting against the likelihood fit."""

import math
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from scipy.optimize import brentq

from mobayes.errors import whole
from mobayes.formatting import Printable, Rows
from mobayes.lbl import kernels
from mobayes.lbl.model import Model, table_axis
from mobayes.lbl.network import NO_TENSORFLOW, can_train, train_network
from mobayes.lbl.parameters import Parameter
from mobayes.lbl.toys import TWO_FLAVOUR, draw
from mobayes.model.masses import Array

EDGES = np.linspace(1.0, 3.0, 11)  # GeV
TRUE_DM2 = 2.45e-3
_RANGE = (1e-3, 4e-3)
_RESAMPLES = 1000
_CENTRES = (EDGES[1:] + EDGES[:-1]) / 2
_PHASES = 1.27 * 810 / _CENTRES
# As in the authors' code, the density is taken at each bin's centre, with no bin width.
UNOSCILLATED = 304.749 * np.exp(-0.5 * ((_CENTRES - 1.95) / 0.35) ** 2) / (0.35 * math.sqrt(math.tau))


def oscillated(dm2: Any) -> Array:
    return UNOSCILLATED * (1 - 0.9951 * np.sin(np.multiply.outer(dm2, _PHASES)) ** 2)


@cache
def model() -> Model:
    step = 2e-6
    nodes = table_axis(*_RANGE, step)
    table, axes = oscillated(nodes)[:, None, None, :].copy(), np.array([nodes[0], step, 0.0, 1.0])
    rates = kernels.Rates(table, axes, np.full(len(_CENTRES), -1), np.zeros(0), np.zeros((2, 4)))
    return Model(rates, [Parameter(TRUE_DM2, *_RANGE), *[Parameter.fixed(0.0)] * 3], 2 * _PHASES.max())


@dataclass(frozen=True, eq=False, repr=False)
class TwoFlavour(Printable):
    """Estimates in eV² by method: for each test toy, and for Poisson resamples of the first toy."""

    estimates: dict[str, Array]
    resampled: dict[str, Array]
    counts: Array  # of the first toy
    interval: tuple[float, float]  # its Δχ² = 1 interval

    @property
    def spectra(self) -> tuple[Array, Array, Array]:
        """The bin edges, and the expected counts without and with oscillations."""
        return EDGES, UNOSCILLATED, oscillated(TRUE_DM2)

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
        return record | {"one_experiment": single, "notes": [NO_TENSORFLOW] * ("nn" not in self.estimates)}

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


def two_flavour(toys: int = 10_000, *, seed: int = 0, train_toys: int = 1_000_000) -> TwoFlavour:
    """Estimate the splitting of ``toys`` toys by both methods, and its error from one of them."""
    toys, seed = whole(toys, "The number of toys", 2, 10_000_000), whole(seed, "The seed", 0, 2**64 - 1)
    train_toys = whole(train_toys, "The number of training toys", 1000, 10_000_000)
    testing, resampling, training = (np.random.default_rng([TWO_FLAVOUR, part, 0, seed]) for part in range(3))
    _, counts = draw(model(), testing, toys, vary=False)
    methods = {"llh": lambda sample: model().fit(sample)[:, 1]}
    if can_train():
        points, examples = draw(model(), training, train_toys, vary=True)
        network = train_network(examples, 1e3 * points[:, 0] - 2.5, False, 12, 1024, seed)
        methods["nn"] = lambda sample: (network(sample) + 2.5) / 1e3
    resamples = resampling.poisson(counts[0], (_RESAMPLES, counts.shape[1]))
    estimates, resampled = ({name: method(each) for name, method in methods.items()} for each in (counts, resamples))
    return TwoFlavour(estimates, resampled, counts[0], _interval(counts[:1]))


def _interval(counts: Array) -> tuple[float, float]:
    lowest, best = model().fit(counts)[0, :2]

    def excess(dm2: float) -> float:
        return model().fit(counts, dm2)[0, 0] - lowest - 1

    low, high = (brentq(excess, best, best + reach, xtol=1e-12) for reach in (-2e-4, 2e-4))
    return low, high
