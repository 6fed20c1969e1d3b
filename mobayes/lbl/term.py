"""Long-baseline counts as a likelihood of the splittings and the ordering, for use with the mass priors."""

import hashlib
import json
import math
import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from numpy.typing import ArrayLike
from scipy.special import chdtrc

from mobayes.core.errors import InputError
from mobayes.core.files import PathLike, hashes
from mobayes.lbl.assumptions import known, statement
from mobayes.lbl.counts import as_counts
from mobayes.lbl.experiment import Experiment, ExperimentLike, experiment_file, free_by_default, get_experiment
from mobayes.lbl.fitting import WORST_P_VALUE, degrees_of_freedom
from mobayes.lbl.marginal import Observation, SplittingTable, splitting_table
from mobayes.lbl.parameters import Parameter
from mobayes.likelihoods.assessment import Assessment, Usage, Variation, offset
from mobayes.likelihoods.term import Oscillation, Term
from mobayes.physics.masses import ORDERINGS, Masses, Ordering, Real

_RULE_ERROR = 1e-3  # of ln B, from the rules over the other parameters: a bound that the tests check


@dataclass(frozen=True, kw_only=True)
class Spectra(Term):
    """exp(−χ²/2) of one or more observations, averaged over the priors of every parameter but the splittings."""

    sha256: str
    observations: tuple[Observation, ...] = field(compare=False, repr=False)
    tables: dict[Ordering, SplittingTable] = field(default_factory=dict, compare=False, repr=False)

    splittings_only = True
    tabulated = True

    def given(self, oscillation: Oscillation) -> Term:
        if self.tables and all(table.window == oscillation.window(each) for each, table in self.tables.items()):
            return self
        tables = {each: splitting_table(self.observations, each, oscillation.window(each)) for each in ORDERINGS}
        experiments = [each.experiment for each in self.observations]
        for index, experiment in enumerate(experiments):
            self._check_fit(min(table.chi2_alone[index] for table in tables.values()), [experiment], oscillation)
        self._check_fit(min(table.chi2_together for table in tables.values()), experiments, oscillation)
        return replace(self, tables=tables)

    def _check_fit(self, chi2: float, experiments: list[Experiment], oscillation: Oscillation) -> None:
        freedom = degrees_of_freedom(experiments)
        if chdtrc(freedom, max(chi2, 0)) < WORST_P_VALUE:
            names = " and ".join(each.name for each in experiments)
            raise InputError(
                f"The counts of '{self.name}' fit neither ordering of {names} near the splittings of "
                f"'{oscillation.name}': χ² = {chi2:.1f} for {freedom} degrees of freedom. Check the experiment."
            )

    def log_likelihood(self, masses: Masses) -> Real:
        return self.tables[masses.ordering](masses.dm21, abs(masses.dm31))

    def covers(self, ordering: Ordering, dm21: float, abs_dm31: float) -> bool:
        return self.tables[ordering].covers(dm21, abs_dm31)

    @property
    def marginalises(self) -> tuple[str, ...]:  # type: ignore[override]
        """The free angles, which all experiments share. A detector's own uncertainties are shared with no term."""
        return tuple(name for name, priors in self._angles.items() if any(each.free for each in priors))

    @property
    def _angles(self) -> dict[str, list[Parameter]]:
        """The priors of δCP and s23² under each ordering, or nothing if no count depends on them, as at a reactor."""
        experiment = self.observations[0].experiment  # any others have the same priors
        if not any(channel.depends_on_angles() for channel in experiment.channels):
            return {}
        by_ordering = [experiment.parameters(each) for each in ORDERINGS]
        return {"δCP": [each.delta for each in by_ordering], "θ23": [each.s23sq for each in by_ordering]}

    def joint(self, others: Sequence[Term]) -> Term:
        """The term of all the observations, with δCP and θ23 integrated once over their product."""
        spectra = [term for term in others if isinstance(term, Spectra)]
        if len(spectra) < len(others):
            return super().joint([term for term in others if not isinstance(term, Spectra)])
        members = [self, *spectra]
        files: dict[str, str] = {}
        for member in members:
            for name, digest in member.files.items():
                is_taken = files.get(name, digest) != digest
                files[f"{name} of {member.name}" if is_taken else name] = digest
        return replace(
            self,
            name="+".join(member.name for member in members),
            label=" + ".join(member.label or member.name for member in members),
            tex="",
            files=files,
            sha256=_digest(sorted(member.sha256 for member in members)),
            observations=tuple(each for member in members for each in member.observations),
            tables={},
        )

    def check_beside(self, other: Term) -> None:
        """Refuse the same spectra again, and spectra that assume other values of δCP or θ23."""
        if not isinstance(other, Spectra):
            return
        if other.sha256 == self.sha256:
            raise InputError(f"'{other.name}' is repeated as '{self.name}' and would count twice. Keep one.")
        own, theirs = self._angles, other._angles
        differing = [name for name in own if name in theirs and not all(map(_same_prior, own[name], theirs[name]))]
        if differing:
            raise InputError(
                f"'{other.name}' and '{self.name}' make different assumptions about {' and '.join(differing)}. "
                "Their product would let the two take different values, and give a wrong ln B. Give both experiments "
                "the same priors, or keep one."
            )

    def variations(self) -> tuple[Variation, ...]:
        return (offset("interpolation", _RULE_ERROR + sum(table.error for table in self.tables.values())),)

    def assess(self, usage: Usage) -> Assessment:
        experiments = [each.experiment for each in self.observations]
        names = " and ".join(dict.fromkeys(each.name for each in experiments))
        notes = [
            f"{self.name} is read with the experiment {names}, and taken to be independent of the "
            "oscillation term. A global fit already holds the real NOvA and T2K data.",
            *dict.fromkeys(statement(each, splittings=False) for each in experiments),
        ]
        if len(experiments) > 1:
            notes.append(
                f"The spectra share {' and '.join(self.marginalises)}. Each has its own energy scale and "
                "normalisations: to share those too, put the channels in one experiment file."
            )
        if self.tables["NO"].window == self.tables["IO"].window:
            notes.append(
                "The oscillation term has the same |dm31| under both orderings, which real fits do not find. The "
                "spectra's part of ln B depends strongly on that difference."
            )
        records = [_record(each) for each in self.observations]
        facts = records[0] if len(records) == 1 else {"spectra": records}
        return Assessment(tuple(notes), facts)


