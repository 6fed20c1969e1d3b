"""A user's own presets: a TOML file of them, or the table ``presets`` of a job."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from msgspec.structs import replace

from mobayes.core.errors import InputError, match_name, within
from mobayes.core.files import PathLike, hashes
from mobayes.core.protection import note_input
from mobayes.formats.toml import decode, read_toml, with_known_keys
from mobayes.results.forecast import YEARS
from mobayes.study.presets import Presets, built_in
from mobayes.study.sources import KINDS, Source

MAX_PRESETS = 2000


def read_presets(path: PathLike) -> Presets:
    """The data sets in a TOML file, each a table under its name.

    The result maps each name to its likelihood term. A preset's own files are read when its term is first used.
    """
    entries = read_toml(path)
    if not entries:
        raise InputError(f"{path} defines no presets.")
    sources = PresetTables(entries, Path(path).parent, str(path)).sources()
    return Presets(sources, dict.fromkeys(sources, hashes(path)))


def as_presets(own: Any) -> Presets:
    """From a file, from what :func:`read_presets` gave, or from a dict of sources or tables by name."""
    if isinstance(own, Presets):
        return own
    if isinstance(own, Mapping):
        return Presets(PresetTables(own, Path(), "the option presets").sources())
    if not isinstance(own, str | os.PathLike):
        raise InputError(f"The presets must be a file's path or a dict, not a {type(own).__name__}.")
    return read_presets(own)


class PresetTables:
    """Tables by name, to be turned into sources. Their paths count from ``folder``; ``origin`` is for messages."""

    def __init__(self, entries: Mapping[str, Any], folder: Path, origin: str) -> None:
        self._entries, self._folder, self._origin = entries, folder, origin
        self._found: dict[str, Source] = {}

    def sources(self) -> dict[str, Source]:
        if len(self._entries) > MAX_PRESETS:
            raise InputError(f"There are more than the limit of {MAX_PRESETS:,} presets in {self._origin}.")
        taken = {name.casefold() for name in built_in()}
        for name in self._entries:
            if not isinstance(name, str) or not name or "+" in name or name != name.strip() or name.casefold() in taken:
                raise InputError(
                    f"In {self._place(name)}: that name is taken, or has a '+' or outer spaces. Choose another."
                )
            taken.add(name.casefold())
        return {name: self._source(name, ()) for name in self._entries}

    def _place(self, name: str) -> str:
        return f"the preset '{name}' of {self._origin}"

    def _source(self, name: str, waiting: tuple[str, ...]) -> Source:
        """``waiting`` are the presets that are based on this one, and so cannot be its base."""
        if name not in self._entries:
            return built_in().sources[name]
        if name in waiting:
            circle = " → ".join([*waiting[waiting.index(name) :], name])
            raise InputError(f"In {self._origin}: the presets {circle} are based on each other. Give one a `type`.")
        if len(waiting) > 100:
            raise InputError(f"In {self._origin}: more than 100 presets are based one on the next.")
        if name not in self._found:
            entry = self._entries[name]
            is_made = isinstance(entry, Source)
            self._found[name] = (
                self._with_checked_dates(name, entry) if is_made else self._decoded(name, entry, waiting)
            )
        return self._found[name]

    def _decoded(self, name: str, entry: Any, waiting: tuple[str, ...]) -> Source:
        place = self._place(name)
        fields = _without_numpy(entry) if isinstance(entry, Mapping) else {}
        kind, base_name = _take(fields, "type", place), _take(fields, "based_on", place)
        if kind is not None:
            kind = match_name(kind, KINDS, f"type, in {place},")
        if base_name is not None:
            base_name = match_name(base_name, [*built_in(), *self._entries], f"base, in {place},")
            base = self._source(base_name, (*waiting, name))
            if kind is not None and KINDS[kind] is not type(base):
                raise InputError(f"In {place}: '{base_name}' has the type {base.type}, not {kind}. Drop the `type`.")
            fields = _spelt_as_fields(fields, type(base), place)
            source = decode(base.merged(_own_account(base_name, fields) | fields), type(base), place)
        elif kind is not None:
            fields = _spelt_as_fields(fields, KINDS[kind], place)
            unknown_yet = {KINDS[kind].outcome_field: 0.0} if "start" in fields and KINDS[kind].outcome_field else {}
            source = decode(unknown_yet | fields, KINDS[kind], place)
        else:
            raise InputError(
                f"In {place}: give a table with a `type`, one of {', '.join(KINDS)}, or with `based_on`. "
                'A name with a dot needs quotes, as in ["fit1.0"].'
            )
        try:
            source = self._with_checked_dates(name, source)
            if not source.path_fields:  # its numbers cost nothing to check, even if it is never used
                source.load(name)
        except InputError as error:
            raise InputError(f"In {place}: {error}") from None
        source = source.beside(self._folder, fields)
        for path in source.files():  # no output may replace one, even if this request does not read it
            note_input(path)
        return source

    def _with_checked_dates(self, name: str, source: Source) -> Source:
        """And with ``replaces`` as a list of presets' own names."""
        if source.start is None and (source.years is not None or source.end is not None):
            raise InputError("`years` and `end` count from a `start`. Give the year in which it starts.")
        if source.replaces and not source.is_upcoming:
            raise InputError("Only a future measurement `replaces` another. Give the year of its `start`.")
        if source.start is not None:
            within(source.start, "The year `start`", *YEARS)
            within(1 if source.years is None else source.years, "The running time `years`", 1e-3, 1000)
            if source.end is not None and not source.start < source.end <= YEARS[1]:
                raise InputError(f"`end` is a year after `start` = {source.start:g}, not {source.end:g}.")
        replaced = [source.replaces] if isinstance(source.replaces, str) else source.replaces
        others = [each for each in (*built_in(), *self._entries) if each != name]
        return replace(
            source, replaces=tuple(match_name(each, others, "preset that it replaces,") for each in replaced)
        )


def _without_numpy(value: Any) -> Any:
    """A table with NumPy's numbers and arrays as Python's own."""
    if isinstance(value, Mapping):
        return {key: _without_numpy(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_without_numpy(each) for each in value]
    return value.tolist() if isinstance(value, np.generic | np.ndarray) else value


def _take(fields: dict[str, Any], wanted: str, place: str) -> Any:
    """Remove a field however it is spelt, and return its value."""
    keys = [key for key in fields if str(key).casefold().replace("-", "_") == wanted]
    if len(keys) > 1:
        raise InputError(f"In {place}: the field '{wanted}' is given twice.")
    return fields.pop(keys[0]) if keys else None


def _spelt_as_fields(fields: dict[str, Any], kind: type[Source], place: str) -> dict[str, Any]:
    """A field may go by the name of its option, as ``table_kind`` for ``kind``."""
    fields = dict(kind.gathered(fields))
    for option, field in kind.options.items():
        value = _take(fields, option, place)
        if value is not None and field in fields:
            raise InputError(f"In {place}: the field '{field}' is given twice.")
        if value is not None:
            fields[field] = value
    return with_known_keys(fields, kind, place)


def _own_account(base_name: str, fields: dict[str, Any]) -> dict[str, str]:
    """What replaces the label and description of the base, which are not true of a changed copy."""
    flat = {name: value for name, value in fields.items() if name != "parameters"} | dict(fields.get("parameters", {}))
    changes = [f"{name} = {value}" for name, value in flat.items() if name not in Source.__struct_fields__]
    if changes:
        return {"label": "", "tex": "", "known_from": "", "description": f"{base_name} with {', '.join(changes)}"}
    if "label" in fields:
        return {"tex": ""}
    return {}
