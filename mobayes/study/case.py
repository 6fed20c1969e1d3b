"""One prior with one analysis, checked and ready to run."""

from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

from mobayes.inference.engines import Engine
from mobayes.inference.input_check import InputCheck, check_inputs
from mobayes.inference.majorana import with_majorana_odds
from mobayes.inference.problem import Problem, under
from mobayes.likelihoods.custom import Custom
from mobayes.likelihoods.term import Likelihood, Term
from mobayes.physics.masses import ORDERINGS, Ordering
from mobayes.priors import Prior
from mobayes.priors.custom import CustomPrior
from mobayes.study.analysis import Analysis
from mobayes.study.fingerprints import prior_fingerprint, term_fingerprint


@dataclass(frozen=True)
class Inspection:
    """What has to be known of a case before its runs, and may take the user's own code to find out."""

    input_check: InputCheck
    terms: list[dict[str, Any]]  # the settings of each
    fingerprints: list[str]  # for a job: of the prior and of each term, empty where it is not the user's code


def inspect_case(prior: Prior, likelihood: Likelihood, fingerprints: bool) -> Inspection:
    """Refuse inputs that cannot support that prior."""
    checked = check_inputs([Problem(prior, likelihood, ordering) for ordering in ORDERINGS])
    checked = with_majorana_odds(checked, prior, likelihood)
    hashes = []
    if fingerprints:
        hashes.append(prior_fingerprint(prior) if is_users(prior) else "")
        hashes += [term_fingerprint(term) if is_users(term) else "" for term in likelihood.terms]
    return Inspection(checked, [term.settings() for term in likelihood.terms], hashes)


def is_users(part: Term | Prior) -> bool:
    """Whether it runs code of the user's own, which could crash, hang or change."""
    return isinstance(part, Custom | CustomPrior) or not type(part).__module__.startswith("mobayes.")


@dataclass(frozen=True, eq=False)
class Case:
    """A row of a table. :meth:`Study.case` makes one."""

    prior: Prior
    analysis: Analysis
    engine: Engine
    seed: int  # from which those of its runs derive
    inspection: Inspection
    timeout: float  # of a run in a child process
    isolated: bool  # whether its runs go to child processes

    @cached_property
    def likelihood(self) -> Likelihood:
        return under(self.prior, self.analysis.likelihood)

    @property
    def input_check(self) -> InputCheck:
        return self.inspection.input_check

    def problem(self, ordering: Ordering) -> Problem:
        return Problem(self.prior, self.likelihood, ordering)

    def settings(self) -> dict[str, Any]:
        """Everything that fixes the result, but for the number of repeats."""
        seed = {"seed": self.seed} if self.engine.stochastic else {}
        return {
            "prior": self.prior.settings(),
            "changed_ranges": self.prior.changed_ranges(),
            "terms": self.inspection.terms,
            "engine": {"name": self.engine.name, **asdict(self.engine), **seed},
        }