def _same_prior(first: Parameter, second: Parameter) -> bool:
    """The true value of toys is no part of a prior, and nor is the point at which a circle is cut."""
    if first.periodic or second.periodic:
        return first.periodic == second.periodic
    turns = math.tau * round((first.low - second.low) / math.tau)
    pairs = ((first.low - turns, second.low), (first.high - turns, second.high), (first.sd, second.sd))
    return all(math.isclose(a, b, abs_tol=1e-9) for a, b in pairs)


def _record(observation: Observation) -> dict[str, Any]:
    return {
        "experiment": observation.experiment.to_dict(),
        "known": known(observation.experiment, splittings=False),
        "counts": list(observation.counts),
    }


def _digest(content: Any) -> str:
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()


def spectra_term(
    counts: ArrayLike | PathLike, experiment: ExperimentLike = None, *, name: str | None = None
) -> Spectra:
    """A likelihood term of the splittings and the ordering: exp(−χ²/2), averaged over every other parameter's prior.

    Several such terms in one likelihood integrate δCP and θ23 once, over their product.

    Args:
        counts: A counts file, or one array of counts in the order of the experiment's bins.
        experiment: A preset's name, a TOML file or an ``Experiment``. The default is ``nova-free``.
        name: What results call the term. By default it is named after the file, or else the experiment.
    """
    experiment = free_by_default(experiment)
    loaded = get_experiment(experiment)
    array = as_counts(counts, loaded)
    if array.ndim != 1:
        raise InputError("A likelihood term takes one spectrum, not an array of them.")
    values = tuple(array.astype(float).tolist())
    own = [Path(counts)] if isinstance(counts, str | os.PathLike) else []
    definition = [] if isinstance(experiment, Experiment) else [experiment_file(experiment)]
    physics = {key: value for key, value in loaded.to_dict().items() if key not in ("name", "description")}
    return Spectra(
        name=name or f"spectra({own[0].name if own else loaded.name})",
        source="arXiv:2606.03745, arXiv:2405.02400",
        files=hashes(*own, *definition),
        sha256=_digest([values, physics]),
        observations=(Observation(values, loaded),),
    )
