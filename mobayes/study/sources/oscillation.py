"""A fit of the two splittings."""

from typing import Annotated, Any, Self

import msgspec
from msgspec import Meta
from msgspec.structs import replace

from mobayes.core.errors import InputError, match_name, within
from mobayes.likelihoods.oscillation import CONVENTIONS, GaussianOscillation, Measurement
from mobayes.likelihoods.term import Term
from mobayes.physics.masses import DEFAULT_MIXING, ORDERINGS, Ordering
from mobayes.study.sources.base import Source

Share = Annotated[float, Meta(ge=0, le=1)]


class Values(msgspec.Struct, frozen=True, kw_only=True):
    """What one ordering does not share with the other."""

    dm21: tuple[float, float] | None = None
    splitting: tuple[float, float] | None = None
    s12sq: Share | None = None
    s13sq: Share | None = None


PER_ORDERING = Values.__struct_fields__


class OscillationSource(Source, frozen=True, kw_only=True):
    """Gaussians in dm21 and the large splitting, each a mean and a width in eV², less ``delta_chi2``/2 for IO.

    A value in the table ``NO`` or ``IO`` takes the place of the shared one for that ordering.
    """

    type = "oscillation"

    convention: str
    delta_chi2: Annotated[float, Meta(ge=-1e6, le=1e6)] | None = None
    dm21: tuple[float, float] | None = None
    splitting: tuple[float, float] | None = None
    s12sq: Share | None = None
    s13sq: Share | None = None
    NO: Values = Values()
    IO: Values = Values()

    def load(self, name: str) -> Term:
        shift_no, shift_io = CONVENTIONS[match_name(self.convention, CONVENTIONS, "convention")]
        return GaussianOscillation(
            name=name,
            delta_chi2=None if self.delta_chi2 is None else within(self.delta_chi2, "Δχ²", -1e6, 1e6),
            NO=self._measurement("NO", shift_no),
            IO=self._measurement("IO", shift_io),
        )

    def numeric_fields(self) -> dict[str, float | None]:
        """A path without ``NO.`` or ``IO.`` stands for both orderings, and has no value where they differ."""
        own: dict[str, dict[str, float | None]] = {}
        for ordering in ORDERINGS:
            resolved = replace(self, **{field: self._value(ordering, field) for field in PER_ORDERING})
            numbers = Source.numeric_fields(resolved)
            own[ordering] = {path: x for path, x in numbers.items() if path.partition(".")[0] in PER_ORDERING}
        found = super().numeric_fields()
        found |= {path: x if x == own["IO"].get(path) else None for path, x in own["NO"].items()}
        return found | {f"{ordering}.{path}": x for ordering in ORDERINGS for path, x in own[ordering].items()}

    def with_field(self, path: str, value: float) -> Self:
        orderings: tuple[Ordering, ...] = ORDERINGS
        field, _, part = path.partition(".")
        if field in ORDERINGS:
            orderings = (field,)
            field, _, part = part.partition(".")
        if field in PER_ORDERING:
            tables = {
                each: replace(getattr(self, each), **{field: self.with_part(self._value(each, field), part, value)})
                for each in orderings
            }
            return replace(self, **tables)
        if orderings is not ORDERINGS:
            return self.with_field(match_name(path, self.numeric_fields(), "field"), value)
        return super().with_field(path, value)

    def merged(self, changes: dict[str, Any]) -> dict[str, Any]:
        """A shared value that is changed holds for both orderings, and a table changes only what it names."""
        fields = super().merged(changes)
        for ordering in ORDERINGS:
            own = changes.get(ordering, {})
            if isinstance(own, dict):
                table = getattr(self, ordering)
                fields[ordering] = {name: getattr(table, name) for name in PER_ORDERING if name not in changes} | own
        return fields

    def _value(self, ordering: Ordering, field: str) -> Any:
        own = getattr(getattr(self, ordering), field)
        return getattr(self, field) if own is None else own

    def _measurement(self, ordering: Ordering, shift: float) -> Measurement:
        dm21, large = self._gaussian(ordering, "dm21", 1e-6, 5e-4), self._gaussian(ordering, "splitting", 1e-3, 1e-2)
        s12sq, s13sq = self._value(ordering, "s12sq"), self._value(ordering, "s13sq")
        mixing = (
            DEFAULT_MIXING[ordering][0] if s12sq is None else within(s12sq, "`s12sq`", 0, 1),
            DEFAULT_MIXING[ordering][1] if s13sq is None else within(s13sq, "`s13sq`", 0, 1),
        )
        return Measurement(dm21, large, shift, mixing)

    def _gaussian(self, ordering: Ordering, field: str, lowest: float, highest: float) -> tuple[float, float]:
        given = self._value(ordering, field)
        if given is None:
            raise InputError(f"`{field}` is missing for {ordering}. Give its mean and width in eV².")
        mean, width = given
        if ordering == "IO" and field == "splitting":  # fits quote it with or without its sign
            mean = abs(mean)
        mean = within(mean, f"The size of `{field}` for {ordering}, in eV²,", lowest, highest)
        return mean, within(width, f"The width of `{field}` for {ordering}, in eV²,", 1e-6 * mean, mean)
