"""A measurement of one splitting or both."""

import math
from collections.abc import Sequence
from itertools import product
from typing import Annotated, Any, Self

import msgspec
from msgspec import Meta
from msgspec.structs import replace

from mobayes.core.errors import InputError, match_name, within
from mobayes.likelihoods.experiment_names import PROBES, SIMULATED
from mobayes.likelihoods.oscillation import CONVENTIONS, SIZES, GaussianOscillation, Measurement
from mobayes.likelihoods.outcomes import own_delta_chi2
from mobayes.likelihoods.splitting_curves import CurveOscillation, SplittingCurves, TwoPiece, delta_chi2_for
from mobayes.likelihoods.term import Oscillation, Term
from mobayes.physics.masses import DEFAULT_MIXING, ORDERINGS, Ordering
from mobayes.physics.truth import TrueValues
from mobayes.study.sources.base import Source

Share = Annotated[float, Meta(ge=0, le=1)]
Quoted = Annotated[tuple[float, ...], Meta(min_length=2, max_length=3)]  # a mean with a width, or two signed errors
Measured = tuple[float, float]  # a mean and a width
ANGLES = ("s12sq", "s13sq", "s23sq", "delta")


class OrderingValues(msgspec.Struct, frozen=True, kw_only=True):
    """What one ordering does not share with the other."""

    dm21: Quoted | None = None
    splitting: Quoted | None = None
    s12sq: float | Measured | None = None
    s13sq: float | Measured | None = None
    s23sq: float | Measured | None = None
    delta: float | Measured | None = None


PER_ORDERING = OrderingValues.__struct_fields__
_PREFERENCE = ("delta_chi2", "bayes_factor")  # two ways to say one thing


