"""The likelihood fit and the exact Bayes factor of one spectrum or many."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import chdtrc

from mobayes.core.files import PathLike
from mobayes.core.formatting import Printable, Rows, by_row, flattened
from mobayes.lbl.assumptions import known, statement
from mobayes.lbl.counts import as_counts
from mobayes.lbl.experiment import Experiment, ExperimentLike, free_by_default, get_experiment
from mobayes.lbl.model import get_model
from mobayes.lbl.parameters import NAMES
from mobayes.physics.masses import ORDERINGS
from mobayes.scale import Verdict, plain

WORST_P_VALUE = 1e-6
_OUTSIDE_PRIORS = 25.0  # the χ² that the priors may cost before they are said to miss the counts
_BLOCK = 200_000


@dataclass(frozen=True, eq=False, repr=False)
class Fit(Printable):
    """Each attribute is a number for one spectrum, and an array for many."""

    experiment: Experiment
    counts: Any
    chi2_no: Any
    chi2_io: Any
    best: dict[str, Any]  # dm32_no, dm32_io, and likewise for every other free parameter

    @property
    def dm32_no(self) -> Any:
        return self.best["dm32_no"]

    @property
    def dm32_io(self) -> Any:
        return self.best["dm32_io"]

    @property
    def delta_chi2(self) -> Any:
        return self.chi2_io - self.chi2_no

    @property
    def ln_b(self) -> Any:
        """The exact ln B, whether or not the counts fit."""
        return self._marginal[0]

    @property
    def degrees_of_freedom(self) -> int:
        return degrees_of_freedom(self.experiment)

    @property
    def p_value(self) -> Any:
        """Of the better ordering's χ², by the χ² distribution."""
        return plain(chdtrc(self.degrees_of_freedom, np.minimum(self.chi2_no, self.chi2_io)))

    @property
    def fits_neither(self) -> Any:
        return self.p_value < WORST_P_VALUE

    @property
    def outside_priors(self) -> Any:
        """Whether the counts fit only where neither ordering's priors reach."""
        return plain(self._marginal[1] - np.minimum(self.chi2_no, self.chi2_io) > _OUTSIDE_PRIORS)

    @property
    def llh(self) -> Verdict:
        """Δχ² on the common scale; NaN for counts that fit neither ordering."""
        delta_chi2 = plain(np.where(self.fits_neither, np.nan, self.delta_chi2))
        return Verdict(delta_chi2 / 2, delta_chi2)

    @property
    def bayes(self) -> Verdict:
        """The exact Bayes factor on the common scale; NaN for counts that fit neither ordering within its priors.

        Far outside the priors, ln B says only whose prior ends nearer to the counts, and can be large for either.
        """
        return Verdict(plain(np.where(self.fits_neither | self.outside_priors, np.nan, self.ln_b)))

    @property
    def known(self) -> dict[str, Any]:
        """The parameters that both verdicts take as known."""
        return known(self.experiment)

    @cached_property
    def _marginal(self) -> tuple[Any, Any]:
        """ln B, and the lowest χ² within the priors. Computed when first needed."""
        flat = self.counts.reshape(-1, self.counts.shape[-1])
        out = np.empty((2, len(flat)))
        for start in range(0, len(flat), _BLOCK):
            block = slice(start, start + _BLOCK)
            normal, inverted = (get_model(self.experiment, each).marginalise(flat[block]) for each in ORDERINGS)
            out[:, block] = normal[:, 0] - inverted[:, 0], np.minimum(normal[:, 1], inverted[:, 1])
        return plain(out[0].reshape(self.counts.shape[:-1])), plain(out[1].reshape(self.counts.shape[:-1]))

    def notes(self) -> list[str]:
        """Why a verdict is missing, if one is, and what was taken as known."""
        return [*self._why_no_verdict(), statement(self.experiment)]

    def _why_no_verdict(self) -> list[str]:
        if np.ndim(self.chi2_no):
            misfits = np.sum(self.fits_neither)
            return [f"{misfits:,} of the spectra fit neither ordering."] if misfits else []
        if self.fits_neither:
            return [
                f"These counts fit neither ordering: χ² = {min(self.chi2_no, self.chi2_io):.1f} for "
                f"{self.degrees_of_freedom} degrees of freedom. There is no verdict. Check the experiment."
            ]
        if self.outside_priors:
            return [
                "The best fit is far outside the experiment's priors, so the Bayes factor gives no verdict. Check the "
                "counts, or widen the priors in an experiment file."
            ]
        return []

    def to_dict(self) -> dict[str, Any]:
        keys = ("chi2_no", "chi2_io", "delta_chi2", "p_value", "fits_neither", "outside_priors", "known")
        record = {"experiment": self.experiment.name, **{key: getattr(self, key) for key in keys}, **self.best}
        return record | {"llh": self.llh.to_dict(), "bayes": self.bayes.to_dict(), "notes": self.notes()}

    def flat_records(self) -> list[dict[str, Any]]:
        """A row for each spectrum."""
        return by_row(flattened(self.to_dict()))

    def blocks(self) -> list[str | Rows]:
        if np.ndim(self.chi2_no):
            return [f"Fits of {self.chi2_no.size:,} spectra of {self.experiment.name}", self.llh.rows(), *self.notes()]
        names = [name for name in NAMES if f"{name}_no" in self.best]
        fits = [["", "χ²", *("dm32 [eV²]" if name == "dm32" else name for name in names)]]
        for side in ("no", "io"):
            values = [format(self.best[f"{name}_{side}"], ".4e" if name == "dm32" else "z.3f") for name in names]
            fits.append([side.upper(), f"{getattr(self, f'chi2_{side}'):.3f}", *values])
        title = f"Experiment {self.experiment.name}: Δχ² = χ²(IO) − χ²(NO) = {self.delta_chi2:z.3f}"
        if self.fits_neither:
            return [title, fits, *self.notes()]
        verdicts = [["", "Favoured", "ln B", "B", "p(NO)", "σ two-sided", "σ one-sided"]]
        for label, verdict in (("Fit, ln B = Δχ²/2 (profiled)", self.llh), ("Exact Bayes factor", self.bayes)):
            cells = verdict.scale_cells(0.003)
            if not np.isnan(verdict.ln_b):
                cells["ln_b"] = f"{verdict.ln_b:z.3f}"
            verdicts.append([label, verdict.favoured, *cells.values()])
        return [title, fits, verdicts, *self.notes()]


