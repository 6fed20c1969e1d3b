"""Toys of cosmology, beta decay and double-beta decay: their χ², minimised over the lightest mass."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mobayes.core.errors import InputError
from mobayes.inference.fit.gaussian_form import GaussianForm, gaussian_form
from mobayes.inference.frequentist.decays import Decays, even_steps
from mobayes.inference.frequentist.minima import lowest
from mobayes.inference.frequentist.splittings import SplittingFit
from mobayes.likelihoods.double_beta.term import DoubleBeta
from mobayes.likelihoods.term import Term
from mobayes.physics.masses import Array, Masses, Mixing, Ordering, Real

_LIGHTEST = np.append(0, np.geomspace(1e-6, 30, 4000))  # eV, from which a table takes its nodes
_BEYOND = 10.0  # errors further from the data than the best fit, where no toy has its own
_STEP_OF_SPLITTING = 1e-6  # eV², for a derivative


class BestSplittings(NamedTuple):
    """The oscillation data's best fit under one ordering."""

    ordering: Ordering
    dm21: float
    abs_dm32: float
    mixing: Mixing

    def masses(self, lightest: Real) -> Masses:
        abs_dm31 = self.abs_dm32 + (self.dm21 if self.ordering == "NO" else -self.dm21)
        return Masses.from_lightest(self.ordering, lightest, self.dm21, abs_dm31)


class MassPoint(NamedTuple):
    """A best fit. What no data measure is None."""

    chi2: float
    splittings: BestSplittings
    lightest: float | None
    m_betabeta: float | None
    matrix_elements: float | None  # their quantile


class MassProbes:
    """The terms of the mass scale. Data are arrays [toy, datum]: the Gaussians' in errors, then the searches'."""

    def __init__(self, terms: Sequence[Term]) -> None:
        searches = next((term for term in terms if isinstance(term, DoubleBeta)), None)
        self.forms = [known_form(term) for term in terms if term is not searches]
        self.decays = Decays(searches) if searches and searches.assumptions.majorana_probability > 0 else None
        self.observed = np.append([each.observed for each in self.forms], self.decays.observed if self.decays else [])

    def positions(self, masses: Masses) -> Array:
        """What the Gaussians measure, in errors, as [Gaussian, ...]."""
        return np.reshape([form.position(masses) for form in self.forms], (len(self.forms), *np.shape(masses.total)))

    def expected(self, point: MassPoint) -> Array:
        """The data without noise."""
        expected = self.positions(point.splittings.masses(np.array(point.lightest)))
        if self.decays is None:
            return expected
        return np.append(expected, self.decays.expected(np.array(point.m_betabeta), np.array(point.matrix_elements)))


def known_form(term: Term) -> GaussianForm:
    """That of a term whose repetition can be imagined. Any other is refused."""
    form = gaussian_form(term)
    if form is None:
        raise InputError(
            f"There are no toys of '{term.name}', since nothing says how its data would scatter. Give it as a "
            "Gaussian, a table or a chain."
        )
    if form.hidden_peak:
        raise InputError(
            f"{form.hidden_peak}, so nothing says how it would scatter. Use one that reaches from Σ = 0 to beyond its "
            "peak, or give the mean and width of its profile likelihood with --sum-gaussian."
        )
    return form


