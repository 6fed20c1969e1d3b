"""Which of the user's functions may go on shared nodes: fixed nodes could miss a feature, so those that have none."""

from mobayes.core.errors import MobayesError
from mobayes.inference.adaptive.features import is_featureless, users_terms
from mobayes.inference.adaptive.window import measured_window
from mobayes.inference.problem import Problem
from mobayes.likelihoods.term import Likelihood, Term
from mobayes.physics.masses import Ordering
from mobayes.priors import Prior
from mobayes.priors.custom import CustomPrior
from mobayes.priors.hierarchical import LogNormal

_ANY_MASS = LogNormal()  # it has no box, so a search under it holds for every prior


class FeatureSearches:
    """Each function is searched once for each oscillation term, however many evidences it enters."""

    def __init__(self, ordering: Ordering, tolerance: float) -> None:
        self._ordering, self._smallest = ordering, tolerance / 5
        self._known: dict[tuple[int, ...], bool] = {}

    def clear(self, prior: Prior, likelihood: Likelihood) -> bool:
        """Whether neither holds a function of the user's in which a search met a feature, or a fault."""
        if isinstance(prior, CustomPrior) and not self._featureless(prior, likelihood, ()):
            return False
        own = users_terms(likelihood).terms
        return not own or self._featureless(_ANY_MASS, likelihood, own)

    def _featureless(self, prior: Prior, likelihood: Likelihood, own: tuple[Term, ...]) -> bool:
        terms = (*likelihood.oscillation.measurements, *own)
        key = id(prior), *map(id, terms)
        if key not in self._known:
            try:
                problem = Problem(prior, Likelihood(terms), self._ordering)
                self._known[key] = is_featureless(problem, measured_window(problem), self._smallest)
            except MobayesError:  # the adaptive integral reports it, if it lies where that looks
                self._known[key] = False
        return self._known[key]
