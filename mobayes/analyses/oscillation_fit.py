"""A fit of oscillation data in all six parameters, with no prior on the masses."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from mobayes.analyses.combination import Combination, oscillation_terms, with_spectra_as_maps
from mobayes.core.errors import InputError
from mobayes.core.progress import counted
from mobayes.core.version import __version__
from mobayes.experiments.parameter_grid import LARGE, axis_of
from mobayes.globalfit.posterior.base import OrderingPosterior
from mobayes.globalfit.posterior.intervals import stretches
from mobayes.globalfit.term.oscillation import datasets_of
from mobayes.likelihoods.term import DeltaChi2, Oscillation
from mobayes.physics.masses import ORDERINGS, Ordering
from mobayes.results.oscillation_fit import SHOWN, OrderingFit, OscillationFit, ProfileCurve, TermPart
from mobayes.study.analysis import Data
from mobayes.study.study import Study

_NO_CHI2 = "Samples have no χ². Each best value is the mode of a marginal density p, and Δχ² stands for −2 ln p."


def fit(data: Data, *, presets: Any = None, prior_odds: float | None = None) -> OscillationFit:
    """Fit oscillation data under each ordering, with priors flat in the squared sines, δCP and the splittings.

    >>> round(fit("nufit6.0").delta_chi2, 2)
    6.1

    Args:
        data: Oscillation presets joined by ``+``, or their likelihood: releases, spectra, maps, samples,
            tables and Gaussians.
        presets: Your own, as for :func:`evidence`.
        prior_odds: Of NO over IO. They move the probabilities and sigmas, and not ln B.
    """
    if data is None:
        raise InputError("Name the oscillation data to fit, with --data.")
    study = Study.of_one("D", data, presets=presets, prior_odds=prior_odds)
    likelihood = with_spectra_as_maps(study.analyses[0].terms)
    for term in likelihood.terms:
        if not isinstance(term, Oscillation | DeltaChi2):
            raise InputError(f"'{term.name}' is no oscillation measurement. Leave it out of a fit, or use `evidence`.")
    terms = oscillation_terms(likelihood)
    analysis = study.analyses[0].with_likelihood(likelihood)
    whole = _Parts(terms)
    posteriors, has_splitting = whole.posteriors, LARGE in whole.term.measured
    errors, notes = posteriors.errors, [*whole.notes(), *likelihood.model_notes()]
    if stated := likelihood.model_errors():
        errors = errors | {"models": math.hypot(*stated.values())}
    if whole.term.samples is not None:
        notes.append(_NO_CHI2)
    if not has_splitting:
        notes.append("These data do not measure the large splitting, so they give no odds of the orderings.")
    lowest = min(each.chi2 or 0.0 for each in posteriors.under.values()) - _absolute_chi2(terms)
    normal, inverted = (_ordering_fit(posteriors.under[each], whole.measured, lowest) for each in ORDERINGS)
    return OscillationFit(
        data=analysis.data,
        label=analysis.label,
        NO=normal,
        IO=inverted,
        delta_chi2=posteriors.delta_chi2 if has_splitting else None,
        ln_b=posteriors.ln_b if has_splitting else None,
        errors=errors if has_splitting else {},
        upper_octant={each: posteriors.under[each].upper_octant() for each in ORDERINGS},
        parts=tuple(map(whole.part_of, counted(terms, "Parts"))) if has_splitting and len(terms) > 1 else (),
        p_values=whole.term.p_values,
        notes=tuple(notes),
        inputs=tuple(each.provenance for each in whole.term.members()),
        mobayes_version=__version__,
        prior_odds=study.prior_odds,
        curves=whole.curves,
    )


class _Parts(Combination):
    """What each term adds to the fit, and looks like alone."""

    def part_of(self, term: Oscillation) -> TermPart:
        whole, label = self.posteriors, term.label or term.name
        rest = _Parts([each for each in self.terms if each is not term])
        if not rest.measured:
            return TermPart(term.name, label, None, None)
        try:
            without = rest.posteriors
            without.errors  # noqa: B018, which refuses maps that leave the posterior open
        except InputError:
            return TermPart(term.name, label, None, None)
        if whole.delta_chi2 is None or without.delta_chi2 is None:
            return TermPart(term.name, label, whole.ln_b - without.ln_b, None)
        return TermPart(term.name, label, whole.ln_b - without.ln_b, whole.delta_chi2 - without.delta_chi2)

    def curves(self, ordering: Ordering, names: tuple[str, ...], with_each_term: bool) -> list[ProfileCurve]:
        """That of all the data, and then that of each term which measures any of the parameters."""
        found = [self._curve("Combined" if len(self.terms) > 1 else self._label, ordering, names)]
        if with_each_term and len(self.terms) > 1:
            for alone in self._each_alone:
                if alone.measured & set(map(axis_of, names)):
                    found.append(alone._curve(alone._label, ordering, names))
        return found

    @cached_property
    def _each_alone(self) -> list["_Parts"]:
        return [_Parts([term]) for term in self.terms]

    @property
    def _label(self) -> str:
        return self.terms[0].label or self.terms[0].name

    def _curve(self, label: str, ordering: Ordering, names: tuple[str, ...]) -> ProfileCurve:
        """A parameter that is not measured has one node."""
        own = [name for name in names if axis_of(name) in self.measured]
        profile = self.posteriors.under[ordering].profile(*own)
        nodes = tuple(profile.nodes[own.index(name)] if name in own else np.zeros(1) for name in names)
        delta_chi2 = self.term.fitted_delta_chi2()
        above_best = max(delta_chi2 if ordering == "IO" else -delta_chi2, 0.0)
        return ProfileCurve(label, nodes, profile.chi2.reshape([len(each) for each in nodes]), above_best)


def _absolute_chi2(terms: Sequence[Oscillation]) -> float:
    """The lowest χ² of spectra alone. That of anything else has no meaning of its own, and is 0."""
    datasets = [dataset for term in terms for dataset in datasets_of(term)]
    return getattr(datasets[0], "lowest_chi2", 0.0) if len(datasets) == 1 else 0.0


def _ordering_fit(posterior: OrderingPosterior, measured: set[str], lowest_chi2: float) -> OrderingFit:
    best = {name: posterior.best[name] for name in SHOWN if axis_of(name) in measured}
    interval, intervals = {}, {}
    for name, value in best.items():
        is_negative = axis_of(name) == LARGE and value < 0
        own, every = stretches(posterior.profile(name), -value if is_negative else value, is_periodic=name == "delta")
        if is_negative:
            own, every = (-own[1], -own[0]), [(-high, -low) for low, high in reversed(every)]
        interval[name], intervals[name] = own, every
    chi2 = None if posterior.chi2 is None else posterior.chi2 - lowest_chi2
    return OrderingFit(chi2, best, interval, intervals)