class OscillationSource(Source, frozen=True, kw_only=True):
    """Gaussians in dm21, the large splitting or both, in eV², less ``delta_chi2``/2 for IO.

    Each is a mean and a width, or a mean and two signed errors. A value in the table ``NO`` or ``IO`` takes the place
    of the shared one for that ordering. ``bayes_factor`` may stand for ``delta_chi2``: it is the term's own B under a
    flat prior on its splitting. Only a forecast reads ``future_delta_chi2``: the Δχ² by which the measurement alone
    expects to reject the wrong ordering. ``probe`` is reactor, solar, beam or atmospheric. It is needed only where
    two terms hold their own preferences and ``contains`` does not show whether they depend on δCP.

    A mean and a width for ``s12sq``, ``s13sq``, ``s23sq`` or ``delta``, in radians, is a measurement too. A bare number
    is an assumed value.
    """

    type = "oscillation"

    convention: str | None = None
    probe: str | None = None
    delta_chi2: Annotated[float, Meta(ge=-1e6, le=1e6)] | None = None
    bayes_factor: float | None = None
    future_delta_chi2: float | None = None
    dm21: Quoted | None = None
    splitting: Quoted | None = None
    s12sq: float | Measured | None = None
    s13sq: float | Measured | None = None
    s23sq: float | Measured | None = None
    delta: float | Measured | None = None
    NO: OrderingValues = OrderingValues()
    IO: OrderingValues = OrderingValues()

    def load(self, name: str) -> Term:
        angles = {field: self._measured_angle(field) for field in self._measured_angles()}
        if not angles:
            return self._of_splittings(name)
        from mobayes.experiments.angles import MeasuredAngle
        from mobayes.globalfit.term.oscillation import OscillationData, datasets_of

        has_splittings = any(self._value(each, field) is not None for each in ORDERINGS for field in SIZES)
        if not has_splittings and (self.delta_chi2 is not None or self.bayes_factor is not None):
            raise InputError("A preference for an ordering needs the `splitting` that goes with it.")
        base = self._of_splittings(name) if has_splittings else None
        assumed = {each: dict(zip(ANGLES, self._angles(each), strict=False)) for each in ORDERINGS}
        return OscillationData.of(
            [*(() if base is None else datasets_of(base)), *(MeasuredAngle(name, *each) for each in angles.items())],
            assumed={each: {key: x for key, x in assumed[each].items() if x is not None} for each in ORDERINGS},
            name=name,
            delta_chi2=None if base is None else base.delta_chi2,
            probe=checked_probe(self.probe),
            has_one_splitting_for_both=self._has_one_splitting_for_both(),
        )

    def _of_splittings(self, name: str) -> Oscillation:
        normal, inverted = self._curves()
        delta_chi2 = stated_delta_chi2(self.delta_chi2, self.bayes_factor, normal, inverted)
        angles = self._angles("NO"), self._angles("IO")
        pieces = normal.dm21, normal.large, inverted.dm21, inverted.large
        shared: dict[str, Any] = {
            "name": name,
            "delta_chi2": delta_chi2,
            "probe": checked_probe(self.probe),
            "has_one_splitting_for_both": self._has_one_splitting_for_both(),
        }
        if any(isinstance(each, TwoPiece) and each.below != each.above for each in pieces):
            return CurveOscillation(NO=normal, IO=inverted, given_angles=angles, **shared)
        return GaussianOscillation(
            NO=_gaussians("NO", normal, *angles[0]), IO=_gaussians("IO", inverted, *angles[1]), **shared
        )

    def numeric_fields(self) -> dict[str, float | None]:
        """A path without ``NO.`` or ``IO.`` stands for both orderings, and has no value where they differ.

        The exception is ``splitting.mean``, which is that of NO. The ``sd`` of unequal errors is their average.
        """
        own: dict[str, dict[str, float | None]] = {ordering: {} for ordering in ORDERINGS}
        for ordering in ORDERINGS:
            for field in PER_ORDERING:
                value = self._value(ordering, field)
                if not isinstance(value, tuple | list):
                    if field in ANGLES[:2]:
                        own[ordering][field] = value
                else:
                    own[ordering] |= {f"{field}.mean": value[0], f"{field}.sd": _average_error(tuple(value))}
        found = {path: x for path, x in super().numeric_fields().items() if path.partition(".")[0] not in ANGLES}
        found |= {p: x if x == own["IO"].get(p) or p == "splitting.mean" else None for p, x in own["NO"].items()}
        return found | {f"{ordering}.{path}": x for ordering in ORDERINGS for path, x in own[ordering].items()}

    def with_field(self, path: str, value: float) -> Self:
        """``splitting.mean`` sets that of NO, and moves the size of that of IO by as much.

        An experiment measures one frequency, of which the two orderings' splittings are two readings.
        """
        orderings: tuple[Ordering, ...] = ORDERINGS
        field, _, part = path.partition(".")
        if field in ORDERINGS:
            orderings = (field,)
            field, _, part = part.partition(".")
        if field in PER_ORDERING:
            new = {each: self._changed(each, field, part, value) for each in orderings}
            if path == "splitting.mean":
                normal, inverted = self._value("NO", field)[0], self._value("IO", field)[0]
                new["IO"] = self._changed("IO", field, part, math.copysign(value + (abs(inverted) - normal), inverted))
            return replace(self, **{each: replace(getattr(self, each), **{field: new[each]}) for each in orderings})
        if orderings is not ORDERINGS:
            return self.with_field(match_name(path, self.numeric_fields(), "field"), value)
        if path in _PREFERENCE:
            return replace(self, **(dict.fromkeys(_PREFERENCE) | {path: value}))
        return super().with_field(path, value)

    def pull_count(self) -> int:
        return len(self._splittings()) + (self.future_delta_chi2 is not None)

    def check_future(self, others: Sequence[Term]) -> None:
        if angles := self._measured_angles():
            raise InputError(f"A forecast has no true {angles[0]} to centre it on. Give that as a bare number.")
        if self.future_delta_chi2 is not None:
            return
        advice = (
            "In a preset `based_on` it, give `future_delta_chi2`: the Δχ² by which it alone expects to reject the "
            "wrong ordering, or 0 for its splittings alone."
        )
        if self.delta_chi2 or self.bayes_factor is not None:
            field = "delta_chi2" if self.bayes_factor is None else "bayes_factor"
            raise InputError(f"Its `{field}` is today's outcome, and says nothing of the next. {advice}")
        if "splitting" in self._splittings():
            raise InputError(f"It measures the large splitting, and may tell the orderings apart by itself. {advice}")

    def with_running_time(self, factor: float) -> Self:
        grown = replace(self, future_delta_chi2=self.future_delta_chi2 and factor * self.future_delta_chi2)
        for ordering, field in product(ORDERINGS, self._splittings()):
            error = _average_error(self._value(ordering, field))
            grown = grown.with_field(f"{ordering}.{field}.sd", error / math.sqrt(factor))
        return grown

    def centred_on(self, truth: TrueValues, pulls: Sequence[float] | None) -> Self:
        """Each splitting moves by the same amount under both orderings, which are two readings of the same data.

        Unequal errors are averaged. Its own Δχ² scatters about ``future_delta_chi2``.
        """
        masses, fields = truth.masses, self._splittings()
        pulls = [0.0] * self.pull_count() if pulls is None else pulls
        tables = {"NO": self.NO, "IO": self.IO}
        for field, pull in zip(fields, pulls, strict=False):
            true_size = masses.dm21
            if field == "splitting":
                shift = convention_shifts(self.convention)[ORDERINGS.index(masses.ordering)]
                true_size = abs(masses.dm31) + shift * masses.dm21
            under_truth = self._value(masses.ordering, field)
            move = true_size + pull * _average_error(under_truth) - abs(under_truth[0])
            for ordering in ORDERINGS:
                old = self._value(ordering, field)
                new = math.copysign(abs(old[0]) + move, old[0]), _average_error(old)
                tables[ordering] = replace(tables[ordering], **{field: new})
        delta_chi2 = None
        if self.future_delta_chi2 is not None:
            expected = within(
                self.future_delta_chi2, "`future_delta_chi2`, which is against the wrong ordering,", 0, 1e5
            )
            delta_chi2 = own_delta_chi2(expected, masses.ordering, pulls[-1])
        return replace(self, delta_chi2=delta_chi2, bayes_factor=None, probe=SIMULATED, **tables)

    def _has_one_splitting_for_both(self) -> bool:
        """Equal values under ``NO`` and ``IO`` are the user's statement that a fit gives the same under both."""
        return self.splitting is not None and abs(self._value("NO", "splitting")[0]) == abs(
            self._value("IO", "splitting")[0]
        )

    def _splittings(self) -> list[str]:
        """The fields that it measures."""
        return [field for field in ("splitting", "dm21") if self._value("NO", field) is not None]

    def merged(self, changes: dict[str, Any]) -> dict[str, Any]:
        """A shared value that is changed holds for both orderings, and a table changes only what it names."""
        fields = super().merged(with_one_preference(changes))
        for ordering in ORDERINGS:
            own = changes.get(ordering, {})
            if isinstance(own, dict):
                table = getattr(self, ordering)
                fields[ordering] = {name: getattr(table, name) for name in PER_ORDERING if name not in changes} | own
        return fields

    def _value(self, ordering: Ordering, field: str) -> Any:
        own = getattr(getattr(self, ordering), field)
        return getattr(self, field) if own is None else own

    def _changed(self, ordering: Ordering, field: str, part: str, value: float) -> Any:
        """The field with one number replaced. Unequal errors keep their ratio, and the side that each is on."""
        old = self._value(ordering, field)
        if field not in SIZES:
            return self.with_part(tuple(old) if isinstance(old, list) else old, part, value)
        if old is None or part not in self.pair_names:
            raise InputError(f"That field cannot be set. Choose from: {', '.join(self.numeric_fields())}.")
        if len(old) == 2:
            return self.with_part(tuple(old), part, value)
        if part == "mean":
            turn = math.copysign(1, value * old[0])
            return value, turn * old[1], turn * old[2]
        scale = within(value, f"The width of `{field}`, in eV²,", 0, 1) / _average_error(old)
        return old[0], scale * old[1], scale * old[2]

    def _curves(self) -> tuple[SplittingCurves, SplittingCurves]:
        small, large = self._measured("dm21"), self._measured("splitting")
        if small[0] is None and large[0] is None:
            raise InputError("Give `dm21`, `splitting` or both, each as a mean and a width in eV².")
        shifts = (0.0, 0.0) if large[0] is None else convention_shifts(self.convention)
        return SplittingCurves(small[0], large[0], shifts[0]), SplittingCurves(small[1], large[1], shifts[1])

    def _measured(self, field: str) -> tuple[TwoPiece, TwoPiece] | tuple[None, None]:
        normal, inverted = self._value("NO", field), self._value("IO", field)
        if normal is None and inverted is None:
            return None, None
        return two_piece(normal, field, "NO"), two_piece(inverted, field, "IO")

    def _angles(self, ordering: Ordering) -> tuple[float | None, float | None]:
        """The values of s12² and s13² that it assumes."""
        values = self._value(ordering, "s12sq"), self._value(ordering, "s13sq")
        return checked_angles(*(None if isinstance(each, tuple | list) else each for each in values))

    def _measured_angles(self) -> list[str]:
        return [
            field for field in ANGLES if any(isinstance(self._value(each, field), tuple | list) for each in ORDERINGS)
        ]

    def _measured_angle(self, field: str) -> dict[Ordering, Measured]:
        found = {}
        for ordering in ORDERINGS:
            value, what = self._value(ordering, field), f"`{field}` for {ordering}"
            if not isinstance(value, tuple | list) or len(value) != 2:
                raise InputError(f"{what} is missing. Give its mean and width under both orderings.")
            low, high = (-math.tau, math.tau) if field == "delta" else (0, 1)
            unit = ", in radians," if field == "delta" else ""
            found[ordering] = (
                within(value[0], what + unit, low, high),
                within(value[1], f"The width of {what}{unit}", 1e-6, high),
            )
        return found


