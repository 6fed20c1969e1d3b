"""The posterior density of each mass, by quadrature, for the figures."""

from dataclasses import dataclass, field

from mobayes.analyses.posterior_draws import guided
from mobayes.core.errors import match_name
from mobayes.inference.marginals import Density, Marginals
from mobayes.inference.problem import Problem
from mobayes.likelihoods.double_beta.term import double_beta_factor
from mobayes.physics.masses import Ordering, match_ordering
from mobayes.results.bayes_factor import BayesFactor
from mobayes.results.posterior_summary import QUANTITIES


@dataclass(frozen=True, eq=False)
class MassDensities:
    """Each is computed when it is first asked for. That of m_ββ is for Majorana neutrinos."""

    result: BayesFactor
    problems: dict[Ordering, Problem]
    shares: list[float]  # the probability of each ordering
    majorana_shares: list[float]  # the same, given that neutrinos are Majorana particles
    may_be_dirac: bool
    _known: dict[tuple[str, str], Density] = field(default_factory=dict)

    def of(self, name: str, which: str = "combined") -> Density:
        """Of ``lightest``, ``sum``, ``m_beta`` or ``m_betabeta``, under an ordering or ``combined``."""
        name = match_name(name, QUANTITIES, "quantity")
        if (name, which) not in self._known:
            if which == "combined":
                shares = self.majorana_shares if name == "m_betabeta" else self.shares
                found = Density.mixed(
                    [(self.of(name, each), share) for each, share in zip(self.problems, shares, strict=True)]
                )
            else:
                problem = self.problems[self.result.allowed(match_ordering(which))]
                found = _of_m_betabeta(problem) if name == "m_betabeta" else getattr(Marginals(problem), name)()
            self._known[name, which] = found
        return self._known[name, which]


def _of_m_betabeta(problem: Problem) -> Density:
    """If neutrinos are Majorana particles after all, whatever the prior says."""
    return Marginals(guided(problem)[0]).m_betabeta(double_beta_factor(problem.likelihood))
