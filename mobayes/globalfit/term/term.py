"""Long-baseline counts as a likelihood of the splittings and the ordering, for use with the mass priors."""

import hashlib
import json
import math
import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from scipy.special import chdtrc

from mobayes.core.errors import InputError
from mobayes.core.files import hashes
from mobayes.experiments.assumptions import known, statement
from mobayes.experiments.counts import Counts, as_counts
from mobayes.experiments.loading import (
    AnyExperiment,
    Experiment,
    ExperimentLike,
    experiment_file,
    free_by_default,
    get_experiment,
)
from mobayes.experiments.parameters import Parameter
from mobayes.experiments.shared_priors import same_prior, shared_priors
from mobayes.globalfit.evidence.sampling import why_no_average
from mobayes.globalfit.term.splittings import SPLITTINGS, Observation, SplittingTable, splitting_table
from mobayes.lbl.fitting import WORST_P_VALUE, degrees_of_freedom
from mobayes.likelihoods.assessment import Assessment, Usage, Variation, offset
from mobayes.likelihoods.term import Oscillation, Term
from mobayes.physics.masses import ORDERINGS, Masses, Ordering, Real

_RULE_ERROR = 1e-3  # of ln B, from the rules over the other parameters: a bound that the tests check
_SHARED = {"delta": "δCP", "s23sq": "θ23", "theta12": "θ12", "theta13": "θ13", "density": "the factor on the density"}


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
        experiments = self._experiments
        for index, experiment in enumerate(experiments):
            self._check_fit(min(table.chi2_alone[index] for table in tables.values()), [experiment], oscillation)
        self._check_fit(min(table.chi2_together for table in tables.values()), experiments, oscillation)
        return replace(self, tables=tables)

    def _check_fit(self, chi2: float, experiments: list[AnyExperiment], oscillation: Oscillation) -> None:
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
        """The free parameters that all experiments share. A detector's own uncertainties are shared with no term."""
        return tuple(name for name, priors in self._priors.items() if any(each.free for each in priors))

    @property
    def _priors(self) -> dict[str, list[Parameter]]:
        """Under each ordering, of the shared parameters on which some count depends. The experiments agree on them."""
        return {
            symbol: [getattr(experiment.priors(each), name) for each in ORDERINGS]
            for name, symbol in _SHARED.items()
            for experiment in self._experiments
            if name in experiment.depends_on()
        }

    @property
    def _experiments(self) -> list[AnyExperiment]:
        return [each.experiment for each in self.observations]

    def joint(self, others: Sequence[Term]) -> Term:
        """The term of all the observations, with the parameters they share integrated once over their product."""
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
        """Refuse the same spectra again, and spectra that assume other values of a shared parameter."""
        if not isinstance(other, Spectra):
            return
        if set(map(_identity, other.observations)) & set(map(_identity, self.observations)):
            raise InputError(f"'{other.name}' is repeated as '{self.name}' and would count twice. Keep one.")
        experiments = other._experiments + self._experiments
        if not all(each.fits_a_table() for each in experiments):
            shared_priors(experiments, apart_from=SPLITTINGS)  # which refuses priors that differ
        own, theirs = self._priors, other._priors
        angles = [name for name in ("δCP", "θ23") if name in own and name in theirs]
        differing = [name for name in angles if not all(map(same_prior, own[name], theirs[name]))]
        if differing:
            raise InputError(
                f"'{other.name}' and '{self.name}' make different assumptions about {' and '.join(differing)}. "
                "Their product would let the two take different values, and give a wrong ln B. Give both experiments "
                "the same priors, or keep one."
            )

    def variations(self) -> tuple[Variation, ...]:
        if any(table.is_sampled for table in self.tables.values()):
            return (offset("sampling", math.hypot(*(table.error for table in self.tables.values()))),)
        return (offset("interpolation", _RULE_ERROR + sum(table.error for table in self.tables.values())),)

    def assess(self, usage: Usage) -> Assessment:
        experiments = self._experiments
        names = " and ".join(dict.fromkeys(each.name for each in experiments))
        notes = [
            f"{self.name} is read with the experiment {names}, and taken to be independent of the "
            "oscillation term. A global fit already holds the real NOvA and T2K data.",
            *dict.fromkeys(statement(each, splittings=False) for each in experiments),
        ]
        if len(experiments) > 1:
            *first, last = [name for name in self.marginalises if name != _SHARED["density"]] or ["the splittings"]
            shared = f"{', '.join(first)} and {last}" if first else last
            notes.append(
                f"The spectra share {shared}. Each has its own energy scale and "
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


def _record(observation: Observation) -> dict[str, Any]:
    return {
        "experiment": observation.experiment.to_dict(),
        "known": known(observation.experiment, splittings=False),
        "counts": list(observation.counts),
    }


def _digest(content: Any) -> str:
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()


def spectra_term(counts: Counts, experiment: ExperimentLike = None, *, name: str | None = None) -> Spectra:
    """A likelihood term of the splittings and the ordering: exp(−χ²/2), averaged over every other parameter's prior.

    Several such terms in one likelihood integrate the oscillation parameters once, over their product.

    Args:
        counts: A counts file, one for each of several experiments, or one array in the order of the bins.
        experiment: Anything that ``get_experiment`` takes. The default is ``nova-free``.
        name: What results call the term. By default it is named after the file, or else the experiment.
    """
    experiment = free_by_default(experiment)
    loaded = get_experiment(experiment)
    array = as_counts(counts, loaded)
    if array.ndim != 1:
        raise InputError("A likelihood term takes one spectrum, not an array of them.")
    observations, start = list[Observation](), 0
    for member in loaded.members():
        reason = None if member.fits_a_table() else why_no_average(member.design())
        if reason:
            raise InputError(f"{member.name}: {reason}")
        stop = start + len(member.bins())
        observations.append(Observation(tuple(array[start:stop].astype(float).tolist()), member))
        start = stop
    digests = sorted(map(_identity, observations))
    if len(set(digests)) < len(digests):
        raise InputError("The same counts of one experiment are given twice, and would count twice. Keep one.")
    own = _paths(counts)
    return Spectra(
        name=name or f"spectra({', '.join(path.name for path in own) or loaded.name})",
        source="arXiv:2606.03745, arXiv:2405.02400",
        files=hashes(*dict.fromkeys([*own, *map(experiment_file, _paths(experiment)), *loaded.files()])),
        sha256=digests[0] if len(digests) == 1 else _digest(digests),
        observations=tuple(observations),
    )


def _paths(given: Any) -> list[Path]:
    """The names of files or presets among one argument or a list of them."""
    items = given if isinstance(given, list | tuple) else [given]
    return [Path(each) for each in items if isinstance(each, str | os.PathLike)]


def _identity(observation: Observation) -> str:
    return _digest([observation.counts, _physics(observation.experiment)])


def _physics(experiment: AnyExperiment) -> Any:
    """What identifies it in a term's settings. Stored jobs hold that of a TOML file without its defaults."""
    if not isinstance(experiment, Experiment):
        return experiment.digest()
    return {key: value for key, value in experiment.to_dict().items() if key not in ("name", "description")}
