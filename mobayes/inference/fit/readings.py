"""What each data set measures, as the readings from which the p-value of a tension follows."""

import math
from dataclasses import dataclass

import numpy as np

from mobayes.inference.fit.best_fit import LIGHTEST_NODES, MassFit, over_lightest
from mobayes.inference.fit.gaussian_form import GaussianForm
from mobayes.inference.fit.p_value import Reading
from mobayes.likelihoods.term import Likelihood, Oscillation, Term
from mobayes.physics.masses import Array, Masses

_WINDOW = 8.0  # errors of the splittings, to each side, over which a term's own best fit is sought
_NEARBY = np.geomspace(1e-4, 0.2, 8)  # further masses on each side of the best fit, relative to it
_FLAT = 0.02  # a reading whose whole range is less than this many errors measures nothing
_FAR = 1e5  # errors; it stands for a likelihood of zero


@dataclass(frozen=True)
class NullHypothesis:
    """The best joint fit, about which the experiments are imagined to be repeated."""

    best: Masses
    oscillation: Oscillation

    @property
    def errors(self) -> Array:
        """Of dm21 and |dm31|."""
        return self.oscillation.errors(self.best.ordering)

    @property
    def line(self) -> Masses:
        """Rising lightest masses, at the best splittings."""
        nearby = self.best.lightest * (1 + np.concatenate([-_NEARBY, [0], _NEARBY]))
        lightest = np.union1d(LIGHTEST_NODES, np.maximum(nearby, LIGHTEST_NODES[0]))
        return Masses.from_lightest(self.best.ordering, lightest, self.best.dm21, abs(self.best.dm31))

    def of_known_form(self, form: GaussianForm) -> Reading:
        """The errors of the splittings blur the floor, which widens a very precise measurement."""
        best = self.best
        dm21, abs_dm31 = np.transpose(np.array([best.dm21, abs(best.dm31)]) + np.vstack([(0, 0), np.diag(self.errors)]))
        centre, *moved = form.position(Masses.from_lightest(best.ordering, best.lightest, dm21, abs_dm31))
        width = math.hypot(1, *(each - centre for each in moved))
        path = np.clip((form.position(self.line) - centre) / width, -_FAR, _FAR)
        return Reading(path, (form.at_zero - centre) / width, math.inf)

    def of_mass_scale(self, term: Term) -> list[Reading]:
        """For a term of any shape: the signed root of its Δχ² along the lightest mass."""
        if term.splittings_only:
            return []
        line = self.line
        log_l = np.broadcast_to(term.log_likelihood(line), line.m1.shape)
        peak = int(log_l.argmax())
        root = np.sign(np.arange(len(log_l)) - peak) * np.minimum(np.sqrt(2 * (log_l[peak] - log_l)), _FAR)
        if np.ptp(root) < _FLAT:
            return []
        path = root - np.interp(self.best.lightest, line.lightest, root)
        return [Reading(path, -math.inf if abs(root[0]) < _FLAT else path.min(), path.max())]

    def of_redundant_splittings(self, count: int) -> list[Reading]:
        """One for each measurement of a splitting beyond the first: their differences scatter at any lightest mass."""
        return [Reading(np.zeros_like(self.line.m1), -math.inf, math.inf, of_splittings=True) for _ in range(count)]

    def of_splittings(self, term: Term, own: MassFit) -> list[Reading]:
        """One for each direction along which the term's χ², at its best lightest mass, bends near its own best fit.

        A term that is much less precise than the oscillation term gains little within the window, and so counts little.
        """
        ordering, errors = own.masses.ordering, self.errors
        low, high = np.transpose(self.oscillation.window(ordering))
        centre = np.clip([own.masses.dm21, abs(own.masses.dm31)], low + errors, high - errors)
        pairs = centre + errors * np.array([(a, b) for a in (-1, 0, 1) for b in (-1, 0, 1)])
        log_l = over_lightest(Likelihood((term,)), ordering, pairs[:, 0], pairs[:, 1], (own.masses.lightest,))[0]
        fall = np.minimum(own.log_l - log_l, _FAR).reshape(3, 3)
        mixed = (fall[0, 0] + fall[2, 2] - fall[0, 2] - fall[2, 0]) / 4
        hessian = [[np.diff(fall[:, 1], 2)[0], mixed], [mixed, np.diff(fall[1], 2)[0]]]
        reaches = _WINDOW * np.sqrt(np.abs(np.linalg.eigvalsh(hessian)))
        level = np.zeros_like(self.line.m1)
        return [Reading(level, -each, each, of_splittings=True) for each in reaches if each > _FLAT]
