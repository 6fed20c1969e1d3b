"""ln B for every prior with every likelihood, with the inputs' errors: the work behind scans, maps and parts.

ln B = ln Z(NO) − ln Z(IO), and its error² = (error of ln Z(NO) + error of ln Z(IO))² + (error from the inputs)².
A row is a likelihood, and a column a prior.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from mobayes.core.errors import MobayesError
from mobayes.core.progress import counted
from mobayes.inference.estimate import Estimate
from mobayes.inference.fit.screening import fit_badly
from mobayes.inference.input_check import InputCheck, assess, posterior_along_lightest
from mobayes.inference.input_uncertainties import InputUncertainties
from mobayes.inference.integral import integrate
from mobayes.inference.problem import Problem, under
from mobayes.inference.shared_nodes.evidences import Cell, Evidences
from mobayes.likelihoods.assessment import LARGEST_INPUT_ERROR, PosteriorNodes
from mobayes.likelihoods.double_beta.term import double_beta_factor
from mobayes.likelihoods.term import Likelihood
from mobayes.physics.masses import ORDERINGS, Array, Ordering
from mobayes.priors import Prior
from mobayes.results.evidence import Evidence
from mobayes.scale import ln_posterior_odds


class Solution:
    """The arrays ``ln_b``, ``ln_b_error``, ``input_error`` and ``fits_badly`` are [likelihood, prior].

    ln B is NaN in a cell that has an entry in ``refusals``.
    """

    def __init__(
        self,
        priors: Sequence[Prior],
        likelihoods: Sequence[Likelihood],
        tolerance: float,
        with_kl: bool,
        prior_odds: float,
    ) -> None:
        self.priors, self.likelihoods = priors, likelihoods
        self._prior_odds = prior_odds
        normal = integrate("NO", priors, likelihoods, tolerance, with_kl)
        inverted = integrate("IO", priors, likelihoods, tolerance, with_kl, unwanted=normal.refusals)
        self._sides: dict[Ordering, Evidences] = {"NO": normal, "IO": inverted}
        self.refusals = normal.refusals | inverted.refusals
        self._posteriors_alone: dict[tuple[Cell, Ordering], PosteriorNodes] = {}
        self.ln_b = normal.ln_z - inverted.ln_z
        self.numerical_error = normal.error + inverted.error
        self.input_error = np.zeros_like(self.ln_b)
        # For each likelihood that is not exact, with the shifts of ln B as [prior, variation].
        self._uncertainties: dict[int, tuple[InputUncertainties, Array]] = {}
        self._vary_inputs()
        for cell in self.refusals:
            self.ln_b[cell] = np.nan
        self.ln_b_error = np.hypot(self.numerical_error, self.input_error)

    @cached_property
    def fits_badly(self) -> NDArray[np.bool_]:
        """Whether the ordering that the posterior odds favour is itself in tension with the data."""
        result = np.zeros(self.ln_b.shape, dtype=bool)
        ln_odds = ln_posterior_odds(self.ln_b, self._prior_odds)
        for side, favoured in ((self._sides["NO"], ln_odds >= 0), (self._sides["IO"], ln_odds < 0)):
            rows = np.flatnonzero(favoured.any(axis=1)).tolist()
            badly = fit_badly(side.ordering, [self.likelihoods[row] for row in rows], side.best_log_l[rows])
            result[rows] |= favoured[rows] & badly[:, None]
        return result

    def evidence(self, row: int, column: int, ordering: Ordering) -> Evidence:
        return self._sides[ordering].evidence(row, column)

    def estimate(self, row: int, column: int) -> Estimate:
        """ln B, with its response to each noisy input."""
        shifts = {}
        if row in self._uncertainties:
            uncertainties, of_ln_b = self._uncertainties[row]
            shifts = uncertainties.by_cause(of_ln_b[column])
        return Estimate(float(self.ln_b[row, column]), float(self.numerical_error[row, column]), shifts)

    def input_check(self, row: int, column: int) -> InputCheck:
        """What each term says of this cell. The check of fit is left to ``fits_badly``."""
        posteriors = []
        if row in self._uncertainties:
            posteriors = [self.posterior((row, column), ordering) for ordering in ORDERINGS]
        return assess(self.likelihoods[row], self.priors[column], posteriors, self.estimate(row, column))

    def _problem(self, cell: Cell, ordering: Ordering) -> Problem:
        return Problem(self.priors[cell[1]], self.likelihoods[cell[0]], ordering)

    def _vary_inputs(self) -> None:
        known: dict[tuple[object, ...], InputUncertainties] = {}
        accepted = set[tuple[int, int]]()  # of uncertainties and priors
        terms = {id(term): term for likelihood in self.likelihoods for term in likelihood.factors}
        varied = {key for key, term in terms.items() if term.variations()}
        for row, likelihood in enumerate(counted(self.likelihoods, "Errors from the inputs")):
            inexact = tuple(term for term in likelihood.factors if id(term) in varied)
            stated = likelihood.model_errors()
            if not (inexact or stated):
                continue
            key = (*map(id, inexact), *stated.items())
            if key not in known:
                known[key] = InputUncertainties(likelihood)
            uncertainties = known[key]
            shifts = self._shifts_of_ln_z(row, uncertainties, "NO") - self._shifts_of_ln_z(row, uncertainties, "IO")
            self._uncertainties[row], self.input_error[row] = (uncertainties, shifts), uncertainties.error(shifts)
            for column, error in enumerate(self.input_error[row].tolist()):
                # Once a term has accepted a prior, only a large error can make it refuse another likelihood.
                if (row, column) in self.refusals or (
                    (id(uncertainties), column) in accepted and error <= LARGEST_INPUT_ERROR
                ):
                    continue
                try:
                    self.input_check(row, column)
                    accepted.add((id(uncertainties), column))
                except MobayesError as refusal:
                    self.refusals[row, column] = refusal

    def _shifts_of_ln_z(self, row: int, uncertainties: InputUncertainties, ordering: Ordering) -> Array:
        shifts = np.zeros((len(self.priors), len(uncertainties.causes)))
        side = self._sides[ordering]
        without_centre = ~np.isnan(side.ln_z[row])
        for centre in side.centres[row]:
            shifts[centre.places] = uncertainties.shifts_of_ln_z(centre.posterior())
            without_centre[centre.places] = False
        for column in np.flatnonzero(without_centre).tolist():
            if (row, column) not in self.refusals:
                shifts[column] = uncertainties.shifts_of_ln_z(self.posterior((row, column), ordering))
        return shifts

    def posterior(self, cell: Cell, ordering: Ordering) -> PosteriorNodes:
        """Along the lightest mass, at the measured splittings."""
        for centre in self._sides[ordering].centres[cell[0]]:
            if cell[1] in centre.places:
                return PosteriorNodes(centre.nodes.centre, centre.posterior().shares[centre.places.index(cell[1])])
        if (cell, ordering) not in self._posteriors_alone:
            self._posteriors_alone[cell, ordering] = posterior_along_lightest(self._problem(cell, ordering))
        return self._posteriors_alone[cell, ordering]


def solve(
    priors: Sequence[Prior],
    likelihoods: Sequence[Likelihood],
    tolerance: float,
    with_kl: bool = True,
    prior_odds: float = 1.0,
) -> Solution:
    """Every prior with every likelihood, each ln Z to within ``tolerance``.

    It is quickest for many likelihoods and few priors, and when the likelihoods share their term objects.
    ``prior_odds`` only decide which ordering ``fits_badly`` checks.
    """
    if len({prior.majorana_probability for prior in priors}) > 1 and any(map(double_beta_factor, likelihoods)):
        raise ValueError("Priors that differ in the nature of the neutrino cannot share double-beta likelihoods.")
    return Solution(priors, [under(priors[0], each) for each in likelihoods], tolerance, with_kl, prior_odds)
