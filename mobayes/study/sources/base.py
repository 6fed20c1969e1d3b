"""What every kind of data provides."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, ClassVar, Self

import msgspec
from msgspec.structs import replace

from mobayes.core.errors import InputError, match_name
from mobayes.likelihoods.term import Term
from mobayes.physics.truth import TrueValues

KINDS: "dict[str, type[Source]]" = {}


class Source(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A description of some data. Making one reads no file and computes nothing.

    A subclass sets ``type``, declares its own fields, and defines :meth:`load`. From then on a presets file or a job
    can name that ``type``.

    Args:
        label: The name to show in results, as plain text.
        tex: The same as markup, for figures and LaTeX.
        description: What ``mobayes list`` says of it.
        source: The paper that ``mobayes cite`` names.
        known_from: How its numbers are known, such as by transcription, for ``mobayes list``.
        contains: The experiments inside it. Two data sets of one kind combine only if both have this list and share
            no entry.
        ln_b_error: By how much a simplified model may miss ln B. It enters the error of every result.
        expected_delta_chi2: For a p-value: the Δχ² by which oscillation data without noise would reject the wrong
            ordering by themselves, if NO is true and if IO is.
        start: The year from which it takes data. It makes this a future measurement, which only forecasts use.
        years: The running time at which it has its stated errors. Without it, they hold from the start.
        end: The year in which it stops.
        replaces: Presets that it holds from its start on, such as an earlier survey of the same sky.
    """

    type: ClassVar[str]
    path_fields: ClassVar[tuple[str, ...]] = ()  # the fields that hold a file's path, or several
    options: ClassVar[dict[str, str]] = {}  # the options that say how to read its files, and the field of each
    pair_names: ClassVar[tuple[str, str]] = ("mean", "sd")  # of the two numbers of a pair, in a dotted path
    counts_decays: ClassVar[bool] = False  # true if its future outcome is a count that depends on the true m_ββ
    outcome_field: ClassVar[str] = ""  # what a forecast fills in, so that a preset with a ``start`` may leave it out

    label: str = ""
    tex: str = ""
    description: str = ""
    source: str = ""
    known_from: str = ""
    contains: tuple[str, ...] = ()
    ln_b_error: float | None = None
    expected_delta_chi2: tuple[float, float] | None = None
    start: float | None = None
    years: float | None = None
    end: float | None = None
    replaces: str | tuple[str, ...] = ()

    def __init_subclass__(cls, **keywords: Any) -> None:
        super().__init_subclass__(**keywords)
        if "type" not in vars(cls):
            return
        kind = cls.type.casefold()
        if kind in KINDS and KINDS[kind].__module__.startswith("mobayes."):
            raise InputError(f"The type '{cls.type}' of {cls.__name__} is taken. Choose another.")
        KINDS[kind] = cls

    def load(self, name: str) -> Term:
        """Read the data, and return their likelihood under that name."""
        raise InputError(f"The class {self.__class__.__name__} needs a method load(name) that returns a likelihood.")

    def default_name(self) -> str:
        """The name of the term when no preset gives it one. If it is empty, :meth:`load` takes one from the files."""
        return self.label or self.type

    def numeric_fields(self) -> dict[str, float | None]:
        """Each number that :meth:`with_field` can change, by its dotted path. One that is not set is ``None``."""
        found: dict[str, float | None] = {}
        for field in msgspec.inspect.type_info(self.__class__).fields:  # type: ignore[attr-defined]
            if field.name in Source.__struct_fields__:
                continue
            value = getattr(self, field.name)
            for member in getattr(field.type, "types", [field.type]):  # of a union
                if isinstance(member, msgspec.inspect.FloatType):
                    found[field.name] = value
                elif _is_pair_of_floats(member) and isinstance(value, tuple | list):
                    found |= {f"{field.name}.{part}": x for part, x in zip(self.pair_names, value, strict=True)}
        return found

    def with_field(self, path: str, value: float) -> Self:
        """A copy with one of the :meth:`numeric_fields` changed, such as ``sd`` or ``dm21.mean``."""
        field, _, part = path.partition(".")
        if field not in self.__struct_fields__ or field in Source.__struct_fields__:
            return self.with_field(match_name(path, self.numeric_fields(), "field"), value)
        return replace(self, **{field: self.with_part(getattr(self, field), part, value)})

    def with_part(self, old: Any, part: str, value: float) -> float | tuple[float, float]:
        """The new value of a number, or of a pair with the part of that name replaced."""
        if not part and not isinstance(old, tuple):
            return value
        if not isinstance(old, tuple) or part not in self.pair_names:
            raise InputError(f"That field cannot be set. Choose from: {', '.join(self.numeric_fields())}.")
        return (value, old[1]) if part == self.pair_names[0] else (old[0], value)

    def pull_count(self) -> int:
        """How many independent numbers scatter when this measurement is made again. With none it makes no forecast."""
        return 0

    @property
    def is_upcoming(self) -> bool:
        """Whether it stands for events that are not yet taken."""
        return self.start is not None

    def as_future(self, others: Sequence[Term]) -> "Source":
        """This measurement for a forecast beside the terms ``others``, unless :meth:`check_future` refuses that."""
        self.check_future(others)
        return self

    def check_future(self, others: Sequence[Term]) -> None:
        """Refuse to be a future measurement beside the terms ``others``, if the fields do not settle its outcome."""
        if not self.pull_count():
            raise InputError(
                f"Data of type {self.type} do not say how they would scatter about a truth. For Σ use --sum-error; "
                "otherwise use a preset with a mean and an error."
            )

    def with_running_time(self, factor: float) -> Self:
        """After ``factor`` times its ``years``. By default each ``sd`` falls as 1/√t."""
        if "sd" not in self.numeric_fields():
            raise InputError(f"Data of type {self.type} do not say how they grow with time. Leave out `years`.")
        return self.with_field("sd", (self.numeric_fields()["sd"] or 0.0) / factor**0.5)

    def centred_on(self, truth: TrueValues, pulls: Sequence[float] | None) -> "Source":
        """The outcome of this measurement, were it made again with that truth.

        ``pulls`` holds :meth:`pull_count` independent unit Gaussian numbers, or is ``None`` for no noise.
        """
        raise InputError(f"Data of type {self.type} cannot be centred on a truth, so they make no forecast.")

    @classmethod
    def gathered(cls, fields: dict[str, Any]) -> dict[str, Any]:
        """The keys of a preset's table as fields, for a type whose keys are not all known in advance."""
        return fields

    def merged(self, changes: dict[str, Any]) -> dict[str, Any]:
        """The fields of a preset that is ``based_on`` this one and gives these of its own."""
        return {name: getattr(self, name) for name in self.__struct_fields__} | changes

    def files(self) -> list[str]:
        """Every path that the fields hold."""
        found: list[str] = []
        for name in self.path_fields:
            value = getattr(self, name)
            if value is not None:
                found += map(str, value if isinstance(value, tuple | list) else [value])
        return found

    def beside(self, folder: Path, fields: Iterable[str]) -> Self:
        """A copy in which the paths among those fields are counted from ``folder``."""
        moved: dict[str, Any] = {}
        for name in set(fields) & set(self.path_fields):
            value = getattr(self, name)
            if isinstance(value, str):
                moved[name] = str(folder / value)
            elif value is not None:
                moved[name] = tuple(str(folder / each) for each in value)
        return replace(self, **moved)


def _is_pair_of_floats(kind: msgspec.inspect.Type) -> bool:
    if not isinstance(kind, msgspec.inspect.TupleType) or len(kind.item_types) != 2:
        return False
    return all(isinstance(item, msgspec.inspect.FloatType) for item in kind.item_types)