def checked_probe(probe: str | None) -> str:
    if probe in (None, SIMULATED):
        return probe or ""
    return match_name(str(probe), PROBES, "probe")


def convention_shifts(convention: str | None) -> tuple[float, float]:
    if convention is None:
        raise InputError(f"Say which large splitting is meant, with `convention`: one of {', '.join(CONVENTIONS)}.")
    return CONVENTIONS.get(convention) or CONVENTIONS[match_name(convention, CONVENTIONS, "convention")]


def checked_angles(s12sq: float | None, s13sq: float | None) -> tuple[float | None, float | None]:
    return (
        None if s12sq is None else within(s12sq, "`s12sq`", 0, 1),
        None if s13sq is None else within(s13sq, "`s13sq`", 0, 1),
    )


def with_one_preference(changes: dict[str, Any]) -> dict[str, Any]:
    """A ``delta_chi2`` or ``bayes_factor`` among the changes to a preset replaces whichever the preset has."""
    if changes.keys() & set(_PREFERENCE):
        return dict.fromkeys(_PREFERENCE) | changes
    return changes


def stated_delta_chi2(
    delta_chi2: float | None, bayes_factor: float | None, normal: SplittingCurves, inverted: SplittingCurves
) -> float | None:
    """The Δχ² that either field states."""
    if bayes_factor is None:
        return None if delta_chi2 is None else within(delta_chi2, "Δχ²", -1e6, 1e6)
    if delta_chi2 is not None:
        raise InputError(
            "`delta_chi2` and `bayes_factor` state the same preference, which would count twice. Keep one."
        )
    return delta_chi2_for(within(bayes_factor, "`bayes_factor`", 1e-100, 1e100), normal, inverted)


