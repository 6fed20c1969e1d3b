"""Data sets under common priors: the one way in to fits, evidences, toys and the likelihood of the splittings."""

import math
from collections.abc import Iterable, Mapping
from copy import copy
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from mobayes.core.errors import InputError, finite, match_name, whole
from mobayes.core.threads import one_thread
from mobayes.experiments.dataset import Dataset, SimulatedDataset
from mobayes.experiments.parameter_priors import OscillationPriors
from mobayes.experiments.parameters import DELTA, DM32, PARAMETERS, PHYSICAL_RANGES, OscillationPoints
from mobayes.experiments.spectra import Spectra
from mobayes.experiments.splittings import MeasuredSplittings
from mobayes.experiments.toml.priors import GivenPriors
from mobayes.formats.toml import decode
from mobayes.globalfit.combination import check_independent, in_order
from mobayes.globalfit.mean_likelihood import MeanLikelihood
from mobayes.globalfit.objective import Objective
from mobayes.globalfit.priors import default_priors
from mobayes.globalfit.shortcut.model import TabulatedModel, tabulated_model
from mobayes.globalfit.toys import Predict, draw_from_priors, predicted, simulated_datasets
from mobayes.likelihoods.term import Likelihood, Term
from mobayes.physics.masses import ORDERINGS, Array, Ordering, match_ordering


@dataclass(frozen=True, eq=False)
class BestFit:
    """The global minimum under one ordering. Each array has an entry for each toy, or one for observed data."""

    chi2: Array  # with the penalties of the priors
    point: OscillationPoints
    free: tuple[str, ...]  # the parameters that were fitted


class ExpectedData(NamedTuple):
    """Points, and the data that each of the data sets expects there."""

    points: OscillationPoints
    data: list[Array]  # [point, datum]


class GlobalFit:
    """Oscillation data that share the six parameters, and the priors on those.

    Args:
        datasets: Each a ``Dataset``, or oscillation presets as ``mobayes.likelihood`` gives them.
        priors: Any that are not the default ones, with the fields of an experiment file: for example
            ``{"s13sq": {"normal": [0.0218, 0.0007]}, "NO": {"delta": 1.0}}``.

    >>> import mobayes
    >>> fit = GlobalFit([mobayes.likelihood("nufit6.0")])
    >>> round(float(fit.best_fit("IO").chi2[0]), 3), round(float(fit.best_fit("NO").point.dm31[0]), 6)
    (6.1, 0.002513)
    """

    def __init__(
        self, datasets: Iterable[Dataset | Term | Likelihood], priors: Mapping[str, Any] | None = None
    ) -> None:
        self._given = tuple(dataset for each in datasets for dataset in _as_datasets(each))
        if not self._given:
            raise InputError("A global fit needs at least one data set.")
        check_independent(self._given)
        self._given_priors = None if priors is None else decode(dict(priors), GivenPriors, "the priors")
        self.priors: OscillationPriors = default_priors(self._given)
        if self._given_priors is not None:
            self.priors = self._given_priors.over(self.priors)
        self.datasets = in_order(self._given, max(each.dm32.bounds[1] for each in self.priors))
        self.toys = _number_of_toys(self.datasets)

    @one_thread()
    def best_fit(self, ordering: str, fixed: Mapping[str, float] | None = None) -> BestFit:
        """The global minimum of χ². Parameters named in ``fixed`` keep those values, and still pay their penalties."""
        objective = self._objective(ordering)
        values = dict(_column_and_value(objective, name, value) for name, value in (fixed or {}).items())
        low, high = objective.priors[DM32].bounds
        if values.get(DM32, high) > high:
            objective = Objective(
                in_order(self._given, values[DM32]), self.priors.under(objective.ordering), objective.ordering
            )
        suits_table = values.keys() <= {DM32} and low <= values.get(DM32, low) <= high
        table = self._table(objective.ordering, self.toys) if suits_table else None
        if table is not None and objective.spectra is not None:
            chi2, points = table.best_fits(objective.spectra.counts, values.get(DM32))
        else:
            from mobayes.globalfit.best_fit import best_fits

            chi2, points = best_fits(objective, self.toys, values)
        if objective.priors[DELTA].periodic:
            points[:, DELTA] %= math.tau
        free = [column for column in np.flatnonzero(objective.high > objective.low) if column not in values]
        return BestFit(chi2, _named(objective, points), tuple(objective.names[column] for column in free))

    def profile(self, ordering: str, name: str, values: ArrayLike) -> Array:
        """χ² as [value, toy] at each value of one parameter, minimised over all the others."""
        return np.array([self.best_fit(ordering, {name: value}).chi2 for value in np.ravel(values)])

    @one_thread()
    def evidence(self, ordering: str) -> MeanLikelihood:
        """The mean of exp(−χ²/2) over the priors. It is NaN if :meth:`why_no_evidence` has a reason."""
        objective = self._objective(ordering)
        if self.why_no_evidence():
            return MeanLikelihood(*np.full((3, self.toys), np.nan))
        table = self._table(objective.ordering, self.toys)
        if table is not None and objective.spectra is not None:
            return table.mean_likelihood(objective.spectra.counts)
        from mobayes.globalfit.evidence.sampling import mean_likelihood

        return mean_likelihood(objective, np.arange(self.toys))

    def why_no_evidence(self) -> str | None:
        """The reason, if χ² serves for fits but is no likelihood with priors."""
        first = self.datasets[0]
        return first.design.why_no_likelihood() if isinstance(first, Spectra) else None

    @one_thread()
    def expectation(self, ordering: str, size: int = 1, rng: np.random.Generator | None = None) -> ExpectedData:
        """At ``size`` points from the priors; or without ``rng``, at the true values alone."""
        objective = self._objective(ordering)
        if rng is None:
            points = np.array([[prior.true for prior in objective.priors]], dtype=float)
            return ExpectedData(_named(objective, points), predicted(objective, points))
        points, data = draw_from_priors(objective, self._predictor(objective, size), rng, size)
        return ExpectedData(_named(objective, points), data)

    def simulate(
        self, ordering: str, toys: int, rng: np.random.Generator, from_priors: bool = True
    ) -> tuple[OscillationPoints, Self]:
        """The true parameters of some toys, and the same fit with those toys as its data.

        Without ``from_priors``, every toy has the true values.
        """
        objective, toys = self._objective(ordering), whole(toys, "The number of toys", 1, 10**8)
        truth, expected = self.expectation(ordering, toys, rng if from_priors else None)
        datasets = [
            dataset.with_data(dataset.fluctuated(np.broadcast_to(data, (toys, data.shape[1])), rng))
            for dataset, data in zip(simulated_datasets(objective), expected, strict=True)
        ]
        fit = copy(self)
        fit.datasets = fit._given = tuple(datasets)
        fit.toys = toys
        return _named(objective, np.broadcast_to(truth.values, (toys, len(truth.names)))), fit

    def fits_quickly(self) -> bool:
        """Whether one of many toys takes less than a millisecond."""
        return self._table("NO", 2000) is not None

    def term(self, name: str = "") -> Term:
        """The likelihood of the splittings and the ordering, with every other parameter integrated out.

        It joins the data of ``mobayes.evidence``, whose priors on the masses then replace those on the splittings.
        """
        from mobayes.globalfit.term.term import GlobalFitTerm

        if self.toys != 1:
            raise InputError("A likelihood term takes one set of observed data, not an array of them.")
        return GlobalFitTerm.of(self._given, self._given_priors, name)

    def _objective(self, ordering: str) -> Objective:
        checked = match_ordering(ordering)
        return Objective(self.datasets, self.priors.under(checked), checked)

    def _table(self, ordering: Ordering, toys: int) -> TabulatedModel | None:
        """The shortcut, if the data are one plain experiment's, and that many toys repay its table."""
        spectra = self.datasets[0]
        if len(self.datasets) > 1 or not isinstance(spectra, Spectra):
            return None
        models = [tabulated_model(spectra, self.priors.under(each), each) for each in ORDERINGS]
        if all(model is not None and model.is_worth_building(toys) for model in models):
            return models[ORDERINGS.index(ordering)]
        return None

    def _predictor(self, objective: Objective, toys: int) -> Predict:
        table = self._table(objective.ordering, toys)
        if table is None:
            return partial(predicted, objective)
        return lambda points: [table.expected(points)]


