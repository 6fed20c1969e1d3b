"""What a user says of a forecast: which measurements are still to come, and what is true."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from mobayes.analyses.axes import FUTURE_SUM, Axis, FieldAxis
from mobayes.core.errors import InputError, finite, match_name, pair, whole, within
from mobayes.likelihoods.term import Likelihood, Oscillation
from mobayes.physics.masses import Masses, Mixing, match_ordering
from mobayes.physics.truth import TrueValues
from mobayes.results.forecast import MATRIX_ELEMENTS, Truth
from mobayes.study.analysis import Analysis
from mobayes.study.options import Options
from mobayes.study.sources import Source
from mobayes.study.sources.sum_gaussian import SumGaussianSource

DEFAULT_OUTCOMES = 1024
MOST_OUTCOMES = 65_536

Scanned = Sequence[tuple[Axis, float]]  # each axis of a scan, with one of its values


class ForecastOptions(Options, total=False):
    """The keywords that ``forecast`` and ``scan`` add to those of every analysis."""

    future: str | Iterable[str] | None
    sum_error: float | None
    true_ordering: str | None
    true_lightest: float | None
    true_dm21: float | None
    true_dm31: float | None
    true_m_betabeta: float | None
    true_phases: tuple[float, float] | None
    true_matrix_elements: str | None
    outcomes: int | None


@dataclass(frozen=True)
class Future:
    """The future measurements of one analysis, by name, and the truth on which they are centred."""

    sources: dict[str, Source]
    values: TrueValues
    truth: Truth
    outcomes: int  # at which a joint scatter is sampled

    @cached_property
    def pull_counts(self) -> dict[str, int]:
        """How many independent numbers scatter in each measurement."""
        return {name: source.pull_count() for name, source in self.sources.items()}

    @property
    def pull_count(self) -> int:
        """How many independent numbers scatter, over all the measurements."""
        return sum(self.pull_counts.values())

    def split(self, pulls: Sequence[float]) -> dict[str, tuple[float, ...]]:
        """Each measurement's own share of ``pull_count`` pulls."""
        shares, start = {}, 0
        for name, count in self.pull_counts.items():
            shares[name] = tuple(pulls[start : start + count])
            start += count
        return shares


