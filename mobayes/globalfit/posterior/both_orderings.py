"""Both orderings' posteriors from some oscillation data, and the errors of ln B between them."""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property

from scipy.special import chdtrc

from mobayes.core.errors import InputError
from mobayes.core.threads import one_thread
from mobayes.experiments.dataset import EDGES, INTERPOLATION, PULLS, Dataset, measured_axes
from mobayes.experiments.parameter_grid import LARGE
from mobayes.experiments.parameter_priors import BORROWED
from mobayes.experiments.samples import PosteriorSamples
from mobayes.globalfit.posterior.on_grid import GridPosterior
from mobayes.globalfit.posterior.reweighted import ReweightedPosterior, noise_of_ln_b
from mobayes.likelihoods.term import Agreement
from mobayes.physics.masses import ORDERINGS, Ordering

# For what no data measure and no preset assumes.
ASSUMED = {LARGE: 2.5e-3, "s23sq": 0.5, "delta": 0.0} | {name: mean for name, (mean, _) in BORROWED.items()}
SPACING, NOISE = "spacing", "noise"
_LARGEST_ERROR = 0.5  # of ln B, from a map
_CAUTION = 2.0  # the cubic spline's error, over its distance from the quintic one


class BothOrderings:
    """The posterior under NO and under IO.

    Args:
        datasets: Without nuisance parameters.
        samples: At most one set, which those data then reweight.
        assumed: For each ordering, values in place of ``ASSUMED``.
    """

    @one_thread()
    def __init__(
        self,
        datasets: Sequence[Dataset],
        samples: PosteriorSamples | None = None,
        assumed: Mapping[Ordering, Mapping[str, float]] | None = None,
    ) -> None:
        self.datasets, self.samples = datasets, samples
        self.assumed = {each: ASSUMED | dict((assumed or {}).get(each, {})) for each in ORDERINGS}
        self.under: dict[Ordering, GridPosterior | ReweightedPosterior]
        if samples is None:
            self.under = {each: GridPosterior(datasets, each, self.assumed[each]) for each in ORDERINGS}
        else:
            weights = samples.weights(measured_elsewhere=measured_axes(datasets))
            self.under = {
                each: ReweightedPosterior(samples, weights, datasets, each, self.assumed[each]) for each in ORDERINGS
            }

    @property
    def ln_b(self) -> float:
        return self.under["NO"].ln_z - self.under["IO"].ln_z

    @property
    def delta_chi2(self) -> float | None:
        normal, inverted = self.under["NO"].chi2, self.under["IO"].chi2
        return None if normal is None or inverted is None else inverted - normal

    @cached_property
    def errors(self) -> dict[str, float]:
        """Of ln B, by cause. They add in quadrature, and so do those of the two orderings.

        A map is refused if the posterior lies largely beyond its edges, or if it is too rough.
        """
        normal, inverted = self.under["NO"], self.under["IO"]
        errors = {}
        if isinstance(normal, GridPosterior) and isinstance(inverted, GridPosterior):
            errors[SPACING] = math.hypot(normal.rule_error, inverted.rule_error)
        if isinstance(normal, ReweightedPosterior) and isinstance(inverted, ReweightedPosterior):
            errors[NOISE] = noise_of_ln_b(normal, inverted)
        if any(dataset.variants for dataset in self.datasets):
            errors[INTERPOLATION] = _CAUTION * self._shift(INTERPOLATION, self.datasets)
            errors[EDGES] = self._shift(EDGES, self.datasets)
        if any(PULLS in dataset.variants for dataset in self.datasets):
            errors[PULLS] = self._shift(PULLS, self.datasets)
        if errors.get(EDGES, 0) > _LARGEST_ERROR:
            worst = max(self.datasets, key=lambda dataset: self._shift(EDGES, [dataset]))
            raise InputError(
                f"The map {worst.name} does not cover the posterior: what lies beyond its edges could move ln B by "
                f"{errors[EDGES]:.2g}. Use a wider map, or add data that measure the parameter which it leaves open."
            )
        if errors.get(INTERPOLATION, 0) > _LARGEST_ERROR:
            worst = max(self.datasets, key=lambda dataset: self._shift(INTERPOLATION, [dataset]))
            raise InputError(
                f"The map {worst.name} is too coarse or too rough to interpolate: that could move ln B by "
                f"{errors[INTERPOLATION]:.2g}. Delete any rows of failed fits, or use a finer map."
            )
        return errors

    def agreement(self) -> dict[Ordering, Agreement]:
        """Whether the data sets agree: the parameter goodness of fit of arXiv:hep-ph/0304176.

        It is the joint χ² less each data set's own lowest, with a degree of freedom for each parameter measured again.
        """
        found = {}
        for ordering, joint in self.under.items():
            freedom = sum(len(dataset.measures()) for dataset in self.datasets) - len(joint.measured)
            if joint.chi2 is not None and freedom > 0:
                apart = sum(GridPosterior([each], ordering, self.assumed[ordering]).chi2 for each in self.datasets)
                delta_chi2 = max(joint.chi2 - apart, 0.0)
                found[ordering] = Agreement(delta_chi2, float(chdtrc(freedom, delta_chi2)))
        return found

    def _shift(self, variant: str, of_datasets: Sequence[Dataset]) -> float:
        varied = [each.variants.get(variant, each) if each in of_datasets else each for each in self.datasets]
        return math.hypot(*(posterior.shift_of_ln_z(varied) for posterior in self.under.values()))
