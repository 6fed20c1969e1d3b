"""An experiment's spectra: its counts, or those that it has yet to take."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar, Self

from msgspec import structs

from mobayes.core.errors import InputError, within
from mobayes.likelihoods.term import Likelihood, Term
from mobayes.physics.masses import ORDERINGS, Ordering
from mobayes.physics.truth import TrueValues
from mobayes.study.sources.base import Source
from mobayes.study.sources.oscillation import OrderingValues, OscillationSource

_LEAST_ERROR, _RELATIVE_ERROR = 0.1, 0.02  # of the ln B of future spectra, beside that of their counts without noise


class SpectraSource(Source, frozen=True, kw_only=True):
    """The counts at ``path``, read with an ``experiment``: a built-in one's name, or a file.

    Without counts it is a future measurement, with ``exposure`` times the experiment's own.
    """

    type = "spectra"
    path_fields = ("path", "experiment")
    options: ClassVar[dict[str, str]] = {"experiment": "experiment"}

    path: str | None = None
    experiment: str | None = None
    exposure: float | None = None

    @property
    def is_upcoming(self) -> bool:
        return self.start is not None or (self.path is None and self.experiment is not None)

    def load(self, name: str) -> Term:
        from mobayes.lbl.term import spectra_term

        if self.path is None:
            raise InputError("Spectra need the `path` of their counts; or, for a forecast, an `experiment`.")
        if self.exposure is not None:
            raise InputError("`exposure` is for future spectra. That of counts belongs in their experiment's file.")
        spectra = spectra_term(self.path, self.experiment)
        return replace(spectra, name=name or spectra.name)

    def default_name(self) -> str:
        return Path(self.experiment).stem if self.path is None and self.experiment else ""

    def as_future(self, others: Sequence[Term]) -> Source:
        from mobayes.experiments.loading import get_experiment

        if self.path is not None or self.experiment is None:
            raise InputError("Counts are today's outcome. For future spectra, give an `experiment` and no `path`.")
        shared = {field: getattr(self, field) for field in Source.__struct_fields__}
        exposure = 1.0 if self.exposure is None else self.exposure
        return FutureSpectra(
            experiment=get_experiment(self.experiment), exposure=exposure, known=_known(others), **shared
        )

    def beside(self, folder: Path, fields: Iterable[str]) -> Self:
        if self.experiment is not None and not names_a_file(self.experiment, folder):
            fields = set(fields) - {"experiment"}
        return super().beside(folder, fields)


class FutureSpectra(Source, frozen=True, kw_only=True):
    """A loaded experiment. It scatters as the Gaussians and the Δχ² that fit its spectrum without noise."""

    experiment: Any
    exposure: float
    known: Any  # today's |dm32| and its error, under each ordering

    def pull_count(self) -> int:
        from mobayes.globalfit.expected_fit import measures_dm21

        return 3 if measures_dm21(self.experiment) else 2

    def true_beam_angles(self, ordering: Ordering) -> tuple[float, float] | None:
        """δCP and s23² as its file has them, if they move its spectrum."""
        priors = self.experiment.priors().under(ordering)
        acts = {"delta", "s23sq"} & self.experiment.design().depends_on()
        return (priors.delta.true, priors.s23sq.true) if acts else None

    def with_running_time(self, factor: float) -> Self:
        return structs.replace(self, exposure=self.exposure * factor)

    def centred_on(self, truth: TrueValues, pulls: Sequence[float] | None) -> Source:
        from mobayes.globalfit.expected_fit import expected_fit

        fit = expected_fit(self.experiment, truth, within(self.exposure, "The exposure", 1e-4, 1e4), self.known)
        tables = {
            each: OrderingValues(splitting=fit.abs_dm32[each], dm21=None if fit.dm21 is None else fit.dm21[each])
            for each in ORDERINGS
        }
        gaussians = OscillationSource(
            convention="dm32", future_delta_chi2=fit.delta_chi2, NO=tables["NO"], IO=tables["IO"]
        )
        outcome = gaussians.centred_on(truth, pulls)
        error = math.hypot(self.ln_b_error or 0.0, max(_LEAST_ERROR, _RELATIVE_ERROR * fit.delta_chi2 / 2))
        return structs.replace(outcome, delta_chi2=(outcome.delta_chi2 or 0.0) + fit.remainder, ln_b_error=error)


def _known(terms: Sequence[Term]) -> tuple[tuple[float, float], ...]:
    oscillation, known = Likelihood(tuple(terms)).oscillation, []
    for ordering, sign in zip(ORDERINGS, (-1, 1), strict=True):
        dm21, abs_dm31 = oscillation.best_fit(ordering)
        known.append((abs_dm31 + sign * dm21, float(oscillation.errors(ordering)[1])))
    return tuple(known)


def names_a_file(experiment: str, folder: Path) -> bool:
    """Whether it is a file of the user's, and not a built-in experiment."""
    return bool(Path(experiment).suffix) or (folder / experiment).is_file()
