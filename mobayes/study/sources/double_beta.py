"""A search for neutrinoless double-beta decay."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

import msgspec
import numpy as np

from mobayes.core.errors import InputError, finite, pair, within
from mobayes.core.files import hashes
from mobayes.likelihoods.double_beta.profile import NARROWEST, DecaySearch
from mobayes.likelihoods.double_beta.shapes import Counting, Function, Limit, Polynomial, RateLikelihood
from mobayes.likelihoods.double_beta.term import DoubleBeta
from mobayes.likelihoods.outcomes import counts_at
from mobayes.likelihoods.term import Term
from mobayes.physics.double_beta import ISOTOPES, Isotope, isotope_name
from mobayes.physics.masses import Range
from mobayes.physics.truth import TrueValues
from mobayes.study.sources.base import Source

_FORMS = (("limit",), ("coefficients",), ("path",), ("exposure", "background", "counts"), ("function",))
_PAIRS = {"coefficients": ("a", "b"), "matrix_elements": ("low", "high")}


class DoubleBetaSource(Source, frozen=True, kw_only=True):
    """A search in one isotope. Give a limit, coefficients, a table, a counting experiment or a function.

    Args:
        isotope: Ge76, Xe136, Te130 or Mo100; or any other, with ``phase_space`` and ``matrix_elements``.
        limit: The 90% lower limit on the half-life T, in years.
        coefficients: a and b of Δχ² = a S² + b S, with S = 1e26 yr/T.
        path: A table of S and Δχ².
        columns: A name for each of its columns, in place of its header.
        exposure: In mol·yr of the isotope, times the efficiency.
        background: The expected number of background events.
        counts: The observed number of events.
        function: ln L of the half-life in years.
        matrix_elements: The lowest and the highest nuclear matrix element, or one value. They are for g_A = 1.27.
        phase_space: The phase-space factor G, in 1/yr.
    """

    type = "double-beta"
    path_fields = ("path",)
    counts_decays = True
    outcome_field = "counts"

    isotope: str
    limit: float | None = None
    coefficients: tuple[float, float] | None = None
    path: str | None = None
    columns: str | tuple[str, ...] | None = None
    exposure: float | None = None
    background: float | None = None
    counts: float | None = None
    function: Any = None
    matrix_elements: float | tuple[float, float] | None = None
    phase_space: float | None = None

    def load(self, name: str) -> Term:
        isotope, shape = self.nucleus(), self._shape(name)
        if not isinstance(shape, Limit) and (width := shape.peak_width if shape.tabulated else shape.width) < NARROWEST:
            raise InputError(
                f"The search measures the half-life to {width:.2%} or better, and the limit is {NARROWEST:.1%}. "
                "Check its numbers."
            )
        files = {} if self.path is None else hashes(self.path)
        return DoubleBeta(name=name, contains=self.contains, files=files, searches=(DecaySearch(isotope, shape),))

    def nucleus(self) -> Isotope:
        """The isotope, with any matrix elements and phase-space factor of the user's."""
        name = isotope_name(self.isotope)
        own: dict[str, Any] = {}
        if self.phase_space is not None:
            own["phase_space"] = within(self.phase_space, "The phase-space factor, in 1/yr,", 1e-20, 1e-11)
        if self.matrix_elements is not None:
            own["matrix_elements"] = _checked_range(self.matrix_elements)
        if name in ISOTOPES:
            return replace(ISOTOPES[name], **own)
        if len(own) < 2:
            raise InputError(
                f"Unknown isotope '{self.isotope}'. Choose from: {', '.join(ISOTOPES)}. For any other, give both "
                "`phase_space` and `matrix_elements`."
            )
        return Isotope(name, **own)

    def _shape(self, name: str) -> RateLikelihood:
        given = [field for form in _FORMS for field in form if getattr(self, field) is not None]
        if tuple(given) not in _FORMS:
            raise InputError(
                "A double-beta search needs one of: `limit`; `coefficients`; `path`; `exposure`, `background` and "
                f"`counts` together; or, in Python, `function`. This one has {', '.join(given) or 'none'}."
            )
        if self.limit is not None:
            return Limit(finite(self.limit, "The limit on the half-life"))
        if self.coefficients is not None:
            return Polynomial(*(finite(each, "Each coefficient") for each in pair(self.coefficients, "coefficients")))
        if self.path is not None:
            from mobayes.formats.rate_table import read_rate_table

            return read_rate_table(self.path, self.columns)
        if self.function is not None:
            return Function.of(self.function, name)
        return Counting(*(finite(getattr(self, field), f"The {field}") for field in given))

    def pull_count(self) -> int:
        return 1

    def check_future(self, others: Sequence[Term]) -> None:
        if self.exposure is None:
            raise InputError(
                "A limit or a curve is one outcome, and does not say what the search would see if the decay exists. "
                "Give its `exposure` and `background`, with `counts = 0`, which the forecast replaces."
            )

    def with_running_time(self, factor: float) -> Self:
        exposure, background = finite(self.exposure, "The exposure"), finite(self.background, "The background")
        return msgspec.structs.replace(self, exposure=factor * exposure, background=factor * background)

    def centred_on(self, truth: TrueValues, pulls: Sequence[float] | None) -> Self:
        """The Poisson count at the same quantile as the pull. Without noise it is the mean, which need not be whole."""
        search = Counting(finite(self.exposure, "The exposure"), finite(self.background, "The background"), 0)
        counts = search.background + float(search.signal(self.nucleus().rate(truth.m_betabeta, truth.matrix_elements)))
        if pulls is not None:
            counts = float(counts_at(np.array(pulls), counts)[0])
        return msgspec.structs.replace(self, counts=counts)

    def merged(self, changes: dict[str, Any]) -> dict[str, Any]:
        """Another form of likelihood replaces that of the base, and another isotope drops the base's nuclear data."""
        fields = super().merged({})
        for form in _FORMS:
            if changes.keys() & set(form):
                fields |= {field: None for other in _FORMS if other != form for field in other}
        if isotope_name(changes.get("isotope", self.isotope)) != isotope_name(self.isotope):
            fields |= {"matrix_elements": None, "phase_space": None}
        return fields | changes

    def numeric_fields(self) -> dict[str, float | None]:
        numbers = ("limit", "exposure", "background", "counts")
        found = {field: getattr(self, field) for field in numbers if getattr(self, field) is not None}
        found["phase_space"] = self.phase_space
        found["matrix_elements"] = self.matrix_elements if isinstance(self.matrix_elements, float) else None
        for field, values in self._pairs().items():
            found |= {f"{field}.{part}": value for part, value in zip(_PAIRS[field], values, strict=True)}
        return found

    def with_field(self, path: str, value: float) -> Self:
        field, _, part = path.partition(".")
        if path == "matrix_elements":
            return msgspec.structs.replace(self, matrix_elements=value)
        if field in self._pairs() and part in _PAIRS[field]:
            first, second = self._pairs()[field]
            changed = (value, second) if part == _PAIRS[field][0] else (first, value)
            return msgspec.structs.replace(self, **{field: changed})
        return super().with_field(path, value)

    def _pairs(self) -> dict[str, tuple[float, float]]:
        pairs = {"matrix_elements": self.nucleus().matrix_elements}
        return pairs if self.coefficients is None else pairs | {"coefficients": self.coefficients}


def _checked_range(value: Any) -> Range:
    ends = (
        pair(value, "matrix_elements") if hasattr(value, "__len__") and not isinstance(value, str) else (value, value)
    )
    low, high = (within(end, "Each matrix element", 0.01, 100) for end in ends)
    if low > high:
        raise InputError(f"The matrix elements are reversed ({low:g}, {high:g}): give the lower one first.")
    return low, high