class MassTable:
    """χ² over the lightest mass under one ordering, for data near ``centre``.

    The masses also move with |dm32|, within its error σ. For residuals r that change by g over σ, minimising over that
    gives χ² = |r|² − (g · r)²/(1 + |g|²).
    """

    def __init__(self, probes: MassProbes, splittings: BestSplittings, centre: Array) -> None:
        self._splittings, self._count = splittings, len(probes.forms)
        self._lightest = self._nodes(probes, centre)
        masses = splittings.masses(self._lightest)
        moved = splittings._replace(abs_dm32=splittings.abs_dm32 + _STEP_OF_SPLITTING).masses(self._lightest)
        self._positions = probes.positions(masses)
        self._slopes = (probes.positions(moved) - self._positions) / _STEP_OF_SPLITTING
        self._decays = None if probes.decays is None else probes.decays.table(centre[self._count :])
        self._ranges = masses.beta_beta_range(splittings.mixing)

    def chi2(self, data: Array, fit: SplittingFit) -> Array:
        """The minimum for each toy, beyond that of its oscillation data."""
        return lowest(self._over_lightest(data, fit)).value

    def best(self, data: Array, error: float) -> MassPoint:
        """For one set of data, whose |dm32| is the table's own ± ``error``."""
        splittings = self._splittings
        best = lowest(self._over_lightest(data[None], SplittingFit(*np.array([[0.0], [splittings.abs_dm32], [error]]))))
        place, nodes = best.place[0], np.arange(len(self._lightest))
        lightest = float(np.interp(place, nodes, self._lightest))
        slopes = np.array([np.interp(place, nodes, each) for each in self._slopes]) * error
        residuals = data[: self._count] - [np.interp(place, nodes, each) for each in self._positions]
        splittings = splittings._replace(
            abs_dm32=splittings.abs_dm32 + error * slopes @ residuals / (1 + slopes @ slopes)
        )
        if self._decays is None:
            return MassPoint(float(best.value[0]), splittings, lightest, None, None)
        allowed = splittings.masses(lightest).beta_beta_range(splittings.mixing)
        return MassPoint(float(best.value[0]), splittings, lightest, *self._decays.best(data[self._count :], *allowed))

    def _over_lightest(self, data: Array, fit: SplittingFit) -> Array:
        shift, variance = (fit.abs_dm32 - self._splittings.abs_dm32)[:, None], fit.error[:, None] ** 2
        chi2, along = np.zeros((2, len(data), len(self._lightest)))
        for datum, positions, slopes in zip(data.T, self._positions, self._slopes, strict=False):
            residuals = datum[:, None] - positions - shift * slopes
            chi2 += residuals * residuals
            along += residuals * slopes
        chi2 -= along * along / (1 / variance + (self._slopes**2).sum(axis=0))
        if self._decays is not None:
            chi2 += self._decays.chi2(data[:, self._count :], *self._ranges)
        return np.asarray(chi2)

    def _nodes(self, probes: MassProbes, centre: Array) -> Array:
        masses = self._splittings.masses(_LIGHTEST)
        distances = probes.positions(masses) - centre[: self._count, None]
        if probes.decays is not None:
            least, most = masses.beta_beta_range(self._splittings.mixing)
            too_many = np.maximum(probes.decays.distances(least, centre[self._count :])[:, 0], -_BEYOND)
            too_few = np.minimum(probes.decays.distances(most, centre[self._count :])[:, -1], _BEYOND)
            paths = np.vstack([distances, too_many, too_few])
            if not probes.decays.may_be_dirac:
                distances = np.vstack([distances, np.maximum(too_many, 0), np.minimum(too_few, 0)])
        else:
            paths = distances
        distance = np.sqrt((distances**2).sum(axis=0))
        near = np.flatnonzero(distance <= distance.min() + _BEYOND)
        kept = slice(max(near[0] - 1, 0), near[-1] + 2)
        return np.interp(even_steps(paths[:, kept]), np.arange(len(_LIGHTEST[kept])), _LIGHTEST[kept])


class MassToys:
    """The data of the mass scale, drawn about one best fit and fitted under both orderings."""

    def __init__(self, probes: MassProbes, truth: MassPoint, splittings: Sequence[BestSplittings]) -> None:
        self._expected, self._count, self._decays = probes.expected(truth), len(probes.forms), probes.decays
        self._tables = {each.ordering: MassTable(probes, each, self._expected) for each in splittings}
        self.pull_count = len(self._expected)

    def chi2(self, pulls: Array, fits: dict[Ordering, SplittingFit], smooth: bool) -> dict[Ordering, Array]:
        data, count = self._expected + pulls, self._count
        if self._decays is not None:
            data[:, count:] = self._decays.outcomes(self._expected[count:], pulls[:, count:], smooth)
        return {ordering: table.chi2(data, fits[ordering]) for ordering, table in self._tables.items()}
