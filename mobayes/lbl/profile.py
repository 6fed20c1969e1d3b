"""The Δχ² of a spectrum without fluctuations."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr

from mobayes.errors import within
from mobayes.formatting import Printable, Rows
from mobayes.lbl.experiment import ExperimentLike, get_experiment
from mobayes.lbl.fitting import Fit, fit
from mobayes.lbl.model import get_model
from mobayes.lbl.spectra import spectrum
from mobayes.model.masses import Array, match_ordering


@dataclass(frozen=True, eq=False, repr=False)
class Asimov(Printable):
    truth: str
    fit: Fit

    @property
    def delta_chi2(self) -> float:
        """The wrong ordering's minimum χ² above the true ordering's."""
        return max(0.0, self.fit.delta_chi2 * (1 if self.truth == "NO" else -1))

    @property
    def dm32_wrong(self) -> float:
        return self.fit.dm32_io if self.truth == "NO" else self.fit.dm32_no

    @property
    def error_rate(self) -> float:
        """Φ(−√Δχ²/2): how often the fit picks the wrong ordering (Blennow et al. 2014)."""
        return float(ndtr(-math.sqrt(self.delta_chi2) / 2))

    def profile(self, dm32: ArrayLike) -> Array:
        """χ² at each dm32, whose sign gives the ordering, with any other free parameter profiled."""
        chi2 = []
        for value in np.ravel(dm32):
            model = get_model(self.fit.experiment, "NO" if value > 0 else "IO")
            size = within(abs(value), "|dm32|", *model.parameters[0].bounds)
            chi2.append(model.fit(self.fit.counts[None], size)[0, 0])
        return np.reshape(chi2, np.shape(dm32))

    def to_dict(self) -> dict[str, Any]:
        return {key: getattr(self, key) for key in ("truth", "delta_chi2", "dm32_wrong", "error_rate")}

    def blocks(self) -> list[str | Rows]:
        return [
            f"With {self.truth} true, the other ordering reaches Δχ² = {self.delta_chi2:.5g} at dm32 = "
            f"{self.dm32_wrong:.5e} eV².\nA fit picks it about {self.error_rate:.1%} of the time."
        ]


def asimov(truth: str = "NO", experiment: ExperimentLike = None, dm32: float | None = None) -> Asimov:
    """Fit the expected spectrum of the true ordering, at its true dm32 or the one given."""
    truth, experiment = match_ordering(truth), get_experiment(experiment)
    return Asimov(truth, fit(spectrum(truth, experiment, dm32=dm32), experiment))
