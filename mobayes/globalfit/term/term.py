"""Data sets as a likelihood of the splittings and the ordering, for use with the priors on the masses.

    L(dm21, dm31) = ∫ exp(−χ²/2) over the priors of the angles, δCP and the nuisance parameters.

So the integral over the masses keeps its three dimensions. Such terms in one likelihood become one, which integrates
their shared parameters once.
"""

import hashlib
import json
import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import accumulate
from typing import Any, Self

import msgspec

from mobayes.core.errors import InputError
from mobayes.experiments.assumptions import known, statement
from mobayes.experiments.dataset import Dataset
from mobayes.experiments.parameter_priors import OscillationPriors
from mobayes.experiments.shared_priors import check_densities
from mobayes.experiments.spectra import Spectra
from mobayes.experiments.splittings import MeasuredSplittings
from mobayes.experiments.toml.priors import GivenPriors
from mobayes.globalfit.combination import check_independent
from mobayes.globalfit.goodness import check_fit
from mobayes.globalfit.priors import default_priors
from mobayes.globalfit.term.oscillation import OscillationData
from mobayes.globalfit.term.splittings import MarginalLikelihood
from mobayes.likelihoods.assessment import Assessment, Usage, Variation, offset
from mobayes.likelihoods.term import Oscillation, Term
from mobayes.physics.masses import ORDERINGS, Masses, Ordering, Real, Window

_RULE_ERROR = 1e-3  # of ln B, from the rules over the other parameters: a bound that the tests check
_ANGLES = {"delta": "δCP", "s23sq": "θ23", "theta12": "θ12", "theta13": "θ13"}