@dataclass(frozen=True)
class Request:
    """The keywords of a forecast, as they were given. :func:`mobayes.forecast` describes them."""

    future: str | Iterable[str] | None = None
    sum_error: float | None = None
    true_ordering: str | None = None
    true_lightest: float | None = None
    true_dm21: float | None = None
    true_dm31: float | None = None
    true_m_betabeta: float | None = None
    true_phases: tuple[float, float] | None = None
    true_matrix_elements: str | None = None
    outcomes: int | None = None

    @classmethod
    def taken_from(cls, options: Mapping[str, Any]) -> tuple["Request", Any]:
        """The request among some keywords, and the other keywords."""
        own = {name: value for name, value in options.items() if name in cls.__dataclass_fields__}
        return cls(**own), {name: value for name, value in options.items() if name not in own}

    def measurements(self, sources: Mapping[str, Source], axes: Sequence[Axis]) -> list[str]:
        """The names of the future measurements among ``sources``, which are none if this is no forecast.

        Where the user names none, it is the one that a scan's first axis varies.
        """
        given = [] if self.future is None else self.future
        given = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
        parts = [part for each in given for part in ([each] if each in sources else str(each).split("+"))]
        names = [match_name(part, sources, "future measurement, which must be among the data:") for part in parts]
        scans_sum = any(axis.setting.name == FUTURE_SUM for axis in axes)
        if scans_sum and self.sum_error is not None:
            raise InputError("The scan already varies sum-error. Leave out --sum-error.")
        if scans_sum or self.sum_error is not None:
            names.append(FUTURE_SUM)
        if not names and axes:
            if all(value is None for value in vars(self).values()):
                return []
            if not isinstance(axes[0], FieldAxis) or axes[0].added is not None:
                raise InputError(
                    "A true ordering and lightest mass belong to a forecast: scan over sum-error or over the error "
                    "of a preset, such as katrin2025.sd, or name a measurement with --future."
                )
            names = [axes[0].name]
        if not names:
            raise InputError("A forecast needs a future measurement. Give --future with a preset, or --sum-error.")
        if self.true_ordering is None:
            raise InputError("A forecast needs --true-ordering NO or IO, and takes --true-lightest (default 0).")
        return list(dict.fromkeys(names))

    def for_analysis(self, analysis: Analysis, names: Sequence[str], scanned: Scanned = ()) -> Future:
        """The forecast of those measurements, beside the other data of ``analysis``."""
        sources = {name: self._source(analysis, name, scanned) for name in names}
        ordering = match_ordering(str(self.true_ordering))
        lightest = within(self.true_lightest or 0.0, "The true lightest mass", 0, 100)
        oscillation = _known_oscillation(analysis.likelihood, names)
        dm21, dm31 = oscillation.best_fit(ordering)
        if self.true_dm21 is not None:
            dm21 = within(self.true_dm21, "The true dm21, in eV²,", 1e-6, 5e-4)
        if self.true_dm31 is not None:
            dm31 = finite(self.true_dm31, "The true dm31")
            dm31 = within(abs(dm31) if ordering == "IO" else dm31, f"The true dm31 of {ordering}, in eV²,", 1e-3, 1e-2)
        masses = Masses.from_lightest(ordering, lightest, float(dm21), float(dm31))
        mixing = analysis.likelihood.oscillation.mixing(ordering)

        searches = any(source.counts_decays for source in sources.values())
        if not searches and (self.true_m_betabeta, self.true_phases, self.true_matrix_elements) != (None,) * 3:
            raise InputError("A true m_ββ, phases or matrix elements need a double-beta search among --future.")
        assumed = "range" if analysis.assumptions is None else analysis.assumptions.matrix_elements
        default = "middle" if assumed == "range" else assumed
        place = match_name(self.true_matrix_elements or default, MATRIX_ELEMENTS, "true matrix elements")
        values = TrueValues(masses, mixing, self._m_betabeta(masses, mixing), MATRIX_ELEMENTS[place])
        truth = Truth(
            ordering,
            lightest,
            float(masses.total),
            "+".join(names),
            masses.dm21,
            masses.dm31,
            values.m_betabeta if searches else None,
            place if searches else None,
        )
        return Future(sources, values, truth, self._outcomes())

    def _source(self, analysis: Analysis, name: str, scanned: Scanned) -> Source:
        if name == FUTURE_SUM:
            error = 1.0 if self.sum_error is None else self.sum_error  # a scan sets it at each point
            return SumGaussianSource(mean=0.0, sd=within(error, "The error of Σ", 1e-6, 1e6))
        if name not in analysis.sources:
            raise InputError(f"'{analysis.label}' lacks {name}, a measurement of this forecast. Add it.")
        source = analysis.sources[name]
        for axis, value in scanned:  # a scan may set a field that the preset leaves out
            if isinstance(axis, FieldAxis) and axis.name == name:
                source = source.with_field(axis.path, value)
        try:
            source.check_future([term for term in analysis.likelihood.terms if term.name != name])
        except InputError as error:
            raise InputError(f"'{name}' cannot be a future measurement. {error}") from None
        return source

    def _m_betabeta(self, masses: Masses, mixing: Mixing) -> float:
        """As given, or from the phases, or else the median over uniform phases."""
        if self.true_m_betabeta is not None and self.true_phases is not None:
            raise InputError("The true phases fix m_ββ. Give --true-phases or --true-m-betabeta, not both.")
        if self.true_phases is not None:
            given = pair(self.true_phases, "The true phases")
            phases = [within(each, "Each true phase, in radians,", -6.3, 6.3) for each in given]
            return float(masses.beta_beta(mixing, *phases))
        if self.true_m_betabeta is None:
            circle = (np.arange(200) + 0.5) * np.pi / 100
            return float(np.median(masses.beta_beta(mixing, circle[:, None], circle)))
        value, (least, most) = finite(self.true_m_betabeta, "The true m_ββ"), masses.beta_beta_range(mixing)
        if value != 0 and not 0.999 * least <= value <= 1.001 * most:
            raise InputError(
                f"No phases give m_ββ = {value:g} eV with these true masses. Give {least:.4g} to {most:.4g} eV, or 0 "
                "for Dirac neutrinos, or change --true-lightest."
            )
        return value

    def _outcomes(self) -> int:
        given = DEFAULT_OUTCOMES if self.outcomes is None else self.outcomes
        count = whole(given, "The number of outcomes", 64, MOST_OUTCOMES)
        return 1 << (count - 1).bit_length()  # Sobol points are balanced only at a power of two


def _known_oscillation(likelihood: Likelihood, future: Sequence[str]) -> Oscillation:
    """That of today's data if they fix both splittings, and otherwise that of all the data as they are written."""
    try:
        return Likelihood(tuple(term for term in likelihood.terms if term.name not in future)).oscillation
    except InputError:
        return likelihood.oscillation