def two_piece(quoted: tuple[float, ...] | None, field: str, ordering: Ordering) -> TwoPiece:
    """The size of a splitting, from its numbers as a paper prints them."""
    what = f"`{field}` for {ordering}"
    if quoted is None or len(quoted) not in (2, 3):
        raise InputError(f"{what} is missing. Give its mean and width in eV².")
    mean, *errors = quoted
    below = above = errors[0]
    if len(errors) == 2:
        below, above = -min(errors), max(errors)
        if not errors[0] * errors[1] < 0:
            raise InputError(
                f"The two errors of {what} do not say which is the upper one. Write them with their signs, as in "
                "[2.43e-3, +0.04e-3, -0.03e-3]."
            )
    if ordering == "IO" and field == "splitting" and mean < 0:  # fits quote it with or without its sign
        mean, below, above = -mean, above, below
    mean = within(mean, f"The size of {what}, in eV²,", *SIZES[field])
    width = f"The width of {what}, in eV²,"
    return TwoPiece(mean, within(below, width, 1e-6 * mean, mean), within(above, width, 1e-6 * mean, mean))


def _average_error(quoted: tuple[float, ...]) -> float:
    return quoted[1] if len(quoted) == 2 else abs(quoted[1] - quoted[2]) / 2


def _gaussians(ordering: Ordering, curves: SplittingCurves, s12sq: float | None, s13sq: float | None) -> Measurement:
    """Curves with equal errors, in the form that integrates exactly."""
    small, large = (
        (each.best, each.above) if isinstance(each, TwoPiece) else None for each in (curves.dm21, curves.large)
    )
    default = DEFAULT_MIXING[ordering]
    mixing = default[0] if s12sq is None else s12sq, default[1] if s13sq is None else s13sq
    return Measurement(small, large, curves.shift, mixing, (s12sq is not None, s13sq is not None))
