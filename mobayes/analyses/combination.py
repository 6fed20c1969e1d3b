"""Oscillation data fitted together, with no prior on the masses."""

from collections.abc import Sequence
from typing import Any

from mobayes.core.errors import InputError
from mobayes.experiments.parameter_grid import LARGE, axis_of
from mobayes.globalfit.posterior.both_orderings import BothOrderings
from mobayes.globalfit.posterior.intervals import stretches
from mobayes.globalfit.term.oscillation import OscillationData, datasets_of
from mobayes.likelihoods.term import DeltaChi2, JointOscillation, Likelihood, Oscillation, Term
from mobayes.physics.masses import Ordering
from mobayes.study.presets import built_in

_SOLAR = "solar2023"  # which stands in, where data need dm21 and none measure it
_KEPT = ("name", "source", "files", "label", "contains", "ln_b_error", "expected_delta_chi2")


class Combination:
    """Some terms together, with dm21 from solar data if they need it and do not measure it."""

    def __init__(self, terms: Sequence[Oscillation]) -> None:
        self.terms, self.term = terms, OscillationData.joining(terms)
        self.measured = self.term.measured
        self._splittings: dict[Ordering, tuple[float, float]] = {}
        self._needed = {axis_of(name) for each in self.term.datasets for name in each.depends_on()} - self.measured
        if LARGE in self.measured:  # dm31 and dm32 are both reported
            self._needed |= {"dm21"} - self.measured
        if "dm21" in self._needed:
            solar = built_in()[_SOLAR]
            assert isinstance(solar, Oscillation)
            self.term = OscillationData.joining([*terms, solar])

    @property
    def posteriors(self) -> BothOrderings:
        return self.term.posteriors

    def splitting(self, ordering: Ordering) -> tuple[float, float]:
        """The best |dm32|, and half the width of the stretch around it with Δχ² ≤ 1."""
        if ordering not in self._splittings:
            posterior = self.posteriors.under[ordering]
            best = abs(posterior.best["dm32"])
            (low, high), _ = stretches(posterior.profile("dm32"), best, is_periodic=False)
            self._splittings[ordering] = best, (high - low) / 2
        return self._splittings[ordering]

    def notes(self) -> list[str]:
        notes = list(self.term.notes())
        if "dm21" in self._needed:
            notes.append(f"None of these data measure dm21, so it comes from {_SOLAR}.")
        for axis, preset in (("s12sq", _SOLAR), ("s13sq", "daya-bay2022")):
            if axis in self._needed:
                value = self.posteriors.assumed["NO"][axis]
                is_own = axis in OscillationData.joining(self.terms).assumed["NO"]
                origin = "as a preset assumes" if is_own else f"from {preset}"
                notes.append(f"None of these data measure {axis}, so it is {value:g}, {origin}.")
        return notes


def with_spectra_as_maps(terms: Sequence[Term], keeps_beam_angles: bool = False) -> Likelihood:
    """The product of the terms, refused if anything would count twice. Each experiment's spectra become one map.

    That map is flat in δCP and s23², unless it ``keeps_beam_angles`` as the experiment's file takes them to be.
    """
    likelihood = Likelihood(tuple(_as_maps(term, keeps_beam_angles) for term in terms))
    measurements = [term for term in likelihood.terms if isinstance(term, Oscillation)]
    for term in likelihood.terms:
        if isinstance(term, DeltaChi2):  # which a likelihood checks only once both splittings are measured
            term.given(JointOscillation.of(measurements))
    return likelihood


def oscillation_terms(likelihood: Likelihood) -> list[Oscillation]:
    """Those that a ``Combination`` takes, among which a bare Δχ² is one."""
    return [
        term
        if isinstance(term, Oscillation)
        else OscillationData.of(datasets_of(term), delta_chi2=term.value, **_fields(term))
        for term in likelihood.terms
        if isinstance(term, Oscillation | DeltaChi2)
    ]


def _fields(term: Term) -> dict[str, Any]:
    """Data that name no experiment are taken to be new."""
    return {name: getattr(term, name) for name in _KEPT} | {"kind": "oscillation" if term.contains else ""}


def _as_maps(term: Term, keeps_beam_angles: bool) -> Term:
    if isinstance(term, Oscillation | DeltaChi2) or not term.splittings_only:
        return term
    from mobayes.globalfit.profiling import profiled_map
    from mobayes.globalfit.term.term import GlobalFitTerm

    if not isinstance(term, GlobalFitTerm):
        return term
    if not any(dataset.nuisances for dataset in term.datasets):
        return OscillationData.of(term.datasets, **_fields(term))
    if term.given_priors is not None:
        raise InputError(f"'{term.name}' was given priors of its own, which a fit here cannot keep. Use GlobalFit.")
    maps = [profiled_map(each, keeps_beam_angles) for each in term.datasets if each.nuisances]
    probe = "beam" if any("delta" in each.depends_on() for each in term.datasets) else "reactor"
    whole = OscillationData.of_maps(maps, probe=probe, **_fields(term))
    others = [each for each in term.datasets if not each.nuisances]
    return (
        OscillationData.of([*maps, *others], probe=probe, remarks=whole.remarks, **_fields(term)) if others else whole
    )
