"""The Δχ² of a spectrum without fluctuations, and how often fluctuations reverse it."""

import math
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mobayes.core.errors import checked_seed, whole, within
from mobayes.core.formatting import Printable, Rows, with_error
from mobayes.core.pool import Workers
from mobayes.core.threads import one_thread
from mobayes.experiments.assumptions import known, statement
from mobayes.experiments.experiment import AnyExperiment
from mobayes.experiments.loading import ExperimentLike, free_by_default, get_experiment
from mobayes.lbl.checks import require_allowed_delta, require_independent
from mobayes.lbl.fitting import Fit, fit
from mobayes.lbl.global_fit import global_fit, only_dm32_varies
from mobayes.lbl.spectra import spectrum
from mobayes.lbl.toys import ASIMOV, rate_error
from mobayes.physics.masses import Array, Ordering, match_ordering

_BLOCK, _DETAILED_BLOCK = 20_000, 200  # toys with a seed of their own, with a table of the counts and without
_TIE = 1e-9  # a smaller |Δχ²| is rounding error


@dataclass(frozen=True, eq=False, repr=False)
class Asimov(Printable):
    """The fit of the true ordering's expected spectrum."""

    truth: str
    fit: Fit
    toys: int  # behind the error rate, which is NaN without any
    seed: int
    workers: Workers = Workers()  # noqa: RUF009, since it is frozen

    @property
    def delta_chi2(self) -> float:
        """The wrong ordering's minimum χ² above the true ordering's."""
        return max(0.0, self.fit.delta_chi2 * (1 if self.truth == "NO" else -1))

    @property
    def dm32_wrong(self) -> float:
        return self.fit.dm32_io if self.truth == "NO" else self.fit.dm32_no

    @cached_property
    @one_thread()
    def error_rate(self) -> float:
        """The share of Poisson toys of this spectrum in which the fit picks the wrong ordering. A tie counts as half.

        Φ(−√Δχ²/2) is no substitute: it assumes that the two orderings have equally much freedom to fit.
        """
        if not self.toys:
            return math.nan
        size = _BLOCK if global_fit(self.fit.experiment).fits_quickly() else _DETAILED_BLOCK
        blocks = [(first, min(size, self.toys - first)) for first in range(0, self.toys, size)]
        count = partial(_wrong_verdicts, self.fit.experiment, self.fit.counts, self.truth, self.seed)
        return sum(self.workers.map(count, blocks, "Batches of toys")) / self.toys

    @property
    def error_rate_error(self) -> float:
        """The statistical error of ``error_rate``."""
        return rate_error(self.error_rate, self.toys) if self.toys else math.nan

    @property
    def known(self) -> dict[str, Any]:
        """The parameters that the fit takes as known."""
        return known(self.fit.experiment)

    def profile(self, dm32: ArrayLike) -> Array:
        """χ² at each dm32, whose sign gives the ordering, with any other free parameter profiled."""
        whole, chi2 = global_fit(self.fit.experiment, self.fit.counts[None]), []
        for value in np.ravel(dm32):
            ordering: Ordering = "NO" if value > 0 else "IO"
            size = within(abs(value), "|dm32|", *whole.priors.under(ordering).dm32.bounds)
            chi2.append(max(whole.best_fit(ordering, {"dm32": size}).chi2[0], 0))
        return np.reshape(chi2, np.shape(dm32))

    def to_dict(self) -> dict[str, Any]:
        keys = ("truth", "delta_chi2", "dm32_wrong", "error_rate", "error_rate_error", "toys", "seed", "known")
        about = {"experiment": self.fit.experiment.name, "notes": [statement(self.fit.experiment)]}
        return {key: getattr(self, key) for key in keys} | about

    def blocks(self) -> list[str | Rows]:
        text = (
            f"With {self.truth} true, the other ordering reaches Δχ² = {self.delta_chi2:.5g} at dm32 = "
            f"{self.dm32_wrong:.5e} eV²."
        )
        if self.toys:
            text += f"\nA fit with {self.fit.experiment.name} picks it in {self._error_rate_text()}."
        return [text, statement(self.fit.experiment)]

    def _error_rate_text(self) -> str:
        if self.error_rate:
            return f"({with_error(100 * self.error_rate, 100 * self.error_rate_error)})% of {self.toys:,} toys"
        limit = 1 - 0.05 ** (1 / self.toys)
        return f"none of {self.toys:,} toys, so less than {100 * limit:.2g}% of the time (95% confidence)"


def _wrong_verdicts(experiment: AnyExperiment, mean: Array, truth: str, seed: int, block: tuple[int, int]) -> float:
    first, size = block
    counts = np.random.default_rng([ASIMOV, seed, first]).poisson(mean, (size, len(mean)))
    for_truth = fit(counts, experiment).delta_chi2 * (1 if truth == "NO" else -1)
    return float(np.sum(for_truth < -_TIE) + np.sum(np.abs(for_truth) <= _TIE) / 2)


def _default_toys(experiment: AnyExperiment) -> int:
    if not global_fit(experiment).fits_quickly():
        return 0
    return 100_000 if only_dm32_varies(experiment) else 2000


@one_thread()
def asimov(
    truth: str = "NO",
    experiment: ExperimentLike = None,
    dm32: float | None = None,
    *,
    delta: float | None = None,
    exposure: float = 1.0,
    toys: int | None = None,
    seed: int = 0,
    workers: int | None = None,
    scheduler: str | None = None,
) -> Asimov:
    """Fit the expected spectrum of the true ordering, at its true dm32 and δCP or those given.

    Args:
        truth: The true ordering, ``"NO"`` or ``"IO"``.
        experiment: Anything that ``get_experiment`` takes. The default is ``nova-paper``, or ``nova-free``
            if ``delta`` is given.
        dm32: The true splitting in eV², negative for IO.
        delta: The true δCP in radians.
        exposure: A factor on the experiment's own.
        toys: The number behind the error rate, which is computed when first needed. The default is 100,000, or 2,000
            if more than dm32 varies, or 0 for an experiment that is too detailed for a table. With 0 the rate is NaN.
        seed: Of those toys.
        workers, scheduler: Where the toys are fitted, as for ``fit``.
    """
    if delta is not None:
        delta, experiment = within(delta, "δCP in radians", -2 * math.tau, 2 * math.tau), free_by_default(experiment)
    truth = match_ordering(truth)
    experiment = get_experiment(experiment).with_exposure(within(exposure, "The exposure", 1e-4, 1e4))
    if toys is None:
        toys = _default_toys(experiment)
    elif toys != 0:
        toys = whole(toys, "The number of toys", 10, 50_000_000)
        require_independent(experiment)
    seed = checked_seed(seed)
    counts = spectrum(truth, experiment, dm32=dm32, delta=delta)
    if dm32 is not None:
        within(abs(dm32), f"|dm32| in a fit with {experiment.name}", *experiment.priors().under(truth).dm32.bounds)
    if delta is not None:
        require_allowed_delta(experiment, truth, delta)
    return Asimov(truth, fit(counts, experiment), toys, seed, Workers.of(workers, scheduler))