def degrees_of_freedom(experiment: Experiment) -> int:
    unconstrained = sum(p.free and not p.sd for p in experiment.parameters("NO"))
    return max(1, len(experiment.bins()) - unconstrained)


def fit(counts: ArrayLike | PathLike, experiment: ExperimentLike = None) -> Fit:
    """Fit both orderings, globally, to a counts file or to an array [..., bin]. The default is ``nova-free``."""
    experiment = get_experiment(free_by_default(experiment))
    array = as_counts(counts, experiment)
    flat, found = array.reshape(-1, array.shape[-1]), dict[str, Any]()
    models = [get_model(experiment, ordering) for ordering in ORDERINGS]
    columns = {"chi2": 0} | {
        n: i + 1 for i, n in enumerate(NAMES) if i == 0 or any(m.parameters[i].free for m in models)
    }
    for side, model in zip(("no", "io"), models, strict=True):
        out = np.empty((len(columns), len(flat)))
        for start in range(0, len(flat), _BLOCK):
            out[:, start : start + _BLOCK] = model.fit(flat[start : start + _BLOCK]).T[list(columns.values())]
        out[1] *= 1 if side == "no" else -1
        found |= {
            f"{name}_{side}": plain(row.reshape(array.shape[:-1])) for name, row in zip(columns, out, strict=True)
        }
    return Fit(experiment, array, found.pop("chi2_no"), found.pop("chi2_io"), found)