@dataclass(frozen=True, kw_only=True)
class GlobalFitTerm(Term):
    """It is tabulated once it stands beside an oscillation term, which says where the splittings lie."""

    sha256: str
    datasets: tuple[Dataset, ...] = field(compare=False, repr=False)  # with spectra of one experiment each
    given_priors: GivenPriors | None = field(default=None, compare=False, repr=False)
    tables: dict[Ordering, MarginalLikelihood] = field(default_factory=dict, compare=False, repr=False)
    beside: OscillationData | None = field(default=None, compare=False, repr=False)  # whose angles the tables share

    splittings_only = True
    tabulated = True
    marginalises = ("the mixing angles",)

    @classmethod
    def of(cls, datasets: Sequence[Dataset], given_priors: GivenPriors | None, name: str = "") -> Self:
        datasets = [part for dataset in datasets for part in _by_experiment(dataset)]
        for spectra in datasets:
            if isinstance(spectra, Spectra) and (reason := spectra.design.why_no_likelihood()):
                raise InputError(f"{spectra.name}: {reason}")
        digests = sorted(each.digest() for each in datasets)
        if len(set(digests)) < len(digests):
            raise InputError("The same data of one experiment are given twice, and would count twice. Keep one.")
        if given_priors is not None:
            digests.append(_digest(msgspec.to_builtins(given_priors)))
        return cls(
            name=name or "+".join(each.name for each in datasets),
            source=", ".join(dict.fromkeys(each.source for each in datasets if each.source)),
            contains=tuple(experiment for each in datasets for experiment in each.contains),
            sha256=digests[0] if len(digests) == 1 else _digest(digests),
            datasets=tuple(datasets),
            ln_b_error=math.hypot(*(each.experiment.ln_b_error() for each in datasets if isinstance(each, Spectra)))
            or None,
            given_priors=given_priors,
        )

    @property
    def priors(self) -> OscillationPriors:
        defaults = default_priors(self.datasets, need_not_agree=("dm21", "dm32"))
        return defaults if self.given_priors is None else self.given_priors.over(defaults)

    @property
    def measures_large_splitting(self) -> bool:
        return any("dm32" in each.measures() for each in self.datasets)

    def log_likelihood(self, masses: Masses) -> Real:
        log_l = self.tables[masses.ordering](masses.dm21, abs(masses.dm31))
        return log_l if self.beside is None else log_l - self.beside.log_likelihood(masses)

    def covers(self, ordering: Ordering, dm21: float, abs_dm31: float) -> bool:
        return self.tables[ordering].covers(dm21, abs_dm31)

    def given(self, oscillation: Oscillation) -> Term:
        """Beside oscillation data that read the angles, it is the ln L of both together, less that of those data."""
        beside = oscillation if isinstance(oscillation, OscillationData) else None
        if beside is None:
            check_independent([*self.datasets, *map(MeasuredSplittings, oscillation.measurements)])
        else:
            check_independent([*self.datasets, *beside.named_datasets()])
        is_current = all(table.window == oscillation.window(each) for each, table in self.tables.items())
        if self.tables and is_current and beside == self.beside:
            return self
        own_code = tuple(id(each) for each in self.datasets if not isinstance(each, Spectra))
        whole = self if beside is None else replace(self, datasets=(*self.datasets, *beside.datasets))
        content = _CacheKey(self.sha256, own_code, beside, whole)
        tables = {each: _tabulated(content, each, oscillation.window(each)) for each in ORDERINGS}
        words = f" of '{self.name}'", f" near the splittings of '{oscillation.name}'"
        for place, spectra in enumerate(self._spectra):
            check_fit([spectra], self.priors, min(table.chi2_alone[place] for table in tables.values()), *words)
        if len(self._spectra) == len(whole.datasets):
            check_fit(self._spectra, self.priors, min(table.chi2_together for table in tables.values()), *words)
        return replace(self, tables=tables, beside=beside)

    def joint(self, others: Sequence[Term]) -> Term:
        members = [self, *(term for term in others if isinstance(term, GlobalFitTerm))]
        if len(members) <= len(others):
            return super().joint([term for term in others if not isinstance(term, GlobalFitTerm)])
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
            source=", ".join(dict.fromkeys(member.source for member in members if member.source)),
            files=files,
            sha256=_digest(sorted(member.sha256 for member in members)),
            datasets=tuple(each for member in members for each in member.datasets),
            tables={},
        )

    def check_beside(self, other: Term) -> None:
        """Refuse the same data again, and other assumptions about a shared parameter."""
        if not isinstance(other, GlobalFitTerm):
            return
        if {each.digest() for each in other.datasets} & {each.digest() for each in self.datasets}:
            raise InputError(f"'{other.name}' is repeated as '{self.name}' and would count twice. Keep one.")
        if other.given_priors != self.given_priors:
            raise InputError(
                f"'{other.name}' and '{self.name}' were given different priors. Put their data sets in one GlobalFit."
            )
        check_independent([*other.datasets, *self.datasets])
        check_densities([each.experiment for each in other._spectra + self._spectra])
        default_priors([*other.datasets, *self.datasets], need_not_agree=("dm21", "dm32"))  # which must agree

    def variations(self) -> tuple[Variation, ...]:
        if any(table.is_sampled for table in self.tables.values()):
            return (offset("sampling", math.hypot(*(table.error for table in self.tables.values()))),)
        return (offset("interpolation", _RULE_ERROR + sum(table.error for table in self.tables.values())),)

    def assess(self, usage: Usage) -> Assessment:
        notes = self._notes_on_spectra()
        acting = set().union(*(each.depends_on() for each in self.datasets))
        angles = [symbol for name, symbol in _ANGLES.items() if name in acting and getattr(self.priors.NO, name).free]
        if len(self._spectra) > 1:
            notes.append(
                f"The spectra share {_listed(angles or ['the splittings'])}. Each has its own energy scale and "
                "normalisations: to share those too, put the channels in one experiment file."
            )
        if angles and len(self._spectra) < len(self.datasets):
            notes.append(f"{self.name} is averaged over {_listed(angles)}.")
        if self.measures_large_splitting and self.tables["NO"].window == self.tables["IO"].window:
            notes.append(
                "The oscillation term has the same |dm31| under both orderings, which real fits do not find. The "
                f"{'spectra' if self._spectra else 'data set'}'s part of ln B depends strongly on that difference."
            )
        records = [_record(each) for each in self._spectra]
        facts = {"spectra": records} if len(records) > 1 else next(iter(records), {})
        return Assessment(tuple(notes), facts)

    @property
    def _spectra(self) -> list[Spectra]:
        return [each for each in self.datasets if isinstance(each, Spectra)]

    def _notes_on_spectra(self) -> list[str]:
        if not self._spectra:
            return []
        names = " and ".join(dict.fromkeys(each.name for each in self._spectra))
        notes = [
            f"{self.name} is read with the experiment {names}, and taken to be independent of the "
            "oscillation term. A global fit already holds the real NOvA and T2K data."
        ]
        if len(self._spectra) == len(self.datasets) and self.given_priors is None:  # or else other priors hold
            notes += dict.fromkeys(statement(each.experiment, splittings=False) for each in self._spectra)
        return notes


@dataclass(frozen=True)
class _CacheKey:
    """A term as the key of a cache. The digest of a user's data set could miss a change, so its identity counts too."""

    sha256: str
    own_code: tuple[int, ...]
    beside: OscillationData | None
    term: GlobalFitTerm = field(compare=False)


@lru_cache(maxsize=16)
def _tabulated(content: _CacheKey, ordering: Ordering, window: Window) -> MarginalLikelihood:
    """The table is built once, however many priors on the masses use it."""
    return MarginalLikelihood(content.term.datasets, content.term.priors.under(ordering), ordering, window)


def _by_experiment(dataset: Dataset) -> list[Dataset]:
    if not isinstance(dataset, Spectra):
        return [dataset]
    members = dataset.experiment.members()
    ends = accumulate(each.design().bins for each in members)
    pairs = zip(members, ends, strict=True)
    return [Spectra(member, dataset.counts[:, end - member.design().bins : end]) for member, end in pairs]


def _record(spectra: Spectra) -> dict[str, Any]:
    return {
        "experiment": spectra.experiment.to_dict(),
        "known": known(spectra.experiment, splittings=False),
        "counts": spectra.counts[0].astype(float).tolist(),
    }


def _listed(words: list[str]) -> str:
    *first, last = words
    return f"{', '.join(first)} and {last}" if first else last


def _digest(content: Any) -> str:
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()