def _as_datasets(given: Dataset | Term | Likelihood) -> list[Dataset]:
    if isinstance(given, Dataset):
        return [given]
    if isinstance(given, Term | Likelihood):
        from mobayes.globalfit.term.oscillation import OscillationData

        datasets: list[Dataset] = []
        for term in given.terms if isinstance(given, Likelihood) else [given]:
            datasets += term.named_datasets() if isinstance(term, OscillationData) else [MeasuredSplittings(term)]
        return datasets
    raise InputError(f"A global fit takes data sets, or presets from mobayes.likelihood, not {given!r}.")


def _number_of_toys(datasets: Iterable[Dataset]) -> int:
    """Observed data serve every toy of the other data sets."""
    numbers = {each.toys for each in datasets if isinstance(each, SimulatedDataset)} - {1}
    if len(numbers) > 1:
        raise InputError(f"The data sets hold different numbers of toys: {', '.join(map(str, sorted(numbers)))}.")
    return numbers.pop() if numbers else 1


def _column_and_value(objective: Objective, name: str, value: float) -> tuple[int, float]:
    """Where a point holds a parameter that a user has named, and what it holds there. The sign of dm32 is ignored."""
    name, value = match_name(name, [*objective.names, "s12sq", "s13sq"], "parameter"), finite(value, name)
    if name in ("s12sq", "s13sq") and 0 <= value <= 1:
        name, value = f"theta{name[1:3]}", math.asin(math.sqrt(value))
    if name == "dm32":
        value = abs(value)
    low, high = getattr(PHYSICAL_RANGES, name) if name in PARAMETERS else (-math.inf, math.inf)
    if name not in objective.names or not low <= value <= high:
        raise InputError(f"{name} = {value:g} is outside its physical range.")
    return objective.names.index(name), value


def _named(objective: Objective, points: Array) -> OscillationPoints:
    return OscillationPoints(objective.ordering, points, objective.names, np.arange(len(points)))
