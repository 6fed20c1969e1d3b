"""What a user says of a forecast: which measurements are still to come, and what is true."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from msgspec import structs

from mobayes.analyses.axes import FUTURE_SUM, Axis, FieldAxis, YearAxis
from mobayes.core.errors import InputError, finite, match_name, pair, whole, within
from mobayes.likelihoods.experiment_names import SIMULATED
from mobayes.likelihoods.term import Likelihood, Oscillation
from mobayes.physics.masses import Masses, Mixing, Ordering, match_ordering
from mobayes.physics.truth import TrueValues
from mobayes.results.forecast import MATRIX_ELEMENTS, Truth
from mobayes.study.analysis import Analysis
from mobayes.study.options import Options
from mobayes.study.sources import Source
from mobayes.study.sources.oscillation import OscillationSource
from mobayes.study.sources.spectra import FutureSpectra, SpectraSource
from mobayes.study.sources.sum_gaussian import SumGaussianSource

DEFAULT_OUTCOMES, OUTCOMES_BY_YEAR = 1024, 512  # a scan over the year has a curve for each probe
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
    true_delta: float | None
    true_s23sq: float | None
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

    def notes(self) -> list[str]:
        spectra = {name: each for name, each in self.sources.items() if isinstance(each, FutureSpectra)}
        notes = [f"{name} scatters as the Gaussians and Δχ² that fit its spectrum without noise." for name in spectra]
        if self.truth.delta is not None:
            notes.append("A future beam is fitted alone in δCP and θ23. What other data know of those is left out.")
        return notes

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
    true_delta: float | None = None
    true_s23sq: float | None = None
    outcomes: int | None = None

    @classmethod
    def taken_from(cls, options: Mapping[str, Any]) -> tuple["Request", Any]:
        """The request among some keywords, and the other keywords."""
        own = {name: value for name, value in options.items() if name in cls.__dataclass_fields__}
        return cls(**own), {name: value for name, value in options.items() if name not in own}

    def measurements(self, sources: Mapping[str, Source], axes: Sequence[Axis]) -> dict[str, bool]:
        """The future measurements among ``sources``, and whether each is upcoming. Only a forecast has any.

        They include all whose events are not yet taken. Where there is none and the user names none, it is the one that
        a scan's first axis varies.
        """
        given = [] if self.future is None else self.future
        given = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
        parts = [part for each in given for part in ([each] if each in sources else str(each).split("+"))]
        names = [match_name(part, sources, "future measurement, which must be among the data:") for part in parts]
        upcoming = [name for name, source in sources.items() if source.is_upcoming]
        names += upcoming
        if any(isinstance(axis, YearAxis) for axis in axes) and all(sources[name].start is None for name in upcoming):
            raise InputError("A scan over the year needs a future measurement among the data: a preset with a `start`.")
        scans_sum = any(axis.setting.name == FUTURE_SUM for axis in axes)
        if scans_sum and self.sum_error is not None:
            raise InputError("The scan already varies sum-error. Leave out --sum-error.")
        if scans_sum or self.sum_error is not None:
            names.append(FUTURE_SUM)
        if not names and axes:
            if all(value is None for value in vars(self).values()):
                return {}
            if not isinstance(axes[0], FieldAxis) or axes[0].added is not None:
                raise InputError(
                    "A true ordering and lightest mass belong to a forecast: scan over sum-error or over the error "
                    "of a preset, such as katrin2025.sd, or name a measurement with --future."
                )
            names = [axes[0].name]
        if not names:
            raise InputError("A forecast needs a future measurement. Give --future with a preset, or --sum-error.")
        if (self.true_delta, self.true_s23sq) != (None, None) and not any(
            isinstance(sources.get(name), SpectraSource) for name in names
        ):
            raise InputError("A true δCP or s23² needs a future beam: a preset of type spectra, without counts.")
        if self.true_ordering is None:
            raise InputError("A forecast needs --true-ordering NO or IO, and takes --true-lightest (default 0).")
        return {name: name in upcoming for name in names}

    def for_analysis(self, analysis: Analysis, measurements: Mapping[str, bool], scanned: Scanned = ()) -> Future:
        """The forecast of those measurements, beside the other data of ``analysis``, which may lack upcoming ones."""
        names = [name for name, is_upcoming in measurements.items() if not is_upcoming or name in analysis.upcoming]
        if not names:
            raise InputError(f"'{analysis.label}' has no future measurement. Add one.")
        sources = {name: self._source(analysis, name, scanned) for name in names}
        ordering = match_ordering(str(self.true_ordering))
        lightest = within(self.true_lightest or 0.0, "The true lightest mass", 0, 100)
        oscillation = _known_oscillation(analysis, names)
        dm21, dm31 = oscillation.best_fit(ordering)
        if self.true_dm21 is not None:
            dm21 = within(self.true_dm21, "The true dm21, in eV²,", 1e-6, 5e-4)
        if self.true_dm31 is not None:
            dm31 = finite(self.true_dm31, "The true dm31")
            dm31 = within(abs(dm31) if ordering == "IO" else dm31, f"The true dm31 of {ordering}, in eV²,", 1e-3, 1e-2)
        masses = Masses.from_lightest(ordering, lightest, float(dm21), float(dm31))
        mixing = _as_written(analysis).oscillation.mixing(ordering)

        searches = any(source.counts_decays for source in sources.values())
        if not searches and (self.true_m_betabeta, self.true_phases, self.true_matrix_elements) != (None,) * 3:
            raise InputError("A true m_ββ, phases or matrix elements need a double-beta search among --future.")
        assumed = "range" if analysis.assumptions is None else analysis.assumptions.matrix_elements
        default = "middle" if assumed == "range" else assumed
        place = match_name(self.true_matrix_elements or default, MATRIX_ELEMENTS, "true matrix elements")
        angles = self._beam_angles(sources.values(), ordering)
        values = TrueValues(masses, mixing, self._m_betabeta(masses, mixing), MATRIX_ELEMENTS[place], *angles)
        truth = Truth(
            ordering,
            lightest,
            float(masses.total),
            "+".join(names),
            masses.dm21,
            masses.dm31,
            values.m_betabeta if searches else None,
            place if searches else None,
            *angles,
        )
        return Future(sources, values, truth, self._outcomes(scanned))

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
            _check_replaces(analysis, source)
            return source.as_future([term for term in analysis.likelihood.terms if term.name != name])
        except InputError as error:
            raise InputError(f"'{name}' cannot be a future measurement. {error}") from None

    def _beam_angles(self, sources: Iterable[Source], ordering: Ordering) -> tuple[float | None, float | None]:
        """The true δCP and s23²: as given, or else as the file of the first future beam has them."""
        of_files = [each.true_beam_angles(ordering) for each in sources if isinstance(each, FutureSpectra)]
        own = next(filter(None, of_files), None)
        if own is None:
            return None, None
        return (
            own[0] if self.true_delta is None else within(self.true_delta, "The true δCP, in radians,", -6.3, 6.3),
            own[1] if self.true_s23sq is None else within(self.true_s23sq, "The true s23²", 0, 1),
        )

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

    def _outcomes(self, scanned: Scanned) -> int:
        default = OUTCOMES_BY_YEAR if any(isinstance(axis, YearAxis) for axis, _ in scanned) else DEFAULT_OUTCOMES
        given = default if self.outcomes is None else self.outcomes
        count = whole(given, "The number of outcomes", 64, MOST_OUTCOMES)
        return 1 << (count - 1).bit_length()  # Sobol points are balanced only at a power of two


def _check_replaces(analysis: Analysis, source: Source) -> None:
    """Data of the same type as those that it says it replaces may well be the same events under another name."""
    if not source.replaces or set(source.replaces) & set(analysis.sources) or source.path_fields:
        return
    kind = source.load("").kind
    for term in analysis.likelihood.terms:
        if term.kind == kind:
            raise InputError(
                f"It replaces {', '.join(source.replaces)}, but the data hold '{term.name}' instead. Name that in "
                "`replaces`; or drop the field, if the two are independent."
            )


def _known_oscillation(analysis: Analysis, future: Sequence[str]) -> Oscillation:
    """That of today's data if they fix both splittings, and otherwise that of all the data as they are written."""
    try:
        return Likelihood(tuple(term for term in analysis.likelihood.terms if term.name not in future)).oscillation
    except InputError:
        return _as_written(analysis).oscillation


def _as_written(analysis: Analysis) -> Likelihood:
    """Today's data, and if they lack a splitting, the upcoming presets of type oscillation too."""
    try:
        analysis.likelihood.oscillation  # noqa: B018
    except InputError:
        own = {name: each for name, each in analysis.upcoming.items() if isinstance(each, OscillationSource)}
        terms = [replace(structs.replace(each, probe=SIMULATED).load(name), kind="") for name, each in own.items()]
        return analysis.likelihood + Likelihood(tuple(terms))
    return analysis.likelihood
